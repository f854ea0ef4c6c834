import { basename, dirname, join, resolve } from "node:path";
import { realPath } from "../base/paths.js";
import { readSmallText } from "../base/text.js";

/**
 * The git folder behind the `.git` file of a linked worktree or a submodule. A running command can write such a file, so
 * it counts only if the folder that it names points back, as git makes it do.
 */
export function linkedGitFolder(dotGit: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(readSmallText(dotGit) ?? "")?.[1];
  if (!pointer) return undefined;
  const target = realPath(resolve(dirname(dotGit), pointer));
  const leadsTo = (path: string | undefined, place: string) => path && realPath(resolve(target, path.trim())) === place;

  const workTree = /^\s*worktree = "?([^"\n]+)/m.exec(readSmallText(join(target, "config")) ?? "")?.[1];
  if (leadsTo(workTree, dirname(dotGit))) return target;
  const common = dirname(dirname(target));
  const isWorktree = basename(dirname(target)) === "worktrees" && readSmallText(join(common, "HEAD"));
  return isWorktree && leadsTo(readSmallText(join(target, "gitdir")), dotGit) ? common : undefined;
}
