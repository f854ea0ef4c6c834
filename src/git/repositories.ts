import { existsSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import { listSome } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Git, type GitOptions, literal, records } from "./git.js";

/** Content filters that take no code from the work tree. Any other might, so it is off while Trestle only reads. */
const KNOWN_FILTER = /^"?(?:\/\S*\/)?git-(?:lfs|crypt)"? /;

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

  run(args: readonly string[], options: GitOptions = {}): Promise<string> {
    return this.git.run(this.top, args, { config: this.readingConfig, ...options });
  }

  /** The settings that switch `filters` off. */
  get readingConfig(): string[] {
    const off = ["clean=", "smudge=", "process=", "required=false"];
    return this.filters.flatMap((name) => off.map((setting) => `filter.${name}.${setting}`));
  }

  get gitFolder(): string {
    const dotGit = join(this.top, ".git");
    const pointer = /^gitdir: (.*)/.exec(readSmallText(dotGit) ?? "")?.[1];
    return pointer ? resolve(this.top, pointer) : dotGit;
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

/** An empty `.git` is a sandbox's placeholder, and a bare layout without one is never a repository to Trestle. */
export function isRepositoryTop(folder: string): boolean {
  return existsSync(join(folder, ".git", "HEAD")) || Boolean(entryAt(join(folder, ".git"))?.isFile());
}

export class Repositories {
  private readonly filters = new Map<string, { stamp: string; names: string[] }>();

  constructor(private readonly git: Git) {}

  /** The repository that holds `folder`. One that ignores the whole project, as a home folder's may, does not count. */
  async around(project: Project, folder = project.root): Promise<Repository | undefined> {
    const top = upwards(folder).find(isRepositoryTop);
    if (!top) return undefined;
    const repository = new Repository(this.git, top, project.root, await this.filtersOf(top));
    if (repository.scope === ".") return repository;
    const ignored = await repository.run(["check-ignore", "--", `./${repository.scope}`], { alsoFine: [1] });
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
    const found = await this.around(project, (named ?? path)?.absolute);
    if (found && (!named || found.top === named.absolute)) return found;
    const nested = this.nested(project);
    throw new TrestleError(
      "no_repository",
      named ? `${named.relative} is not the top of a git repository.` : "The project is not a git repository.",
      nested.length > 0
        ? `Set repo to one of: ${listSome(nested, 80)}.`
        : 'Checkpoints work without one: git_diff with since: "start" shows what has changed.',
    );
  }

  private async filtersOf(top: string): Promise<string[]> {
    // The owner's global settings are read again each minute, the repository's own as soon as they change.
    const stamp = [entryAt(join(top, ".git", "config"))?.ctimeMs, Math.floor(Date.now() / 60_000)].join();
    const known = this.filters.get(top);
    if (known?.stamp === stamp) return known.names;
    const query = ["config", "-z", "--get-regexp", "^filter\\..*\\.(clean|smudge|process)$"];
    const names = records(await this.git.run(top, query, { alsoFine: [1] })).flatMap((record) => {
      const [, name = "", command = ""] = /^filter\.(.*)\.\w+\n(.*)/.exec(record) ?? [];
      return KNOWN_FILTER.test(command) ? [] : name;
    });
    this.filters.set(top, { stamp, names: [...new Set(names)] });
    return [...new Set(names)];
  }
}
