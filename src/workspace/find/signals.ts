// The evidence that the index has for each file. Every signal is about 1 for the file that it favours most.

import { Postings, type Weighted } from "./bm25.js";
import type { Entry } from "./entry.js";
import type { Commit } from "./history.js";
import type { Named } from "./mentions.js";
import type { Name, Query } from "./query.js";
import { FIELD } from "./terms.js";

/** One number for each file. */
export type Scores = Float32Array;

/** How much more than the best source file a test or a document can score. */
const MOST_OVER_SOURCE = 1.5;
const TESTS_FOLLOWED = 10;
/** A commit that is this many back counts half as much as the latest. */
const RECENT_COMMITS = 50;

export async function signalsOf(
  entries: readonly Entry[],
  commits: readonly Commit[],
  query: Query,
  named: ReadonlyMap<number, Named>,
) {
  const { words, prose, prefixes, title, names, titleNames } = query;
  const fields = Object.values(FIELD).flatMap((field) => [...words.keys()].map((term) => term ^ field));
  const spelled = [...names, ...prefixes].flatMap(({ term, word }) => [term, word]);
  const postings = await Postings.of(entries, [...fields, ...prose.keys(), ...spelled]);
  const rarest = Math.log(entries.length + 2);
  /** About 1 for a word of middling rarity. */
  const specificity = (term: number) => (2 * postings.rarity(term)) / rarest;
  // A word that is all over the project, such as its own name, says little even where it names only one file.
  const telling = (all: readonly Name[]) =>
    new Map(all.map(({ term, word, weight }) => [term, weight * specificity(word)]));
  const asNames = (terms: Weighted) => [...terms].map(([term, weight]) => ({ term, word: term, weight }));
  const relative = (scores: Scores) => relativeToBest(entries, scores);
  // A match of a name or a path may be the best and still be poor, so these are held against the rarest term instead.
  const absolute = (scores: Scores) => scores.map((score) => Math.log1p(score / rarest));
  const inPath = (terms: Weighted, field: number) => absolute(postings.scores(terms, { field, k1: 0, b: 0 }));
  const among = { b: 0.5, lengthOf: ({ definitions }: Entry) => definitions };
  const ofNamed = (value: (file: Named) => number) => {
    const scores = new Float32Array(entries.length);
    for (const [place, file] of named) scores[place] = value(file);
    return scores;
  };

  const own = {
    words: relative(postings.scores(words, { k1: 3, b: 0.3 })),
    prose: relative(postings.scores(prose, { k1: 2, b: 0.6 })),
    title: relative(postings.scores(title, { k1: 1.5, b: 0.75 })),
    titleCovered: relative(postings.scores(title, { k1: 0.3, b: 0.3 })),
    definitions: relative(postings.scores(words, { field: FIELD.definition, k1: 1.2, ...among })),
    names: absolute(postings.scores(telling(names), { k1: 0.3, ...among })),
    titleNames: absolute(postings.scores(telling(titleNames), { k1: 0.3, ...among })),
    titleFileName: inPath(telling(asNames(title)), FIELD.fileName),
    fileNameStart: inPath(telling(prefixes), FIELD.body),
    folder: inPath(words, FIELD.folder),
    named: ofNamed(({ certainty }) => certainty),
    innermost: ofNamed(({ certainty, depth }) => certainty / (1 + depth)),
  };
  const matching = own.words.map((score, place) => score + (own.prose[place] ?? 0) + (own.title[place] ?? 0));
  const tests = bestPlaces(matching, TESTS_FOLLOWED, (place) => entries[place]?.role === "test");
  const borrowed = { tested: testedBy(entries, tests, matching), ...(await fromHistory(entries, commits, query)) };
  return { own, borrowed, tests, specificity };
}

/** The places of the highest positive scores, best first. */
export function bestPlaces(scores: Scores, most: number, isWanted = (_place: number) => true): number[] {
  const best: number[] = [];
  let least = 0;
  for (let place = 0; place < scores.length; place++) {
    const score = scores[place] ?? 0;
    if (score <= least || !isWanted(place)) continue;
    best.splice(best.findLastIndex((other) => (scores[other] ?? 0) >= score) + 1, 0, place);
    if (best.length > most) best.pop();
    if (best.length === most) least = scores[best[most - 1] ?? 0] ?? 0;
  }
  return best;
}

function relativeToBest(entries: readonly Entry[], scores: Scores): Scores {
  let best = 0;
  for (let place = 0; place < scores.length; place++) {
    best = Math.max(best, (scores[place] ?? 0) / (entries[place]?.role === "source" ? 1 : MOST_OVER_SOURCE));
  }
  return best > 0 ? scores.map((score) => score / best) : scores;
}

/** A test that matches speaks for the source file of its name whose path is most like its own. */
function testedBy(entries: readonly Entry[], tests: readonly number[], matching: Scores): Scores {
  const scores = new Float32Array(entries.length);
  for (const test of tests.toReversed()) {
    const { subject, path = "" } = entries[test] ?? {};
    const parts = new Set(path.split("/"));
    let best = { place: -1, likeness: Number.NEGATIVE_INFINITY };
    entries.forEach((entry, place) => {
      if (entry.subject !== subject || entry.role !== "source") return;
      const likeness = entry.path.split("/").reduce((sum, part) => sum + (parts.has(part) ? 1 : -0.1), 0);
      if (likeness > best.likeness) best = { place, likeness };
    });
    if (best.place !== -1) scores[best.place] = ((matching[test] ?? 0) / (matching[tests[0] ?? 0] ?? 1)) ** 2;
  }
  return scores;
}

async function fromHistory(entries: readonly Entry[], commits: readonly Commit[], { words, title }: Query) {
  const postings = await Postings.of(commits, [...words.keys()]);
  const [byWords = [], byTitle = []] = [words, title].map((terms) =>
    scaled(postings.scores(terms, { k1: 1.2, b: 0.75 })),
  );
  const places = new Map(commits.flatMap(({ paths }) => paths.map((path) => [path, -1])));
  entries.forEach(({ path }, place) => {
    if (places.has(path)) places.set(path, place);
  });
  const [recent, messages] = [new Float32Array(entries.length), new Float32Array(entries.length)];
  for (const [age, { paths }] of commits.entries()) {
    const changed = paths.map((path) => places.get(path) ?? -1).filter((place) => place !== -1);
    const share = 1 / Math.max(1, changed.filter((place) => entries[place]?.role === "source").length);
    // The cube leaves only the commits that match well.
    const likeness = (((byWords[age] ?? 0) + (byTitle[age] ?? 0)) / 2) ** 3;
    for (const place of changed) {
      recent[place] = (recent[place] ?? 0) + share / (1 + age / RECENT_COMMITS);
      messages[place] = (messages[place] ?? 0) + share * likeness;
    }
  }
  return { recent: recent.map((x) => x / (x + 1)), messages: relativeToBest(entries, messages.map(Math.sqrt)) };
}

/** As shares of the highest. */
export function scaled(scores: ArrayLike<number>): number[] {
  const all = Array.from(scores);
  const best = Math.max(0, ...all);
  return all.map((score) => (best > 0 ? score / best : 0));
}
