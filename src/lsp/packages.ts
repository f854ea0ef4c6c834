// A symbol as the other packages of a TypeScript monorepo see it.

import { join, posix } from "node:path";
import { entryAt, foldersOver } from "../base/paths.js";
import type { Syntax } from "../syntax/syntax.js";
import { definitionAt, qualifiedNameAt } from "./entries.js";
import { inGroups, keyOf, type Place, type Session, type Target } from "./session.js";

/** Only the package of such a member knows what it overrides, and perhaps only as a built copy. */
export async function overridesInOtherPackages(
  session: Session,
  syntax: Syntax,
  definitions: Place[],
  matches: Place[],
  judgeCopy: (target: Target) => Promise<string>,
): Promise<Place[]> {
  const [source] = definitions;
  if (!source || (await definitionAt(session, syntax, source))?.depth === 0) return [];
  const own = new Set(definitions.map(keyOf));
  const folderOf = (path: string) => nearestFolderWith(session, path, ["package.json", "tsconfig.json"]);
  const home = folderOf(source.path);
  const paths = new Set([...new Set(matches.map(({ path }) => path))].filter((path) => folderOf(path) !== home));
  const candidates = matches.filter(({ path }) => paths.has(path));
  const found = await inGroups(candidates, async ({ path, offset }) => {
    const place = { path, offset };
    const targets = await session.knownTargets("definition", place);
    if (!targets.some((target) => keyOf(target) === keyOf(place))) return [];
    for (const target of await session.knownTargets("references", place))
      if (own.has(keyOf(target)) || (await judgeCopy(target)) === "use") return [place];
    return [];
  });
  return found.flat();
}

/** In a monorepo, other packages may see a symbol only as its copy in its package's ignored build output. */
export async function judgeBuilt(
  session: Session,
  syntax: Syntax,
  copy: Place,
  definitions: Place[],
  matches: Place[],
) {
  const packageOf = (path: string) => nearestFolderWith(session, path, ["package.json"]);
  const definedIn = (path: string) => syntax.definitions(path, session.document(path).text);
  const nameAt = (place: Place) => qualifiedNameAt(session, syntax, place);
  const [source] = definitions;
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

function nearestFolderWith({ project }: Session, path: string, manifests: string[]): string | undefined {
  return foldersOver(path).find((folder) => manifests.some((name) => entryAt(join(project.root, folder, name))));
}
