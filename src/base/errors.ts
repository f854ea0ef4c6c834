export type ErrorCode =
  | "invalid_arguments"
  | "invalid_session"
  | "invalid_settings"
  | "invalid_project"
  | "not_found"
  | "already_exists"
  | "outside_project"
  | "private_file"
  | "unsupported_file"
  | "stale_edit"
  | "ambiguous_edit"
  | "invalid_patch"
  | "masked_text"
  | "over_limit"
  | "disabled"
  | "refused"
  | "busy"
  | "approval_denied"
  | "no_repository"
  | "staged_work"
  | "git_failed"
  | "conflict"
  | "codex_missing"
  | "codex_logged_out"
  | "codex_usage_limit"
  | "codex_failed"
  | "unknown_model"
  | "invalid_answer"
  | "out_of_order"
  | "refused_mode"
  | "verification_failed"
  | "source_failed"
  | "web_failed"
  | "no_display"
  | "port_in_use"
  | "system_error"
  | "internal";

type FactName =
  | "session_token"
  | "project"
  | "run_id"
  | "job_id"
  | "thread_id"
  | "step_id"
  | "checkpoint_id"
  | "preview_id"
  | "approval_id"
  | "hash";

/** The handles and states that open a result, one to a line. */
export type Facts = Partial<Record<FactName | "status" | "exit_code", string | number>>;

/** What to do about an error. A plain string suits both readers. */
export type NextStep = string | { model: string; owner: string };

/** A step that only the user can take, such as "run `codex login`.", after an `alternative` that anyone can take. */
export function askUser(action: string, alternative?: string): NextStep {
  if (alternative)
    return { model: `${alternative}, or ask the user to ${action}`, owner: `${alternative}, or ${action}` };
  return { model: `Ask the user to ${action}`, owner: action.charAt(0).toUpperCase() + action.slice(1) };
}

/** A step, such as "Try again", that a model reports to the user if it does not help. */
export function orTellUser(step: string): NextStep {
  return { model: `${step}, or tell the user.`, owner: `${step}.` };
}

/** A failure that a model or the owner can act on. `message` is for a model, and `ownerMessage` for the owner. */
export class TrestleError extends Error {
  readonly next: string;
  readonly ownerNext: string;

  constructor(
    readonly code: ErrorCode,
    readonly reason: string,
    next: NextStep,
    readonly facts: Facts = {},
  ) {
    const { model, owner } = typeof next === "string" ? { model: next, owner: next } : next;
    super(`${reason}\n${model}`);
    this.next = model;
    this.ownerNext = owner;
  }

  get ownerMessage(): string {
    return `${this.reason}\n${this.ownerNext}`;
  }
}

export const DISK_FULL = {
  model: "The disk is full; ask the user to free some space.",
  owner: "The disk is full; free some space.",
};

const SYSTEM_REMEDIES: Record<string, NextStep> = {
  EACCES: askUser("check its permissions."),
  EPERM: askUser("check its permissions."),
  EROFS: { model: "The file system is read-only; tell the user.", owner: "The file system is read-only." },
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  SQLITE_FULL: DISK_FULL,
  SQLITE_IOERR_SHMSIZE: DISK_FULL,
  ENAMETOOLONG: "Use a shorter name.",
  ELOOP: "The path runs through links that form a loop; use another.",
};

/** The `code` of an error from Node or SQLite. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function asTrestleError(error: unknown): TrestleError {
  if (error instanceof TrestleError) return error;
  const cause = error instanceof Error ? error.message : String(error);
  const code = systemCode(error) ?? "";
  if (/^(E[A-Z0-9]+|SQLITE_\w+)$/.test(code)) {
    return new TrestleError("system_error", cause, SYSTEM_REMEDIES[code] ?? "Fix the cause, then try again.");
  }
  return new TrestleError("internal", cause, "This is a fault in Trestle; logs/trestle.log in its home has details.");
}
