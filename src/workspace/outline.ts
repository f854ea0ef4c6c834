import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { decode, readSmallText, splitLines } from "../base/text.js";
import { count, listSome, size } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { existing, regularFile, textStart } from "./lines.js";
import { finished, type Ripgrep } from "./ripgrep.js";

export const MAX_PARSED_BYTES = 2 * 2 ** 20;
/** Parsing holds the process, so one call parses no more than this. */
const MAX_BYTES_PER_CALL = 8 * 2 ** 20;

async function definitionsIn(syntax: Syntax, path: ProjectPath): Promise<Definition[]> {
  textStart(path);
  const next = "Use grep, and read_file with offset and limit.";
  if (!hasOutline(path.relative)) throw new TrestleError("unsupported_file", `${path.relative} has no outline.`, next);
  if (regularFile(path).size > MAX_PARSED_BYTES) {
    throw new TrestleError(
      "over_limit",
      `${path.relative} is over ${size(MAX_PARSED_BYTES)}, too large to outline.`,
      next,
    );
  }
  return syntax.definitions(path.relative, decode(readFileSync(path.absolute)));
}

/** The definitions of `symbol` in one file; at least one. */
export async function definitionsOf(syntax: Syntax, path: ProjectPath, symbol: string): Promise<Definition[]> {
  const all = await definitionsIn(syntax, path);
  const found = definitionsNamed(all, symbol);
  if (found.length > 0) return found;
  const names = [...new Set(all.map(({ qualifiedName }) => qualifiedName))];
  const similar = names.filter((name) => name.toLowerCase().includes(symbol.toLowerCase()));
  throw new TrestleError(
    "not_found",
    `${path.relative} does not define ${symbol}. It has: ${listSome(similar.length > 0 ? similar : names, 30) || "nothing"}.`,
    "Pick one of those, or look for it in the whole project with outline and symbol.",
  );
}

function definitionLine({ startLine, endLine, signature, depth }: Definition): string {
  return `${" ".repeat(depth)}${startLine}${endLine > startLine ? `-${endLine}` : ""} ${signature}`;
}

/** The lines of an outline. `unread` counts the files left for lack of room or time. */
export interface Outline {
  head: string;
  rows: string[];
  unread: number;
}

/** Every definition of a file, or the outermost ones of each file in a folder. */
export async function outlineOf(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  path: ProjectPath,
  room: number,
): Promise<Outline> {
  if (existing(path).isFile()) {
    const rows = (await definitionsIn(syntax, path)).map(definitionLine);
    return { head: `${path.relative}: ${count(rows.length, "definition")}`, rows, unread: 0 };
  }
  const paths = (await ripgrep.files(project, path)).paths.filter(
    (file) => hasOutline(file) && !project.files.isPrivate(file),
  );
  const rows: string[] = [];
  let [left, read] = [room, 0];
  for (const { file, text } of textsOf(project, paths)) {
    const outermost = (await syntax.definitions(file, text)).filter(({ depth }) => depth === 0);
    const added = [file, ...outermost.map((definition) => ` ${definitionLine(definition)}`)];
    rows.push(...added);
    read++;
    left -= added.join().length;
    if (left < 0) break;
  }
  return { head: `${path.relative}: ${count(paths.length, "source file")}`, rows, unread: paths.length - read };
}

/** Where `symbol` is defined, and apart from that where it is used, with the definition that each use lies in. */
export async function findSymbol(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  path: ProjectPath,
  symbol: string,
): Promise<Outline> {
  existing(path);
  const name = /\s/.test(symbol) ? symbol : (symbol.split(/\.|::|(?<=\w)#/).at(-1) ?? symbol);
  const args = ["--files-with-matches", "--fixed-strings", "--word-regexp", `--regexp=${name}`];
  const { stdout } = finished(await ripgrep.run(project, args, [path.relative]));
  const paths = stdout
    .toString()
    .split("\0")
    .map((file) => file.slice(2))
    .filter((file) => hasOutline(file) && !project.files.isPrivate(file))
    .sort();

  const [defined, used]: [string[], string[]] = [[], []];
  let [read, uses] = [0, 0];
  for (const { file, text } of textsOf(project, paths)) {
    read++;
    const all = await syntax.definitions(file, text);
    const own = definitionsNamed(all, symbol);
    defined.push(...own.map((definition) => `${file}:${definitionLine({ ...definition, depth: 0 })}`));
    const naming = new Set(definitionsNamed(all, name).map(({ nameLine }) => nameLine));
    const numbers = ((await syntax.linesUsing(file, text, name)) ?? []).filter((line) => !naming.has(line));
    if (numbers.length === 0) continue;
    const source = splitLines(text);
    uses += numbers.length;
    used.push(file);
    for (const line of numbers) {
      const within = all.findLast(({ startLine, endLine }) => startLine <= line && line <= endLine);
      const place = within ? ` in ${within.qualifiedName} (${within.startLine}-${within.endLine})` : "";
      used.push(` ${line}${place}: ${excerpt(source[line - 1]?.trim() ?? "", project.masker, 160)}`);
    }
  }
  return {
    head: `${symbol}: ${count(defined.length, "definition")}, ${count(uses, "use")} by name in code.`,
    rows: [...(defined.length > 0 ? ["Defined:"] : []), ...defined, ...(uses > 0 ? ["Used:"] : []), ...used],
    unread: paths.length - read,
  };
}

function* textsOf(project: Project, paths: readonly string[]) {
  let left = MAX_BYTES_PER_CALL;
  for (const file of paths) {
    const text = readSmallText(join(project.root, file), MAX_PARSED_BYTES);
    if (text === undefined) continue;
    left -= text.length;
    if (left < 0) return;
    yield { file, text };
  }
}
