import { type NextCall, plainCall } from "../base/body.js";
import { keepStart } from "../base/budget.js";
import { lines, paragraphs } from "../base/wording.js";
import type { Masker } from "../policy/masker.js";
import type { ToolResult } from "../tools/tool.js";
import { renderBody } from "./body.js";

/** A call whose arguments take more than this is suggested only by what changes in it. */
const LONGEST_CALL = 900;

/** The call that a result answers. */
export interface Origin {
  tool: string;
  args: Record<string, unknown>;
  /** What a call of `tool` must repeat of this one, such as the project where no session names it. */
  carriedTo(tool: string): Record<string, unknown>;
}

/** What a model reads: the facts, one to a line, then the body. It is masked, and fits `bytes`. */
export async function renderForModel(
  result: ToolResult,
  origin: Origin,
  masker: Masker,
  bytes: number,
): Promise<string> {
  const { error, facts = {}, body } = result;
  const present = Object.entries(facts).filter(([, value]) => value !== undefined);
  const head = lines(error && `error: ${error}`, ...present.map(([key, value]) => `${key}: ${value}`));
  const room = bytes - Buffer.byteLength(head) - 2;
  const text = await renderBody(body, { masker, showCall: (call) => callText(call, origin) }, room);
  // A secret may span two parts, and a part that cannot be paged may be too long.
  return paragraphs(head, keepStart(masker.mask(text), room, "Ask for less at a time."));
}

/** What the owner reads: all of the body, and none of the hints that are meant for a model. */
export function renderForOwner({ body, ownerBody = body }: ToolResult, masker: Masker): Promise<string> {
  return renderBody(ownerBody, { masker }, Number.MAX_SAFE_INTEGER);
}

/** For the two tools that Deep Research calls, which answer in JSON. */
export function renderStructured(structured: object, masker: Masker): string {
  return JSON.stringify(structured, (_key, value) => (typeof value === "string" ? masker.mask(value) : value));
}

function callText({ tool, args }: NextCall, origin: Origin): string {
  if (tool) return plainCall({ tool, args: { ...origin.carriedTo(tool), ...args } });
  const whole = plainCall({ tool: origin.tool, args: { ...origin.args, ...args } });
  return whole.length <= LONGEST_CALL ? whole : plainCall({ args });
}
