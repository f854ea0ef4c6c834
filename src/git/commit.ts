import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, isInside } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { type Diff, repositoryDiff } from "./diff.js";
import { asRecords, listPaths, literal, records } from "./git.js";
import type { Repository } from "./repositories.js";
import { beginStaging, interruptedStaging } from "./staging.js";
import { readStatus } from "./status.js";

const HOOKS_MS = 10 * 60_000;

export interface CommitPlan {
  repository: Repository;
  branch: string;
  paths: string[];
  /** Those of `paths` that no longer exist. */
  deleted: Set<string>;
  /** Changed files that are never committed: private ones, repositories of their own, and work inside a submodule. */
  leftOut: string[];
  /** What a commit that was killed has left staged, from the repository's top. */
  leftStaged: string[];
}

/** What a commit of `chosen`, or of every change, would take. It changes nothing. */
export async function planCommit(
  project: Project,
  repository: Repository,
  chosen?: ProjectPath[],
): Promise<CommitPlan> {
  const [status, staged, interrupted] = await Promise.all([
    readStatus(repository, { everyFile: true }),
    repository.run([
      "diff",
      "--cached",
      "--name-only",
      "-z",
      "--no-relative",
      "--no-renames",
      "--ignore-submodules=dirty",
    ]),
    interruptedStaging(repository),
  ]);
  const { operation } = repository;
  if (operation) {
    throw new TrestleError("staged_work", `A ${operation} is under way.`, "Ask the user to finish or abort it.");
  }
  // If a staged file differs from the one on disk, the index may hold the only copy of something.
  const edited = new Set(status.entries.filter(({ code }) => code[1] !== " ").map(({ path }) => path));
  const leftStaged = records(staged);
  if (leftStaged.some((path) => !interrupted.has(path) || edited.has(repository.toProject(path)))) {
    const here = status.entries.filter(({ code }) => !" ?".includes(code[0] ?? "")).map(({ path }) => path);
    throw new TrestleError(
      "staged_work",
      `The user has staged work, which a commit would take along: ${listPaths(here, 10) || "files outside the project"}.`,
      "Ask the user to commit or unstage it first.",
    );
  }

  const covers = (choice: ProjectPath, path: string) => isInside(join(project.root, path), choice.absolute);
  const changed = status.entries.map(({ path }) => path).filter((path) => !path.split("/").includes(PLAN_FOLDER));
  const unchanged = chosen?.find((choice) => !changed.some((path) => covers(choice, path)));
  if (unchanged) {
    throw new TrestleError(
      "not_found",
      `${unchanged.relative} has no change to commit.`,
      "See git_status for what has.",
    );
  }
  const wanted = changed.filter((path) => chosen?.some((choice) => covers(choice, path)) ?? true);
  const onlyInside = new Set(status.entries.filter(({ code }) => code === " m").map(({ path }) => path));
  // A new file with a secret in it is committed only by its own name.
  const hasSecret = (path: string) =>
    project.sensitive.masked.includes(path) && !chosen?.some(({ relative }) => relative === path);
  const leftOut = new Set(
    wanted.filter((path) => path.endsWith("/") || project.files.isPrivate(path) || hasSecret(path)),
  );
  const paths = wanted.filter((path) => !leftOut.has(path) && !onlyInside.has(path));
  const submodules = status.submodules.filter((path) => wanted.includes(path));
  if (paths.length === 0 && submodules.length > 0) {
    const cause = `The uncommitted work is inside the submodule ${listPaths(submodules, 10)}.`;
    throw new TrestleError("not_found", cause, `Commit it there first: set repo to ${submodules[0]}.`);
  }
  if (paths.length === 0) {
    const besides = leftOut.size > 0 ? ` besides ${listPaths([...leftOut], 10)}, which is left out` : "";
    throw new TrestleError("not_found", `There is nothing to commit${besides}.`, "Make a change first.");
  }
  return {
    repository,
    branch: status.name,
    paths: paths.sort(byName),
    deleted: new Set(status.entries.filter(({ code }) => code.trim() === "D").map(({ path }) => path)),
    leftOut: [...leftOut, ...submodules.map((path) => `the work inside the submodule ${path} (set repo to commit it)`)],
    leftStaged,
  };
}

/** What the owner must see of a commit: its whole diff, and the code that committing runs outside the sandbox. */
export async function reviewCommit(project: Project, plan: CommitPlan): Promise<{ diff: Diff; runs: string[] }> {
  const { repository } = plan;
  const [diff, hooks] = await Promise.all([
    repositoryDiff(project, repository, { context: 3, only: new Set(plan.paths) }),
    repository.commitHooks(),
  ]);
  return {
    diff: { files: diff.files, withheld: 0 },
    runs: [...hooks, ...repository.filters.map((name) => `the filter ${name}`)],
  };
}

/** Returns the new commit's short id. If git or a hook refuses, the index is left as it was. */
export async function commit({ repository, paths, deleted, leftStaged }: CommitPlan, message: string): Promise<string> {
  // Housekeeping would run a further hook, and outlive the call.
  const approved = { filters: true, hooks: true, timeout: HOOKS_MS, config: ["gc.auto=0", "maintenance.auto=false"] };
  // `git add` would match every path against every file.
  const stage = async (flags: string[], some: string[]) => {
    const input = asRecords(some.map((path) => repository.fromProject(path)));
    if (input) await repository.run(["update-index", "-z", ...flags, "--stdin"], { ...approved, input });
  };
  const head = await repository.head();
  if (leftStaged.length > 0) {
    // Without a pathspec, reset would also drop the user's intents to add.
    const input = asRecords(leftStaged.map(literal));
    await repository.run(["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], { input });
  }
  const staging = beginStaging(
    repository,
    head,
    paths.map((path) => repository.fromProject(path)),
  );
  try {
    await stage(
      ["--force-remove"],
      paths.filter((path) => deleted.has(path)),
    );
    await stage(
      ["--add", "--replace"],
      paths.filter((path) => !deleted.has(path)),
    );
    await repository.run(["commit", "--quiet", "--cleanup=whitespace", "--file=-"], { ...approved, input: message });
  } catch (error) {
    // A post-commit hook that runs out of time fails a commit that has been made.
    if ((await repository.head()) === head) {
      staging.undo();
      staging.end();
      throw error;
    }
  }
  staging.end();
  return (await repository.run(["rev-parse", "--short", "HEAD"])).trim();
}
