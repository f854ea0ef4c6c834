import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { readBytes } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import { lineAt } from "../base/text.js";
import { size } from "../base/wording.js";
import { encode, isUtf16 } from "../edit/encodings.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
import type { FilePolicy, ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { KEY_SPAN } from "../policy/secret-shapes.js";

/** Small enough for V8 to free each block soon after its use. */
const BLOCK_BYTES = 2 ** 16;
const LONG_LINE_BYTES = 8 * 2 ** 20;

/** With `files`, the error for a missing path offers near matches. */
export function existing(path: ProjectPath, files?: FilePolicy): Stats {
  const stats = entryAt(path.absolute);
  if (stats?.isFile() || stats?.isDirectory()) return stats;
  if (stats)
    throw new TrestleError(
      "unsupported_file",
      `${path.relative} is a pipe or a device.`,
      "Only regular files are read.",
    );
  throw files?.missing(path) ?? new TrestleError("not_found", `${path.relative} does not exist.`, "Check the path.");
}

export function regularFile(path: ProjectPath, files?: FilePolicy): Stats {
  const stats = existing(path, files);
  if (stats.isFile()) return stats;
  throw new TrestleError("unsupported_file", `${path.relative} is a folder.`, hint`List it with list_tree.`);
}

/** Refuses a file that is not text. */
export function requireText(path: ProjectPath, project: Project, encoding?: string): void {
  const stats = regularFile(path, project.files);
  const start = readBytes(path.absolute, 0, 8000);
  if (!new TextFile(project, path.relative, start, encoding).isBinary) return;
  const next = 'If it is UTF-16 with no byte-order mark, pass encoding "utf-16le" or "utf-16be".';
  throw new TrestleError("unsupported_file", `${path.relative} is binary (${size(stats.size)}).`, next);
}

/** A whole file, or a part of one that is too large to edit. A part ends with a line, unless one line fills it. */
export interface Block {
  file: TextFile;
  isWhole: boolean;
}

/** Reads a file of any size in bounded memory. `location` is for a name that is not UTF-8. */
export function* blocksOf(project: Project, name: string, encoding?: string, location?: Buffer): Generator<Block> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const descriptor = openSync(location ?? join(project.root, name), flags);
  try {
    const total = fstatSync(descriptor).size;
    const read = (position: number, length: number) => {
      const buffer = Buffer.allocUnsafe(Math.min(length, total - position));
      return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, position));
    };
    const start = new TextFile(project, name, read(0, total > MAX_EDITED_BYTES ? 8000 : total), encoding);
    if (total <= MAX_EDITED_BYTES || start.isBinary) return yield { file: start, isWhole: !start.isBinary };
    const throughLongLine = (position: number, length = 4 * BLOCK_BYTES): Buffer => {
      const bytes = read(position, length);
      return length >= LONG_LINE_BYTES || bytes.length < length || bytes.includes("\n")
        ? bytes
        : throughLongLine(position, 2 * length);
    };
    const mark = start.bytes.subarray(0, start.body.start);
    const blockOf = (bytes: Buffer) =>
      new TextFile(project, name, mark.length > 0 ? Buffer.concat([mark, bytes]) : bytes, encoding);
    const keyBorder = encode("PRIVATE KEY", start.encoding) ?? "";
    for (let position = mark.length; position < total; ) {
      const usual = read(position, BLOCK_BYTES);
      const bytes = usual.includes("\n") ? usual : throughLongLine(position);
      const length = position + bytes.length >= total ? bytes.length : cutIn(bytes, start.encoding);
      if (length === 0) return;
      position += length;
      // A private key may lie across the cut.
      const around = read(Math.max(mark.length, position - KEY_SPAN), 2 * KEY_SPAN);
      if (around.includes(keyBorder)) project.masker.learn(blockOf(around).text);
      yield { file: blockOf(bytes.subarray(0, length)), isWhole: false };
    }
  } finally {
    closeSync(descriptor);
  }
}

/** After the last line, or failing that where neither a character nor a secret is likely to be split. */
function cutIn(bytes: Buffer, encoding: string): number {
  for (const separator of ["\n", " ", '"', ","].flatMap((each) => encode(each, encoding) ?? [])) {
    let at = bytes.lastIndexOf(separator);
    while (at > 0 && isUtf16(encoding) && at % 2 === 1) at = bytes.lastIndexOf(separator, at - 1);
    if (at !== -1) return at + separator.length;
  }
  return bytes.length;
}

export interface LineWindow {
  first: number;
  count: number;
  /** Collecting stops after about this many characters. */
  room: number;
  /** Of each line, the characters wanted: from `skip`, `width` of them. */
  skip: number;
  width: number;
}

/** `text` is the wanted part of a masked line that has `length` characters. */
interface Line {
  text: string;
  length: number;
}

/** A file too large to edit is read only as far as needed, and may have no `total`. */
export async function readLines(project: Project, path: ProjectPath, window: LineWindow, encoding?: string) {
  requireText(path, project, encoding);
  const { first, count, skip, width } = window;
  const lines: Line[] = [];
  let [number, room, line] = [1, window.room, { text: "", length: 0 }];
  let last: Block | undefined;
  const isWanted = () => number >= first && lines.length < count && room > 0;
  const endLine = () => {
    if (isWanted()) room -= line.text.length + 3 * Math.sign(lines.push(line));
    number++;
    line = { text: "", length: 0 };
  };
  for (last of blocksOf(project, path.relative, encoding)) {
    const { file, isWhole } = last;
    // Masking takes longer than counting lines, so a block before the window is only counted.
    const text = !isWhole && number + lineFeeds(file.text) < first ? file.text : file.masked;
    for (let start = 0; start < text.length; ) {
      const feed = text.indexOf("\n", start);
      const end = feed === -1 ? text.length : feed - Number(text[feed - 1] === "\r");
      const from = start + Math.max(0, skip - line.length);
      if (isWanted()) line.text += text.slice(from, Math.min(end, from + width - line.text.length));
      line.length += end - start;
      if (feed === -1) break;
      endLine();
      start = feed + 1;
    }
    if (!isWhole && number >= first && !isWanted()) return { lines, last };
    if (!isWhole) await setImmediate();
  }
  if (line.length > 0) endLine();
  return { lines, last, total: number - 1 };
}

export const lineFeeds = (text: string) => lineAt(text, text.length) - 1;
