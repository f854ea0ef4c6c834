// What an adapter reports of ChatGPT's page, and what follows from it. In each judgement the first match wins.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { lines } from "../base/wording.js";
import { maskTokens } from "../policy/secret-shapes.js";
import { problemsOf } from "./errors.js";
import { type Mode, namesWork, spelled } from "./routes.js";

const seen = (description: string) => z.boolean().default(false).describe(description);
const unsure = (description: string) => z.boolean().optional().describe(`${description}; left out if unsure`);

/** It enters the receipt, so it has room for neither a link, a path nor a token. */
export const modelLabel = z
  .string()
  .regex(/^[^/\\:@=\n]{1,60}$/, "it must be the model's name as ChatGPT shows it")
  .refine((label) => maskTokens(label) === label, "it contains a secret")
  .describe("the model's name as ChatGPT shows it");

const conversation_id = z.string().max(2000).optional().describe("the conversation's id or address; kept private");
const blocker = z.string().max(500).optional().describe("what only the user can clear, such as a login");

const progress = {
  generation_active: unsure("ChatGPT is still writing"),
  final_text_readable: seen("the finished answer can be read"),
  partial_text_readable: seen("some of the answer can be read"),
};

/** What each step is told. */
export const OBSERVATIONS = {
  preflight: z.strictObject({
    conversation_id,
    blocker,
    bridge_connected: seen("the adapter reaches the browser"),
    tab_bound: seen("it holds one tab"),
    identity_stable: seen("the tab stays on one conversation"),
    identity_reopenable: seen("that conversation can be opened again"),
    expected_surface: z.string().default("chat").describe("always chat"),
    observed_surface: z.string().optional().describe("chat or work, as the page shows"),
    observed_mode: z.string().optional().describe("chat-pro or deep-research, as the page shows"),
    model_label: modelLabel.optional(),
    mode_verified: seen("the mode was read from the page"),
    model_verified: seen("the model was read from the page"),
    composer_interactive: seen("the message box takes text"),
    stable_read_count: z.int().min(0).default(0).describe("readings in a row that agreed"),
    prompt_filled: seen("the prompt is in the message box"),
    submission_count: z.int().min(0).default(0).describe("how often the page shows this message as sent"),
  }),
  "confirm-submit": z.strictObject({
    acknowledged: z.boolean().default(true).describe("the prompt appeared in the conversation"),
    conversation_id,
  }),
  observe: z.strictObject({
    conversation_id,
    blocker,
    ...progress,
    terminal_signal: seen("the page shows that the answer has ended"),
    artifact_expected: seen("a report or a file is due beside the text"),
    artifact_readable: seen("it can be read"),
  }),
  capture: z.strictObject({ conversation_id, terminal_signal: seen("the page shows that the answer has ended") }),
  recover: z.strictObject({
    conversation_id,
    identity_reopenable: unsure("the conversation can be opened again"),
    user_turn_present: unsure("the prompt is in it"),
    ...progress,
  }),
  finalize: z.strictObject({ model_label: modelLabel.optional() }),
};

export type Observed<Step extends keyof typeof OBSERVATIONS> = z.output<(typeof OBSERVATIONS)[Step]>;

export function readObservation<Schema extends z.ZodObject>(schema: Schema, given: object = {}): z.output<Schema> {
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  const named = entries.map(([key, value]) => [key === "conversation_identity" ? "conversation_id" : key, value]);
  const parsed = schema.safeParse(Object.fromEntries(named));
  if (parsed.success) return parsed.data;
  const cause = lines("The observation is refused.", ...problemsOf(parsed.error));
  throw new TrestleError("invalid_arguments", cause, `It takes: ${Object.keys(schema.shape).join(", ")}.`);
}

/** What to do about each action. `again` names the call that reports the page. */
export const advice = (again = "preflight") => ({
  recover: "The page shows the prompt as sent already. Do not send it. The owner can cancel this run.",
  ask_user: "Only the owner may clear it, be it a login, a code or a CAPTCHA. Then look again.",
  reattach: `Attach to the same conversation again, then repeat ${again}.`,
  reacquire: `Connect to the browser again, then repeat ${again}.`,
  reopen: `Open the same conversation again, then repeat ${again}.`,
  acquire_tab: `Get one visible tab on ChatGPT, then repeat ${again}.`,
  hold_draft: `Leave the prompt unsent until surface, mode and model read right twice, then repeat ${again}.`,
  stabilize: `Get surface, mode and model to read right twice, then repeat ${again}.`,
  ready_to_fill: `Fill in the prompt, then repeat ${again}.`,
  ready_to_submit: "Take begin-submit, and only then send, once.",
  inspect: "Open the conversation, see whether the prompt is in it, and repeat recover.",
  propose_new_run: "The prompt never arrived. Finalize this run: sending takes a new one, and the owner's consent.",
  wait: "ChatGPT is still writing. Wait, then observe.",
  capture: "Capture the text that is there.",
  use_capture: "The conversation is lost. Go on with the answer that was captured.",
  give_up: "No answer can be read. Finalize this run.",
});

export type Action = keyof ReturnType<typeof advice>;

export function isReady(action?: Action): boolean {
  return action === "ready_to_fill" || action === "ready_to_submit";
}

export function showsWork({ expected_surface, observed_surface = "", observed_mode = "" }: Observed<"preflight">) {
  return [expected_surface, observed_surface, observed_mode].some(namesWork);
}

/** The page is compared with the run's own mode and with Chat, whatever the caller says that it expects. */
export function judgePage(page: Observed<"preflight">, mode: Mode): Action {
  if (page.submission_count > 0) return "recover";
  if (page.blocker) return "ask_user";
  if (!page.bridge_connected) return page.identity_reopenable ? "reattach" : "reacquire";
  if (!page.tab_bound || !page.identity_stable) return page.identity_reopenable ? "reopen" : "acquire_tab";
  const onRoute =
    [page.expected_surface, page.observed_surface ?? ""].every((surface) => spelled(surface) === "chat") &&
    spelled(page.observed_mode ?? "") === mode;
  const isSteady = page.mode_verified && page.model_verified && page.composer_interactive && page.stable_read_count > 1;
  if (!onRoute || !isSteady || showsWork(page)) return page.prompt_filled ? "hold_draft" : "stabilize";
  return page.prompt_filled ? "ready_to_submit" : "ready_to_fill";
}

export function judgeOutcome(page: Observed<"observe">) {
  if (page.blocker) return "blocked";
  if (page.generation_active) return "generating";
  const hasAll = page.final_text_readable && (page.artifact_readable || !page.artifact_expected);
  if (page.generation_active === false && page.terminal_signal && hasAll) return "complete";
  if (page.final_text_readable || page.partial_text_readable) return "partial";
  return page.terminal_signal ? "incomplete" : "unknown";
}

/** No branch sends. Without a `state`, the run stays as it is. */
export function judgeRecovery(page: Observed<"recover">, run: { reopenable: boolean; hasCapture: boolean }) {
  if (!(page.identity_reopenable ?? run.reopenable)) {
    return run.hasCapture
      ? ({ action: "use_capture", state: "partial" } as const)
      : ({ action: "give_up", state: "unknown" } as const);
  }
  if (page.user_turn_present === undefined) return { action: "inspect" } as const;
  if (!page.user_turn_present) return { action: "propose_new_run", state: "incomplete" } as const;
  if (page.generation_active) return { action: "wait", state: "generating" } as const;
  if (page.final_text_readable) return { action: "capture", state: "generating" } as const;
  if (page.partial_text_readable) return { action: "capture", state: "partial" } as const;
  return { action: "give_up", state: "incomplete" } as const;
}

/** The conversation to remember, given the one that is known and the one that an adapter now sees. */
export function sameConversation(known: string | undefined, seen: string | undefined): string | undefined {
  const idIn = (address: string) => /\/c\/([^/?#\s]+)/.exec(address)?.[1] ?? address.trim();
  // A new chat has no id in its address, and then for a moment a temporary one, which cannot be opened again.
  const temporary = /^$|^WEB(?::|%3A)|^https?:\/\/(?:www\.)?chatgpt\.com(?:$|[/?#])/i;
  if (known === undefined) return seen === undefined || temporary.test(idIn(seen)) ? undefined : seen.trim();
  if (seen === undefined || idIn(seen) === idIn(known)) return known;
  const cause = "The page shows another conversation than the one that the prompt went to.";
  throw new TrestleError("conflict", cause, "Open that one again, and send nothing here.");
}
