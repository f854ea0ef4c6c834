import { splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import type { TextFile } from "../edit/text-file.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { existing, requireText } from "./lines.js";
import { flagsOf, readable, type Searched, searchBlocks } from "./matches.js";
import { type Omissions, omissionsOf, under } from "./omissions.js";
import { candidatePattern, exactPattern, type Query } from "./patterns.js";
import { globTest, type Ripgrep, type Walk } from "./ripgrep.js";

const LONGEST_LINE = 300;
/** Each file that is counted must be read and masked, so counting stops this many files after the page, or after this long. */
const MOST_COUNTED_FILES = 2000;
const COUNTING_MS = 15_000;
const MOST_FILTERED_FILES = 100;

export interface SearchRequest extends Query {
  path: ProjectPath;
  include: string[];
  exclude: string[];
  encoding?: string;
  context: number;
  offset: number;
  limit: number;
}

/** A matching line with its context. A line between two matches goes to one of them only, so pages repeat nothing. */
export interface Hit {
  name: string;
  /** Unless it is too large to edit. */
  version?: TextFile["version"];
  line: number;
  rows: { line: number; text: string }[];
}

/** One page of matching lines, by path and line. The totals are true ones, or with `isPartial` lower bounds. */
export async function search(project: Project, ripgrep: Ripgrep, request: SearchRequest) {
  const { path, offset, limit, encoding } = request;
  const isFile = existing(path, project.files).isFile();
  if (isFile) requireText(path, project, encoding);
  const { walk, notUtf8 } = isFile ? { notUtf8: [path.relative] } : await candidatesFor(project, ripgrep, request);
  const globs = [...request.include, ...request.exclude.map((glob) => glob.replace(/^!?/, "!"))];
  const isWanted = globTest(globs, project.root, path.relative);
  const searchIn = (isTaken: (name: string) => boolean) => {
    const read = (name: string) =>
      isTaken(name) && !project.files.isPrivate(name) ? readable(project, name, walk, encoding) : [];
    return searchBlocks(ripgrep, walk?.paths ?? [path.relative], read, request);
  };

  const hits: Hit[] = [];
  const [matching, binary, doubtful] = [new Set<string>(), new Set(walk?.binary), new Set<string>()];
  const unsearchable = new Set(/[^\0-\x7f]/.test(request.patterns.join()) ? notUtf8 : []);
  const countUntil = Date.now() + COUNTING_MS;
  let [total, filesAfter, isPartial] = [0, 0, false];
  for await (const block of searchIn(isWanted)) {
    const { file, matches } = block;
    if (file.isBinary) continue;
    binary.delete(file.name);
    if (block.isDoubtful || (unsearchable.has(file.name) && file.doubt)) doubtful.add(file.name);
    if (matches.length === 0) continue;
    if (total >= offset + limit && !matching.has(file.name)) filesAfter++;
    isPartial = total > offset + limit && (filesAfter > MOST_COUNTED_FILES || Date.now() > countUntil);
    if (isPartial) break;
    hits.push(...hitsIn(block, Math.max(0, offset - total), offset + limit - total, request.context));
    matching.add(file.name);
    total += matches.length;
  }
  const filtered = new Set<string>();
  for await (const { file, matches } of globs.length > 0 ? searchIn((name) => !isWanted(name)) : []) {
    if (matches.length > 0 && filtered.add(file.name).size > MOST_FILTERED_FILES) break;
  }
  const omissions: Omissions = {
    filtered: [...filtered],
    encoding: [...doubtful],
    ...(walk && omissionsOf(project, path, walk, request.include)),
    binary: [...binary].filter((name) => isWanted(name) && !project.files.isPrivate(name)),
    // Counted whether they match or not: a count of those that match would give their content away.
    private: under(path, project.sensitive.private),
  };
  return {
    hits,
    total,
    fileCount: matching.size,
    isPartial,
    omissions,
    hasMoreFiltered: filtered.size > MOST_FILTERED_FILES,
  };
}

async function candidatesFor(
  project: Project,
  ripgrep: Ripgrep,
  request: SearchRequest,
): Promise<{ walk?: Walk; notUtf8: string[] }> {
  const { path, encoding } = request;
  const exact = exactPattern(request);
  const walk = await ripgrep
    .candidates(project, path, flagsOf(candidatePattern(exact, request.multiline), request), encoding)
    .catch(async (error) => {
      // An error in the pattern is to quote it as it was sent.
      await ripgrep.matchingLines("", flagsOf(exact, request));
      throw error;
    });
  if (!/[^\0-\x7f]/.test(request.patterns.join())) return { walk, notUtf8: [] };
  // Text other than ASCII cannot be found in a file of unknown encoding, so such files are named.
  const { paths } = await ripgrep.walk(project, path, ["--files-with-matches", `--regexp=${INVALID_UTF8}`]);
  return { walk: { ...walk, paths: [...new Set([...walk.paths, ...paths])].sort() }, notUtf8: paths };
}

/** A byte that starts no character, a first byte with none to follow it, or a later byte with none before it. */
const INVALID_UTF8 = String.raw`(?-u)[\xC0\xC1\xF5-\xFF]|[\xC2-\xF4](?:[^\x80-\xBF]|$)|(?:^|[\x00-\x7F])[\x80-\xBF]|[\xE0-\xF4][\x80-\xBF](?:[^\x80-\xBF]|$)`;

function hitsIn(block: Searched, from: number, to: number, context: number): Hit[] {
  const { matches, linesBefore } = block;
  if (from >= Math.min(to, matches.length)) return [];
  const lines = splitLines(block.file.masked);
  return matches.slice(from, to).map(({ line, column }, index) => {
    const previous = matches[from + index - 1]?.line ?? Number.NEGATIVE_INFINITY;
    const start = Math.min(line, Math.max(0, line - context, previous + context + 1));
    const end = Math.min(line + context + 1, matches[from + index + 1]?.line ?? lines.length);
    const rows = lines.slice(start, end).map((text, at) => ({
      line: linesBefore + start + at + 1,
      // A slice would keep the whole file in memory.
      text: Buffer.from(around(text, start + at === line ? column : 0)).toString(),
    }));
    return {
      name: block.file.name,
      version: block.isWhole ? block.file.version : undefined,
      line: linesBefore + line + 1,
      rows,
    };
  });
}

/** Of a long line, the part around `column`. */
function around(line: string, column: number): string {
  if (column <= LONGEST_LINE - 60) return clip(line, LONGEST_LINE);
  return `…${clip(line.slice(column - LONGEST_LINE / 3).replace(/^[\uDC00-\uDFFF]/, ""), LONGEST_LINE)}`;
}
