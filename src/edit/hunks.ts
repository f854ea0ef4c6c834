import { TrestleError } from "../base/errors.js";
import { linesOf } from "../base/text.js";
import { endingAt, withoutEnding } from "./line-endings.js";
import { LineFinder } from "./line-finder.js";
import { ambiguous, MOST_PLACES, notFound } from "./mismatch.js";
import { type Splice, spliced } from "./splice.js";
import { TextFile } from "./text-file.js";

export interface Hunk {
  /** `crlf`: the line ends that way in a patch whose own lines do not. */
  lines: { kind: " " | "-" | "+"; text: string; crlf?: boolean }[];
  /** Codex's `@@ text` lines: each is found in turn, and the hunk lies after the last. */
  anchors: string[];
  /** The 0-based line at which the hunk's header says it starts. */
  statedStart?: number;
  /** The hunk reaches the end of the file. */
  atEnd?: boolean;
  /** Whether the file is to end in a line break, if the patch says. */
  finalBreak?: boolean;
}

/** What is known of a hunk's place when its turn comes. */
interface Search {
  /** What errors call its old lines. */
  subject: string;
  old: string[];
  /** Where the last change before it ended, and how far that hunk was from its stated line. */
  cursor: number;
  drift: number;
  /** The last place that leaves room for the hunks after it. */
  last(): number | undefined;
}

/** Each hunk is looked for in the file as it was, so they may come in any order. */
export function applyHunks(original: TextFile, hunks: readonly Hunk[]): TextFile {
  const { length } = original.masked;
  let finalBreak = length === 0 || original.masked.endsWith("\n");
  const lines = linesOf(original.masked);
  const finder = new LineFinder(lines.map(withoutEnding));
  const lastEnding = endingAt(original, length);
  const isOpen = !finalBreak;
  if (isOpen) lines.push(`${lines.pop()}${lastEnding}`);

  const olds = hunks.map((hunk) => side(hunk, "-").map(({ text }) => text));
  let latest: number[] | undefined;
  let cursor = 0;
  let drift = 0;
  const changes = hunks.flatMap((hunk, index) => {
    const subject = `The old text of ${hunks.length > 1 ? `hunk ${index + 1}` : "the hunk"}`;
    const old = olds[index] ?? [];
    const last = () => {
      latest ??= finder.latestStarts(olds);
      return latest[index];
    };
    const start = locate(original, finder, hunk, { subject, old, cursor, drift, last });
    const own = changesOf(hunk, start, lines.length > 0 ? lines : [lastEnding]);
    if (hunk.statedStart !== undefined) drift = start - hunk.statedStart;
    const end = start + old.length;
    cursor = own.at(-1)?.end ?? end;
    if (end === lines.length) finalBreak = hunk.finalBreak ?? finalBreak;
    return own;
  });

  const offsets = [0];
  for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length);
  changes.sort((a, b) => a.start - b.start || a.end - b.end);
  const splices = changes.map(({ start, end, text }, index): Splice => {
    if (start >= (changes[index - 1]?.end ?? 0)) return { start: offsets[start] ?? 0, end: offsets[end] ?? 0, text };
    throw new TrestleError(
      "invalid_patch",
      `Two hunks change line ${start + 1} of ${original.name}.`,
      "Make them one hunk.",
    );
  });
  // While the hunks go in, the last line has an ending like any other.
  const { project, name, given, showsMark } = original;
  const ended = isOpen && spliced(original, [{ start: length, end: length, text: lastEnding }]).bytes;
  const file = spliced(ended ? new TextFile(project, name, ended, given, showsMark) : original, splices);
  return finalBreak
    ? file
    : spliced(file, [{ start: withoutEnding(file.masked).length, end: file.masked.length, text: "" }]);
}

/** The hunk's lines before ("-") or after ("+") the change. */
function side({ lines }: Hunk, which: "-" | "+"): Hunk["lines"] {
  return lines.filter(({ kind }) => kind === which || kind === " ");
}

/** These splices count lines, not characters. Context lines are in none, and so keep their own bytes. */
function changesOf(hunk: Hunk, start: number, lines: readonly string[]): Splice[] {
  const isCrlf = (index: number) => Boolean(lines[index]?.endsWith("\r\n"));
  // git and diff copy each line's ending into the patch. A model does not, and gets that of the line before.
  const hasOwnEndings =
    hunk.lines.some(({ crlf }) => crlf) &&
    side(hunk, "-").every(
      ({ crlf = false }, index) => crlf === isCrlf(start + index) || (hunk.atEnd && start + index === lines.length - 1),
    );
  const splices: Splice[] = [];
  let at = start;
  for (const { kind, text, crlf } of hunk.lines) {
    if (kind === " ") {
      at++;
      continue;
    }
    let splice = splices.at(-1);
    if (splice?.end !== at) {
      splice = { start: at, end: at, text: "" };
      splices.push(splice);
    }
    if (kind === "-") splice.end = ++at;
    else splice.text += text + ((hasOwnEndings ? crlf : isCrlf(Math.max(0, at - 1))) ? "\r\n" : "\n");
  }
  return splices;
}

function locate(file: TextFile, finder: LineFinder, hunk: Hunk, { subject, old, cursor, drift, last }: Search): number {
  const texts = (which: "-" | "+") => side(hunk, which).map(({ text }) => text);
  const stated = hunk.statedStart === undefined ? undefined : hunk.statedStart + drift;
  const anchor = findAnchors(file, finder, hunk.anchors, cursor);
  if (old.length === 0) {
    const start = anchor === undefined ? (stated ?? finder.length) : anchor + 1;
    return Math.max(0, Math.min(start, finder.length));
  }

  const expected = [stated, hunk.atEnd ? finder.length - old.length : undefined];
  const certain = expected.find((start) => start !== undefined && finder.matchesAt(old, start));
  if (certain !== undefined) return certain;
  // A model often repeats the anchor among the context lines.
  const earliest = anchor === undefined ? 0 : anchor - old.length + 1;
  const onward = finder.starts(old, Math.max(cursor, anchor ?? 0), anchor === undefined ? MOST_PLACES + 1 : 1);
  const starts = onward.length > 0 ? onward : finder.starts(old, earliest, MOST_PLACES + 1);
  const exact = starts.filter((start) => finder.matchesExactlyAt(old, start));
  const [first, second] = exact.length > 0 && starts.length <= MOST_PLACES ? exact : starts;
  if (first === undefined) {
    const what = anchor === undefined ? subject : `After its @@ line, ${subject.toLowerCase()}`;
    throw notFound(file, texts("-").join("\n"), texts("+").join("\n"), what);
  }
  if (second === undefined || first === last()) return first;
  const lineNumbers = starts.map((start) => start + 1);
  throw ambiguous(file, lineNumbers, "Give the hunk more context lines.", subject);
}

/** The line of the last anchor. The first may lie behind the cursor, as when two hunks name one function. */
function findAnchors(file: TextFile, finder: LineFinder, anchors: readonly string[], cursor: number) {
  let found: number | undefined;
  for (const anchor of anchors) {
    found =
      found === undefined
        ? (finder.lineWith(anchor, cursor) ?? finder.lineWith(anchor, 0))
        : finder.lineWith(anchor, found + 1);
    if (found === undefined) throw notFound(file, anchor, "", "The text after @@");
  }
  return found;
}
