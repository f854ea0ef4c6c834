import { readFileSync } from "node:fs";
import { asTrestleError, type ErrorCode } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count } from "../base/wording.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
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

  const rows = splitLines(text).map(squeeze);
  const starts = [0];
  for (const row of rows) starts.push((starts.at(-1) ?? 0) + row.length);
  const [lineStart, lineEnd] = [starts[line - 1], starts[line]];
  const exists = lineStart !== undefined && lineEnd !== undefined;
  const quotes = readings(project.masker.mask(evidence));
  if (quotes.length === 0 && exists) return { status: "pending", reason: "it quotes nothing" };

  const whole = rows.join("");
  const touchesLine = (quote: string) => {
    const at = exists && lineEnd > lineStart ? whole.indexOf(quote, lineStart - quote.length + 1) : -1;
    return exists && at !== -1 && at < lineEnd;
  };
  if (quotes.some(touchesLine)) return { status: "pass", reason: "the quoted text is there", foundAt: line };
  const offset = quotes.map((quote) => whole.indexOf(quote)).find((at) => at !== -1);
  if (offset === undefined)
    return fail(exists ? "the quoted text is not in the file" : `the file has ${count(rows.length, "line")}`);
  const foundAt = starts.findLastIndex((start) => start <= offset) + 1;
  return { ...fail(`the quoted text is not there, but at line ${foundAt}`), foundAt };
}

/** Drops white space, and straightens the quotation marks that a chat window has made curly. */
function squeeze(text: string): string {
  return text.replace(/\s+/g, "").replace(/[“”]/g, '"').replace(/[‘’]/g, "'");
}

/** The evidence as given, and without what a model copies along: backticks, line numbers, a diff's plus signs. */
function readings(evidence: string): string[] {
  const bare = evidence.trim().replace(/^```\w*\n|^`{1,3}|`{1,3}$/g, "");
  return [evidence, bare, bare.replace(/^(?:\d+\t|\+)/gm, "")].map(squeeze).filter(Boolean);
}
