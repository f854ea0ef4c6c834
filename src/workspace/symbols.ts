import { setImmediate } from "node:timers/promises";
import { splitLines } from "../base/text.js";
import { clip, count, lines, listSome } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { existing } from "./lines.js";
import { readable } from "./matches.js";
import { omissionsOf } from "./omissions.js";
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
type Row = () => Item & { headings: string[] };

/** Where `symbol` is defined, and apart from that where it is used. `offset` counts definitions, then uses. */
export async function findSymbol(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  { path, encoding, offset }: OutlineRequest,
  symbol: string,
): Promise<Outline> {
  const name = lastName(symbol);
  const matching = ["--word-regexp", `--regexp=${escaped(name)}`];
  const isFile = existing(path, project.files).isFile();
  const walk = isFile ? undefined : await ripgrep.candidates(project, path, matching, encoding);
  const word = new RegExp(`(?<![\\p{L}\\p{N}_])${escaped(name)}(?![\\p{L}\\p{N}_])`, "u");
  const hasName = (file: string) => {
    for (const block of readable(project, file, walk, encoding)) {
      if (!block.file.isBinary && word.test(searchable(block.file))) return true;
    }
    return false;
  };

  const defined: Row[] = [];
  const used: Row[] = [];
  const unparsed: string[] = [];
  let parsed = 0;
  for (const file of walk?.paths ?? [path.relative]) {
    await setImmediate();
    if (project.files.isPrivate(file) || !hasName(file)) continue;
    const read = hasOutline(file) && parsed < MAX_PARSED_PER_CALL && (await sourceOf(project, file, walk, encoding));
    const label = printable(file);
    if (!read) {
      unparsed.push(label);
      continue;
    }
    const source = read.masked;
    parsed += source.length;
    const all = await syntax.definitions(file, source);
    const own = definitionsNamed(all, symbol);
    for (const each of own) {
      defined.push(() => ({
        headings: ["Defined:"],
        text: `${label}:${span(each)} ${each.signature}`,
        shown: shownIn(read, [each]),
      }));
    }
    const uses = await syntax.linesUsing(file, source, name);
    if (!uses && own.length === 0) unparsed.push(label);
    const naming = new Set(definitionsNamed(all, name).map(({ nameLine }) => nameLine));
    const sourceLines = splitLines(source);
    for (const line of uses?.filter((each) => !naming.has(each)) ?? []) {
      used.push(() => ({
        headings: ["Used:", label, placeOf(all, line)],
        text: `  ${line}: ${clip(sourceLines[line - 1]?.trim() ?? "", LONGEST_USE)}`,
        shown: { ...read.version, lines: [[line, line]] },
      }));
    }
  }
  const rows = [...defined, ...used];
  const head = `${symbol}: ${count(defined.length, "definition")}, and ${count(used.length, "use")} of the name ${name} in code`;
  const remark =
    unparsed.length > 0
      ? `The name is also in files that were not parsed; grep them: ${listSome(unparsed, 5)}`
      : undefined;
  const omissions = walk ? omissionsOf(project, path, walk) : {};
  return { head, remark, items: () => underHeadings(rows.slice(offset)), total: rows.length, omissions };
}

/** `c` of `A.b.c`, `A::c`, `A\c` or `A#c`. A name with a space is a heading or a test. */
function lastName(symbol: string): string {
  const plain = symbol.trim().replace(/^#+\s+/, "");
  return /\s/.test(plain) ? plain : (plain.split(/\.|::|\\|(?<=\w)#/).findLast(Boolean) ?? plain);
}

function placeOf(definitions: readonly Definition[], line: number): string {
  const within = definitions.findLast(
    ({ startLine, endLine }) => startLine < endLine && startLine <= line && line <= endLine,
  );
  return within ? ` in ${clip(within.qualifiedName, 80)} ${span(within)}` : " at the top level";
}

function* underHeadings(rows: readonly Row[]): Generator<Item> {
  let open: string[] = [];
  for (const row of rows) {
    const { headings, text, shown } = row();
    const changed = headings.findIndex((heading, level) => heading !== open[level]);
    yield { text: lines(...(changed === -1 ? [] : headings.slice(changed)), text), shown };
    open = headings;
  }
}
