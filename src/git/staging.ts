// A commit stages its files first. If it then fails, or Trestle is killed, they must not pass for the user's staged work.

import { cpSync, existsSync, linkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { moveFile } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import { asRecords, records } from "./git.js";
import type { Repository } from "./repositories.js";

/** Both are in the git folder only while a commit is under way, or after one that was killed. */
const NOTE = "TRESTLE_COMMIT";
const OLD_INDEX = "TRESTLE_INDEX";

export interface Staging {
  /** Puts the whole index back as it was. It moves a file and writes nothing, so it works on a full disk. */
  undo(): void;
  end(): void;
}

/** Notes that `paths`, given from the repository's top, are about to be staged on `head`. */
export function beginStaging({ gitFolder }: Repository, head: string | undefined, paths: readonly string[]): Staging {
  const [index, old, note] = [join(gitFolder, "index"), join(gitFolder, OLD_INDEX), join(gitFolder, NOTE)];
  const end = () => {
    for (const file of [old, note]) rmSync(file, { force: true });
  };
  const before = entryAt(index);
  try {
    end();
    writeFileSync(note, asRecords([head ?? "", ...paths]));
    if (before) keepAs(index, old);
  } catch (error) {
    end();
    throw error;
  }

  const undo = () => {
    const now = entryAt(index);
    if (now?.ino === before?.ino && now?.mtimeMs === before?.mtimeMs) return;
    // This is git's own lock, and it fails if git holds it.
    writeFileSync(`${index}.lock`, "", { flag: "wx" });
    try {
      if (before) moveFile(old, index);
      else rmSync(index);
    } finally {
      rmSync(`${index}.lock`);
    }
  };
  return { undo, end };
}

/** The paths that a commit had set out to stage when it was killed, if nothing has been committed since. */
export async function interruptedStaging(repository: Repository): Promise<Set<string>> {
  const note = join(repository.gitFolder, NOTE);
  if (!existsSync(note)) return new Set();
  const [head, ...paths] = records(readSmallText(note, 2 ** 28) ?? "");
  return new Set(head === ((await repository.head()) ?? "") ? paths : []);
}

/** Git replaces its index and never rewrites it, so a second name keeps it. Git relies on its time of change. */
function keepAs(index: string, name: string): void {
  try {
    linkSync(index, name);
  } catch {
    // Some file systems have no hard links.
    cpSync(index, name, { preserveTimestamps: true });
  }
}
