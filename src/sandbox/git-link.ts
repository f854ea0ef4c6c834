import { basename, dirname, join, resolve } from "node:path";
import { entryAt, realPath } from "../base/paths.js";
import { readSmallText } from "../base/text.js";

/** A linked worktree has its own `HEAD` and index, and shares the rest. */
export interface GitFolders {
  own: string;
  common: string;
}

/** Where a `.git` keeps its data. Undefined if it borrows from a repository that has not agreed to it. */
export function gitFoldersOf(dotGit: string): GitFolders | undefined {
  const common = entryAt(dotGit)?.isDirectory() ? dotGit : linkedGitFolder(dotGit);
  if (!common || entryAt(join(common, "commondir"))) return undefined;
  const own = pointerIn(dotGit) ?? dotGit;
  const parts = [join(own, "index"), ...["objects", "refs", "packed-refs"].map((name) => join(common, name))];
  return parts.some((path) => entryAt(path)?.isSymbolicLink()) ? undefined : { own, common };
}

function pointerIn(dotGit: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(readSmallText(dotGit) ?? "")?.[1];
  return pointer && realPath(resolve(dirname(dotGit), pointer));
}

/**
 * The git folder behind the `.git` file of a linked worktree or a submodule. A running command can write such a file, so
 * it counts only if the folder that it names points back, as git makes it do.
 */
function linkedGitFolder(dotGit: string): string | undefined {
  const target = pointerIn(dotGit);
  if (!target) return undefined;
  const leadsTo = (path: string | undefined, place: string) => path && realPath(resolve(target, path.trim())) === place;

  const workTree = /^\s*worktree = "?([^"\n]+)/m.exec(readSmallText(join(target, "config")) ?? "")?.[1];
  if (leadsTo(workTree, dirname(dotGit))) return target;
  const common = dirname(dirname(target));
  const isWorktree = basename(dirname(target)) === "worktrees" && readSmallText(join(common, "HEAD"));
  return isWorktree && leadsTo(readSmallText(join(target, "gitdir")), dotGit) ? common : undefined;
}
