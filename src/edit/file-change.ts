// What a batch or a merge does to one file, before anything is written.

import { readFileSync, readlinkSync } from "node:fs";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import type { Stamp } from "./journal.js";

export interface Content {
  /** For a link, its target. */
  bytes: Buffer;
  mode?: number;
  link?: boolean;
}

export interface FileChange {
  path: ProjectPath;
  stamp: Stamp;
  before?: Content;
  after?: Content;
  /** The change of the file that `after` was renamed from. */
  source?: FileChange;
  /** `after` takes the place of `before` and is no edit of it, so other hard links keep the old content. */
  isAnotherFile?: boolean;
}

/** Undefined for anything but a file or a link. */
export function contentAt(path: string): Content | undefined {
  const stats = entryAt(path);
  if (stats?.isSymbolicLink()) return { bytes: readlinkSync(path, "buffer"), link: true };
  return stats?.isFile() ? { bytes: readFileSync(path), mode: stats.mode & 0o7777 } : undefined;
}

/** Equal for two plans exactly if they do the same to the same files. */
export function planDigest(changes: readonly FileChange[]): string {
  const of = (content?: Content) => content && [digest(content.bytes), content.mode];
  return digest(JSON.stringify(changes.map(({ path, before, after }) => [path.relative, of(before), of(after)])));
}

export function isSame(a?: Content, b?: Content): boolean {
  return a && b ? a.bytes.equals(b.bytes) && a.mode === b.mode && a.link === b.link : a === b;
}

export function withExecutable(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (executable === undefined) return mode;
  const base = mode ?? 0o644;
  return executable ? base | ((base & 0o444) >> 2) : base & ~0o111;
}
