import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { callTo, hint } from "../base/body.js";
import { askUser, TrestleError } from "../base/errors.js";
import { readTextIfPossible, targetAt } from "../base/text.js";
import { count } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { isSessionBranch } from "./branches.js";
import {
  filesBetween,
  type GitChange,
  listInProject,
  planWrites,
  programs,
  refuseDuringOperation,
  signing,
  skippedHooks,
  stagedWork,
} from "./change.js";
import { switchable } from "./filters.js";
import { listPaths, records } from "./git.js";
import { listCommits, resolveCommit } from "./log.js";
import type { Repository } from "./repositories.js";

/** Holds the time at which MERGE_HEAD was written, so it fits no merge but the one that Trestle began. */
const NOTE = "TRESTLE_MERGE";
const MAX_CONFLICT_BYTES = 2 ** 28;

const mergeStamp = ({ gitFolder }: Repository) => String(targetAt(join(gitFolder, "MERGE_HEAD"))?.mtimeMs);

export function isOwnMerge(repository: Repository): boolean {
  const note = readTextIfPossible(join(repository.gitFolder, NOTE));
  return repository.operation === "merge" && note === mergeStamp(repository);
}

/** From the repository's top. */
export function unmergedPaths(repository: Repository): Promise<string[]> {
  return repository.changedPaths("--cached", "--diff-filter=U");
}

/** The files that had conflicts, from the project's folder. It throws while one is not resolved. */
export async function resolvedConflicts(project: Project, repository: Repository): Promise<string[]> {
  const unmerged = await unmergedPaths(repository);
  const closed = unmerged.filter(
    (path) => !repository.isInProject(path) || project.files.isPrivate(repository.toProject(path)),
  );
  if (closed.length > 0) {
    const cause = `No tool can resolve the conflict in ${listInProject(repository, closed)}.`;
    throw new TrestleError("conflict", cause, askUser("resolve it and run git add on it."));
  }
  const paths = unmerged.map((path) => repository.toProject(path));
  const open = paths.filter((path) =>
    /^(?:<{7,}|>{7,}) /m.test(readTextIfPossible(join(project.root, path), MAX_CONFLICT_BYTES) ?? ""),
  );
  if (open.length === 0) return paths;
  throw new TrestleError("conflict", `Conflict markers remain in ${listPaths(open, 20)}.`, "Edit them out first.");
}

/** Merges in memory, with the owner's merge drivers off, to learn which files the real merge will write. */
async function trialMerge(repository: Repository, head: string, theirs: string) {
  const { names } = await programs(repository, "merge", []);
  const config = names.map((name) => `merge.${switchable("merge driver", name)}.driver=false`);
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", head, theirs];
  const [tree = "", ...conflicts] = records(await repository.run(args, { config, alsoFine: [1] }));
  return { tree, conflicts };
}

export async function planMerge(
  project: Project,
  repository: Repository,
  ref: string,
  fullName = ref,
): Promise<GitChange & { isFastForward: boolean }> {
  refuseDuringOperation(repository);
  const [theirs, head, branch = "HEAD", staged] = await Promise.all([
    resolveCommit(repository, fullName),
    repository.head(),
    repository.branch(),
    repository.changedPaths("--cached"),
  ]);
  const action = `Merge ${ref} into ${branch}`;
  const commits = await listCommits(repository, head ? `${head}..${theirs}` : theirs);
  if (commits.length === 0) {
    return { action, isFastForward: true, apply: async () => ({ body: `${branch} already has all of ${ref}.` }) };
  }
  const isFastForward = !head || (await listCommits(repository, "-1", `${theirs}..${head}`)).length === 0;
  if (!isFastForward && staged.length > 0) throw stagedWork(listInProject(repository, staged), "a merge");
  const base = head ?? (await repository.emptyTree());
  const { tree, conflicts } = isFastForward
    ? { tree: theirs, conflicts: [] }
    : await trialMerge(repository, base, theirs);
  const paths = [...new Set([...(await filesBetween(repository, base, tree)), ...conflicts])];
  const { run, ...writing } = await planWrites(project, repository, {
    paths,
    compare: [[base, tree]],
    merges: !isFastForward,
  });
  const repo = repository.argument;
  // The owner's checks of a commit are not skipped: git_commit runs them, after an approval that names them.
  const checks = await repository.hooks(["pre-merge-commit", "prepare-commit-msg", "commit-msg"]);
  const signs = isFastForward || checks.length > 0 ? [] : await signing(repository);
  return {
    ...writing,
    runs: [...writing.runs, ...signs],
    action: `${action}: ${count(commits.length, "commit")}`,
    reason: (await isSessionBranch(project, repository)) ? undefined : `this chat did not make ${branch}`,
    detail: commits.join("\n"),
    boundTo: [head, theirs],
    isFastForward,
    async apply() {
      const flags = ["--no-edit", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-rerere-autoupdate"];
      const message = `--message=Merge ${ref} into ${branch}`;
      const commit = checks.length > 0 ? "--no-commit" : "--commit";
      const failure = await run(["merge", "--quiet", ...flags, commit, message, theirs]).then(
        () => undefined,
        (error: unknown) => error,
      );
      const isOpen = repository.operation === "merge";
      if (isOpen) writeFileSync(join(repository.gitFolder, NOTE), mergeStamp(repository));
      const unmerged = isOpen ? await unmergedPaths(repository) : [];
      if (failure && unmerged.length === 0) throw failure;
      const changed = `Changed: ${listInProject(repository, paths) || "no file"}`;
      if (!isOpen) {
        const id = (await repository.run(["rev-parse", "--short", "HEAD"])).trim();
        const done = `Merged ${count(commits.length, "commit")} of ${ref}; ${branch} is at ${id}. ${changed}`;
        return { body: [done, await skippedHooks(repository, "post-merge")] };
      }
      const [conclude, abort] = [callTo("git_commit", { repo }), callTo("git_change", { action: "abort", repo })];
      const body =
        unmerged.length > 0
          ? [
              `Merging ${ref} into ${branch} has conflicts in ${count(unmerged.length, "file")}. ${changed}`,
              hint`Resolve them by edits, then call ${conclude}. To give up: ${abort}`,
            ]
          : [`Merged ${ref}, but a commit would run hooks, so none is made yet. ${changed}`, hint`Call ${conclude}.`];
      return { body, conflicts: unmerged.map((path) => repository.toProject(path)) };
    },
  };
}

export async function planAbort(project: Project, repository: Repository): Promise<GitChange> {
  if (!isOwnMerge(repository)) {
    refuseDuringOperation(repository);
    throw new TrestleError("not_found", "No merge is under way.", "To undo changes to files, use rollback.");
  }
  const paths = await repository.changedPaths("--cached");
  const { run, ...writing } = await planWrites(project, repository, {
    paths,
    compare: [["-R", "HEAD"]],
    discards: "HEAD",
  });
  return {
    ...writing,
    action: "Abort the merge",
    isInOwnMerge: true,
    boundTo: mergeStamp(repository),
    async apply() {
      await run(["merge", "--abort"]);
      return { body: `Aborted the merge. Restored: ${listInProject(repository, paths) || "no file"}` };
    },
  };
}
