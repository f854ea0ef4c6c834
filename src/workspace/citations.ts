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

/** `pass`: the quoted text is at that line. `pending`: the line exists, and nothing is quoted. */
export interface CitationCheck {
  status: "pass" | "pending" | "fail";
  reason: string;
  /** The line that has the quoted text, if any has. */
  foundAt?: number;
}

/** Looks for the quoted evidence in the code, ignoring white space. It says nothing of whether the finding is right. */
export function checkCitation(project: Project, { file, line, evidence }: Citation): CitationCheck {
  const fail = (reason: string): CitationCheck => ({ status: "fail", reason });
  let text: string | undefined;
  try {
    const { absolute, relative } = project.files.resolve(file);
    const stats = entryAt(absolute);
    // The masked text is searched, so that a reviewer cannot confirm a guess at a secret.
    if (stats?.isFile() && stats.size <= MAX_EDITED_BYTES)
      text = new TextFile(project, relative, readFileSync(absolute)).masked;
  } catch (error) {
    const reasons: Partial<Record<ErrorCode, string>> = {
      private_file: "is private",
      outside_project: "is outside the project",
    };
    return fail(`the file ${reasons[asTrestleError(error).code] ?? "cannot be read"}`);
  }
  if (text === undefined) return fail("there is no such file");

  const rows = splitLines(text);
  const exists = line >= 1 && line <= rows.length;
  const quotes = readings(project.masker.mask(evidence), "+");
  if (quotes.length === 0 && exists) return { status: "pending", reason: "it quotes nothing" };
  const foundAt = locate(new Map(rows.map((row, index) => [index + 1, row])), quotes, line);
  if (foundAt === line) return { status: "pass", reason: "the quoted text is there", foundAt };
  if (foundAt) return { ...fail(`the quoted text is not there, but at line ${foundAt}`), foundAt };
  return fail(exists ? "the quoted text is not in the file" : `the file has ${count(rows.length, "line")}`);
}

/** Where a finding's quoted code is: in the file as it is now, or among the lines that the change has removed. */
export type Anchor = { file: string; line: number; side: "new" | "old" } | { reason: string };

/** Places a citation by its quote. The file and the line that it names only choose between several matches. */
export function anchorCitation(project: Project, diff: readonly FileDiff[], citation: Citation): Anchor {
  const { line, evidence } = citation;
  const oldQuotes = readings(project.masker.mask(evidence), "-");
  const inFile = (file: string): Anchor => {
    const { foundAt, reason } = checkCitation(project, { ...citation, file });
    const hunks = diff.find(({ path, from }) => path === file || from === file)?.hunks ?? "";
    const { rows, removed } = oldSide(project.masker.mask(hunks));
    const oldLine = locate(rows, oldQuotes, line);
    if (foundAt && !(foundAt !== line && oldLine === line && removed.has(line)))
      return { file, line: foundAt, side: "new" };
    return oldLine ? { file, line: oldLine, side: "old" } : { reason };
  };
  const named = inFile(citation.file);
  if ("file" in named) return named;
  const others = diff.map(({ path }) => inFile(path)).filter((anchor) => "file" in anchor);
  const respelled = others.find(({ file }) => citation.file.endsWith(`/${file}`));
  return respelled ?? (others.length === 1 ? others[0] : undefined) ?? named;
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
