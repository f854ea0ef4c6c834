// Pyright takes a method and its override for two symbols, so a rename of one would silently change what a call runs.

import type { Syntax } from "../syntax/syntax.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { keyOf, type Place, type Session } from "./session.js";

const CLASS = /(?<=^[ \t]*class\s+)\p{ID_Continue}+/gmu;

/** Those of `matches` that define the same member of a Python class as `definitions`, by inheritance. */
export async function overridesOf(
  session: Session,
  { syntax, ripgrep }: { syntax: Syntax; ripgrep: Ripgrep },
  definitions: Place[],
  matches: Place[],
): Promise<Place[]> {
  const members: { member: Place; owner: Place; className: string }[] = [];
  for (const member of matches) {
    const owner = await ownerOf(session, syntax, member);
    if (owner) members.push({ member, ...owner });
  }
  const own = new Set(definitions.map(keyOf));
  const family = new Set(members.filter(({ member }) => own.has(keyOf(member))).map(({ owner }) => keyOf(owner)));
  const owners = new Map(members.map(({ owner }) => [keyOf(owner), owner]));
  if (family.size === 0 || family.size === owners.size) return [];

  // A class with two bases joins their members without naming them itself.
  const classes = [...owners.values()];
  const names = [...new Set(members.map(({ className }) => className))].join("|");
  const { project } = session;
  const heirs = ["--multiline", `--regexp=^\\s*class \\w+[^:]*\\b(?:${names})\\b`];
  for (const path of (await ripgrep.candidates(project, project.files.resolve("."), heirs)).paths) {
    const text = session.speaks(path) && !project.files.isPrivate(path) ? (await session.open(path))?.text : "";
    for (const { index: offset } of text?.matchAll(CLASS) ?? [])
      if (basesAt(text ?? "", offset).length > 1) classes.push({ path, offset });
  }

  const known = new Map<string, string[]>();
  const lineageOf = async (place: Place): Promise<string[]> => {
    const key = keyOf(place);
    const lineage = known.get(key) ?? [key];
    if (known.has(key)) return lineage;
    known.set(key, lineage);
    for (const offset of basesAt(session.document(place.path).text, place.offset)) {
      for (const base of await session.targets("definition", { ...place, offset }))
        if ("path" in base) lineage.push(...new Set(await lineageOf(base)));
    }
    return lineage;
  };
  const groups: string[][] = [];
  for (const place of classes) groups.push((await lineageOf(place)).filter((key) => owners.has(key)));
  for (const key of family) for (const other of groups.filter((group) => group.includes(key)).flat()) family.add(other);
  return members
    .filter(({ member, owner }) => family.has(keyOf(owner)) && !own.has(keyOf(member)))
    .map(({ member }) => member);
}

/** Where a library defines `name` for a base of the classes that have `definitions`, if it does. */
export async function libraryBaseOf(session: Session, syntax: Syntax, definitions: Place[], name: string) {
  const classes = new Map<string, Place>();
  for (const definition of definitions) {
    const owner = (await ownerOf(session, syntax, definition))?.owner;
    if (owner) classes.set(keyOf(owner), owner);
  }
  for (const { path, offset: classAt } of classes.values()) {
    const { text } = session.document(path);
    for (const offset of basesAt(text, classAt)) {
      const bases = await session.targets("definition", { path, offset });
      for (const base of bases) if ("path" in base) classes.set(keyOf(base), base);
      // The fields of these are data, and override no method of a dict or a tuple.
      if (!bases.some((base) => "library" in base) || /^(?:TypedDict|NamedTuple)\b/.test(text.slice(offset))) continue;
      // A library's files are never opened, so the member is looked up in a line that is added for the purpose.
      const dotted = /[\p{ID_Continue}.]*$/u.exec(text.slice(Math.max(0, offset - 200), offset))?.[0];
      const probe = `${text}\ndef _(it: ${dotted}${/^\p{ID_Continue}+/u.exec(text.slice(offset))?.[0]}): it.`;
      session.pretend(path, `${probe}${name}\n`);
      const found = await session
        .targets("definition", { path, offset: probe.length })
        .finally(() => session.stopPretending());
      const member = found.find((target) => "library" in target);
      if (member) return member.library;
    }
  }
  return undefined;
}

/** The class in which this place defines a method or an attribute. */
async function ownerOf(session: Session, syntax: Syntax, { path, offset }: Place) {
  const document = session.document(path);
  const { line, character } = document.positionAt(offset);
  const start = /^\s*(?:(?:async\s+)?(def)\s+|(self\.))?$/.exec(document.text.slice(offset - character, offset));
  if (!start || !(start[1] || /^\p{ID_Continue}+\s*(?::|=(?!=))/u.test(document.text.slice(offset, offset + 200))))
    return undefined;
  const around = (await syntax.definitions(path, document.text)).filter(
    ({ nameLine, endLine }) => nameLine <= line && line < endLine,
  );
  const owner = start[2] ? around.findLast(({ kind }) => kind === "class") : around.at(-1);
  if (owner?.kind !== "class") return undefined;
  const lineStart = document.offsetAt({ line: owner.nameLine - 1, character: 0 });
  return { owner: { path, offset: lineStart + document.text.slice(lineStart).search(CLASS) }, className: owner.name };
}

/** Where the names of the bases are, for the class whose own name is at `offset`. */
function basesAt(text: string, offset: number): number[] {
  const blanked = text
    .slice(offset, offset + 2000)
    .replace(/#.*|\[(?:[^[\]]|\[[^[\]]*\])*\]/g, (part) => " ".repeat(part.length));
  const header = /^\p{ID_Continue}+\s*\([^:]*/u.exec(blanked)?.[0] ?? "";
  const bases = header.matchAll(/(?<=[(,]\s*(?:\p{ID_Continue}+\.)*)\p{ID_Continue}+(?=\s*[,)])/gu);
  return Array.from(bases, ({ index }) => offset + index);
}
