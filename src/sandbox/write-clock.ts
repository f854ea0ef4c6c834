import { statfsSync } from "node:fs";
import { join } from "node:path";
import { processFolders, readProcessFile } from "./process-tree.js";

const EXT4 = 0xef53;

/** The processes of a sandbox's commands. */
export interface Processes {
  /** Each one's folder in /proc. */
  folders: string[];
  /** Rises by at least one for each process that a command starts. */
  started: number;
  /** `started` counts other processes too. In return, no command can come and go unseen between two readings. */
  isShared?: boolean;
}

interface Reading {
  /** Changes when any thread runs. Undefined if one is running now. */
  activity?: string;
  written: number;
  /** NaN if a process started during the reading. */
  ended: number;
  /** For each process, a figure that rises only when it reaps a child. */
  reaped: Map<string, string>;
}

/**
 * The last time at which a sandbox's commands may have written to a file. Linux does not say who made a file, but it
 * counts each process's writes. A file that was made and filled while that count stood still is not theirs.
 */
export class WriteClock {
  private lastWrite = Date.now();
  private last?: Reading;
  /** Other file systems can fill a file without a counted write, by cloning, so there it counts to have run at all. */
  private readonly countsWrites: boolean;

  /** `processes` gives undefined if they cannot all be seen. */
  constructor(
    roots: readonly string[],
    private readonly processes: () => Promise<Processes | undefined>,
  ) {
    this.countsWrites = roots.every((root) => statfsSync(root).type === EXT4);
  }

  async read(): Promise<number> {
    const reading = (await this.take()) ?? (await this.take());
    if (!reading || !this.last || this.mayHaveWritten(this.last, reading)) this.lastWrite = Date.now();
    this.last = reading;
    return this.lastWrite;
  }

  private mayHaveWritten(before: Reading, now: Reading): boolean {
    if (now.activity !== undefined && now.activity === before.activity) return false;
    // A process passes its count to the parent that reaps it. One that is never reaped takes it along.
    const reapers = [...now.reaped].filter(([folder, figure]) => (before.reaped.get(folder) ?? figure) !== figure);
    return !this.countsWrites || now.written !== before.written || now.ended - before.ended !== reapers.length;
  }

  private async take(): Promise<Reading | undefined> {
    const before = await this.processes();
    if (!before) return undefined;
    const reaped = new Map<string, string>();
    let [written, threads] = [0, ""];
    for (const folder of before.folders) {
      const [io, stat] = [readProcessFile(folder, "io"), readProcessFile(folder, "stat")];
      if (!io || !stat) return undefined;
      written += Number(/^write_bytes: (\d+)/m.exec(io)?.[1]);
      // This field, cminflt, counts the page faults of reaped children.
      reaped.set(folder, stat.slice(stat.lastIndexOf(")")).split(" ")[9] ?? "");
      for (const thread of processFolders(join(folder, "task"))) threads += readProcessFile(thread, "status");
    }
    const after = await this.processes();
    if (!after || String(after.folders) !== String(before.folders)) return undefined;
    const ended = after.started === before.started ? after.started - after.folders.length : Number.NaN;
    const activity = /^State:\t[RD]/m.test(threads) ? undefined : `${after.isShared || after.started} ${threads}`;
    return { activity, written, ended, reaped };
  }
}
