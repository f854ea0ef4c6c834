import { TrestleError } from "../base/errors.js";
import { clip } from "../base/wording.js";

export const MODES = ["chat-pro", "deep-research"] as const;
const PRO_KINDS = ["consultation", "plan", "critique", "review", "architecture-review", "synthesis", "debug"] as const;
const RESEARCH_KINDS = ["source-research", "research-report"] as const;
export const TASK_KINDS = [...PRO_KINDS, ...RESEARCH_KINDS];
const WORK_KINDS = ["artifact", "browser-action", "multi-step"];

export type Mode = (typeof MODES)[number];

export interface Route {
  mode: Mode;
  taskKind: (typeof TASK_KINDS)[number];
}

/** "Chat Pro" and "chat_pro" are both `chat-pro`. */
export function spelled(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-");
}

export function namesWork(name: string): boolean {
  return /(?<![a-z])work(?![a-z])/i.test(name);
}

export function workRefused(cause: string): TrestleError {
  return new TrestleError(
    "refused_mode",
    `${cause} Trestle never uses ChatGPT Work, and no setting changes that.`,
    "Ask for advice in a Chat conversation, with mode chat-pro or deep-research, and do the work here.",
  );
}

/** A named mode wins over the one that the kind of task suggests. */
export function chooseRoute(wanted: { mode?: string; taskKind?: string }): Route {
  const [named, kind] = [wanted.mode, wanted.taskKind].map((name) => name && spelled(name));
  if (named && namesWork(named)) throw workRefused(`The mode ${clip(named, 40)} is refused.`);
  if (kind && (WORK_KINDS.includes(kind) || namesWork(kind))) {
    throw workRefused(`A task of kind ${clip(kind, 40)} would have ChatGPT act by itself.`);
  }
  const mode = MODES.find((each) => each === named);
  if (named && !mode) {
    throw new TrestleError("refused_mode", `There is no mode ${clip(named, 40)}.`, `Use ${MODES.join(" or ")}.`);
  }
  const usual = mode === "deep-research" ? "source-research" : "consultation";
  const taskKind = TASK_KINDS.find((each) => each === (kind || usual));
  if (!taskKind) {
    const next = `Use one of: ${TASK_KINDS.join(", ")}.`;
    throw new TrestleError("invalid_arguments", `There is no task kind ${clip(kind ?? "", 40)}.`, next);
  }
  return { mode: mode ?? (RESEARCH_KINDS.some((each) => each === taskKind) ? "deep-research" : "chat-pro"), taskKind };
}

export function isResearch({ mode, taskKind }: Route): boolean {
  return mode === "deep-research" || RESEARCH_KINDS.some((each) => each === taskKind);
}
