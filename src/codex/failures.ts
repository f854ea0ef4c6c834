import { TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";
import type { v2 } from "./protocol.js";

const RESUME = "The work so far is kept, and codex_reply continues the thread.";

/** A failed turn, by who must act. Trestle never retries, and never switches model. */
export function turnFailure(error: v2.TurnError | null): TrestleError {
  const said = clip([error?.message ?? "no reason given", error?.additionalDetails].filter(Boolean).join(": "), 1500);
  const kind = JSON.stringify(error?.codexErrorInfo ?? "");
  if (/(?:usage|spend)LimitExceeded/i.test(kind)) {
    const next = `Tell the user, and carry on without Codex until then. ${RESUME}`;
    return new TrestleError("codex_usage_limit", `Codex is out of usage: ${said}`, next);
  }
  // A 401 comes as a failed connection, not as "unauthorized".
  if (/unauthorized|:401\b/.test(kind)) {
    return new TrestleError(
      "codex_logged_out",
      `Codex's login was refused: ${said}`,
      `Ask the user to run \`codex login\`. ${RESUME}`,
    );
  }
  if (kind.includes("modelNotFound")) {
    return new TrestleError(
      "unknown_model",
      `The account cannot use this model: ${said}`,
      "Ask the user which model to use.",
    );
  }
  return new TrestleError("codex_failed", `Codex's turn failed: ${said}`, RESUME);
}

export function ceilingReached(what: string): TrestleError {
  return new TrestleError("over_limit", `Codex was stopped at ${what}.`, RESUME);
}

export function noAnswer(): TrestleError {
  return new TrestleError("codex_failed", "Codex ended its turn with no answer.", RESUME);
}
