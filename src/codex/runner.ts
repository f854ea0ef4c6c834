import { asTrestleError, type TrestleError } from "../base/errors.js";
import { count, listSome, paragraphs } from "../base/wording.js";
import { markedFiles } from "../edit/conflict-markers.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { Outcome, RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import { type Change, Changes, type HistoryServices } from "./changes.js";
import { type Folders, runChecks, type Verification } from "./checks.js";
import { Conversation, type Message } from "./conversation.js";
import type { JobSpec, RunnerServices } from "./job-spec.js";
import { COMPLETE, firstPrompt, followUpPrompt, repairPrompt } from "./prompt.js";
import { detailsOf, type Round } from "./report.js";
import type { ThreadSettings } from "./threads.js";
import type { Turn } from "./turn.js";

const DEFAULT_MAX_REPAIRS = 2;

export type JobServices = RunnerServices & HistoryServices & { checkpoints: Checkpoints };

/** Takes one job from its checkpoint, through Codex's turn, Trestle's checks and any repairs, to its report. */
export class Runner {
  private readonly settings: ThreadSettings;
  private readonly mayWrite: boolean;
  private readonly notes: string[];
  private readonly changes: Changes;
  /** The first turn and each repair, with the checks that followed it. */
  private readonly rounds: Round[] = [];
  private readonly changedByChecks = new Set<string>();
  private diffs: Change[] = [];
  private threadId?: string;
  /** As the turn gave it, since the caller may know how to recover from it. */
  failure?: TrestleError;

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

  /** Says that the outcome of `run` is the job's report. Only then may the worktree's changes be applied. */
  markShown(): void {
    this.changes.markShown();
  }

  private async work(): Promise<Outcome> {
    const { job, spec, settings, notes, rounds } = this;
    const startedAt = Date.now();
    const folders = await this.openFolders();
    const [folder] = folders;
    job.update({ worktree: settings.worktree });
    let last = await this.runRound(folders, await this.firstMessage(folder));
    if (!last) {
      if (spec.newWorktree) await this.services.worktrees.remove(folder, "discarded");
      if (this.failure) throw this.failure;
      return { failed: true, report: "Codex had not started." };
    }
    while (this.shouldRepair(last)) {
      job.output.append(`repair ${rounds.length}: the failed checks go back to Codex\n`);
      const message: Message = {
        threadId: this.threadId,
        prompt: repairPrompt(last.checks),
        spentBefore: last.turn.spent,
      };
      last = (await this.runRound(folders, message)) ?? last;
    }

    const { turn, checks } = last;
    const { failure, diffs } = this;
    if (!failure && !job.signal.aborted) this.noteUnfinishedPlan(turn);
    const byChecks = listSome([...this.changedByChecks], 10);
    const inDiff =
      rounds.length > 1 ? ". The diff may show what they did before a repair" : ", which the diff leaves out";
    if (byChecks) notes.push(`The checks themselves changed ${byChecks}${inDiff}.`);
    const failed = !this.isSound || checks.some(({ passed }) => !passed);
    const booking = { jobId: job.id, tool: spec.tool, label: settings.label, model: settings.model };
    this.services.usage.finish(booking, job.signal.reason ?? (failed ? "failed" : "completed"));

    const answers = rounds.map(({ answer }, index) => answer && paragraphs(index && `[Repair ${index}]`, answer));
    const answer = spec.format ? last.answer : paragraphs(...answers);
    const run = { settings, folder, rounds, turn, answer, failure, diffs, notes, durationMs: Date.now() - startedAt };
    const endState = failed ? undefined : await this.treeOf(spec.project);
    const asksForChanges = failed ? undefined : spec.format?.asksForChanges?.(turn.steps.answer);
    const details = { ...detailsOf(job, run), asksForChanges };
    return { failed, error: job.signal.aborted ? undefined : failure?.code, details, endState };
  }

  private async firstMessage(folder: Project): Promise<Message> {
    const { settings, job } = this;
    const { work, project, format, images, newWorktree } = this.spec;
    if (!("threadId" in work))
      return { images, prompt: await firstPrompt(project, work, settings, Boolean(format), job.signal) };
    const marked = settings.worktree ? markedFiles(folder, this.services.worktrees.conflicts(folder)) : [];
    const prompt = followUpPrompt(work.prompt, settings, newWorktree, marked);
    // A job that resumes after the usage limit has spent a part of its budget already.
    return { images, threadId: work.threadId, prompt, spentBefore: this.services.usage.ofJob(job.id) };
  }

  /** One turn, and the checks after it. Undefined if Codex did not get the message. */
  private async runRound(folders: Folders, message: Message): Promise<Round | undefined> {
    const { job, spec, settings, changes, mayWrite } = this;
    const repair = this.rounds.length;
    job.log.add(
      "round",
      repair > 0 ? `Repair ${repair}` : job.log.entries().length > 0 ? "Next attempt" : "First attempt",
    );
    const conversation = new Conversation(this.services, spec, settings, job, changes);
    await conversation.run(folders, message).catch((error) => this.fail(error));
    const { turn } = conversation;
    this.failure = turn?.failure ?? this.failure;
    this.notes.push(...conversation.notes);
    if (!turn) return undefined;

    this.threadId = conversation.threadId;
    const answer = this.readAnswer(turn.steps.answer);
    this.diffs = (await changes.ofTurns(turn.steps.hasGaps).catch((error) => this.fail(error))) ?? this.diffs;
    const access = { mayWrite, readOnly: changes.unsaved, hosts: spec.hosts };
    const checks: Verification[] = this.isSound
      ? await runChecks(this.services.commands, job, settings.verify, folders, access)
      : [];
    if (checks.length > 0) {
      for (const path of await changes.ofChecks()) this.changedByChecks.add(path);
      job.log.markChecked(await this.treeOf(folders[0]));
    }
    const round = { turn, answer, checks };
    this.rounds.push(round);
    return round;
  }

  private shouldRepair({ turn: { spent }, checks }: Round): boolean {
    const { maxRepairs = DEFAULT_MAX_REPAIRS } = this.settings;
    if (!this.isSound || !this.mayWrite || this.rounds.length > maxRepairs) return false;
    if (checks.every(({ passed }) => passed)) return false;
    const { maxRequests } = this.spec;
    const { maxTokensPerJob = Number.POSITIVE_INFINITY } = this.services.settings.codex;
    const hasRequests = spent.requests < maxRequests;
    if (hasRequests && spent.input + spent.output < maxTokensPerJob) return true;
    const budget = hasRequests ? `${maxTokensPerJob} tokens` : count(maxRequests, "model request");
    this.notes.push(`No further repair was tried: the job has used its ${budget}.`);
    return false;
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

  private noteUnfinishedPlan({ steps }: Turn): void {
    const { work } = this.spec;
    if ("role" in work && work.role === "implement" && !steps.answer.trim().split("\n").at(-1)?.includes(COMPLETE))
      this.notes.push(`Codex did not close with ${COMPLETE}, so part of the plan may not be done.`);
  }

  private readAnswer(answer: string): string {
    const { format } = this.spec;
    if (!this.isSound) return answer;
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
}
