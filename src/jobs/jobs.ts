import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError, TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import { overlaps } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { firstLine } from "../base/wording.js";
import { Activity } from "./activity.js";
import {
  ACTIVE,
  isActive,
  type Job,
  type JobDetails,
  type JobRequest,
  type Outcome,
  onlyRemarks,
  type RunningJob,
  type Stop,
} from "./job.js";
import { JobLog } from "./log.js";
import { Output } from "./output.js";

const POLL_MS = 150;
const RETRY_MS = 500;
const KEPT_JOBS = 500;
const IS_ACTIVE = `status IN (${ACTIVE.map((status) => `'${status}'`).join()})`;

/**
 * One table of long work for all processes. A job belongs to the process whose lease it carries: others ask that one to
 * cancel it through the store, and declare it interrupted only once the lease is dead.
 */
export class Jobs {
  private readonly own = new Map<string, { controller: AbortController; ended: Promise<void> }>();
  /** The ends that the store has not taken yet, as when the disk is full. */
  private readonly unrecorded = new Map<string, Partial<Job>>();
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly home: Home,
    private readonly errors: Log,
  ) {}

  start(request: JobRequest, work: (job: RunningJob) => Promise<Outcome>): Job {
    const id = newId("job");
    const { kind, project, label } = request;
    this.store.insert("jobs", {
      id,
      kind,
      project,
      label,
      lease: this.locks.lease,
      createdAt: Date.now(),
      status: request.slots === undefined ? "running" : "queued",
      writesTo: request.writesTo ? JSON.stringify(request.writesTo) : null,
      request: request.request ?? null,
      threadId: request.threadId ?? null,
      unmasked: Number(request.unmasked ?? false),
    });
    const controller = new AbortController();
    // The caller may be inside a transaction, which must end before the work begins.
    const ended = Promise.resolve()
      .then(() => this.run(id, request, controller, work))
      .finally(() => this.own.delete(id));
    this.own.set(id, { controller, ended });
    return this.get(id);
  }

  find(id: string): Job | undefined {
    return this.select("id = ?", id)[0];
  }

  get(id: string): Job {
    const job = this.find(id);
    const next = { model: "job_status with no id lists the jobs.", owner: "trestle jobs lists the jobs." };
    if (!job) throw new TrestleError("not_found", `There is no job ${id}.`, next);
    return job;
  }

  /** Newest first. */
  list(): Job[] {
    return this.select("1");
  }

  active(): Job[] {
    return this.select(IS_ACTIVE).filter(isActive);
  }

  /** The latest job that this very call started. */
  forRequest(request: string): Job | undefined {
    return this.select("request = ?", request)[0];
  }

  /** When each job of a kind was started since `time`, oldest first. */
  startTimes(kind: Job["kind"], time: number): number[] {
    const sql = "SELECT createdAt FROM jobs WHERE kind = ? AND createdAt > ? ORDER BY seq";
    return this.store.all<Pick<Job, "createdAt">>(sql, kind, time).map(({ createdAt }) => createdAt);
  }

  output(id: string): Output {
    return new Output(this.home.path("jobs", id));
  }

  log(id: string): JobLog {
    const report = (error: unknown) => this.errors.write("a job's log could not be written", error);
    return new JobLog(this.store, id, this.home.path("jobs", `${id}.log`), report);
  }

  details(id: string): JobDetails | undefined {
    const path = this.home.path("jobs", `${id}.json`);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).account : undefined;
  }

  cancel(id: string): void {
    const own = this.own.get(id);
    own?.controller.abort("cancelled" satisfies Stop);
    try {
      this.store.run("UPDATE jobs SET cancelRequested = 1 WHERE id = ?", id);
    } catch (error) {
      // It may be this very job that has filled the disk.
      if (!own) throw error;
    }
  }

  /** The job once `isSettled` holds of it, or as it is when the wait ends. */
  async wait(id: string, until: number, signal: AbortSignal, isSettled = (job: Job) => !isActive(job)): Promise<Job> {
    for (;;) {
      const job = this.get(id);
      if (isSettled(job) || Date.now() >= until || signal.aborted) return job;
      await this.nextChange(Math.min(POLL_MS, until - Date.now()));
    }
  }

  /** Resolves once this process has no job left. */
  async idle(): Promise<void> {
    while (this.own.size > 0) await Promise.allSettled([...this.own.values()].map(({ ended }) => ended));
  }

  /** Stops this process's jobs and gives them a moment to record how far they came. */
  async shutDown(): Promise<void> {
    const running = [...this.own.values()];
    for (const { controller } of running) controller.abort("interrupted" satisfies Stop);
    await Promise.race([Promise.all(running.map(({ ended }) => ended)), sleep(5000, undefined, { ref: false })]);
  }

  /** Keeps the newest 500 jobs, those of the last day, and any whose worktree is still there. */
  prune(): void {
    const old = this.list()
      .slice(KEPT_JOBS)
      .filter((job) => !isActive(job) && job.createdAt < Date.now() - 86_400_000);
    for (const { id } of old) {
      if (this.store.run("DELETE FROM jobs WHERE id = ? AND id NOT IN (SELECT jobId FROM worktrees)", id) === 0)
        continue;
      this.store.run("DELETE FROM jobLog WHERE jobId = ?", id);
      for (const name of [id, `${id}.json`, `${id}.log`])
        rmSync(this.home.path("jobs", name), { recursive: true, force: true });
    }
  }

  private async run(
    id: string,
    request: JobRequest,
    controller: AbortController,
    work: (job: RunningJob) => Promise<Outcome>,
  ) {
    const { signal } = controller;
    const watch = setInterval(() => {
      try {
        if (this.store.get("SELECT 1 FROM jobs WHERE id = ? AND cancelRequested", id)) this.cancel(id);
      } catch {
        // The job goes on, and whoever asks about it is told what is wrong with the store.
      }
    }, POLL_MS);
    let timeout: NodeJS.Timeout | undefined;
    let outcome: Outcome = { failed: true };
    const begin = async () => {
      while (request.slots !== undefined && !signal.aborted && !this.admit(id, request.slots))
        await this.nextChange(POLL_MS);
      timeout = setTimeout(() => controller.abort("timed_out" satisfies Stop), request.timeoutMs);
    };
    const pause = async (time: number) => {
      clearTimeout(timeout);
      this.update(id, { status: "queued", resumesAt: time });
      // One long timer would stand still while the machine sleeps.
      while (!signal.aborted && Date.now() < time) await sleep(1000, undefined, { signal }).catch(() => {});
      this.update(id, { resumesAt: null });
      await begin();
    };
    try {
      await begin();
      const update = (progress: Partial<Job>) => this.update(id, progress);
      const threadId = () => this.get(id).threadId;
      if (!signal.aborted)
        outcome = await work({
          id,
          signal,
          output: this.output(id),
          log: this.log(id),
          activity: new Activity(),
          update,
          threadId,
          pause,
        });
    } catch (thrown) {
      const error = asTrestleError(thrown);
      if (error.code === "internal") this.errors.write("a job failed", thrown);
      outcome = { failed: true, error: error.code, report: error.message, details: onlyRemarks(error.reason) };
    } finally {
      clearInterval(watch);
      clearTimeout(timeout);
    }
    const { failed, details, ...result } = outcome;
    if (details) this.keep(id, details);
    // A command with an exit code had ended by itself before the stop came.
    const wasStopped = signal.aborted && typeof result.exitCode !== "number";
    const status = wasStopped ? signal.reason : failed ? "failed" : "completed";
    const cause = status === "failed" ? (result.cause ?? firstLine(details?.remarks ?? "", 500)) : undefined;
    this.recordEnd(id, { ...result, status, cause, approvalId: null, endedAt: Date.now() });
  }

  /** Tries until it works: this process's lease is alive, so nobody else would ever end the job. */
  private recordEnd(id: string, end: Partial<Job>): void {
    try {
      this.update(id, end);
      this.unrecorded.delete(id);
    } catch (error) {
      if (!this.unrecorded.has(id)) this.errors.write("a job's end could not be recorded yet", error);
      this.unrecorded.set(id, Object.fromEntries(definedIn(end)));
      setTimeout(() => this.recordEnd(id, end), RETRY_MS).unref();
    }
  }

  /** A job's end is recorded even if this fails. */
  private keep(id: string, details: JobDetails): void {
    const path = this.home.path("jobs", `${id}.json`);
    try {
      writeFileSync(path, JSON.stringify({ version: 1, account: details }));
    } catch (error) {
      rmSync(path, { force: true });
      this.errors.write("a job's details could not be saved", error);
    }
  }

  /** Moves a job out of the queue if it is the oldest there that can run. */
  private admit(id: string, slots: number): boolean {
    const folders = (job: Job): string[] => JSON.parse(job.writesTo ?? "[]");
    const clash = (a: Job, b: Job) => folders(a).some((one) => folders(b).some((other) => overlaps(one, other)));
    return this.store.transaction(() => {
      const { kind } = this.get(id);
      const jobs = this.active().filter((job) => job.kind === kind && !job.resumesAt);
      const atWork = jobs.filter(({ status }) => status !== "queued");
      const next = jobs.findLast((job) => job.status === "queued" && !atWork.some((other) => clash(job, other)));
      if (atWork.length >= slots || next?.id !== id) return false;
      this.update(id, { status: "running" });
      return true;
    });
  }

  private update(id: string, change: Partial<Job>): void {
    const columns = definedIn(change);
    if (columns.length === 0) return;
    const assignments = columns.map(([name]) => `${name} = ?`).join();
    this.store.run(`UPDATE jobs SET ${assignments} WHERE id = ?`, ...columns.map(([, value]) => value), id);
    this.changes.emit("change");
  }

  /** Every read goes through here, so that no caller ever sees a dead process's job as running. */
  private select(condition: string, ...values: string[]): Job[] {
    const read = () =>
      this.store
        .all<Job>(`SELECT * FROM jobs WHERE ${condition} ORDER BY seq DESC`, ...values)
        .map((job) => Object.assign(job, this.unrecorded.get(job.id)));
    const jobs = read();
    const dead = [...new Set(jobs.filter(isActive).map(({ lease }) => lease))].filter((id) => !this.locks.isAlive(id));
    for (const lease of dead) {
      const sql = `UPDATE jobs SET status = 'interrupted', cause = 'Trestle was killed while it ran.',
        approvalId = NULL, resumesAt = NULL, endedAt = ? WHERE lease = ? AND ${IS_ACTIVE}`;
      this.store.run(sql, Date.now(), lease);
    }
    return dead.length > 0 ? read() : jobs;
  }

  /** This process's changes are heard at once; those of others when the time is up. */
  private async nextChange(ms: number): Promise<void> {
    const timer = new AbortController();
    const timeout = setTimeout(() => timer.abort(), ms);
    await once(this.changes, "change", { signal: timer.signal }).catch(() => {});
    clearTimeout(timeout);
  }
}

function definedIn(change: Partial<Job>) {
  return Object.entries(change).filter(([, value]) => value !== undefined);
}
