import { TrestleError } from "../base/errors.js";
import { byName } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { existing, textStart } from "./lines.js";
import { matchText, PRINTING, type Printed, parsePrinted } from "./matches.js";
import { finished, globTest, type Ripgrep } from "./ripgrep.js";
import { printable } from "./tree.js";

/** A search that prints more than this is counted first, and then only its page is fetched. */
const ONE_PASS_BYTES = 2 ** 20;
const PAGE_PASS_BYTES = 8 * 2 ** 20;

export interface SearchRequest {
  pattern: string;
  path: ProjectPath;
  include: string[];
  exclude: string[];
  literal?: boolean;
  ignoreCase?: boolean;
  context: number;
  offset: number;
  limit: number;
  /** A match keeps only as much of its context as fits in this. */
  hitBytes: number;
}

/** Which of one file's matches are on the page. */
interface Part {
  file: string;
  from: number;
  to: number;
}

/** One page of matching lines, by path and line, with the true totals. `filtered` files match but fail the globs. */
export async function search(project: Project, ripgrep: Ripgrep, request: SearchRequest) {
  const { path, offset, limit } = request;
  const matching = ["--with-filename", "--crlf", `--regexp=${request.pattern}`];
  if (request.literal) matching.push("--fixed-strings");
  if (request.ignoreCase) matching.push("--ignore-case");
  if (existing(path).isFile()) {
    textStart(path);
    // Else a NUL further on would make ripgrep keep the matches to itself.
    matching.push("--text");
  }
  const printing = [...matching, ...PRINTING, `--context=${request.context}`];
  const run = async (args: string[], maxBytes?: number, files?: string[]) =>
    finished(await ripgrep.run(project, path, args, { maxBytes, files }));

  const first = await run(printing, ONE_PASS_BYTES);
  let printed = first.overflowed ? undefined : parsePrinted(first.stdout);
  const whole = printed ? first : await run([...matching, "--count"]);
  const counted = printed
    ? [...printed].map(([file, rows]) => ({ file, matches: rows.filter(isMatch).length }))
    : parseCounts(whole.stdout);
  const open = counted.filter(({ file }) => !project.files.isPrivate(file));
  const isWanted = globTest(
    [...request.include, ...request.exclude.map((glob) => glob.replace(/^!?/, "!"))],
    project.root,
    path.relative,
  );
  const files = open.filter(({ file }) => isWanted(file)).sort((a, b) => byName(a.file, b.file));

  let total = 0;
  const parts = files.flatMap(({ file, matches }) => {
    const [from, to] = [Math.max(0, offset - total), Math.min(matches, offset + limit - total)];
    total += matches;
    return from < to ? { file, from, to } : [];
  });
  if (!printed && parts.length > 0) {
    // One more than the page holds, so that the next match is not taken for context.
    const most = `--max-count=${Math.max(...parts.map(({ to }) => to)) + 1}`;
    const names = parts.map(({ file }) => file);
    const second = await run([...printing, most], PAGE_PASS_BYTES, names);
    if (second.overflowed) {
      const next = "Narrow the pattern, or use a smaller context or max_results.";
      throw new TrestleError("over_limit", "The matches up to this page come to over 8 MB.", next);
    }
    printed = parsePrinted(second.stdout);
  }
  const hits = hitsOf(project, parts, printed, request);
  return {
    hits,
    total,
    fileCount: files.length,
    filtered: open.length - files.length,
    someUnreadable: whole.exitCode === 2,
  };
}

function isMatch({ column }: Printed): boolean {
  return column > 0;
}

/** What ripgrep prints with `--count` or `--count-matches`. */
export function parseCounts(output: Buffer) {
  return [...output.toString().matchAll(/\.\/([^\0]*)\0(\d+)/g)].map(([, file = "", matches]) => ({
    file,
    matches: Number(matches),
  }));
}

/** Each match with its context. A line between two matches goes to one of them only, so pages repeat nothing. */
function* hitsOf(
  project: Project,
  parts: readonly Part[],
  printed: Map<string, Printed[]> | undefined,
  { context, hitBytes }: SearchRequest,
): Generator<string> {
  for (const { file, from, to } of parts) {
    const rows = printed?.get(file) ?? [];
    const textOf = matchText(project, file);
    const places = rows.flatMap((row, index) => (isMatch(row) ? index : []));
    for (const [index, place] of places.slice(from, to).entries()) {
      const previous = places[from + index - 1] ?? Number.NEGATIVE_INFINITY;
      const start = Math.min(place, Math.max(0, place - context, previous + context + 1));
      const end = Math.min(place + context + 1, places[from + index + 1] ?? rows.length);
      const shown = rows.slice(start, end).map((row) => `\n${row.line}${isMatch(row) ? ":" : "-"}${textOf(row)}`);
      const within = (reach: number) => shown.filter((_, at) => Math.abs(start + at - place) <= reach).join("");
      let reach = context;
      while (reach > 0 && Buffer.byteLength(within(reach)) > hitBytes) reach--;
      yield (index === 0 ? `\n${project.masker.mask(printable(file))}` : "") + within(reach);
    }
  }
}
