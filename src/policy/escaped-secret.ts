// Source code, JSON, URLs, HTML, SQL and shells each escape some of a secret's characters, and no two libraries the same.

import { type Span, spansOf } from "./secret-shapes.js";

const SHORTEST_ANCHOR = 4;
/** No escape of one character is longer, and text around an anchor is searched no further. */
const LONGEST_ESCAPE = 12;

/** The spellings that do not follow from a character's number. */
const NAMED: Record<string, string[]> = {
  "&": ["&amp;"],
  "<": ["&lt;"],
  ">": ["&gt;"],
  '"': ["&quot;", '""'],
  "'": ["&apos;", "''", String.raw`'\\''`, `'"'"'`],
  " ": [String.raw`\+`],
  "\n": [String.raw`\\n`],
  "\t": [String.raw`\\t`],
};

/** Finds a secret with any of its characters escaped. Its longest run of letters and digits is the same in all spellings. */
export class EscapedSecret {
  private pattern?: RegExp;

  private constructor(
    private readonly value: string,
    readonly anchor: string,
  ) {}

  /** Undefined if nothing in `value` is ever escaped, or too little is not. */
  static of(value: string): EscapedSecret | undefined {
    if (/^[\w.-]*$/.test(value)) return undefined;
    const anchor = value.split(/[^\w]/).reduce((longest, run) => (run.length > longest.length ? run : longest));
    return anchor.length >= SHORTEST_ANCHOR ? new EscapedSecret(value, anchor) : undefined;
  }

  /** `at` is where `text` has the anchor. */
  spansAround(text: string, at: number): Span[] {
    this.pattern ??= new RegExp(this.value.replace(/\\+|\W/gu, patternFor), "g");
    const reach = LONGEST_ESCAPE * this.value.length;
    const from = Math.max(0, at - reach);
    return spansOf(text.slice(from, at + reach), this.pattern)
      .map(({ start, end }) => ({ start: from + start, end: from + end }))
      .filter(({ start, end }) => start <= at && at < end);
  }
}

/** `part` is one character, or a run of backslashes. */
function patternFor(part: string): string {
  if (part.startsWith("\\")) return String.raw`(?:\\{${part.length},${4 * part.length}}|(?:%5[cC]){${part.length}})`;
  const hex = (number: number, width: number) =>
    number
      .toString(16)
      .padStart(width, "0")
      .replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
  const [code, units] = [part.codePointAt(0) ?? 0, part.split("").map((unit) => unit.charCodeAt(0))];
  const itself = units.map((unit) => `\\u${unit.toString(16).padStart(4, "0")}`).join("");
  const spellings = [
    ...(NAMED[part] ?? []),
    [...Buffer.from(part)].map((byte) => `%${hex(byte, 2)}`).join(""),
    units.map((unit) => String.raw`\\u${hex(unit, 4)}`).join(""),
    String.raw`\\x${hex(code, 2)}`,
    `&#0*${code};|&#[xX]0*${hex(code, 1)};`,
    String.raw`\\{0,3}${itself}`,
  ];
  return `(?:${spellings.join("|")})`;
}
