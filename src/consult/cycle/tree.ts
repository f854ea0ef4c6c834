// The name of one state of a project: a git tree, and a stamp of the files that no tree may or can contain.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isReadable } from "../../base/files.js";
import { fingerprint, shortHash } from "../../base/ids.js";
import { entryAt } from "../../base/paths.js";

/** The stamp comes from sizes and times. A hash of a private file's content would let a short secret be guessed. */
export function nameTree(root: string, gitTree: string, unsaved: readonly string[]): string {
  const paths = [...new Set(unsaved)];
  const stamps: Record<string, number[]> = {};
  for (const path of paths) {
    const absolute = join(root, path);
    const stats = entryAt(absolute);
    if (stats?.isFile() || stats?.isSymbolicLink()) stamps[path] = [stats.size, stats.mtimeMs];
    else if (stats?.isDirectory() && isReadable(absolute))
      for (const name of readdirSync(absolute)) if (name !== ".git") paths.push(`${path}/${name}`);
  }
  return `${gitTree}+${shortHash(fingerprint(stamps))}`;
}

export function gitTreeOf(tree: string): string {
  return tree.split("+")[0] ?? tree;
}

/** Earlier releases stored no stamp, and what they found done must stay so. */
export function hasSameStamp(then: string, now: string): boolean {
  const [before, after] = [then, now].map((tree) => tree.split("+")[1]);
  return before === undefined || before === after;
}

export function isSameTree(then: string | undefined, now: string | undefined): boolean {
  return then !== undefined && now !== undefined && gitTreeOf(then) === gitTreeOf(now) && hasSameStamp(then, now);
}
