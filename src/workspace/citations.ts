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
 * Where a finding's quoted code is: in the file as it is now, or among the lines that a change has removed. With
 * `isUnquoted` the place exists, and there is nothing to look for.
 */
export type Anchor = { file: string; line: number; side: "new" | "old" } | { reason: string; isUnquoted?: boolean };

type Change = Pick<FileDiff, "path" | "from" | "hunks">;

/** How a reviewer marks what a quotation leaves out. */
const ELISION = /(?:^|\s)(?:\/\/ |# )?(?:\.{3}|…)(?=\s|$)/;

/**
 * Places a citation by its quote, ignoring white space. The file and the line that it names only choose between several
 * matches. `changes` are what the reviewer was shown. This says nothing of whether the finding is right.
 */
export function anchorCitation(project: Project, changes: readonly Change[], citation: Citation): Anchor {
  const named = anchorInFile(project, changes, citation);
  if ("file" in named || !citation.evidence.trim()) return named;
  const others = [...new Set(changes.map(({ path }) => path))]
    .map((file) => anchorInFile(project, changes, { ...citation, file }))
    .filter((anchor) => "file" in anchor);
  const respelled = others.find(({ file }) => citation.file.endsWith(`/${file}`) || file.endsWith(`/${citation.file}`));
  return respelled ?? (others.length === 1 ? others[0] : undefined) ?? named;
}

function anchorInFile(project: Project, changes: readonly Change[], { file, line, evidence }: Citation): Anchor {
  const quote = project.masker.mask(evidence);
  const find = (rows: ReadonlyMap<number, string>, sign: "+" | "-") => {
    const pieces = quote.split(ELISION).filter((piece) => squeeze(piece));
    const found =
      pieces.length > 0 && ELISION.test(quote) ? pieces.map((piece) => locate(rows, readings(piece, sign), line)) : [];
    return locate(rows, readings(quote, sign), line) ?? (found.every(Boolean) ? found[0] : undefined);
  };
  const { rows = [], problem } = readRows(project, file);
  const now = find(new Map(rows.map((row, index) => [index + 1, row])), "+");
  const before = changes
    .filter(({ path, from }) => path === file || from === file)
    .map(({ hunks }) => oldSide(project.masker.mask(hunks)))
    .map(({ rows, removed }) => ({ at: find(rows, "-"), removed }));
  const isRemovedThere = before.some(({ at, removed }) => at === line && removed.has(line));
  if (now && (now === line || !isRemovedThere)) return { file, line: now, side: "new" };
  const old = isRemovedThere ? line : before.find(({ at }) => at)?.at;
  if (old) return { file, line: old, side: "old" };
  const isUnquoted = readings(quote, "+").length === 0;
  const exists = (line >= 1 && line <= rows.length) || before.some(({ removed }) => removed.has(line));
  if (exists && isUnquoted) return { reason: "it quotes nothing", isUnquoted };
  return {
    reason: problem ?? (exists ? "the quoted text is not in the file" : `the file has ${count(rows.length, "line")}`),
  };
}

/** The masked text is searched, so that a reviewer cannot confirm a guess at a secret. */
function readRows(project: Project, file: string): { rows?: string[]; problem?: string } {
  try {
    const { absolute, relative } = project.files.resolve(file);
    const stats = entryAt(absolute);
    if (!stats?.isFile() || stats.size > MAX_EDITED_BYTES) return { problem: "there is no such file" };
    return { rows: splitLines(new TextFile(project, relative, readFileSync(absolute)).masked) };
  } catch (error) {
    const reasons: Partial<Record<ErrorCode, string>> = {
      private_file: "is private",
      outside_project: "is outside the project",
    };
    return { problem: `the file ${reasons[asTrestleError(error).code] ?? "cannot be read"}` };
  }
}

/** The old lines that the hunks show, by number. */
function oldSide(hunks: string) {
  const [rows, removed] = [new Map<number, string>(), new Set<number>()];
  let number = 0;
  for (const row of hunks.split("\n")) {
    if (row.startsWith("@@")) number = Number(/-(\d+)/.exec(row)?.[1]);
    if (row.startsWith("-")) removed.add(number);
    if (/^[- ]/.test(row)) rows.set(number++, row.slice(1));
  }
  return { rows, removed };
}

/** `line` if a quote touches it, else the first line of the match that is nearest to it. */
function locate(rows: ReadonlyMap<number, string>, quotes: readonly string[], line: number): number | undefined {
  let whole = "";
  const spans = [...rows].map(([number, row]) => {
    const start = whole.length;
    whole += squeeze(row);
    return { number, start, end: whole.length };
  });
  const cited = spans.find(({ number }) => number >= line) ?? spans.at(-1);
  if (!cited) return undefined;
  const touches = (quote: string) => {
    const at = whole.indexOf(quote, cited.start - quote.length + 1);
    return at !== -1 && at < cited.end;
  };
  if (cited.number === line && cited.end > cited.start && quotes.some(touches)) return line;
  return quotes
    .flatMap((quote) => [whole.lastIndexOf(quote, cited.start), whole.indexOf(quote, cited.start)])
    .flatMap((at) => (at === -1 ? [] : (spans.find(({ end }) => end > at)?.number ?? [])))
    .sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0];
}

/** Drops white space, and straightens the quotation marks that a chat window has made curly. */
function squeeze(text: string): string {
  return text.replace(/\s+/g, "").replace(/[“”]/g, '"').replace(/[‘’]/g, "'");
}

/**
 * The evidence as given, and without what a model copies along: backticks, line numbers, and from a diff the signs of
 * one side and the lines of the other.
 */
function readings(evidence: string, sign: "+" | "-"): string[] {
  const bare = evidence.trim().replace(/^```\w*\n|^`{1,3}|`{1,3}$/g, "");
  const unsigned = (text: string) => text.replace(sign === "+" ? /^(?:\d+\t|\+)/gm : /^(?:\d+\t|-)/gm, "");
  const isHunk = /^\+/m.test(bare) && /^-/m.test(bare);
  const oneSide = isHunk ? bare.replace(sign === "+" ? /^-.*/gm : /^\+.*/gm, "") : "";
  return [evidence, bare, unsigned(bare), unsigned(oneSide)].map(squeeze).filter(Boolean);
}
