import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { moveFile } from "../base/files.js";
import type { Home } from "../base/home.js";
import { entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { installedPackages, type Project, type Projects } from "../policy/project.js";
import type { Checkpoints } from "./checkpoints.js";
import type { Shadows } from "./shadows.js";
import { snapshotIndex } from "./snapshot.js";
import type { Snapshots } from "./snapshots.js";
import { changesBetween, type State } from "./state.js";
import type { Change, Version } from "./version.js";

export interface Worktree {
  /** The job that made it, by which it is known. */
  jobId: string;
  project: string;
  /** What the project already has of it. */
  baseTree: string;
  /** The worktree when its diff was last shown. Null where that was not recorded. */
  shownTree: string | null;
}

export interface Work {
  /** The worktree as it is now. */
  tree: string;
  all: Change[];
  /** The part that a diff has shown, and what has changed since. */
  shown: Change[];
  unseen: Change[];
  /** New files that no tree holds: private ones, and those that are too large. */
  unsaved: string[];
}

/** A file that the project and the worktree have both changed, with its versions at that moment. */
export interface WorktreeConflict {
  path: string;
  base?: Version;
  project?: Version;
  work?: Version;
  /** What the worktree got in place of `work`. A file that is not text gets no markers. */
  marked?: Version;
  /** How many lines of `work` look like the marker between two sides. */
  separators?: number;
  isResolved?: boolean;
}

interface Update {
  base: Iterable<[string, Version | undefined]>;
  shown: Iterable<[string, Version | undefined]>;
  conflicts: WorktreeConflict[];
}

export interface Removal {
  checkpointId: string;
  /** The files that the checkpoint cannot hold, and the folder to which they were moved. */
  kept?: { folder: string; paths: string[] };
}

interface WorktreeServices {
  store: Store;
  home: Home;
  projects: Projects;
  shadows: Shadows;
  snapshots: Snapshots;
  checkpoints: Checkpoints;
}

/**
 * Copies of a project in which Codex works apart. Each is a git worktree of the project's shadow, so it holds the
 * uncommitted work, exists for a project outside git, and leaves nothing in the user's repository.
 */
export class Worktrees {
  constructor(private readonly services: WorktreeServices) {}

  folder(jobId: string): string {
    return this.services.home.path("worktrees", jobId);
  }

  async create(project: Project, jobId: string): Promise<void> {
    const { tree } = await this.services.snapshots.source(project);
    const folder = this.folder(jobId);
    await this.services.shadows.withLock(project, async (shadow) => {
      const commit = (await shadow.query(["commit-tree", "-m", "The project when this work began", tree])).trim();
      await shadow.query(["worktree", "add", "--quiet", "--detach", folder, commit]);
    });
    this.services.store.insert("worktrees", {
      jobId,
      project: project.root,
      baseTree: tree,
      shownTree: tree,
      createdAt: Date.now(),
    });
    const packages = installedPackages(await this.services.projects.rescan(project));
    // A link to one of the project's own packages has to lead to the copy of it.
    const target = (path: string) => {
      const real = existsSync(path) ? realPath(path) : path;
      const isOwn = isInside(real, project.root) && !packages.some((each) => isInside(real, join(project.root, each)));
      return isOwn ? join(folder, pathFrom(project.root, real)) : path;
    };
    for (const path of packages) lend(join(project.root, path), join(folder, path), target);
    // A project inside a larger workspace finds its packages in the folders above it.
    for (const above of upwards(dirname(project.root))) {
      lend(join(above, "node_modules"), join(folder, "node_modules"), target);
    }
  }

  has(jobId: string): boolean {
    return Boolean(this.services.store.get("SELECT 1 FROM worktrees WHERE jobId = ?", jobId));
  }

  find(jobId: string): Worktree {
    const found = this.services.store.get<Worktree>("SELECT * FROM worktrees WHERE jobId = ?", jobId);
    if (found) return found;
    const cause = `${jobId} has no worktree: it ran without one, or that was applied or discarded.`;
    throw new TrestleError("not_found", cause, "Start a new Codex job.");
  }

  open(project: Project, jobId: string): Promise<Project> {
    return this.services.projects.worktree(project, this.folder(this.find(jobId).jobId));
  }

  /** Those that are neither applied nor discarded. Nothing removes them unasked. */
  unfinished(): Worktree[] {
    return this.services.store.all("SELECT * FROM worktrees ORDER BY createdAt");
  }

  /** With `since`, `unseen` is what has changed since that tree. */
  async work(copy: Project, since?: string): Promise<Work> {
    const { shadows, snapshots } = this.services;
    const { baseTree, shownTree } = this.find(basename(copy.root));
    const now = await snapshots.take(copy);
    const { tree } = now;
    const between = (from: string, to: string) => changesBetween(shadows.of(copy), bare(from), bare(to));
    const [all, shown, unseen] = await Promise.all([
      between(baseTree, tree),
      between(baseTree, shownTree ?? tree),
      between(since ?? shownTree ?? tree, tree),
    ]);
    return { tree, all, shown, unseen, unsaved: [...now.unsaved, ...now.private] };
  }

  /** What the project has changed, and the worktree does not have yet. */
  async incoming(project: Project, copy: Project): Promise<Change[]> {
    const { shadows, snapshots } = this.services;
    const { tree, unsaved } = await snapshots.source(project);
    const changes = await changesBetween(shadows.of(copy), bare(this.find(basename(copy.root)).baseTree), bare(tree));
    return changes.filter(({ path }) => !unsaved.includes(path) && !copy.files.isPrivate(path));
  }

  conflicts(copy: Project): WorktreeConflict[] {
    return this.services.store.recall(conflictsKey(copy)) ?? [];
  }

  /** Saves the worktree in a checkpoint, lets `write` change its files, and records what they have become. */
  update(copy: Project, { base, shown, conflicts }: Update, write?: () => Promise<void>): Promise<void> {
    const { store, shadows, snapshots, checkpoints } = this.services;
    const jobId = basename(copy.root);
    return shadows.withLock(copy, async (shadow) => {
      const { baseTree, shownTree } = this.find(jobId);
      const snapshot = await snapshots.take(copy, shadow);
      const trees = [await shadow.treeOf(base, baseTree), await shadow.treeOf(shown, shownTree ?? snapshot.tree)];
      // The ref keeps git from collecting the versions of a conflict that waits for long.
      const versions = conflicts.flatMap(({ base, project, work }) => [base, project, work]).filter(Boolean);
      const kept = await shadow.treeOf(versions.map((version, index) => [String(index), version]));
      await shadow.query(["update-ref", `refs/conflicts/${jobId}`, kept]);
      if (write) await checkpoints.add(copy, shadow, snapshot, `The worktree of ${jobId}, before a merge changed it`);
      await write?.();
      store.transaction(() => {
        store.run("UPDATE worktrees SET baseTree = ?, shownTree = ? WHERE jobId = ?", ...trees, jobId);
        store.remember(conflictsKey(copy), conflicts);
      });
    });
  }

  markShown(copy: Project, tree: string): void {
    this.services.store.run("UPDATE worktrees SET shownTree = ? WHERE jobId = ?", tree, basename(copy.root));
  }

  /** Says that the project now has what was shown. */
  markApplied(copy: Project): void {
    this.services.store.run("UPDATE worktrees SET baseTree = shownTree WHERE jobId = ?", basename(copy.root));
    this.markPartlyApplied(copy);
    this.services.store.run("DELETE FROM state WHERE key = ?", conflictsKey(copy));
  }

  markPartlyApplied(copy: Project): void {
    this.services.store.run("UPDATE jobs SET worktreeEnd = 'partly applied' WHERE worktree = ?", basename(copy.root));
  }

  /** Saves the worktree in a checkpoint of its project, and only then removes it. */
  async remove(copy: Project, end: "applied" | "discarded"): Promise<Removal> {
    const { store, shadows, snapshots, checkpoints } = this.services;
    const jobId = basename(copy.root);
    return shadows.withLock(copy, async (shadow) => {
      const snapshot = await snapshots.take(copy, shadow);
      const { id } = await checkpoints.add(copy, shadow, snapshot, `The worktree of ${jobId}, ${end}`);
      const [folder, paths] = [`${copy.root}.kept`, [...snapshot.unsaved, ...snapshot.private]];
      // A name that is not UTF-8 cannot be moved by itself.
      for (const path of paths.some((each) => !entryAt(join(copy.root, each))) ? ["."] : paths) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        moveFile(join(copy.root, path), join(folder, path));
      }
      store.run(
        "UPDATE jobs SET worktreeEnd = ?1 WHERE worktree = ?2 AND (worktreeEnd IS NULL OR ?1 = 'applied')",
        end,
        jobId,
      );
      store.run("DELETE FROM worktrees WHERE jobId = ?", jobId);
      store.run("DELETE FROM state WHERE key = ?", conflictsKey(copy));
      await shadow.query(["update-ref", "-d", `refs/conflicts/${jobId}`]);
      const index = snapshotIndex(shadow, copy);
      for (const path of [copy.root, join(shadow.folder, "worktrees", jobId), index, `${index}.json`]) {
        rmSync(path, { recursive: true, force: true });
      }
      return { checkpointId: id, kept: paths.length > 0 ? { folder, paths } : undefined };
    });
  }
}

function conflictsKey(copy: Project): string {
  return `conflicts:${basename(copy.root)}`;
}

function bare(tree: string): State {
  return { tree, modes: new Map(), passedOver: [] };
}

/** A real folder of links, not one link: `node_modules/` then still matches it, and tools can put caches in it. */
function lend(installed: string, place: string, target: (path: string) => string): void {
  // The folder above may be missing, as when it is ignored; and a link in its place may lead out of the worktree.
  if (!existsSync(installed) || !existsSync(dirname(place)) || realPath(place) !== place) return;
  mkdirSync(place, { recursive: true });
  for (const name of readdirSync(installed).filter((each) => !/^\.(?:cache|vite.*|gitignore)$/.test(each))) {
    const [from, to] = [join(installed, name), join(place, name)];
    if (name.startsWith("@") || name === ".bin") lend(from, to, target);
    else if (!entryAt(to)) symlinkSync(target(from), to, "junction");
  }
}
