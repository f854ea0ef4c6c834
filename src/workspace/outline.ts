import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { readSmallText } from "../base/text.js";
import { clip, count, listSome, size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { textStart } from "./lines.js";
import type { Ripgrep } from "./ripgrep.js";
import { printable } from "./tree.js";

export const MAX_PARSED_BYTES = 2 * 2 ** 20;
/** Bounds the time of a call that parses many files. */
export const MAX_PARSED_PER_CALL = 8 * 2 ** 20;
const MOST_NAMES = 40;

export interface Outline {
  head: string;
  /** From the offset on, each after a line break. */
  items: Iterable<string> | AsyncIterable<string>;
  total: number;
}

/**
 * A file's text for the parser; undefined if it is too large, or binary like a video named `.ts`. It is masked first, since a signature may be cut in the
 * middle of a secret. Parsing holds the process, so other calls get their turn before each file.
 */
export async function sourceOf(project: Project, file: string): Promise<string | undefined> {
  await breathe();
  const text = readSmallText(join(project.root, file), MAX_PARSED_BYTES);
  return text === undefined || text.slice(0, 2000).includes("\0") ? undefined : project.masker.mask(text);
}

async function definitionsIn(project: Project, syntax: Syntax, path: ProjectPath): Promise<Definition[]> {
  textStart(path);
  const next = "Use grep, and read_file with offset and limit.";
  if (!hasOutline(path.relative)) throw new TrestleError("unsupported_file", `${path.relative} has no outline.`, next);
  const source = await sourceOf(project, path.relative);
  if (source !== undefined) return syntax.definitions(path.relative, source);
  throw new TrestleError(
    "over_limit",
    `${path.relative} is over ${size(MAX_PARSED_BYTES)}, too large to outline.`,
    next,
  );
}

/** The definitions of `symbol` in one file; at least one. */
export async function definitionsOf(
  project: Project,
  syntax: Syntax,
  path: ProjectPath,
  symbol: string,
): Promise<Definition[]> {
  const all = await definitionsIn(project, syntax, path);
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

export function span({ startLine, endLine }: Definition): string {
  return endLine > startLine ? `${startLine}-${endLine}` : `${startLine}`;
}

/** Every definition with its signature. `offset` counts definitions. */
export async function fileOutline(
  project: Project,
  syntax: Syntax,
  path: ProjectPath,
  offset: number,
): Promise<Outline> {
  const all = await definitionsIn(project, syntax, path);
  return {
    head: `${count(all.length, "definition")} in ${printable(path.relative)}.`,
    items: all.slice(offset).map((each) => `\n${" ".repeat(each.depth)}${span(each)} ${each.signature}`),
    total: all.length,
  };
}

/** One line to a file, with the names of its outermost definitions. `offset` counts files. */
export async function folderOutline(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  path: ProjectPath,
  offset: number,
): Promise<Outline> {
  const { paths } = await ripgrep.files(project, path);
  const files = paths.filter((file) => hasOutline(file) && !project.files.isPrivate(file));
  async function* items() {
    let parsed = 0;
    for (const file of files.slice(offset)) {
      const source = await sourceOf(project, file);
      const names = outermost(await syntax.definitions(file, source ?? "")).map(
        (each) => `${clip(each.name, 60)} ${span(each)}`,
      );
      const listed =
        source === undefined ? "not parsed (too large, binary or unreadable)" : listSome(names, MOST_NAMES);
      yield `\n${project.masker.mask(printable(file))}${listed && `: ${listed}`}`;
      parsed += source?.length ?? 0;
      if (parsed > MAX_PARSED_PER_CALL) return;
    }
  }
  return {
    head: `${count(files.length, "source file")} under ${path.relative}/.`,
    items: items(),
    total: files.length,
  };
}

/** A namespace, or a document's title, often wraps the whole file, so what is directly in one counts as well. */
function outermost(definitions: readonly Definition[]): Definition[] {
  const wrappers: boolean[] = [];
  return definitions.filter(({ depth, kind }) => {
    const isOutermost = depth === 0 || wrappers[depth - 1] === true;
    wrappers[depth] = isOutermost && (kind === "namespace" || kind === "module" || (kind === "heading" && depth === 0));
    return isOutermost;
  });
}
