import { TrestleError } from "../base/errors.js";
import { byName } from "../base/paths.js";
import { count } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { type Diff, repositoryDiff } from "./diff.js";
import { resolveRevisions } from "./log.js";
import type { Repository } from "./repositories.js";

const CONTEXT_LINES = 8;

/**
 * What a reviewer is shown: the uncommitted work, all that the work tree has gained since its branch left `base`, or a
 * range of commits. An empty diff is an error, which tells the caller to set `argument`.
 */
export async function reviewDiff(project: Project, repository: Repository, argument: string, base = "HEAD") {
  let since = base === "HEAD" ? undefined : await resolveRevisions(repository, base);
  if (since && !since.includes("..")) since = (await repository.run(["merge-base", since, "HEAD"])).trim();
  const diff = await repositoryDiff(project, repository, { since, context: CONTEXT_LINES });
  await addSubmoduleCommits(project, repository, diff);
  if (diff.files.length > 0) return { ...diff, files: diff.files.sort((a, b) => byName(a.path, b.path)) };
  const cause = since ? `Nothing has changed since ${base}` : "There is no uncommitted work to review";
  const exception = diff.withheld > 0 ? `, except in ${count(diff.withheld, "private file")}` : "";
  throw new TrestleError(
    "not_found",
    `${cause}${exception}.`,
    `Set ${argument} to the branch that the work started from.`,
  );
}

/** Git shows the commits made in a submodule as two ids, which nobody can review. This adds their changes to `diff`. */
async function addSubmoduleCommits(project: Project, repository: Repository, diff: Diff): Promise<void> {
  for (const submodule of await repository.submodules()) {
    const entry = diff.files.find(({ path }) => path === submodule.place);
    if (entry) {
      const [from = "", to = ""] = entry.blobs ?? [];
      const since = await resolveRevisions(submodule, `${from}..${to}`).catch(() => undefined);
      const inside = since && (await repositoryDiff(project, submodule, { since, context: CONTEXT_LINES }));
      // A new submodule has no earlier commit, and a shallow clone may lack it.
      entry.remark = inside ? "a submodule, whose new commits follow" : "a submodule, whose commits are left out";
      if (inside) {
        diff.files.unshift(...inside.files);
        diff.withheld += inside.withheld;
      }
    }
    await addSubmoduleCommits(project, submodule, diff);
  }
}
