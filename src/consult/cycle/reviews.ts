import { asTrestleError, TrestleError } from "../../base/errors.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Project } from "../../policy/project.js";
import {
  type Check,
  type Claims,
  type Cycle,
  checkIteration,
  checkMove,
  isRecorded,
  isReported,
  outOfOrder,
  reopen,
} from "./cycle.js";
import { type CycleParts, type Cycles, type MoveRequest, type Outcome, wordsOf } from "./cycles.js";
import type { Standing } from "./evidence.js";
import type { Execution } from "./executions.js";
import { executedMessage } from "./messages.js";
import { checkPage } from "./opening.js";
import { claimsOf, type SelfReport } from "./recorder.js";
import { isSameTree } from "./tree.js";

/** What to run: a `command`, else the cycle's checks. With `forReview`, a failure is shown before it is run again. */
export interface Job {
  id: string;
  iteration?: number;
  command?: Check;
  forReview?: boolean;
  claims?: Claims;
  timeoutSec: number;
}

export interface Caller {
  /** The `content` of the request that the owner has approved for this call. */
  approved?: string;
  until: number;
  signal: AbortSignal;
  /** The command is cancelled if the caller stops waiting. */
  cancelsOnAbort: boolean;
}

/** Runs a cycle's checks, and puts its work up for review. */
export class Reviews {
  constructor(
    private readonly cycles: Cycles,
    private readonly parts: CycleParts,
  ) {}

  approval(project: Project, job: Job): Promise<ApprovalRequest | undefined> {
    return this.cycles.open(project, job.id, async (cycle) =>
      this.ask(project, job, await this.due(project, cycle, job)),
    );
  }

  selfReport(project: Project, job: Job, report: SelfReport): Promise<Outcome> {
    return this.cycles.open(project, job.id, async (cycle) => {
      checkWorking(cycle, job);
      const isNew = await this.parts.recorder.selfReport(project, cycle, report, job.claims ?? claimsOf(project));
      return { cycle, isRepeat: !isNew };
    });
  }

  /** Runs what is due and waits for it. A run that files changed under is made once more. */
  async run(project: Project, job: Job, caller: Caller): Promise<Outcome> {
    const { recorder, executions, jobs, store } = this.parts;
    const known = executions.of(job.id).length;
    let hasStarted = false;
    for (let attempt = 1; ; attempt++) {
      const isNew = await this.cycles.open(project, job.id, async (cycle) => {
        const checks = await this.due(project, cycle, job);
        // The owner was not asked if nothing was due then, and a file may have changed since.
        const needed = !hasStarted && (await this.ask(project, job, checks));
        if (needed && needed.content !== caller.approved)
          throw new TrestleError("conflict", "The project has just changed.", "Try again.");
        if (checks.length > 0)
          await recorder.start(project, cycle, checks, job.claims ?? claimsOf(project), job.timeoutSec);
        return checks.length > 0;
      });
      hasStarted ||= isNew;
      const cycle = await recorder.wait(project, job.id, caller.until, caller.signal);
      if (isNew && cycle.running && caller.signal.aborted && caller.cancelsOnAbort) jobs.cancel(cycle.running.jobId);
      const record = executions.of(job.id).slice(known).at(-1);
      if (cycle.running) return { cycle };
      if (!record) return { cycle, isRepeat: !hasStarted, isRefused: hasStarted };
      const isDisturbed = record.passed && record.disturbedBy?.length;
      if (attempt === 1 && (isNew ? isDisturbed : job.forReview)) continue;
      if (job.forReview) return { cycle };
      return this.cycles.open(project, job.id, (cycle) => {
        store.save(Object.assign(cycle, { failureShown: record.id }));
        return { cycle };
      });
    }
  }

  /** Runs the checks and asks for the review. A failure stops that once, so that the caller can fix it first. */
  async submit(project: Project, job: Job, request: MoveRequest, caller: Caller): Promise<Outcome> {
    const { evidence, executions, store } = this.parts;
    const result = wordsOf(project, request);
    const ran = await this.run(project, job, caller);
    if (ran.cycle.running || ran.isRefused) return ran;
    return this.cycles.open(project, job.id, async (cycle) => {
      await this.due(project, cycle, job);
      if (cycle.running || isReported(cycle)) return { cycle, isRepeat: true };
      const tree = await evidence.tree(project);
      const standings = evidence.standings(project, cycle, tree);
      const latest = executions.of(cycle.id).at(-1);
      if (standings.some(({ status }) => status === "stale" || status === "unrun"))
        throw new TrestleError("conflict", "The project has just changed.", "Try again.");
      const shown = this.shownRecords(cycle);
      if (standings.some((each) => each.status !== "passed" && !isKnownFailure(each, shown))) {
        store.save(Object.assign(cycle, { failureShown: latest?.id }));
        return { cycle, isRefused: true };
      }
      cycle.conversation = checkPage(cycle, cycle.conversation, request.observation);
      Object.assign(cycle, {
        state: request.state,
        reported: cycle.iteration,
        reviewed: tree,
        said: result,
        beforeReply: undefined,
      });
      const changed = (await evidence.diffSince(project, cycle.iterationStart))?.files ?? [];
      return this.cycles.send(
        project,
        cycle,
        executedMessage(cycle, result || "The plan was carried out.", changed.length, standings),
      );
    });
  }

  /** The commands to run now. Work that has changed while it was up for review is reopened, though not yet saved. */
  private async due(project: Project, cycle: Cycle, job: Job): Promise<Check[]> {
    const { evidence } = this.parts;
    const tree = await evidence.tree(project);
    const standings = evidence.standings(project, cycle, tree, job.command && [job.command]);
    if (cycle.running && (job.forReview || cycle.running.command === standings.map(({ name }) => name).join(" && ")))
      return [];
    if (job.forReview && isSameTree(cycle.reviewed, tree)) return [];
    if (job.forReview && cycle.reviewed && cycle.isWaiting)
      reopen(cycle, "The work has changed while it was up for review.");
    checkWorking(cycle, job);
    if (standings.length === 0 && !(job.forReview && isRecorded(cycle)))
      throw outOfOrder(
        cycle,
        "The plan names no command as a check.",
        "Have Trestle run the project's tests: record them with a command.",
      );
    const shown = this.shownRecords(cycle);
    const isSettled = ({ status, record }: Standing) => {
      if (status === "passed") return true;
      if (!job.forReview || record?.iteration !== cycle.iteration) return false;
      // Once a failure is shown, its cause may be put right outside the tree, as by installing a package.
      const isShown = shown.some(({ id }) => id === record.id);
      return status === "failed" ? !isShown : status === "disturbed" && isShown;
    };
    // They run together, since what one writes would make the others stale.
    return standings.every(isSettled) ? [] : standings.map(({ check }) => check);
  }

  /** This iteration's records, up to the latest that the caller has been shown. */
  private shownRecords({ id, iteration, failureShown }: Cycle): Execution[] {
    const records = this.parts.executions.of(id, iteration);
    return records.slice(0, records.findIndex((record) => record.id === failureShown) + 1);
  }

  private ask(project: Project, { command }: Job, checks: Check[]): Promise<ApprovalRequest | undefined> {
    return this.parts.recorder.approval(project, checks).catch((thrown) => {
      const { code, reason } = asTrestleError(thrown);
      if (command || code === "internal") throw thrown;
      const next = "Put that right, or set ERROR with the reason, so that ChatGPT names other checks.";
      throw new TrestleError(code, `A check cannot run. ${reason}`, next);
    });
  }
}

/** The caller has seen this run, or has seen the check fail and has changed no file since. */
function isKnownFailure({ name, status, record }: Standing, shown: Execution[]): boolean {
  const hasFailedBefore = ({ passed, checks, tree }: Execution) =>
    !passed && checks?.includes(name) && isSameTree(tree, record?.treeBefore);
  return shown.some((each) => each.id === record?.id || (status === "failed" && hasFailedBefore(each)));
}

function checkWorking(cycle: Cycle, { iteration }: Job): void {
  if (cycle.running)
    throw new TrestleError("busy", `${cycle.running.command} is still running.`, "Wait for its record first.");
  checkMove(cycle, "EXECUTED");
  checkIteration(cycle, "The call", iteration, cycle.iteration);
}
