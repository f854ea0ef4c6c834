import { join, posix } from "node:path";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { byName, entryAt } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import { isDependency, PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { BY_TRESTLE } from "./branches.js";
import { covers, onPaths, refuseDuringOperation, signing, stagedWork } from "./change.js";
import { type Diff, repositoryDiff } from "./diff.js";
import { asRecords, listPaths, NO_HOUSEKEEPING } from "./git.js";
import { COMMIT_EVENTS } from "./hooks.js";
import { findCommit } from "./log.js";
import { isOwnMerge, resolvedConflicts } from "./merge.js";
import type { Repository } from "./repositories.js";
import { beginStaging, interruptedStaging } from "./staging.js";
import { readStatus } from "./status.js";

const HOOKS_MS = 10 * 60_000;

export interface CommitPlan {
  repository: Repository;
  branch: string;
  paths: string[];
  /** Those of `paths` that git does not track yet, and that have a secret in them. */
  newSecrets: string[];
  /** Those of `paths` that no longer exist. */
  deleted: Set<string>;
  /** Changed files that are never committed: private ones, repositories of their own, and work inside a submodule. */
  leftOut: string[];
  /** What a commit that was killed has left staged, from the repository's top. */
  leftStaged: string[];
  /** The commit that this one replaces. */
  amended?: string;
  /** What the merge that this commit concludes has staged, from the repository's top. */
  merged?: string[];
  /** The hooks, the content filters and the signing program that it runs outside the sandbox, in words. */
  hooks: string[];
  filters: string[];
  signing: string[];
}

export interface Committed {
  id: string;
  /** All that the commit changes, from the repository's top. */
  paths: string[];
  /** Those of `paths` that were not planned. */
  addedByHooks: string[];
}

/** What a commit of `chosen`, or of every change, would take. It changes nothing. */
export async function planCommit(
  project: Project,
  repository: Repository,
  { chosen, amend }: { chosen?: ProjectPath[]; amend?: boolean } = {},
): Promise<CommitPlan> {
  const [status, staged, interrupted] = await Promise.all([
    readStatus(repository, { everyFile: true }),
    repository.changedPaths("--cached"),
    interruptedStaging(repository),
  ]);
  const isMerge = !amend && isOwnMerge(repository);
  if (!isMerge) refuseDuringOperation(repository);
  const amended = amend ? await unpushedHead(repository) : undefined;
  const resolved = isMerge ? await resolvedConflicts(project, repository) : [];
  // If a staged file differs from the one on disk, the index may hold the only copy of something.
  const edited = new Set(status.entries.filter(({ code }) => code[1] !== " ").map(({ path }) => path));
  const leftStaged = isMerge ? [] : staged;
  if (leftStaged.some((path) => !interrupted.has(path) || edited.has(repository.toProject(path)))) {
    const here = status.entries.filter(({ code }) => !" ?".includes(code[0] ?? "")).map(({ path }) => path);
    throw stagedWork(listPaths(here, 10) || "files outside the project", "a commit");
  }

  const changed = status.entries.map(({ path }) => path).filter((path) => !path.split("/").includes(PLAN_FOLDER));
  const unchanged = chosen?.find((choice) => !changed.some((path) => covers(choice, path)));
  if (unchanged && !entryAt(unchanged.absolute)) throw project.files.missing(unchanged);
  if (unchanged) {
    throw new TrestleError(
      "not_found",
      `${unchanged.relative} has no change to commit.`,
      hint`See git_status for what has.`,
    );
  }
  // What a merge has staged stays as it is, private files included.
  const wanted = changed
    .filter((path) => !isMerge || edited.has(path))
    .filter((path) => resolved.includes(path) || (chosen?.some((choice) => covers(choice, path)) ?? true));
  const onlyInside = new Set(status.entries.filter(({ code }) => code === " m").map(({ path }) => path));
  const untracked = new Set(status.entries.filter(({ code }) => code === "??").map(({ path }) => path));
  // A new file with a secret in it is committed only by its own name.
  const hasSecret = (path: string) =>
    untracked.has(path) &&
    project.sensitive.masked.includes(path) &&
    !chosen?.some(({ relative }) => relative === path);
  const leftOut = new Set(
    wanted.filter((path) => path.endsWith("/") || project.files.isPrivate(path) || hasSecret(path)),
  );
  // A new project may have no .gitignore yet, and nobody may be asked about this commit.
  const isInstalled = (path: string) =>
    untracked.has(path) &&
    isDependency(path) &&
    !chosen?.some((choice) => isDependency(choice.relative) && covers(choice, path));
  const paths = wanted.filter((path) => !leftOut.has(path) && !onlyInside.has(path) && !isInstalled(path));
  for (const path of wanted.filter(isInstalled)) {
    leftOut.delete(path);
    leftOut.add(`${packageFolder(path)}/ (installed packages, which belong in .gitignore)`);
  }
  const submodules = status.submodules.filter((path) => wanted.includes(path));
  const isEmpty = paths.length === 0 && !amend && !isMerge;
  if (isEmpty && submodules.length > 0) {
    const cause = `The uncommitted work is inside the submodule ${listPaths(submodules, 10)}.`;
    throw new TrestleError("not_found", cause, `Commit it there first: set repo to ${submodules[0]}.`);
  }
  if (isEmpty) {
    const besides = leftOut.size > 0 ? ` besides ${listPaths([...leftOut], 10)}, which is left out` : "";
    throw new TrestleError("not_found", `There is nothing to commit${besides}.`, "Make a change first.");
  }
  const fromTop = paths.map((path) => repository.fromProject(path));
  const [hooks, used] = await Promise.all([
    repository.hooks(amend ? [...COMMIT_EVENTS, "post-rewrite"] : COMMIT_EVENTS),
    repository.filters.length > 0 ? repository.attributeValues("filter", fromTop) : undefined,
  ]);
  // A hook may stage any file.
  const runsFilters = hooks.length > 0 || repository.filters.some((name) => used?.has(name));
  const isGone = (path: string) => resolved.includes(path) && !entryAt(join(project.root, path));
  const gone = status.entries.filter(({ code, path }) => /^(?:D |[^U]D)$/.test(code) || isGone(path));
  return {
    repository,
    amended,
    merged: isMerge ? staged : undefined,
    hooks,
    filters: runsFilters ? repository.filters.map((name) => `the filter ${name}`) : [],
    signing: await signing(repository),
    branch: status.name,
    paths: paths.sort(byName),
    newSecrets: paths.filter((path) => untracked.has(path) && project.sensitive.masked.includes(path)),
    deleted: new Set(gone.map(({ path }) => path)),
    leftOut: [...leftOut, ...submodules.map((path) => `the work inside the submodule ${path} (set repo to commit it)`)],
    leftStaged,
  };
}

function packageFolder(path: string): string {
  return isDependency(posix.dirname(path)) ? packageFolder(posix.dirname(path)) : path;
}

async function unpushedHead(repository: Repository): Promise<string> {
  const head = await repository.head();
  if (!head) throw new TrestleError("not_found", "There is no commit to amend.", "Leave out amend.");
  const [remote] = await repository.refs("--count=1", "--contains", head, "refs/remotes");
  if (!remote) return head;
  const cause = `The last commit is already on ${remote.slice("refs/remotes/".length)}, so it is not amended.`;
  throw new TrestleError("refused", cause, "Leave out amend, to make a new commit.");
}

/** All that the commit adds to HEAD, for the owner. */
export async function commitDiff(project: Project, { repository, paths, merged = [] }: CommitPlan): Promise<Diff> {
  const only = new Set([...paths, ...merged.map((path) => repository.toProject(path))]);
  return { files: (await repositoryDiff(project, repository, { context: 3, only })).files, withheld: 0 };
}

/** Without `message`, an amended commit or a merge keeps its own. If git or a hook refuses, the index stays as it was. */
export async function commit(plan: CommitPlan, message?: string): Promise<Committed> {
  const { repository, paths, deleted, leftStaged, amended, merged = [] } = plan;
  const [hooks, filters] = [plan.hooks.length > 0, plan.filters.length > 0];
  const approved = { hooks, filters, timeout: HOOKS_MS, config: NO_HOUSEKEEPING };
  // `git add` would match every path against every file.
  const stage = async (flags: string[], some: string[]) => {
    const input = asRecords(some.map((path) => repository.fromProject(path)));
    if (input) await repository.run(["update-index", "-z", ...flags, "--stdin"], { ...approved, input });
  };
  const head = await repository.head();
  if (leftStaged.length > 0) {
    // Without a pathspec, reset would also drop the user's intents to add.
    await repository.run(...onPaths(["reset", "--quiet"], leftStaged));
  }
  const fromTop = paths.map((path) => repository.fromProject(path));
  const staging = beginStaging(repository, head, fromTop);
  try {
    await stage(
      ["--force-remove"],
      paths.filter((path) => deleted.has(path)),
    );
    await stage(
      ["--add", "--replace"],
      paths.filter((path) => !deleted.has(path)),
    );
    // Git's message for a merge lists the conflicts as comments.
    const cleanup = `--cleanup=${message || amended ? "whitespace" : "strip"}`;
    const flags = [cleanup, message ? "--file=-" : "--no-edit", ...(amended ? ["--amend"] : [])];
    await repository.run(["commit", "--quiet", ...flags], { ...approved, input: message, env: BY_TRESTLE });
  } catch (error) {
    // A post-commit hook that runs out of time fails a commit that has been made.
    if ((await repository.head()) === head) {
      staging.undo();
      staging.end();
      throw error;
    }
  }
  staging.end();
  const since = async (base?: string) => repository.changedPaths(base ?? (await repository.emptyTree()), "HEAD", "--");
  const [id, added] = await Promise.all([repository.run(["rev-parse", "--short", "HEAD"]), since(head)]);
  const planned = new Set([...fromTop, ...merged]);
  return {
    id: id.trim(),
    paths: amended ? await since(await findCommit(repository, `${amended}^`)) : added,
    addedByHooks: added.filter((path) => !planned.has(path)),
  };
}
