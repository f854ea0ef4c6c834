import { dirname } from "node:path";
import { isReadable } from "../base/files.js";
import { entryAt, isInside, pathFrom, realPath } from "../base/paths.js";
import { type Content, contentAt } from "../edit/file-change.js";
import type { Diff } from "../git/diff.js";
import type { Evidence } from "../history/attribution.js";
import type { JobSteps } from "../history/job-steps.js";
import { LIMITS } from "../history/limits.js";
import type { Recorder } from "../history/recorder.js";
import type { Shadows } from "../history/shadows.js";
import type { Snapshots } from "../history/snapshots.js";
import type { Steps } from "../history/steps.js";
import { netChanges, type Version, versionOf } from "../history/version.js";
import type { Worktrees } from "../history/worktrees.js";
import { CLOCK_LAG_MS } from "../jobs/activity.js";
import type { RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import type { v2 } from "./protocol.js";
import { pathsOf } from "./steps.js";

/** The key of an action that Codex was allowed and has not reported, as happens to a command that fails at once. */
const UNREPORTED = "";

export interface HistoryServices {
  shadows: Shadows;
  snapshots: Snapshots;
  steps: Steps;
  jobSteps: JobSteps;
  worktrees: Worktrees;
}

export interface Change {
  root: string;
  diff: Diff;
}

/** The time in which one of Codex's commands or patches could write. */
interface Action {
  /** The files of a patch. A command may write any. */
  paths?: string[];
  from: number;
  to?: number;
  wasAllowed?: boolean;
}

/**
 * What a job does to its folders. It compares snapshots, because Codex's own diff misses what shell commands wrote.
 * A file that changes while none of Codex's commands runs, and that no patch names, is someone else's work.
 */
export class Changes {
  private saving?: Promise<void>;
  private folders: readonly Project[] = [];
  /** A worktree has none: nothing in it is the project's until it is applied. */
  private readonly recorders = new Map<Project, Recorder>();
  private readonly actions = new Map<string, Action>();
  /** The patched files since the last record, by absolute path, as each patch left them. */
  private patched = new Map<string, Content | undefined>();
  private recording: Promise<unknown> = Promise.resolve();
  /** Whether Codex waits before each action. Only then is every action known. */
  private isGated = false;
  /** How many of each folder's changes are known to be a turn's or a check's, and the paths that turns changed. */
  private readonly sorted = new Map<Project, { count: number; paths: Set<string> }>();
  /** The worktree when the latest turn ended. */
  private treeOfTurn?: string;
  private recordedAt = 0;
  /** An MCP server writes from processes that are not the job's. */
  private hasCalledTool = false;

  constructor(
    private readonly services: HistoryServices,
    private readonly job: RunningJob,
    private readonly sandboxed: boolean,
  ) {}

  /** Absolute paths of what is too large to save. The sandbox must keep them read-only. */
  get unsaved(): string[] {
    return [...this.recorders.values()].flatMap(({ unsaved }) => unsaved);
  }

  historyFolder(folder: Project): string {
    return this.services.shadows.of(folder).folder;
  }

  /** Resolves once the folders are saved as they were before anything could write to them. Only the first call saves. */
  save(folders: readonly Project[]): Promise<void> {
    this.saving ??= this.begin(folders);
    return this.saving;
  }

  /** Hears of each item that Codex starts or completes. */
  onItem(item: v2.ThreadItem, completed: boolean, at = Date.now()): void {
    const unreported = this.actions.get(UNREPORTED);
    const isWaitedFor = unreported !== undefined && !unreported.to && at <= unreported.from;
    if (unreported && !completed) unreported.to ??= at;
    if (item.type !== "commandExecution" && item.type !== "fileChange" && item.type !== "mcpToolCall") return;
    this.hasCalledTool ||= item.type === "mcpToolCall";
    const paths = item.type === "fileChange" ? pathsOf(item.changes).map((path) => realPath(path)) : undefined;
    // The news of an action may come after it has been allowed.
    const action = this.actions.get(item.id) ?? { paths, from: at, wasAllowed: isWaitedFor };
    this.actions.set(item.id, action);
    if (!completed) return;
    action.to = at;
    // They are read at once, before an editor can save over them.
    if (item.status === "completed" || action.wasAllowed) this.readPatched(action);
    // A failure is heard at the next record.
    if (this.isGated) this.record().catch(() => {});
  }

  /** Resolves once the files are saved as they are now. Each command of Codex's, and each write of a patch, waits for this. */
  async beforeAction(): Promise<void> {
    // Without the gate, a record in the middle of the turn could give an unreported command's work to someone else.
    if (!this.isGated)
      this.recorders
        .values()
        .next()
        .value?.poll(() => this.record());
    this.isGated = true;
    const open = () => [...this.actions.values()].filter(({ to }) => !to);
    if (open().length > 0 && open().every(({ paths, wasAllowed }) => paths && wasAllowed)) return;
    await this.record();
    const waiting = open().filter(({ wasAllowed }) => !wasAllowed);
    for (const action of waiting) Object.assign(action, { wasAllowed: true, from: Date.now() });
    if (waiting.length === 0) this.actions.set(UNREPORTED, { from: Date.now(), wasAllowed: true });
  }

  /**
   * What Codex has changed in each folder, in all turns so far. Empty if nothing could write. `hasGaps` says that it
   * left an action unreported.
   */
  async ofTurns(hasGaps: boolean): Promise<Change[]> {
    const { snapshots, worktrees } = this.services;
    await this.saving;
    if (hasGaps && !this.isGated) this.actions.set(UNREPORTED, { from: 0, wasAllowed: true });
    await this.record();
    // From here on the checks may write.
    this.actions.set(UNREPORTED, { from: Date.now(), wasAllowed: true });
    const diffOf = async (folder: Project) => {
      if (this.recorders.has(folder)) {
        const { all, recent, paths } = this.takeChanges(folder);
        for (const { path } of recent) paths.add(path);
        return snapshots.diff(folder, netChanges(all.filter(({ path }) => paths.has(path))));
      }
      const { unseen, tree } = await worktrees.work(folder);
      this.treeOfTurn = tree;
      return snapshots.diff(folder, unseen);
    };
    return Promise.all(this.folders.map(async (folder) => ({ root: folder.root, diff: await diffOf(folder) })));
  }

  /** The paths that changed in the folder worked in since `ofTurns`. */
  async ofChecks(): Promise<string[]> {
    const [folder] = this.folders;
    if (!folder) return [];
    // Nothing of the job's runs any more, so what changes before the next turn acts is someone else's work.
    for (const action of this.actions.values()) action.to ??= Date.now();
    await this.record();
    const recent = new Map([...this.recorders.keys()].map((each) => [each, this.takeChanges(each).recent]));
    const changed = recent.get(folder) ?? (await this.services.worktrees.work(folder, this.treeOfTurn)).unseen;
    return changed.map(({ path }) => path);
  }

  /** Says that the diff from `ofTurns` goes into the report. Only then may a worktree's changes be applied. */
  markShown(): void {
    const [folder] = this.folders;
    if (folder && this.treeOfTurn) this.services.worktrees.markShown(folder, this.treeOfTurn);
  }

  async end(): Promise<void> {
    await Promise.allSettled([this.saving, this.recording]);
    await Promise.all([...this.recorders.values()].map((recorder) => recorder.end()));
  }

  /** `recent` are the changes that no earlier call has returned. */
  private takeChanges(folder: Project) {
    const step = this.recorders.get(folder)?.step;
    const all = step ? this.services.steps.changesOf(step) : [];
    const { count, paths } = this.sorted.get(folder) ?? { count: 0, paths: new Set<string>() };
    this.sorted.set(folder, { count: all.length, paths });
    return { all, recent: all.slice(count), paths };
  }

  private async begin(folders: readonly Project[]): Promise<void> {
    const { job, sandboxed } = this;
    const step = { kind: "codex", label: `Codex job ${job.id}`, isDangerous: true, sandboxed } as const;
    this.folders = folders;
    for (const [index, folder] of folders.entries()) {
      const told = index === 0 ? job : { ...job, update() {} };
      if (!folder.origin) this.recorders.set(folder, await this.services.jobSteps.begin(folder, step, told));
    }
  }

  private record(): Promise<void> {
    const done = this.recording.then(async () => {
      const { actions } = this;
      const hasBegun = ({ wasAllowed, to }: Action) => wasAllowed || to || !this.isGated;
      for (const action of actions.values()) if (hasBegun(action) && !action.to) this.readPatched(action);
      const { patched } = this;
      this.patched = new Map();
      const ended = [...actions].filter(([, { to }]) => to);
      const { activity } = this.job;
      activity.sample();
      const since = this.recordedAt;
      this.recordedAt = Date.now();
      const isDuring = ({ from, to = Number.POSITIVE_INFINITY }: Action, time?: number) =>
        !time || (time >= from - CLOCK_LAG_MS && time < to + 1);
      const wasRunning: Evidence["wasRunning"] = (changedAt) =>
        [...actions.values()].some((action) => hasBegun(action) && !action.paths && isDuring(action, changedAt)) ||
        activity.hadCommand(changedAt ?? since, changedAt ?? Date.now());
      for (const [folder, recorder] of this.recorders) {
        const written = await this.savePatched(folder, patched);
        await recorder.record({ wasRunning, written, hasUnseenWriter: this.hasCalledTool });
      }
      for (const [id, action] of ended) if (actions.get(id) === action) actions.delete(id);
    });
    this.recording = done.catch(() => {});
    return done;
  }

  private readPatched({ paths = [] }: Action): void {
    for (const path of paths.filter(isSavable)) this.patched.set(path, contentAt(path));
  }

  private async savePatched(folder: Project, patched: ReadonlyMap<string, Content | undefined>) {
    const shadow = this.services.shadows.of(folder);
    const written = new Map<string, Version | undefined>();
    for (const [absolute, content] of patched) {
      const path = pathFrom(folder.root, absolute);
      if (!isInside(absolute, folder.root) || folder.files.isPrivate(path)) continue;
      written.set(path, content && versionOf(await shadow.writeBlob(content.bytes), content.mode));
    }
    return written;
  }
}

function isSavable(path: string): boolean {
  const stats = isReadable(dirname(path)) ? entryAt(path) : undefined;
  return !stats || (stats.size <= LIMITS.fileBytes && isReadable(path));
}
