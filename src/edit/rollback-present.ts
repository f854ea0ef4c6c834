// The files that a rollback would replace, as they are now.

import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { isReadable, realEntries } from "../base/files.js";
import { forEachPaced } from "../base/pacing.js";
import { entryAt, foldersOver, pathFrom, realPath } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { shownPath } from "../git/git.js";
import type { Shadow } from "../history/shadow.js";
import { saveFiles } from "../history/state.js";
import type { Version } from "../history/version.js";
import { fold } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { type Stamp, stampOf } from "./journal.js";

/** Each file is stamped before it is saved, so a later change stops the batch. */
export class Present {
  readonly stamps = new Map<string, Stamp>();
  readonly versions = new Map<string, Version>();

  constructor(
    private readonly project: Project,
    private readonly shadow: Shadow,
  ) {}

  async save(paths: Iterable<string>): Promise<void> {
    const { root } = this.project;
    const look = realEntries(root);
    const fresh = new Set([...paths].filter((path) => !this.stamps.has(path)));
    for (const path of otherSpellings(root, [...this.stamps.keys(), ...fresh])) {
      if (fresh.delete(path)) this.stamps.set(path, null);
    }
    await forEachPaced(fresh, (path) => {
      const stats = look(path);
      const isSavable = stats
        ? stats.isDirectory() || stats.isSymbolicLink() || (stats.isFile() && isReadable(join(root, path)))
        : !path.includes("\uFFFD");
      if (!isSavable) throw obstacle(path, "it is unreadable or no ordinary file, so it cannot be saved first");
      this.stamps.set(path, stats ? stampOf(join(root, path)) : null);
    });
    for (const [path, version] of await saveFiles(this.shadow, root, fresh)) this.versions.set(path, version);
  }
}

/** Where the file system ignores case, the name that a file had before a rename still leads to it. */
function otherSpellings(root: string, paths: readonly string[]): string[] {
  const spellings = new Map<string, string[]>();
  for (const path of paths) spellings.set(fold(path), [...(spellings.get(fold(path)) ?? []), path]);
  return [...spellings.values()]
    .filter((alike) => alike.length > 1)
    .flatMap((alike) =>
      alike.filter((path) => {
        const stored = entryAt(join(root, path))?.isFile() ? pathFrom(root, realPath(join(root, path))) : path;
        return stored !== path && alike.includes(stored);
      }),
    );
}

/** The files in a folder that must become a file, and those that stand where a folder must, unless they go anyway. */
export async function inTheWay(project: Project, versions: ReadonlyMap<string, Version | undefined>) {
  const look = realEntries(project.root);
  const within = (path: string): string[] =>
    look(path)?.isDirectory() && !project.files.isPrivate(`${path}/`)
      ? readdirSync(join(project.root, path)).flatMap((name) => within(`${path}/${name}`))
      : [path];
  const found: string[][] = [];
  await forEachPaced(versions, ([path, version]) => {
    const stats = version && look(path);
    if (stats) found.push(stats.isDirectory() ? within(path) : []);
    else if (version) found.push(foldersOver(path).filter((folder) => look(folder)?.isDirectory() === false));
  });
  return [...new Set(found.flat())].filter((path) => !versions.has(path) || versions.get(path));
}

export function obstacle(path: string, why: string): TrestleError {
  const cause = `${shownPath(path)} is in the way: ${why}. Nothing was changed.`;
  return new TrestleError("conflict", cause, askUser("move it away, then roll back again."));
}

/** The project's files that another process has open or mapped for writing. Only Linux tells. */
export async function openForWriting({ root }: Project): Promise<Set<string>> {
  const open = new Set<string>();
  const all = platform.hasProc ? readdirSync("/proc") : [];
  const pids = all.filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
  await forEachPaced(pids, (pid) => {
    for (const fd of unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      const target = unlessGone(() => readlinkSync(link));
      // The link's own permissions say how the file was opened.
      if (target?.startsWith(`${root}/`) && unlessGone(() => lstatSync(link).mode & 0o200)) {
        open.add(target.slice(root.length + 1));
      }
    }
    // A memory map outlasts the descriptor that it was made from.
    const maps = unlessGone(() => readFileSync(`/proc/${pid}/maps`, "utf8")) ?? "";
    for (const [, target = ""] of maps.includes(root) ? maps.matchAll(/^\S+ .w.s [^/\n]*(\/.*)$/gm) : []) {
      if (target.startsWith(`${root}/`)) open.add(target.slice(root.length + 1));
    }
  });
  return open;
}

/** A process may end or close a file at any moment, and another user's cannot be looked at. */
function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
