import { splitLines } from "../base/text.js";
import { clip, count, lines, listSome } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { MAX_PARSED_PER_CALL, type Outline, sourceOf, span } from "./outline.js";
import { finished, listedPaths, type Ripgrep } from "./ripgrep.js";
import { printable } from "./tree.js";

const LONGEST_USE = 160;

/** One line of the answer, made only if it is shown. A heading is printed where it changes, and at the top of a page. */
type Row = () => { headings: string[]; text: string };

/** Where `symbol` is defined, and apart from that where it is used. `offset` counts definitions, then uses. */
export async function findSymbol(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  path: ProjectPath,
  symbol: string,
  offset: number,
): Promise<Outline> {
  const name = lastName(symbol);
  const args = ["--files-with-matches", "--fixed-strings", "--word-regexp", `--regexp=${name}`];
  const files = listedPaths(finished(await ripgrep.run(project, path, args))).filter(
    (file) => !project.files.isPrivate(file),
  );

  const defined: Row[] = [];
  const used: Row[] = [];
  const unparsed: string[] = [];
  let parsed = 0;
  for (const file of files) {
    const source = hasOutline(file) && parsed < MAX_PARSED_PER_CALL ? await sourceOf(project, file) : undefined;
    const label = project.masker.mask(printable(file));
    if (source === undefined) {
      unparsed.push(label);
      continue;
    }
    parsed += source.length;
    const all = await syntax.definitions(file, source);
    const own = definitionsNamed(all, symbol);
    for (const each of own) {
      defined.push(() => ({ headings: ["Defined:"], text: `${label}:${span(each)} ${each.signature}` }));
    }
    const uses = await syntax.linesUsing(file, source, name);
    if (!uses && own.length === 0) unparsed.push(label);
    const naming = new Set(definitionsNamed(all, name).map(({ nameLine }) => nameLine));
    const sourceLines = splitLines(source);
    for (const line of uses?.filter((each) => !naming.has(each)) ?? []) {
      used.push(() => ({
        headings: ["Used:", label, placeOf(all, line)],
        text: `  ${line}: ${clip(sourceLines[line - 1]?.trim() ?? "", LONGEST_USE)}`,
      }));
    }
  }
  const rows = [...defined, ...used];
  const head = lines(
    `${symbol}: ${count(defined.length, "definition")}, and ${count(used.length, "use")} of the name ${name} in code.`,
    unparsed.length > 0 && `The name is also in files that were not parsed; grep them: ${listSome(unparsed, 5)}`,
  );
  return { head, items: underHeadings(rows.slice(offset)), total: rows.length };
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

function* underHeadings(rows: readonly Row[]): Generator<string> {
  let open: string[] = [];
  for (const row of rows) {
    const { headings, text } = row();
    const changed = headings.findIndex((heading, level) => heading !== open[level]);
    yield `\n${lines(...(changed === -1 ? [] : headings.slice(changed)), text)}`;
    open = headings;
  }
}
