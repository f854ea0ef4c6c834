import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { FilePolicy, type OwnerRules } from "./files.js";
import type { GitFacts } from "./git-facts.js";
import { Masker } from "./masker.js";
import type { Roots } from "./roots.js";
import { type Findings, Survey } from "./survey.js";

/** A folder that has passed the policy, as one call sees it. */
export interface Project {
  readonly root: string;
  /** Names the project's own state in Trestle's home. */
  readonly key: string;
  readonly files: FilePolicy;
  readonly findings: Findings;
  readonly masker: Masker;
  /** The chat that makes the call, if there is one. */
  readonly session?: string;
  /** The project of which this is a worktree. */
  readonly origin?: Project;
  /** The policy of a folder above the project, if it lies inside the caller's roots. */
  policyAt(folder: string): FilePolicy | undefined;
}

const SURVEYS_KEPT = 32;

export class Projects {
  constructor(
    readonly roots: Roots,
    private readonly rules: OwnerRules,
    private readonly git: GitFacts,
    private readonly surveys = new Map<string, Survey>(),
  ) {}

  /** The same projects for a caller that may reach only some of them. */
  within(roots: Roots): Projects {
    return new Projects(roots, this.rules, this.git, this.surveys);
  }

  /** `root` is a real path. */
  async open(root: string, session?: string): Promise<Project> {
    const objection = this.roots.objection(root);
    if (objection) throw objection;
    if (!entryAt(root)?.isDirectory()) {
      throw new TrestleError("not_found", `${root} is not a folder.`, "Name the folder of an existing project.");
    }
    const findings = await this.survey(root).recent(new FilePolicy(root, this.rules));
    return { ...this.assemble(root, findings), session };
  }

  /** The project with findings that are whole and of this moment, as a sandbox needs them. */
  async resurvey(project: Project): Promise<Project> {
    const { masker, session, origin } = project;
    const surveyed = await this.surveyed(project.root, origin);
    return { ...surveyed, session, ...(masker.enabled ? {} : { masker }) };
  }

  worktree(origin: Project, root: string): Promise<Project> {
    return this.surveyed(root, origin);
  }

  private async surveyed(root: string, origin?: Project): Promise<Project> {
    const findings = await this.survey(root).take(new FilePolicy(root, this.rules, undefined, origin?.root));
    return this.assemble(root, origin ? inherited(findings, origin.findings, root) : findings, origin);
  }

  private assemble(root: string, findings: Findings, origin?: Project): Project {
    return {
      root,
      key: origin?.key ?? projectKey(root),
      files: new FilePolicy(root, this.rules, findings.aliases, origin?.root),
      findings,
      masker: (origin?.masker ?? new Masker()).with(findings.secrets),
      origin,
      policyAt: (folder) => (this.roots.contain(folder) ? new FilePolicy(folder, this.rules) : undefined),
    };
  }

  private survey(root: string): Survey {
    const survey = this.surveys.get(root) ?? new Survey(root, this.git);
    this.surveys.delete(root);
    this.surveys.set(root, survey);
    for (const oldest of [...this.surveys.keys()].slice(0, -SURVEYS_KEPT)) this.surveys.delete(oldest);
    return survey;
  }
}

/** A worktree may track what its project does not, so whatever is guarded there is guarded in the copy too. */
function inherited(own: Findings, origin: Findings, root: string): Findings {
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
export function installedPackages({ findings }: Project): string[] {
  const folders = findings.dependencies.map((path) => path.replace(/\/lib\/(?:python[^/]*\/)?site-packages$/i, ""));
  return folders.filter((path) => /(?:^|\/)(?:node_modules|\.?venv)$/.test(path));
}
