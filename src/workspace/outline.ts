import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type Body, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { clip, count, listSome, size } from "../base/wording.js";
import type { Shown } from "../edit/reads.js";
import type { TextFile } from "../edit/text-file.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Definition, definitionsNamed, hasOutline, type Syntax } from "../syntax/syntax.js";
import { isCode } from "./find/roles.js";
import { requireText } from "./lines.js";
import { readable } from "./matches.js";
import { type Omissions, omissionsOf } from "./omissions.js";
import type { Ripgrep, Walk } from "./ripgrep.js";
import { printable } from "./tree.js";

export const MAX_PARSED_BYTES = 2 * 2 ** 20;
/** Bounds the time of a call that parses many files. */
export const MAX_PARSED_PER_CALL = 8 * 2 ** 20;
const MOST_NAMES = 40;

/** A piece of a reply, and the line numbers that it shows. */
export interface Item {
  text: string;
  shown?: Shown;
}

export interface Outline {
  head: string;
  remark?: Body;
  /** From the offset on. */
  items(): Iterable<Item> | AsyncIterable<Item>;
  total: number;
  omissions: Omissions;
}

/** What an outline is asked with. */
export interface OutlineRequest {
  path: ProjectPath;
  encoding?: string;
  offset: number;
}

/**
 * A file for the parser, which gets its masked text; undefined if it is too large, or binary like a video named `.ts`.
 * Parsing blocks the process, so other calls get their turn before each file.
 */
export async function sourceOf(project: Project, name: string, walk?: Walk, encoding?: string) {
  await setImmediate();
  if ((entryAt(join(project.root, name))?.size ?? 0) > MAX_PARSED_BYTES) return undefined;
  const [block] = readable(project, name, walk, encoding);
  return block?.file.isBinary ? undefined : block?.file;
}

async function definitionsIn(project: Project, syntax: Syntax, path: ProjectPath, encoding?: string) {
  requireText(path, project, encoding);
  const next = hint`Use grep, and read_file with offset and limit.`;
  if (!hasOutline(path.relative)) throw new TrestleError("unsupported_file", `${path.relative} has no outline.`, next);
  const file = await sourceOf(project, path.relative, undefined, encoding);
  if (file) return { file, all: await syntax.definitions(path.relative, file.masked) };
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
  encoding?: string,
): Promise<Definition[]> {
  const { all } = await definitionsIn(project, syntax, path, encoding);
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

/** The lines whose numbers are shown with these definitions. */
export function shownIn(file: TextFile, definitions: readonly Definition[]): Shown {
  return {
    ...file.version,
    lines: definitions.flatMap(({ startLine, endLine }) => [startLine, endLine]).map((line) => [line, line]),
  };
}

/** Every definition with its signature. `offset` counts definitions. */
export async function fileOutline(
  project: Project,
  syntax: Syntax,
  { path, encoding, offset }: OutlineRequest,
): Promise<Outline> {
  const { file, all } = await definitionsIn(project, syntax, path, encoding);
  return {
    head: `${count(all.length, "definition")} in ${printable(path.relative)}`,
    items: () =>
      all.slice(offset).map((each) => ({
        text: `${" ".repeat(each.depth)}${span(each)} ${each.signature}`,
        shown: shownIn(file, [each]),
      })),
    total: all.length,
    omissions: { encoding: file.doubt ? [file.name] : [] },
  };
}

/** One line to a file, with the names of its outermost definitions. `offset` counts files. */
export async function folderOutline(
  project: Project,
  syntax: Syntax,
  ripgrep: Ripgrep,
  { path, encoding, offset }: OutlineRequest,
): Promise<Outline> {
  const walk = await ripgrep.files(project, path);
  const sources = walk.paths.filter((name) => hasOutline(name) || isCode(name));
  const open = sources.filter((name) => !project.files.isPrivate(name));
  const names = open.filter(hasOutline);
  async function* items() {
    let parsed = 0;
    for (const name of names.slice(offset)) {
      const file = await sourceOf(project, name, walk, encoding);
      const definitions = outermost(await syntax.definitions(name, file?.masked ?? ""));
      const labels = definitions.map((each) => `${clip(each.name, 60)} ${span(each)}`);
      const listed = file ? listSome(labels, MOST_NAMES) : "not parsed (too large, binary or unreadable)";
      const text = `${printable(name)}${listed && `: ${listed}`}`;
      yield { text, shown: file && shownIn(file, definitions.slice(0, MOST_NAMES)) };
      parsed += file?.bytes.length ?? 0;
      if (parsed > MAX_PARSED_PER_CALL) return;
    }
  }
  const head = `${count(names.length, "source file")} under ${path.relative}/`;
  const omissions = {
    ...omissionsOf(project, path, walk),
    language: open.filter((name) => !hasOutline(name)),
    private: sources.filter((name) => project.files.isPrivate(name)),
  };
  return { head, items, total: names.length, omissions };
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
