import { existsSync, mkdirSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, entryAt, realPath } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { cleaned, spellingsOf } from "../base/typed-paths.js";
import { listSome } from "../base/wording.js";
import { isRepositoryTop } from "../git/repositories.js";
import { isDependency } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import { describedBy, keywordsOf } from "./descriptions.js";

const SEARCH_MS = 2000;
/** Guesses at a misspelt name score no more than this, and are offered only when nothing else matches. */
const BEST_GUESS = 2;

/** The roots and the folders two levels under them that match `query`, best first. It is a name, or a sentence. */
export async function findProjects(
  roots: Roots,
  query: string,
  open: (root: string) => Promise<Project>,
): Promise<{ found: string[]; complete: boolean }> {
  const deadline = Date.now() + SEARCH_MS;
  const folders = roots.folders.map((path) => ({ path, depth: 0 }));
  for (const { path, depth } of folders) {
    if (depth === 2 || Date.now() > deadline) break;
    for (const entry of await readdir(path, { withFileTypes: true }).catch(() => [])) {
      const isCandidate = entry.isDirectory() && !entry.name.startsWith(".") && !isDependency(entry.name);
      if (isCandidate) folders.push({ path: join(path, entry.name), depth: depth + 1 });
    }
  }
  const isListed = Date.now() <= deadline;
  const ranked = (scoreOf: (path: string) => number, repositoryBonus: number) => {
    const sorted = folders
      .map((folder) => ({ ...folder, score: scoreOf(folder.path) }))
      .filter(({ score, path }) => score > 0 && !roots.objection(path))
      .map((folder) => ({ ...folder, score: folder.score + (isRepositoryTop(folder.path) ? repositoryBonus : 0) }))
      .sort((a, b) => b.score - a.score || a.depth - b.depth || byName(a.path, b.path));
    return [...new Set(sorted.map(({ path }) => path))];
  };
  const named = ranked((path) => (score(query, path) > BEST_GUESS ? score(query, path) : 0), 1.5);
  if (named.length > 0) return { found: named, complete: isListed };
  const paths = folders.map(({ path }) => path);
  const { scores, complete } = await describedBy(query, paths, open);
  const described = ranked((path) => scores.get(path) ?? 0, 0.5);
  const guessed = () => {
    const guesses = [query, ...keywordsOf(query).filter((word) => word.length > 4)];
    return ranked((path) => Math.max(...guesses.map((guess) => score(guess, path))), 1.5);
  };
  return { found: described.length > 0 ? described : guessed(), complete: isListed && complete };
}

function score(query: string, path: string): number {
  const plain = (text: string) =>
    text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]/gu, "");
  const [wanted, name] = [plain(basename(query)), plain(basename(path))];
  if (name === wanted) return 10;
  if (name.includes(wanted)) return name.startsWith(wanted) ? 7 : 6;
  const words = query.split(/[\s/_-]+/).map(plain);
  if (
    words.every((word) => (plain(basename(dirname(path))) + name).includes(word)) &&
    words.some((word) => name.includes(word))
  )
    return 4;
  // An abbreviation keeps the letters in order; a slip of the finger keeps most pairs of them.
  let at = 0;
  for (const letter of name) if (letter === wanted[at]) at++;
  const pairs = [...wanted].slice(1).map((letter, index) => wanted[index] + letter);
  const shared = pairs.filter((pair) => name.includes(pair)).length;
  return at === wanted.length || (pairs.length > 2 && shared >= pairs.length / 2) ? 1 + shared / (pairs.length + 1) : 0;
}

/** The real path that `input` means: an absolute path, one under a root, or a root's own name. */
export function locateProject(roots: Roots, input: string): string {
  const places = spellingsOf(input.trim()).map(({ path }) => placeOf(roots, path));
  return places.find((path) => existsSync(path)) ?? placeOf(roots, cleaned(input));
}

function placeOf(roots: Roots, input: string): string {
  const typed = expandHome(input);
  if (isAbsolute(typed)) return realPath(typed);
  const under = roots.folders.map((root) => realPath(resolve(root, typed)));
  const named = roots.folders.filter((root) => basename(root) === typed);
  const found = [...new Set([...named, ...under.filter((path) => existsSync(path))])];
  if (found.length > 1) {
    throw new TrestleError("invalid_project", `"${input}" could be ${listSome(found, 5)}.`, "Give the full path.");
  }
  return found[0] ?? under[0] ?? typed;
}

/** The same, if it may be a project. */
export function allowedProject(roots: Roots, input: string): string {
  const folder = locateProject(roots, input);
  const objection = roots.objection(folder);
  if (objection) throw objection;
  return folder;
}

/** The same, if it is there. Else the error offers the projects that `input` may have meant. */
export async function existingProject(roots: Roots, input: string, open: (root: string) => Promise<Project>) {
  const folder = allowedProject(roots, input);
  if (entryAt(folder)) return folder;
  const { found } = await findProjects(roots, basename(folder), open);
  if (found.length === 0) return folder;
  throw new TrestleError("not_found", `${folder} does not exist.`, `Did you mean ${found.slice(0, 3).join(" or ")}?`);
}

export function createProject(roots: Roots, input: string): string {
  const folder = allowedProject(roots, input);
  if (entryAt(folder)) throw new TrestleError("already_exists", `${folder} already exists.`, "Arm it with init.");
  if (!entryAt(dirname(folder))?.isDirectory()) {
    throw new TrestleError("not_found", `The parent folder ${dirname(folder)} does not exist.`, "Pick one that does.");
  }
  mkdirSync(folder);
  return folder;
}
