import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError } from "../base/errors.js";
import type { Settings } from "../base/settings-schema.js";
import { clip, commandLine, firstLine, lines, paragraphs } from "../base/wording.js";
import type { Commands } from "../commands/commands.js";
import type { Checkpoints } from "../git/checkpoints.js";
import type { Worktrees } from "../git/worktrees.js";
import type { Outcome, RunningJob } from "../jobs/job.js";
import type { Approvals } from "../policy/approvals.js";
import type { Door } from "../policy/audit.js";
import type { Project, Projects } from "../policy/project.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Stays } from "../sandbox/stays.js";
import type { AnswerFormat } from "./answer-schema.js";
import type { Codex } from "./codex.js";
import { askOwner, pathsOf } from "./escalation.js";
import { loadThread, unloadThread } from "./loading.js";
import { type Assignment, firstPrompt, sandboxNotice } from "./prompt.js";
import { type Verification, writeReport } from "./report.js";
import type { ThreadSettings, Threads } from "./threads.js";
import { Turn, type TurnRequest, type TurnResult } from "./turn.js";
import type { Usage } from "./usage.js";

const CHECK_MS = 10 * 60_000;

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
  label?: string;
  notes: string[];
}

type Folders = [Project, ...Project[]];

/** Takes one job from its checkpoint, through Codex's turn and Trestle's checks, to its report. */
export class Runner {
  private readonly settings: ThreadSettings;
  private readonly notes: string[];
  /** The tree of each folder before anything could write to it. */
  private before?: Promise<string[]>;

  constructor(
    private readonly services: RunnerServices,
    private readonly order: Order,
    private readonly job: RunningJob,
  ) {
    this.settings = order.newWorktree ? { ...order.settings, worktree: job.id } : order.settings;
    this.notes = [...order.notes];
  }

  async run(): Promise<Outcome> {
    const { job, order, settings } = this;
    const { checkpoints } = this.services;
    const startedAt = Date.now();
    const folders = await this.openFolders();
    const mayWrite = settings.sandbox !== "read-only";
    if (mayWrite) await this.saveBefore(folders);

    const turn = await this.converse(folders, mayWrite);
    let { failure } = turn;
    try {
      if (order.format && !failure && !job.signal.aborted) turn.answer = order.format.read(turn.answer);
    } catch (error) {
      failure = asTrestleError(error);
    }
    const diffs = await this.changes(folders);
    const checks = failure || job.signal.aborted ? [] : await this.verify(folders, mayWrite);
    const failed = Boolean(failure) || checks.some(({ passed }) => !passed);
    this.recordUsage(job.signal.reason ?? (failed ? "failed" : "completed"), turn.spent);

    const run = {
      settings,
      folder: folders[0],
      turn,
      failure,
      diffs,
      checks,
      notes: this.notes,
      durationMs: Date.now() - startedAt,
    };
    const report = writeReport(job, run, this.services.settings.limits.resultBytes - 600);
    // It only lets a repeated call be recognised, so a project too large to snapshot need not fail a read-only job.
    const end =
      failed || job.signal.aborted ? undefined : await checkpoints.snapshot(order.project).catch(() => undefined);
    return { failed, error: job.signal.aborted ? undefined : failure?.code, report, endState: end?.tree };
  }

  private async openFolders(): Promise<Folders> {
    const { worktrees, projects } = this.services;
    const { project, newWorktree } = this.order;
    const { worktree, addDirs } = this.settings;
    if (newWorktree) await worktrees.create(project, this.job.id);
    const own = worktree ? await worktrees.open(project, worktree) : project;
    return [own, ...(await Promise.all(addDirs.map((folder) => projects.open(folder))))];
  }

  private saveBefore(folders: Folders): Promise<string[]> {
    const { checkpoints } = this.services;
    const save = async (folder: Project, index: number) => {
      if (folder.origin) return (await checkpoints.snapshot(folder)).tree;
      const checkpoint = await checkpoints.take(folder, `Before Codex job ${this.job.id}`);
      if (index === 0) this.job.update({ checkpointId: checkpoint.id });
      return checkpoint.tree;
    };
    this.before ??= Promise.all(folders.map(save));
    return this.before;
  }

  /** Compares snapshots, because Codex's own diff misses whatever its shell commands wrote. */
  private async changes(folders: Folders) {
    const { checkpoints } = this.services;
    const trees = (await this.before) ?? [];
    return Promise.all(
      folders.slice(0, trees.length).map(async (folder, index) => {
        const { tree } = await checkpoints.snapshot(folder);
        return { root: folder.root, diff: await checkpoints.diff(folder, trees[index] ?? tree, tree) };
      }),
    );
  }

  private async converse(folders: Folders, mayWrite: boolean): Promise<TurnResult> {
    const { codex, sandbox, threads, checkpoints } = this.services;
    const { settings, job } = this;
    const { work, project, format } = this.order;
    const { server } = await codex.connect();
    const confinement = settings.sandbox === "danger-full-access" ? undefined : await sandbox.enter(folders, mayWrite);
    let threadId: string | undefined;
    try {
      const placement = {
        folder: folders[0].root,
        alsoUntrusted: [checkpoints.shadow(project.key).folder],
        profile: confinement?.profile,
        env: confinement?.env ?? sandbox.plainEnvironment(),
        mcpServers: this.services.settings.codex.mcpServers,
      };
      const prompt =
        "threadId" in work
          ? paragraphs(sandboxNotice(settings), work.prompt)
          : firstPrompt(project, work, settings, Boolean(format));
      threadId = await loadThread(server, settings, placement, "threadId" in work ? work.threadId : undefined);
      threads.save(threadId, project.root, settings);
      job.update({ threadId });

      const turn = new Turn(server, threadId, this.turnRequest(folders, prompt));
      const over = new AbortController();
      const [result] = await Promise.all([
        turn.run().finally(() => over.abort()),
        this.relaySteering(turn, over.signal),
      ]);
      return result;
    } finally {
      if (threadId) await unloadThread(server, threadId);
      const setAside = await confinement?.leave();
      if (setAside) this.notes.push(setAside);
    }
  }

  private turnRequest(folders: Folders, prompt: string): TurnRequest {
    const { job, order } = this;
    const { approvals, stays, settings } = this.services;
    const [folder] = folders;
    // A job shows one approval at a time.
    let asked: Promise<unknown> = Promise.resolve();
    return {
      prompt,
      outputSchema: order.format?.schema,
      maxRequests: order.maxRequests,
      maxTokens: settings.codex.maxTokensPerJob,
      signal: job.signal,
      onActivity: (line) => job.output.append(`${clip(folder.masker.mask(line), 4000)}\n`),
      onSpent: (spent) => this.recordUsage("running", spent),
      mayEscalate: async (escalation, ended) => {
        const answer = asked.then(() => askOwner(approvals, { job, folder, door: order.door }, escalation, ended));
        asked = answer.catch(() => {});
        if (!(await answer)) return false;
        await this.saveBefore(folders);
        stays.expect(pathsOf(escalation));
        return true;
      },
    };
  }

  private async relaySteering(turn: Turn, over: AbortSignal): Promise<void> {
    const { threads } = this.services;
    while (!over.aborted) {
      for (const { seq, text } of turn.isSteerable ? threads.posted(this.job.id) : []) {
        if (!(await turn.steer(text))) break;
        threads.withdraw(seq);
        this.job.output.append(`steered: ${firstLine(this.order.project.masker.mask(text))}\n`);
      }
      await sleep(100, undefined, { signal: over }).catch(() => {});
    }
  }

  private async verify(folders: Folders, mayWrite: boolean): Promise<Verification[]> {
    const { commands } = this.services;
    const { job } = this;
    const checks: Verification[] = [];
    for (const argv of this.settings.verify) {
      const command = firstLine(folders[0].masker.mask(commandLine(argv)), 200);
      job.output.append(`check: ${command}\n`);
      const startedAt = job.output.size;
      try {
        const prepared = await commands.prepare(folders[0], { argv, cwd: folders[0].root });
        const signal = AbortSignal.any([job.signal, AbortSignal.timeout(CHECK_MS)]);
        const { exitCode, notes } = await commands.execute(folders, prepared, mayWrite, { ...job, signal });
        const passed = exitCode === 0;
        const end = job.output.size > startedAt && job.output.tail(Math.min(2500, job.output.size - startedAt)).text;
        const outcome = exitCode === null ? "stopped" : `exit ${exitCode}`;
        checks.push({
          command,
          outcome,
          passed,
          output: lines(!passed && end && end.trimEnd(), ...notes) || undefined,
        });
      } catch (error) {
        checks.push({ command, outcome: "not run", passed: false, output: asTrestleError(error).message });
      }
    }
    return checks;
  }

  private recordUsage(outcome: string, spent: TurnResult["spent"]): void {
    const { tool, label } = this.order;
    this.services.usage.record({ jobId: this.job.id, tool, label, model: this.settings.model }, outcome, spent);
  }
}
