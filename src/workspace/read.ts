import { fairShares, linesThatFit } from "../base/budget.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { count, lines, listSome, paragraphs, size } from "../base/wording.js";
import type { EncodingDoubt } from "../edit/text-file.js";
import { excerpt } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { hasOutline, type Syntax } from "../syntax/syntax.js";
import { type Line, readLines, regularFile } from "./lines.js";
import { definitionsOf, type Item } from "./outline.js";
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
  encoding?: string;
}

type Range = Pick<ReadRequest, "offset" | "limit" | "column" | "encoding">;

/** One part of a reply. It is rendered only once its share of the budget is known. */
interface Section {
  /** In bytes: what it takes with none of its lines, and with all. */
  least: number;
  most: number;
  render(bytes: number): Item;
  hash?: string;
  picture?: Picture;
}

/** Reads files, ranges and symbols within `bytes`, shared fairly. Of several, one that fails does not fail the rest. */
export async function readFiles(project: Project, syntax: Syntax, requests: readonly ReadRequest[], bytes: number) {
  const isAlone = requests.length === 1;
  const sections: Section[] = [];
  let pictureRoom = MAX_PICTURE_BYTES;
  for (const request of requests) {
    try {
      const path = project.files.resolve(request.path);
      if (isPicture(path)) {
        const { picture, width, height } = readPicture(path, pictureRoom);
        const taken = regularFile(path).size;
        pictureRoom -= taken;
        sections.push({
          ...fixed(`== ${printable(path.relative)}: a picture, ${width} by ${height} pixels, ${size(taken)}`),
          picture,
        });
        continue;
      }
      const ranges = request.symbol
        ? await rangesOf(project, syntax, path, request.symbol, request.encoding)
        : [request];
      for (const range of ranges.slice(0, MOST_DEFINITIONS)) {
        sections.push(await numbered(project, path, { ...range, encoding: request.encoding }, bytes, isAlone));
      }
      const others = ranges.slice(MOST_DEFINITIONS).map(({ offset }) => String(offset));
      if (others.length > 0) sections.push(fixed(`[Also defined at lines ${listSome(others, 40)}.]`));
    } catch (thrown) {
      if (isAlone) throw thrown;
      const { code, message } = asTrestleError(thrown);
      sections.push(
        fixed(excerpt(`== ${request.path}: ${code}. ${message.replaceAll("\n", " ")}`, project.masker, 600)),
      );
    }
  }
  return { ...share(sections, bytes), hash: isAlone ? sections[0]?.hash : undefined };
}

function share(sections: readonly Section[], bytes: number) {
  let spare = bytes - 80;
  const kept: Section[] = [];
  for (const section of sections) {
    if (section.least + 2 > spare) break;
    spare -= section.least + 2;
    kept.push(section);
  }
  const shares = fairShares(
    kept.map(({ least, most }) => most - least),
    spare,
  );
  const dropped = sections.length - kept.length;
  const items = kept.map((section, index) => section.render(section.least + (shares[index] ?? 0)));
  return {
    shown: items.flatMap(({ shown }) => shown ?? []),
    text: paragraphs(
      ...items.map(({ text }) => text),
      dropped > 0 && `[No room for the last ${count(dropped, "part")}. Ask for fewer at a time.]`,
    ),
    pictures: kept.flatMap((section) => section.picture ?? []),
  };
}

function fixed(text: string): Section {
  const bytes = Buffer.byteLength(text);
  return { least: bytes, most: bytes, render: () => ({ text }) };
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

async function numbered(
  project: Project,
  path: ProjectPath,
  range: Range,
  room: number,
  isAlone: boolean,
): Promise<Section> {
  const { offset: first = 1, column = 1 } = range;
  const skip = column - 1;
  const limit = skip > 0 ? 1 : (range.limit ?? Number.POSITIVE_INFINITY);
  // One line asked for by itself may fill the reply, at up to three bytes a character.
  const width = limit === 1 && isAlone ? Math.floor(room / 3) - 500 : LONGEST_LINE;
  const read = await readLines(project, path, { first, count: limit, room, skip, width }, range.encoding);
  const file = read.last?.isWhole ? read.last.file : undefined;
  const hash = file?.hash;
  const doubt = read.last?.file.doubt;
  const { encoding } = range;
  const title = (part: string) => `== ${printable(path.relative)}${part}${!isAlone && hash ? `, hash ${hash}` : ""}`;
  const [opening] = read.lines;
  if (!opening && first === 1) {
    const text = title(" is empty");
    return { ...fixed(text), hash, render: () => ({ text, shown: file && { ...file.version, lines: [] } }) };
  }
  if (!opening) {
    const cause = `${path.relative} has ${count(read.total ?? 0, "line")}, so there is no line ${first}.`;
    throw new TrestleError("invalid_arguments", cause, "Use a smaller offset.");
  }
  if (skip > 0 && skip >= opening.length) {
    const cause = `Line ${first} of ${path.relative} has ${count(opening.length, "character")}.`;
    throw new TrestleError("invalid_arguments", cause, "Use a smaller column.");
  }

  const rows = read.lines.map((line, index) =>
    row({ path: path.relative, offset: first + index, encoding }, line, skip),
  );
  const hasBareReturns = rows.some((text) => text.includes("\r"));
  const wantedEnd = Math.min(first + limit - 1, read.total ?? Number.POSITIVE_INFINITY);
  const whole = read.total ?? `a ${size(regularFile(path).size)} file`;
  const advice =
    isAlone && !Number.isFinite(limit) && hasOutline(path.relative) ? " Or outline it and read by symbol." : "";
  const render = (shown: number) => {
    const end = first + shown - 1;
    const left = wantedEnd - end;
    const next = { path: path.relative, offset: end + 1, limit: Number.isFinite(limit) ? left : undefined, encoding };
    return lines(
      title(shown > 0 ? ` ${first}-${end} of ${whole}` : ""),
      doubt && DOUBTS[doubt],
      hasBareReturns && "[It has carriage returns with no line feed. No tool counts them as line ends.]",
      rows.slice(0, shown).join("\n"),
      left > 0 &&
        `[${read.total === undefined ? "More lines" : count(left, "more line")}. Continue: read_file ${JSON.stringify(next)}${advice}]`,
    );
  };
  const most = Buffer.byteLength(render(rows.length));
  const frame = Buffer.byteLength(render(0)) + 60;
  return {
    least: Math.min(frame, most),
    most,
    hash,
    render(bytes) {
      const fitting = bytes >= most ? rows.length : linesThatFit(rows, bytes - frame);
      return {
        text: render(fitting),
        shown: file && { ...file.version, lines: fitting > 0 ? [[first, first + fitting - 1]] : [] },
      };
    },
  };
}

function row(place: ReadRequest, { text, length }: Line, skip: number): string {
  const whole = text.replace(/[\uD800-\uDBFF]$/, "");
  const end = skip + whole.length;
  const shown = `${place.offset}\t${skip > 0 ? "…" : ""}${whole}`;
  if (length <= end) return shown;
  const next = JSON.stringify({ ...place, column: end + 1 });
  return `${shown}… [${count(length - end, "more character")} in this line. Continue: read_file ${next}]`;
}
