// What a journalled batch does to one file: stage its new content, put that in place, or put the old back.

import fs from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { moveFile } from "../base/files.js";
import { newId } from "../base/ids.js";
import { entryAt, isInside, realPath, upwards } from "../base/paths.js";
import { copyAttributes } from "./attributes.js";

/** Tells one state of a file from another; null for no file. */
export type Stamp = string | null;

export interface Write {
  path: string;
  /** What must be there still. */
  expected: Stamp;
  /** The new bytes, a link's target, a file or link to copy, or a file that the batch deletes. Nothing deletes. */
  content?: Buffer | { linkTo: Buffer } | { copyOf: string } | { movedFrom: string };
  mode?: number;
  /** The old name of a file that is renamed and changed. It passes on its owner and its attributes. */
  renamedFrom?: string;
  /** The old file's other hard links are not to get the new bytes. */
  isAnotherFile?: boolean;
}

export interface Placement {
  path: string;
  /** The staged file's stamp, which it keeps when it is moved into place. */
  placed: Stamp;
  /** The file has other hard links, so it is rewritten where it is. */
  inPlace: boolean;
  /** The folders to make for it, deepest first. */
  folders: string[];
}

export function stampOf(path: string): Stamp {
  const stats = entryAt(path);
  return stats && !stats.isDirectory() ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : null;
}

/** Staging near the files keeps it on their file system, where a move is atomic. */
export function commonFolder(paths: string[]): string {
  const holdsAll = (folder: string) => paths.every((path) => path !== folder && isInside(path, folder));
  return upwards(dirname(paths[0] ?? "")).find((folder) => holdsAll(folder) && isRealFolder(folder)) ?? "";
}

function isRealFolder(path: string): boolean {
  return Boolean(entryAt(path)?.isDirectory()) && realPath(path) === path;
}

/** `copies` says where the batch has staged each `copyOf`. Writes that share one become hard links. */
export function stage(
  { path, content, mode, renamedFrom, isAnotherFile }: Write,
  staging: string,
  index: number,
  copies: Map<string, string>,
): Placement {
  if (!content) return { path, placed: null, inPlace: false, folders: [] };
  const staged = join(staging, `new-${index}`);
  const old = entryAt(path);
  if (Buffer.isBuffer(content)) fs.writeFileSync(staged, content, { flush: true });
  else if ("linkTo" in content) fs.symlinkSync(content.linkTo, staged);
  else if ("movedFrom" in content) hardLink(content.movedFrom, staged, fs.copyFileSync);
  else if (entryAt(content.copyOf)?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(content.copyOf), staged);
  else {
    const first = copies.get(content.copyOf);
    if (first) hardLink(first, staged, fs.copyFileSync);
    else fs.copyFileSync(content.copyOf, staged, fs.constants.COPYFILE_FICLONE);
    copies.set(content.copyOf, staged);
  }
  if (!("movedFrom" in content)) inherit(staged, renamedFrom ?? path);
  const made = entryAt(staged);
  // Only its owner may set the mode of a moved file, even to what it is.
  if (mode !== undefined && made?.isFile() && (made.mode & 0o7777) !== mode) fs.chmodSync(staged, mode);

  const inPlace = Boolean(Buffer.isBuffer(content) && !isAnotherFile && old?.isFile() && old.nlink > 1);
  const above = upwards(dirname(path));
  return { path, placed: stampOf(staged), inPlace, folders: above.slice(0, above.findIndex(isRealFolder)) };
}

function inherit(staged: string, from: string): void {
  const old = entryAt(from);
  if (!old?.isFile()) return;
  keepOwners(staged, old);
  if (entryAt(staged)?.isFile()) copyAttributes(from, staged);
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

export function place(
  { path, expected, content }: Write,
  step: Placement | undefined,
  staging: string,
  index: number,
): void {
  const refuse = (cause: string) => new TrestleError("stale_edit", cause, "Look at it again, then retry.");
  if (realPath(dirname(path)) !== dirname(path)) throw refuse("it now lies behind a link");
  const expect = (stamp: Stamp) => {
    if (stampOf(path) !== stamp) throw refuse("something else has just changed it");
  };
  expect(expected);
  const old = entryAt(path);
  const holdsFiles = () => fs.readdirSync(path, { recursive: true, withFileTypes: true }).some((e) => !e.isDirectory());
  if (old?.isDirectory() && holdsFiles()) throw refuse("it is a folder that holds files");

  const [aside, staged] = [join(staging, `old-${index}`), join(staging, `new-${index}`)];
  if (step?.inPlace && old) {
    // The copy gets its name only once it is whole.
    fs.writeFileSync(`${aside}.part`, fs.readFileSync(path), { flush: true });
    fs.chmodSync(`${aside}.part`, old.mode);
    moveFile(`${aside}.part`, aside);
    rewrite(path, staged);
    return;
  }
  if (content) fs.mkdirSync(dirname(path), { recursive: true });
  // With a second name for the old file, a watcher or a build never finds the path empty.
  const moveAside = () => moveFile(path, aside, () => expect(expected));
  if (content && old?.isFile()) hardLink(path, aside, moveAside);
  else if (old) moveAside();
  if (content) moveFile(staged, path, () => entryAt(path) && expect(expected));
}

/** Gives the file at `path` the bytes and the mode of `model`. */
function rewrite(path: string, model: string): void {
  const { mode } = fs.statSync(model);
  const bytes = fs.readFileSync(model);
  if (!bytes.equals(fs.readFileSync(path))) fs.writeFileSync(path, bytes, { flush: true });
  if (fs.statSync(path).mode !== mode) fs.chmodSync(path, mode);
}

/** Safe to repeat. A file that someone changed after the crash is left alone, with its old content put beside it. */
export function undo({ path, placed, inPlace, folders }: Placement, staging: string, index: number): void {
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
    moveFile(old, entryAt(path) ? `${path}.${newId("before")}` : path);
  }
  removeIfEmpty(folders);
}

export function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders) {
    try {
      fs.rmdirSync(folder);
    } catch {
      // It holds something, so it stays.
    }
  }
}
