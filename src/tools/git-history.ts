// A file's past: its text at a revision, who last changed each line, and how some lines came to be.

import { readFileSync } from "node:fs";
import { type Body, callTo, list } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import { count, listSome, size } from "../base/wording.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
import { shownPath } from "../git/git.js";
import { blame, bytesAt, type LineRange, lineHistory, rangeInHead } from "../git/history.js";
import { resolveCommit, resolveRevisions } from "../git/log.js";
import type { Repository } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { definitionsNamed } from "../syntax/syntax.js";
import { regularFile } from "../workspace/lines.js";
import type { ProjectContext } from "./tool.js";

type Call = ProjectContext<"repositories" | "syntax">;

const LONGEST_LINE = 2000;

interface Selection {
  path: ProjectPath;
  /** The file on disk is meant without one. */
  ref?: string;
  range?: LineRange;
  symbol?: string;
  encoding?: string;
}

/** The masked lines of one version of a file, and the range that a call means in it. */
async function select({ project, syntax }: Call, repository: Repository, selection: Selection) {
  const { path, ref, symbol, encoding } = selection;
  const name = `${shownPath(path.relative)}${ref ? ` at ${ref}` : ""}`;
  const commit = ref && (await resolveCommit(repository, ref));
  if (!commit && regularFile(path, project.files).size > MAX_EDITED_BYTES) {
    throw new TrestleError("over_limit", `${name} is over ${size(MAX_EDITED_BYTES)}.`, "Use path alone.");
  }
  const bytes = ref && commit ? await bytesAt(repository, path, commit, ref) : readFileSync(path.absolute);
  const file = new TextFile(project, path.relative, bytes, encoding);
  if (file.isBinary) {
    throw new TrestleError("unsupported_file", `${name} is binary (${size(bytes.length)}).`, "Name a text file.");
  }
  const rows = splitLines(file.masked);
  let ranges = [selection.range ?? [1, rows.length]];
  if (symbol) {
    const all = await syntax.definitions(path.relative, file.masked);
    ranges = definitionsNamed(all, symbol).map(({ startLine, endLine }) => [startLine, endLine]);
    const known = listSome([...new Set(all.map(({ qualifiedName }) => qualifiedName))], 30) || "nothing";
    if (!ranges[0]) throw new TrestleError("not_found", `${name} does not define ${symbol}.`, `It has: ${known}.`);
  }
  const first = Math.min(...ranges.map(([start = 1]) => start));
  const last = Math.min(rows.length, Math.max(...ranges.map(([, end = 1]) => end)));
  if (first > Math.max(1, last)) {
    const cause = `${name} has ${count(rows.length, "line")}, so there is no line ${first}.`;
    throw new TrestleError("invalid_arguments", cause, "Ask for earlier lines.");
  }
  const items = rows.slice(first - 1, last).map((text, index) => ({ number: first + index, text }));
  const title = `== ${name}${last === 0 ? " is empty" : `, ${first}-${last} of ${rows.length}`}`;
  return { commit, items, title, range: [first, last] as LineRange };
}

/** For `read_file`. It gives no hash and records no read, since the line numbers are not those of the file on disk. */
export async function readAtRevision(
  call: Call,
  request: { path: string; ref: string; offset?: number; limit?: number; symbol?: string; encoding?: string },
): Promise<Body> {
  const { project, repositories } = call;
  const { line, endLine, ...path } = project.files.resolveTyped(request.path);
  const { ref, encoding, offset = line ?? 1, limit } = request;
  const range: LineRange = [offset, limit ? offset + limit - 1 : (endLine ?? Number.POSITIVE_INFINITY)];
  const repository = await repositories.pick(project, undefined, path);
  const { items, title } = await select(call, repository, { ...request, path, range });
  const next = (shown: number) =>
    callTo("read_file", {
      path: path.relative,
      ref,
      offset: items[shown]?.number,
      limit: items.length - shown,
      encoding,
    });
  const numbered = ({ number, text }: (typeof items)[number]) => `${number}\t${text}`;
  return [title, list({ items, line: numbered, unit: "line", longestLine: LONGEST_LINE, next })];
}

export async function blameBody(call: Call, repository: Repository, selection: Selection): Promise<Body> {
  const { commit, items, title, range } = await select(call, repository, selection);
  if (items.length === 0) return title;
  const commits = await blame(repository, selection.path, range, commit);
  const seen = new Set<unknown>();
  // A commit heads each run of its lines: in full the first time, and then by its id.
  const rows = items.map(({ number, text }) => {
    const own = commits.get(number);
    const heading = seen.has(own) ? own?.short : own?.title;
    seen.add(own);
    return `${own === commits.get(number - 1) ? "" : `# ${heading}\n`}${number}\t${text}`;
  });
  const next = (shown: number) => ({ args: { lines: `${range[0] + shown}-${range[1]}`, symbol: undefined } });
  return [title, list({ items: rows, unit: "line", longestLine: LONGEST_LINE, next })];
}

export async function lineHistoryBody(
  call: Call,
  repository: Repository,
  selection: Selection & { count: number; offset?: number },
): Promise<Body> {
  const { path, ref, count: wanted, offset } = selection;
  const revisions = await resolveRevisions(repository, ref ?? "HEAD");
  // In a range of commits, the lines are those of its end.
  const end = ref && (ref.split(/\.{2,3}/).at(-1) || "HEAD");
  const chosen = await select(call, repository, { ...selection, ref: end });
  const range = ref ? chosen.range : await rangeInHead(repository, path, chosen.range);
  if (!range || chosen.items.length === 0) return [chosen.title, "No commit has these lines yet."];
  if (!ref) await bytesAt(repository, path, revisions, "HEAD");
  const commits = await lineHistory(call.project, repository, { path, range, revisions, count: wanted + 1 });
  const items = commits.slice(0, wanted).flatMap(([title, ...rows]) => [`# ${title}`, ...rows]);
  return [
    chosen.title,
    list({ items, offset, unit: "line", longestLine: LONGEST_LINE }),
    commits.length > wanted && "[There are older commits. Raise count.]",
  ];
}
