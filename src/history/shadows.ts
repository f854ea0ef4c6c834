import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { readBytes } from "../base/files.js";
import type { Home } from "../base/home.js";
import { digest, newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import type { Git } from "../git/git.js";
import { type Project, projectKey } from "../policy/project.js";
import { Shadow } from "./shadow.js";

/** The tables whose rows go with a project when its folder moves. */
const MOVED_TABLES = [
  ...["histories", "checkpoints", "session_checkpoints", "steps"],
  ...["worktrees", "jobs", "threads", "sessions", "audit"],
];

interface History {
  /** The name of the shadow's folder. */
  key: string;
  project: string;
  /** Stays the same when the project's folder is renamed, or moved on its disk. */
  inode: string;
  /** Stays the same when it is moved to another disk. */
  signature: string;
}

type Folder = Pick<Project, "root" | "origin">;

/** Finds each project's shadow. A history belongs to the folder and not to its path, so it follows a move. */
export class Shadows {
  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly home: Home,
    private readonly git: Git,
  ) {}

  of({ root, origin }: Folder): Shadow {
    return new Shadow(this.git, this.home.path("checkpoints", this.keyOf(origin?.root ?? root)));
  }

  /** Runs `work` as the only one to change this project's history. */
  withLock<T>(project: Folder, work: (shadow: Shadow) => Promise<T>): Promise<T> {
    const { root } = project.origin ?? project;
    const key = this.keyOf(root);
    return this.locks.withLock(`shadow-${key}`, async () => {
      const shadow = this.of(project);
      await shadow.create();
      const result = await work(shadow);
      try {
        const signature = signatureOf(root);
        if (signature)
          this.store.run("UPDATE histories SET signature = ?1 WHERE key = ?2 AND signature != ?1", signature, key);
      } catch {
        // The work may have changed files, and its caller must hear so even if the store is full or damaged.
      }
      return result;
    });
  }

  has(root: string): boolean {
    return Boolean(this.store.get("SELECT 1 FROM checkpoints WHERE project = ? LIMIT 1", root));
  }

  /** Brings the history of a folder that has moved to `root` there. Whoever reads rows by path calls this first. */
  follow(root: string): void {
    this.keyOf(root);
  }

  private keyOf(root: string): string {
    const inode = inodeOf(root);
    const here = () => this.store.get<History>("SELECT * FROM histories WHERE project = ?", root);
    const known = here();
    if (known && (known.inode === inode || !inode)) return known.key;
    return this.store.transaction(() => {
      const moved = inode ? this.movedTo(root, inode) : undefined;
      const old = here();
      if (old && old.inode !== inode) {
        // Another folder has taken the path. If the old one is gone, as after a new clone, its history stays here.
        const renamed = siblingWith(root, old.inode) ?? (moved && `${root} (${old.key})`);
        if (renamed) this.move(root, renamed);
      }
      if (moved) this.move(moved.project, root);
      const isTaken = this.store.get("SELECT 1 FROM histories WHERE key = ?", projectKey(root));
      const key = here()?.key ?? (isTaken ? newId(projectKey(root)) : projectKey(root));
      this.store.insert("histories", { key, project: root, inode, signature: signatureOf(root) });
      return key;
    });
  }

  private movedTo(root: string, inode: string): History | undefined {
    const sql = "SELECT * FROM histories WHERE project != ? AND (inode = ? OR (signature = ? AND signature != ''))";
    const candidates = this.store.all<History>(sql, root, inode, signatureOf(root));
    // A copy has the signature too, so that counts only once the original is gone.
    const gone = candidates.filter(({ project }) => !existsSync(project));
    const renamed = candidates.find((each) => each.inode === inode && inodeOf(each.project) !== inode);
    const isNew = !this.store.get("SELECT 1 FROM histories WHERE project = ?", root);
    return renamed ?? (isNew && gone.length === 1 ? gone[0] : undefined);
  }

  private move(from: string, to: string): void {
    // A history that had been started at the new place gives way, and is kept under another name.
    const other = this.store.get<History>("SELECT * FROM histories WHERE project = ?", to);
    if (other) this.move(to, `${to} (${other.key})`);
    for (const table of MOVED_TABLES) this.store.run(`UPDATE ${table} SET project = ? WHERE project = ?`, to, from);
  }
}

/** With the time of its making, since a file system gives a deleted folder's number to the next. Empty if there is none. */
function inodeOf(folder: string): string {
  const stats = entryAt(folder)?.isDirectory() ? statSync(folder, { bigint: true }) : undefined;
  return stats ? `${stats.ino}:${stats.birthtimeNs}` : "";
}

function siblingWith(root: string, inode: string): string | undefined {
  const siblings = inode ? readdirSync(dirname(root)).map((name) => join(dirname(root), name)) : [];
  return siblings.find((folder) => inodeOf(folder) === inode);
}

/** The first line of a repository's reflog tells one clone from another. Other folders are known by their top files. */
function signatureOf(root: string): string {
  const reflog = join(root, ".git", "logs", "HEAD");
  if (entryAt(reflog)?.isFile()) return digest(readBytes(reflog, 0, 1000).toString().split("\n", 1)[0] ?? "");
  const entries = (existsSync(root) ? readdirSync(root).sort().slice(0, 50) : []).map((name) => {
    const stats = entryAt(join(root, name));
    return stats?.isFile() ? [name, stats.size, Math.floor(stats.mtimeMs / 2000)] : [name];
  });
  return entries.some(({ length }) => length > 1) ? digest(JSON.stringify(entries)) : "";
}
