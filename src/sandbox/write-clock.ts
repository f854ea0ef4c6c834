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

  /** `procFolders` is undefined unless every command's processes can be seen, as after one has ended. */
  constructor(
    root: string,
    private readonly procFolders: () => string[] | undefined,
  ) {
    // Other file systems can fill a file without a counted write, by cloning, so there any input or output counts.
    this.counters = statfsSync(root).type === EXT4 ? /^write_bytes: (\d+)/gm : /^(?:.char|write_bytes): (\d+)/gm;
  }

  /** Infinity while the count cannot be had. It only ever grows, so a later reading makes up for a missed one. */
  read(): number {
    const count = this.count() ?? this.count();
    if (count === undefined) return Number.POSITIVE_INFINITY;
    if (count !== this.lastCount) this.lastWrite = Date.now();
    this.lastCount = count;
    return this.lastWrite;
  }

  /** For when a command ends, which takes its count along. */
  advance(): void {
    this.lastWrite = Date.now();
  }

  private count(): number | undefined {
    let sum = 0;
    for (const folder of this.procFolders() ?? [undefined]) {
      const pids = folder ? processIds(folder) : [];
      if (!folder || pids.length === 0) return undefined;
      for (const pid of pids) {
        // One that has just ended may have passed its count to a parent that was read before it.
        const text = readProcessFile(folder, pid, "io");
        if (text === undefined) return undefined;
        for (const [, bytes] of text.matchAll(this.counters)) sum += Number(bytes);
      }
    }
    return this.procFolders() && sum;
  }
}
