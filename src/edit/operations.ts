// The operations on one file. Each finds its place in the masked text, and changes only what it names.

import { TrestleError } from "../base/errors.js";
import { linesOf } from "../base/text.js";
import { count, size } from "../base/wording.js";
import { MASK } from "../policy/secret-shapes.js";
import type { TextEdit } from "./edits.js";
import { applyHunks } from "./hunks.js";
import { endingAt, withLineFeeds } from "./line-endings.js";
import { ambiguous, MOST_PLACES, notFound } from "./mismatch.js";
import { cellSplice } from "./notebook.js";
import { maskStarts, refuseDoubtfulMatch, type Splice, spliced } from "./splice.js";
import { MAX_EDITED_BYTES, TextFile } from "./text-file.js";

type Span = [start: number, end: number];

/** `replaced` is how many places `replace_all` found. */
export function operate(file: TextFile, edit: TextEdit): { file: TextFile; replaced?: number } {
  switch (edit.op) {
    case "replace_text":
      return replaceText(file, edit);
    case "replace_range":
      return { file: spliced(file, [replaceRange(file, edit.start_line, edit.end_line, edit.content)]) };
    case "insert_before":
    case "insert_after":
      return { file: spliced(file, [insertLines(file, edit.search, edit.content, edit.op === "insert_before")]) };
    case "append":
      return { file: spliced(file, [append(file, edit.content)]) };
    case "overwrite":
      return { file: spliced(file, [overwrite(file, edit.content)]) };
    case "splice":
      return { file: spliced(file, edit.splices) };
    case "replace_cell":
    case "insert_cell":
    case "delete_cell":
      return { file: spliced(file, [cellSplice(file, edit)]) };
    case "patch": {
      // To git and diff a byte-order mark is the start of the first line.
      const quotesMark = edit.hunks[0]?.lines.some(({ text }) => text.startsWith("\uFEFF"));
      return {
        file: applyHunks(new TextFile(file.project, file.name, file.bytes, file.given, quotesMark), edit.hunks),
      };
    }
  }
}

function replaceText(file: TextFile, edit: TextEdit & { op: "replace_text" }) {
  const [from, to] = [withLineFeeds(edit.search), withLineFeeds(edit.replace)];
  // What both texts share at either end is left alone, and so keeps its own line endings and its secrets.
  let [head, tail] = [0, 0];
  const shortest = Math.min(from.length, to.length);
  const splitsPair = (at: number) => /[\uDC00-\uDFFF]/.test(from[at] ?? "");
  while (head < shortest && from[head] === to[head]) head++;
  if (splitsPair(head)) head--;
  while (tail < shortest - head && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  if (splitsPair(from.length - tail)) tail--;
  const middle = to.slice(head, to.length - tail);

  let replaced = 0;
  function* splices(): Generator<Splice> {
    const original = originalPositions(file.masked, from);
    let [lineEnd, text] = [-1, middle];
    for (const at of edit.replace_all ? occurrences(file, from, from.length) : [findOnce(file, from, edit.replace)]) {
      const start = original(at + head);
      // Asked once for each line, since one line may contain a million matches.
      if (start > lineEnd) [lineEnd, text] = [endOfLine(file.masked, start) - 1, withEndings(middle, file, start)];
      if (++replaced * to.length > MAX_EDITED_BYTES) {
        const cause = `The replacements would take ${file.name} over the limit of ${size(MAX_EDITED_BYTES)}.`;
        throw new TrestleError("over_limit", cause, "Change it with a command.");
      }
      yield { start, end: original(at + from.length - tail), text };
    }
    if (replaced === 0) throw notFound(file, from, edit.replace);
  }
  return { file: spliced(file, splices()), replaced: edit.replace_all ? replaced : undefined };
}

/** Puts `content` on lines of its own, before the first or after the last line that `search` touches. */
function insertLines(file: TextFile, search: string, content: string, before: boolean): Splice {
  const needle = withLineFeeds(search);
  const original = originalPositions(file.masked, needle);
  const found = findOnce(file, needle);
  if (!before) {
    const at = endOfLine(file.masked, original(found + needle.length) - 1);
    return wholeLines(file, [at, at], content, at - 1);
  }
  // A line break that opens the search only says that the text starts a line.
  const start = original(found + Number(/^\n./s.test(needle)));
  const at = start === 0 ? 0 : file.masked.lastIndexOf("\n", start - 1) + 1;
  return wholeLines(file, [at, at], content, at);
}

function replaceRange(file: TextFile, first: number, last: number, content: string): Splice {
  if (last < first) {
    const next = "Both lines are replaced. To add lines and replace none, use insert_before or insert_after.";
    throw new TrestleError("invalid_arguments", `end_line ${last} lies before start_line ${first}.`, next);
  }
  const span = lineSpan(file.masked, first, last);
  if (span) return wholeLines(file, span, content, span[0]);
  const cause = `${file.name} has ${count(linesOf(file.masked).length, "line")}, so there is no line ${last}.`;
  throw new TrestleError("stale_edit", cause, "Read the file again.");
}

/** Whether these lines have the same text in both files. */
export function sameLines(a: TextFile, b: TextFile, first: number, last: number): boolean {
  const [one, other] = [a, b].map(({ masked }) => masked.slice(...(lineSpan(masked, first, last) ?? [0, 0])));
  return one === other;
}

function lineSpan(text: string, first: number, last: number): Span | undefined {
  let [start, end] = [0, 0];
  for (let line = 1; line <= last; line++) {
    if (end === text.length) return undefined;
    if (line === first) start = end;
    end = endOfLine(text, end);
  }
  return [start, end];
}

/** The text starts on a line of its own. */
function append(file: TextFile, content: string): Splice {
  const { length } = file.masked;
  const lineBreak = length === 0 || file.masked.endsWith("\n") || /^(?:\r?\n|$)/.test(content) ? "" : "\n";
  return { start: length, end: length, text: withEndings(lineBreak + withLineFeeds(content), file, length) };
}

/** A file with no line ending of its own takes the declared one, else the text as typed. */
function overwrite(file: TextFile, content: string): Splice {
  const typed = file.hasMark ? content.replace(/^\uFEFF/, "") : content;
  const hasEnding = file.masked.includes("\n") || file.declared.crlf;
  return { start: 0, end: file.masked.length, text: hasEnding ? withEndings(withLineFeeds(typed), file, 0) : typed };
}

/** A file that ended without a line break still does. */
function wholeLines(file: TextFile, [start, end]: Span, content: string, near: number): Splice {
  const { masked } = file;
  let text = withLineFeeds(content).replace(/[^\n]$/, "$&\n");
  if (end === masked.length && masked !== "" && !masked.endsWith("\n") && text) {
    text = (start === end ? "\n" : "") + text.slice(0, -1);
  }
  return { start, end, text: withEndings(text, file, near) };
}

function withEndings(text: string, file: TextFile, near: number): string {
  return text.includes("\n") ? text.replaceAll("\n", endingAt(file, near)) : text;
}

/** Just past the line break of the line that contains `index`. */
function endOfLine(text: string, index: number): number {
  return text.indexOf("\n", index) + 1 || text.length;
}

/** Where `needle` is in the `searchable` text. */
function findOnce(file: TextFile, needle: string, replacement?: string): number {
  const starts: number[] = [];
  for (const start of occurrences(file, needle, 1)) if (starts.push(start) > MOST_PLACES) break;
  const [first, second] = starts;
  if (first === undefined) throw notFound(file, needle, replacement);
  if (second === undefined) return first;

  const text = searchable(file.masked, needle);
  let [line, lineEnd] = [0, 0];
  const lineNumbers = starts.map((start) => {
    for (; lineEnd <= start; line++) lineEnd = endOfLine(text, lineEnd);
    return line;
  });
  const orAll = replacement === undefined ? "" : ", or set replace_all";
  throw ambiguous(file, lineNumbers, `Include more of the text around the one you mean${orAll}.`);
}

/** Places in the `searchable` text. The letters of a mask are not in the file, so a match cannot start among them. */
function* occurrences(file: TextFile, needle: string, step: number): Generator<number> {
  const text = searchable(file.masked, needle);
  const original = originalPositions(file.masked, needle);
  const masks = new Set(maskStarts(file));
  const { doubt } = file;
  const isUnknown = doubt === "undeclared" || doubt === "unsupported";
  for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + step)) {
    const start = original(at);
    if (masks.size > 0 && [...MASK].some((_, offset) => offset > 0 && masks.has(start - offset))) continue;
    if (isUnknown) refuseDoubtfulMatch(file, start, needle);
    yield at;
  }
}

/** The text with each CRLF as a line feed, where that can matter to `needle`. */
function searchable(text: string, needle: string): string {
  return /[\r\n]/.test(needle) ? withLineFeeds(text) : text;
}

/** Maps positions in the `searchable` text, asked for in rising order, back to `text`. */
function originalPositions(text: string, needle: string): (position: number) => number {
  let dropped = 0;
  let next = /[\r\n]/.test(needle) ? text.indexOf("\r\n") : -1;
  return (position) => {
    while (next !== -1 && next < position + dropped) {
      dropped++;
      next = text.indexOf("\r\n", next + 2);
    }
    return position + dropped;
  };
}
