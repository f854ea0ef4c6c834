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
  /** The branch's name alone. */
  name: string;
  entries: StatusEntry[];
  /** The submodules with uncommitted work inside. Each is also an entry, with git's code " m" unless it has another. */
  submodules: string[];
}

export async function readStatus(repository: Repository, { everyFile = false, timeout = 0 } = {}): Promise<Status> {
  await repository.requireTrusted();
  // Looking inside a submodule would run its filters, so each is asked separately, with those off.
  const flags = ["--porcelain", "-z", "--branch", "--no-renames", "--ignore-submodules=dirty"];
  const untracked = `--untracked-files=${everyFile ? "all" : "normal"}`;
  const [output, inside] = await Promise.all([
    repository.run(["status", ...flags, untracked, ...repository.confinedTo()], { timeout }),
    repository
      .submodules()
      .then((all) =>
        Promise.all(
          all.map(async (each) => ((await readStatus(each, { timeout })).entries.length > 0 ? [each.place] : [])),
        ),
      ),
  ]);
  const [heading = "", ...rest] = records(output);
  const entries = rest.map((record) => ({ code: record.slice(0, 2), path: repository.toProject(record.slice(3)) }));
  const submodules = inside.flat();
  for (const path of submodules) if (!entries.some((entry) => entry.path === path)) entries.push({ code: " m", path });
  const [, unborn, name = "", tracking = ""] = /^## (No commits yet on )?(.*?)(\.\.\..*)?$/.exec(heading) ?? [];
  return { branch: unborn ? `${name} (no commit yet)` : name + tracking, name, entries, submodules };
}
