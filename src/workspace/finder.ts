import { existsSync, mkdirSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, entryAt, realPath } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { listSome } from "../base/wording.js";
import { isRepositoryTop } from "../git/repositories.js";
import { isDependency } from "../policy/names.js";
import type { Roots } from "../policy/roots.js";

const SEARCH_MS = 2000;
/** Guesses at a misspelt name score no more than this, and are offered only when nothing else matches. */
const BEST_GUESS = 2;

/** The roots and the folders two levels under them that match `query`, best first. */
export async function findProjects(roots: Roots, query: string): Promise<{ found: string[]; complete: boolean }> {
  const deadline = Date.now() + SEARCH_MS;
  const folders = roots.folders.map((path) => ({ path, depth: 0 }));
  for (const { path, depth } of folders) {
    if (depth === 2 || Date.now() > deadline) break;
    for (const entry of await readdir(path, { withFileTypes: true }).catch(() => [])) {
      const isCandidate = entry.isDirectory() && !entry.name.startsWith(".") && !isDependency(entry.name);
      if (isCandidate) folders.push({ path: join(path, entry.name), depth: depth + 1 });
    }
  }
  const scored = folders
    .map((folder) => ({ ...folder, score: score(query, folder.path) }))
    .filter(({ score, path }) => score > 0 && !roots.objection(path));
  const spelled = scored.filter(({ score }) => score > BEST_GUESS);
  const found = (spelled.length > 0 ? spelled : scored)
    .map((folder) => ({ ...folder, score: folder.score + (isRepositoryTop(folder.path) ? 1.5 : 0) }))
    .sort((a, b) => b.score - a.score || a.depth - b.depth || byName(a.path, b.path));
  return { found: [...new Set(found.map(({ path }) => path))], complete: Date.now() <= deadline };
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
  const typed = expandHome(input.trim());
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

export function createProject(roots: Roots, input: string): string {
  const folder = allowedProject(roots, input);
  if (entryAt(folder)) throw new TrestleError("already_exists", `${folder} already exists.`, "Arm it with init.");
  if (!entryAt(dirname(folder))?.isDirectory()) {
    throw new TrestleError("not_found", `The parent folder ${dirname(folder)} does not exist.`, "Pick one that does.");
  }
  mkdirSync(folder);
  return folder;
}
