import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../../base/errors.js";
import { digest } from "../../base/ids.js";
import { firstLine, paragraphs } from "../../base/wording.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Channel } from "../../policy/audit.js";
import type { Project } from "../../policy/project.js";
import type { Consultations } from "../consultations.js";
import { notApproved } from "../errors.js";
import { nextStep, wasSent } from "../run.js";
import {
  awaitsReply,
  type Cycle,
  ITERATIONS_BETWEEN_PAUSES,
  isPaused,
  isRecorded,
  iterationOf,
  outOfOrder,
} from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import { checkDone, checkReport } from "./evidence.js";
import type { Executions } from "./executions.js";
import { errorMessage, executedMessage, handoffMessage } from "./messages.js";
import { checkPage, judgeMove, type Move, type MoveRequest } from "./moves.js";
import { planOpening, type StartRequest } from "./opening.js";
import type { Recorder, RecorderParts } from "./recorder.js";

/** What a call did. A `message` is saved before it is returned, and no later call returns it again. */
export interface Outcome {
  cycle: Cycle;
  message?: string;
  copied?: boolean;
  isRepeat?: boolean;
  remarks?: string[];
}

/** The channel of a call, and the `content` of the request that the owner has approved for it. */
interface Caller {
  channel: Channel;
  approved?: string;
}

interface Parts extends RecorderParts {
  recorder: Recorder;
  consultations: Consultations;
}

const MORE_ITERATIONS = "more iterations";

/** Tasks that ChatGPT plans and reviews. */
export class Cycles {
  readonly store: CycleStore;
  readonly executions: Executions;
  readonly recorder: Recorder;

  constructor(private readonly parts: Parts) {
    this.store = parts.store;
    this.executions = parts.executions;
    this.recorder = parts.recorder;
  }

  /** The project of a cycle, or of the consultation in which one may start. */
  projectOf(id: string): string {
    if (this.store.ofTask(id).length > 0 && !this.store.find(id))
      throw new TrestleError("not_found", `${id} is a task's id.`, "Give its run's id, which the list of runs has.");
    return (this.store.find(id) ?? this.parts.consultations.runs.get(id)).project;
  }

  /** Only the cycle answers or ends the consultation that it opened. If anything else did, the cycle would wait forever. */
  refuseOpening(id: string, next: string): void {
    if (this.store.find(id)?.opensRun) throw new TrestleError("out_of_order", `${id} is a cycle.`, next);
  }

  /** What the owner must approve before this move: the first message, or going on after a pause. Nothing is saved. */
  approval(project: Project, request: StartRequest): ApprovalRequest | undefined {
    if (request.state === "INIT") {
      const opening = planOpening(project, request, this.store, this.parts.consultations);
      if ("duplicate" in opening || !opening.needsApproval) return undefined;
      const { task, message } = opening;
      return {
        action: `Have ChatGPT (chat-pro, by ${task.adapter}) plan and review "${firstLine(task.goal)}"`,
        reason:
          "this text leaves your machine, then a short message for each iteration; and ChatGPT can read the test output",
        risks: ["sends"],
        detail: paragraphs(message, !message.includes(task.goal) && `The whole goal: ${task.goal}`),
        content: digest(message + task.goal),
      };
    }
    const cycle = this.store.get(request.id ?? "");
    if (request.state !== "EXECUTING" || !isPaused(cycle) || judgeMove(cycle, request, project).isRepeat)
      return undefined;
    return {
      action: `Let ${cycle.taskId} "${firstLine(cycle.goal)}" go on for ${ITERATIONS_BETWEEN_PAUSES} more iterations`,
      reason: `it is not done after ${cycle.allowed}`,
      risks: ["sends"],
      detail: cycle.plan,
      content: MORE_ITERATIONS,
    };
  }

  start(project: Project, request: StartRequest, { channel, approved }: Caller): Promise<Outcome> {
    const { consultations, checkpoints, store } = this.parts;
    return store.exclusively(project, async () => {
      const opening = planOpening(project, request, store, consultations);
      if ("duplicate" in opening) return this.startAgain(opening.duplicate);
      const { task, message, needsApproval, source, remarks } = opening;
      if (needsApproval && approved !== digest(message + task.goal)) throw notApproved("message");
      const start = (await checkpoints.take(project, `Before the cycle ${task.taskId}`)).id;
      const { id } =
        "draft" in source ? consultations.authorize(consultations.init(project, source.draft).id, channel) : source.run;
      const cycle: Cycle = {
        ...task,
        id,
        project: project.root,
        opensRun: "draft" in source,
        state: "INIT",
        iteration: 0,
        recorded: 0,
        reported: 0,
        allowed: ITERATIONS_BETWEEN_PAUSES,
        start,
        iterationStart: start,
        history: [{ from: "trestle", state: "INIT", iteration: 0, text: message, at: Date.now() }],
      };
      store.save(cycle);
      const copied = cycle.opensRun ? (await consultations.handOver(id)).copied : await this.handOut(cycle, message);
      return { cycle, message, copied, remarks };
    });
  }

  /** Makes the whole move, or throws and leaves the cycle as it was. */
  move(project: Project, id: string, request: MoveRequest, caller: Caller): Promise<Outcome> {
    const { store, recorder, executions, checkpoints, jobs } = this.parts;
    return store.exclusively(project, async () => {
      const cycle = await recorder.settled(project, id);
      const move = judgeMove(cycle, request, project);
      const { state, reply, text, isRepeat, remarks } = move;
      if (isRepeat) return { cycle, isRepeat };
      if (state === "DONE") await checkDone(cycle, executions.of(id, cycle.iteration), project, checkpoints);
      if (state === "EXECUTING" && isPaused(cycle)) {
        if (caller.approved !== MORE_ITERATIONS) throw outOfOrder(cycle, "Only the owner can let it go on.");
        cycle.allowed = cycle.iteration - 1 + ITERATIONS_BETWEEN_PAUSES;
      }
      if (cycle.opensRun) cycle.conversation ??= this.openingConversation(cycle);
      const message = move.writes ? await this.write(project, cycle, move, request.observation) : undefined;
      if (cycle.opensRun) await this.endOpening(project, cycle, move, request.message ?? "", caller.channel);

      const iteration = iterationOf(cycle, state);
      if (iteration > Math.max(1, cycle.iteration))
        cycle.iterationStart = (await checkpoints.take(project, `Before iteration ${iteration} of ${cycle.taskId}`)).id;
      if (cycle.running) jobs.cancel(cycle.running.jobId);
      if (state === "PLAN" && (reply || iteration > cycle.iteration)) cycle.plan = text || undefined;
      Object.assign(cycle, { state, iteration, running: undefined });
      const from = message ? "trestle" : reply ? "chatgpt" : "caller";
      cycle.history.push({ from, state, iteration, text: message ?? text, at: Date.now() });
      store.save(cycle);
      return { cycle, message, copied: message ? await this.handOut(cycle, message) : undefined, isRepeat, remarks };
    });
  }

  /** The cycle once its command has ended, or the user has passed on a reply, or as it is when the wait ends. */
  async waitFor(project: Project, id: string, until: number, signal?: AbortSignal): Promise<Cycle> {
    const before = await this.recorder.wait(project, id, until, signal);
    const isUnchanged = () => this.store.get(id).history.at(-1)?.at === before.history.at(-1)?.at;
    const waits = before.adapter !== "browser" && awaitsReply(before);
    while (waits && isUnchanged() && Date.now() < until && !signal?.aborted) await sleep(150);
    return this.store.get(id);
  }

  prune(): void {
    this.store.prune();
  }

  /** Trestle may have stopped between saving the cycle and handing its first message over. */
  private async startAgain(cycle: Cycle): Promise<Outcome> {
    const { consultations } = this.parts;
    const isDue =
      cycle.state === "INIT" &&
      cycle.opensRun &&
      cycle.adapter === "paste" &&
      consultations.runs.get(cycle.id).state === "authorized";
    if (!isDue) return { cycle, isRepeat: true };
    const { copied } = await consultations.handOver(cycle.id);
    return { cycle, message: cycle.history[0]?.text, copied };
  }

  /** Writes the message to send, and notes in `cycle` that it has been handed out. */
  private async write(project: Project, cycle: Cycle, { state, text }: Move, observation?: object): Promise<string> {
    if (state === "HANDOFF") {
      cycle.conversation = checkPage(cycle, undefined, observation);
      cycle.brief = { text, sha256: digest(text) };
      const message = handoffMessage(cycle, text);
      if (isRecorded(cycle)) cycle.reported = cycle.iteration;
      return message;
    }
    const records = this.executions.of(cycle.id, cycle.iteration);
    if (state !== "ERROR") await checkReport(cycle, records, project, this.parts.checkpoints);
    cycle.conversation = checkPage(cycle, cycle.conversation, observation);
    cycle.reported = cycle.iteration;
    cycle.said = text || undefined;
    return state === "ERROR"
      ? errorMessage(cycle, text)
      : executedMessage(cycle, text || "The plan was carried out.", records);
  }

  private async handOut({ adapter }: Cycle, message: string): Promise<boolean> {
    const { runs, desktop } = this.parts.consultations;
    runs.flush();
    return adapter === "paste" && desktop.copy(message);
  }

  private openingConversation({ id, brief }: Cycle): string | undefined {
    return brief ? undefined : this.parts.consultations.runs.get(id).conversation;
  }

  /** The first reply is the consultation's answer. Where none can come any more, the consultation is withdrawn. */
  private async endOpening(project: Project, cycle: Cycle, { state, reply }: Move, raw: string, channel: Channel) {
    const { consultations } = this.parts;
    const run = consultations.runs.get(cycle.id);
    if (run.receipt || run.answer?.whole) return;
    if (!wasSent(run) && (reply || state === "PLAN")) throw outOfOrder(cycle, "INIT has not been sent.", nextStep(run));
    const source = channel === "cli" || channel === "console" ? "owner" : "agent";
    if (reply) consultations.answer(run.id, project, { raw: Buffer.from(raw), source, finished: true });
    else if (state !== "ERROR" && run.state !== "complete")
      await consultations.take(run.id, "cancel", { project: async () => project, source });
  }
}
