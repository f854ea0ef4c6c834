// Sorts every place where a name is written by whether it means one symbol.

import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import type { Syntax } from "../syntax/syntax.js";
import { omissionsOf } from "../workspace/omissions.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { filesNaming, wordPattern } from "../workspace/symbols.js";
import { platformVariants } from "./go.js";
import { isJavaScript, isUnreadKey, isUnresolvedImport, joinedInJavaScript, pastImports } from "./javascript.js";
import { overridesOf } from "./overrides.js";
import { judgeBuilt, overridesInOtherPackages } from "./packages.js";
import { inGroups, keyOf, type Place, type Session, type Target } from "./session.js";

const MOST_FILES = 2000;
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
  const definitions = await pastImports(session, place, name, await session.targets("definition", place));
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

  const inCode = matches.filter(({ path, kind }) => kind !== "text" && session.speaks(path));
  const inProject = definitions.filter((target) => "path" in target);
  const built = new Set<string>();
  const judgeCopy = async (target: Target): Promise<Match["kind"]> => {
    if (!("path" in target) || paths.has(target.path) || !/\.d\.[cm]?ts$/.test(target.path)) return "other";
    const kind = await judgeBuilt(session, finders.syntax, target, inProject, matches);
    if (kind === "use") built.add(target.path);
    return kind;
  };
  const unseen = inCode.filter((match) => !references.has(keyOf(match)));
  const { name: language } = session.language;
  if (language === "Python") definitions.push(...(await overridesOf(session, finders, inProject, inCode)));
  if (language === "Go") definitions.push(...(await platformVariants(session, finders.syntax, inProject, unseen)));
  if (language === "TypeScript")
    definitions.push(...(await overridesInOtherPackages(session, finders.syntax, inProject, unseen, judgeCopy)));
  const own = new Set(definitions.map(keyOf));
  const judge = async (match: Place): Promise<Match["kind"]> => {
    const targets = await pastImports(session, match, name, await session.knownTargets("definition", match));
    if (targets.some((target) => own.has(keyOf(target)))) return "use";
    const [target] = targets;
    if (!target || ("path" in target && isUnresolvedImport(session, target))) return "unknown";
    if (keyOf(target) === keyOf(match) && (await isUnreadKey(session, match, name))) return "unknown";
    return judgeCopy(target);
  };
  // A server searches only the projects and files that it counts as related, and does not say what it passed over.
  await inGroups(matches, async (match) => {
    if (references.has(keyOf(match))) match.kind = "use";
    else if (match.kind === "unknown" && session.speaks(match.path)) match.kind = await judge(match);
    if (match.kind === "use") references.set(keyOf(match), match);
  });
  const joined = inCode.some(({ path, kind }) => kind === "other" && isJavaScript(path))
    ? await joinedInJavaScript(session, definitions, inCode, name)
    : new Set();
  for (const match of inCode.filter((each) => joined.has(keyOf(each)))) {
    match.kind = "use";
    references.set(keyOf(match), match);
  }
  const isSame = async (other: Place) => joined.has(keyOf(other)) || (await judge(other)) === "use";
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
