import { readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import type { Project } from "../policy/project.js";
import type { RunGit } from "./git-view-build.js";
import { coveredPaths } from "./guards.js";
import { isPlainRepository } from "./plain-repository.js";
import { filesIn, type SetAside, unlock } from "./set-aside.js";
import { entriesOf } from "./toolchains.js";
import type { WatchState } from "./watch-records.js";

/** How long after announcing a write Trestle may still be making the file. */
const WRITE_MS = 500;

/**
 * Watches one project, while commands may write to it, for protected files that are new. A sandbox can guard only what
 * exists, so a new one is either the owner's, and guarded from then on, or set aside.
 */
export class NewFiles {
  /** The protected paths and repositories that are not a running command's doing. A link's value is its target. */
  readonly known: Map<string, string>;
  /** The places that git's settings or a protected link name, and that do not exist yet. */
  private readonly awaited: Set<string>;
  private suspected = new Set<string>();
  /** The request for what has been set aside so far. Later files join it, so that the owner decides once. */
  private approvalId?: string;
  private readonly startedAt: number;
  private readonly root: string;
  private readonly locked: string[];
  private readonly covered: Set<string>;

  /** `lastWrite` gives the last time at which a command may have written. `earlier` is a watch to carry on. */
  constructor(
    project: Project,
    private readonly lastWrite: () => Promise<number>,
    private readonly setAside: SetAside,
    private readonly git: RunGit,
    earlier?: WatchState,
  ) {
    this.root = project.root;
    this.startedAt = earlier?.startedAt ?? Date.now();
    this.locked = earlier?.locked ?? project.sensitive.locked;
    this.covered = new Set(earlier?.covered);
    this.known = new Map(earlier?.known);
    this.awaited = new Set(earlier?.awaited);
    if (!earlier) for (const path of this.candidates(project)) this.known.set(path, linkTarget(path));
  }

  get state(): WatchState {
    const { root, startedAt, locked } = this;
    return { root, startedAt, locked, known: [...this.known], awaited: [...this.awaited], covered: [...this.covered] };
  }

  /** For when no command runs any more. One may have hidden a file in a folder by taking away its permissions. */
  async finish(rescan: () => Promise<Project>): Promise<string[]> {
    for (const opened = new Set(this.locked); ; ) {
      const project = await rescan();
      const locked = project.sensitive.locked.filter((path) => !opened.has(path));
      if (locked.length === 0) return this.check(project, true);
      for (const path of locked) {
        opened.add(path);
        if (entryAt(join(this.root, path))?.uid === process.getuid?.()) unlock(join(this.root, path), false);
      }
    }
  }

  /**
   * `project` is scanned afresh. Unless `now` is set, a file is moved when it is seen for the second time, so that a
   * generator can finish writing it. Returns a note on each that was moved.
   */
  async check(project: Project, now: boolean): Promise<string[]> {
    // A write is dated by the reading that first shows it, so the readings must be regular.
    if (!now) await this.lastWrite();
    const candidates = this.candidates(project);
    const isLocked = (path: string) => project.sensitive.locked.some((each) => isInside(path, join(this.root, each)));
    for (const path of this.known.keys()) if (!candidates.has(path) && !isLocked(path)) this.known.delete(path);
    for (const path of coveredPaths(project)) this.covered.add(path);
    const suspected = new Set<string>();
    const made: string[] = [];
    for (const path of candidates) {
      if (this.known.get(path) === linkTarget(path) || isEmpty(path)) continue;
      if (await this.isOwners(project, path)) this.known.set(path, linkTarget(path));
      else if (basename(path) === ".git" && isPlainRepository(path) && !this.uncovers(project, path)) continue;
      else if (!now && !this.suspected.has(path)) suspected.add(path);
      else made.push(path);
    }
    this.suspected = suspected;
    if (!made.some(entryAt)) return [];
    const { id, notes } = this.setAside.take(project, made, this.approvalId);
    this.approvalId = id;
    return notes;
  }

  /** Commands may read a file with secrets if it is tracked, so a repository of their own must not count for that. */
  private uncovers(project: Project, gitFolder: string): boolean {
    const still = new Set(coveredPaths(project));
    const uncovered = [...this.covered].filter((path) => !still.has(path)).map((path) => join(this.root, path));
    return uncovered.some((path) => isInside(path, dirname(gitFolder)) && entryAt(path));
  }

  private candidates({ root, sensitive }: Project): Set<string> {
    const named = [...sensitive.protected, ...sensitive.repositories].map((path) => join(root, path));
    const found = new Set(named.filter(entryAt));
    for (const path of sensitive.aliases.protected.map((alias) => join(root, alias))) {
      if (!entryAt(path)) this.awaited.add(path);
      // It had another role until now, so it is guarded but never moved. The link that gave it this one is.
      else if (!this.awaited.has(path)) this.known.set(path, linkTarget(path));
      if (entryAt(path) && !named.some((other) => other !== path && isInside(path, other))) found.add(path);
    }
    // A link on the way to a protected path makes any folder that place.
    for (const path of [...this.awaited, join(root, ".github", "workflows")].filter(entryAt)) {
      const link = upwards(path).findLast((above) => isInside(above, root) && entryAt(above)?.isSymbolicLink());
      if (link) found.add(link);
    }
    return found;
  }

  private async isOwners(project: Project, path: string): Promise<boolean> {
    if (this.isOwnersWorktree(path)) return true;
    const writes = this.setAside.writesSince(this.startedAt);
    const approved = writes.filter(({ isTrestles }) => isTrestles).map((write) => write.path);
    const times = writes
      .filter((write) => isInside(write.path, project.root) || isInside(project.root, write.path))
      .map(({ time, isTrestles }) => time + (isTrestles ? WRITE_MS : 0));
    const files = filesIn(path).map((file) => ({ file, stats: entryAt(file) }));
    // Read after the files, so that it counts every write that they show.
    const lastWrite = times.reduce((a, b) => Math.max(a, b), await this.lastWrite());
    const doubtful = files.filter(({ file, stats }) => {
      if (approved.some((written) => isInside(file, written))) return false;
      return !stats?.isFile() || stats.birthtimeMs <= lastWrite;
    });
    if (files.length === 0 || hasLockedFolder(path)) return false;
    return doubtful.length === 0 || this.areInIndex(doubtful.map(({ file }) => file));
  }

  /** Whether the project's own repository, which no command can write, lists `path` as the `.git` of a worktree. */
  private isOwnersWorktree(path: string): boolean {
    const ownGit = join(this.root, ".git");
    if (basename(path) !== ".git" || !entryAt(path)?.isFile() || !this.known.has(ownGit)) return false;
    const folder = /^gitdir: (.*)\n$/.exec(readTextIfPossible(path) ?? "")?.[1] ?? "";
    const isListed = dirname(folder) === join(ownGit, "worktrees") && folder === resolve(folder);
    return isListed && readTextIfPossible(join(folder, "gitdir")) === `${path}\n`;
  }

  /** Whether the owner's git put them there, as a checkout or a pull does. No command can change the owner's index. */
  private async areInIndex(files: string[]): Promise<boolean> {
    const worktree = upwards(dirname(files[0] ?? "")).find(
      (folder) => isInside(folder, this.root) && this.isOwnersWorktree(join(folder, ".git")),
    );
    const root = worktree ?? this.root;
    const ownGit = join(this.root, ".git");
    if (files.length > 200 || (entryAt(ownGit) && !this.known.has(ownGit))) return false;
    if (!files.every((file) => entryAt(file)?.isFile() && !file.includes("/.git/"))) return false;
    const paths = files.map((file) => pathFrom(root, file));
    try {
      const staged = (await this.git(root, ["--literal-pathspecs", "ls-files", "--stage", "-z", "--", ...paths])).split(
        "\0",
      );
      const ids = (await this.git(root, ["hash-object", "--no-filters", "--", ...paths])).split("\n");
      return paths.every((path, index) => staged.some((entry) => entry.endsWith(` ${ids[index]} 0\t${path}`)));
    } catch {
      return false;
    }
  }
}

function linkTarget(path: string): string {
  return entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : "";
}

/** It does nothing yet, and whoever made it may still have it open, so it is judged once it has content. */
function isEmpty(path: string): boolean {
  return !hasLockedFolder(path) && filesIn(path).every((file) => entryAt(file)?.isFile() && entryAt(file)?.size === 0);
}

/** What cannot be listed may hold anything. */
function hasLockedFolder(path: string): boolean {
  const stats = entryAt(path);
  if (!stats?.isDirectory()) return false;
  return (stats.mode & 0o500) !== 0o500 || entriesOf(path).some(({ name }) => hasLockedFolder(join(path, name)));
}
