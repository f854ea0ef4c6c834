// Git takes UTF-16 for binary, although Windows tools save scripts, resources and SQL that way. So Trestle compares the texts.

import { createHash } from "node:crypto";
import { join } from "node:path";
import { isReadable, readBytes } from "../base/files.js";
import { filterPaced } from "../base/pacing.js";
import { entryAt } from "../base/paths.js";
import { decode, encodingOf, isBinary } from "../base/text.js";
import type { Project } from "../policy/project.js";
import type { GitOptions } from "./git.js";

const MOST_LOOKS = 50;

export type RunGit = (args: string[], options?: GitOptions) => Promise<string>;

interface BinaryDiff {
  path: string;
  isBinary?: boolean;
  blobs?: string[];
}

/**
 * The files that are worth a look. One that is UTF-16 on disk always is. One that is gone, or is other text now, may
 * have been, and only its blob can tell. That takes a process, so of a thousand deleted pictures only some get one.
 */
export async function mayBeUtf16<File extends BinaryDiff>({ root }: Project, files: File[]): Promise<File[]> {
  let looksLeft = MOST_LOOKS;
  return filterPaced(files, (file) => {
    if (!file.isBinary) return false;
    const start = readIfFile(join(root, file.path), 8000);
    if (start && encodingOf(start) !== "utf-8") return true;
    return !(start && isBinary(start)) && looksLeft-- > 0;
  });
}

/** The hunks, and the two texts that they come from. Undefined unless both sides are text, and one is UTF-16. */
export async function diffAsUtf16({ root }: Project, file: BinaryDiff, git: RunGit, context: number) {
  const [before, after] = await Promise.all((file.blobs ?? []).map((id) => bytesOf(id, git, join(root, file.path))));
  if (!before || !after || isBinary(before) || isBinary(after)) return undefined;
  const encodings = new Set([before, after].filter(({ length }) => length > 0).map(encodingOf));
  if ([...encodings].every((encoding) => encoding === "utf-8")) return undefined;
  const { diffLines } = await import("../base/line-diff.js");
  const texts = [decode(before), decode(after)] as const;
  const rows = diffLines(...texts, context);
  if (rows.some((row) => row.includes("\0"))) return undefined;
  return { hunks: rows.join("\n"), texts, encodings: [...encodings].join(" to ") };
}

/** The work tree's side has an id but no blob, so it is read from `onDisk`. A missing side has an id of zeros. */
async function bytesOf(id: string, git: RunGit, onDisk: string): Promise<Buffer | undefined> {
  if (/^0+$/.test(id)) return Buffer.alloc(0);
  const bytes = readIfFile(onDisk) ?? Buffer.alloc(0);
  const hash = createHash(id.length === 40 ? "sha1" : "sha256").update(`blob ${bytes.length}\0`);
  if (hash.update(bytes).digest("hex") === id) return bytes;
  const blob = await git(["cat-file", "blob", id], { encoding: "latin1" }).catch(() => undefined);
  return blob === undefined ? undefined : Buffer.from(blob, "latin1");
}

function readIfFile(path: string, most = Number.POSITIVE_INFINITY): Buffer | undefined {
  const stats = entryAt(path);
  return stats?.isFile() && isReadable(path) ? readBytes(path, 0, Math.min(stats.size, most)) : undefined;
}
