import { createHash } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { TrestleError } from "../base/errors.js";
import { readBytes } from "../base/files.js";
import { shortHash } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { encodingOf, isBinary } from "../base/text.js";
import { size } from "../base/wording.js";
import { MAX_EDITED_BYTES } from "../edit/planner.js";
import { SECRET_MARGIN } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import { KEY_SPAN } from "../policy/secret-shapes.js";

export function existing(path: ProjectPath): Stats {
  const stats = entryAt(path.absolute);
  if (stats?.isFile() || stats?.isDirectory()) return stats;
  throw stats
    ? new TrestleError("unsupported_file", `${path.relative} is a pipe or a device.`, "Only regular files are read.")
    : new TrestleError("not_found", `${path.relative} does not exist.`, "Find it with list_tree and a glob.");
}

export function regularFile(path: ProjectPath): Stats {
  const stats = existing(path);
  if (stats.isFile()) return stats;
  throw new TrestleError("unsupported_file", `${path.relative} is a folder.`, "List it with list_tree.");
}

/** The first bytes of a file that is text. */
export function textStart(path: ProjectPath): Buffer {
  const stats = regularFile(path);
  const start = readBytes(path.absolute, 0, 8000);
  if (!isBinary(start)) return start;
  throw new TrestleError(
    "unsupported_file",
    `${path.relative} is binary (${size(stats.size)}).`,
    "Only UTF-8, and UTF-16 with a byte-order mark, are read as text.",
  );
}

export interface LineRange {
  first: number;
  count: number;
  /** Collecting stops after about this many characters. */
  room: number;
  /** Of each line, the characters wanted: from `skip`, `width` of them. */
  skip: number;
  width: number;
}

/** `text` is the wanted part with a margin for masking, and starts `from` characters into a line of `length`. */
export interface Line {
  text: string;
  from: number;
  length: number;
}

interface Lines {
  lines: Line[];
  /** The text just before the first line, where a private key may have begun. */
  before: string;
  /** A file too large to edit is read only as far as needed, and has neither. */
  total?: number;
  hash?: string;
  hasInvalidBytes: boolean;
}

/** Streams a file of any size, and lines of any length, in bounded memory. */
export async function readLines(path: ProjectPath, range: LineRange): Promise<Lines> {
  const encoding = encodingOf(textStart(path));
  const toEnd = regularFile(path).size <= MAX_EDITED_BYTES;
  const decoder = new TextDecoder(encoding);
  const validator = new TextDecoder(encoding, { fatal: true });
  const hash = createHash("sha256");
  const result: Lines = { lines: [], before: "", hasInvalidBytes: false };
  const from = Math.max(0, range.skip - SECRET_MARGIN);
  const to = range.skip + range.width + SECRET_MARGIN;
  let [number, room, text, length, last] = [1, range.room, "", 0, ""];
  const wantsMore = () => result.lines.length < range.count && room > 0;
  const endLine = () => {
    if (number++ >= range.first && wantsMore()) {
      const isCrlf = last === "\r";
      result.lines.push({ text: isCrlf ? text.replace(/\r$/, "") : text, from, length: length - Number(isCrlf) });
      room -= Math.min(length, range.width) + 3;
    }
    text = last = "";
    length = 0;
  };
  const take = (piece: string) => {
    const skipping = number < range.first;
    for (let start = 0; start < piece.length; ) {
      const feed = piece.indexOf("\n", start);
      const end = feed === -1 ? piece.length : feed;
      if (number >= range.first && wantsMore() && end > start) {
        if (length < to && length + end - start > from) {
          text += piece.slice(start + Math.max(0, from - length), Math.min(end, start + to - length));
        }
        last = piece[end - 1] ?? "";
      }
      length += end - start;
      if (feed === -1) break;
      endLine();
      start = feed + 1;
      if (number === range.first) result.before = (result.before + piece.slice(0, start)).slice(-KEY_SPAN);
    }
    if (skipping && number < range.first) result.before = piece.slice(-KEY_SPAN);
  };
  const validate = (chunk?: Buffer) => {
    try {
      if (!result.hasInvalidBytes) validator.decode(chunk, { stream: chunk !== undefined });
    } catch {
      result.hasInvalidBytes = true;
    }
  };

  for await (const chunk of createReadStream(path.absolute)) {
    take(decoder.decode(chunk, { stream: true }));
    if (toEnd) hash.update(chunk);
    if (toEnd || number >= range.first) validate(chunk);
    if (!toEnd && !wantsMore()) return result;
  }
  take(decoder.decode());
  if (toEnd) validate();
  if (length > 0) endLine();
  return { ...result, total: number - 1, hash: toEnd ? shortHash(hash.digest("hex")) : undefined };
}
