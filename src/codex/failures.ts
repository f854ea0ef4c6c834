import { askUser, asTrestleError, type NextStep, TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";
import type { v2 } from "./protocol.js";

const KEPT = "The work so far is kept";

/** What to do first, if anything, and then how the work goes on. */
function thenResume(model = "", owner = model): NextStep {
  return { model: `${model} ${KEPT}, and codex_reply continues the thread.`.trim(), owner: `${owner} ${KEPT}.`.trim() };
}

/** The service answered with HTTP 400, and named no cause that Codex knows. */
export class BadRequest extends TrestleError {}

export class UsageLimit extends TrestleError {
  readonly resetsAt?: number;

  constructor(said: string) {
    const next = thenResume("Tell the user, and carry on without Codex until then.", "");
    super("codex_usage_limit", `Codex is out of usage: ${said}`, next);
    // Codex gives the time only in words: local, cut to the minute, and without the date if that is today.
    const [, day = new Date().toDateString(), time] =
      /again at (\w+ \d+\w\w, \d{4})? ?(\d+:\d+ [AP]M)/.exec(said) ?? [];
    this.resetsAt = time ? Date.parse(`${day.replace(/(?<=\d)[a-z]{2},/, "")} ${time}`) + 60_000 : undefined;
  }
}

/** A failed turn, by who must act. */
export function turnFailure(error: v2.TurnError | null, otherModels: readonly string[]): TrestleError {
  const said = clip([error?.message ?? "no reason given", error?.additionalDetails].filter(Boolean).join(": "), 1500);
  const kind = JSON.stringify(error?.codexErrorInfo ?? "");
  if (/(?:usage|spend)LimitExceeded/i.test(kind)) return new UsageLimit(said);
  // A 401 comes as a failed connection, not as "unauthorized".
  if (/unauthorized|:401\b/.test(kind)) {
    const next = thenResume("Ask the user to run `codex login`.", "Run `codex login`.");
    return new TrestleError("codex_logged_out", `Codex's login was refused: ${said}`, next);
  }
  // The catalog can list a model that the account's plan lacks, and that refusal may come with no kind.
  if (
    kind.includes("modelNotFound") ||
    /model_not_found|model\b.{0,80}(?:is not supported|does not exist)/.test(said)
  ) {
    const next = askUser(`choose another model. The others in the catalog: ${otherModels.join(", ") || "none"}.`);
    return new TrestleError("unknown_model", `The account cannot use this model: ${said}`, next);
  }
  if (/serverOverloaded|CapacityUnavailable|rateLimitExceeded|:429\b/.test(kind)) {
    return new TrestleError("codex_failed", `The model has no capacity now: ${said}`, thenResume("Wait a while."));
  }
  if (kind.includes("contextWindowExceeded")) {
    const next = `${KEPT}. Start a new job with a smaller task.`;
    return new TrestleError("codex_failed", `The thread no longer fits the model's context: ${said}`, next);
  }
  // A 400 comes with its body as the message, and mostly with the same kind as a dropped stream.
  const isRefused = /badRequest|:400\b/.test(kind) || (kind === '"other"' && /^\s*\{|instructions/i.test(said));
  return new (isRefused ? BadRequest : TrestleError)("codex_failed", `Codex's turn failed: ${said}`, thenResume());
}

/** Codex gives every refusal the same code, so only its words tell them apart. */
export function resumeFailure(threadId: string, error: TrestleError): TrestleError {
  if (/no rollout found|thread not found/.test(error.message)) {
    const cause = `Codex has no record of thread ${threadId}: it was deleted, or stopped before its first turn.`;
    return new TrestleError("not_found", cause, "Start a new Codex job.");
  }
  if (!error.message.includes("active writer")) return error;
  const cause = `Another Codex has thread ${threadId} open.`;
  return new TrestleError("busy", cause, askUser("close it there, then send this again."));
}

/** The same failure, for a caller who knows better what to do about it. */
export function withNextStep(thrown: unknown, next: NextStep = thenResume()): TrestleError {
  const { code, reason } = asTrestleError(thrown);
  return new TrestleError(code, reason, next);
}

export function ceilingReached(what: string): TrestleError {
  return new TrestleError("over_limit", `Codex was stopped at its ceiling of ${what}.`, thenResume());
}

export function noAnswer(): TrestleError {
  return new TrestleError("codex_failed", "Codex ended its turn with no answer.", thenResume());
}
