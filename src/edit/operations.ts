// The operations on one text. Each returns the document's new units, and changes only the units that it names.

import { TrestleError } from "../base/errors.js";
import { count } from "../base/wording.js";
import type { Document } from "./document.js";
import { ambiguous, notFound, type Target } from "./mismatch.js";

type Span = [start: number, end: number];

export function replaceText(target: Target, search: string, replace: string, all: boolean): string {
  const { document } = target;
  const [from, to] = [document.encode(search), document.encode(replace)];
  // What both texts share at either end is left alone, and so keeps its own line endings.
  let [head, tail] = [0, 0];
  const shortest = Math.min(from.length, to.length);
  while (head < shortest && from[head] === to[head]) head++;
  while (tail < shortest - head && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const middle = to.slice(head, to.length - tail);

  const original = originalPositions(document.units);
  const spans = find(target, search, all).map(([start, end]): Span => [original(start + head), original(end - tail)]);
  const pieces = spans.flatMap(([start], index) => [
    document.units.slice(spans[index - 1]?.[1] ?? 0, start),
    withEndings(middle, document, start),
  ]);
  return pieces.join("") + document.units.slice(spans.at(-1)?.[1]);
}

/** Puts `content` on lines of its own, before the first or after the last line that `search` touches. */
export function insertLines(target: Target, search: string, content: string, side: "before" | "after"): string {
  const { units } = target.document;
  const original = originalPositions(units);
  const [start = 0, end = 0] = find(target, search, false)[0]?.map(original) ?? [];
  const lineStart = start === 0 ? 0 : units.lastIndexOf("\n", start - 1) + 1;
  const at = side === "before" ? lineStart : units.indexOf("\n", end - 1) + 1 || units.length;
  return spliceLines(target.document, [at, at], content, side === "before" ? at : at - 1);
}

export function replaceRange({ name, document }: Target, first: number, last: number, content: string): string {
  const lines = document.lines();
  if (last < first || last > lines.length) {
    const cause = `${name} has ${count(lines.length, "line")}, so ${first} to ${last} is no range of it.`;
    throw new TrestleError(last < first ? "invalid_arguments" : "stale_edit", cause, "Read the file again.");
  }
  const lengthOf = (amount: number) => lines.slice(0, amount).reduce((sum, line) => sum + line.length, 0);
  const start = lengthOf(first - 1);
  return spliceLines(document, [start, lengthOf(last)], content, start);
}

/** The text starts on a line of its own. */
export function append(document: Document, content: string): string {
  const { units } = document;
  const lineBreak = units === "" || units.endsWith("\n") || /^(?:\r?\n|$)/.test(content) ? "" : "\n";
  return units + withEndings(lineBreak + document.encode(content), document, units.length);
}

export function overwrite(document: Document, content: string): string {
  const encoded = document.encode(content);
  if (document.units.includes("\n")) return withEndings(encoded, document, 0);
  return content.includes("\r\n") ? encoded.replaceAll("\n", "\r\n") : encoded;
}

/** Replaces whole lines. A file that ended without a line break still does. */
function spliceLines(document: Document, [start, end]: Span, content: string, near: number): string {
  const { units } = document;
  let text = document.encode(content).replace(/[^\n]$/, "$&\n");
  if (end === units.length && units !== "" && !units.endsWith("\n") && text) {
    text = (start === end ? "\n" : "") + text.slice(0, -1);
  }
  return units.slice(0, start) + withEndings(text, document, near) + units.slice(end);
}

function withEndings(units: string, document: Document, near: number): string {
  return units.includes("\n") ? units.replaceAll("\n", document.endingAt(near)) : units;
}

/** Where `search` is in the text with its CRLFs taken as line feeds. Unless `all` is set, it must be there once. */
function find(target: Target, search: string, all: boolean): Span[] {
  const text = target.document.units.replaceAll("\r\n", "\n");
  const needle = target.document.encode(search);
  const starts: number[] = [];
  for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + (all ? needle.length : 1))) {
    if (starts.push(at) > 100 && !all) break;
  }
  if (starts.length === 0) throw notFound(target, search);
  if (starts.length > 1 && !all) {
    let line = 1;
    const lineNumbers = starts.map((start, index) => {
      line += text.slice(starts[index - 1] ?? 0, start).split("\n").length - 1;
      return line;
    });
    throw ambiguous(target, lineNumbers, "Include more of the text around the one you mean, or set replace_all.");
  }
  return starts.map((start) => [start, start + needle.length]);
}

/** Maps positions that `find` gave, asked for in rising order, back to `units`. */
function originalPositions(units: string): (position: number) => number {
  let dropped = 0;
  let next = units.indexOf("\r\n");
  return (position) => {
    while (next !== -1 && next < position + dropped) {
      dropped++;
      next = units.indexOf("\r\n", next + 2);
    }
    return position + dropped;
  };
}
