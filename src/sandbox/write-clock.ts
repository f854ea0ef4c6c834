import { readFileSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "./toolchains.js";

const EXT4 = 0xef53;

export function processIds(procFolder: string): string[] {
  return entriesOf(procFolder).flatMap(({ name }) => (/^\d+$/.test(name) ? name : []));
}

/** Undefined if the process has ended, or hides the file. */
export function readProcessFile(procFolder: string, pid: string, name: string): string | undefined {
  try {
    return readFileSync(join(procFolder, pid, name), "utf8");
  } catch {
    return undefined;
  }
}

/**
 * The last time at which a project's commands may have written to a file. Linux does not say who made a file, but it
 * counts each process's writes, those of its ended children included. A file that was made and filled while that count
 * stood still is not theirs.
 */
export class WriteClock {
  private lastWrite = Date.now();
  private lastCount?: number;
  private readonly counters: RegExp;

  /** `procFolders` is undefined where processes cannot be seen. */
  constructor(
    root: string,
    private readonly procFolders: () => string[] | undefined,
  ) {
    // Other file systems can fill a file without a counted write, by cloning, so there any input or output counts.
    this.counters = statfsSync(root).type === EXT4 ? /^write_bytes: (\d+)/gm : /^(?:.char|write_bytes): (\d+)/gm;
  }

  read(): number {
    const count = this.count();
    if (count !== this.lastCount) this.lastWrite = Date.now();
    this.lastCount = count;
    return this.lastWrite;
  }

  /** For when a command ends, which takes its count along. */
  advance(): void {
    this.lastWrite = Date.now();
  }

  /** NaN, which equals no earlier count, if any of it is unknown. */
  private count(): number {
    let sum = 0;
    const folders = this.procFolders();
    for (const folder of folders ?? []) {
      const pids = processIds(folder);
      if (pids.length === 0) return Number.NaN;
      for (const pid of pids) {
        const text = readProcessFile(folder, pid, "io");
        // One that has just ended is in its parent's count by the next reading at the latest.
        if (text === undefined && readProcessFile(folder, pid, "cmdline")) return Number.NaN;
        for (const [, bytes] of text?.matchAll(this.counters) ?? []) sum += Number(bytes);
      }
    }
    return folders ? sum : Number.NaN;
  }
}
