import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName } from "../base/paths.js";
import { encodingOf, readSmallText } from "../base/text.js";
import { excerpt, SECRET_MARGIN } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { mayBeKeyLine } from "../policy/secret-shapes.js";
import { existing, readBytes, readLines, textStart } from "./lines.js";
import { finished, globTest, type Ripgrep } from "./ripgrep.js";

const LONGEST_LINE = 300;
/** Ripgrep leaves out a longer line, and Trestle reads the part around the match itself. */
const LONGEST_PRINTED = 4000;
/** A search that prints more than this is counted first, and then only its page is fetched. */
const ONE_PASS_BYTES = 2 ** 20;

export interface SearchRequest {
  pattern: string;
  path: ProjectPath;
  include: string[];
  exclude: string[];
  literal: boolean;
  ignoreCase: boolean;
  context: number;
  offset: number;
  limit: number;
}

interface Printed {
  line: number;
  /** In bytes: where the match starts in the line (0 on a line of context), and where the line starts in the file. */
  column: number;
  position: number;
  text: string;
}

interface Hit {
  path: string;
  /** The matching line with those around it that no earlier hit has shown. */
  lines: { line: number; matches: boolean; text: string }[];
}

/** One page of matching lines, by path and line, with the true totals. */
export async function search(project: Project, ripgrep: Ripgrep, request: SearchRequest) {
  const { path, offset, limit, context } = request;
  if (existing(path).isFile()) textStart(path);
  const included = request.include.length > 0 ? globTest(request.include, path.relative) : () => true;
  const excluded = request.exclude.length > 0 ? globTest(request.exclude, path.relative) : () => false;
  const isWanted = (file: string) => included(file) && !excluded(file) && !project.files.isPrivate(file);
  const matching = [
    ...["--with-filename", "--crlf", `--regexp=${request.pattern}`],
    ...(request.literal ? ["--fixed-strings"] : []),
    ...(request.ignoreCase ? ["--ignore-case"] : []),
  ];
  const printing = [...matching, "--line-number", "--column", "--byte-offset", "--no-context-separator"];
  printing.push(`--context=${context}`, `--max-columns=${LONGEST_PRINTED}`);
  const run = async (args: string[], paths: string[], maxBytes?: number) =>
    finished(await ripgrep.run(project, args, paths, { maxBytes }));

  const first = await run(printing, [path.relative], ONE_PASS_BYTES);
  let printed = first.overflowed ? undefined : parse(first.stdout);
  const counted = printed
    ? [...printed].map(([file, rows]) => ({ file, matches: rows.filter(({ column }) => column > 0).length }))
    : parseCounts((await run([...matching, "--count"], [path.relative])).stdout);
  const files = counted.filter(({ file }) => isWanted(file)).sort((a, b) => byName(a.file, b.file));

  let total = 0;
  const page = files.flatMap(({ file, matches }) => {
    const [from, to] = [Math.max(0, offset - total), Math.min(matches, offset + limit - total)];
    total += matches;
    return from < to ? { file, from, to } : [];
  });
  if (!printed && page.length > 0) {
    const most = `--max-count=${Math.max(...page.map(({ to }) => to))}`;
    const second = await run(
      [...printing, most],
      page.map(({ file }) => file),
      32 * ONE_PASS_BYTES,
    );
    if (second.overflowed)
      throw new TrestleError("over_limit", "That page lies too deep.", "Narrow the pattern or path.");
    printed = parse(second.stdout);
  }

  const hits: Hit[] = [];
  for (const { file, from, to } of page) {
    const rows = printed?.get(file) ?? [];
    const places = rows.flatMap(({ column }, index) => (column > 0 ? index : [])).slice(from, to);
    const near = (place: number) => rows.slice(Math.max(0, place - context), place + context + 1);
    if (places.some((place) => near(place).some(({ text }) => isKeyLike(text)))) {
      project.masker.learn(readSmallText(join(project.root, file)) ?? "");
    }
    let shownUpTo = 0;
    for (const [index, place] of places.entries()) {
      const own = rows[place]?.line ?? 0;
      const nextHit = rows[places[index + 1] ?? -1]?.line ?? Number.POSITIVE_INFINITY;
      const around = near(place).filter(
        ({ line }) => line > shownUpTo && line < nextHit && Math.abs(line - own) <= context,
      );
      shownUpTo = around.at(-1)?.line ?? own;
      const lines: Hit["lines"] = [];
      for (const row of around)
        lines.push({ line: row.line, matches: row.column > 0, text: await shown(project, file, row) });
      hits.push({ path: file, lines });
    }
  }
  return { hits, total, fileCount: files.length };
}

/** A whole line of a key, or its shorter last one. */
function isKeyLike(text: string): boolean {
  return mayBeKeyLine(text) || /^\W*[A-Za-z0-9+/]{6,}={0,2}\W*$/.test(text);
}

/** Each line is `./PATH\0LINE:COLUMN:POSITION:TEXT`, or for context `./PATH\0LINE-POSITION-TEXT`. */
function parse(output: Buffer): Map<string, Printed[]> {
  const files = new Map<string, Printed[]>();
  for (const [, file = "", line, column = 0, position, text = ""] of output
    .toString()
    .matchAll(/(?:^|\n)\.\/([^\0]*)\0(\d+)(?::(\d+):|-)(\d+)[:-]([^\n]*)/g)) {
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

function parseCounts(output: Buffer) {
  return [...output.toString().matchAll(/\.\/([^\0]*)\0(\d+)/g)].map(([, file = "", matches]) => ({
    file,
    matches: Number(matches),
  }));
}

/** The line, or of a long one the text around its first match. */
async function shown(project: Project, file: string, { line, column, position, text }: Printed): Promise<string> {
  const around = (whole: string, at: number) =>
    excerpt(whole, project.masker, LONGEST_LINE, at > LONGEST_LINE - 60 ? at - LONGEST_LINE / 3 : 0);
  const before = Math.max(0, column - 1);
  if (!/^\[Omitted long /.test(text)) return around(text, Buffer.from(text).toString("utf8", 0, before).length);

  const absolute = join(project.root, file);
  if (encodingOf(readBytes(absolute, 0, 3)) !== "utf-8") {
    // Ripgrep's positions are those of the file as UTF-8, which for mostly ASCII text are its characters.
    const range = { first: line, count: 1, room: 1, skip: before, width: LONGEST_LINE };
    const [part] = (await readLines({ absolute, relative: file }, range)).lines;
    return around(part?.text ?? "", before - (part?.from ?? 0));
  }
  const lead = Math.min(before, SECRET_MARGIN);
  const window = readBytes(absolute, position + before - lead, lead + SECRET_MARGIN);
  return around(window.toString().split("\n")[0] ?? "", window.toString("utf8", 0, lead).length);
}
