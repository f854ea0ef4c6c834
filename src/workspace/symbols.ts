import { filterPaced } from "../base/pacing.js";
import { splitLines } from "../base/text.js";
import { clip, count, lines, listSome } from "../base/wording.js";
import type { TextFile } from "../edit/text-file.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { bareName } from "../syntax/definition.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { existing } from "./lines.js";
import { readable } from "./matches.js";
import { omissionsOf, under } from "./omissions.js";
import {
  type Item,
  MAX_PARSED_PER_CALL,
  type Outline,
  type OutlineRequest,
  shownIn,
  sourceOf,
  span,
} from "./outline.js";
import { escaped, searchable } from "./patterns.js";
import type { Ripgrep } from "./ripgrep.js";
import { printable } from "./tree.js";

const LONGEST_USE = 160;

/** One line of the answer, made only if it is shown. A heading is printed where it changes, and at the top of a page. */
export type Row = () => Item & { headings: string[] };

/** A parsed file. */
export interface Source {
  file: TextFile;
  lines: string[];
  all: Definition[];
}

export interface ByName extends Outline {
  definitions: { path: string; line: number; kind: string }[];
  firstUse?: { path: string; line: number };
}

export function wordPattern(name: string, flags = ""): RegExp {
  return new RegExp(`(?<![\\p{L}\\p{N}_])${escaped(name)}(?![\\p{L}\\p{N}_])`, `u${flags}`);
}

/** The files at or under `path` whose masked text has `name` as a word. */
export async function filesNaming(
  project: Project,
  ripgrep: Ripgrep,
  path: ProjectPath,
  name: string,
  encoding?: string,
) {
  const matching = ["--word-regexp", `--regexp=${escaped(name)}`];
  const isFile = existing(path, project.files).isFile();
  const walk = isFile ? undefined : await ripgrep.candidates(project, path, matching, encoding);
  const word = wordPattern(name);
  const files = await filterPaced(walk?.paths ?? [path.relative], (file) => {
    if (project.files.isPrivate(file)) return false;
    for (const block of readable(project, file, walk, encoding)) {
      if (!block.file.isBinary && word.test(searchable(block.file))) return true;
    }
    return false;
  });
  return { files, walk };
}

export async function parsed(syntax: Syntax, file: TextFile): Promise<Source> {
  return { file, lines: splitLines(file.masked), all: await syntax.definitions(file.name, file.masked) };
}

/** Where `symbol` is defined, and apart from that where its name is used. `offset` counts definitions, then uses. */
export async function findSymbol(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  { path, encoding, offset }: OutlineRequest,
  symbol: string,
): Promise<ByName> {
  const name = lastName(symbol);
  const { files, walk } = await filesNaming(project, ripgrep, path, name, encoding);
  const defined: Row[] = [];
  const used: Row[] = [];
  const unparsed: string[] = [];
  const places: Pick<ByName, "definitions" | "firstUse"> = { definitions: [] };
  let length = 0;
  for (const file of files) {
    const read = hasOutline(file) && length < MAX_PARSED_PER_CALL && (await sourceOf(project, file, walk, encoding));
    if (!read) {
      unparsed.push(printable(file));
      continue;
    }
    length += read.masked.length;
    const source = await parsed(syntax, read);
    const own = definitionsNamed(source.all, symbol);
    for (const each of own) {
      defined.push(definitionRow(source, each.nameLine, each));
      places.definitions.push({ path: file, line: each.nameLine, kind: each.kind });
    }
    const uses = await syntax.linesUsing(file, read.masked, name);
    if (!uses && own.length === 0) unparsed.push(printable(file));
    const naming = new Set(definitionsNamed(source.all, name).map(({ nameLine }) => nameLine));
    for (const line of uses?.filter((each) => !naming.has(each)) ?? []) {
      used.push(useRow("Used:", source, line));
      places.firstUse ??= { path: file, line };
    }
  }
  const rows = [...defined, ...used];
  const scope = path.relative === "." ? "code" : `the code of ${printable(path.relative)}`;
  const head = `${symbol}: ${count(defined.length, "definition")}, and ${count(used.length, "use")} of the name ${name} in ${scope}`;
  const remark =
    unparsed.length > 0
      ? `The name is also in files that were not parsed; grep them: ${listSome(unparsed, 5)}`
      : undefined;
  const omissions = walk
    ? { ...omissionsOf(project, path, walk), private: under(path, project.sensitive.private) }
    : {};
  return { head, remark, items: () => underHeadings(rows.slice(offset)), total: rows.length, omissions, ...places };
}

/** A field or a local variable is in no outline, so its own line stands for it. */
export function definitionRow({ file, lines }: Source, line: number, definition?: Definition): Row {
  return () => ({
    headings: ["Defined:"],
    text: `${printable(file.name)}:${definition ? `${span(definition)} ${definition.signature}` : `${line} ${excerpt(lines, line)}`}`,
    shown: definition ? shownIn(file, [definition]) : { ...file.version, lines: [[line, line]] },
  });
}

export function useRow(heading: string, { file, lines, all }: Source, line: number): Row {
  return () => ({
    headings: [heading, printable(file.name), placeOf(all, line)],
    text: `  ${line}: ${excerpt(lines, line)}`,
    shown: { ...file.version, lines: [[line, line]] },
  });
}

function excerpt(lines: readonly string[], line: number): string {
  return clip(lines[line - 1]?.trim() ?? "", LONGEST_USE);
}

/** `c` of `A.b.c`, `A::c`, `A\c` or `A#c`. A name with a space is a heading or a test. */
export function lastName(symbol: string): string {
  const plain = bareName(symbol).replace(/^#+\s+/, "");
  return /\s/.test(plain) ? plain : (plain.split(/\.|::|\\|(?<=\w)#/).findLast(Boolean) ?? plain);
}

function placeOf(definitions: readonly Definition[], line: number): string {
  const within = definitions.findLast(
    ({ startLine, endLine }) => startLine < endLine && startLine <= line && line <= endLine,
  );
  return within ? ` in ${clip(within.qualifiedName, 80)} ${span(within)}` : " at the top level";
}

export function* underHeadings(rows: readonly Row[]): Generator<Item> {
  let open: string[] = [];
  for (const row of rows) {
    const { headings, text, shown } = row();
    const changed = headings.findIndex((heading, level) => heading !== open[level]);
    yield { text: lines(...(changed === -1 ? [] : headings.slice(changed)), text), shown };
    open = headings;
  }
}
