import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError, TrestleError } from "../../base/errors.js";
import { digest } from "../../base/ids.js";
import { firstLine, lines } from "../../base/wording.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Project } from "../../policy/project.js";
import type { Desktop } from "../desktop.js";
import { notApproved } from "../errors.js";
import {
  addEntry,
  type Cycle,
  checkIteration,
  checkMove,
  hasEnded,
  ITERATIONS_BETWEEN_PAUSES,
  isPaused,
  nextPlanIteration,
  outOfOrder,
  progressOf,
  reopen,
  type State,
} from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import type { Evidence } from "./evidence.js";
import type { Executions } from "./executions.js";
import { requestOf, wordsMessage } from "./messages.js";
import { checkPage, type OpeningParts, planOpening, type StartRequest } from "./opening.js";
import type { Recorder, RecorderParts } from "./recorder.js";
import { beginIteration, type GivenReply, takeReply } from "./replies.js";
import { prose } from "./sanitize.js";

const MAX_WORDS_BYTES = 1024;
const HANDOFFS_PER_ITERATION = 3;
const FOLLOWED_CYCLES = 20;
const MORE_ITERATIONS = "more iterations";

/** What a call did. A `message` is saved before it is returned, and no later call returns it again. */
export interface Outcome {
  cycle: Cycle;
  message?: string;
  copied?: boolean;
  isRepeat?: boolean;
  /** What was asked for did not happen, and the cycle's latest note or record says why. */
  isRefused?: boolean;
  remarks?: string[];
}

export interface MoveRequest {
  state: State;
  iteration?: number;
  /** The caller's own words. */
  message?: string;
  /** ChatGPT's page, for a move that gives a message to send. */
  observation?: object;
}

export interface CycleParts extends RecorderParts, OpeningParts {
  recorder: Recorder;
  desktop: Desktop;
}

export function wordsOf(project: Project, { state, message = "" }: MoveRequest): string {
  const isNeeded = state === "HANDOFF" || state === "ANSWER";
  return isNeeded || message.trim() ? prose(message, "The message", MAX_WORDS_BYTES, project).text : "";
}

/** Tasks that ChatGPT plans and reviews. Each move is made whole or not at all. Running the checks is in `Reviews`. */
export class Cycles {
  readonly store: CycleStore;
  readonly executions: Executions;
  readonly evidence: Evidence;

  constructor(private readonly parts: CycleParts) {
    this.store = parts.store;
    this.executions = parts.executions;
    this.evidence = parts.evidence;
  }

  /** The project of a cycle, or of a consultation. */
  projectOf(id: string): string {
    if (this.store.ofTask(id).length > 0 && !this.store.find(id))
      throw new TrestleError("not_found", `${id} is a task's id.`, "Give its run's id, which the list of runs has.");
    return (this.store.find(id) ?? this.parts.runs.get(id)).project;
  }

  /** Runs `work` on the cycle as it really stands, while nobody else changes it. */
  open<T>(project: Project, id: string, work: (cycle: Cycle) => T | Promise<T>): Promise<T> {
    return this.store.exclusively(project, async () => {
      const cycle = await this.parts.recorder.settled(project, id);
      await this.followChanges(project, cycle);
      return work(cycle);
    });
  }

  /** Before a list: a change may have reopened a project's newest task. One whose project cannot be opened stays as stored. */
  async followAll(openProject: (root: string) => Promise<Project>): Promise<void> {
    const recent = this.store.latest(FOLLOWED_CYCLES).sort((a, b) => startOf(a) - startOf(b));
    for (const { id, project, state, beforeChange } of new Map(recent.map((each) => [each.project, each])).values()) {
      if (state !== "DONE" && !beforeChange) continue;
      try {
        await this.open(await openProject(project), id, () => {});
      } catch (error) {
        if (asTrestleError(error).code === "internal") throw error;
      }
    }
  }

  startApproval(project: Project, request: StartRequest): ApprovalRequest | undefined {
    return planOpening(project, request, this.parts).approval;
  }

  /** `approved` is the `content` of the request that the owner has approved for this call. */
  start(project: Project, request: StartRequest, approved?: string): Promise<Outcome> {
    return this.store.exclusively(project, async () => {
      const { cycle, approval } = planOpening(project, request, this.parts);
      if (!approval) return { cycle, isRepeat: true };
      if (approved !== approval.content) throw notApproved("message");
      cycle.start = (await this.parts.checkpoints.take(project, `Before the cycle ${cycle.taskId}`)).id;
      cycle.iterationStart = cycle.start;
      return this.handOut(project, cycle);
    });
  }

  reply(project: Project, id: string, given: GivenReply): Promise<Outcome> {
    return this.open(project, id, async (cycle) => {
      const outcome = await takeReply(project, cycle, given, this.parts);
      if (!outcome.isRepeat) this.store.save(cycle);
      return { cycle, ...outcome };
    });
  }

  moveApproval(id: string, { state }: MoveRequest): ApprovalRequest | undefined {
    const cycle = this.store.get(id);
    if (state !== "EXECUTING" || !isPaused(cycle)) return undefined;
    checkMove(cycle, state);
    return {
      action: `Let ${cycle.taskId} "${firstLine(cycle.goal)}" go on for ${ITERATIONS_BETWEEN_PAUSES} more iterations`,
      reason: `it is not done after ${cycle.allowed}`,
      detail: cycle.plan,
      content: MORE_ITERATIONS,
    };
  }

  /** A move of the caller's own, other than INIT, EXECUTED and REVIEW. */
  move(project: Project, id: string, request: MoveRequest, approved?: string): Promise<Outcome> {
    const { state } = request;
    const text = wordsOf(project, request);
    return this.open(project, id, async (cycle) => {
      const isSameWords = (!text || text === cycle.said) && cycle.history.at(-1)?.from !== "chatgpt";
      const isUnsent = state === "ERROR" && text && !cycle.isWaiting;
      if (cycle.state === state && state !== "PLAN" && isSameWords && !isUnsent && !isPaused(cycle))
        return { cycle, isRepeat: true };
      if (state === "DONE" || state === "QUESTION") {
        const owner = `Give that reply, or accept the work yourself: trestle cycle set ${id} --state DONE --override`;
        const model =
          "Pass on its reply. If the user wants to end it without one, set DONE with override, which asks them.";
        throw outOfOrder(cycle, `${state} is for ChatGPT to say.`, { model, owner });
      }
      checkMove(cycle, state);
      checkIteration(
        cycle,
        "The move",
        request.iteration,
        state === "PLAN" ? nextPlanIteration(cycle) : cycle.iteration,
      );
      if (state === "EXECUTING" && isPaused(cycle)) {
        if (approved !== MORE_ITERATIONS) throw outOfOrder(cycle, "Only the owner can let it go on.");
        cycle.allowed = cycle.iteration - 1 + ITERATIONS_BETWEEN_PAUSES;
      }
      if (state === "PLAN") await beginIteration(project, cycle, this.parts);
      const asksForPlan = state === "ERROR" && text;
      if (asksForPlan) checkMayAskForPlan(cycle);
      const sends = state === "HANDOFF" || state === "ANSWER" || asksForPlan;
      if (sends)
        cycle.conversation = checkPage(
          cycle,
          state === "HANDOFF" ? undefined : cycle.conversation,
          request.observation,
        );
      if (state === "HANDOFF") this.noteHandoff(cycle, text);
      if (asksForPlan) Object.assign(cycle, { reported: cycle.iteration, reviewed: undefined });
      if (cycle.running) this.parts.jobs.cancel(cycle.running.jobId);
      Object.assign(cycle, { state, said: text, isWaiting: false, running: undefined, beforeReply: undefined });
      if (sends) return this.send(project, cycle, wordsMessage(cycle, state, text));
      addEntry(cycle, { from: "caller", text });
      this.store.save(cycle);
      return { cycle };
    });
  }

  /** What the owner is asked before a task counts as done on their word alone. */
  overrideApproval(project: Project, id: string): Promise<ApprovalRequest | undefined> {
    return this.open(project, id, async (cycle) => {
      if (hasEnded(cycle)) return undefined;
      return {
        action: `Accept ${cycle.taskId} "${firstLine(cycle.goal)}" as done, on your word`,
        reason: "it has not earned DONE",
        detail: lines(...(await this.evidence.obstacles(project, cycle))),
        content: await this.evidence.tree(project),
      };
    });
  }

  /** Call this only for the owner, who has accepted `tree`. */
  override(project: Project, id: string, tree: string | undefined, reason = ""): Promise<Outcome> {
    return this.open(project, id, async (cycle) => {
      if (cycle.state === "DONE") return { cycle, isRepeat: true };
      if (hasEnded(cycle)) checkMove(cycle, "DONE");
      if (tree !== (await this.evidence.tree(project))) throw notApproved("project");
      const obstacles = await this.evidence.obstacles(project, cycle);
      if (cycle.running) this.parts.jobs.cancel(cycle.running.jobId);
      Object.assign(cycle, {
        state: "DONE",
        isWaiting: false,
        reviewed: tree,
        running: undefined,
        beforeReply: undefined,
      });
      const words = wordsOf(project, { state: "DONE", message: reason });
      addEntry(cycle, { from: "owner", text: lines("The owner has set DONE by override.", words, ...obstacles) });
      this.store.save(cycle);
      return { cycle };
    });
  }

  /** Saves a message as sent, and only then hands it out. The caller is inside `open`. */
  send(project: Project, cycle: Cycle, message: string): Promise<Outcome> {
    addEntry(cycle, { from: "trestle", text: message });
    cycle.isWaiting = true;
    return this.handOut(project, cycle);
  }

  /** The latest message, with the checks and the diff that go with it. */
  request(project: Project, cycle: Cycle): Promise<string> {
    return requestOf(project, cycle, this.parts);
  }

  /** Notes that ChatGPT has read the request of `cycle`, which may no longer be the newest by now. */
  async noteFetched(project: Project, cycle: Cycle): Promise<void> {
    if (cycle.reviewed) await this.store.exclusively(project, () => this.store.markFetched(cycle));
  }

  /** The cycle once its command has ended or a reply has come, or as it is when the wait ends. */
  async waitFor(project: Project, id: string, until: number, signal?: AbortSignal): Promise<Cycle> {
    const before = await this.parts.recorder.wait(project, id, until, signal);
    const isUnchanged = () => this.store.get(id).history.length === before.history.length;
    const waits = before.isWaiting && before.adapter !== "browser";
    while (waits && isUnchanged() && Date.now() < until && !signal?.aborted) await sleep(150);
    return this.open(project, id, (cycle) => cycle);
  }

  prune(): void {
    this.executions.prune();
  }

  private async handOut(project: Project, cycle: Cycle): Promise<Outcome> {
    const text = cycle.adapter === "paste" && (await this.request(project, cycle));
    this.store.save(cycle);
    this.parts.runs.flush();
    return {
      cycle,
      message: cycle.history.at(-1)?.text,
      copied: text !== false && (await this.parts.desktop.copy(text)),
    };
  }

  private noteHandoff(cycle: Cycle, text: string): void {
    const earlier = cycle.history.filter(
      ({ state, iteration }) => state === "HANDOFF" && iteration === cycle.iteration,
    );
    const cause = `Iteration ${cycle.iteration} has been handed off ${HANDOFFS_PER_ITERATION} times.`;
    if (earlier.length >= HANDOFFS_PER_ITERATION)
      throw new TrestleError("over_limit", cause, "Find out what goes wrong, or set BLOCKED.");
    cycle.brief = { text, sha256: digest(text) };
  }

  /** DONE holds for one tree. A change reopens the task, and undoing it closes it again. A newer cycle ends that. */
  private async followChanges(project: Project, cycle: Cycle): Promise<void> {
    const done = cycle.state === "DONE" ? cycle : cycle.beforeChange;
    if (!done?.reviewed || this.store.ofProject(project).some((each) => startOf(each) > startOf(cycle))) return;
    const changed = await this.evidence.changedSince(project, done.reviewed, await this.evidence.tree(project));
    if (Boolean(changed) !== (done === cycle)) return;
    if (changed) {
      const beforeChange = progressOf(cycle);
      reopen(cycle, `Reopened: the project has changed since DONE${changed}`);
      Object.assign(cycle, { beforeChange, beforeReply: undefined });
    } else {
      Object.assign(cycle, progressOf(done), { beforeChange: undefined });
      cycle.history.pop();
    }
    this.store.save(cycle);
  }
}

/** ERROR takes the place of a request for a review. It may not replace a message that a chat needs to begin with. */
function checkMayAskForPlan(cycle: Cycle): void {
  if (cycle.isWaiting && (!cycle.reviewed || cycle.state === "HANDOFF"))
    throw outOfOrder(cycle, "ERROR is not sent: ChatGPT has yet to reply to the last message.");
  if (isPaused(cycle) && cycle.state !== "ERROR")
    throw outOfOrder(cycle, `ERROR is not sent: ${cycle.taskId} is paused.`);
}

function startOf({ history }: Cycle): number {
  return history[0]?.at ?? 0;
}
