// In JavaScript and TypeScript one name runs through exports, imports, shorthands and destructuring, and a server takes
// each for a symbol of its own.

import { inGroups, keyOf, type Place, type Session, type Target } from "./session.js";

const NAMED_VALUE = /^\s*[=:]\s*(?:async\s+)?(?:function[\s*]+|class\s+)/;

export function isJavaScript(path: string): boolean {
  return /\.[cm]?jsx?$/.test(path);
}

/** The second `load` of `exports.load = function load`, given the first. For their uses a server gives either. */
export function namedValue(text: string, { path, offset }: Place, name: string): Place[] {
  const end = offset + name.length;
  const value = NAMED_VALUE.exec(text.slice(end, end + 200))?.[0];
  return value ? [{ path, offset: end + value.length }] : [];
}

/**
 * The keys of all places that definitions join to `seeds`, in either direction. They must be renamed together. A
 * variable does not lead to the key of a plain object, which may be data.
 */
export async function joinedInJavaScript(session: Session, seeds: Target[], places: Place[], name: string) {
  const neighbours = new Map(places.map((place): [string, string[]] => [keyOf(place), []]));
  await inGroups(places, async (place) => {
    const targets = await session.knownTargets("definition", place);
    const { text } = session.document(place.path);
    const end = place.offset + name.length;
    const [before, after] = [text.slice(Math.max(0, place.offset - 200), place.offset), text.slice(end, end + 200)];
    const braces = /[{,]\s*$/.test(before) && /^\s*[,}]/.test(after) ? bracesAround(text, place.offset) : undefined;
    for (const target of [...targets, ...namedValue(text, place, name)]
      .map(keyOf)
      .filter((key) => neighbours.has(key))) {
      if (braces !== "object") neighbours.get(target)?.push(keyOf(place));
      if (braces !== "pattern") neighbours.get(keyOf(place))?.push(target);
    }
  });
  const joined = new Set(seeds.map(keyOf));
  for (const key of joined) for (const other of neighbours.get(key) ?? []) joined.add(other);
  return joined;
}

/** What the braces around a shorthand property are. `require` counts as an import, and `module.exports` as an export. */
export function bracesAround(text: string, offset: number): "import" | "export" | "pattern" | "object" {
  const enclosing = (step: number, sought: string, opposite: string) => {
    let at = offset;
    for (let depth = 1; depth > 0 && text[at] !== undefined; ) {
      at += step;
      depth += Number(text[at] === opposite) - Number(text[at] === sought);
    }
    return Math.max(0, at);
  };
  const [open, close] = [enclosing(-1, "{", "}"), enclosing(1, "}", "{")];
  const [before, after] = [text.slice(Math.max(0, open - 100), open), text.slice(close + 1, close + 500)];
  if (/^\s*(?:from\s*["']|=\s*(?:await\s+)?(?:require|import)\s*\([^()]*\)(?!\s*[.([]))/.test(after)) return "import";
  if (/\b(?:exports?\s*=|export(?: type)?)\s*$/.test(before)) return "export";
  return /\b(?:const|let|var)\s*$/.test(before) || /^\s*(?:=(?![=>])|\)\s*=>)/.test(after) ? "pattern" : "object";
}

/** For a shorthand property, TypeScript gives the variable's import and not what that imports. */
export async function pastImports(session: Session, place: Place, name: string, targets: Target[]): Promise<Target[]> {
  const end = place.offset + name.length;
  const { text } = session.document(place.path);
  const mayBeShorthand = /^\s*[,}]/.test(text.slice(end, end + 200));
  if (session.language.name !== "TypeScript" || !mayBeShorthand) return targets;
  const further = await inGroups(targets, async (target) => {
    const isImport =
      "path" in target &&
      target.path === place.path &&
      target.offset !== place.offset &&
      bracesAround(text, target.offset) === "import";
    const imported = isImport ? await session.knownTargets("definition", target) : [];
    return imported.length > 0 ? imported : [target];
  });
  return further.flat();
}

/** Where TypeScript cannot find a module, it gives the import itself as the definition. */
export function isUnresolvedImport(session: Session, { path, offset }: Place): boolean {
  const before = session.document(path).text.slice(Math.max(0, offset - 2000), offset);
  return /\b(?:import\s[\w\s,]*|export\s+(?:type\s+)?)\{[^{}]*$/.test(before);
}

/** A key of an object that nothing is seen to read. Tests pass such objects off as the real type, through `any`. */
export async function isUnreadKey(session: Session, place: Place, name: string): Promise<boolean> {
  const { text } = session.document(place.path);
  const isKey =
    /[{,]\s*$/.test(text.slice(Math.max(0, place.offset - 200), place.offset)) &&
    text[place.offset + name.length] === ":";
  return isKey && (await session.targets("references", place)).length <= 1;
}
