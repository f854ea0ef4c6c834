import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { FilePolicy, type OwnerRules } from "./files.js";
import type { GitFacts } from "./git-facts.js";
import { Masker } from "./masker.js";
import { PathScanner, type SensitivePaths } from "./path-scanner.js";
import type { PrivateLinks } from "./private-links.js";
import type { Roots } from "./roots.js";

/** A folder that has passed the policy, as one call sees it. */
export interface Project {
  readonly root: string;
  /** Names the project's own state in Trestle's home. */
  readonly key: string;
  readonly files: FilePolicy;
  readonly sensitive: SensitivePaths;
  readonly masker: Masker;
  /** The chat that makes the call, if there is one. */
  readonly session?: string;
  /** The project of which this is a worktree. */
  readonly origin?: Project;
  /** The policy of a folder above the project, if it lies inside the caller's roots. */
  policyAt(folder: string): FilePolicy | undefined;
}

type Scan = "take" | "takeNames";

const SCANNERS_KEPT = 32;

export class Projects {
  constructor(
    readonly roots: Roots,
    private readonly rules: OwnerRules,
    private readonly git: GitFacts,
    private readonly privateLinks?: PrivateLinks,
    private readonly scanners = new Map<string, PathScanner>(),
  ) {}

  /** The same projects for a caller that may reach only some of them. */
  within(roots: Roots): Projects {
    return new Projects(roots, this.rules, this.git, this.privateLinks, this.scanners);
  }

  /** `root` is a real path. */
  async open(root: string, session?: string): Promise<Project> {
    const objection = this.roots.objection(root);
    if (objection) throw objection;
    if (!entryAt(root)?.isDirectory()) {
      throw new TrestleError("not_found", `${root} is not a folder.`, "Name the folder of an existing project.");
    }
    const sensitive = await this.scan(root).recent(new FilePolicy(root, this.rules));
    return { ...this.assemble(root, sensitive), session };
  }

  /** The project with a scan that is whole and of this moment, as a sandbox needs it. `takeNames` is for finding new protected files. */
  async rescan(project: Project, how: Scan = "take"): Promise<Project> {
    const { masker, session, origin } = project;
    const scanned = await this.scanned(project.root, origin, how);
    return { ...scanned, session, ...(masker.enabled ? {} : { masker }) };
  }

  worktree(origin: Project, root: string): Promise<Project> {
    return this.scanned(root, origin);
  }

  private async scanned(root: string, origin?: Project, how: Scan = "take"): Promise<Project> {
    const sensitive = await this.scan(root)[how](new FilePolicy(root, this.rules, undefined, origin?.root));
    return this.assemble(root, origin ? inherited(sensitive, origin.sensitive, root) : sensitive, origin);
  }

  private assemble(root: string, sensitive: SensitivePaths, origin?: Project): Project {
    return {
      root,
      key: origin?.key ?? projectKey(root),
      files: new FilePolicy(root, this.rules, sensitive.aliases, origin?.root),
      sensitive,
      masker: (origin?.masker ?? new Masker()).with(sensitive.secrets),
      origin,
      policyAt: (folder) => (this.roots.contain(folder) ? new FilePolicy(folder, this.rules) : undefined),
    };
  }

  private scan(root: string): PathScanner {
    const scan = this.scanners.get(root) ?? new PathScanner(root, this.git, this.privateLinks);
    this.scanners.delete(root);
    this.scanners.set(root, scan);
    for (const oldest of [...this.scanners.keys()].slice(0, -SCANNERS_KEPT)) this.scanners.delete(oldest);
    return scan;
  }
}

/** A worktree may track what its project does not, so whatever is guarded there is guarded in the copy too. */
function inherited(own: SensitivePaths, origin: SensitivePaths, root: string): SensitivePaths {
  const both = (mine: readonly string[], theirs: readonly string[]) => [...new Set([...mine, ...theirs])];
  const present = (paths: readonly string[]) => paths.filter((path) => entryAt(join(root, path)));
  const aliases = {
    private: both(own.aliases.private, present(origin.aliases.private)),
    protected: both(own.aliases.protected, origin.aliases.protected),
    public: own.aliases.public,
  };
  return { ...own, aliases, masked: both(own.masked, present(origin.masked)), version: own.version + origin.version };
}

export function projectKey(root: string): string {
  return digest(root).slice(0, 16);
}

/** A project's `node_modules` folders and virtual environments. */
export function installedPackages({ sensitive }: Project): string[] {
  const folders = sensitive.dependencies.map((path) => path.replace(/\/lib\/(?:python[^/]*\/)?site-packages$/i, ""));
  return folders.filter((path) => /(?:^|\/)(?:node_modules|\.?venv)$/.test(path));
}
