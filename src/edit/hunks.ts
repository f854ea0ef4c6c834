import { TrestleError } from "../base/errors.js";
import { withoutEnding } from "./document.js";
import { LineFinder } from "./line-finder.js";
import { ambiguous, MOST_PLACES, notFound, type Target } from "./mismatch.js";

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

/** The lines from `start` up to `end` give way to `units`. */
interface Splice {
  start: number;
  end: number;
  units: string;
}

/** What is known of a hunk's place when its turn comes. */
interface Search {
  /** Its old lines, in the document's units. */
  old: string[];
  /** Where the last change before it ended, and how far that hunk was from its stated line. */
  cursor: number;
  drift: number;
  /** The last place that leaves room for the hunks after it. */
  last(): number | undefined;
}

/** Returns the document's new units. Each hunk is looked for in the file as it was, so they may come in any order. */
export function applyHunks(target: Target, hunks: readonly Hunk[]): string {
  const lines = target.document.lines();
  const finder = new LineFinder(lines.map(withoutEnding));
  const lastEnding = target.document.endingAt(target.document.units.length);
  let finalBreak = lines.at(-1)?.endsWith("\n") ?? true;
  if (!finalBreak) lines.push(`${lines.pop()}${lastEnding}`);

  const olds = hunks.map((hunk) => side(hunk, "-").map(({ text }) => target.document.encode(text)));
  let latest: number[] | undefined;
  let cursor = 0;
  let drift = 0;
  const splices = hunks.flatMap((hunk, index) => {
    const subject = `The old text of ${hunks.length > 1 ? `hunk ${index + 1}` : "the hunk"}`;
    const old = olds[index] ?? [];
    const last = () => {
      latest ??= finder.latestStarts(olds);
      return latest[index];
    };
    const start = locate({ ...target, subject }, finder, hunk, { old, cursor, drift, last });
    const own = splicesOf(target, hunk, start, lines);
    if (hunk.statedStart !== undefined) drift = start - hunk.statedStart;
    const end = start + old.length;
    cursor = own.at(-1)?.end ?? end;
    if (end === lines.length) finalBreak = hunk.finalBreak ?? finalBreak;
    return own;
  });

  let copied = 0;
  const pieces = splices
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .map(({ start, end, units }) => {
      if (start < copied) {
        const cause = `Two hunks change line ${start + 1} of ${target.name}.`;
        throw new TrestleError("invalid_patch", cause, "Make them one hunk.");
      }
      const kept = lines.slice(copied, start).join("");
      copied = end;
      return kept + units;
    });
  const units = pieces.join("") + lines.slice(copied).join("");
  return finalBreak ? units : withoutEnding(units);
}

/** The hunk's lines before ("-") or after ("+") the change. */
function side({ lines }: Hunk, which: "-" | "+"): Hunk["lines"] {
  return lines.filter(({ kind }) => kind === which || kind === " ");
}

/** Context lines are in no splice, and so keep their own bytes. */
function splicesOf({ document }: Target, hunk: Hunk, start: number, lines: readonly string[]): Splice[] {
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
      splice = { start: at, end: at, units: "" };
      splices.push(splice);
    }
    if (kind === "-") splice.end = ++at;
    else splice.units += document.encode(text) + ((hasOwnEndings ? crlf : isCrlf(Math.max(0, at - 1))) ? "\r\n" : "\n");
  }
  return splices;
}

function locate(target: Target, finder: LineFinder, hunk: Hunk, { old, cursor, drift, last }: Search): number {
  const texts = (which: "-" | "+") => side(hunk, which).map(({ text }) => text);
  const stated = hunk.statedStart === undefined ? undefined : hunk.statedStart + drift;
  const anchor = findAnchors(target, finder, hunk.anchors, cursor);
  if (old.length === 0) {
    const start = anchor === undefined ? (stated ?? finder.length) : anchor + 1;
    return Math.max(0, Math.min(start, finder.length));
  }

  const expected = [stated, hunk.atEnd ? finder.length - old.length : undefined];
  const certain = expected.find((start) => start !== undefined && finder.holds(old, start));
  if (certain !== undefined) return certain;
  // A model often repeats the anchor among the context lines.
  const earliest = anchor === undefined ? 0 : anchor - old.length + 1;
  const onward = finder.starts(old, Math.max(cursor, anchor ?? 0), anchor === undefined ? MOST_PLACES + 1 : 1);
  const starts = onward.length > 0 ? onward : finder.starts(old, earliest, MOST_PLACES + 1);
  const exact = starts.filter((start) => finder.holdsExactly(old, start));
  const [first, second] = exact.length > 0 && starts.length <= MOST_PLACES ? exact : starts;
  if (first === undefined) {
    const subject = anchor === undefined ? target.subject : `After its @@ line, ${target.subject?.toLowerCase()}`;
    throw notFound({ ...target, subject }, texts("-").join("\n"), texts("+").join("\n"));
  }
  if (second === undefined || first === last()) return first;
  const lineNumbers = starts.map((start) => start + 1);
  throw ambiguous(target, lineNumbers, "Give the hunk more context lines.");
}

/** The line of the last anchor. The first may lie behind the cursor, as when two hunks name one function. */
function findAnchors(target: Target, finder: LineFinder, anchors: readonly string[], cursor: number) {
  let found: number | undefined;
  for (const anchor of anchors) {
    const wanted = target.document.encode(anchor);
    found =
      found === undefined
        ? (finder.lineWith(wanted, cursor) ?? finder.lineWith(wanted, 0))
        : finder.lineWith(wanted, found + 1);
    if (found === undefined) throw notFound({ ...target, subject: "The text after @@" }, anchor);
  }
  return found;
}
