import { TrestleError } from "../../base/errors.js";

export const STATES = [
  "INIT",
  "PLAN",
  "EXECUTING",
  "EXECUTED",
  "REVIEW",
  "DONE",
  "BLOCKED",
  "ERROR",
  "HANDOFF",
] as const;
export type State = (typeof STATES)[number];

const EXITS = ["BLOCKED", "ERROR", "HANDOFF"] as const;

const MOVES: Record<State, readonly State[]> = {
  INIT: ["PLAN", ...EXITS],
  PLAN: ["PLAN", "EXECUTING", ...EXITS],
  EXECUTING: ["EXECUTED", ...EXITS],
  // A record leads to EXECUTED, and setting that state again gives its message.
  EXECUTED: ["EXECUTED", "REVIEW", "PLAN", "DONE", ...EXITS],
  REVIEW: ["PLAN", "DONE", ...EXITS],
  HANDOFF: ["PLAN", "EXECUTING", "REVIEW", ...EXITS],
  ERROR: ["PLAN", "BLOCKED", "HANDOFF"],
  DONE: [],
  BLOCKED: [],
};

export const ITERATIONS_BETWEEN_PAUSES = 12;

export interface Entry {
  /** `caller`: the agent or the owner made the move, with no message to or from ChatGPT. */
  from: "trestle" | "chatgpt" | "caller";
  state: State;
  iteration: number;
  text: string;
  at: number;
}

/** What a caller says of its work. */
export interface Claims {
  changedFiles: string[];
  tests?: string;
  /** What Trestle has left out of them. */
  warnings: string[];
}

/** One task, carried through one conversation at a time. */
export interface Cycle {
  /** The id of its consultation. */
  id: string;
  taskId: string;
  project: string;
  goal: string;
  /** Who carries the messages: the user, the agent, or a program of the owner's. */
  adapter: "paste" | "browser" | "own";
  /** The INIT message is the consultation's prompt. Otherwise the cycle has joined one that existed. */
  opensRun: boolean;
  conversation?: string;
  state: State;
  iteration: number;
  /** The latest iteration that has a record, and the latest whose one message has been handed out. */
  recorded: number;
  reported: number;
  /** The last iteration that may be executed before the owner is asked. */
  allowed: number;
  /** Checkpoints: the project before the task, and before this iteration. */
  start: string;
  iterationStart: string;
  /** The command that Trestle runs for the next record. */
  running?: { jobId: string; command: string; request: string; sandboxed: boolean; claims: Claims };
  plan?: string;
  /** The caller's words in the latest report, of which the message may contain only the start. */
  said?: string;
  brief?: { text: string; sha256: string };
  history: Entry[];
}

export function hasEnded({ state }: Cycle): boolean {
  return MOVES[state].length === 0;
}

export function isPaused(cycle: Cycle): boolean {
  return cycle.iteration > cycle.allowed && !hasEnded(cycle);
}

export function isRecorded({ recorded, iteration }: Cycle): boolean {
  return iteration > 0 && recorded === iteration;
}

export function isReported({ reported, iteration }: Cycle): boolean {
  return reported === iteration;
}

/** A plan opens a new iteration, unless it revises one of which nothing has been recorded or reported. */
export function iterationOf(cycle: Cycle, state: State): number {
  return cycle.iteration + Number(state === "PLAN" && (isRecorded(cycle) || isReported(cycle)));
}

export function awaitsReply(cycle: Cycle): boolean {
  if (hasEnded(cycle)) return false;
  if (cycle.state === "ERROR") return cycle.history.at(-1)?.from === "trestle";
  return isReported(cycle) || cycle.state === "HANDOFF";
}

/** Where work resumes after a break. */
export function checkpointOf(cycle: Cycle): string {
  if (hasEnded(cycle)) return cycle.state;
  if (cycle.iteration === 0) return "INIT";
  if (isReported(cycle)) return "EXECUTED_SENT";
  if (isRecorded(cycle)) return "EXECUTED_LOCAL";
  const latest = cycle.history.findLast(({ state }) => state === "PLAN" || state === "EXECUTING");
  return latest?.state === "EXECUTING" ? "EXECUTING" : "PLAN_RECEIVED";
}

export function outOfOrder(cycle: Cycle, cause: string, next = nextMove(cycle)): TrestleError {
  return new TrestleError("out_of_order", cause, next, { run_id: cycle.id, status: cycle.state });
}

export function checkMove(cycle: Cycle, state: State): void {
  const objection = objectionTo(cycle, state);
  if (objection) throw outOfOrder(cycle, `${state} is out of order: ${cycle.taskId} ${objection}.`);
}

function objectionTo(cycle: Cycle, state: State): string | undefined {
  const { iteration } = cycle;
  if (hasEnded(cycle)) return `has ended as ${cycle.state}`;
  if (!MOVES[cycle.state].includes(state)) return `is ${cycle.state}, which leads to ${MOVES[cycle.state].join(", ")}`;
  if (cycle.running && state !== "BLOCKED" && state !== "ERROR") return "has a command running";
  if (state === "EXECUTING" && iteration === 0) return "has no plan";
  if (state === "EXECUTING" && isReported(cycle)) return `has reported iteration ${iteration} already`;
  if ((state === "EXECUTED" || state === "REVIEW") && !isRecorded(cycle))
    return `has no record of iteration ${iteration}`;
  return undefined;
}

export function checkIteration(
  cycle: Cycle,
  what: string,
  given: number | undefined,
  due: number,
  next?: string,
): void {
  if (given === undefined || given === due) return;
  throw outOfOrder(cycle, `${what} is for iteration ${given}, but iteration ${due} is due.`, next);
}

export function nextMove(cycle: Cycle): string {
  const { state } = cycle;
  if (hasEnded(cycle)) return "Further work takes a new cycle.";
  if (cycle.running) return "Next: wait for the command.";
  if (state === "PLAN" && isPaused(cycle))
    return `Paused after ${cycle.allowed} iterations. Tell the user how things stand. EXECUTING asks the owner; BLOCKED ends it.`;
  if (state === "PLAN") return "Next: judge the plan, set EXECUTING, and carry it out.";
  if (state === "EXECUTING") return "Next: finish the plan, keeping what is done already, then record its tests.";
  if (state === "HANDOFF" && isRecorded(cycle)) return "Next: set REVIEW, then pass on ChatGPT's reply.";
  if (state === "HANDOFF" && !isReported(cycle)) return "Next: pass on ChatGPT's reply, or set EXECUTING to go on.";
  if (state === "EXECUTED" && !isReported(cycle))
    return "Next: set EXECUTED, with the result in a sentence, for the message to send. Or fix and record again.";
  if (state === "ERROR" && !awaitsReply(cycle)) return "Next: set PLAN to take the work up again, HANDOFF, or BLOCKED.";
  return "Next: pass on ChatGPT's reply. Never send twice; if the conversation is lost, set HANDOFF.";
}
