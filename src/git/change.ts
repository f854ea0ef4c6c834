// What every git_change action is planned as, and the checks of those that write files.

import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { Body } from "../base/body.js";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { count } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { isFalse } from "./config.js";
import { type Diff, diffOf } from "./diff.js";
import { switchable } from "./filters.js";
import { asRecords, type GitOptions, listPaths, literal, MOST_ARGUMENTS, NO_HOUSEKEEPING, records } from "./git.js";
import type { Repository } from "./repositories.js";
import { readStatus } from "./status.js";

const CHECKOUT_MS = 10 * 60_000;

/** A change that is planned and checked, and has not happened yet. */
export interface GitChange {
  /** For the owner and the history, such as "Switch to main". */
  action: string;
  /** Why the owner is asked even in mode auto. */
  reason?: string;
  detail?: string;
  diff?(): Promise<Diff>;
  /** The commits that an approval is bound to. */
  boundTo?: unknown;
  /** The files that it may write, from the project's folder. */
  writes?: string[];
  /** Set if it discards what `writes` hold. It has the versions of them that git keeps all the same, as "MODE ID". */
  discards?: ReadonlyMap<string, string>;
  /** The files whose staged version it takes away. Only the owner stages work. */
  unstages?: string[];
  /** A merge of Trestle's is under way, and what git wrote for that is not the owner's work. */
  isInOwnMerge?: boolean;
  /** The owner's programs that it runs outside the sandbox, in words. */
  runs?: string[];
  apply(): Promise<{ body: Body; conflicts?: string[] }>;
}

export function refuseDuringOperation({ operation }: Repository): void {
  if (!operation) return;
  const next = operation === "merge" ? ' If git_change began it, use git_commit, or the action "abort".' : "";
  throw new TrestleError("staged_work", `A ${operation} is under way.`, {
    model: `Ask the user to finish or abort it.${next}`,
    owner: "Finish or abort it.",
  });
}

/** The error for work that the user has staged, which `taker`, such as "a commit", would take along. */
export function stagedWork(paths: string, taker?: string): TrestleError {
  const cause = `The user has staged work${taker ? `, which ${taker} would take along` : ""}: ${paths}.`;
  return new TrestleError("staged_work", cause, askUser("commit or unstage it first."));
}

/** Whether a file or a folder that a call has chosen includes `path`, which is from the project's folder. */
export function covers({ relative }: ProjectPath, path: string): boolean {
  return relative === "." || `${path}/`.startsWith(`${relative}/`);
}

/** Paths from the repository's top, as a result lists them. Those outside the project are only counted. */
export function listInProject(repository: Repository, paths: readonly string[]): string {
  const inside = paths.filter((path) => repository.isInProject(path)).map((path) => repository.toProject(path));
  const outside = paths.length - inside.length;
  return [listPaths(inside, 20), outside && `${count(outside, "file")} outside the project`].filter(Boolean).join(", ");
}

/** The files that differ between two trees. Git leaves the folder of a submodule alone. */
export async function filesBetween(repository: Repository, from: string, to: string): Promise<string[]> {
  const output = await repository.run(["diff-tree", "-r", "-z", "--no-renames", from, to]);
  return [...output.matchAll(/:(\d+ \d+) [^\0]*\0([^\0]*)\0/g)]
    .filter(([, modes = ""]) => !/^(?:160000|000000) (?:160000|000000)$/.test(modes))
    .map(([, , path = ""]) => path);
}

/** Gives git its paths on standard input, where any number fits. */
export function onPaths(args: string[], paths: readonly string[]): [string[], GitOptions] {
  return [[...args, "--pathspec-from-file=-", "--pathspec-file-nul"], { input: asRecords(paths.map(literal)) }];
}

interface Writing {
  /** From the repository's top. */
  paths: string[];
  /** The arguments of each `git diff` that it takes to show the change. */
  compare: (readonly string[])[];
  /** The action is meant to replace uncommitted work. This is where git keeps the files as they were before that work. */
  discards?: "index" | "HEAD";
  merges?: boolean;
}

/** Refuses what would lose work, and works out what the owner must hear of. `run` lets only `runs` run. */
export async function planWrites(project: Project, repository: Repository, writing: Writing) {
  const { paths, compare, discards } = writing;
  const outside = paths.filter((path) => !repository.isInProject(path));
  if (outside.length > 0) {
    const cause = `This would change ${count(outside.length, "file")} of the repository outside the project.`;
    throw new TrestleError("outside_project", cause, askUser("do it, or to open the whole repository."));
  }
  const writes = paths.map((path) => repository.toProject(path));
  const [filters, drivers] = await Promise.all([
    programs(repository, "filter", paths),
    programs(repository, "merge", writing.merges ? paths : []),
    refuseUntracked(repository, paths, Boolean(discards)),
  ]);
  // With its filter off a file can look changed, so then git is left to judge.
  if (!discards && !filters.isUsed) await refuseUncommitted(repository, writes);

  const off = drivers.isUsed
    ? []
    : drivers.names.map((name) => `merge.${switchable("merge driver", name)}.driver=false`);
  const config = [...NO_HOUSEKEEPING, "submodule.recurse=false", ...off];
  const guarded = paths.filter((path) => project.files.isGuarded(repository.toProject(path)));
  const shown = guarded.length > 0 ? guarded : paths;
  const pathspec = shown.length > MOST_ARGUMENTS ? repository.confinedTo() : ["--", ...shown.map(literal)];
  return {
    writes,
    discards: discards && (await keptVersions(repository, discards, writes)),
    runs: [
      ...(filters.isUsed ? filters.names.map((name) => `the filter ${name}`) : []),
      ...(drivers.isUsed ? drivers.names.map((name) => `the merge driver ${name}`) : []),
    ],
    async diff() {
      const diffs = await Promise.all(compare.map((args) => diffOf(project, repository, [...args, ...pathspec])));
      return { files: diffs.flatMap(({ files }) => files), withheld: 0 };
    },
    run: (args: string[], options: GitOptions = {}) =>
      repository.run(args, {
        ...options,
        filters: filters.isUsed,
        timeout: CHECKOUT_MS,
        config: [...config, ...(options.config ?? [])],
      }),
  };
}

async function keptVersions(repository: Repository, where: "index" | "HEAD", writes: readonly string[]) {
  const args = where === "index" ? ["ls-files", "-z", "--stage"] : ["ls-tree", "-r", "-z", "HEAD"];
  const output = await repository.run([...args, ...repository.confinedTo()]);
  const wanted = new Set(writes);
  // Of a conflict, stage 2 is what the branch had.
  const entries = [...output.matchAll(/(\d+) (?:[a-z]+ )?(\w{40,})(?: [02])?\t([^\0]*)\0/g)].map(
    ([, mode, id, path = ""]) => [repository.toProject(path), `${mode} ${id}`] as const,
  );
  return new Map(entries.filter(([path]) => wanted.has(path)));
}

/** The filters or merge drivers in git's settings, and whether writing these paths would start any. */
export async function programs(repository: Repository, kind: "filter" | "merge", paths: readonly string[]) {
  const key = kind === "filter" ? /^filter\.(.*)\.(?:clean|smudge|process)$/s : /^merge\.(.*)\.driver$/s;
  const names = [...new Set((await repository.settings()).flatMap((setting) => key.exec(setting.key)?.[1] ?? []))];
  if (names.length === 0 || paths.length === 0) return { names, isUsed: false };
  const values = await repository.attributeValues(kind, paths);
  if (kind === "merge") values.add((await repository.setting("merge.default")) ?? "");
  // Attributes that are themselves about to change cannot be asked yet.
  const isUnknown = paths.some((path) => posix.basename(path) === ".gitattributes");
  return { names, isUsed: isUnknown || names.some((name) => values.has(name)) };
}

async function refuseUncommitted(repository: Repository, writes: readonly string[]): Promise<void> {
  if (writes.length === 0) return;
  const written = new Set(writes);
  const changed = (await readStatus(repository)).entries.map(({ path }) => path).filter((path) => written.has(path));
  if (changed.length === 0) return;
  const cause = `This would overwrite uncommitted changes in ${listPaths(changed, 10)}. Nothing was changed.`;
  throw new TrestleError("conflict", cause, 'Commit them first, or set them aside with the action "stash".');
}

/** Git overwrites an ignored file without a word, and deletes an ignored folder to make room for a file. */
async function refuseUntracked(repository: Repository, paths: readonly string[], discards: boolean): Promise<void> {
  if (paths.length === 0) return;
  const ignoresCase = (await repository.setting("core.ignorecase")) === "true";
  const fold = (path: string) => (ignoresCase ? path.toLowerCase() : path);
  const tracked = new Set(records(await repository.run(["ls-files", "-z", ...repository.confinedTo()])).map(fold));
  const found = new Set<string>();
  for (const path of paths) {
    const parts = path.split("/");
    const steps = parts.map((_, index) => parts.slice(0, index + 1).join("/"));
    const end = steps.find((step) => !entryAt(join(repository.top, step))?.isDirectory());
    if (end === undefined) {
      if (existsSync(join(repository.top, path, ".git"))) found.add(path);
      const others = await repository.run(["ls-files", "-z", "--others", "--", literal(path)]);
      for (const other of records(others)) found.add(other);
    } else if (entryAt(join(repository.top, end)) && !tracked.has(fold(end))) {
      found.add(end);
    }
  }
  if (discards) for (const path of paths) found.delete(path);
  if (found.size === 0) return;
  const cause = `This would overwrite what git ignores or does not track: ${listInProject(repository, [...found])}. Nothing was changed.`;
  throw new TrestleError("conflict", cause, askUser("move it.", "Rename it first"));
}

/** A signature says that the owner vouches for a commit, so making one is never routine. */
export async function signing(repository: Repository): Promise<string[]> {
  const signs = !isFalse((await repository.setting("commit.gpgsign")) ?? "false");
  return signs ? ["the program that signs the commit with your key"] : [];
}

/** The owner may count on a hook, so a result says when one was left out. */
export async function skippedHooks(repository: Repository, event: string): Promise<string | undefined> {
  const hooks = await repository.hooks([event]);
  return hooks.length > 0 ? `Not run: ${hooks.join(", ")}.` : undefined;
}
