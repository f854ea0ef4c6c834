import { records } from "./git.js";
import type { Repository } from "./repositories.js";

interface StatusEntry {
  /** Git's two letters: the index, then the work tree. */
  code: string;
  path: string;
}

export interface Status {
  /** Such as "main...origin/main [ahead 1]", "main (no commit yet)" or "HEAD (no branch)". */
  branch: string;
  entries: StatusEntry[];
}

export async function readStatus(repository: Repository, { everyFile = false, timeout = 0 } = {}): Promise<Status> {
  // Looking inside a submodule would run git under that submodule's own settings.
  const flags = ["--porcelain", "-z", "--branch", "--no-renames", "--ignore-submodules=dirty"];
  const untracked = `--untracked-files=${everyFile ? "all" : "normal"}`;
  const output = await repository.run(["status", ...flags, untracked, ...repository.confinedTo()], { timeout });
  const [branch = "", ...rest] = records(output);
  const entries = rest.map((record) => ({ code: record.slice(0, 2), path: repository.toProject(record.slice(3)) }));
  return { branch: branch.slice(3).replace(/^No commits yet on (.*)/, "$1 (no commit yet)"), entries };
}
