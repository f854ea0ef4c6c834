// The files that go with a request, and how they have changed since an earlier one.

import { readFileSync } from "node:fs";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { readBytes } from "../base/files.js";
import { diffLines } from "../base/line-diff.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count, lines, size } from "../base/wording.js";
import { TextFile } from "../edit/text-file.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import type { Change } from "../workspace/citations.js";
import { globTest, type Ripgrep } from "../workspace/ripgrep.js";

/** About 250,000 tokens, which is more than ChatGPT takes in one message. */
export const MAX_PROMPT_BYTES = 2 ** 20;

interface Scope {
  folder: string;
  glob?: string;
}

/** What a conversation has been shown of the project, up to and with one of its requests. */
export interface Material {
  /** Each file that was sent or was in a diff, masked, as it was then. */
  texts: { path: string; text: string; isSentWhole: boolean }[];
  changes: Change[];
  /** `since` is the commit that `base` stood for. */
  diff?: { base: string; repo?: string; since?: string };
  /** The folders and globs that were asked for. A file that joins one goes with the next follow-up. */
  scopes?: Scope[];
  /** The patterns that keep files out of its diffs. */
  exclusions?: string[];
}

export const NO_MATERIAL: Material = { texts: [], changes: [] };

export function tooLarge(bytes: number): TrestleError {
  const cause = `The prompt would be at least ${size(bytes)}; the limit is ${size(MAX_PROMPT_BYTES)}.`;
  return new TrestleError("over_limit", cause, "Name fewer files, or let a connected ChatGPT read them by itself.");
}

/** The fence is longer than any in the text, so that the text cannot close it. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

export function fileSection({ path, text }: { path: string; text: string }): string {
  const rows = splitLines(text).map((row, index) => `${index + 1}\t${row}`);
  return lines(`# File: ${path}`, fenced(rows.join("\n")));
}

/** A file's masked text, which is empty once it is deleted. One that could not be sent has none. */
export function textOf(project: Project, path: string): string | undefined {
  try {
    const { absolute, relative } = project.files.resolve(path);
    const stats = entryAt(absolute);
    if (!stats) return "";
    if (!stats.isFile() || stats.size > MAX_PROMPT_BYTES) return undefined;
    const file = new TextFile(project, relative, readFileSync(absolute));
    return file.isBinary ? undefined : file.masked;
  } catch {
    return undefined;
  }
}

export function changesSince(project: Project, { texts }: Material, context = 3): Change[] {
  const withLf = (text: string) => text.replaceAll("\r\n", "\n");
  return texts.flatMap(({ path, text }) => {
    const hunks = diffLines(withLf(text), withLf(textOf(project, path) ?? text), context).join("\n");
    return hunks ? { path, hunks } : [];
  });
}

export function patchOf(project: Project, { path, hunks }: Change): string {
  const exists = entryAt(project.files.resolve(path).absolute);
  return lines(`--- a/${path}`, exists ? `+++ b/${path}` : "+++ /dev/null", hunks);
}

/** The files that have come into a conversation's folders and globs since they were sent. */
export async function joinedFiles(
  project: Project,
  ripgrep: Ripgrep,
  { scopes = [], exclusions = [], texts }: Material,
) {
  const sent = new Set(texts.filter(({ isSentWhole }) => isSentWhole).map(({ path }) => path));
  const names = new Set<string>();
  // Every glob has the project as its folder.
  const listings = new Map<string, string[]>();
  for (const { folder, glob } of scopes) {
    const place = unlessPrivate(() => project.files.resolve(folder));
    if (!place || !entryAt(place.absolute)?.isDirectory()) continue;
    const isWanted = globTest(glob ? [glob, ...exclusions] : exclusions, project.root, ".");
    const listing = listings.get(folder) ?? (await ripgrep.files(project, place)).paths;
    listings.set(folder, listing);
    for (const name of listing) if (isWanted(name) && !sent.has(name)) names.add(name);
  }
  return readFiles(project, names).files;
}

/** `patterns` are paths, folders and globs. One that starts with "!" leaves files out. */
export async function chooseFiles(project: Project, ripgrep: Ripgrep, patterns: string[] = []) {
  const exclusions = patterns.filter((pattern) => /^!./.test(pattern));
  const isWanted = globTest(exclusions, project.root, ".");
  const names = new Set<string>();
  const scopes: Scope[] = [];
  let listing: string[] | undefined;
  for (const pattern of patterns.filter((each) => !exclusions.includes(each))) {
    const named = unlessPrivate(() => project.files.resolveTyped(pattern));
    const stats = named && entryAt(named.absolute);
    let matches = [named?.relative ?? pattern];
    if (stats?.isDirectory() && named) {
      scopes.push({ folder: named.relative });
      matches = (await ripgrep.files(project, named)).paths;
    } else if (named && !stats) {
      scopes.push({ folder: ".", glob: pattern });
      listing ??= (await ripgrep.files(project, project.files.resolve("."))).paths;
      matches = listing.filter(globTest([pattern], project.root, "."));
    }
    const next = "Give paths or globs from the project's folder.";
    if (matches.length === 0) throw new TrestleError("not_found", `No file matches ${pattern}.`, next);
    for (const name of matches) if (isWanted(name)) names.add(name);
  }

  const { files, privateCount, leftOut } = readFiles(project, names);
  if (files.length === 0 && leftOut) {
    const code = privateCount > 0 ? "private_file" : "unsupported_file";
    throw new TrestleError(code, `No file can be sent: only ${leftOut} matched.`, "Name others, or none.");
  }
  return { files, leftOut, scopes, exclusions, isWanted };
}

function readFiles(project: Project, names: Set<string>) {
  const open = [...names].flatMap((name) => unlessPrivate(() => project.files.resolve(name)) ?? []);
  let bytes = 0;
  const files = open.flatMap(({ absolute, relative: path }) => {
    const stats = entryAt(absolute);
    if (!stats?.isFile() || new TextFile(project, path, readBytes(absolute, 0, 8000)).isBinary) return [];
    bytes += stats.size;
    if (bytes > MAX_PROMPT_BYTES) throw tooLarge(bytes);
    const text = textOf(project, path);
    return text === undefined ? [] : { path, text };
  });
  const privateCount = names.size - open.length;
  const leftOut = [
    privateCount > 0 && count(privateCount, "private file"),
    open.length > files.length && count(open.length - files.length, "binary file"),
  ]
    .filter(Boolean)
    .join(", ");
  return { files, privateCount, leftOut };
}

function unlessPrivate(resolve: () => ProjectPath): ProjectPath | undefined {
  try {
    return resolve();
  } catch (error) {
    if (asTrestleError(error).code === "private_file") return undefined;
    throw error;
  }
}
