import { forEachPaced } from "../../base/pacing.js";
import { type Bag, COUNT_BITS, COUNTS } from "./entry.js";
import { TermTable } from "./terms.js";

/** Terms, each with its weight. */
export type Weighted = ReadonlyMap<number, number>;

export interface Scoring<Item> {
  /** Goes onto each term. */
  field?: number;
  /** BM25's `k1`: how long repeats of a term go on counting. */
  k1: number;
  /** BM25's `b`: how much a long text is held against its matches. */
  b: number;
  lengthOf?(item: Item): number;
}

/** Where some terms occur in some texts. It is made by one pass over them, so the index needs no list for each term. */
export class Postings<Item extends Bag> {
  private constructor(
    private readonly items: readonly Item[],
    private readonly table: TermTable,
    /** For each term: an item's place, shifted left, with the bits of its count. */
    private readonly lists: number[][],
  ) {}

  static async of<Item extends Bag>(items: readonly Item[], wanted: readonly number[]): Promise<Postings<Item>> {
    const table = TermTable.of(wanted.map((term) => term & ~COUNT_BITS));
    const lists = Array.from({ length: table.size }, (): number[] => []);
    await forEachPaced(items, ({ terms }, place) => {
      for (let at = 0; at < terms.length; at++) {
        const term = terms[at] ?? 0;
        const number = table.numberOf(term & ~COUNT_BITS);
        if (number !== -1) lists[number]?.push(place * (COUNT_BITS + 1) + (term & COUNT_BITS));
      }
    });
    return new Postings(items, table, lists);
  }

  rarity(term: number): number {
    const { length } = this.listOf(term);
    return Math.log(1 + (this.items.length - length + 0.5) / (length + 0.5));
  }

  /** One score for each item. */
  scores(terms: Weighted, { field = 0, k1, b, lengthOf = ({ length }) => length }: Scoring<Item>): Float32Array {
    const lengths = b === 0 ? [] : this.items.map(lengthOf);
    const average = lengths.reduce((sum, length) => sum + length, 1) / this.items.length;
    const scores = new Float32Array(this.items.length);
    for (const [term, weight] of terms) {
      const worth = weight * this.rarity(term ^ field) * (k1 + 1);
      for (const posting of this.listOf(term ^ field)) {
        const place = Math.floor(posting / (COUNT_BITS + 1));
        const count = COUNTS[posting & COUNT_BITS] ?? 1;
        const damping = b === 0 ? k1 : k1 * (1 - b + (b * (lengths[place] ?? 0)) / average);
        scores[place] = (scores[place] ?? 0) + (worth * count) / (count + damping);
      }
    }
    return scores;
  }

  private listOf(term: number): readonly number[] {
    return this.lists[this.table.numberOf(term & ~COUNT_BITS)] ?? [];
  }
}
