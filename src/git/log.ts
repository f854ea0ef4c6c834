import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import type { ProjectPath } from "../policy/files.js";
import type { Repository } from "./repositories.js";

export const LOG_FLAGS = ["--no-show-signature", "--encoding=UTF-8"];
export const COMMIT_LINE = "%h %as %an: %s";

/** One line to a commit: id, date, author and subject. */
export async function readLog(
  repository: Repository,
  options: { count: number; ref?: string; path?: ProjectPath; timeout?: number },
): Promise<string[]> {
  if (!options.ref && !(await repository.head())) return [];
  const revisions = options.ref ? await resolveRevisions(repository, options.ref) : "HEAD";
  const flags = [...LOG_FLAGS, `--format=${COMMIT_LINE}`];
  const args = ["log", `--max-count=${options.count}`, ...flags, revisions, ...repository.confinedTo(options.path)];
  return splitLines(await repository.run(args, { timeout: options.timeout }));
}

/**
 * A ref or range with each end replaced by its commit's id. What comes back can be neither a flag, nor a blob or a
 * tree, through which a diff could show a private file under another name.
 */
export async function resolveRevisions(repository: Repository, text: string): Promise<string> {
  const commit = (ref: string) => resolveCommit(repository, ref || "HEAD");
  const [, from = "", dots, to = ""] = /^(.*?)(?:(\.{2,3})(.*))?$/s.exec(text.trim()) ?? [];
  return dots ? `${await commit(from)}${dots}${await commit(to)}` : commit(from);
}

export async function findCommit(repository: Repository, ref: string): Promise<string | undefined> {
  const args = ["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`];
  return /^[0-9a-f]+$/.exec((await repository.run(args, { alsoFine: [1, 128] })).trim())?.[0];
}

export async function resolveCommit(repository: Repository, ref: string): Promise<string> {
  const id = await findCommit(repository, ref);
  if (id) return id;
  throw new TrestleError("not_found", `"${ref}" is no commit of this repository.`, hint`Find one with git_log.`);
}

/** The commits that these arguments of `git log` select, one to a line. */
export async function listCommits(repository: Repository, ...revisions: string[]): Promise<string[]> {
  return splitLines(await repository.run(["log", ...LOG_FLAGS, `--format=${COMMIT_LINE}`, ...revisions, "--"]));
}
