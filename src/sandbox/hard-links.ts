import { constants, copyFileSync, rmSync, type Stats, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { moveFile } from "../base/files.js";
import { newId } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { isInternalName, STAGING_PREFIX } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { entriesOf } from "./toolchains.js";

/** Beyond this many, as in a tree that a backup tool has linked, files are copied rather than mounted one by one. */
const MOST_MOUNTED = 100;
const MOST_REMEMBERED = 100_000;

interface Listing {
  changedAt: number | undefined;
  folders: string[];
  linked: string[];
}

/** Keeps a write to a project's file from changing a file outside it that is the same inode. */
export class HardLinks {
  private readonly listings = new Map<string, Listing>();
  /** Installed packages are too many to look over before each command, and an install changes their top folders. */
  private readonly installs = new Map<string, string>();
  private readonly dueAt = new Map<string, number>();

  /** Gives installed packages copies of their own, and returns the other such files, which must be read-only. */
  async separate({ root, sensitive }: Project): Promise<string[]> {
    if (this.listings.size > MOST_REMEMBERED) for (const map of [this.listings, this.installs, this.dueAt]) map.clear();
    const packages = new Set(sensitive.dependencies.map((path) => join(root, path)));
    for (const folder of packages) {
      const stamp = () => [".", ".pnpm", ".bun"].map((name) => statsOf(join(folder, name))?.ctimeMs).join();
      if (this.installs.get(folder) === stamp()) continue;
      await replaceWithCopies(await this.leadingOutside(folder, new Set(), false));
      this.installs.set(folder, stamp());
    }
    // A new link from outside changes no folder here, so all files are looked at again as often as that stays cheap.
    const startedAt = performance.now();
    const isWhole = startedAt > (this.dueAt.get(root) ?? 0);
    const own = await this.leadingOutside(root, packages, isWhole);
    if (isWhole) this.dueAt.set(root, startedAt + 100 * (performance.now() - startedAt));
    if (own.length <= MOST_MOUNTED) return own;
    await replaceWithCopies(own);
    return [];
  }

  /** The files under `top` that have more names than are found there. */
  private async leadingOutside(top: string, skipped: ReadonlySet<string>, isWhole: boolean): Promise<string[]> {
    const byInode = new Map<string, { names: number; paths: string[] }>();
    const folders = [top];
    for (const [index, folder] of folders.entries()) {
      if (isWhole) this.listings.delete(folder);
      const listing = this.list(folder);
      folders.push(...listing.folders.filter((path) => !skipped.has(path)));
      for (const path of listing.linked) {
        const { dev, ino, nlink = 0 } = statsOf(path) ?? {};
        byInode.set(`${dev} ${ino}`, { names: nlink, paths: [...(byInode.get(`${dev} ${ino}`)?.paths ?? []), path] });
      }
      if (index % 500 === 499) await yieldToEvents();
    }
    return [...byInode.values()].flatMap(({ names, paths }) => (names > paths.length ? paths : []));
  }

  private list(folder: string): Listing {
    const changedAt = statsOf(folder)?.ctimeMs;
    const known = this.listings.get(folder);
    if (known?.changedAt !== undefined && known.changedAt === changedAt) return known;
    // A folder's time is coarse, so one that has only just changed may change again unnoticed.
    const listing: Listing = {
      changedAt: Date.now() - (changedAt ?? 0) > 20 ? changedAt : undefined,
      folders: [],
      linked: [],
    };
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory() && !isInternalName(entry.name)) listing.folders.push(path);
      else if (entry.isFile() && (statsOf(path)?.nlink ?? 0) > 1) listing.linked.push(path);
    }
    this.listings.set(folder, listing);
    return listing;
  }
}

async function replaceWithCopies(paths: string[]): Promise<void> {
  for (const [index, path] of paths.entries()) {
    const before = statsOf(path);
    if (!before?.isFile()) continue;
    const copy = join(dirname(path), newId(`${STAGING_PREFIX}copy`));
    try {
      copyFileSync(path, copy, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      utimesSync(copy, before.atimeMs / 1000, before.mtimeMs / 1000);
      // A save in the meantime must not be undone.
      if (statsOf(path)?.mtimeMs === before.mtimeMs) moveFile(copy, path);
    } finally {
      rmSync(copy, { force: true });
    }
    if (index % 100 === 99) await yieldToEvents();
  }
}

function statsOf(path: string): Stats | undefined {
  try {
    return entryAt(path);
  } catch {
    return undefined;
  }
}
