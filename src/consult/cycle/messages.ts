// The [C2C] messages that Trestle writes. What one has no room for, ChatGPT reads with the tool `executions`.

import { fairShares, startThatFits } from "../../base/budget.js";
import { clip, count } from "../../base/wording.js";
import { type Cycle, isRecorded, isReported, iterationOf, type State } from "./cycle.js";
import { type Execution, isTest } from "./executions.js";

const MAX_MESSAGE_BYTES = 1000;
const CUT = "… (see executions)";

export const PLAN_SECTIONS = ["GOAL", "RATIONALE", "ACTIONS", "FILES_LIKELY_INVOLVED", "TESTS", "SUCCESS_CRITERIA"];

const ROLE =
  "You plan and review; a coding agent does the work. First call Trestle's tool executions with this task_id, then read the code yourself.";
const FORM = "Reply in this form, in one code block:";

type Task = Pick<Cycle, "taskId" | "iteration">;

/** The last section, which says how to reply, is never cut. */
function write({ taskId, iteration }: Task, state: State, sections: Record<string, string>): string {
  const entries = Object.entries(sections);
  const head = ["[C2C]", `STATE: ${state}`, `TASK_ID: ${taskId}`, `ITERATION: ${iteration}`];
  const rows = entries.map(([name, text]) => `${name}: ${text}`);
  const last = rows.splice(-1);
  const room = MAX_MESSAGE_BYTES - Buffer.byteLength([...head, ...last].join("\n")) - rows.length;
  const needs = rows.map((row) => Buffer.byteLength(row));
  const fitted = fairShares(needs, room).map((share, index) => {
    const row = rows[index] ?? "";
    return share === needs[index] ? row : startThatFits(row, share - Buffer.byteLength(CUT)) + CUT;
  });
  return [...head, ...fitted, ...last].join("\n");
}

function planWanted(iteration: number): string {
  return `a short PLAN for iteration ${iteration}, with ${PLAN_SECTIONS.join(", ")}`;
}

function verdictWanted({ iteration }: Task): string {
  return `DONE for iteration ${iteration} with SUMMARY, a PLAN for iteration ${iteration + 1}, or BLOCKED with REASON and NEEDS`;
}

export function initMessage(taskId: string, goal: string): string {
  return write({ taskId, iteration: 0 }, "INIT", { GOAL: goal, INSTRUCTION: `${ROLE} ${FORM} ${planWanted(1)}.` });
}

/** `records` are those of this iteration, oldest first. */
export function executedMessage(cycle: Cycle, result: string, records: Execution[]): string {
  const latestOfEach = [...new Map(records.filter(isTest).map((record) => [record.command, record])).values()];
  const tests = latestOfEach.map(
    ({ command, outcome, source, tests, tree }) =>
      `${[plainStart(command), outcome, tests && clip(tests, 100)].filter(Boolean).join(", ")} (${source === "trestle" ? "run by Trestle" : "self-reported"}${tree === records.at(-1)?.tree ? "" : ", before later changes"})`,
  );
  return write(cycle, "EXECUTED", {
    RESULT: result,
    CHANGED_FILES: String(records.at(-1)?.changedCount ?? 0),
    TESTS: tests.join("; ") || "none were run",
    INSTRUCTION: `Check the diff and the records yourself, through Trestle's tool executions. ${FORM} ${verdictWanted(cycle)}.`,
  });
}

/** An argument may be a whole script. */
function plainStart(command = ""): string {
  const start = /^(?:[\p{L}\p{N}_@%+=:,./~-]{1,40}(?: |$)){0,5}/u.exec(command)?.[0].trim() ?? "";
  return start === command ? command : `${start} …`.trim();
}

export function errorMessage(cycle: Cycle, reason: string): string {
  return write(cycle, "ERROR", {
    REASON: reason,
    INSTRUCTION: `${FORM} ${planWanted(cycle.iteration + 1)}; or BLOCKED with REASON and NEEDS.`,
  });
}

export function handoffMessage(cycle: Cycle, brief: string): string {
  const [progress = "", ...issues] = brief.replace(/^PROGRESS:/, "").split(/KNOWN[_ ]ISSUES:/i);
  const done = cycle.iteration - Number(!isRecorded(cycle) && !isReported(cycle));
  const stage = isRecorded(cycle) ? "the last awaits your review" : "a plan is due";
  return write(cycle, "HANDOFF", {
    ORIGINAL_GOAL: cycle.goal,
    PROGRESS: progress.trim() || "not stated",
    CURRENT_STATE: `${count(done, "iteration")} executed; ${stage}`,
    KNOWN_ISSUES: issues.join(" ").trim() || "none stated",
    NEXT_EXPECTED_STEP: `${ROLE} ${FORM} ${isRecorded(cycle) ? verdictWanted(cycle) : planWanted(iterationOf(cycle, "PLAN"))}.`,
  });
}
