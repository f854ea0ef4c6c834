import { TrestleError } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import { type Effort, SANDBOXES, type SandboxMode } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { duration, firstLine } from "../base/wording.js";
import { isActive, type Job } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { choose, configuredModel, defaultModel } from "./models.js";
import { type Order, Runner, type RunnerServices } from "./runner.js";
import type { ThreadSettings } from "./threads.js";

const DEFAULT_TIMEOUT_SEC = 1800;
const REPEAT_MS = 10 * 60_000;
const HOUR_MS = 3_600_000;

/** What a caller asks for, before the catalog and the ceilings have had their say. */
export interface Delegation extends Omit<Order, "settings" | "maxRequests" | "notes"> {
  settings: Partial<ThreadSettings> & { sandbox: SandboxMode };
  /** The call's arguments, by which it is known if it is sent again. */
  call: object;
  /** The widest sandbox that this door offers, whatever the owner allows. */
  widest: SandboxMode;
  maxRequests?: number;
  timeoutSec?: number;
}

/** Turns requests for Codex into jobs, within the owner's ceilings. No argument of a call can raise one. */
export class Delegations {
  constructor(
    private readonly services: RunnerServices,
    private readonly jobs: Jobs,
    private readonly store: Store,
  ) {}

  /** Whether `model` is other than the owner's default. It throws for one that could not run anyway. */
  async isOtherModel(model: string | undefined, effort?: Effort): Promise<boolean> {
    if (model === undefined) return false;
    const catalog = await this.services.codex.models();
    const ceilings = this.services.settings.codex;
    choose(catalog, ceilings, { model, effort });
    return model !== defaultModel(catalog, ceilings) && model !== configuredModel(ceilings);
  }

  /** The job that this very call started, if it still runs, or completed a moment ago on the project as it is now. */
  async earlier({ tool, project, call }: Pick<Delegation, "tool" | "project" | "call">): Promise<Job | undefined> {
    const job = this.jobs.forRequest(fingerprint([tool, project.root, call]));
    if (!job || isActive(job)) return job;
    if (job.status !== "completed" || (job.endedAt ?? 0) < Date.now() - REPEAT_MS) return undefined;
    return job.endState === (await this.services.checkpoints.snapshot(project)).tree ? job : undefined;
  }

  /** Checks everything that can be checked beforehand, so that a refusal costs nothing and writes nothing. */
  async start(delegation: Delegation): Promise<Job> {
    const { tool, project, call, work } = delegation;
    const order = await this.check(delegation);
    const request = fingerprint([tool, project.root, call]);
    const threadId = "threadId" in work ? work.threadId : undefined;
    const { sandbox, worktree, addDirs } = order.settings;
    const own = order.newWorktree ? [] : [worktree ? this.services.worktrees.folder(worktree) : project.root];

    return this.store.transaction(() => {
      const twin = this.jobs.forRequest(request);
      if (twin && isActive(twin)) return twin;
      if (threadId && this.onThread(threadId)) {
        throw new TrestleError("busy", "Another turn has just started on this thread.", "Send this again to steer it.");
      }
      this.checkHourlyCeiling();
      const job = {
        kind: "codex" as const,
        project: project.root,
        label: `${tool}: ${firstLine(project.masker.mask(order.label ?? ("task" in work ? work.task : work.prompt)), 80)}`,
        timeoutMs: (delegation.timeoutSec ?? DEFAULT_TIMEOUT_SEC) * 1000,
        slots: this.services.settings.codex.maxJobs,
        writesTo: sandbox === "read-only" ? undefined : [...own, ...addDirs],
        request,
        threadId,
      };
      return this.jobs.start(job, (running) => new Runner(this.services, order, running).run());
    });
  }

  onThread(threadId: string): Job | undefined {
    return this.jobs.active().find((job) => job.threadId === threadId);
  }

  /** Hands `text` to the turn that `job` is running. False if the job ended without taking it. */
  async steer(job: Job, text: string, until: number, signal: AbortSignal): Promise<boolean> {
    const { threads } = this.services;
    const seq = threads.post(job.id, text);
    const isTaken = () => !threads.posted(job.id).some((message) => message.seq === seq);
    const now = await this.jobs.wait(job.id, until, signal, (current) => !isActive(current) || isTaken());
    return isActive(now) || !threads.withdraw(seq);
  }

  private async check(delegation: Delegation): Promise<Order> {
    const { codex, sandbox, commands, worktrees, projects } = this.services;
    const ceilings = this.services.settings.codex;
    const { project, settings: asked } = delegation;
    const width = (mode: SandboxMode) => SANDBOXES.indexOf(mode);
    if (width(asked.sandbox) > Math.min(width(ceilings.maxSandbox), width(delegation.widest))) {
      const limit =
        width(asked.sandbox) > width(ceilings.maxSandbox)
          ? `codex.maxSandbox is ${ceilings.maxSandbox}`
          : "this profile never offers it";
      throw new TrestleError(
        "over_limit",
        `The sandbox ${asked.sandbox} is refused: ${limit}.`,
        "Work within a narrower one, or tell the user.",
      );
    }
    if (asked.webSearch && !ceilings.webSearch) {
      throw new TrestleError(
        "disabled",
        "Web search is off: codex.webSearch is not set.",
        "Leave out web_search, or tell the user.",
      );
    }
    if (delegation.newWorktree && asked.sandbox === "read-only") {
      throw new TrestleError(
        "invalid_arguments",
        "A read-only job has no use for a worktree.",
        'Add sandbox: "workspace-write".',
      );
    }
    if (asked.worktree) worktrees.find(asked.worktree);
    for (const folder of asked.addDirs ?? []) await projects.open(folder);
    for (const argv of asked.verify ?? []) commands.assess(project, { argv, cwd: project.root });

    const [, state] = await Promise.all([codex.ready(), sandbox.state()]);
    if (!state.holds && (asked.sandbox !== "danger-full-access" || asked.verify?.length)) {
      throw new TrestleError(
        "codex_failed",
        `No sandbox holds on this machine: ${state.reason}.`,
        "Tell the user. On Linux it needs unprivileged user namespaces.",
      );
    }
    const { model, effort, notes } = choose(await codex.models(), ceilings, asked);
    const { addDirs = [], verify = [], webSearch = false } = asked;
    const maxRequests = Math.min(delegation.maxRequests ?? Number.POSITIVE_INFINITY, ceilings.maxRequestsPerJob);
    return { ...delegation, settings: { ...asked, model, effort, addDirs, verify, webSearch }, maxRequests, notes };
  }

  private checkHourlyCeiling(): void {
    const ceiling = this.services.settings.codex.maxJobsPerHour;
    const blocking = ceiling && this.jobs.startTimes("codex", Date.now() - HOUR_MS).at(-ceiling);
    if (!blocking) return;
    const cause = `codex.maxJobsPerHour is ${ceiling}, and that many have started in the last hour.`;
    throw new TrestleError("over_limit", cause, `Try again in ${duration(blocking + HOUR_MS - Date.now())}.`);
  }
}
