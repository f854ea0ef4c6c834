import { type NextStep, TrestleError } from "../../base/errors.js";
import type { AdapterName } from "../adapters.js";
import type { AnswerSource } from "../states.js";

const EXITS = ["BLOCKED", "ERROR", "HANDOFF"] as const;
const REPLIES = ["PLAN", "QUESTION", "REVIEW", "DONE"] as const;
export const STATES = [
  "INIT",
  "PLAN",
  "EXECUTING",
  "EXECUTED",
  "REVIEW",
  "DONE",
  "QUESTION",
  "ANSWER",
  ...EXITS,
] as const;
export type State = (typeof STATES)[number];

const MOVES: Record<State, readonly State[]> = {
  INIT: ["PLAN", "QUESTION", ...EXITS],
  PLAN: ["PLAN", "EXECUTING", "EXECUTED", ...EXITS],
  EXECUTING: ["PLAN", "EXECUTING", "EXECUTED", ...EXITS],
  // A record leads to EXECUTED, and setting that state again asks for the review.
  EXECUTED: ["EXECUTING", "EXECUTED", ...REPLIES, ...EXITS],
  REVIEW: ["EXECUTED", ...REPLIES, ...EXITS],
  QUESTION: ["ANSWER", "PLAN", "DONE", ...EXITS],
  ANSWER: ["EXECUTED", ...REPLIES, ...EXITS],
  HANDOFF: ["EXECUTING", "EXECUTED", ...REPLIES, ...EXITS],
  ERROR: ["PLAN", "QUESTION", ...EXITS],
  DONE: [],
  BLOCKED: [],
};

export const ITERATIONS_BETWEEN_PAUSES = 12;

export interface Entry {
  /** `trestle` wrote a message to ChatGPT, or a `note` on what happened. The `caller` moved with no message. */
  from: "trestle" | "chatgpt" | "caller" | "owner" | "note";
  /** Who brought a reply. Only with `inbox` is it known to come from the connected chat. */
  via?: AnswerSource;
  state: State;
  iteration: number;
  text: string;
  at: number;
}

/** A command that must pass before the task is done. */
export interface Check {
  argv: string[];
  /** From the project's folder. */
  cwd?: string;
  network?: boolean;
  unsandboxed?: boolean;
  /** No plan has named it. */
  isExtra?: boolean;
}

/** What a caller says of its work. */
export interface Claims {
  changedFiles: string[];
  tests?: string;
  /** What Trestle has left out of them. */
  warnings: string[];
}

/** The part of a cycle that a reply changes. */
interface Progress {
  state: State;
  iteration: number;
  /** A message has been handed out, and its reply is due. */
  isWaiting: boolean;
  plan?: string;
  checks: Check[];
  /** The parts of the plan's TESTS that have not become checks. */
  skipped?: string[];
  /** The checkpoint from before this iteration. */
  iterationStart: string;
  /** The tree that is up for review, or that was found to be done. */
  reviewed?: string;
}

/** One task, carried through one conversation at a time. */
export interface Cycle extends Progress {
  /** If it goes on in the conversation of a consultation, the id of that. */
  id: string;
  taskId: string;
  project: string;
  goal: string;
  adapter: AdapterName;
  /** Its first message goes to a new conversation. */
  isInNewChat: boolean;
  conversation?: string;
  /** Those that go with the first message. */
  files?: string[];
  /** The latest iteration that has a record, and the latest whose message has been handed out. */
  recorded: number;
  reported: number;
  /** The last iteration that may be executed before the owner is asked. */
  allowed: number;
  /** The checkpoint from before the task. */
  start: string;
  /** The commands that Trestle runs for the next record, and the tree that they started on. */
  running?: { jobId: string; command: string; checks?: Check[]; tree?: string; sandboxed: boolean; claims: Claims };
  /** The reports that the latest run wrote, and that the next may write again. */
  outputs?: string[];
  /** The latest record whose failure the caller has been shown. */
  failureShown?: string;
  /** The latest iteration whose request for a review ChatGPT has read through its connection. */
  fetched?: number;
  /** The caller's latest words, of which a message may contain only the start. */
  said?: string;
  brief?: { text: string; sha256: string };
  /** How it stood before the latest reply, for as long as that can be replaced. */
  beforeReply?: Progress;
  /** How it stood at DONE, before a change reopened it. */
  beforeChange?: Progress;
  history: Entry[];
}

export function progressOf({
  state,
  iteration,
  isWaiting,
  plan,
  checks,
  skipped,
  iterationStart,
  reviewed,
}: Progress): Progress {
  return { state, iteration, isWaiting, plan, checks, skipped, iterationStart, reviewed };
}

export function addEntry(cycle: Cycle, entry: Pick<Entry, "from" | "text"> & Partial<Entry>): void {
  cycle.beforeChange = undefined;
  cycle.history.push({ state: cycle.state, iteration: cycle.iteration, at: Date.now(), ...entry });
}

/** Gives the work back to the agent, in a new iteration. */
export function reopen(cycle: Cycle, why: string): void {
  Object.assign(cycle, { state: "EXECUTING", iteration: cycle.iteration + 1, isWaiting: false, reviewed: undefined });
  addEntry(cycle, { from: "note", text: why });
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
export function nextPlanIteration(cycle: Cycle): number {
  return cycle.iteration + Number(isRecorded(cycle) || isReported(cycle));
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

export function outOfOrder(cycle: Cycle, cause: string, next: NextStep = nextMove(cycle)): TrestleError {
  return new TrestleError("out_of_order", cause, next, { run_id: cycle.id, status: cycle.state });
}

export function checkMove(cycle: Cycle, state: State): void {
  const objection = objectionTo(cycle, state);
  if (objection) throw outOfOrder(cycle, `${state} is out of order: ${cycle.taskId} ${objection}.`);
}

function objectionTo(cycle: Cycle, state: State): string | undefined {
  const works = state === "EXECUTING" || state === "EXECUTED";
  if (hasEnded(cycle)) return `has ended as ${cycle.state}`;
  if (!MOVES[cycle.state].includes(state)) return `is ${cycle.state}, which leads to ${MOVES[cycle.state].join(", ")}`;
  if (cycle.running && state !== "BLOCKED" && state !== "ERROR") return "has a command running";
  if (works && cycle.iteration === 0) return "has no plan";
  if (works && isReported(cycle)) return `has reported iteration ${cycle.iteration} already`;
  if (state === "EXECUTED" && isPaused(cycle)) return "is paused";
  if ((state === "REVIEW" || state === "DONE") && !cycle.reviewed) return "has no work up for review";
  return undefined;
}

export function checkIteration(cycle: Cycle, what: string, given: number | undefined, due: number, next?: NextStep) {
  if (given === undefined || given === due) return;
  throw outOfOrder(cycle, `${what} is for iteration ${given}, but iteration ${due} is due.`, next);
}

/** What the coding agent does next, or the owner who runs the cycle by hand. */
export function nextMove(cycle: Cycle): { model: string; owner: string } {
  const next = (words: string, state?: State, message = "") => ({
    model: `Next: ${words}${state ? ` set ${state}${message && `, with ${message} as message`}` : ""}.`,
    owner: `Next: ${words}${state ? ` run: trestle cycle set ${cycle.id} --state ${state}${message && " --message TEXT"}` : "."}`,
  });
  if (hasEnded(cycle)) return next("a new cycle, if there is more to do");
  if (cycle.running) return next("wait for the command");
  if (cycle.isWaiting) return next("wait for ChatGPT's reply. If its conversation is lost,", "HANDOFF", "the progress");
  if (cycle.state === "QUESTION") return next("to reply,", "ANSWER", "the answer");
  if (cycle.state === "ERROR") return next("to ask for a new plan,", "ERROR", "the reason");
  if (isPaused(cycle))
    return next(`it is paused after ${cycle.allowed} iterations. To have the owner let it go on,`, "EXECUTING");
  const work = cycle.state === "PLAN" ? "judge the plan and carry it out" : "finish the work";
  return next(`${work}. To run the checks and ask for the review,`, "EXECUTED", "the result in a sentence");
}
