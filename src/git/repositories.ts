import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { askUser, type NextStep, TrestleError } from "../base/errors.js";
import { byName, isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project, Projects } from "../policy/project.js";
import { isPlainRepository } from "../sandbox/plain-repository.js";
import { type GitSetting, gitFolderOf, isRepositoryTop } from "./config.js";
import { unsafeFilters } from "./filters.js";
import { asRecords, type Git, type GitOptions, listPaths, literal, records } from "./git.js";

/** The file by which git marks each operation that it has stopped in. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

/** Why git must not work on the repository in this folder, if it must not. */
type Objection = (top: string) => Promise<TrestleError | undefined>;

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
    private readonly objection: Objection,
  ) {
    this.place = isInside(top, projectRoot) ? pathFrom(projectRoot, top) : ".";
    this.scope = isInside(top, projectRoot) ? "." : pathFrom(top, projectRoot);
  }

  /** Throws if a command may have the last word on its settings, by which git would run that command's code. */
  async requireTrusted(): Promise<void> {
    const error = await this.objection(this.top);
    if (error) throw error;
  }

  async isTrusted(): Promise<boolean> {
    return !(await this.objection(this.top));
  }

  /** `filters` lets every content filter run, which only an approval that names them may. */
  run(args: readonly string[], options: GitOptions & { filters?: boolean } = {}): Promise<string> {
    const config = [...(options.filters ? [] : this.readingConfig), ...(options.config ?? [])];
    return this.git.run(this.top, args, { ...options, config });
  }

  /** The settings that switch `filters` off. */
  get readingConfig(): string[] {
    const off = ["clean=", "smudge=", "process=", "required=false"];
    return this.filters.flatMap((name) => off.map((setting) => `filter.${name}.${setting}`));
  }

  /** The hooks that git would run on these events, in words. */
  hooks(events: readonly string[]): Promise<string[]> {
    return this.git.hooks(this.top, events);
  }

  async settings(): Promise<GitSetting[]> {
    return (await this.git.config(this.top)).settings;
  }

  /** The value in force. Git spells the first and the last part of a key in lower case. */
  async setting(key: string): Promise<string | undefined> {
    return (await this.settings()).findLast((setting) => setting.key === key)?.value;
  }

  /** The values that `.gitattributes` gives an attribute on any of these paths. */
  async attributeValues(attribute: string, paths: readonly string[]): Promise<Set<string>> {
    const output = await this.run(["check-attr", "-z", "--stdin", attribute], { input: asRecords(paths) });
    return new Set(records(output).filter((_, index) => index % 3 === 2));
  }

  /** Undefined while HEAD is detached. */
  async branch(): Promise<string | undefined> {
    return (await this.run(["branch", "--show-current"])).trim() || undefined;
  }

  /** The full names of the refs that `git for-each-ref` finds with these arguments. */
  async refs(...args: string[]): Promise<string[]> {
    return splitLines(await this.run(["for-each-ref", "--format=%(refname)", ...args]));
  }

  /** The paths that `git diff` finds changed with these arguments, from the repository's top. */
  async changedPaths(...args: string[]): Promise<string[]> {
    const flags = ["--name-only", "-z", "--no-relative", "--no-renames", "--ignore-submodules=dirty"];
    return [
      ...new Set(records(await this.run(["diff", ...flags, ...args], { config: ["diff.autoRefreshIndex=false"] }))),
    ];
  }

  /** Whether a path from the repository's top lies in the project. */
  isInProject(path: string): boolean {
    return this.scope === "." || path.startsWith(`${this.scope}/`);
  }

  /** The submodules that are checked out within the project, each to be run under its own settings. */
  async submodules(): Promise<Repository[]> {
    if (!existsSync(join(this.top, ".gitmodules"))) return [];
    const entries = records(await this.run(["ls-files", "-z", "--stage", ...this.confinedTo()]));
    const tops = entries
      .filter((entry) => entry.startsWith("160000"))
      .map((entry) => join(this.top, entry.slice(entry.indexOf("\t") + 1)));
    const present = [...new Set(tops)].filter((top) => realPath(top) === top && isRepositoryTop(top));
    const objections = await Promise.all(present.map(this.objection));
    const trusted = present.filter((_, index) => !objections[index]);
    return Promise.all(trusted.map((top) => openRepository(this.git, top, this.projectRoot, this.objection)));
  }

  /** The `repo` of a call that means this repository. */
  get argument(): string | undefined {
    return this.place === "." ? undefined : this.place;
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

async function openRepository(git: Git, top: string, projectRoot: string, objection: Objection): Promise<Repository> {
  return new Repository(git, top, projectRoot, unsafeFilters(await git.config(top), gitFolderOf(top)), objection);
}

/**
 * A command can make a `vendor` folder pass for Composer's for a while, and so keep scans out of it. A repository there
 * counts only if its settings can run nothing, or lie in the owner's git folder as a submodule's do.
 */
function mayBePlanted(root: string, place: string): boolean {
  if (!place.split("/").includes("vendor")) return false;
  const [top, outer] = [join(root, place), upwards(root).find(isRepositoryTop)];
  const isSubmodule = outer && isInside(realPath(gitFolderOf(top)), join(realPath(gitFolderOf(outer)), "modules"));
  return !isSubmodule && !isPlainRepository(join(top, ".git"));
}

export { isRepositoryTop };

export class Repositories {
  /** `isExposed` says whether a running command can write the repository in a folder. */
  constructor(
    private readonly git: Git,
    private readonly projects: Projects,
    private readonly isExposed: (top: string) => boolean,
  ) {}

  private open(project: Project, folder: string): Promise<Repository> {
    const { root } = project;
    return openRepository(this.git, folder, root, async (top) => {
      const place = pathFrom(root, top);
      const isFound = ({ sensitive }: Project) => sensitive.repositories.includes(`${place}/.git`);
      // The sandbox guards and checks only the repositories that a scan finds, and no scan enters installed packages.
      const isGuarded = async () =>
        (isFound(project) || isFound(await this.projects.rescan(project))) && !mayBePlanted(root, place);
      if (top !== root && isInside(top, root) && !(await isGuarded())) {
        const cause = `The repository in ${place} is not guarded, so a command could have written its settings.`;
        return new TrestleError("refused", cause, askUser("run git there."));
      }
      if (!this.isExposed(top)) return undefined;
      const cause = "The repository appeared while commands were running, and they could change its settings.";
      return new TrestleError("busy", cause, {
        model: "End them with job_cancel and send this again. They can be restarted.",
        owner: "Cancel those jobs, then try again.",
      });
    });
  }

  /** The repository that holds `folder`. One that ignores the whole project, as a home folder's may, does not count. */
  async around(project: Project, folder = project.root): Promise<Repository | undefined> {
    const top = upwards(folder).find(isRepositoryTop);
    if (!top) return undefined;
    const repository = await this.open(project, top);
    if (repository.scope === ".") return repository;
    const ignored = await repository.run(["check-ignore", "--", `./${repository.scope}`], { alsoFine: [1, 128] });
    return ignored ? undefined : repository;
  }

  /** `around`, for callers that can take a repository for a plain folder if git must not work on it. */
  async trusted(project: Project, folder?: string): Promise<Repository | undefined> {
    const repository = await this.around(project, folder);
    return (await repository?.isTrusted()) ? repository : undefined;
  }

  async create(project: Project, folder: string, branch?: string): Promise<Repository> {
    await this.git.run(folder, ["init", "--quiet", ...(branch ? [`--initial-branch=${branch}`] : [])]);
    return this.open(project, folder);
  }

  /** Where the repositories below the project's own folder are. */
  nested(project: Project): string[] {
    const places = project.sensitive.repositories.map((gitFolder) => posix.dirname(gitFolder));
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
    if (found && (!named || found.top === named.absolute)) {
      await found.requireTrusted();
      return found;
    }
    const cause = named
      ? `${named.relative} is not the top of a git repository.`
      : "The project is not a git repository.";
    throw new TrestleError("no_repository", cause, this.adviceFor(project, found));
  }

  /** `around` is the repository that holds a folder which the call took for one. */
  private adviceFor(project: Project, around?: Repository): NextStep {
    const nested = this.nested(project);
    const others = `repo to one of: ${listPaths(nested, 80)}.`;
    if (around?.place === ".") return nested.length > 0 ? `Leave out repo, or set ${others}` : "Leave out repo.";
    if (nested.length > 0) return `Set ${others}`;
    // Only a chat has these tools.
    const inChat =
      'git_diff with since: "start" shows what has changed without one. git_change with action: "init" makes one.';
    return project.session
      ? { model: inChat, owner: "git init makes one." }
      : askUser("run git init.", "Work without git");
  }
}
