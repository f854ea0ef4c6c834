import { hint } from "../base/body.js";
import { orTellUser, TrestleError, tellUser } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import { SANDBOXES, type SandboxMode } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { duration, firstLine } from "../base/wording.js";
import { isActive, type Job } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { SANDBOX_NEEDS } from "../sandbox/sandbox.js";
import { wasRefused } from "./instructions.js";
import type { JobSpec } from "./job-spec.js";
import { choose, configuredModel, defaultModel, fallbackModel, usableModels } from "./models.js";
import { type Recovery, runWithRecovery } from "./recovery.js";
import type { JobServices } from "./runner.js";
import type { ThreadSettings } from "./threads.js";

const DEFAULT_TIMEOUT_SEC = 1800;
const REPEAT_MS = 10 * 60_000;
const HOUR_MS = 3_600_000;

/** What a caller asks for, before the catalog and the ceilings have had their say. */
export interface Delegation extends Omit<JobSpec, "settings" | "maxRequests" | "otherModels" | "notes"> {
  settings: Partial<ThreadSettings> & { sandbox: SandboxMode };
  /** The call's arguments, by which it is known if it is sent again. */
  call: object;
  /** The widest sandbox that this channel offers, whatever the owner allows. */
  widest: SandboxMode;
  maxRequests?: number;
  timeoutSec?: number;
  resumeAfterLimit?: boolean;
}

/** Turns requests for Codex into jobs, within the owner's ceilings. No argument of a call can raise one. */
export class Delegations {
  constructor(
    private readonly services: JobServices,
    private readonly jobs: Jobs,
    private readonly store: Store,
  ) {}

  /** Whether `model` is other than the owner's default. It throws for one that could not run anyway. */
  async isOtherModel(model: string | undefined): Promise<boolean> {
    if (model === undefined) return false;
    const catalog = await this.services.codex.models();
    const ceilings = this.services.settings.codex;
    choose(catalog, ceilings, { model });
    return model !== defaultModel(catalog, ceilings) && model !== configuredModel(ceilings);
  }

  /** The job that this very call started or steered, if it still runs, or completed a moment ago and still stands. */
  async earlier(delegation: Delegation): Promise<Job | undefined> {
    const { threads, worktrees, checkpoints } = this.services;
    const { work, project } = delegation;
    const request = requestOf(delegation);
    let job = this.jobs.forRequest(request);
    if ("threadId" in work) {
      // After another turn, the same words are a new message.
      const latest = threads.latestJob(work.threadId);
      const isRepeat = latest && (latest === job?.id || threads.lastSteering(latest) === request);
      job = isRepeat ? this.jobs.get(latest) : undefined;
    }
    if (!job || isActive(job)) return job;
    if (job.status !== "completed" || !job.endState || (job.endedAt ?? 0) < Date.now() - REPEAT_MS) return undefined;
    const worktree = job.threadId && threads.get(job.threadId).settings.worktree;
    if (worktree && !worktrees.has(worktree)) return undefined;
    return job.endState === (await checkpoints.snapshot(project)).tree ? job : undefined;
  }

  /** Checks everything that can be checked beforehand, so that a refusal costs nothing and writes nothing. */
  async start(delegation: Delegation): Promise<Job> {
    const { tool, project, work } = delegation;
    const { spec, otherwise } = await this.check(delegation);
    const recovery = { otherwise, resumeAfterLimit: delegation.resumeAfterLimit };
    const request = requestOf(delegation);
    const threadId = "threadId" in work ? work.threadId : undefined;
    const { sandbox, worktree, addDirs, label } = spec.settings;
    const own = spec.newWorktree ? [] : [worktree ? this.services.worktrees.folder(worktree) : project.root];

    return this.store.transaction(() => {
      const twin = this.jobs.forRequest(request);
      if (twin && isActive(twin)) return twin;
      if (threadId && this.onThread(threadId)) {
        throw new TrestleError("busy", "Another turn has just started on this thread.", "Send this again to steer it.");
      }
      this.checkHourlyCeiling();
      const task = project.masker.mask("task" in work ? work.task : work.prompt);
      const job = {
        kind: "codex" as const,
        project: project.root,
        label: `${tool}: ${firstLine(project.masker.mask(label ?? task), 80)}`,
        timeoutMs: (delegation.timeoutSec ?? DEFAULT_TIMEOUT_SEC) * 1000,
        slots: this.services.settings.codex.maxJobs,
        writesTo: sandbox === "read-only" ? undefined : [...own, ...addDirs],
        request,
        threadId,
      };
      // While a follow-up queues, whoever would steer it must be judged by its sandbox, not by the last turn's.
      if (threadId) this.services.threads.save(threadId, project.root, spec.settings);
      return this.jobs.start(job, (running) => {
        if (!job.label.endsWith(task)) running.log.add("request", task);
        return runWithRecovery(this.services, this.store, running, spec, recovery);
      });
    });
  }

  onThread(threadId: string): Job | undefined {
    return this.jobs.active().find((job) => job.threadId === threadId);
  }

  /** Hands `text` to the turn that `job` is running. False if the job ended without taking it. */
  async steer(job: Job, text: string, delegation: Delegation, until: number, signal: AbortSignal): Promise<boolean> {
    const { threads } = this.services;
    this.checkSandbox(delegation);
    const seq = threads.post(job.id, text);
    const isTaken = () => !threads.posted(job.id).some((message) => message.seq === seq);
    const now = await this.jobs.wait(job.id, until, signal, (current) => !isActive(current) || isTaken());
    if (!threads.withdraw(seq)) {
      threads.noteSteering(job.id, requestOf(delegation));
      return true;
    }
    if (!isActive(now)) return false;
    const state =
      now.status === "queued" ? "is still queued" : "has no turn running; it is starting up, or running its checks";
    const cause = `The prompt was not delivered: ${job.id} ${state}.`;
    throw new TrestleError("busy", cause, hint`Wait for it with job_status, then send this again.`, { job_id: job.id });
  }

  private async check(delegation: Delegation): Promise<{ spec: JobSpec } & Recovery> {
    const { codex, sandbox, projects } = this.services;
    const ceilings = this.services.settings.codex;
    const { work, settings: asked } = delegation;
    const { addDirs = [], verify = [], webSearch = false } = asked;
    this.checkSandbox(delegation);
    if (webSearch && !ceilings.webSearch) {
      const cause = "Web search is off: codex.webSearch is not set.";
      throw new TrestleError("disabled", cause, hint`Leave out web_search, or tell the user.`);
    }
    if (delegation.newWorktree && asked.sandbox === "read-only" && "task" in work) {
      const cause = "A read-only job has no use for a worktree.";
      throw new TrestleError("invalid_arguments", cause, 'Add sandbox: "workspace-write".');
    }
    for (const folder of addDirs) await projects.open(folder);

    const [, state] = await Promise.all([codex.ready(), sandbox.state()]);
    if (!state.enforced && (asked.sandbox !== "danger-full-access" || verify.length > 0)) {
      const cause = `No sandbox holds on this machine: ${state.reason}.`;
      throw new TrestleError("codex_failed", cause, tellUser(SANDBOX_NEEDS));
    }
    const catalog = await codex.models();
    const { model, effort, notes } = choose(catalog, ceilings, asked);
    if (ceilings.mcpServers.length > 0)
      notes.push(`MCP servers that Codex may use: ${ceilings.mcpServers.join(", ")}.`);
    const isLean = "task" in work ? ceilings.instructions === "lean" && !wasRefused(this.store) : asked.isLean;
    const fallback = asked.model ? undefined : fallbackModel(catalog, ceilings);
    const otherwise = fallback && (() => choose(catalog, ceilings, { ...asked, model: fallback.model }));
    const spec = {
      ...delegation,
      settings: { ...asked, isLean, model, effort, addDirs, verify, webSearch },
      maxRequests: Math.min(delegation.maxRequests ?? Number.POSITIVE_INFINITY, ceilings.maxRequestsPerJob),
      otherModels: usableModels(catalog, ceilings).flatMap((entry) => (entry.model === model ? [] : entry.model)),
      notes,
    };
    return { spec, otherwise };
  }

  checkSandbox({ settings: { sandbox }, widest }: Delegation): void {
    const { maxSandbox } = this.services.settings.codex;
    const exceeds = (ceiling: SandboxMode) => SANDBOXES.indexOf(sandbox) > SANDBOXES.indexOf(ceiling);
    if (!exceeds(maxSandbox) && !exceeds(widest)) return;
    const why = exceeds(widest) ? "this profile never offers it" : `codex.maxSandbox is ${maxSandbox}`;
    const cause = `The sandbox ${sandbox} is refused: ${why}.`;
    throw new TrestleError("over_limit", cause, orTellUser("Work within a narrower one"));
  }

  private checkHourlyCeiling(): void {
    const ceiling = this.services.settings.codex.maxJobsPerHour;
    const blocking = ceiling && this.jobs.startTimes("codex", Date.now() - HOUR_MS).at(-ceiling);
    if (!blocking) return;
    const cause = `codex.maxJobsPerHour is ${ceiling}, and that many have started in the last hour.`;
    throw new TrestleError("over_limit", cause, `Try again in ${duration(blocking + HOUR_MS - Date.now())}.`);
  }
}

function requestOf({ tool, project, call }: Delegation): string {
  return fingerprint([tool, project.root, call]);
}
