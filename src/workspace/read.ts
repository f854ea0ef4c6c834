import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { fairShares, linesThatFit } from "../base/budget.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { count, lines, size } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { hasOutline, type Syntax } from "../syntax/syntax.js";
import { readLines, regularFile } from "./lines.js";
import { definitionsOf } from "./outline.js";

const LONGEST_LINE = 2000;
const MAX_PICTURE_BYTES = 5 * 2 ** 20;
const PICTURES: Record<string, string> = {
  ".png": "png",
  ".jpg": "jpeg",
  ".jpeg": "jpeg",
  ".gif": "gif",
  ".webp": "webp",
};

export interface ReadRequest {
  path: string;
  offset?: number;
  limit?: number;
  symbol?: string;
  column?: number;
}

export interface Picture {
  data: string;
  mimeType: string;
}

/** One part of a reply. It is rendered only once its share of the budget is known. */
interface Section {
  need: number;
  render(bytes: number): string;
  hash?: string;
  picture?: Picture;
}

/** Reads files, ranges and symbols within `bytes`, shared fairly. Of several, one that fails does not fail the rest. */
export async function readFiles(project: Project, syntax: Syntax, requests: readonly ReadRequest[], bytes: number) {
  const sections: Section[] = [];
  let pictureRoom = MAX_PICTURE_BYTES;
  for (const request of requests) {
    try {
      const path = project.files.resolve(request.path);
      const format = PICTURES[extname(path.relative).toLowerCase()];
      if (format) {
        sections.push(picture(path, format, pictureRoom));
        pictureRoom -= regularFile(path).size;
        continue;
      }
      for (const range of await rangesOf(syntax, path, request)) {
        sections.push(await numbered(project, path, range, bytes, requests.length > 1));
      }
    } catch (thrown) {
      if (requests.length === 1) throw thrown;
      const { code, message } = asTrestleError(thrown);
      sections.push(fixed(`== ${request.path}: ${code}. ${message.replaceAll("\n", " ")}`));
    }
  }
  const shares = fairShares(
    sections.map(({ need }) => need),
    bytes - 2 * sections.length,
  );
  return {
    text: sections.map((section, index) => section.render(shares[index] ?? 0)).join("\n\n"),
    hash: requests.length === 1 ? sections[0]?.hash : undefined,
    pictures: sections.flatMap((section) => section.picture ?? []),
  };
}

function fixed(text: string): Section {
  return { need: Buffer.byteLength(text), render: () => text };
}

function picture(path: ProjectPath, format: string, room: number): Section {
  const bytes = regularFile(path).size;
  if (bytes > room) {
    const cause = `${path.relative} is ${size(bytes)}; one read returns ${size(MAX_PICTURE_BYTES)} of pictures.`;
    throw new TrestleError("over_limit", cause, "Read it alone, or scale it down first.");
  }
  const content = readFileSync(path.absolute);
  // A host refuses the whole reply if a picture is not what it claims to be.
  const signatures = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };
  const actual = Object.entries(signatures).find(([, start]) => start.test(content.toString("latin1", 0, 12)))?.[0];
  if (!actual)
    throw new TrestleError("unsupported_file", `${path.relative} is no ${format} picture.`, "Tell the user.");
  const image = { data: content.toString("base64"), mimeType: `image/${actual}` };
  return { ...fixed(`== ${path.relative}: a picture, ${size(bytes)}`), picture: image };
}

async function rangesOf(syntax: Syntax, path: ProjectPath, request: ReadRequest): Promise<Omit<ReadRequest, "path">[]> {
  if (request.symbol === undefined) return [request];
  const ranges: { offset: number; limit: number }[] = [];
  for (const { startLine, endLine } of await definitionsOf(syntax, path, request.symbol)) {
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
  range: Omit<ReadRequest, "path">,
  room: number,
  withHash: boolean,
): Promise<Section> {
  const { offset: first = 1, limit = Number.POSITIVE_INFINITY, column = 1 } = range;
  // One line asked for by itself may fill the reply, at up to three bytes a character.
  const width = limit === 1 && !withHash ? Math.floor(room / 3) - 200 : LONGEST_LINE;
  const read = await readLines(path, { first, count: limit, room, skip: column - 1, width });
  if (read.lines.length === 0) {
    if (first === 1) return { ...fixed(`== ${path.relative} is empty`), hash: read.hash };
    const cause = `${path.relative} has ${count(read.total ?? 0, "line")}, so there is no line ${first}.`;
    throw new TrestleError("invalid_arguments", cause, "Use a smaller offset.");
  }

  project.masker.learn(read.before + read.lines.map(({ text }) => text).join("\n"));
  const rows = read.lines.map(({ text, from, length }, index) => {
    const shown = excerpt(text, project.masker, width, column - 1 - from);
    const next = column + width - 1;
    const rest =
      length > next &&
      ` [line of ${length} characters; go on with offset: ${first + index}, limit: 1, column: ${next}]`;
    return `${first + index}\t${shown}${rest || ""}`;
  });
  const wantedEnd = Math.min(first + limit - 1, read.total ?? Number.POSITIVE_INFINITY);
  const render = (shown: number) => {
    const end = first + shown - 1;
    const whole = read.total === undefined ? `a ${size(regularFile(path).size)} file` : read.total;
    const left = wantedEnd - end;
    const next = { path: path.relative, offset: end + 1, limit: Number.isFinite(limit) ? left : undefined };
    const shorter = range.limit === undefined && hasOutline(path.relative) ? " Or outline it and read by symbol." : "";
    return lines(
      `== ${path.relative}${shown > 0 ? ` ${first}-${end} of ${whole}` : ""}${withHash && read.hash ? `, hash ${read.hash}` : ""}`,
      read.hasInvalidBytes &&
        "[It has bytes that are not valid in its encoding. They show as \uFFFD, and edits keep them.]",
      rows.slice(0, shown).join("\n"),
      left > 0 &&
        `[${Number.isFinite(left) ? count(left, "more line") : "More lines"}. Continue: read_file ${JSON.stringify(next)}${shorter}]`,
    );
  };
  const need = Buffer.byteLength(render(rows.length));
  const frame = Buffer.byteLength(render(0)) + 60;
  return {
    need,
    hash: read.hash,
    render: (bytes) => render(bytes >= need ? rows.length : linesThatFit(rows, bytes - frame)),
  };
}
