import fs from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { writeWhole } from "../base/files.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { Log } from "../base/log.js";
import { entryAt, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { lines } from "../base/wording.js";
import { STAGING_PREFIX } from "../policy/names.js";

/** Tells one state of a file from another; null for no file. */
export type Stamp = string | null;

export interface Write {
  path: string;
  /** What must be there still. */
  expected: Stamp;
  /** The new bytes, a link's target, a file or link to copy, or a file that the batch deletes. Nothing deletes. */
  content?: Buffer | { linkTo: Buffer } | { copyOf: string } | { movedFrom: string };
  mode?: number;
  /** The old file's other hard links are not to get the new bytes. */
  isAnotherFile?: boolean;
}

/** Hears which paths Trestle itself is about to write, so that they are not taken for a command's doing. */
export interface WriteListener {
  expectWrites(paths: readonly string[]): void;
}

interface Step {
  path: string;
  /** The staged file's stamp, which it keeps when it is moved into place. */
  placed: Stamp;
  /** The file has other hard links, so it is rewritten where it is. */
  inPlace: boolean;
  /** The folders to make for it, deepest first. */
  folders: string[];
}

/** A journal file. With no steps, there is nothing to undo and only `staging` to remove. */
interface Batch {
  version: 1;
  staging: string;
  steps: Step[];
}

export function stampOf(path: string): Stamp {
  const stats = entryAt(path);
  return stats && !stats.isDirectory() ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : null;
}

/**
 * Changes many files or none. New contents are staged beside them, old files are kept aside rather than overwritten,
 * and a journal in Trestle's home says how to move them back, after an error and after a crash alike.
 */
export class Journal {
  constructor(
    private readonly home: Home,
    private readonly locks: Locks,
    private readonly log: Log,
    private readonly listener: WriteListener,
  ) {}

  /** `root` bounds the removal of folders that the batch leaves empty. */
  write(root: string, writes: readonly Write[]): Promise<void> {
    // Deleting comes first: a file may give way to a folder of its name, or the reverse.
    const ordered = writes.toSorted((a, b) => Number(Boolean(a.content)) - Number(Boolean(b.content)));
    return this.locks.hold("journal", () => {
      this.undoUnfinished();
      if (ordered.length === 0) return;
      this.listener.expectWrites(ordered.map(({ path }) => path));
      const id = newId("batch");
      const file = this.home.path("journal", id);
      const staging = join(commonFolder(ordered.map(({ path }) => path)), STAGING_PREFIX + id);
      let writing = "";
      const at = <T>(path: string, work: () => T) => {
        writing = path;
        return work();
      };
      try {
        at(file, () => record(file, { version: 1, staging, steps: [] }));
        at(dirname(staging), () => fs.mkdirSync(staging, { mode: 0o700 }));
        const steps = ordered.map((write, index) => at(write.path, () => stage(write, staging, index)));
        at(file, () => record(file, { version: 1, staging, steps }));
        for (const [index, write] of ordered.entries())
          at(write.path, () => place(write, steps[index], staging, index));
        at(file, () => record(file, { version: 1, staging, steps: [] }));
      } catch (error) {
        this.undoUnfinished();
        const name =
          writing === root ? "the project's folder" : isInside(writing, root) ? pathFrom(root, writing) : writing;
        throw explained(error, name, !fs.existsSync(file));
      }
      this.undoUnfinished();
      for (const { path, content } of ordered) {
        if (!content) removeIfEmpty(upwards(dirname(path)).filter((folder) => isInside(dirname(folder), root)));
      }
    });
  }

  /** Undoes the batches of processes that died. */
  async recover(): Promise<void> {
    if (fs.readdirSync(this.home.path("journal")).length > 0)
      await this.locks.hold("journal", () => this.undoUnfinished());
  }

  private undoUnfinished(): void {
    for (const name of fs.readdirSync(this.home.path("journal"))) {
      const file = this.home.path("journal", name);
      try {
        if (!name.endsWith(".new")) {
          const batch: Batch = JSON.parse(fs.readFileSync(file, "utf8"));
          // The project's disk is not mounted; the batch waits for it.
          if (batch.steps.length > 0 && !fs.existsSync(dirname(batch.staging))) continue;
          for (const [index, step] of [...batch.steps.entries()].reverse()) undo(step, batch.staging, index);
          if (batch.steps.length > 0) record(file, { ...batch, steps: [] });
          fs.rmSync(batch.staging, { recursive: true, force: true });
        }
        fs.rmSync(file, { force: true });
      } catch (error) {
        this.log.write("a batch could not be undone yet", error);
      }
    }
  }
}

/** Node's own message names the staging folder, which means nothing to the reader. */
function explained(error: unknown, name: string, isUndone: boolean): unknown {
  if (!(error instanceof Error)) return error;
  const [reason, ...next] = error instanceof TrestleError ? error.message.split("\n") : error.message.split(",", 1);
  const state = isUndone ? "Nothing was written." : "What was written is undone at the next edit or start.";
  error.message = lines(`Could not write to ${name} (${reason}). ${state}`, ...next);
  return error;
}

function record(file: string, batch: Batch): void {
  writeWhole(file, JSON.stringify(batch), { flush: true });
}

/** Staging near the files keeps it on their file system, where a move is atomic. */
function commonFolder(paths: string[]): string {
  const holdsAll = (folder: string) => paths.every((path) => isInside(dirname(path), folder));
  return upwards(dirname(paths[0] ?? "")).find((folder) => holdsAll(folder) && isRealFolder(folder)) ?? "";
}

function isRealFolder(path: string): boolean {
  return Boolean(entryAt(path)?.isDirectory()) && realPath(path) === path;
}

function stage({ path, content, mode, isAnotherFile }: Write, staging: string, index: number): Step {
  if (!content) return { path, placed: null, inPlace: false, folders: [] };
  const staged = join(staging, `new-${index}`);
  const old = entryAt(path);
  if (Buffer.isBuffer(content)) fs.writeFileSync(staged, content, { flush: true });
  else if ("linkTo" in content) fs.symlinkSync(content.linkTo, staged);
  else if ("movedFrom" in content) hardLink(content.movedFrom, staged, fs.copyFileSync);
  else if (entryAt(content.copyOf)?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(content.copyOf), staged);
  else fs.copyFileSync(content.copyOf, staged);
  if (old?.isFile()) keepOwners(staged, old);
  const made = entryAt(staged);
  // Only its owner may set the mode of a moved file, even to what it is.
  if (mode !== undefined && made?.isFile() && (made.mode & 0o7777) !== mode) fs.chmodSync(staged, mode);

  const inPlace = Boolean(Buffer.isBuffer(content) && !isAnotherFile && old?.isFile() && old.nlink > 1);
  const above = upwards(dirname(path));
  return { path, placed: stampOf(staged), inPlace, folders: above.slice(0, above.findIndex(isRealFolder)) };
}

function keepOwners(staged: string, { uid, gid }: fs.Stats): void {
  try {
    fs.lchownSync(staged, process.getuid?.() === 0 ? uid : -1, gid);
  } catch {
    // Only root may give a file away, and others only to a group that they are in.
  }
}

/** Some file systems have no hard links. */
function hardLink(from: string, to: string, otherwise: (from: string, to: string) => void): void {
  try {
    fs.linkSync(from, to);
  } catch {
    otherwise(from, to);
  }
}

function place({ path, expected, content }: Write, step: Step | undefined, staging: string, index: number): void {
  const refuse = (cause: string) => new TrestleError("stale_edit", cause, "Look at it again, then retry.");
  if (realPath(dirname(path)) !== dirname(path)) throw refuse("it now lies behind a link");
  if (stampOf(path) !== expected) throw refuse("something else has just changed it");
  const old = entryAt(path);
  const holdsFiles = () => fs.readdirSync(path, { recursive: true, withFileTypes: true }).some((e) => !e.isDirectory());
  if (old?.isDirectory() && holdsFiles()) throw refuse("it is a folder that holds files");

  const [aside, staged] = [join(staging, `old-${index}`), join(staging, `new-${index}`)];
  if (step?.inPlace && old) {
    // The copy gets its name only once it is whole.
    fs.writeFileSync(`${aside}.part`, fs.readFileSync(path), { flush: true });
    fs.chmodSync(`${aside}.part`, old.mode);
    fs.renameSync(`${aside}.part`, aside);
    rewrite(path, staged);
    return;
  }
  if (content) fs.mkdirSync(dirname(path), { recursive: true });
  // With a second name for the old file, a watcher or a build never finds the path empty.
  if (content && old?.isFile()) hardLink(path, aside, fs.renameSync);
  else if (old) fs.renameSync(path, aside);
  if (content) fs.renameSync(staged, path);
}

/** Gives the file at `path` the bytes and the mode of `model`. */
function rewrite(path: string, model: string): void {
  const { mode } = fs.statSync(model);
  const bytes = fs.readFileSync(model);
  if (!bytes.equals(fs.readFileSync(path))) fs.writeFileSync(path, bytes, { flush: true });
  if (fs.statSync(path).mode !== mode) fs.chmodSync(path, mode);
}

/** Safe to repeat. A file that someone changed after the crash is left alone, with its old content put beside it. */
function undo({ path, placed, inPlace, folders }: Step, staging: string, index: number): void {
  const old = join(staging, `old-${index}`);
  if (inPlace && entryAt(old) && entryAt(path)) {
    const now = fs.readFileSync(path);
    const startsAsNow = (file: string) => fs.readFileSync(file).subarray(0, now.length).equals(now);
    if ([old, join(staging, `new-${index}`)].some(startsAsNow)) {
      rewrite(path, old);
      return;
    }
  }
  const stamp = stampOf(path);
  if (stamp !== null && stamp === stampOf(old)) return;
  if (stamp !== null && stamp === placed) fs.unlinkSync(path);
  if (entryAt(old)) {
    if (entryAt(path)?.isDirectory()) removeIfEmpty([path]);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.renameSync(old, entryAt(path) ? `${path}.${newId("before")}` : path);
  }
  removeIfEmpty(folders);
}

function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders) {
    try {
      fs.rmdirSync(folder);
    } catch {
      // It holds something, so it stays.
    }
  }
}
