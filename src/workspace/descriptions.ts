// Matches a sentence such as "the app where I do my invoices" against what folders are called and say of themselves.

import { basename, dirname, join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { readTextIfPossible } from "../base/text.js";
import type { Project } from "../policy/project.js";
import { readAllowed } from "./instructions.js";

const STAGE_MS = 1500;
const MOST_OPENED = 10;
const OPENING_CHARACTERS = 1500;
/** What a word counts for in a folder's name, in its manifest and in its README. */
const WEIGHTS = [3, 2, 1];
const MANIFESTS = ["package.json", "pyproject.toml", "Cargo.toml", "composer.json"];
const READMES = ["README.md", "readme.md", "readme.markdown", "README.rst", "README.txt", "README"];
const FILLER = new Set(
  `a about all an and app application are at be by called can code did do does find folder for from had has have how i in is
  it its keep last made make me mine my named of old on one open or our please project repo repository s some stuff that the
  them there thing this to tool use used was we were what where which with work worked working wrote you`.split(/\s+/),
);

/** The words of a query that can tell one project from another. */
export function keywordsOf(query: string): string[] {
  return [...new Set(wordsOf(query))].filter((word) => !FILLER.has(word));
}

function wordsOf(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  const plain = spaced.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Enough for "invoices", "invoicing" and "invoicer" to meet. */
function stem(word: string): string {
  return word.replace(/(?<=.{3})(?:ies|ings?|ers?|ed|es|e|s|y)$/, "");
}

/** The name and description in a manifest, and the opening of the README. */
function descriptionOf(read: (name: string) => string | undefined): string[] {
  const fields = MANIFESTS.flatMap((name) => read(name)?.match(/\b(?:name|description)"? *[:=] *"[^"\n]*/g) ?? []);
  const values = fields.slice(0, 3).map((field) => field.slice(field.lastIndexOf('"')));
  return [values.join("\n"), READMES.map(read).find(Boolean)?.slice(0, OPENING_CHARACTERS) ?? ""];
}

/** A score for each folder that matches. Rare words count most. */
export async function describedBy(query: string, folders: string[], open: (root: string) => Promise<Project>) {
  const terms = [...new Set(keywordsOf(query).map(stem))];
  const termsIn = (text: string) => {
    const stems = new Set(wordsOf(text).map(stem));
    return terms.filter((term) => stems.has(term));
  };
  const named = new Map(
    folders.map((folder) => {
      const letters = wordsOf(basename(folder)).join("");
      const joined = terms.filter((term) => term.length > 3 && letters.includes(term));
      return [folder, [...termsIn(basename(folder)), ...joined]];
    }),
  );

  // Opening a project takes too long to do for all, so the files as they are pick the candidates.
  const candidates = new Map<string, number>();
  let complete = true;
  const deadline = Date.now() + STAGE_MS;
  for (const folder of terms.length > 0 ? folders : []) {
    complete = Date.now() <= deadline;
    if (!complete) break;
    const { length } = termsIn(descriptionOf((name) => readTextIfPossible(join(folder, name))).join());
    if (length > 0) candidates.set(folder, length);
    await setImmediate();
  }
  // What counts is only the text that a read would show, so a query learns nothing of a private file or a secret.
  const described = new Map<string, string[][]>();
  const best = [...candidates].sort(([, a], [, b]) => b - a).slice(0, MOST_OPENED);
  const reading = best.map(async ([folder]) => {
    const project = await open(folder);
    described.set(folder, descriptionOf((name) => readAllowed(project, name)).map(termsIn));
  });
  const isRead = await Promise.race([Promise.allSettled(reading), sleep(STAGE_MS, false, { ref: false })]);

  const scores = new Map<string, number>();
  for (const term of terms) {
    const weights = folders.flatMap((folder) => {
      const places = [named.get(folder), ...(described.get(folder) ?? [])];
      const weight = WEIGHTS.reduce((sum, each, index) => sum + (places[index]?.includes(term) ? each : 0), 0);
      return weight > 0 ? { folder, weight } : [];
    });
    const rarity = Math.log(1 + folders.length / weights.length);
    for (const { folder, weight } of weights) scores.set(folder, (scores.get(folder) ?? 0) + weight * rarity);
  }
  // In "the shop for Acme", the folder above tells acme/shop from other shops.
  for (const [folder, score] of scores) scores.set(folder, score * (1 + (named.get(dirname(folder))?.length ?? 0) / 2));
  return { scores, complete: complete && Boolean(isRead) };
}
