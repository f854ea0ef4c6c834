import { readFileSync } from "node:fs";
import { asTrestleError, type ErrorCode } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
import type { Project } from "../policy/project.js";

/** A reviewer's claim that `evidence` stands in `file` at `line`. */
export interface Citation {
  file: string;
  line: number;
  evidence: string;
}

export type Check =
  | { result: "confirmed" }
  | { result: "moved"; line: number }
  /** With `unquoted` the file and the line exist, and there is no evidence to look for. */
  | { result: "unconfirmed"; reason: string; unquoted?: true };

/** Looks for the quoted evidence in the code, ignoring white space. It says nothing of whether the finding is right. */
export function checkCitation(project: Project, { file, line, evidence }: Citation): Check {
  const unconfirmed = (reason: string): Check => ({ result: "unconfirmed", reason });
  let text: string | undefined;
  try {
    const { absolute, relative } = project.files.resolve(file);
    const stats = entryAt(absolute);
    // Masked, or a guess at a secret could be confirmed.
    if (stats?.isFile() && stats.size <= MAX_EDITED_BYTES)
      text = new TextFile(project, relative, readFileSync(absolute)).masked;
  } catch (error) {
    const reasons: Partial<Record<ErrorCode, string>> = {
      private_file: "is private",
      outside_project: "is outside the project",
    };
    return unconfirmed(`the file ${reasons[asTrestleError(error).code] ?? "cannot be read"}`);
  }
  if (text === undefined) return unconfirmed("there is no such file");

  const rows = splitLines(text).map(squeeze);
  const starts = [0];
  for (const row of rows) starts.push((starts.at(-1) ?? 0) + row.length);
  const [lineStart, lineEnd] = [starts[line - 1], starts[line]];
  const exists = lineStart !== undefined && lineEnd !== undefined;
  const quotes = readings(project.masker.mask(evidence));
  if (quotes.length === 0 && exists) return { result: "unconfirmed", reason: "it quotes nothing", unquoted: true };

  const whole = rows.join("");
  const touchesLine = (quote: string) => {
    const at = exists && lineEnd > lineStart ? whole.indexOf(quote, lineStart - quote.length + 1) : -1;
    return exists && at !== -1 && at < lineEnd;
  };
  if (quotes.some(touchesLine)) return { result: "confirmed" };
  const offset = quotes.map((quote) => whole.indexOf(quote)).find((at) => at !== -1);
  if (offset !== undefined) return { result: "moved", line: starts.findLastIndex((start) => start <= offset) + 1 };
  return unconfirmed(exists ? "the quoted text is not in the file" : `the file has ${count(rows.length, "line")}`);
}

/** A chat window curls quotes. */
function squeeze(text: string): string {
  return text.replace(/\s+/g, "").replace(/[“”]/g, '"').replace(/[‘’]/g, "'");
}

/** The evidence as given, and without what a model copies along: backticks, line numbers, a diff's plus signs. */
function readings(evidence: string): string[] {
  const bare = evidence.trim().replace(/^```\w*\n|^`{1,3}|`{1,3}$/g, "");
  return [evidence, bare, bare.replace(/^(?:\d+\t|\+)/gm, "")].map(squeeze).filter(Boolean);
}
