import type { Diff } from "../git/diff.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import type { v2 } from "./protocol.js";

export interface Change {
  root: string;
  /** The folder's tree after the change. */
  tree: string;
  diff: Diff;
}

/** What a job does to its folders. It compares snapshots, because Codex's own diff misses what shell commands wrote. */
export class Changes {
  private before?: Promise<string[]>;

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly job: RunningJob,
  ) {}

  /** Absolute paths of what is too large to save. The sandbox must keep them read-only. */
  get unsaved(): string[] {
    return [];
  }

  historyFolder(folder: Project): string {
    return this.checkpoints.shadow(folder.key).folder;
  }

  /** Hears of each item that Codex starts or completes. */
  onItem(_item: v2.ThreadItem, _completed: boolean, _at = Date.now()): void {}

  /** Resolves once the files are saved as they are now. A command or a patch of Codex's waits for this. */
  async beforeAction(): Promise<void> {}

  /** Resolves once the folders are saved as they were before anything could write to them. Only the first call saves. */
  async save(folders: readonly Project[]): Promise<void> {
    const { checkpoints, job } = this;
    const saveOne = async (folder: Project, index: number) => {
      if (folder.origin) return (await checkpoints.snapshot(folder)).tree;
      const checkpoint = await checkpoints.take(folder, `Before Codex job ${job.id}`);
      if (index === 0) job.update({ checkpointId: checkpoint.id });
      return checkpoint.tree;
    };
    this.before ??= Promise.all(folders.map(saveOne));
    await this.before;
  }

  /** Empty if they were never saved, as nothing could write. */
  async sinceSaved(folders: readonly Project[]): Promise<Change[]> {
    const trees = (await this.before) ?? [];
    return Promise.all(
      folders.slice(0, trees.length).map(async (folder, index) => {
        const { tree } = await this.checkpoints.snapshot(folder);
        return { root: folder.root, tree, diff: await this.checkpoints.diff(folder, trees[index] ?? tree, tree) };
      }),
    );
  }

  /** The folder's tree now, and the paths at which it differs from `before`. */
  async since(folder: Project, before: string): Promise<{ tree?: string; paths: string[] }> {
    const tree = await this.treeOf(folder);
    const files = tree && tree !== before ? (await this.checkpoints.diff(folder, before, tree, 0)).files : [];
    return { tree, paths: files.map(({ path }) => path) };
  }

  /** For what a job can do without: a project too large to snapshot need not fail it. */
  async treeOf(folder: Project): Promise<string | undefined> {
    return (await this.checkpoints.snapshot(folder).catch(() => undefined))?.tree;
  }
}
