// Sorts every place where a name is written by whether it means one symbol.

import { join, posix } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt, foldersOver } from "../base/paths.js";
import { lineAt } from "../base/text.js";
import type { Syntax } from "../syntax/syntax.js";
import { omissionsOf } from "../workspace/omissions.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { filesNaming, wordPattern } from "../workspace/symbols.js";
import { overridesOf } from "./overrides.js";
import { keyOf, type Place, type Session, type Target } from "./session.js";

const MOST_FILES = 2000;
const REQUESTS_AT_ONCE = 32;
/** Files of other kinds that hold code of a server's language. */
const EMBEDDING = /\.(?:vue|svelte|astro|ipynb)$/i;

export interface Finders {
  syntax: Syntax;
  ripgrep: Ripgrep;
}

/** A place where the name is written. */
export interface Match extends Place {
  /** `unknown` may be a use: the server cannot tell, or does not read the file. `text` is no code of this language. */
  kind: "use" | "other" | "unknown" | "text";
}

export interface Resolved {
  name: string;
  definitions: Target[];
  /** Also the definitions, and uses under another name. */
  references: Place[];
  matches: Match[];
  /** Files with the name that are too large to read, and paths that cannot be read at all. */
  unread: string[];
  /** Ignored declaration files, built from the definition, through which other packages reach it. */
  built: string[];
  /** Whether the server takes this place for the symbol itself, and not only for a related one. */
  isSame(place: Place): Promise<boolean>;
}

export async function resolveSymbol(session: Session, finders: Finders, place: Place, name: string): Promise<Resolved> {
  const { matches, unread, paths } = await openMatches(session, finders, name);
  const definitions = await session.targets("definition", place);
  const references = new Map<string, Place>();
  for (const target of await session.targets("references", place))
    if ("path" in target) references.set(keyOf(target), target);
  if (definitions.length === 0) {
    const cause = `${session.client.name} cannot tell what ${name} is at ${place.path}:${lineAt(session.document(place.path).text, place.offset)}.`;
    throw new TrestleError(
      "refused",
      [cause, ...session.caveats].join(" "),
      "Give the path and line of its definition.",
    );
  }

  if (session.language.name === "Python") {
    const inCode = matches.filter(({ path, kind }) => kind !== "text" && session.speaks(path));
    const inProject = definitions.filter((target) => "path" in target);
    definitions.push(...(await overridesOf(session, finders, inProject, inCode)));
  }
  const own = new Set(definitions.map(keyOf));
  const built = new Set<string>();
  const judge = async (match: Place): Promise<Match["kind"]> => {
    const targets = await session.targets("definition", match);
    if (targets.some((target) => own.has(keyOf(target)))) return "use";
    const [target] = targets;
    if (!target || ("path" in target && isUnresolvedImport(session, target))) return "unknown";
    if (keyOf(target) === keyOf(match) && (await isUnreadKey(session, match, name))) return "unknown";
    if (!("path" in target) || paths.has(target.path) || !/\.d\.[cm]?ts$/.test(target.path)) return "other";
    const kind = await judgeBuilt(session, finders.syntax, target, definitions, matches);
    if (kind === "use") built.add(target.path);
    return kind;
  };
  // A server searches only the projects and files that it counts as related, and does not say what it passed over.
  await inGroups(matches, async (match) => {
    if (references.has(keyOf(match))) match.kind = "use";
    else if (match.kind === "unknown" && session.speaks(match.path)) match.kind = await judge(match);
    if (match.kind === "use") references.set(keyOf(match), match);
  });
  const isSame = async (other: Place) => (await judge(other)) === "use";
  return { name, definitions, references: [...references.values()], matches, unread, built: [...built], isSame };
}

/** Opens each file that has the name, which makes the server load the project that the file belongs to. */
async function openMatches(session: Session, { syntax, ripgrep }: Finders, name: string) {
  const { project } = session;
  const root = project.files.resolve(".");
  const { files, walk } = await filesNaming(project, ripgrep, root, name);
  if (files.filter((path) => session.speaks(path)).length > MOST_FILES) {
    const cause = `More than ${MOST_FILES} files have the name ${name}, too many to resolve.`;
    throw new TrestleError("over_limit", cause, "Work on one package as the project.");
  }
  const matches: Match[][] = [];
  const unread = (walk && omissionsOf(project, root, walk).unreadable) ?? [];
  for (const path of files) {
    session.signal.throwIfAborted();
    if (await (session.speaks(path) ? session.open(path) : session.file(path)))
      matches.push(await matchesIn(session, syntax, path, name));
    else unread.push(path);
  }
  return { matches: matches.flat(), unread, paths: new Set(files) };
}

export async function matchesIn(session: Session, syntax: Syntax, path: string, name: string): Promise<Match[]> {
  const text = (await session.file(path))?.masked ?? "";
  const document = session.speaks(path) ? session.document(path) : undefined;
  const identifiers = document && (await syntax.placesUsing(path, document.text, name));
  const offsets = identifiers && new Set(identifiers.map((position) => document.offsetAt(position)));
  const isCode = (offset: number) => (document ? (offsets?.has(offset) ?? true) : EMBEDDING.test(path));
  return Array.from(text.matchAll(wordPattern(name, "g")), ({ index: offset }) => ({
    path,
    offset,
    kind: isCode(offset) ? "unknown" : "text",
  }));
}

/** The entry of its file's outline whose name is at this place. */
export async function definitionAt(session: Session, syntax: Syntax, { path, offset }: Place) {
  const document = session.document(path);
  const line = document.positionAt(offset).line + 1;
  const all = await syntax.definitions(path, document.text);
  return all.findLast(({ name, nameLine }) => nameLine === line && document.text.startsWith(name, offset));
}

/** Where TypeScript cannot find a module, it gives the import itself as the definition. */
function isUnresolvedImport(session: Session, { path, offset }: Place): boolean {
  const before = session.document(path).text.slice(Math.max(0, offset - 2000), offset);
  return /\b(?:import\s[\w\s,]*|export\s+(?:type\s+)?)\{[^{}]*$/.test(before);
}

/** A key of an object that nothing is seen to read. Tests pass such objects off as the real type, through `any`. */
async function isUnreadKey(session: Session, place: Place, name: string): Promise<boolean> {
  const { text } = session.document(place.path);
  const isKey =
    /[{,]\s*$/.test(text.slice(Math.max(0, place.offset - 200), place.offset)) &&
    text[place.offset + name.length] === ":";
  return isKey && (await session.targets("references", place)).length <= 1;
}

/** In a monorepo, other packages may see a symbol only as its copy in its package's ignored build output. */
async function judgeBuilt(session: Session, syntax: Syntax, copy: Place, definitions: Target[], matches: Match[]) {
  const packageOf = (path: string) =>
    foldersOver(path)
      .filter((folder) => entryAt(join(session.project.root, folder, "package.json")))
      .sort()
      .at(-1);
  const definedIn = (path: string) => syntax.definitions(path, session.document(path).text);
  const nameAt = async (place: Place) => (await definitionAt(session, syntax, place))?.qualifiedName;
  const source = definitions.find((target) => "path" in target);
  if (!source || packageOf(source.path) !== packageOf(copy.path)) return "other";
  const name = await nameAt(source);
  if (name !== (await nameAt(copy))) return "other";
  if (!name) return "unknown";
  // A bundler puts all declarations into one file, so the name must be the only one in its package.
  const stem = (path: string) => posix.basename(path).split(".")[0];
  const rivals = [...new Set(matches.map(({ path }) => path))].filter(
    (path) => path !== source.path && session.speaks(path) && packageOf(path) === packageOf(source.path),
  );
  for (const path of rivals) {
    const isNamesake = (await definedIn(path)).some(({ qualifiedName }) => qualifiedName === name);
    if (isNamesake && (stem(source.path) !== stem(copy.path) || stem(path) === stem(copy.path))) return "unknown";
  }
  return "use";
}

export async function inGroups<Item, Result>(items: Item[], visit: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += REQUESTS_AT_ONCE)
    results.push(...(await Promise.all(items.slice(start, start + REQUESTS_AT_ONCE).map(visit))));
  return results;
}
