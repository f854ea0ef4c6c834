import { asTrestleError } from "../base/errors.js";
import { readSmallText, splitLines } from "../base/text.js";
import type { Project } from "../policy/project.js";

/** A reviewer's claim that `evidence` stands in `file` at `line`. */
export interface Citation {
  file: string;
  line: number;
  evidence: string;
}

export type Check =
  { result: "confirmed" } | { result: "moved"; line: number } | { result: "unconfirmed"; reason: string };

/** Looks for the quoted evidence in the code, ignoring white space. It says nothing of whether the finding is right. */
export function checkCitation(project: Project, { file, line, evidence }: Citation): Check {
  const unconfirmed = (reason: string): Check => ({ result: "unconfirmed", reason });
  let text: string | undefined;
  try {
    text = readSmallText(project.files.resolve(file).absolute, 16 * 2 ** 20);
  } catch (error) {
    return unconfirmed(
      asTrestleError(error).code === "private_file" ? "the file is private" : "the file is outside the project",
    );
  }
  if (text === undefined) return unconfirmed("there is no such file");

  const squeeze = (part: string) => part.replace(/\s+/g, "");
  // Masked first, or a guess at a secret could be confirmed.
  const rows = splitLines(project.masker.mask(text)).map(squeeze);
  const [whole, quote] = [rows.join(""), squeeze(project.masker.mask(evidence))];
  if (!quote) return unconfirmed("it quotes nothing");
  const starts = [0];
  for (const row of rows) starts.push((starts.at(-1) ?? 0) + row.length);
  const [lineStart, lineEnd] = [starts[line - 1], starts[line]];
  if (lineStart !== undefined && lineEnd !== undefined) {
    const at = whole.indexOf(quote, lineStart - quote.length + 1);
    if (at !== -1 && at < lineEnd) return { result: "confirmed" };
  }
  const offset = whole.indexOf(quote);
  if (offset === -1) return unconfirmed("the quoted text is not in the file");
  return { result: "moved", line: starts.findLastIndex((start) => start <= offset) + 1 };
}
