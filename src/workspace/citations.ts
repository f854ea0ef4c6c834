import { readFileSync } from "node:fs";
import { asTrestleError, type ErrorCode } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
import type { FileDiff } from "../git/diff.js";
import type { Project } from "../policy/project.js";

/** A reviewer's claim that `evidence` is in `file` at `line`. */
export interface Citation {
  file: string;
  line: number;
  evidence: string;
}

/**
 * Where a finding's quoted code is: in the file as it is now, among the lines that a change has removed, or only in the
 * diff, as with a branch that is not checked out. With `isUnquoted` the place exists, and there is nothing to look for.
 */
export type Anchor =
  { file: string; line: number; side: "new" | "old" | "diff" } | { reason: string; isUnquoted?: boolean };

export type Change = Pick<FileDiff, "path" | "from" | "hunks">;

type Sign = "+" | "-";
type Version = ReturnType<typeof versionOf>;

/** How a reviewer marks what a quotation leaves out. Three dots before a name or a bracket are code. */
const ELISION = /(?:\/\/ |# |\/\* )?(?:\.{3}(?![\w$([{])|…)(?: \*\/)?/;
/** What stands between quotations that each have their own backticks. */
const BETWEEN_QUOTES = /`[\s,;]+(?:and |then )?`/;
/** What is left out of a list of arguments is about this many characters at most. */
const LONGEST_ARGUMENTS = 1000;
const NO_FILE = "there is no such file";

/**
 * Gives a function that places a citation by its quote, ignoring white space. The file and the line that it names only
 * choose between several matches. `changes` are what the reviewer was shown. This says nothing of whether the finding is
 * right.
 */
export function citationChecker(project: Project, changes: readonly Change[]): (citation: Citation) => Anchor {
  const paths = [...new Set(changes.map(({ path }) => path))];
  // Only the files that were shown are kept, since an answer can name any number of others.
  const kept = new Map<string, ReturnType<typeof versionsOf>>();
  return ({ file: cited, line, evidence }) => {
    const quote = project.masker.mask(evidence);
    const quotes = { "+": readings(quote, "+", line), "-": readings(quote, "-", line) };
    const anchorIn = (file: string): Anchor => {
      const versions = kept.get(file) ?? versionsOf(project, changes, file);
      if (paths.includes(file)) kept.set(file, versions);
      const { now, before, after, problem } = versions;
      const find = (version: Version, sign: Sign) => locate(version, quotes[sign], line);
      const present = find(now, "+");
      const earlier = before.map((version) => find(version, "-"));
      const removed = earlier.filter((at, index) => at && before[index]?.changed.has(at));
      if (present !== line && removed.includes(line)) return { file, line, side: "old" };
      const old = earlier.find(Boolean);
      const places = [
        [present, "new"],
        [removed[0], "old"],
        // A line that is quoted with a minus may not have been removed at all.
        [old && find(now, "-"), "new"],
        [after.map((version) => find(version, "+")).find(Boolean), "diff"],
        [old, "old"],
      ] as const;
      for (const [at, side] of places) if (at) return { file, line: at, side };
      if (![now, ...before, ...after].some(({ rows }) => rows.has(line)))
        return { reason: problem ?? `the file has ${count(now.rows.size, "line")}` };
      const isUnquoted = quotes["+"].length === 0;
      return { reason: isUnquoted ? "it quotes nothing" : "the quoted text is not in the file", isUnquoted };
    };
    const named = anchorIn(cited);
    if ("file" in named || named.isUnquoted) return named;
    const respelled = paths.filter((path) => cited.endsWith(`/${path}`) || path.endsWith(`/${cited}`)).map(anchorIn);
    const others = paths.map(anchorIn).filter((anchor) => "file" in anchor);
    const found = respelled.find((anchor) => "file" in anchor) ?? (others.length === 1 ? others[0] : undefined);
    return found ?? (named.reason === NO_FILE ? respelled[0] : undefined) ?? named;
  };
}

/** The masked text is searched, so that a reviewer cannot confirm a guess at a secret. */
function versionsOf(project: Project, changes: readonly Change[], file: string) {
  const { rows = [], problem } = readRows(project, file);
  const diffs = changes
    .filter(({ path, from }) => path === file || from === file)
    .map(({ hunks }) => project.masker.mask(hunks));
  return {
    problem,
    now: versionOf(new Map(rows.map((row, index) => [index + 1, row]))),
    before: diffs.map((hunks) => sideOf(hunks, "-")),
    after: diffs.map((hunks) => sideOf(hunks, "+")),
  };
}

function readRows(project: Project, file: string): { rows?: string[]; problem?: string } {
  try {
    const { absolute, relative } = project.files.resolve(file);
    const stats = entryAt(absolute);
    if (!stats?.isFile()) return { problem: NO_FILE };
    if (stats.size > MAX_EDITED_BYTES) return { problem: "the file is too large to search" };
    return { rows: splitLines(new TextFile(project, relative, readFileSync(absolute)).masked) };
  } catch (error) {
    const reasons: Partial<Record<ErrorCode, string>> = {
      private_file: "is private",
      outside_project: "is outside the project",
    };
    return { problem: `the file ${reasons[asTrestleError(error).code] ?? "cannot be read"}` };
  }
}

/** The old or the new lines that the hunks show. */
function sideOf(hunks: string, sign: Sign): Version {
  const [rows, changed] = [new Map<number, string>(), new Set<number>()];
  let number = 0;
  for (const row of hunks.split("\n")) {
    if (row.startsWith("@@")) number = Number.parseInt(row.split(sign)[1] ?? "", 10);
    if (row[0] === sign) changed.add(number);
    if (row[0] === sign || row[0] === " ") rows.set(number++, row.slice(1));
  }
  return versionOf(rows, changed);
}

/** Lines by their numbers, as one text to search, and where each of them ends in it. */
function versionOf(rows: ReadonlyMap<number, string>, changed = new Set<number>()) {
  let whole = "";
  const ends = [...rows].map(([number, row]) => {
    whole += squeeze(row);
    return { number, end: whole.length };
  });
  return { rows, changed, whole, ends };
}

/** `line` if a quote touches it, else the first line of the match that is nearest to it. */
function locate({ whole, ends }: Version, quotes: readonly string[][][], line: number): number | undefined {
  const nearest = (pieces: string[]) => {
    let [best, row] = [undefined as number | undefined, 0];
    for (const [start, end] of matches(whole, pieces)) {
      while ((ends[row]?.end ?? end) <= start) row++;
      const first = ends[row]?.number ?? 0;
      const cited = row + line - first;
      if (cited >= row && ends[cited]?.number === line && (ends[cited - 1]?.end ?? 0) < end) return line;
      if (!best || Math.abs(first - line) < Math.abs(best - line)) best = first;
      if (first > line) break;
    }
    return best;
  };
  return quotes
    .map((parts) => parts.map(nearest))
    .flatMap((found) => (found.every(Boolean) ? found.flatMap((at) => at ?? []) : []))
    .sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0];
}

/** Each stretch of `whole` that has the pieces in their order. */
function* matches(whole: string, pieces: string[]): Generator<[start: number, end: number]> {
  // A piece is looked for again only once the search has passed it.
  const found = pieces.map(() => -1);
  for (let start = 0; ; start++) {
    let [end, isNear] = [start, true];
    for (const [index, piece] of pieces.entries()) {
      const known = found[index] ?? -1;
      const at = known >= end ? known : whole.indexOf(piece, end);
      if (at === -1) return;
      if (index === 0) start = at;
      else if (/[([,]/.test(whole.charAt(end - 1))) isNear &&= at - end <= LONGEST_ARGUMENTS;
      [found[index], end] = [at, at + piece.length];
    }
    if (isNear) yield [start, end];
  }
}

/**
 * Drops white space, but sets each word apart, so that `10` is not found in `100`. Straightens the quotation marks that a
 * chat window has made curly.
 */
function squeeze(text: string): string {
  const spaced = text.replace(/\s+|(\w+)/g, (_, word) => (word ? ` ${word} ` : ""));
  return spaced.replace(/[“”]/g, '"').replace(/[‘’]/g, "'");
}

/**
 * The evidence as given, and without what a model copies along: backticks, line numbers, and from a diff the signs of
 * one side and the lines of the other. A reading has quotations that must all be there, each in the pieces that its
 * elisions leave.
 */
function readings(evidence: string, sign: Sign, line: number): string[][][] {
  const bare = evidence.trim().replace(/^```\w*\n|^`{1,3}|`{1,3}$/g, "");
  // A number before a colon may be code, as in a table of status codes.
  const isNumbered = Math.abs(Number.parseInt(bare, 10) - line) <= bare.split("\n").length;
  const unnumbered = bare.replace(isNumbered ? /^ *\d+(?:[\t:]| *\|| {2})/gm : /^\d+\t/gm, "");
  const unsigned = (text: string) => text.replace(sign === "+" ? /^\+/gm : /^-/gm, "");
  const isHunk = /^\+/m.test(bare) && /^-/m.test(bare);
  const oneSide = isHunk ? bare.replace(sign === "+" ? /^-.*/gm : /^\+.*/gm, "") : "";
  const piecesOf = (text: string) => text.split(ELISION).map(squeeze).filter(Boolean);
  return [...new Set([evidence, bare, unsigned(unnumbered), unsigned(oneSide)])]
    .filter((text) => /[\p{L}\p{N}]/u.test(text))
    .map((text) => text.split(BETWEEN_QUOTES).map(piecesOf))
    .map((parts) => parts.filter((pieces) => pieces.length > 0));
}
