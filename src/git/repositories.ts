import { existsSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, isInside, pathFrom, upwards } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { Filters } from "./filters.js";
import { type Git, type GitOptions, listPaths, literal } from "./git.js";

/** The file by which git marks each operation that it has stopped in. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

/** A repository in a project, or the one that a project is a part of. Git always runs at its top. */
export class Repository {
  /** Where the repository lies in the project: "." unless it is a nested one. */
  readonly place: string;
  /** The project's part of the repository: "." unless the project is a subfolder of it. */
  readonly scope: string;

  constructor(
    private readonly git: Git,
    readonly top: string,
    private readonly projectRoot: string,
    /** The content filters that are off while reading, by name. */
    readonly filters: readonly string[],
  ) {
    this.place = isInside(top, projectRoot) ? pathFrom(projectRoot, top) : ".";
    this.scope = isInside(top, projectRoot) ? "." : pathFrom(top, projectRoot);
  }

  /** `filters` lets every content filter run, which only an approved commit may. */
  run(args: readonly string[], options: GitOptions & { filters?: boolean } = {}): Promise<string> {
    const config = [...(options.filters ? [] : this.readingConfig), ...(options.config ?? [])];
    return this.git.run(this.top, args, { ...options, config });
  }

  /** The settings that switch `filters` off. */
  get readingConfig(): string[] {
    const off = ["clean=", "smudge=", "process=", "required=false"];
    return this.filters.flatMap((name) => off.map((setting) => `filter.${name}.${setting}`));
  }

  get gitFolder(): string {
    return gitFolderOf(this.top);
  }

  /** The merge, rebase or the like that is under way. */
  get operation(): string | undefined {
    const { gitFolder } = this;
    return Object.entries(OPERATIONS).find(([file]) => existsSync(join(gitFolder, file)))?.[1];
  }

  /** Its id depends on the repository's hash function. */
  async emptyTree(): Promise<string> {
    return (await this.run(["hash-object", "-t", "tree", "--stdin"], { input: "" })).trim();
  }

  /** Undefined before the first commit. */
  async head(): Promise<string | undefined> {
    return (await this.run(["rev-parse", "--quiet", "--verify", "HEAD"], { alsoFine: [1] })).trim() || undefined;
  }

  /** A path as git prints it, from the project's folder. */
  toProject(path: string): string {
    if (this.scope !== ".") return path.slice(this.scope.length + 1) || ".";
    return this.place === "." ? path : `${this.place}/${path}`;
  }

  fromProject(path: string): string {
    return pathFrom(this.top, join(this.projectRoot, path));
  }

  /** The closing arguments that confine a command to `path`, and in any case to the project. */
  confinedTo(path?: ProjectPath): string[] {
    const within = path && isInside(path.absolute, this.top) ? pathFrom(this.top, path.absolute) : this.scope;
    return within === "." ? ["--"] : ["--", literal(within)];
  }
}

function gitFolderOf(top: string): string {
  const dotGit = join(top, ".git");
  const pointer = /^gitdir: (.*)/.exec(readSmallText(dotGit) ?? "")?.[1];
  return pointer ? resolve(top, pointer) : dotGit;
}

/**
 * An empty `.git` is a sandbox's placeholder, and one that points nowhere is left from a copied submodule. A bare layout,
 * having none, is never a repository to Trestle.
 */
export function isRepositoryTop(folder: string): boolean {
  return existsSync(join(gitFolderOf(folder), "HEAD"));
}

export class Repositories {
  private readonly filters: Filters;

  constructor(private readonly git: Git) {
    this.filters = new Filters(git);
  }

  /** The repository that holds `folder`. One that ignores the whole project, as a home folder's may, does not count. */
  async around(project: Project, folder = project.root): Promise<Repository | undefined> {
    const top = upwards(folder).find(isRepositoryTop);
    if (!top) return undefined;
    const repository = new Repository(this.git, top, project.root, await this.filters.unsafeIn(top, gitFolderOf(top)));
    if (repository.scope === ".") return repository;
    const ignored = await repository.run(["check-ignore", "--", `./${repository.scope}`], { alsoFine: [1, 128] });
    return ignored ? undefined : repository;
  }

  /** Where the repositories below the project's own folder are. */
  nested(project: Project): string[] {
    const places = project.findings.repositories.map((gitFolder) => posix.dirname(gitFolder));
    return places.filter((place) => place !== "." && isRepositoryTop(join(project.root, place))).sort(byName);
  }

  /** The repository that a call means: the one it names, else the one that holds `path`, else the project's. */
  async pick(project: Project, repo?: ProjectPath, path?: ProjectPath): Promise<Repository> {
    const named = repo?.relative === "." ? undefined : repo;
    if (named && path && path.relative !== "." && !isInside(path.absolute, named.absolute)) {
      const next = `Paths start at the project's folder, as in ${named.relative}/${path.relative}.`;
      throw new TrestleError("invalid_arguments", `${path.relative} is not in ${named.relative}.`, next);
    }
    const found = await this.around(project, (named ?? path)?.absolute);
    if (found && (!named || found.top === named.absolute)) return found;
    const nested = this.nested(project);
    throw new TrestleError(
      "no_repository",
      named ? `${named.relative} is not the top of a git repository.` : "The project is not a git repository.",
      nested.length > 0
        ? `Set repo to one of: ${listPaths(nested, 80)}.`
        : 'Checkpoints work without one: git_diff with since: "start" shows what has changed.',
    );
  }
}
