import { asTrestleError, type TrestleError } from "../base/errors.js";
import { listSome } from "../base/wording.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { Outcome, RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import { Changes, type HistoryServices } from "./changes.js";
import { type Folders, runChecks } from "./checks.js";
import { Conversation } from "./conversation.js";
import type { JobSpec, RunnerServices } from "./job-spec.js";
import { COMPLETE } from "./prompt.js";
import { detailsOf } from "./report.js";
import { reviewObjects } from "./review.js";
import type { ThreadSettings } from "./threads.js";
import type { Spent } from "./usage.js";

export type JobServices = RunnerServices & HistoryServices & { checkpoints: Checkpoints };

/** Takes one job from its checkpoint, through Codex's turn and Trestle's checks, to its report. */
export class Runner {
  private readonly settings: ThreadSettings;
  private readonly mayWrite: boolean;
  private readonly notes: string[];
  private readonly changes: Changes;
  private failure?: TrestleError;

  constructor(
    private readonly services: JobServices,
    private readonly spec: JobSpec,
    private readonly job: RunningJob,
  ) {
    this.settings = spec.newWorktree ? { ...spec.settings, worktree: job.id } : spec.settings;
    this.mayWrite = spec.settings.sandbox !== "read-only";
    this.notes = [...spec.notes];
    this.changes = new Changes(services, job, spec.settings.sandbox !== "danger-full-access");
  }

  run(): Promise<Outcome> {
    return this.work().finally(() => this.changes.end());
  }

  private async work(): Promise<Outcome> {
    const { job, spec, settings, notes, changes } = this;
    const { commands, worktrees } = this.services;
    const startedAt = Date.now();
    const folders = await this.openFolders();
    const [folder] = folders;
    const conversation = new Conversation(this.services, spec, settings, job, changes, (spent) =>
      this.recordUsage("running", spent),
    );
    await conversation.run(folders).catch((error) => this.fail(error));
    const { turn } = conversation;
    this.failure = turn?.failure ?? this.failure;
    notes.push(...conversation.notes);
    if (!turn) {
      if (spec.newWorktree) await worktrees.remove(folder, `The unused worktree of ${job.id}`);
      if (this.failure) throw this.failure;
      return { failed: true, report: "Codex had not started." };
    }

    const answer = this.readAnswer(turn.steps.answer);
    const diffs = (await changes.ofTurn(turn.steps.hasGaps).catch((error) => this.fail(error))) ?? [];
    const checks = this.isSound
      ? await runChecks(commands, job, settings.verify, folders, this.mayWrite, changes.unsaved)
      : [];
    const byChecks = checks.length > 0 ? await changes.ofChecks() : [];
    if (byChecks.length > 0)
      notes.push(`The checks themselves changed ${listSome(byChecks, 10)}, which the diff leaves out.`);
    const failed = !this.isSound || checks.some(({ passed }) => !passed);
    this.recordUsage(job.signal.reason ?? (failed ? "failed" : "completed"), turn.spent);

    const { failure } = this;
    const run = { settings, folder, turn, answer, failure, diffs, checks, notes, durationMs: Date.now() - startedAt };
    const endState = failed ? undefined : await this.treeOf(spec.project);
    const isReview = spec.tool === "codex_review" && !failed;
    const asksForChanges = isReview ? reviewObjects(spec.project, turn.steps.answer) : undefined;
    const details = { ...detailsOf(job, run), asksForChanges };
    return { failed, error: job.signal.aborted ? undefined : failure?.code, details, endState };
  }

  private get isSound(): boolean {
    return !this.failure && !this.job.signal.aborted;
  }

  private fail(error: unknown): undefined {
    this.failure ??= asTrestleError(error);
  }

  private async openFolders(): Promise<Folders> {
    const { worktrees, projects } = this.services;
    const { project, newWorktree } = this.spec;
    const { worktree, addDirs } = this.settings;
    const further = await Promise.all(addDirs.map((folder) => projects.open(folder)));
    if (newWorktree) await worktrees.create(project, this.job.id);
    return [worktree ? await worktrees.open(project, worktree) : project, ...further];
  }

  private readAnswer(answer: string): string {
    const { work, format } = this.spec;
    if (!this.isSound) return answer;
    if ("role" in work && work.role === "implement" && !answer.trim().split("\n").at(-1)?.includes(COMPLETE)) {
      this.notes.push(`Codex did not close with ${COMPLETE}, so part of the plan may not be done.`);
    }
    try {
      return format?.read(answer) ?? answer;
    } catch (error) {
      return this.fail(error) ?? answer;
    }
  }

  /** A project that is too large to snapshot need not fail a job that only reads. */
  private async treeOf(project: Project): Promise<string | undefined> {
    return (await this.services.snapshots.source(project).catch(() => undefined))?.tree;
  }

  private recordUsage(outcome: string, spent: Spent): void {
    const { label, model } = this.settings;
    this.services.usage.record({ jobId: this.job.id, tool: this.spec.tool, label, model }, outcome, spent);
  }
}
