import { join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { foldersOver } from "../base/paths.js";
import { asRecords, literal, records } from "../git/git.js";
import { isRepositoryTop, type Repositories } from "../git/repositories.js";
import type { Project } from "../policy/project.js";
import type { Shadow } from "./shadow.js";

/** Git compares each path with each pathspec, so with more folders than this it is quicker to list everything. */
const MOST_PATHSPECS = 50;

/** Asks git what it ignores in a project. Each nested repository has rules of its own; a "place" is the folder of one. */
export class IgnoreRules {
  private readonly tops = new Map<string, boolean>();

  constructor(
    private readonly project: Project,
    private readonly shadow: Shadow,
    private readonly repositories: Repositories,
  ) {}

  isPlace(folder: string): boolean {
    const isTop = this.tops.get(folder) ?? isRepositoryTop(join(this.project.root, folder));
    this.tops.set(folder, isTop);
    return isTop;
  }

  /** The files under `folders` that git tracks or would offer to add. A nested repository is one entry. */
  async listedIn(folders: readonly string[]): Promise<string[]> {
    const lists = this.byPlace(folders).map(([place, some]) =>
      this.list(place, ["--cached"], some.length > MOST_PATHSPECS ? [] : some),
    );
    return (await Promise.all(lists)).flat().map(withoutSlash);
  }

  /** The ignored files and folders of the project, and of the nested repositories at `places`. */
  async ignoredEntries(places: readonly string[] = []): Promise<string[]> {
    const lists = await Promise.all([".", ...places].map((place) => this.list(place, ["--ignored", "--directory"])));
    // Git also lists a folder that is not ignored, if all that it holds is. Its contents then follow it.
    return lists.flatMap((list) =>
      list
        .filter((path, index) => path !== "." && !(path.endsWith("/") && list[index + 1]?.startsWith(path)))
        .map(withoutSlash),
    );
  }

  /** Those of `paths` that git ignores, whether or not they exist. */
  async ignoredAmong(paths: readonly string[]): Promise<Set<string>> {
    const { project, shadow } = this;
    const check = async ([place, some]: [string, string[]]) => {
      const repository = await this.repositories.trusted(project, join(project.root, place));
      const args = ["check-ignore", "-z", "--stdin", "--no-index"];
      // The dot keeps a leading colon from being read as a pathspec's magic.
      const spelled = some.map((path) => `./${repository?.fromProject(path) ?? path}`);
      // Git stops with 128 at a path that now lies behind a link.
      const options = { input: asRecords(spelled), alsoFine: [1, 128] };
      const matched = new Set(
        records(await (repository?.run(args, options) ?? shadow.run(project.root, args, options))),
      );
      const ignored = some.filter((_, index) => matched.has(spelled[index] ?? ""));
      // With the index, check-ignore would search all of it for each path.
      const specs = ignored.length > MOST_PATHSPECS ? [] : ignored;
      const tracked = new Set(ignored.length > 0 && repository ? await this.list(place, ["--cached"], specs) : []);
      return ignored.filter((path) => !tracked.has(path));
    };
    return new Set((await Promise.all(this.byPlace(paths).map(check))).flat());
  }

  private byPlace(paths: readonly string[]): [string, string[]][] {
    const groups = new Map<string, string[]>();
    for (const path of paths) {
      const place = foldersOver(path).find((folder) => this.isPlace(folder)) ?? ".";
      if (!groups.get(place)?.push(path)) groups.set(place, [path]);
    }
    return [...groups];
  }

  private async list(place: string, flags: string[], within: readonly string[] = []): Promise<string[]> {
    const args = ["ls-files", "-z", "--others", "--exclude-standard", ...flags];
    const folder = join(this.project.root, place);
    const repository = await this.repositories.trusted(this.project, folder);
    if (repository) {
      const specs = within.map((path) => literal(repository.fromProject(path)));
      const listing = repository.run([...args, ...(specs.length > 0 ? ["--", ...specs] : repository.confinedTo())]);
      const listed = await listing.catch((error) => {
        // A damaged index or another user's repository must not stop every command. It is read as a plain folder.
        if (asTrestleError(error).code !== "git_failed") throw error;
      });
      if (listed !== undefined) return records(listed).map((path) => repository.toProject(path));
    }
    const env = { GIT_INDEX_FILE: join(this.shadow.folder, "no-index") };
    const prefix = place === "." ? "" : `${place}/`;
    const specs = within.map((path) => literal(path.slice(prefix.length)));
    return records(await this.shadow.run(folder, [...args, "--", ...specs], { env })).map((path) => prefix + path);
  }
}

function withoutSlash(path: string): string {
  return path.replace(/\/$/, "");
}
