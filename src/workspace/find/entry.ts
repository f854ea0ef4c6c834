import { declarationsIn } from "./declarations.js";
import { fileName, isCode, moduleOf, type Role, roleOf, subjectOf } from "./roles.js";
import { exactTerm, FIELD, prefixOf, TermTable, termsOf, WORD } from "./terms.js";

/** A text as its distinct terms. */
export interface Bag {
  /** Each holds a term, but for its lowest bits: see `COUNT_BITS`. */
  terms: Int32Array;
  /** Its length in terms. */
  length: number;
}

/** What the index keeps of one file. */
export interface Entry extends Bag {
  path: string;
  role: Role;
  subject: string;
  definitions: number;
  /** How many secrets were masked in the text. */
  secrets?: number;
}

/** These bits say how often the term occurs, as a place in `COUNTS`. That keeps a term and its count in four bytes. */
export const COUNT_BITS = 0b111;
export const COUNTS = [1, 2, 3, 5, 9, 18, 40, 100];
const PLACE_OF_COUNT = Uint8Array.from({ length: 256 }, (_, count) =>
  COUNTS.findLastIndex((each) => each <= Math.max(1, count * 1.3)),
);

/** A file with more distinct terms is data. */
const MOST_TERMS = 2 ** 14;
const table = new TermTable(MOST_TERMS);
const counts = new Uint8ClampedArray(MOST_TERMS);

function add(terms: Int32Array, field: number): void {
  for (let at = 0; at < terms.length; at++) {
    const number = table.add(((terms[at] ?? 0) ^ field) & ~COUNT_BITS);
    if (number !== -1) counts[number] = (counts[number] ?? 0) + 1;
  }
}

/** Takes the terms that were added, and those of `text`. */
export function bagOf(text: string): Bag {
  const body = termsOf(text);
  add(body, FIELD.body);
  const terms = table.terms.slice(0, table.size);
  for (let at = 0; at < terms.length; at++) terms[at] = (terms[at] ?? 0) | (PLACE_OF_COUNT[counts[at] ?? 0] ?? 0);
  counts.fill(0, 0, table.size);
  table.clear();
  return { terms, length: body.length };
}

export function entryOf(path: string, text: string): Entry {
  const module = moduleOf(path);
  const name = fileName(module);
  const names = isCode(path) ? declarationsIn(text).map((each) => each.name) : [];
  const indexed = names.slice(0, MOST_TERMS / 8);
  add(termsOf(name.replaceAll("-", "_")), FIELD.fileName);
  add(termsOf(module.slice(0, -name.length)), FIELD.folder);
  add(termsOf(indexed.join()), FIELD.definition);
  add(new Int32Array([...(name.match(WORD) ?? []).map(prefixOf), ...indexed.map(exactTerm)]), FIELD.body);
  const { terms, length } = bagOf(text);
  return { path, role: roleOf(path), subject: subjectOf(path), definitions: names.length, terms, length };
}
