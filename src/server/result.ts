import { keepStart } from "../base/budget.js";
import type { ErrorCode, Fields } from "../base/errors.js";
import { lines, paragraphs } from "../base/wording.js";
import type { Masker } from "../policy/masker.js";
import type { Reply } from "../tools/tool.js";
import type { Picture } from "../workspace/pictures.js";

/** A reply as it leaves Trestle. */
export interface Result {
  text: string;
  error?: ErrorCode;
  structured?: Record<string, unknown>;
  hidden?: Reply["hidden"];
  fields: Fields;
  pictures: Picture[];
}

/** Handles first, one to a line, then the body: masked, and in at most `bytes` whatever the handler returned. */
export function toResult(
  { fields = {}, body, pictures = [], structured, hidden, error, masker: own }: Reply,
  masker: Masker,
  bytes: number,
): Result {
  if (structured) {
    const text = JSON.stringify(structured, (_key, value) =>
      typeof value === "string" ? (own ?? masker).mask(value) : value,
    );
    return { text, structured: JSON.parse(text), fields, pictures };
  }
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  const head = lines(error && `error: ${error}`, ...present.map(([key, value]) => `${key}: ${value}`));
  const masked = (own ?? masker).mask(body);
  const text = paragraphs(head, keepStart(masked, bytes - Buffer.byteLength(head) - 2, "Ask for less at a time."));
  return { text, error, hidden, fields: Object.fromEntries(present), pictures };
}

/** For a call that fails before it reaches the pipeline, or after it has left it. */
export function failedCall(error: ErrorCode, body: string) {
  return { content: [{ type: "text" as const, text: paragraphs(`error: ${error}`, body) }], isError: true };
}
