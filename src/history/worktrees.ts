import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { installedPackages, type Project, type Projects } from "../policy/project.js";
import type { Checkpoint, Checkpoints } from "./checkpoints.js";
import { snapshotIndex } from "./snapshot.js";

export interface Worktree {
  /** The job that made it, by which it is known. */
  jobId: string;
  project: string;
  baseTree: string;
}

/**
 * Copies of a project in which Codex works apart. Each is a git worktree of the project's shadow, so it holds the
 * uncommitted work, exists for a project outside git, and leaves nothing in the user's repository.
 */
export class Worktrees {
  constructor(
    private readonly store: Store,
    private readonly home: Home,
    private readonly projects: Projects,
    private readonly checkpoints: Checkpoints,
  ) {}

  folder(jobId: string): string {
    return this.home.path("worktrees", jobId);
  }

  async create(project: Project, jobId: string): Promise<void> {
    const { tree } = await this.checkpoints.snapshot(project);
    const folder = this.folder(jobId);
    await this.checkpoints.withShadow(project.key, async (shadow) => {
      const commit = (await shadow.query(["commit-tree", "-m", "The project when this work began", tree])).trim();
      await shadow.query(["worktree", "add", "--quiet", "--detach", folder, commit]);
    });
    this.store.insert("worktrees", { jobId, project: project.root, baseTree: tree, createdAt: Date.now() });
    const packages = installedPackages(await this.projects.resurvey(project));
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
    return Boolean(this.store.get("SELECT 1 FROM worktrees WHERE jobId = ?", jobId));
  }

  find(jobId: string): Worktree {
    const found = this.store.get<Worktree>("SELECT * FROM worktrees WHERE jobId = ?", jobId);
    if (found) return found;
    const cause = `${jobId} has no worktree: it ran without one, or that was applied or discarded.`;
    throw new TrestleError("not_found", cause, "Start a new Codex job.");
  }

  open(project: Project, jobId: string): Promise<Project> {
    return this.projects.worktree(project, this.folder(this.find(jobId).jobId));
  }

  /** Those that are neither applied nor discarded. Nothing removes them unasked. */
  unfinished(): Worktree[] {
    return this.store.all("SELECT * FROM worktrees ORDER BY createdAt");
  }

  /** Saves the worktree in a checkpoint of its project, and only then removes it. */
  async remove(copy: Project, note: string): Promise<Checkpoint> {
    const saved = await this.checkpoints.take(copy, note);
    if (saved.unsaved.length > 0) {
      const cause = `${join(copy.root, saved.unsaved[0] ?? "")} cannot be saved, so the worktree is kept.`;
      throw new TrestleError("over_limit", cause, "Ask the user to move or delete that file.");
    }
    const jobId = basename(copy.root);
    this.store.run("DELETE FROM worktrees WHERE jobId = ?", jobId);
    const shadow = this.checkpoints.shadow(copy.key);
    const index = snapshotIndex(shadow, copy);
    for (const path of [copy.root, join(shadow.folder, "worktrees", jobId), index, `${index}.json`]) {
      rmSync(path, { recursive: true, force: true });
    }
    return saved;
  }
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
