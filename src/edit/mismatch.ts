import { TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import { lines, listSome } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import type { Masker } from "../policy/masker.js";
import { MASK } from "../policy/secret-shapes.js";
import type { Document } from "./document.js";

const MOST_LINES = 12;

/** The file that an operation works on, as its errors need it. */
export interface Target {
  name: string;
  document: Document;
  masker: Masker;
}

export function ambiguous({ name }: Target, lineNumbers: number[], next: string): TrestleError {
  const places = listSome(lineNumbers.map(String), 20);
  return new TrestleError("ambiguous_edit", `That text occurs more than once in ${name}: lines ${places}.`, next);
}

/** Shows the lines most like `wanted` as they really are, so that the next try needs no read. */
export function notFound({ name, document, masker }: Target, wanted: string): TrestleError {
  const text = document.readable(document.units);
  const actual = splitLines(text);
  const sought = splitLines(wanted);
  const start = likeliestStart(actual, sought);
  masker.learn(text);
  const nearest =
    start !== undefined &&
    actual
      .slice(start, start + Math.min(sought.length, MOST_LINES * 3))
      .map((line, index) => ({ line, number: start + index + 1, differs: line !== sought[index] }));
  const from = nearest ? Math.max(0, nearest.findIndex(({ differs }) => differs) - 2) : 0;
  const shown = nearest ? nearest.slice(from, from + MOST_LINES) : [];
  const unmatchable = [MASK, "\uFFFD"].find((stand) => wanted.includes(stand));
  return new TrestleError(
    "stale_edit",
    lines(
      `That text is not in ${name}.${shown.length > 0 ? " The nearest lines are:" : ""}`,
      ...shown.map(({ line, number }) => `${number}\t${excerpt(line, masker, 400)}`),
    ),
    unmatchable
      ? `"${unmatchable}" only stands for what is in the file: match the text beside it instead.`
      : "Copy the text exactly as the file has it, without line numbers.",
  );
}

/** Each line that matches apart from white space votes for where the text starts; failing that, shared words do. */
function likeliestStart(actual: string[], sought: string[]): number | undefined {
  const squeeze = (line: string) => line.normalize().replace(/\s+/g, "");
  const positions = new Map(sought.map((line, index) => [squeeze(line), index] as const).reverse());
  const votes = new Map<number, number>();
  const vote = (start: number, weight: number) => votes.set(start, (votes.get(start) ?? 0) + weight);
  for (const [index, line] of actual.entries()) {
    const position = positions.get(squeeze(line));
    if (position !== undefined && squeeze(line).length > 2) vote(Math.max(0, index - position), squeeze(line).length);
  }
  if (votes.size === 0) {
    const wordsOf = (line = "") => new Set(line.normalize().match(/[\p{L}\p{N}_]+/gu));
    const words = wordsOf(sought.find((line) => line.trim()));
    for (const [index, line] of actual.entries()) {
      const shared = [...wordsOf(line)].filter((word) => words.has(word));
      if (shared.length > 0 && shared.length * 2 >= words.size) vote(index, shared.join("").length);
    }
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}
