import { type Hint, hintText, plainCall } from "./body.js";
import { lines } from "./wording.js";

/** @public Each code with its meaning, which scripts/docs.mjs puts in the manual. */
export const ERROR_CODES = {
  invalid_arguments: "An argument is missing, unknown or wrong",
  invalid_session: "The session's token is missing or has expired",
  invalid_settings: "The settings file or a variable is wrong",
  invalid_project: "The folder cannot be a project",
  not_found: "A file, a job or another named thing is not there",
  already_exists: "The name is taken",
  outside_project: "The path leads outside the project or the roots",
  private_file: "No tool may read or write this file",
  unsupported_file: "The file is of a kind or an encoding that the tool cannot handle",
  stale_edit: "The text is not there, or the file has changed since it was read",
  ambiguous_edit: "The text occurs more than once",
  invalid_patch: "The patch cannot be read",
  masked_text: "The call would write a mask into a file, or uncover a secret",
  over_limit: "Something is too large, or there are too many",
  disabled: "The settings have this turned off",
  refused: "The policy never allows this",
  busy: "Other work must end first",
  approval_denied: "The owner said no",
  no_repository: "The project is not a git repository",
  staged_work: "The owner has staged work",
  git_failed: "Git or one of its hooks failed",
  conflict: "Two changes touch the same lines",
  codex_missing: "The Codex CLI is not found, or is too old",
  codex_logged_out: "Codex has no valid login",
  codex_usage_limit: "The Codex allowance is spent",
  codex_failed: "Codex or its provider failed",
  unknown_model: "The account lacks this model",
  invalid_answer: "An answer does not have the form that was asked for",
  out_of_order: "A step of a consultation or a cycle came at the wrong time",
  refused_mode: "The consultation's mode does not allow this",
  verification_failed: "An answer or a receipt failed its check",
  source_failed: "A data source failed",
  web_failed: "A web page or a search could not be fetched",
  no_display: "The screen is missing, locked or black",
  port_in_use: "Another program listens on the port",
  system_error: "The operating system refused, as with a full disk",
  internal: "A fault in Trestle, whose log has the details",
};

export type ErrorCode = keyof typeof ERROR_CODES;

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

/** What to do about an error. A plain string suits both readers. A hint, which may name tools, is only for a model. */
export type NextStep = string | Hint | { model: string | Hint; owner: string };

/** A step that only the user can take, such as "run `codex login`.", after an `alternative` that anyone can take. */
export function askUser(action: string, alternative?: string): NextStep {
  if (alternative)
    return { model: `${alternative}, or ask the user to ${action}`, owner: `${alternative}, or ${action}` };
  return { model: `Ask the user to ${action}`, owner: action.charAt(0).toUpperCase() + action.slice(1) };
}

/** A fact that only the user can act on. */
export function tellUser(fact: string): NextStep {
  return { model: `Tell the user. ${fact}`, owner: fact };
}

/** A step, such as "Try again", that a model reports to the user if it does not help. */
export function orTellUser(step: string): NextStep {
  return { model: `${step}, or tell the user.`, owner: `${step}.` };
}

/** A failure that a model or the owner can act on. `message` is for a model, and `ownerMessage` for the owner. */
export class TrestleError extends Error {
  readonly advice: string | Hint;
  /** `advice` as text, for a report that is stored or that joins several errors. */
  readonly next: string;
  readonly ownerNext: string;
  /** The cause in one line, if that is not the first line of `reason`. */
  summary?: string;

  constructor(
    readonly code: ErrorCode,
    readonly reason: string,
    private readonly step: NextStep,
    readonly facts: Facts = {},
  ) {
    const { model, owner } = forEachReader(step);
    const next = typeof model === "string" ? model : hintText(model, plainCall);
    super(`${reason}\n${next}`);
    this.advice = model;
    this.next = next;
    this.ownerNext = owner;
  }

  /** The same error, for a caller who can say more about its cause. */
  withReason(reason: string): TrestleError {
    return new TrestleError(this.code, reason, this.step, this.facts);
  }

  /** For a reason that quotes another program, whose verdict comes last. */
  summarizedByLastLine(prefix: string): this {
    const [, ...rest] = this.reason.trim().split("\n");
    if (rest.length > 0) this.summary = `${prefix}: ${rest.at(-1)?.trim()}`;
    return this;
  }

  get ownerMessage(): string {
    return lines(this.reason, this.ownerNext);
  }
}

function forEachReader(step: NextStep): { model: string | Hint; owner: string } {
  if (typeof step === "string") return { model: step, owner: step };
  return "kind" in step ? { model: step, owner: "" } : step;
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
