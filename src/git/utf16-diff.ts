// Git takes UTF-16 for binary, although Windows tools save scripts, resources and SQL that way. So Trestle compares the texts.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isReadable, readBytes } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import { decode, encodingOf, isBinary } from "../base/text.js";
import type { Project } from "../policy/project.js";
import type { GitOptions } from "./git.js";

export type RunGit = (args: string[], options?: GitOptions) => Promise<string>;

interface BinaryDiff {
  path: string;
  isBinary?: boolean;
  blobs?: string[];
}

/** It judges by the file on disk, since reading the blobs of every changed picture would take a process for each. */
export function isUtf16File({ root }: Project, { path, isBinary }: BinaryDiff): boolean {
  const absolute = join(root, path);
  if (!isBinary || !entryAt(absolute)?.isFile() || !isReadable(absolute)) return false;
  return encodingOf(readBytes(absolute, 0, 2)) !== "utf-8";
}

/** The hunks, and the two texts that they come from. Undefined unless both sides are text. */
export async function diffAsUtf16({ root }: Project, file: BinaryDiff, git: RunGit, context: number) {
  const [before, after] = await Promise.all((file.blobs ?? []).map((id) => bytesOf(id, git, join(root, file.path))));
  if (!before || !after || isBinary(before) || isBinary(after)) return undefined;
  const { diffLines } = await import("../base/line-diff.js");
  const texts = [decode(before), decode(after)] as const;
  const rows = diffLines(...texts, context);
  if (rows.some((row) => row.includes("\0"))) return undefined;
  const encodings = new Set([before, after].filter(({ length }) => length > 0).map(encodingOf));
  return { hunks: rows.join("\n"), texts, encodings: [...encodings].join(" to ") };
}

/** The work tree's side has an id but no blob, so it is read from `onDisk`. A missing side has an id of zeros. */
async function bytesOf(id: string, git: RunGit, onDisk: string): Promise<Buffer | undefined> {
  if (/^0+$/.test(id)) return Buffer.alloc(0);
  const bytes = readFileSync(onDisk);
  const hash = createHash(id.length === 40 ? "sha1" : "sha256").update(`blob ${bytes.length}\0`);
  if (hash.update(bytes).digest("hex") === id) return bytes;
  const blob = await git(["cat-file", "blob", id], { encoding: "latin1" }).catch(() => undefined);
  return blob === undefined ? undefined : Buffer.from(blob, "latin1");
}
