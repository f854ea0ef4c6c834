import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { keepStart } from "../base/budget.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { isSameSecret } from "../base/ids.js";
import { builtPath } from "../base/installation.js";
import type { Settings } from "../base/settings-schema.js";
import { diffAsText } from "../base/shown-diff.js";
import type { Approval } from "../policy/approvals.js";
import type { Channel } from "../policy/audit.js";
import { maskedRequest } from "../policy/display.js";
import type { Masker } from "../policy/masker.js";
import type { Services } from "../tools/services.js";
import type { ToolResult } from "../tools/tool.js";
import { ANSWER_TOOL, CARD_KEY, type Card, type CardRole, FOLLOW_TOOL } from "./card-contract.js";
import { carriesCard, follow, followInput } from "./card-follow.js";
import { failedCall } from "./failed-call.js";
import type { Profile } from "./profiles.js";

const MIME_TYPE = "text/html;profile=mcp-app";
const SHOWN_BYTES = 60_000;

export const CARD_RESOURCE = { uri: "ui://trestle/approval.html", name: "Trestle's card", mimeType: MIME_TYPE };

/**
 * A client of 2025 declares what it can show only when it connects, and Trestle keeps nothing for a connection. So such
 * a client gets this as its session id, which it repeats in each request.
 */
export const CARD_SESSION = "cards";

const showingCards = z.object({
  extensions: z.object({
    "io.modelcontextprotocol/ui": z.object({ mimeTypes: z.array(z.string()).refine((all) => all.includes(MIME_TYPE)) }),
  }),
});
const answer = z.object({
  approval_id: z.string(),
  value: z.string(),
  decision: z.enum(["approved", "denied"]),
  reason: z.string().optional(),
});

/** No card answers over stdio: there the host is often an agent whose model can read its own traffic. */
export function cardRole(settings: Settings, { name, tools }: Profile, channel: Channel): CardRole | undefined {
  if (settings.approvals.card && channel !== "stdio" && tools.has("resume_call")) return "answers";
  return settings.followJobs && name === "chat" ? "follows" : undefined;
}

export function showsCards(clientCapabilities: unknown): boolean {
  return showingCards.safeParse(clientCapabilities).success;
}

export function withCard(tools: Tool[], settings: Settings, role?: CardRole): Tool[] {
  // The host must not let a card call resume_call, which under approvals.fromChat is a yes.
  const uiFor = (name: string) => ({
    resourceUri: CARD_RESOURCE.uri,
    ...(name === "resume_call" && { visibility: ["model"] }),
  });
  const forCard = (name: string, input: z.ZodObject, readOnlyHint: boolean): Tool => ({
    name,
    description: "For the card.",
    inputSchema: JSON.parse(JSON.stringify({ ...z.toJSONSchema(input, { io: "input" }), $schema: undefined })),
    annotations: { readOnlyHint, destructiveHint: false, idempotentHint: false, openWorldHint: false },
    _meta: { ui: { visibility: ["app"] } },
  });
  return [
    ...tools.map((tool) => (carriesCard(tool.name, settings) ? { ...tool, _meta: { ui: uiFor(tool.name) } } : tool)),
    ...(role === "answers" ? [forCard(ANSWER_TOOL, answer, false)] : []),
    forCard(FOLLOW_TOOL, followInput, true),
  ];
}

export function readCard() {
  const { uri, mimeType } = CARD_RESOURCE;
  const text = readFileSync(builtPath("console", "card.html"), "utf8");
  return { contents: [{ uri, mimeType, text, _meta: { ui: { prefersBorder: true } } }] };
}

/** No error, since a host may show no card for one. Unlike the console, the card leaves the machine, so it is masked. */
export function cardResult(services: Services, approval: Approval, masker: Masker): ToolResult {
  const { id, project } = approval;
  const { action, reason, detail, diff, isMasked } = maskedRequest(approval, masker);
  let isCut = false;
  const shown = (text: string) => {
    const start = keepStart(text, SHOWN_BYTES, "Trestle's console shows all of it.");
    isCut ||= start !== text;
    return start;
  };
  const texts = {
    action: shown(action),
    reason: shown(reason),
    detail: shown(detail),
    diff: shown(diffAsText(diff)),
  };
  const card: Card = {
    id,
    project,
    ...texts,
    isCut,
    isMasked,
    value: valueFor(services, id),
    followed: follow(services, id, ""),
  };
  return {
    facts: { approval_id: id, status: "waiting_approval" },
    body: "The user now sees a card with a button, and nothing has run. End your turn. Once you are told that they have answered, call resume_call again.",
    hidden: { [CARD_KEY]: card },
  };
}

export function takeCardAnswer(services: Services, args: unknown): CallToolResult {
  const { approvals } = services;
  try {
    const given = answer.safeParse(args).data;
    if (!given || !isSameSecret(given.value, valueFor(services, given.approval_id))) {
      throw new TrestleError("refused", "Only the card's own button can answer.", "Ask the user to press it.");
    }
    const { id, state } = approvals.get(given.approval_id);
    if (state !== "pending")
      throw new TrestleError("refused", `This no longer waits: it is ${state}.`, "Go on in the chat.");
    approvals.answer(id, given.decision, "card", { reason: given.reason });
    return { content: [{ type: "text", text: `status: ${given.decision}` }] };
  } catch (thrown) {
    const { code, message, reason } = asTrestleError(thrown);
    return { ...failedCall(code, message), structuredContent: { reason } };
  }
}

/** The value works once, because it answers only this approval, and only while that is pending. */
function valueFor({ home }: Services, approvalId: string): string {
  return createHmac("sha256", home.key("card")).update(approvalId).digest("hex");
}
