// Ranks in two rounds: every file by what the index holds, then a shortlist by its masked text.

import { posix } from "node:path";
import { forEachPaced } from "../../base/pacing.js";
import type { TextFile } from "../../edit/text-file.js";
import { searchable } from "../patterns.js";
import { Postings } from "./bm25.js";
import type { Entry } from "./entry.js";
import type { Commit } from "./history.js";
import { namedFiles } from "./mentions.js";
import { type Passage, Reader, type Reading } from "./passages.js";
import type { Query } from "./query.js";
import type { Role } from "./roles.js";
import { bestPlaces, type Scores, scaled, signalsOf } from "./signals.js";
import { exactTerm } from "./terms.js";

/** Fitted to bug reports and fixes of projects in three languages, and rounded. `npm run bench` measures a change. */
const WEIGHTS = {
  words: 0.6,
  prose: 0.9,
  title: 0.7,
  titleCovered: 1,
  definitions: 0.6,
  names: 0.2,
  titleNames: 0.6,
  titleFileName: 0.2,
  fileNameStart: 0.5,
  folder: 1.2,
  named: 1,
  innermost: 0.7,
  tested: 0.6,
  recent: 0.9,
  messages: 1.1,
  passage: 1.1,
  titlePassage: 0.9,
  outermostNames: 0.5,
  bestOutermostName: 0.9,
  phrases: 1.1,
  called: 0.8,
  nearby: 0.8,
};
type Signal = keyof typeof WEIGHTS;

const SHARE_BY_ROLE: Record<Role, number> = { source: 1, other: 0.6, documentation: 0.5, test: 0.5 };
/** For the kind of file that the query asks for. */
const ASKED_SHARE = 2;
const SHORTLIST = 40;
/** So many of the best files speak for the files that they call into, and for those beside them. */
const LEADERS = { called: 3, nearby: 5 };
const CALLED_NAME = /\b\w{3,80}(?=[(.])/g;

export interface Match {
  file: TextFile;
  /** Masked. */
  text: string;
  passages: Passage[];
  /** The lines that the query gives for this file. */
  namedLines: number[];
  reader: Reader;
}

interface Candidate extends Match, Reading {
  entry: Entry;
  signals: Partial<Record<Signal, number>>;
}

/** A file as it is now, with the entry of its masked text; undefined if it may not be shown. */
type Read = (entry: Entry) => { file: TextFile; entry: Entry } | undefined;

export async function rank(all: readonly Entry[], commits: readonly Commit[], query: Query, read: Read) {
  const files = new Map<Entry, TextFile>();
  // A file whose words are not those of its masked text may owe its place to a secret, so the round is repeated.
  for (let entries = all; ; ) {
    const round = await firstRound(entries, commits, query);
    const replaced = new Map<Entry, Entry[]>();
    await forEachPaced(round.reliedOn, (entry) => {
      if (files.has(entry)) return;
      const now = read(entry);
      if (now) files.set(now.entry, now.file);
      if (now?.entry !== entry) replaced.set(entry, now ? [now.entry] : []);
    });
    if (replaced.size === 0) return secondRound(round, files, query);
    entries = entries.flatMap((entry) => replaced.get(entry) ?? entry);
  }
}

function shareOf({ role }: Entry, { asksFor }: Query): number {
  return role === asksFor ? ASKED_SHARE : SHARE_BY_ROLE[role];
}

async function firstRound(entries: readonly Entry[], commits: readonly Commit[], query: Query) {
  const named = namedFiles(entries, query.files);
  const { own, borrowed, tests, specificity } = await signalsOf(entries, commits, query, named);
  const sum = (signals: Partial<Record<Signal, Scores>>) => {
    const total = new Float32Array(entries.length);
    for (const [signal, scores] of Object.entries(signals)) {
      const weight = WEIGHTS[signal as Signal];
      for (let place = 0; place < total.length; place++)
        total[place] = (total[place] ?? 0) + weight * (scores[place] ?? 0);
    }
    return total;
  };
  const [direct, indirect] = [sum(own), sum(borrowed)];
  // Tests and history only reorder the files that match by themselves.
  const scores = Float32Array.from(entries, (entry, place) =>
    direct[place] ? (direct[place] + (indirect[place] ?? 0)) * shareOf(entry, query) : 0,
  );
  const places = bestPlaces(scores, SHORTLIST);
  const shortlist = places.flatMap((place) => {
    const entry = entries[place];
    const signals = Object.entries({ ...own, ...borrowed }).map(([signal, values]) => [signal, values[place]]);
    return entry ? { entry, signals: Object.fromEntries(signals), namedLines: named.get(place)?.lines ?? [] } : [];
  });
  return { shortlist, specificity, reliedOn: [...places, ...tests].flatMap((place) => entries[place] ?? []) };
}

async function secondRound(
  { shortlist, specificity }: Awaited<ReturnType<typeof firstRound>>,
  files: ReadonlyMap<Entry, TextFile>,
  query: Query,
): Promise<Match[]> {
  const reader = new Reader(query, specificity);
  const candidates: Candidate[] = [];
  await forEachPaced(shortlist, (listed) => {
    const file = files.get(listed.entry);
    if (!file) return;
    const text = searchable(file);
    candidates.push({ ...listed, file, text, reader, ...reader.read(text) });
  });
  const add = (signal: Signal, values: number[]) => {
    for (const [place, { signals }] of candidates.entries()) signals[signal] = values[place];
  };
  add("passage", scaled(candidates.map(({ passages }) => passages[0]?.score ?? 0)));
  add("titlePassage", scaled(candidates.map(({ titleScore }) => titleScore)));
  const defined = candidates.map(({ outermost }) =>
    query.names
      .filter(({ term }) => outermost.has(term))
      .map(({ term, word, weight }) => (weight * specificity(term) * specificity(word)) / 2),
  );
  add(
    "outermostNames",
    defined.map((worths) => Math.log1p(worths.reduce((sum, worth) => sum + worth, 0))),
  );
  add(
    "bestOutermostName",
    defined.map((worths) => Math.max(0, ...worths)),
  );
  add("phrases", rarePhrases(candidates));
  add("called", await calledByLeaders(candidates));
  add("nearby", besideLeaders(candidates));

  const scoreOf = ({ entry, signals }: Candidate) =>
    shareOf(entry, query) *
    Object.entries(signals).reduce((sum, [signal, value]) => sum + WEIGHTS[signal as Signal] * value, 0);
  return candidates.sort((a, b) => scoreOf(b) - scoreOf(a));
}

/** A phrase counts for less, the more files have it. */
function rarePhrases(candidates: readonly Candidate[]): number[] {
  const having = new Map<number, number>();
  for (const { phrases } of candidates) for (const phrase of phrases) having.set(phrase, (having.get(phrase) ?? 0) + 1);
  return candidates.map(
    ({ phrases }) => Math.log1p([...phrases].reduce((sum, phrase) => sum + 1 / (having.get(phrase) ?? 1), 0)) / 2,
  );
}

/** A fault often lies one call below the code that a report describes. */
async function calledByLeaders(candidates: readonly Candidate[]): Promise<number[]> {
  const calls = candidates.slice(0, LEADERS.called).map(({ text, passages }) => {
    const names = passages.slice(0, 2).flatMap(({ start, end }) => text.slice(start, end).match(CALLED_NAME) ?? []);
    return new Map(names.map((name) => [exactTerm(name), 1]));
  });
  const entries = candidates.map(({ entry }) => entry);
  const postings = await Postings.of(
    entries,
    calls.flatMap((names) => [...names.keys()]),
  );
  const scores = calls.map((names) =>
    postings.scores(names, { k1: 0.3, b: 0.5, lengthOf: (each) => each.definitions }),
  );
  return scaled(entries.map((_, place) => votes(scores, place, (each) => Math.sqrt(each[place] ?? 0))));
}

function besideLeaders(candidates: readonly Candidate[]): number[] {
  const folders = candidates.map(({ entry }) => posix.dirname(entry.path));
  const leading = folders.slice(0, LEADERS.nearby);
  return folders.map((folder, place) =>
    Math.min(
      1,
      votes(leading, place, (each) => Number(each === folder)),
    ),
  );
}

/** The first leader's vote counts whole, the second's half, and so on. */
function votes<Leader>(leaders: readonly Leader[], place: number, voteOf: (leader: Leader) => number): number {
  return leaders.reduce((sum, leader, index) => sum + (index === place ? 0 : voteOf(leader) / (index + 1)), 0);
}
