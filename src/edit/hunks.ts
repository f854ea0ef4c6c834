import { withoutEnding } from "./document.js";
import { ambiguous, notFound, type Target } from "./mismatch.js";

export interface Hunk {
  lines: { kind: " " | "-" | "+"; text: string }[];
  /** Codex's `@@ text` lines: each is found in turn, and the hunk lies after the last. */
  anchors: string[];
  /** The 0-based line at which a unified diff says the hunk starts. */
  statedStart?: number;
  /** The hunk reaches the end of the file. */
  atEnd?: boolean;
  /** Whether the file is to end in a line break, if the patch says. */
  finalBreak?: boolean;
}

/** Returns the document's new units. Context lines keep their own bytes. */
export function applyHunks(target: Target, hunks: readonly Hunk[]): string {
  const { document } = target;
  const lines = document.lines();
  const bare = lines.map(withoutEnding);
  const result: string[] = [];
  const endingNear = (index: number) =>
    /\r?\n$/.exec(lines[index] ?? "")?.[0] ?? document.endingAt(document.units.length);
  let cursor = 0;
  let drift = 0;
  const copyUpTo = (end: number) => {
    while (cursor < end) result.push(lines[cursor++] ?? "");
  };

  for (const hunk of hunks) {
    const start = locate(target, bare, hunk, cursor, drift);
    if (hunk.statedStart !== undefined) drift = start - hunk.statedStart;
    copyUpTo(start);
    for (const { kind, text } of hunk.lines) {
      if (kind === " ") copyUpTo(cursor + 1);
      else if (kind === "-") cursor++;
      else result.push(document.encode(text) + endingNear(Math.max(0, cursor - 1)));
    }
  }
  copyUpTo(lines.length);

  const finalBreak = hunks.at(-1)?.finalBreak ?? (lines.at(-1)?.endsWith("\n") || lines.length === 0);
  const units = result.map((line) => (line.endsWith("\n") ? line : line + endingNear(lines.length))).join("");
  return finalBreak ? units : withoutEnding(units);
}

function locate(target: Target, lines: string[], hunk: Hunk, cursor: number, drift: number): number {
  const { document } = target;
  let from = cursor;
  for (const anchor of hunk.anchors) {
    const wanted = document.encode(anchor);
    const search = (matches: (line: string) => boolean) => lines.findIndex((line, i) => i >= from && matches(line));
    const whole = search((line) => trimmed(line) === wanted);
    from = whole === -1 ? search((line) => line.includes(wanted)) : whole;
    if (from === -1) throw notFound(target, anchor);
  }
  const texts = hunk.lines.filter(({ kind }) => kind !== "+").map(({ text }) => text);
  const stated = hunk.statedStart === undefined ? undefined : hunk.statedStart + drift;
  if (texts.length === 0) {
    if (hunk.anchors.length > 0) return from + 1;
    return Math.min(Math.max(stated ?? lines.length, cursor), lines.length);
  }

  const old = texts.map((text) => document.encode(text));
  const occurrences = (same: (a: string, b: string) => boolean) => {
    const starts: number[] = [];
    for (let start = from; start + old.length <= lines.length; start++) {
      if (old.every((line, index) => same(line, lines[start + index] ?? ""))) starts.push(start);
    }
    return starts;
  };
  const exact = occurrences((a, b) => a === b);
  const starts = exact.length > 0 ? exact : occurrences((a, b) => trimmedEnd(a) === trimmedEnd(b));
  const [first] = starts;
  if (first === undefined) throw notFound(target, texts.join("\n"));
  const preferred = starts.find((start) => (hunk.atEnd ? start + old.length === lines.length : start === stated));
  if (preferred !== undefined) return preferred;
  if (starts.length === 1 || hunk.anchors.length > 0) return first;
  const lineNumbers = starts.map((start) => start + 1);
  throw ambiguous(target, lineNumbers, "Give the hunk more context lines, or the right line number.");
}

// `trim` would also take the bytes 85 and A0, which here are parts of UTF-8 characters.
function trimmedEnd(line: string): string {
  let end = line.length;
  while (line[end - 1] === " " || line[end - 1] === "\t") end--;
  return line.slice(0, end);
}

function trimmed(line: string): string {
  return trimmedEnd(line).replace(/^[ \t]+/, "");
}
