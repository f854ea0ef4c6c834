// The actions on uncommitted work: stash, unstash and restore.

import { readdirSync, rmdirSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { realEntries } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import { isDependency, PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import {
  covers,
  filesBetween,
  type GitChange,
  listInProject,
  onPaths,
  planWrites,
  refuseDuringOperation,
  stagedWork,
} from "./change.js";
import { PATCH_CONFIG } from "./diff.js";
import { asRecords, listPaths, records } from "./git.js";
import { findCommit, listCommits, resolveCommit } from "./log.js";
import { isOwnMerge, unmergedPaths } from "./merge.js";
import type { Repository } from "./repositories.js";
import { readStatus } from "./status.js";

/** Marks the stashes that are made here. Only those are dropped, since a rollback does not bring a stash back. */
const TRAILER = "Stashed-by";

/** Those of `changed` that `chosen` covers, split by whether they may be touched. All are from the project's folder. */
function choose(
  project: Project,
  changed: string[],
  chosen: ProjectPath[] | undefined,
  isKept: (path: string) => boolean,
) {
  const open = changed.filter((path) => !path.split("/").includes(PLAN_FOLDER));
  const wanted = open.filter((path) => chosen?.some((choice) => covers(choice, path)) ?? true);
  const kept = new Set(wanted.filter((path) => project.files.isPrivate(path) || isKept(path)));
  const unchanged = chosen?.filter((choice) => !wanted.some((path) => covers(choice, path))) ?? [];
  const notes = [
    kept.size > 0 &&
      `Left alone, as private, installed, new with a secret in it, or a repository of its own: ${listPaths([...kept], 20)}`,
    unchanged.length > 0 &&
      `No change that git tracks: ${listPaths(
        unchanged.map(({ relative }) => relative),
        20,
      )}`,
  ].filter((note) => note !== false);
  const taken = wanted.filter((path) => !kept.has(path));
  if (taken.length > 0) return { taken, notes };
  const missing = unchanged.find(({ absolute }) => !entryAt(absolute));
  if (missing) throw project.files.missing(missing);
  throw new TrestleError("not_found", ["There is no change to take.", ...notes].join("\n"), hint`See git_status.`);
}

export async function planStash(project: Project, repository: Repository, chosen?: ProjectPath[]): Promise<GitChange> {
  refuseDuringOperation(repository);
  const [head, { entries }, staged, submodules] = await Promise.all([
    resolveCommit(repository, "HEAD"),
    readStatus(repository, { everyFile: true }),
    repository.changedPaths("--cached"),
    repository.submodules(),
  ]);
  const untracked = new Set(entries.filter(({ code }) => code === "??").map(({ path }) => path));
  const isKept = (path: string) =>
    path.endsWith("/") ||
    (untracked.has(path) && (isDependency(path) || project.sensitive.masked.includes(path))) ||
    submodules.some(({ place }) => place === path);
  const { taken, notes } = choose(project, [...new Set(entries.map(({ path }) => path))], chosen, isKept);
  const paths = taken.map((path) => repository.fromProject(path));
  const stashed = new Set(paths);
  const others = staged.filter((path) => !stashed.has(path));
  if (others.length > 0) throw stagedWork(listInProject(repository, others), "a stash");
  const { run, ...writing } = await planWrites(project, repository, {
    paths,
    compare: [["-R", head]],
    discards: "HEAD",
  });
  return {
    ...writing,
    action: `Stash ${listPaths(taken, 10)}`,
    boundTo: head,
    unstages: staged.map((path) => repository.toProject(path)),
    async apply() {
      const left = await stashOnly(repository, run, paths);
      const remark = left.length > 0 && `Changed meanwhile, and so left as it is: ${listInProject(repository, left)}`;
      return { body: [`Stashed as stash@{0}: ${listPaths(taken, 20)}`, remark, notes] };
    },
  };
}

/**
 * `git stash push` with paths fails half way on a staged deletion or rename. So the stash is built here, in git's own
 * format and in an index of its own, and only then are the files put back. Returns those that have changed since they were
 * stashed, which stay.
 */
async function stashOnly(repository: Repository, run: Awaited<ReturnType<typeof planWrites>>["run"], paths: string[]) {
  const git = async (...call: Parameters<typeof run>) => (await run(...call)).trim();
  const listed = async (...args: string[]) => new Set(records(await run(args)));
  const [inIndex, inHead] = [
    await listed("ls-files", "-z"),
    await listed("ls-tree", "-r", "-z", "--name-only", "HEAD"),
  ];
  // A running command may swap a folder for a link at any moment, so each look starts at the top.
  const look = (path: string) => realEntries(repository.top)(path);
  const isFile = (path: string) => look(path)?.isDirectory() === false;
  const stampOf = (path: string) => {
    const stats = look(path);
    return stats?.isDirectory() === false ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "";
  };
  const stamps = new Map(paths.map((path) => [path, stampOf(path)]));
  const untracked = paths.filter((path) => !inIndex.has(path) && isFile(path));
  const env = { GIT_INDEX_FILE: join(repository.gitFolder, "TRESTLE_STASH") };
  const treeWith = async (base: string, some: string[]) => {
    await run(["read-tree", base], { env });
    await run(["update-index", "-z", "--force-remove", "--stdin"], { env, input: asRecords(some) });
    await run(["update-index", "-z", "--add", "--replace", "--stdin"], { env, input: asRecords(some.filter(isFile)) });
    return git(["write-tree"], { env }).finally(() => rmSync(env.GIT_INDEX_FILE));
  };
  const [last] = await listCommits(repository, "-1", "--format=%h %s", "HEAD");
  const where = `on ${(await repository.branch()) ?? "(no branch)"}: ${last}`;
  const commit = (tree: string, title: string, ...parents: string[]) =>
    git(["commit-tree", "--no-gpg-sign", ...parents.flatMap((id) => ["-p", id]), tree], {
      input: `${title} ${where}\n\n${TRAILER}: Trestle\n`,
      config: ["user.name=git stash", "user.email=git@stash"],
    });
  const index = await commit(await git(["write-tree"]), "index", "HEAD");
  const third = untracked.length > 0 ? [await commit(await treeWith("--empty", untracked), "untracked files")] : [];
  const tree = await treeWith(
    index,
    paths.filter((path) => inIndex.has(path)),
  );
  await run([
    "stash",
    "store",
    "--quiet",
    `--message=WIP ${where}`,
    await commit(tree, "WIP", "HEAD", index, ...third),
  ]);

  const left = new Set<string>();
  const isNew = new Set(untracked);
  for (const path of paths) {
    if (stampOf(path) !== stamps.get(path)) left.add(path);
    else if (isNew.has(path)) removeWithEmptyFolders(repository, path);
  }
  const tracked = paths.filter((path) => !left.has(path) && (inIndex.has(path) || inHead.has(path)));
  if (tracked.length > 0) await run(...onPaths(["restore", "--source=HEAD", "--staged", "--worktree"], tracked));
  return [...left];
}

function removeWithEmptyFolders({ top, scope }: Repository, path: string): void {
  rmSync(join(top, path));
  for (let folder = posix.dirname(path); folder !== scope; folder = posix.dirname(folder)) {
    if (readdirSync(join(top, folder)).length > 0) return;
    rmdirSync(join(top, folder));
  }
}

export async function planUnstash(project: Project, repository: Repository, ref = "0"): Promise<GitChange> {
  refuseDuringOperation(repository);
  const number = /^(?:stash@\{)?(\d+)\}?$/.exec(ref)?.[1];
  const name = `stash@{${number}}`;
  const id = number && (await findCommit(repository, name));
  if (!id) throw new TrestleError("not_found", `There is no stash ${ref}.`, 'The action "branch" lists the stashes.');
  const [untracked, head] = await Promise.all([findCommit(repository, `${id}^3`), repository.head()]);
  const [changed, staged, added] = await Promise.all([
    filesBetween(repository, `${id}^`, id),
    filesBetween(repository, `${id}^`, `${id}^2`),
    untracked ? filesBetween(repository, await repository.emptyTree(), untracked) : [],
  ]);
  const paths = [...new Set([...changed, ...staged, ...added])];
  const stagedNow = await repository.changedPaths("--cached");
  // Git resets the index on its way, and a staged version may exist nowhere else.
  if (stagedNow.length > 0) throw stagedWork(listInProject(repository, stagedNow));
  const isOwn = (await listCommits(repository, "-1", `--format=%(trailers:key=${TRAILER})`, id)).some(Boolean);
  const compare = [[`${id}^`, id], ...(untracked ? [[await repository.emptyTree(), untracked]] : [])];
  const { run, ...writing } = await planWrites(project, repository, { paths, compare, merges: true });
  return {
    ...writing,
    action: `Apply ${isOwn ? "and drop " : ""}${name}`,
    boundTo: [head, id],
    async apply() {
      // With renames followed, git could write a file that was not checked.
      const config = ["merge.renames=false", "merge.directoryRenames=false"];
      // Git gives up if what was staged no longer applies. The stash is then kept, since only it has that version.
      const isStagedLost =
        staged.length > 0 && (await filesBetween(repository, `${id}^`, "HEAD")).some((path) => staged.includes(path));
      const failure = await run(["stash", "apply", "--quiet", ...(isStagedLost ? [] : ["--index"]), id], {
        config,
      }).then(
        () => undefined,
        (error: unknown) => error,
      );
      const unmerged = await unmergedPaths(repository);
      if (failure && unmerged.length === 0) throw failure;
      const applied = `Applied ${name}: ${listInProject(repository, paths)}`;
      if (unmerged.length === 0 && isStagedLost)
        return { body: [applied, "The stash is kept: what it had staged no longer fits."] };
      if (unmerged.length === 0 && !isOwn) return { body: [applied, "The stash is kept, since the user made it."] };
      if (unmerged.length === 0) {
        if ((await findCommit(repository, name)) === id) await run(["stash", "drop", "--quiet", name]);
        return { body: applied };
      }
      // What git has staged would pass for the user's work, and block the next commit.
      await run(...onPaths(["reset", "--quiet"], await repository.changedPaths("--cached")));
      const conflicts = unmerged.map((path) => repository.toProject(path));
      return { body: [applied, "It has conflicts, so the stash is kept. Resolve them by edits."], conflicts };
    },
  };
}

/** Without `ref`, files return to what is staged, which is what HEAD has unless the user has staged something. */
export async function planRestore(
  project: Project,
  repository: Repository,
  chosen: ProjectPath[],
  ref?: string,
): Promise<GitChange> {
  const source = ref ? [await resolveCommit(repository, ref)] : [];
  // A file that is only marked to be added would be emptied. Unlike names alone, counts leave out a touched file.
  const flags = ["--numstat", "-z", "--no-renames", "--no-relative", "--no-textconv", "--ignore-submodules=all"];
  const args = ["diff", ...flags, ...(ref ? source : ["--diff-filter=a"]), ...repository.confinedTo()];
  const output = await repository.run(args, { config: PATCH_CONFIG });
  const changed = records(output).map((record) => repository.toProject(record.replace(/^\S+\t\S+\t/, "")));
  const { taken, notes } = choose(project, [...new Set(changed)], chosen, () => false);
  const paths = taken.map((path) => repository.fromProject(path));
  const { run, ...writing } = await planWrites(project, repository, {
    paths,
    compare: [["-R", ...source]],
    discards: "index",
  });
  const from = ref ? ` from ${ref}` : "";
  return {
    ...writing,
    action: `Restore ${listPaths(taken, 10)}${from}`,
    isInOwnMerge: isOwnMerge(repository),
    boundTo: [source, [...(writing.discards ?? [])]],
    async apply() {
      await run(...onPaths(["restore", "--worktree", ...source.map((id) => `--source=${id}`)], paths));
      return { body: [`Restored${from}: ${listPaths(taken, 20)}`, notes] };
    },
  };
}
