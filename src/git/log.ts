import { TrestleError } from "../base/errors.js";
import { splitLines } from "../base/text.js";
import type { ProjectPath } from "../policy/files.js";
import type { Repository } from "./repositories.js";

/** One line to a commit: id, date, author and subject. */
export async function readLog(
  repository: Repository,
  options: { count: number; ref?: string; path?: ProjectPath; timeout?: number },
): Promise<string[]> {
  if (!options.ref && !(await repository.head())) return [];
  const revisions = options.ref ? await resolveRevisions(repository, options.ref) : "HEAD";
  const flags = ["--no-show-signature", "--encoding=UTF-8", "--format=%h %as %an: %s"];
  const args = ["log", `--max-count=${options.count}`, ...flags, revisions, ...repository.confinedTo(options.path)];
  return splitLines(await repository.run(args, { timeout: options.timeout }));
}

/**
 * A ref or range with each end replaced by its commit's id. What comes back can be neither a flag, nor a blob or a
 * tree, through which a diff could show a private file under another name.
 */
export async function resolveRevisions(repository: Repository, text: string): Promise<string> {
  const commit = async (ref: string) => {
    const args = ["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref || "HEAD"}^{commit}`];
    const id = (await repository.run(args, { alsoFine: [1, 128] })).trim();
    if (/^[0-9a-f]+$/.test(id)) return id;
    throw new TrestleError("not_found", `"${ref}" is no commit of this repository.`, "Find one with git_log.");
  };
  const [, from = "", dots, to = ""] = /^(.*?)(?:(\.{2,3})(.*))?$/s.exec(text.trim()) ?? [];
  return dots ? `${await commit(from)}${dots}${await commit(to)}` : commit(from);
}
