import { type Body, callTo, hint, lazy, list, more, sections } from "../base/body.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { count, firstLine, lines, listSome, size } from "../base/wording.js";
import { isNotebook } from "../edit/notebook.js";
import type { Reads } from "../edit/reads.js";
import type { EncodingDoubt } from "../edit/text-file.js";
import { excerpt } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import type { Syntax } from "../syntax/syntax.js";
import { blocksOf, readLines, regularFile } from "./lines.js";
import { notebookCells } from "./notebook.js";
import { definitionsOf } from "./outline.js";
import { isPicture, MAX_PICTURE_BYTES, type Picture, readPicture } from "./pictures.js";
import { printable } from "./tree.js";

const LONGEST_LINE = 2000;
const MOST_DEFINITIONS = 10;

const DOUBTS: Record<EncodingDoubt, string> = {
  undeclared:
    "[It is not UTF-8, and no other encoding is declared: pass encoding. Edits keep the bytes shown as \uFFFD.]",
  invalid: "[It has bytes that are not valid in its encoding. They show as \uFFFD, and edits keep them.]",
  looks_utf8:
    '[It is valid UTF-8, though another encoding is declared or given. If it reads wrong, pass encoding "utf-8".]',
  unsupported: "[Its declared encoding is not supported, so it is read as UTF-8.]",
};

export interface ReadRequest {
  path: string;
  offset?: number;
  limit?: number;
  symbol?: string;
  column?: number;
  ref?: string;
  encoding?: string;
}

type Range = Pick<ReadRequest, "offset" | "limit" | "column" | "encoding">;

interface Reading {
  project: Project;
  syntax: Syntax;
  reads: Reads;
  /** No file is read further than a result of this size could show. */
  resultBytes: number;
  atRevision(request: ReadRequest & { ref: string }): Promise<Body>;
}

/** Reads files, ranges and symbols. Of several, one that fails does not fail the rest. */
export async function readFiles(reading: Reading, requests: readonly ReadRequest[]) {
  const { project, syntax } = reading;
  const isAlone = requests.length === 1;
  const parts: { body: Body; hash?: string; picture?: Picture }[] = [];
  const failures: TrestleError[] = [];
  let longestPath = 0;
  let pictureRoom = MAX_PICTURE_BYTES;
  for (const { path: typed, ref, symbol, encoding, ...asked } of requests) {
    try {
      if (ref) {
        parts.push({ body: await reading.atRevision({ ...asked, path: typed, ref, symbol, encoding }) });
        continue;
      }
      const { line, endLine = 0, ...path } = project.files.resolveTyped(typed);
      const bytes = regularFile(path, project.files).size;
      longestPath = Math.max(longestPath, Buffer.byteLength(path.relative));
      if (isPicture(path)) {
        const { picture, width, height } = readPicture(path, bytes, pictureRoom);
        pictureRoom -= bytes;
        const body = `== ${printable(path.relative)}: a picture, ${width} by ${height} pixels, ${size(bytes)}`;
        parts.push({ body, picture });
        continue;
      }
      if (isNotebook(path.relative) && !line && !symbol && !asked.column) {
        const [block] = blocksOf(project, path.relative, encoding);
        const readOn = (args: Range) => callTo("read_file", { path: path.relative, ...args, encoding });
        const body = block?.isWhole && notebookCells(reading, block.file, { ...asked, showsHash: !isAlone, readOn });
        if (body) {
          parts.push({ body, hash: block.file.hash });
          continue;
        }
      }
      const typedRange = line &&
        !asked.offset && { offset: line, limit: asked.limit ?? (endLine >= line ? endLine - line + 1 : undefined) };
      const ranges = symbol ? await rangesOf(project, syntax, path, symbol, encoding) : [{ ...asked, ...typedRange }];
      for (const range of ranges.slice(0, MOST_DEFINITIONS)) {
        parts.push(await numbered(reading, path, { ...range, encoding }, isAlone));
      }
      const others = ranges.slice(MOST_DEFINITIONS).map(({ offset }) => String(offset));
      if (others.length > 0) parts.push({ body: `[Also defined at lines ${listSome(others, 40)}.]` });
    } catch (thrown) {
      if (isAlone) throw thrown;
      const failure = asTrestleError(thrown);
      const { code, reason, next } = failure;
      failures.push(failure);
      parts.push({ body: excerpt(`== ${typed}: ${code}. ${reason} ${next}`, project.masker, 600) });
    }
  }
  const body = lazy((bytes) => {
    const kept = parts.slice(0, Math.max(1, (bytes - 80) / frameBytes(longestPath)));
    const dropped = parts.length - kept.length;
    const rest = dropped > 0 && `[No room for the last ${count(dropped, "part")}. Ask for fewer at a time.]`;
    return sections(...kept.map(({ body }) => body), rest);
  });
  return {
    facts: { hash: isAlone ? parts[0]?.hash : undefined },
    body,
    record: failures[0] && {
      outcome: failures[0].code,
      cause: `${failures.length} of ${requests.length} could not be read. ${failures.map(({ reason }) => firstLine(reason)).join(" ")}`,
    },
    pictures: parts.flatMap(({ picture }) => picture ?? []),
  };
}

/** About what a heading and the call that reads on take. Each has the path in it. */
function frameBytes(pathBytes: number): number {
  return 2 * pathBytes + 140;
}

async function rangesOf(
  project: Project,
  syntax: Syntax,
  path: ProjectPath,
  symbol: string,
  encoding?: string,
): Promise<Range[]> {
  const ranges: { offset: number; limit: number }[] = [];
  for (const { startLine, endLine } of await definitionsOf(project, syntax, path, symbol, encoding)) {
    const last = ranges.at(-1);
    // Overloads stand together, and a constructor lies within its class.
    if (last && startLine <= last.offset + last.limit + 1) last.limit = Math.max(last.limit, endLine - last.offset + 1);
    else ranges.push({ offset: startLine, limit: endLine - startLine + 1 });
  }
  return ranges;
}

async function numbered(reading: Reading, path: ProjectPath, range: Range, isAlone: boolean) {
  const { project, reads, resultBytes: room } = reading;
  const { offset: first = 1, column = 1 } = range;
  const skip = column - 1;
  const limit = skip > 0 ? 1 : (range.limit ?? Number.POSITIVE_INFINITY);
  // One line asked for by itself may fill the reply, at up to three bytes a character.
  const width = limit === 1 && isAlone ? Math.floor(room / 3) - 650 : LONGEST_LINE;
  const read = await readLines(project, path, { first, count: limit, room, skip, width }, range.encoding);
  const file = read.last?.isWhole ? read.last.file : undefined;
  const hash = file?.hash;
  const doubt = read.last?.file.doubt;
  const { encoding } = range;
  const title = (part: string) => `== ${printable(path.relative)}${part}${!isAlone && hash ? `, hash ${hash}` : ""}`;
  const [firstLine] = read.lines;
  if (!firstLine && first === 1) {
    if (file) reads.record(project, [{ ...file.version, lines: [] }]);
    return { body: title(" is empty"), hash };
  }
  if (!firstLine) {
    const cause = `${path.relative} has ${count(read.total ?? 0, "line")}, so there is no line ${first}.`;
    throw new TrestleError("invalid_arguments", cause, "Use a smaller offset.");
  }
  if (skip > 0 && skip >= firstLine.length) {
    const cause = `Line ${first} of ${path.relative} has ${count(firstLine.length, "character")}.`;
    throw new TrestleError("invalid_arguments", cause, "Use a smaller column.");
  }

  // Without a column, the offset into a notebook would count cells.
  const asLines = isNotebook(path.relative) && { column: 1 };
  const readOn = (args: Range) => callTo("read_file", { path: path.relative, ...asLines, ...args, encoding });
  const rows = read.lines.map(({ text, length }, index) => {
    const whole = text.replace(/[\uD800-\uDBFF]$/, "");
    return { number: first + index, text: whole, end: skip + whole.length, length };
  });
  const hasBareReturns = rows.some(({ text }) => text.includes("\r"));
  const whole = read.total ?? `a ${size(regularFile(path).size)} file`;
  const isOpenEnded = read.total === undefined && rows.length < limit;
  const total = read.total === undefined ? rows.length : Math.min(limit, read.total - first + 1);
  const next = (shown: number) =>
    readOn({ offset: first + shown, limit: Number.isFinite(limit) ? limit - shown : undefined });
  const page = list({
    items: rows,
    total,
    isOpenEnded,
    isMasked: true,
    unit: "line",
    line: ({ number, text, end, length }) => `${number}\t${skip > 0 ? "…" : ""}${text}${length > end ? "…" : ""}`,
    note: ({ number, end, length }) =>
      length > end &&
      hint`[${count(length - end, "more character")} in this line. Continue: ${readOn({ offset: number, column: end + 1 })}]`,
    next,
    frame: (text, shown) =>
      lines(
        title(` ${first}-${first + shown - 1} of ${whole}`),
        doubt && DOUBTS[doubt],
        hasBareReturns && "[It has carriage returns with no line feed. No tool counts them as line ends.]",
        text,
      ),
    onShown: ({ length }) => file && reads.record(project, [{ ...file.version, lines: [[first, first + length - 1]] }]),
  });
  // Beside other files, a first line that does not fit is left for the next call, where it will.
  const least =
    frameBytes(Buffer.byteLength(path.relative) * (firstLine.length > width ? 2 : 1)) +
    Buffer.byteLength(firstLine.text);
  const heading = [title(""), more(isOpenEnded ? "More lines" : count(total, "more line"), next(0))];
  return { body: lazy((bytes) => (isAlone || bytes >= least ? page : heading)), hash };
}
