// The [C2C] messages that Trestle writes, and what goes with the one that waits.

import { endThatFits, fairShares, keepStart, startThatFits } from "../../base/budget.js";
import { count, lines, paragraphs } from "../../base/wording.js";
import { wholeMaskedDiff } from "../../git/diff-text.js";
import type { Project } from "../../policy/project.js";
import { fenced, fileSection, textOf } from "../material.js";
import { describeSkipped } from "./checks.js";
import { type Cycle, nextPlanIteration, type State } from "./cycle.js";
import { describeStanding, type Standing } from "./evidence.js";
import type { RecorderParts } from "./recorder.js";
import { PLAN_SECTIONS } from "./reply.js";

const MAX_MESSAGE_BYTES = 1000;
const OUTPUT_BYTES = 3000;
const DIFF_BYTES = 300_000;

const ROLE = "You plan and review, and change nothing; a coding agent does the work.";

/** The last section says how to reply, and is never cut. */
function write(cycle: Cycle, state: State, sections: Record<string, string>, lead?: string): string {
  const plan = `a short PLAN for iteration ${nextPlanIteration(cycle)} with ${PLAN_SECTIONS.join(", ")}`;
  const wanted = cycle.reviewed ? `DONE for iteration ${cycle.iteration} with SUMMARY; for changes, ${plan}` : plan;
  const head = ["[C2C]", `STATE: ${state}`, `TASK_ID: ${cycle.taskId}`, `ITERATION: ${cycle.iteration}`];
  const last = `INSTRUCTION: ${lead ? `${lead} ` : ""}Reply in this form, in one code block: ${wanted}; a QUESTION; or BLOCKED with REASON and NEEDS. TESTS has one command to a line, in backticks, and each must pass.`;
  const rows = Object.entries(sections).map(([name, text]) => `${name}: ${text}`);
  const room = MAX_MESSAGE_BYTES - Buffer.byteLength([...head, last].join("\n")) - rows.length;
  const needs = rows.map((row) => Buffer.byteLength(row));
  const fitted = fairShares(needs, room).map((share, index) => {
    const row = rows[index] ?? "";
    return share === needs[index] ? row : `${startThatFits(row, share - Buffer.byteLength("…"))}…`;
  });
  return [...head, ...fitted, last].join("\n");
}

export function initMessage(cycle: Cycle): string {
  return write(cycle, "INIT", { GOAL: cycle.goal }, `${ROLE} If Trestle is connected, read the code yourself.`);
}

export function executedMessage(cycle: Cycle, result: string, changedCount: number, standings: Standing[]): string {
  const tests = standings.map((each) => describeStanding({ ...each, name: plainStart(each.name) }));
  const sections = {
    RESULT: result,
    CHANGED_FILES: String(changedCount),
    TESTS: tests.join("; ") || "Trestle has run none",
  };
  return write(cycle, "EXECUTED", sections, "Review the diff and the checks yourself.");
}

/** An argument may be a whole script. */
function plainStart(command: string): string {
  const start = /^(?:[\p{L}\p{N}_@%+=:,./~-]{1,40}(?: |$)){0,5}/u.exec(command)?.[0].trim() ?? "";
  return start === command ? command : `${start} …`.trim();
}

export function wordsMessage(cycle: Cycle, state: "ERROR" | "ANSWER" | "HANDOFF", words: string): string {
  if (state !== "HANDOFF") return write(cycle, state, { [state === "ERROR" ? "REASON" : "ANSWER"]: words });
  const [progress = "", ...issues] = words.replace(/^PROGRESS:/, "").split(/KNOWN[_ ]ISSUES:/i);
  const stage = cycle.reviewed ? "the last awaits your review" : "a plan is due";
  const sections = {
    ORIGINAL_GOAL: cycle.goal,
    PROGRESS: progress.trim() || "not stated",
    CURRENT_STATE: `${count(nextPlanIteration(cycle) - 1, "iteration")} executed; ${stage}`,
    KNOWN_ISSUES: issues.join(" ").trim() || "none stated",
  };
  return write(cycle, state, sections, ROLE);
}

/** The latest message, with all that a reviewer needs for it: what it had no room for, the checks and the diff. */
export async function requestOf(project: Project, cycle: Cycle, parts: RecorderParts): Promise<string> {
  const { evidence, executions } = parts;
  const { text: message = "", state } = cycle.history.findLast(({ from }) => from === "trestle") ?? {};
  const isNewChat = state === "INIT" || state === "HANDOFF";
  const showsWork = cycle.iteration > 0 && state !== "ANSWER";
  const changes = showsWork && (await evidence.diffSince(project, cycle.start, 8));
  const diff = changes && wholeMaskedDiff(changes).trim();
  const standings = showsWork ? evidence.standings(project, cycle, await evidence.tree(project)) : [];
  const obstacles = showsWork && cycle.reviewed ? await evidence.obstacles(project, cycle) : [];
  const outputs = [...new Set(standings.flatMap(({ record }) => record?.id ?? []))].map((id) => {
    const output = endThatFits(executions.get(id).output, OUTPUT_BYTES).trimEnd();
    return output && lines(`The end of the output of ${id}:`, fenced(output));
  });
  const files = (isNewChat ? (cycle.files ?? []) : []).map((path) =>
    fileSection({ path, text: textOf(project, path) ?? "" }),
  );
  const whole = paragraphs(
    message,
    isNewChat && !message.includes(cycle.goal) && `# The whole goal\n${cycle.goal}`,
    cycle.said && !message.includes(cycle.said) && `# The agent's words in full\n${cycle.said}`,
    state === "HANDOFF" && cycle.plan && `# The latest plan\n${cycle.plan}`,
    standings.length > 0 && lines("# Checks, run by Trestle", ...standings.map(describeStanding), ...outputs),
    state === "ERROR" &&
      standings.length > 0 &&
      "To drop a check that has not passed, give TESTS that name other commands and leave it out.",
    showsWork && describeSkipped(cycle.skipped),
    obstacles.length > 0 && lines("# Why DONE would be refused", ...obstacles),
    diff && lines("# Diff of the whole task", fenced(keepStart(diff, DIFF_BYTES, "The rest is left out."), "diff")),
    showsWork &&
      !changes &&
      "The checkpoint from before the task is gone, so there is no diff. Read the history in git.",
    ...files,
  );
  return project.masker.mask(whole);
}
