// Why a text was not found once. Each error shows enough for the next try to need no read.

import { TrestleError } from "../base/errors.js";
import { lineAt, splitLines } from "../base/text.js";
import { clip, count, lines, listSome } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import { withLineFeeds } from "./line-endings.js";
import { doubtful, isPlainAscii } from "./splice.js";
import type { TextFile } from "./text-file.js";

/** A search for what must occur once stops when it has found more than this. */
export const MOST_PLACES = 100;
const MOST_LINES = 12;
const LINE_NUMBER = /^ *\d+(?:\t|[:|] ?|$)/;

export function ambiguous(
  { name }: TextFile,
  lineNumbers: number[],
  next: string,
  subject = "That text",
): TrestleError {
  const distinct = [...new Set(lineNumbers)].map(String);
  const isCut = lineNumbers.length > MOST_PLACES;
  const times = isCut ? `over ${MOST_PLACES}` : lineNumbers.length;
  const places = isCut ? `from line ${distinct[0]} on` : `on line${distinct[1] ? "s" : ""} ${listSome(distinct, 20)}`;
  return new TrestleError("ambiguous_edit", `${subject} occurs ${times} times in ${name}, ${places}.`, next);
}

/** `replacement` is what `wanted` was to become. */
export function notFound(file: TextFile, wanted: string, replacement = "", subject = "That text"): TrestleError {
  if (file.doubt && !isPlainAscii(wanted)) return doubtful(file, `${subject} is not in it as it reads now.`);
  const { name } = file;
  const text = withLineFeeds(file.masked);
  if (text === "") return new TrestleError("stale_edit", `${name} is empty.`, 'Fill it with op "append" of edit_pack.');
  const actual = splitLines(text);
  const typed = splitLines(wanted);
  const isNumbered = typed.every((line) => LINE_NUMBER.test(line)) && !actual.some((line) => LINE_NUMBER.test(line));
  const unescaped = wanted.replace(/\\([nt"])/g, (_, letter: string) => JSON.parse(`"\\${letter}"`));
  const isEscaped = unescaped !== wanted && text.includes(unescaped);
  const sought = isNumbered
    ? typed.map((line) => line.replace(LINE_NUMBER, ""))
    : isEscaped
      ? splitLines(unescaped)
      : typed;

  const start = likeliestStart(actual, sought);
  const nearest = start === undefined ? [] : actual.slice(start, start + sought.length + Number(sought.length > 1));
  // A search may begin in the middle of a line, so the first line is blamed only if it must be.
  const differing = Math.max(
    0,
    sought.findIndex((line, index) => !(index === 0 ? nearest[0]?.endsWith(line) : nearest[index] === line)),
  );
  const skipped = Math.max(0, Math.min(differing - 2, nearest.length - MOST_LINES));
  const shown = nearest
    .slice(skipped, skipped + MOST_LINES)
    .map((line, index) => `${(start ?? 0) + skipped + index + 1}\t${clip(line, 400)}`);

  const [there, yours = "", number] = [nearest[differing], sought[differing], (start ?? 0) + differing + 1];
  const difference =
    there !== undefined &&
    (hiddenDifference(there, yours, number) ??
      (sought.length > 1 &&
        there !== yours &&
        `For line ${number} you sent: ${excerpt(yours, file.project.masker, 200)}`));
  const next =
    (isNumbered && "Leave out the line numbers; they are not in the file.") ||
    (isEscaped && "It is escaped twice: send the characters themselves, with no backslashes added.") ||
    alreadyThere(text, wanted, replacement) ||
    lines(
      difference,
      shown.length > 0 ? "Copy the text exactly as the file has it." : "Read the file, and copy the text from it.",
    );
  const cause = lines(`${subject} is not in ${name}.${shown.length > 0 ? " The nearest lines are:" : ""}`, ...shown);
  return new TrestleError("stale_edit", cause, next);
}

/** A host sends a call again when its reply was lost. A short text could be there by chance. */
function alreadyThere(text: string, wanted: string, replacement: string): string | undefined {
  const at = replacement.trim().length < 12 || wanted.includes(replacement) ? -1 : text.indexOf(replacement);
  if (at === -1 || text.includes(replacement, at + 1)) return undefined;
  return `The new text is already at line ${lineAt(text, at)}. If this edit was made before, leave it out.`;
}

/** Names a difference that is hard to see. */
function hiddenDifference(actual: string, sought: string, number: number): string | undefined {
  if (actual.includes("\r")) return `Line ${number} contains a carriage return, \\r, with no line feed after it.`;
  if (actual === sought) return undefined;
  if (actual.trimEnd() === sought.trimEnd()) return `Line ${number} differs only in the white space at its end.`;
  if (!squeezed(sought) || !squeezed(actual).includes(squeezed(sought))) return undefined;
  if (actual.trim().startsWith(sought.trim()) && indentation(actual) !== indentation(sought))
    return `Line ${number} is indented by ${indentation(actual)}, and yours by ${indentation(sought)}.`;
  const [there, typed] = [lookAlikes(actual, sought), lookAlikes(sought, actual)];
  if (there) return `Line ${number} has ${there}, which yours lacks.`;
  if (typed) return `Yours has ${typed}, which line ${number} lacks.`;
  return squeezed(actual) === squeezed(sought) ? `Line ${number} differs only in white space.` : undefined;
}

/** The code points in `line`, and not in `other`, that are invisible or pass for others. */
function lookAlikes(line: string, other: string): string {
  const codes = [...new Set(line.match(/[^ -~\t]/gu))]
    .filter((each) => (squeezed(each) !== each || /\p{M}/u.test(each)) && !other.includes(each))
    .map((each) => `U+${each.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`);
  return listSome(codes, 5);
}

function indentation(line: string): string {
  const white = /^[ \t]*/.exec(line)?.[0] ?? "";
  const tabs = white.replaceAll(" ", "").length;
  const spaces = white.length - tabs;
  return [tabs && count(tabs, "tab"), spaces && count(spaces, "space")].filter(Boolean).join(" and ") || "nothing";
}

/** A line without white space, and with characters that look alike made the same. */
function squeezed(line: string): string {
  if (/^[ -~\t]*$/.test(line)) return line.replace(/\s+/g, "");
  return line
    .normalize("NFKC")
    .replace(/[\s\p{Cf}]+/gu, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\p{Pd}/gu, "-");
}

/** Each line that matches when squeezed votes for where the text starts; failing that, shared words do. */
function likeliestStart(actual: string[], sought: string[]): number | undefined {
  const positions = new Map(sought.map((line, index) => [squeezed(line), index] as const).reverse());
  const votes = new Map<number, number>();
  let best = { start: 0, weight: 0 };
  const vote = (start: number, more: number) => {
    const weight = (votes.get(start) ?? 0) + more;
    votes.set(start, weight);
    if (weight > best.weight) best = { start, weight };
  };
  for (const [index, line] of actual.entries()) {
    const key = squeezed(line);
    const position = positions.get(key);
    if (position !== undefined && /[\p{L}\p{N}]/u.test(key)) vote(Math.max(0, index - position), key.length);
  }
  if (votes.size > 0) return best.start;

  const wordsOf = (line = "") => new Set(line.normalize().match(/[\p{L}\p{N}_]+/gu));
  const first = sought.findIndex((line) => wordsOf(line).size > 0);
  const words = wordsOf(sought[first]);
  for (const [index, line] of actual.entries()) {
    const shared = [...wordsOf(line)].filter((word) => words.has(word));
    if (shared.length > 0 && shared.length * 2 >= words.size) vote(Math.max(0, index - first), shared.join("").length);
  }
  return votes.size > 0 ? best.start : undefined;
}
