// Reads a bug report, a stack trace or a question for the evidence in it.

import { stripVTControlCharacters } from "node:util";
import type { Weighted } from "./bm25.js";
import type { Role } from "./roles.js";
import { exactTerm, prefixOf, termsOf, WORD } from "./terms.js";

/** Of a longer text, the start and the end are read: that is where a report has its summary and its error. */
const MOST_CHARACTERS = 16_000;
const LONGEST_TITLE = 300;

const FILLER = new Set(
  termsOf(`a about after also am an and any are as at be because been before being but by can cannot could did do does
  doesn don for from had has have here how however i if in into is isn it its just like me my no not of on only or our
  out please seems should so some such than that the their them then there these they this those to too us very was we
  were what when where which while who why will with would you your bug fix issue problem expected http https com www`),
);

/** An issue template's advice, the language of a code block, and the rows of a list of installed packages. */
const NOISE = /<!--[\s\S]{0,2000}?-->|(?<=```)\w+$|^[\w@./-]{1,80}(?: +|==)v?\d+\.\d\S*(?: +\S+)? *$/gm;
const IDENTIFIER = /[\p{L}_$][\p{L}\p{N}_$]*/gu;
const CODE = /```[\s\S]*?```|`[^`\n]+`|^(?: {4}|\t|>>> ).*/gm;
const LOOKS_LIKE_CODE = /_|\p{Ll}\p{Lu}/u;
const IN_PATH = String.raw`[\p{L}\p{N}_@+./\\-]`;
/** Web frameworks put routes into names, as in `[id]`, `(shop)` and `$id`. */
const ROUTE = String.raw`(?<=[/\\.])(?:\[{1,2}[\w.=-]{1,40}\]{1,2}|\([\w.-]{1,40}\)(?=[/\\])|\$)`;
/** A file with its line, in the forms of Python, of most other runtimes, of .NET and PHP, and of a link. */
const FILE = new RegExp(
  String.raw`(?<!${IN_PATH})((?:${IN_PATH}|${ROUTE}){1,300}\.[a-zA-Z]\w{0,9})\b(?:(?:", line |:line | on line |#L|[:(])(\d{1,7})\b)?`,
  "gu",
);
const ASKS_FOR: [Role, RegExp][] = [
  [
    "test",
    /^(?:the |unit )*(?:tests?|specs?) (?:for|of|that)\b|^(?:where|which|what|how|find)\b.*\b(?:tested|tests? (?:for|of|that|covers?|checks?))\b/i,
  ],
  [
    "documentation",
    /^(?:the )?(?:docs|documentation) (?:for|of|on|about)\b|^(?:where|which|what|how|find)\b.*\b(?:documented|docs|documentation|readme)\b/i,
  ],
];

export interface Mention {
  /** With forward slashes. It may start on another machine. */
  path: string;
  line?: number;
}

/** A term that is looked for among the names of definitions or files. */
export interface Name {
  term: number;
  /** The same as a term of a file's text. */
  word: number;
  weight: number;
}

export interface Query {
  /** Of the first line. */
  title: Weighted;
  words: Weighted;
  /** The words outside code. */
  prose: Weighted;
  prefixes: Name[];
  /** Identifiers as they are spelled. */
  names: Name[];
  titleNames: Name[];
  /** Runs of three words. */
  phrases: ReadonlySet<number>;
  /** The innermost frame of a trace comes first. */
  files: Mention[];
  /** The kind of file that is wanted besides source. */
  asksFor?: Role;
}

export function parseQuery(typed: string): Query {
  const plain = stripVTControlCharacters(typed).replace(/\r\n?/g, "\n");
  const whole = ends(plain, 8 * MOST_CHARACTERS).replace(NOISE, "");
  const text = ends(whole.replace(/ {8,}/g, "    ").trim() || plain, MOST_CHARACTERS);
  const inCode = new Set(text.match(CODE)?.join("\n").match(IDENTIFIER));
  // A trace of Python's ends with its message.
  const title = (text.split("\n").at(text.startsWith("Traceback") ? -1 : 0) ?? "").slice(0, LONGEST_TITLE);
  return {
    title: wordsOf(title),
    words: wordsOf(text),
    prefixes: [...new Set(text.match(WORD))].map((word) => nameOf(prefixOf(word), word, 1)),
    names: namesOf(text, inCode),
    titleNames: namesOf(title, inCode),
    phrases: new Set(
      termsOf(text)
        .map((_, at, terms) => phraseAt(terms, at))
        .slice(2),
    ),
    prose: wordsOf(text.replace(CODE, " ")),
    files: filesIn(text),
    asksFor: ASKS_FOR.find(([, pattern]) => pattern.test(title))?.[0],
  };
}

/** The phrase of three terms that ends at `at`. */
export function phraseAt(terms: Int32Array, at: number): number {
  return (Math.imul(terms[at - 2] ?? 0, 961) + Math.imul(terms[at - 1] ?? 0, 31) + (terms[at] ?? 0)) | 0;
}

function ends(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most / 2)}\n${text.slice(-most / 2)}` : text;
}

function nameOf(term: number, spelling: string, weight: number): Name {
  return { term, word: termsOf(spelling).at(-1) ?? 0, weight };
}

function wordsOf(text: string): Weighted {
  const all = termsOf(text);
  const telling = all.filter((term) => !FILLER.has(term));
  const counts = new Map<number, number>();
  for (const term of telling.length > 0 ? telling : all) counts.set(term, (counts.get(term) ?? 0) + 1);
  return new Map([...counts].map(([term, count]) => [term, 1 + Math.log(count)]));
}

/** A word of the prose may be the name of a definition by chance, so it counts for less than one that is set as code. */
function namesOf(text: string, inCode: ReadonlySet<string>): Name[] {
  const names = new Map<string, number>();
  for (const { 0: name, index } of text.matchAll(IDENTIFIER)) {
    if (name.length < 2) continue;
    const isCode = inCode.has(name) || LOOKS_LIKE_CODE.test(name) || text[index + name.length] === "(";
    if (!isCode && FILLER.has(termsOf(name)[0] ?? 0)) continue;
    names.set(name, Math.max(names.get(name) ?? 0, isCode ? 1 : 0.4));
  }
  return [...names].map(([name, weight]) => nameOf(exactTerm(name), name, weight));
}

function filesIn(text: string): Mention[] {
  const found = [...text.matchAll(FILE)].map(([, path = "", line]) => ({
    path: path.replace(/\\+/g, "/"),
    line: line ? Number(line) : undefined,
  }));
  // Python alone prints the innermost frame last.
  return found.some(({ path }) => path.endsWith(".py")) ? found.reverse() : found;
}
