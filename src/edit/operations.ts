// The operations on one text. Each changes only the units that it names.

import { TrestleError } from "../base/errors.js";
import { count, size } from "../base/wording.js";
import type { Document } from "./document.js";
import type { TextEdit } from "./edits.js";
import { applyHunks } from "./hunks.js";
import { ambiguous, MOST_PLACES, notFound, type Target } from "./mismatch.js";

type Span = [start: number, end: number];

export interface Outcome {
  document: Document;
  /** How many places `replace_all` found. */
  replaced?: number;
}

/** `mostUnits` stops a `replace_all` whose result would not fit in memory. */
export function operate(target: Target, edit: TextEdit, mostUnits: number): Outcome {
  const { document } = target;
  switch (edit.op) {
    case "replace_text":
      return replaceText(target, edit, mostUnits);
    case "replace_range":
      return { document: replaceRange(target, edit.start_line, edit.end_line, edit.content) };
    case "insert_before":
    case "insert_after":
      return { document: insertLines(target, edit.search, edit.content, edit.op === "insert_before") };
    case "append":
      return { document: append(document, edit.content) };
    case "overwrite":
      return { document: overwrite(document, edit.content) };
    case "patch": {
      // To git and diff a byte-order mark is the start of the first line.
      const quotesMark = edit.hunks[0]?.lines.some(({ text }) => text.startsWith("\uFEFF"));
      const patched = quotesMark ? document.withMarkAsText() : document;
      return { document: patched.with(applyHunks({ ...target, document: patched }, edit.hunks)) };
    }
  }
}

function replaceText(target: Target, edit: TextEdit & { op: "replace_text" }, mostUnits: number): Outcome {
  const { document } = target;
  const { units } = document;
  const [from, to] = [document.encode(edit.search), document.encode(edit.replace)];
  // What both texts share at either end is left alone, and so keeps its own line endings.
  let [head, tail] = [0, 0];
  const shortest = Math.min(from.length, to.length);
  while (head < shortest && from[head] === to[head]) head++;
  while (tail < shortest - head && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const middle = to.slice(head, to.length - tail);

  const starts = edit.replace_all
    ? occurrences(searchable(units, from), from, from.length)
    : [findOnce(target, edit.search, edit.replace)];
  const original = originalPositions(units, from);
  let [result, pieces, copied, replaced] = ["", [""], 0, 0];
  let [lineEnd, text] = [-1, middle];
  for (const at of starts) {
    const start = original(at + head);
    // Asked once for each line, since one line may hold a million matches.
    if (start > lineEnd) [lineEnd, text] = [endOfLine(units, start) - 1, withEndings(middle, document, start)];
    pieces.push(units.slice(copied, start), text);
    copied = original(at + from.length - tail);
    if (++replaced * to.length > mostUnits) {
      const cause = `The replacements would take ${target.name} over the limit of ${size(mostUnits)}.`;
      throw new TrestleError("over_limit", cause, "Change it with a command.");
    }
    if (pieces.length > 10_000) [result, pieces] = [result + pieces.join(""), []];
  }
  if (replaced === 0) throw notFound(target, edit.search, edit.replace);
  return {
    document: document.with(result + pieces.join("") + units.slice(copied)),
    replaced: edit.replace_all ? replaced : undefined,
  };
}

/** Puts `content` on lines of its own, before the first or after the last line that `search` touches. */
function insertLines(target: Target, search: string, content: string, before: boolean): Document {
  const { document } = target;
  const needle = document.encode(search);
  const original = originalPositions(document.units, needle);
  const found = findOnce(target, search);
  if (!before) {
    const at = endOfLine(document.units, original(found + needle.length) - 1);
    return spliceLines(document, [at, at], content, at - 1);
  }
  // A line break that opens the search only says that the text starts a line.
  const start = original(found + Number(/^\n./s.test(needle)));
  const at = start === 0 ? 0 : document.units.lastIndexOf("\n", start - 1) + 1;
  return spliceLines(document, [at, at], content, at);
}

function replaceRange({ name, document }: Target, first: number, last: number, content: string): Document {
  if (last < first) {
    const next = "Both lines are replaced. To add lines and replace none, use insert_before or insert_after.";
    throw new TrestleError("invalid_arguments", `end_line ${last} lies before start_line ${first}.`, next);
  }
  const span = lineSpan(document, first, last);
  if (span) return spliceLines(document, span, content, span[0]);
  const cause = `${name} has ${count(document.lines().length, "line")}, so there is no line ${last}.`;
  throw new TrestleError("stale_edit", cause, "Read the file again.");
}

/** Whether these lines hold the same text in both documents. */
export function sameLines(a: Document, b: Document, first: number, last: number): boolean {
  const [one, other] = [a, b].map((each) => each.units.slice(...(lineSpan(each, first, last) ?? [0, 0])));
  return one === other;
}

function lineSpan({ units }: Document, first: number, last: number): Span | undefined {
  let [start, end] = [0, 0];
  for (let line = 1; line <= last; line++) {
    if (end === units.length) return undefined;
    if (line === first) start = end;
    end = endOfLine(units, end);
  }
  return [start, end];
}

/** The text starts on a line of its own. */
function append(document: Document, content: string): Document {
  const { units } = document;
  const lineBreak = units === "" || units.endsWith("\n") || /^(?:\r?\n|$)/.test(content) ? "" : "\n";
  return document.with(units + withEndings(lineBreak + document.encode(content), document, units.length));
}

function overwrite(document: Document, content: string): Document {
  const encoded = document.encode(content);
  const target = content.startsWith("\uFEFF") ? document.withMarkAsText() : document;
  if (document.units.includes("\n")) return target.with(withEndings(encoded, document, 0));
  return target.with(content.includes("\r\n") ? encoded.replaceAll("\n", "\r\n") : encoded);
}

/** Replaces whole lines. A file that ended without a line break still does. */
function spliceLines(document: Document, [start, end]: Span, content: string, near: number): Document {
  const { units } = document;
  let text = document.encode(content).replace(/[^\n]$/, "$&\n");
  if (end === units.length && units !== "" && !units.endsWith("\n") && text) {
    text = (start === end ? "\n" : "") + text.slice(0, -1);
  }
  return document.with(units.slice(0, start) + withEndings(text, document, near) + units.slice(end));
}

function withEndings(units: string, document: Document, near: number): string {
  return units.includes("\n") ? units.replaceAll("\n", document.endingAt(near)) : units;
}

/** Just past the line break of the line that holds `index`. */
function endOfLine(units: string, index: number): number {
  return units.indexOf("\n", index) + 1 || units.length;
}

/** Where `search` is in the `searchable` text. */
function findOnce(target: Target, search: string, replacement?: string): number {
  const needle = target.document.encode(search);
  const text = searchable(target.document.units, needle);
  const starts: number[] = [];
  for (const start of occurrences(text, needle, 1)) if (starts.push(start) > MOST_PLACES) break;
  const [first, second] = starts;
  if (first === undefined) throw notFound(target, search, replacement);
  if (second === undefined) return first;

  let [line, lineEnd] = [0, 0];
  const lineNumbers = starts.map((start) => {
    for (; lineEnd <= start; line++) lineEnd = endOfLine(text, lineEnd);
    return line;
  });
  const orAll = replacement === undefined ? "" : ", or set replace_all";
  throw ambiguous(target, lineNumbers, `Include more of the text around the one you mean${orAll}.`);
}

function* occurrences(text: string, needle: string, step: number): Generator<number> {
  for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + step)) yield at;
}

/** The text with each CRLF as a line feed, where that can matter to `needle`. */
function searchable(units: string, needle: string): string {
  return /[\r\n]/.test(needle) ? units.replaceAll("\r\n", "\n") : units;
}

/** Maps positions in the `searchable` text, asked for in rising order, back to `units`. */
function originalPositions(units: string, needle: string): (position: number) => number {
  let dropped = 0;
  let next = /[\r\n]/.test(needle) ? units.indexOf("\r\n") : -1;
  return (position) => {
    while (next !== -1 && next < position + dropped) {
      dropped++;
      next = units.indexOf("\r\n", next + 2);
    }
    return position + dropped;
  };
}
