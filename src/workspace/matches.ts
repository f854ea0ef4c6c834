import { existsSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../base/files.js";
import { encodingOf, readSmallText } from "../base/text.js";
import { MAX_EDITED_BYTES } from "../edit/planner.js";
import { excerpt, SECRET_MARGIN } from "../policy/excerpt.js";
import type { Project } from "../policy/project.js";
import { KEY_SPAN, mayBeKeyLine } from "../policy/secret-shapes.js";

const LONGEST_LINE = 300;
const UTF8_MARK = Buffer.from("\uFEFF");

/** Ripgrep leaves out a longer line than `--max-columns`, and the part around the match is then read from the file. */
export const PRINTING = ["--line-number", "--column", "--byte-offset", "--no-context-separator", "--max-columns=4000"];

export interface Printed {
  line: number;
  /** In bytes: where the match starts in the line (0 on a line of context), and where the line starts in the file. */
  column: number;
  position: number;
  text: string;
}

/** Each line is `./PATH\0LINE:COLUMN:POSITION:TEXT`, or for context `./PATH\0LINE-POSITION-TEXT`. */
export function parsePrinted(output: Buffer): Map<string, Printed[]> {
  const files = new Map<string, Printed[]>();
  const printed = output.toString().matchAll(/(?:^|\n)\.\/([^\0]*)\0(\d+)(?::(\d+):|-)(\d+)[:-]([^\n]*)/g);
  for (const [, file = "", line, column = 0, position, text = ""] of printed) {
    // A remark on a binary file has no NUL, and so ends up in front of the next path.
    const path = file.slice(file.lastIndexOf("\n./") + 1).replace(/^\.\//, "");
    const rows = files.get(path) ?? [];
    rows.push({
      line: Number(line),
      column: Number(column),
      position: Number(position),
      text: text.replace(/\r$/, ""),
    });
    files.set(path, rows);
  }
  return files;
}

/** Gives a printed line of `file` masked, or of a long one the text around its first match. */
export function matchText({ root, masker }: Project, file: string): (row: Printed) => string {
  let reader: Reader | undefined;
  const read: Reader = (start, end) => {
    reader ??= readerOf(join(root, file));
    return reader(Math.max(0, start), end);
  };
  const around = (line: string, at: number) =>
    excerpt(line, masker, LONGEST_LINE, at > LONGEST_LINE - 60 ? at - LONGEST_LINE / 3 : 0);

  return ({ column, position, text }) => {
    const before = Math.max(0, column - 1);
    if (text.startsWith("[Omitted long ")) {
      const lead = Math.min(before, SECRET_MARGIN);
      const part = read(position + before - lead, position + before + SECRET_MARGIN);
      return around(part.toString().split(/\r?\n/, 1)[0] || text, part.toString("utf8", 0, lead).length);
    }
    if (isKeyLike(text)) masker.learn(read(position - KEY_SPAN, position + KEY_SPAN).toString());
    return around(text, Buffer.from(text).toString("utf8", 0, before).length);
  };
}

/** A whole line of a private key, or its shorter last one. Only the borders around it can tell. */
function isKeyLike(text: string): boolean {
  return mayBeKeyLine(text) || /^\W*[A-Za-z0-9+/]{6,}={0,2}(?:\\n)?\W*$/.test(text);
}

type Reader = (start: number, end: number) => Buffer;

/** Ripgrep's positions are those of the file as UTF-8 with no byte-order mark. */
function readerOf(path: string): Reader {
  // Gone since the search, or with a name that is not UTF-8.
  if (!existsSync(path)) return () => Buffer.alloc(0);
  const mark = readBytes(path, 0, UTF8_MARK.length);
  if (encodingOf(mark) === "utf-8") {
    const shift = mark.equals(UTF8_MARK) ? mark.length : 0;
    return (start, end) => readBytes(path, start + shift, end - start);
  }
  const whole = Buffer.from(readSmallText(path, MAX_EDITED_BYTES) ?? "");
  return (start, end) => whole.subarray(start, end);
}
