// Which files of a project a snapshot holds: those that git would list, in each of the project's repositories.

import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { realEntries } from "../base/files.js";
import { byName, foldersOver } from "../base/paths.js";
import { asRecords, literal, records } from "../git/git.js";
import { isRepositoryTop, type Repositories, type Repository } from "../git/repositories.js";
import type { Project } from "../policy/project.js";
import type { Shadow } from "./shadow.js";
import type { SortedPaths } from "./sorted-paths.js";

/** A repository in an ignored folder is the user's work if it lies this near the top. Deeper, it is a dependency. */
const OWN_DEPTH = 2;
const UNTRACKED = ["ls-files", "-z", "--others", "--exclude-standard"];

/** A folder with ignore rules of its own: the project's, or a nested repository's. */
export interface Part {
  place: string;
  /** None for a plain folder, and for a repository that git refuses to read. */
  repository?: Repository;
  /** Folders that git lists as one entry, and that are no repository: mostly submodules that are not checked out. */
  hollow: string[];
}

export class Lister {
  constructor(
    private readonly project: Project,
    private readonly shadow: Shadow,
    private readonly repositories: Repositories,
  ) {}

  /** The parts of the project, and those of their files that are not among `known`. */
  async files(known: Promise<SortedPaths>): Promise<{ parts: Part[]; paths: string[] }> {
    const { project } = this;
    const look = realEntries(project.root);
    const places = new Set([".", ...this.repositories.nested(project).filter(isNearTop)]);
    const parts: Part[] = [];
    const paths: string[] = [];
    const visit = async (place: string) => {
      const [{ part, listed }, skipped] = await Promise.all([this.open(place), known]);
      parts.push(part);
      const nested: string[] = [];
      for (const entry of listed) {
        if (skipped.has(entry)) continue;
        // Git lists a nested repository as one entry: a submodule by its name, any other with a slash.
        const path = entry.replace(/\/$/, "");
        if (places.has(path)) continue;
        if (!look(path)?.isDirectory() || project.files.isPrivate(`${path}/`)) paths.push(path);
        else (isRepositoryTop(join(project.root, path)) ? nested : part.hollow).push(path);
      }
      for (const path of nested) places.add(path);
      await Promise.all(nested.map(visit));
    };
    await Promise.all([...places].map(visit));
    return { parts: parts.sort((a, b) => byName(a.place, b.place)), paths };
  }

  /** What exists and is not looked into: ignored files and folders, and submodules that are not checked out. */
  async ignored(parts: readonly Part[]): Promise<string[]> {
    const lists = await Promise.all(
      parts.flatMap((part) => [this.list(part, ["--ignored", "--directory"]), hollowSubmodules(part)]),
    );
    // Git also lists a folder that is not ignored, if all that it holds is. Its contents then follow it.
    return lists.flatMap((list) =>
      list
        .filter((path, index) => path !== "." && !(path.endsWith("/") && list[index + 1]?.startsWith(path)))
        .map((path) => path.replace(/\/$/, "")),
    );
  }

  /** Those of `paths` that a snapshot would not list, whether or not they exist. In doubt, a path counts. */
  async unlisted(paths: readonly string[]): Promise<string[]> {
    const { project, shadow } = this;
    const byPlace = new Map<string, string[]>();
    for (const path of paths) {
      const place = foldersOver(path).find((folder) => isRepositoryTop(join(project.root, folder))) ?? ".";
      const some = byPlace.get(place) ?? [];
      some.push(path);
      byPlace.set(place, some);
    }
    const check = async ([place, some]: [string, string[]]) => {
      if (!isNearTop(place)) return some;
      const repository = await this.repositories.around(project, join(project.root, place));
      const args = ["check-ignore", "-z", "--stdin"];
      // The dot keeps a leading colon from being read as a pathspec's magic.
      const spelled = some.map((path) => `./${repository?.fromProject(path) ?? path}`);
      const options = { input: asRecords(spelled), alsoFine: [1] };
      const answer = repository?.run(args, options) ?? shadow.run(project.root, [...args, "--no-index"], options);
      const ignored = new Set(await answer.then(records, () => spelled));
      return some.filter((_, index) => ignored.has(spelled[index] ?? ""));
    };
    return (await Promise.all([...byPlace].map(check))).flat();
  }

  private async open(place: string): Promise<{ part: Part; listed: string[] }> {
    const listAll = async (part: Part) => ({ part, listed: await this.list(part, ["--cached"]) });
    const repository = await this.repositories.around(this.project, join(this.project.root, place));
    return listAll({ place, repository, hollow: [] }).catch((error) => {
      // A damaged index or another user's repository must not stop every edit.
      if (repository && error instanceof TrestleError && error.code === "git_failed")
        return listAll({ place, hollow: [] });
      throw error;
    });
  }

  private async list({ place, repository }: Part, flags: string[]): Promise<string[]> {
    if (repository) {
      const listed = records(await repository.run([...UNTRACKED, ...flags, ...repository.confinedTo()]));
      return listed.map((path) => repository.toProject(path));
    }
    const env = { GIT_INDEX_FILE: join(this.shadow.folder, "no-index") };
    const listed = records(await this.shadow.run(join(this.project.root, place), [...UNTRACKED, ...flags], { env }));
    return place === "." ? listed : listed.map((path) => `${place}/${path}`);
  }
}

async function hollowSubmodules({ repository, hollow }: Part): Promise<string[]> {
  if (!repository || hollow.length === 0) return [];
  const paths = hollow.map((path) => literal(repository.fromProject(path)));
  return records(await repository.run(["ls-files", "-z", "--stage", "--", ...paths]))
    .filter((entry) => entry.startsWith("160000"))
    .map((entry) => repository.toProject(entry.slice(entry.indexOf("\t") + 1)));
}

function isNearTop(place: string): boolean {
  return place.split("/").length <= OWN_DEPTH;
}
