// A closer look at one file: words that stand together in one definition are worth more than words spread over it.

import type { Weighted } from "./bm25.js";
import { declarationsIn } from "./declarations.js";
import { phraseAt } from "./query.js";
import { exactTerm, TermTable, termsOf } from "./terms.js";

/** A longer definition, or a text without any, is cut into passages of about this many characters. */
const LONGEST_PASSAGE = 3000;
const USUAL_TERMS = 120;
/** What a word of a definition's name adds, as a share of the most that it can give in the body. */
const NAME_SHARE = 0.6;

export interface Passage {
  start: number;
  end: number;
  score: number;
}

/** Scores parts of files for one query. */
export class Reader {
  private readonly terms: TermTable;
  private readonly phrases: TermTable;
  /** These two are by a term's number. */
  private readonly worths: number[];
  private readonly counts: Int32Array;

  constructor(
    private readonly worth: Weighted,
    phrases: Iterable<number>,
  ) {
    this.terms = TermTable.of([...worth.keys()]);
    this.phrases = TermTable.of([...phrases]);
    this.worths = [...worth.values()];
    this.counts = new Int32Array(worth.size);
  }

  /** The passages, best first, and the query's phrases that the text has. */
  read(text: string): { passages: Passage[]; phrases: Set<number> } {
    const starts = [{ at: 0, name: "" }, ...declarationsIn(text)];
    const passages: Passage[] = [];
    const phrases = new Set<number>();
    for (const [index, { at, name }] of starts.entries()) {
      const last = starts[index + 1]?.at ?? text.length;
      const named = [exactTerm(name), ...termsOf(name)].reduce((sum, term) => sum + (this.worth.get(term) ?? 0), 0);
      for (let start = at, end = at; start < last; start = end) {
        end = Math.min(last, text.indexOf("\n", start + LONGEST_PASSAGE) + 1 || last);
        const terms = termsOf(text.slice(start, end));
        passages.push({ start, end, score: NAME_SHARE * named + this.score(terms) });
        for (let place = 2; place < terms.length; place++) {
          const phrase = this.phrases.numberOf(phraseAt(terms, place));
          if (phrase !== -1) phrases.add(phrase);
        }
      }
    }
    return { passages: passages.sort((a, b) => b.score - a.score), phrases };
  }

  /** BM25, with the rarity of each term in the whole project. */
  score(terms: Int32Array): number {
    const { counts } = this;
    const seen: number[] = [];
    for (let at = 0; at < terms.length; at++) {
      const number = this.terms.numberOf(terms[at] ?? 0);
      if (number === -1) continue;
      if (counts[number] === 0) seen.push(number);
      counts[number] = (counts[number] ?? 0) + 1;
    }
    const damping = 1.2 * (0.6 + (0.4 * terms.length) / USUAL_TERMS);
    let score = 0;
    for (const number of seen) {
      const count = counts[number] ?? 0;
      score += ((this.worths[number] ?? 0) * count) / (count + damping);
      counts[number] = 0;
    }
    return score;
  }
}
