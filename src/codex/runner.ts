import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError, type TrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { clip, firstLine, listSome } from "../base/wording.js";
import type { Commands } from "../commands/commands.js";
import type { Checkpoints } from "../git/checkpoints.js";
import type { Worktrees } from "../git/worktrees.js";
import type { Outcome, RunningJob } from "../jobs/job.js";
import type { Approvals } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import type { Project, Projects } from "../policy/project.js";
import type { Confinement, Sandbox } from "../sandbox/sandbox.js";
import type { Stays } from "../sandbox/stays.js";
import type { AnswerFormat } from "./answer-schema.js";
import type { AppServer } from "./app-server.js";
import { Changes } from "./changes.js";
import { type Folders, runChecks } from "./checks.js";
import type { Codex } from "./codex.js";
import { askOwner } from "./escalation.js";
import { loadThread, unloadThread } from "./loading.js";
import { type Assignment, COMPLETE, firstPrompt, followUpPrompt } from "./prompt.js";
import { accountOf, writeReport } from "./report.js";
import type { ThreadSettings, Threads } from "./threads.js";
import { Turn, type TurnRequest } from "./turn.js";
import type { Spent, Usage } from "./usage.js";

/** Kept free in a result for its fields, and for what is said of the job around the report. */
const AROUND_BYTES = 600;

export interface RunnerServices {
  settings: Settings;
  codex: Codex;
  sandbox: Sandbox;
  stays: Stays;
  projects: Projects;
  checkpoints: Checkpoints;
  worktrees: Worktrees;
  commands: Commands;
  approvals: Approvals;
  threads: Threads;
  usage: Usage;
}

/** One Codex job, with every setting already checked. */
export interface Order {
  tool: string;
  door: Door;
  project: Project;
  settings: ThreadSettings;
  /** A new thread's assignment, or a follow-up. */
  work: Assignment | { threadId: string; prompt: string };
  newWorktree?: boolean;
  format?: AnswerFormat;
  maxRequests: number;
  otherModels: string[];
  notes: string[];
}

/** Takes one job from its checkpoint, through Codex's turn and Trestle's checks, to its report. */
export class Runner {
  private readonly settings: ThreadSettings;
  private readonly mayWrite: boolean;
  private readonly notes: string[];
  private readonly changes: Changes;
  /** A job shows one approval at a time. */
  private asking: Promise<unknown> = Promise.resolve();
  private turn?: Turn;
  private failure?: TrestleError;

  constructor(
    private readonly services: RunnerServices,
    private readonly order: Order,
    private readonly job: RunningJob,
  ) {
    this.settings = order.newWorktree ? { ...order.settings, worktree: job.id } : order.settings;
    this.mayWrite = order.settings.sandbox !== "read-only";
    this.notes = [...order.notes];
    this.changes = new Changes(services.checkpoints, job);
  }

  async run(): Promise<Outcome> {
    const { job, order, settings, notes, changes } = this;
    const { commands, worktrees } = this.services;
    const startedAt = Date.now();
    const folders = await this.openFolders();
    const [folder] = folders;
    await this.converse(folders).catch((error) => this.fail(error));
    const { turn } = this;
    if (!turn) {
      if (order.newWorktree) await worktrees.remove(folder, `The unused worktree of ${job.id}`);
      if (this.failure) throw this.failure;
      return { failed: true, report: "Codex had not started." };
    }

    const answer = this.readAnswer(turn.steps.answer);
    const diffs = (await changes.sinceSaved(folders).catch((error) => this.fail(error))) ?? [];
    const checks = this.isSound ? await runChecks(commands, job, settings.verify, folders, this.mayWrite) : [];
    const tree = diffs[0] && checks.length > 0 ? await this.afterChecks(folder, diffs[0].tree) : diffs[0]?.tree;
    const failed = !this.isSound || checks.some(({ passed }) => !passed);
    this.recordUsage(job.signal.reason ?? (failed ? "failed" : "completed"), turn.spent);

    const { failure } = this;
    const run = { settings, folder, turn, answer, failure, diffs, checks, notes, durationMs: Date.now() - startedAt };
    const report = writeReport(job, run, this.services.settings.limits.resultBytes - AROUND_BYTES);
    const endState = failed ? undefined : ((folder.origin ? undefined : tree) ?? (await changes.treeOf(order.project)));
    return { failed, error: job.signal.aborted ? undefined : failure?.code, report, account: accountOf(run), endState };
  }

  private get isSound(): boolean {
    return !this.failure && !this.job.signal.aborted;
  }

  private fail(error: unknown): undefined {
    this.failure ??= asTrestleError(error);
  }

  private async openFolders(): Promise<Folders> {
    const { worktrees, projects } = this.services;
    const { project, newWorktree } = this.order;
    const { worktree, addDirs } = this.settings;
    const further = await Promise.all(addDirs.map((folder) => projects.open(folder)));
    if (newWorktree) await worktrees.create(project, this.job.id);
    return [worktree ? await worktrees.open(project, worktree) : project, ...further];
  }

  /** Has Codex take its turn, unless the job is stopped first. Afterwards none of its commands is running. */
  private async converse(folders: Folders): Promise<void> {
    const { codex, sandbox, threads } = this.services;
    const { settings, job, order, mayWrite } = this;
    const { server } = await codex.connect();
    const release = server.hold();
    // The checkpoint is taken while the thread loads. Its failure is heard where it is awaited.
    const saved = mayWrite ? this.changes.save(folders) : undefined;
    saved?.catch(() => {});
    let confinement: Confinement | undefined;
    let threadId: string | undefined;
    try {
      if (settings.sandbox !== "danger-full-access") confinement = await sandbox.enter(folders, mayWrite);
      const loaded = await this.load(server, folders[0], confinement);
      threadId = loaded.threadId;
      const request = { ...loaded, ...this.turnRequest(folders, threadId) };
      await saved;
      if (job.signal.aborted) return;

      threads.save(threadId, order.project.root, settings);
      job.update({ threadId });
      const turn = new Turn(server, request);
      this.turn = turn;
      await Promise.all([turn.run(), this.relaySteering(turn)]);
      this.failure = turn.failure;
      // Codex reads an API key only when it starts, so a new login needs a new process.
      if (turn.failure?.code === "codex_logged_out") server.retire();
    } finally {
      if (threadId) await unloadThread(server, threadId);
      release();
      await Promise.allSettled([this.asking, saved]);
      const setAside = await confinement?.leave();
      if (setAside) this.notes.push(setAside);
    }
  }

  private load(server: AppServer, folder: Project, confinement?: Confinement) {
    const { sandbox, checkpoints, settings } = this.services;
    const { work } = this.order;
    const placement = {
      folder: folder.root,
      alsoUntrusted: [checkpoints.shadow(folder.key).folder],
      profile: confinement?.profile,
      env: confinement?.env ?? sandbox.plainEnvironment(),
      mcpServers: settings.codex.mcpServers,
    };
    return loadThread(server, this.settings, placement, "threadId" in work ? work.threadId : undefined);
  }

  private turnRequest(folders: Folders, threadId: string): TurnRequest {
    const { job, order, settings } = this;
    const { work, project, format, maxRequests, otherModels } = order;
    const { approvals, stays, threads } = this.services;
    const [folder] = folders;
    return {
      threadId,
      earlierTokens: threads.tokens(threadId),
      prompt:
        "threadId" in work
          ? followUpPrompt(work.prompt, settings, order.newWorktree)
          : firstPrompt(project, work, settings, Boolean(format)),
      outputSchema: format?.schema,
      maxRequests,
      maxTokens: this.services.settings.codex.maxTokensPerJob,
      otherModels,
      signal: job.signal,
      onActivity: (line) => job.output.append(`${clip(folder.masker.mask(line), 4000)}\n`),
      onSpent: (spent, threadTokens) => {
        this.recordUsage("running", spent);
        threads.noteTokens(threadId, threadTokens);
      },
      mayEscalate: async (escalation, ended) => {
        const answer = this.asking.then(() =>
          askOwner(approvals, { job, folder, door: order.door }, escalation, ended),
        );
        this.asking = answer.catch(() => {});
        if (!(await answer)) return false;
        await this.changes.save(folders);
        stays.expect(escalation.paths ?? []);
        return true;
      },
    };
  }

  private async relaySteering(turn: Turn): Promise<void> {
    const { threads } = this.services;
    while (!turn.ended.aborted) {
      for (const { seq, text } of threads.posted(this.job.id)) {
        if (!(await turn.steer(text))) break;
        threads.withdraw(seq);
        this.job.output.append(`steered: ${firstLine(this.order.project.masker.mask(text))}\n`);
      }
      await sleep(100, undefined, { signal: turn.ended }).catch(() => {});
    }
  }

  private readAnswer(answer: string): string {
    const { work, format } = this.order;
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

  /** The folder's tree now. What a check wrote is not Codex's doing, but is in the folder all the same. */
  private async afterChecks(folder: Project, before: string): Promise<string | undefined> {
    const { tree, paths } = await this.changes.since(folder, before);
    if (paths.length > 0)
      this.notes.push(`The checks themselves changed ${listSome(paths, 10)}, which the diff leaves out.`);
    return tree;
  }

  private recordUsage(outcome: string, spent: Spent): void {
    const { label, model } = this.settings;
    this.services.usage.record({ jobId: this.job.id, tool: this.order.tool, label, model }, outcome, spent);
  }
}
