// Text as terms. A term is the hash of a word's stem, so indexing a large project makes no string for each word.

/** The same word is another term in each of these places. */
export const FIELD = { body: 0, definition: 0x2f1b3c4d, fileName: 0x5a6b7c8d, folder: 0x1c2d3e4f } as const;

// Every character of a project passes through here, so these are constants that the bundler writes in place.
enum Kind {
  Separator = 1,
  Ideograph,
  Joiner,
  Accent,
  Lower,
  Upper,
  Digit,
}
const KINDS: [Kind, RegExp][] = [
  [Kind.Joiner, /_/],
  [Kind.Ideograph, /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]/u],
  [Kind.Accent, /\p{M}/u],
  [Kind.Upper, /\p{Lu}/u],
  [Kind.Lower, /\p{L}/u],
  [Kind.Digit, /\p{N}/u],
];
/** By UTF-16 code unit, filled on first sight: its kind, and above that itself in lower case without an accent. */
const CHARACTERS = new Int32Array(2 ** 16);

/** What is longer is encoded data. */
const LONGEST_NAME = 80;
/** The letters of the identifier that is being read. */
const LETTERS = new Uint16Array(LONGEST_NAME);
/** The hashes of recent words, each followed by that of its stem. */
const STEMS = new Int32Array(2 ** 17);

const SHORTEST_STEM = 4;
/** English endings. They are taken off one after the other. */
const ENDINGS = ["ion", "ing", "ed", "er", "or", "ly", "at", "e", "y", "i"];

const SEED = -2128831035;
const mix = (hash: number, code: number) => Math.imul(hash ^ code, 0x01000193);

function learn(code: number): number {
  const character = String.fromCharCode(code);
  const kind = KINDS.find(([, pattern]) => pattern.test(character))?.[0] ?? Kind.Separator;
  CHARACTERS[code] = (character.normalize("NFD").toLowerCase().charCodeAt(0) << 3) | kind;
  return CHARACTERS[code];
}

function characterAt(text: string, at: number): number {
  if (at >= text.length) return Kind.Separator;
  const code = text.charCodeAt(at);
  return CHARACTERS[code] || learn(code);
}

/** What `termsOf` has found so far. A text has fewer terms than characters. */
const found = { terms: new Int32Array(2 ** 16), length: 0 };

/**
 * Each word of each identifier, and an identifier of several words also as a whole, so that `col_insert`, `colInsert`
 * and `COLINSERT` share a term. Scripts without spaces give each pair of characters.
 */
export function termsOf(text: string): Int32Array {
  if (found.terms.length < text.length) found.terms = new Int32Array(2 * text.length);
  found.length = 0;
  for (let at = 0; at < text.length; at++) {
    const kind = characterAt(text, at) & 7;
    if (kind > Kind.Ideograph) at = readIdentifier(text, at) - 1;
    else if (kind === Kind.Ideograph && (characterAt(text, at + 1) & 7) === kind) {
      found.terms[found.length++] = mix(mix(SEED, text.charCodeAt(at)), text.charCodeAt(at + 1));
    }
  }
  return found.terms.slice(0, found.length);
}

/** Returns where the identifier ends. */
function readIdentifier(text: string, start: number): number {
  const letters = LETTERS;
  let length = 0;
  let wordStart = 0;
  let words = 0;
  let word = SEED;
  let whole = SEED;
  let previous = Kind.Joiner;
  for (let at = start; ; at++) {
    const character = characterAt(text, at);
    const kind = character & 7;
    if (kind !== Kind.Lower || previous === Kind.Digit) {
      if (kind === Kind.Accent) continue;
      // The last capital of "HTTPServer" opens a word.
      const continues = kind === previous && (kind !== Kind.Upper || (characterAt(text, at + 1) & 7) !== Kind.Lower);
      if (!continues) {
        const isName = length <= LONGEST_NAME;
        if (isName && length - wordStart > 1) found.terms[found.length++] = stemOf(word, wordStart, length);
        if (length > wordStart) words++;
        if (kind <= Kind.Ideograph) {
          if (isName && words > 1) found.terms[found.length++] = stemOf(whole, 0, length);
          return at;
        }
        wordStart = length;
        word = SEED;
      }
    }
    previous = kind;
    if (kind === Kind.Joiner) continue;
    if (length < LONGEST_NAME) letters[length] = character >> 3;
    length++;
    word = mix(word, character >> 3);
    whole = mix(whole, character >> 3);
  }
}

function stemOf(word: number, start: number, end: number): number {
  // No ending is taken off so short a word, or off a number.
  if (end - start < SHORTEST_STEM || (LETTERS[end - 1] ?? 0) <= 0x39) return word;
  const slot = (Math.imul(word, 0x9e3779b1) >>> 16) * 2;
  if (STEMS[slot] !== word) {
    STEMS[slot] = word;
    STEMS[slot + 1] = hashOfStem(start, end);
  }
  return STEMS[slot + 1] ?? word;
}

function hashOfStem(start: number, wordEnd: number): number {
  let end = wordEnd;
  const endsWith = (ending: string) => {
    for (let at = 1; at <= ending.length; at++)
      if (LETTERS[end - at] !== ending.charCodeAt(ending.length - at)) return false;
    return true;
  };
  const isRemovable = (ending: string) => end - start - ending.length >= SHORTEST_STEM && endsWith(ending);
  if (endsWith("s") && !endsWith("ss") && !endsWith("us")) end--;
  for (let ending = ENDINGS.find(isRemovable); ending; ending = ENDINGS.find(isRemovable)) end -= ending.length;
  // As in "skipping".
  if (end - start >= SHORTEST_STEM && LETTERS[end - 1] === LETTERS[end - 2]) end--;
  let hash = SEED;
  for (let at = start; at < end; at++) hash = mix(hash, LETTERS[at] ?? 0);
  return hash;
}

/** A word that is long enough for `prefixOf`. */
export const WORD = /\p{Lu}?\p{Ll}{3,}/gu;

/** The term of a word's first letters, by which "auth" finds "authentication". */
export function prefixOf(word: string): number {
  return ~exactTerm(word.slice(0, 4).toLowerCase());
}

/** The term of a name exactly as it is spelled. */
export function exactTerm(identifier: string): number {
  let hash = ~SEED;
  for (let at = 0; at < identifier.length; at++) hash = mix(hash, identifier.charCodeAt(at));
  return hash;
}

/** Numbers distinct terms from 0, several times faster than a Map. */
export class TermTable {
  /** In the order of their numbers. */
  readonly terms: Int32Array;
  size = 0;
  /** A term's number plus one, at the place that its hash gives or the next free one. */
  private readonly slots: Int32Array;
  private readonly shift: number;

  constructor(private readonly capacity: number) {
    this.terms = new Int32Array(capacity);
    this.shift = Math.clz32(Math.max(1, 2 * capacity - 1));
    this.slots = new Int32Array(2 ** (32 - this.shift));
  }

  /** A table that is mostly empty, so that it is quick to say that a term is not there. */
  static of(terms: readonly number[]): TermTable {
    const table = new TermTable(16 * terms.length);
    for (const term of terms) table.add(term);
    return table;
  }

  /** -1 if the term is not there. */
  numberOf(term: number): number {
    return (this.slots[this.slotOf(term)] ?? 0) - 1;
  }

  /** The term's number; -1 if the table is full. */
  add(term: number): number {
    const slot = this.slotOf(term);
    if (this.slots[slot] === 0 && this.size < this.capacity) {
      this.terms[this.size] = term;
      this.slots[slot] = ++this.size;
    }
    return (this.slots[slot] ?? 0) - 1;
  }

  /** The latest term goes first, since the way to it may lead over the slots of earlier ones. */
  clear(): void {
    while (this.size > 0) this.slots[this.slotOf(this.terms[--this.size] ?? 0)] = 0;
  }

  private slotOf(term: number): number {
    const { slots, terms } = this;
    let slot = Math.imul(term, 0x9e3779b1) >>> this.shift;
    for (let taken = slots[slot]; taken && terms[taken - 1] !== term; taken = slots[slot]) {
      slot = (slot + 1) & (slots.length - 1);
    }
    return slot;
  }
}
