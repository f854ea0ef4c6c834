// A closer look at one file: words that stand together in one definition are worth more than words spread over it.

import type { Weighted } from "./bm25.js";
import { declarationsIn } from "./declarations.js";
import { phraseAt, type Query } from "./query.js";
import { exactTerm, TermTable, termsOf } from "./terms.js";

/** A longer definition, or a text without any, is cut into passages of about this many characters. */
const LONGEST_PASSAGE = 3000;
const USUAL_TERMS = 120;
/** What a word of a definition's name adds, as a share of the most that it can give in the body. */
const NAME_SHARE = 0.6;
/** What a word is worth for being in the title, beside its weight in the whole query. */
const TITLE_WORTH = 1.5;

export interface Passage {
  start: number;
  end: number;
  score: number;
}

export interface Reading {
  /** Best first. */
  passages: Passage[];
  /** The best passage's score for the title alone. */
  titleScore: number;
  /** Those of the query that the text has. */
  phrases: Set<number>;
  /** The names that are defined without indentation. */
  outermost: Set<number>;
}

/** Reads files for one query. */
export class Reader {
  private readonly whole: Scorer;
  private readonly title: Scorer;
  private readonly phrases: TermTable;

  constructor({ words, title, names, titleNames, phrases }: Query, rarity: (term: number) => number) {
    const worth = new Map<number, number>();
    for (const [term, weight] of words) worth.set(term, (weight + (title.has(term) ? TITLE_WORTH : 0)) * rarity(term));
    for (const { term, weight } of [...names, ...titleNames]) {
      worth.set(term, (worth.get(term) ?? 0) + weight * rarity(term));
    }
    this.whole = new Scorer(worth);
    this.title = new Scorer(new Map([...title.keys()].map((term) => [term, rarity(term)])));
    this.phrases = TermTable.of([...phrases]);
  }

  read(text: string): Reading {
    const reading: Reading = { passages: [], titleScore: 0, phrases: new Set(), outermost: new Set() };
    const starts = [{ at: 0, name: "" }, ...declarationsIn(text)];
    for (const [index, { at, name }] of starts.entries()) {
      const last = starts[index + 1]?.at ?? text.length;
      const named = [exactTerm(name), ...termsOf(name)];
      if (text[at]?.trim()) reading.outermost.add(exactTerm(name));
      for (let start = at, end = at; start < last; start = end) {
        end = Math.min(last, text.indexOf("\n", start + LONGEST_PASSAGE) + 1 || last);
        const terms = termsOf(text.slice(start, end));
        reading.passages.push({ start, end, score: this.whole.score(terms, named) });
        reading.titleScore = Math.max(reading.titleScore, this.title.score(terms, named));
        for (let place = 2; place < terms.length; place++) {
          const phrase = this.phrases.numberOf(phraseAt(terms, place));
          if (phrase !== -1) reading.phrases.add(phrase);
        }
      }
    }
    reading.passages.sort((a, b) => b.score - a.score);
    return reading;
  }

  scoreOf(line: string): number {
    return this.whole.score(termsOf(line), []);
  }
}

/** BM25 for a passage, with the rarity that each term has in the whole project. */
class Scorer {
  private readonly table: TermTable;
  /** These two are by a term's number. */
  private readonly worths: number[];
  private readonly counts: Int32Array;

  constructor(private readonly worth: Weighted) {
    this.table = TermTable.of([...worth.keys()]);
    this.worths = [...worth.values()];
    this.counts = new Int32Array(worth.size);
  }

  score(terms: Int32Array, name: readonly number[]): number {
    const { counts } = this;
    const seen: number[] = [];
    for (let at = 0; at < terms.length; at++) {
      const number = this.table.numberOf(terms[at] ?? 0);
      if (number === -1) continue;
      if (counts[number] === 0) seen.push(number);
      counts[number] = (counts[number] ?? 0) + 1;
    }
    const damping = 1.2 * (0.6 + (0.4 * terms.length) / USUAL_TERMS);
    let score = NAME_SHARE * name.reduce((sum, term) => sum + (this.worth.get(term) ?? 0), 0);
    for (const number of seen) {
      const count = counts[number] ?? 0;
      score += ((this.worths[number] ?? 0) * count) / (count + damping);
      counts[number] = 0;
    }
    return score;
  }
}
