import fs from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { writeWhole } from "../base/files.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import { forEachPaced, removeFolder } from "../base/pacing.js";
import { isInside, pathFrom, upwards } from "../base/paths.js";
import { STAGING_PREFIX } from "../policy/names.js";
import { commonFolder, type Placement, place, removeIfEmpty, stage, undo, type Write } from "./journal-files.js";

export { type Stamp, stampOf, type Write } from "./journal-files.js";

/** Hears which paths Trestle itself is about to write, so that they are not taken for a command's doing. */
export interface WriteListener {
  expectWrites(paths: readonly string[]): void;
}

/** A journal file. With no steps, there is nothing to undo and only `staging` to remove. */
interface Batch {
  version: 1;
  staging: string;
  steps: Placement[];
}

/**
 * Changes many files or none. New contents are staged beside them, old files are kept aside rather than overwritten,
 * and a journal in Trestle's home says how to move them back, after an error and after a crash alike.
 */
export class Journal {
  /** The names of the journal files that this process is at work on. */
  private readonly writing = new Set<string>();

  constructor(
    private readonly home: Home,
    private readonly locks: Locks,
    private readonly log: Log,
    private readonly listener: WriteListener,
  ) {}

  /** `root` bounds the removal of folders that the batch leaves empty. The caller has the project to itself. */
  async write(root: string, writes: readonly Write[]): Promise<void> {
    // Deleting comes first: a file may give way to a folder of its name, or the reverse.
    const ordered = writes.toSorted((a, b) => Number(Boolean(a.content)) - Number(Boolean(b.content)));
    await this.recover();
    if (ordered.length === 0) return;
    this.listener.expectWrites(ordered.map(({ path }) => path));
    const id = newId("batch");
    // The name says whose batch it is, so that no other process takes it for one that was killed.
    const name = `${id}.${this.locks.lease}`;
    const file = this.home.path("journal", name);
    const staging = join(commonFolder(ordered.map(({ path }) => path)), STAGING_PREFIX + id);
    const steps: Placement[] = [];
    const copies = new Map<string, string>();
    let failedAt = "";
    const at = <T>(path: string, work: () => T) => {
      failedAt = path;
      return work();
    };
    this.writing.add(name);
    try {
      at(file, () => record(file, { version: 1, staging, steps: [] }));
      at(dirname(staging), () => fs.mkdirSync(staging, { mode: 0o700 }));
      await forEachPaced(ordered, (write, index) =>
        steps.push(at(write.path, () => stage(write, staging, index, copies))),
      );
      at(file, () => record(file, { version: 1, staging, steps }));
      await forEachPaced(ordered, (write, index) => at(write.path, () => place(write, steps[index], staging, index)));
      at(file, () => record(file, { version: 1, staging, steps: [] }));
    } catch (error) {
      await this.undo(name);
      const shown =
        failedAt === root ? "the project's folder" : isInside(failedAt, root) ? pathFrom(root, failedAt) : failedAt;
      throw explained(error, shown, !fs.existsSync(file));
    }
    await this.undo(name);
    const emptied = new Set(ordered.filter(({ content }) => !content).map(({ path }) => dirname(path)));
    await forEachPaced(emptied, (each) =>
      removeIfEmpty(upwards(each).filter((folder) => isInside(dirname(folder), root))),
    );
  }

  /** Undoes the batches that nobody is at work on. It never waits for one that is being written. */
  async recover(): Promise<void> {
    const abandoned = () =>
      fs.readdirSync(this.home.path("journal")).filter((name) => {
        const [id, lease = ""] = name.split(".");
        if (this.writing.has(`${id}.${lease}`)) return false;
        return !lease.startsWith("lease_") || lease === this.locks.lease || !this.locks.isAlive(lease);
      });
    if (abandoned().length === 0) return;
    await this.locks.withLock("journal", async () => {
      for (const name of abandoned()) await this.undo(name);
    });
  }

  /** Puts back whatever the journal file still lists, and removes it. */
  private async undo(name: string): Promise<void> {
    const file = this.home.path("journal", name);
    try {
      if (!name.endsWith(".new") && fs.existsSync(file)) {
        const batch: Batch = JSON.parse(fs.readFileSync(file, "utf8"));
        // The project's disk is not mounted; the batch waits for it.
        if (batch.steps.length > 0 && !fs.existsSync(dirname(batch.staging))) return;
        await forEachPaced([...batch.steps.entries()].reverse(), ([index, step]) => undo(step, batch.staging, index));
        if (batch.steps.length > 0) record(file, { ...batch, steps: [] });
        await removeFolder(batch.staging);
      }
      for (const each of [file, `${file}.new`]) fs.rmSync(each, { force: true });
    } catch (error) {
      this.log.write("a batch could not be undone yet", error);
    } finally {
      this.writing.delete(name);
    }
  }
}

/** Node's own message names the staging folder, which means nothing to the reader. */
function explained(error: unknown, name: string, isUndone: boolean): unknown {
  if (!(error instanceof Error)) return error;
  const state = isUndone ? "Nothing was written." : "What was written is undone at the next edit or start.";
  const explain = (reason?: string) => `Could not write to ${name} (${reason}). ${state}`;
  if (error instanceof TrestleError) return error.withReason(explain(error.reason));
  error.message = explain(error.message.split(",", 1)[0]);
  return error;
}

function record(file: string, batch: Batch): void {
  writeWhole(file, JSON.stringify(batch), { flush: true });
}
