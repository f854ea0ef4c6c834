// Where ripgrep's idea of an ignored file must be corrected.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import ignore from "ignore";
import { realEntries } from "../base/files.js";
import { entryAt, foldersOver, isInside, pathFrom, upwards } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import { records } from "../git/git.js";
import { isRepositoryTop, type Repositories } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { isDependency } from "../policy/names.js";
import type { Project } from "../policy/project.js";

const REPOSITORIES_KEPT = 64;

export class Ignoring {
  /** Reading a large index takes longer than a search, so the answer is kept until the index or the question changes. */
  private readonly tracked = new Map<string, { key: string; paths: string[] }>();

  constructor(private readonly repositories: Repositories) {}

  async flags(project: Project, folder: ProjectPath): Promise<string[]> {
    // Only a repository above the project makes it necessary to ask git, since it may ignore the project as a whole.
    const own = upwards(folder.absolute).find((each) => isInside(each, project.root) && isRepositoryTop(each));
    const top = own ?? (await this.repositories.around(project))?.top;
    if (folder.relative !== "." && ignoresAllOf(folder, top ?? project.root)) return ["--no-ignore"];
    if (top) return [];
    // The project's own .gitignore still counts, and those of the folders above it do not.
    return [
      ...["--no-require-git", "--no-ignore-parent", "--glob=!node_modules/", "--glob=!site-packages/"],
      ...(existsSync(join(project.root, ".gitignore")) ? ["--ignore-file=.gitignore"] : []),
    ];
  }

  /** The regular files that git tracks although they are ignored. Those that `walk` lists are removed from it. */
  async takeTracked(project: Project, walk: { ignored: string[] }): Promise<string[]> {
    const byRepository = new Map<string, string[]>();
    const tops = new Map<string, string | undefined>();
    for (const path of walk.ignored.sort()) {
      const folder = dirname(join(project.root, path));
      if (!tops.has(folder)) tops.set(folder, upwards(folder).find(isRepositoryTop));
      const top = tops.get(folder);
      if (top && !byRepository.get(top)?.push(path)) byRepository.set(top, [path]);
    }
    const found: string[][] = [];
    for (const [top, ignored] of byRepository) found.push(await this.trackedIn(project, top, ignored));
    const look = realEntries(project.root);
    const files = new Set(found.flat().filter((path) => look(path)?.isFile()));
    walk.ignored = walk.ignored.filter((path) => !files.has(path));
    return [...files];
  }

  private async trackedIn(project: Project, top: string, ignored: string[]): Promise<string[]> {
    // Searching must work in a repository that git refuses, such as one that another user owns.
    const repository = await this.repositories.trusted(project, top).catch(() => undefined);
    const index = repository && entryAt(join(repository.gitFolder, "index"));
    if (!index) return [];
    const key = JSON.stringify([project.root, index.ino, index.ctimeMs, index.size, ignored]);
    const known = this.tracked.get(top);
    if (known?.key === key) return known.paths;
    const listed = await repository.run(["ls-files", "-z", ...repository.confinedTo()]).catch(() => "");
    const wanted = new Set(ignored);
    const all = records(listed).map((path) => repository.toProject(path));
    const folders = new Map<string, boolean>();
    const paths = all.filter((path) => {
      const folder = path.slice(0, path.lastIndexOf("/") + 1);
      if (!folders.has(folder))
        folders.set(
          folder,
          foldersOver(path).some((each) => wanted.has(each)),
        );
      return folders.get(folder) || wanted.has(path);
    });
    if (this.tracked.size >= REPOSITORIES_KEPT) this.tracked.clear();
    this.tracked.set(top, { key, paths });
    return paths;
  }
}

/** Whether a file of any name would be ignored there, as in `dist`, or in a `.venv` whose own `.gitignore` is `*`. */
function ignoresAllOf({ absolute, relative }: ProjectPath, top: string): boolean {
  if (isDependency(relative)) return true;
  return upwards(absolute)
    .filter((folder) => isInside(folder, top))
    .some((folder) => {
      const rules = [".git/info/exclude", ".gitignore", ".ignore"].map(
        (name) => readTextIfPossible(join(folder, name)) ?? "",
      );
      return ignore({ ignoreCase: false })
        .add(rules.join("\n"))
        .ignores(pathFrom(folder, join(absolute, "any.file")));
    });
}
