import { TrestleError } from "../base/errors.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import type { Services } from "../tools/services.js";
import type { Tool } from "../tools/tool.js";
import { locateProject } from "../workspace/finder.js";
import type { Session } from "../workspace/sessions.js";
import type { Arguments } from "./arguments.js";
import type { Caller } from "./caller.js";
import { hostProject } from "./host-project.js";
import type { Profile } from "./profiles.js";

/** The projects that one call may reach, and the one that it works on. */
export class CallScope {
  readonly roots: Roots;
  session?: Session;
  project?: Project;
  /** A resumed call stays in the project that the owner was asked about, wherever the host works by now. */
  resumedIn?: string;

  constructor(
    private readonly services: Pick<Services, "roots" | "projects">,
    private readonly caller: Caller,
  ) {
    this.roots = caller.roots ?? services.roots;
  }

  /** Opens the project that the session or the arguments name, if the call has one. */
  async open({ projectFrom }: Profile, tool: Tool, args: Arguments): Promise<Project | undefined> {
    const { session, roots } = this;
    if (session) return this.reach(session.project);
    if (tool.needs !== "project") return undefined;
    const named = args[projectFrom]?.toString();
    if (this.resumedIn || projectFrom === "working_dir") return this.reach(this.hostProject(named));
    return this.reach(locateProject(roots, named ?? roots.folders[0] ?? ""));
  }

  hostProject(named?: string): string {
    return this.resumedIn ?? hostProject(this.roots, this.caller.host ?? {}, named);
  }

  mayReach(root: string): boolean {
    return this.session ? root === this.session.project : this.roots.contain(root);
  }

  /** The result is then masked and recorded as that project's. */
  async reach(root: string): Promise<Project> {
    if (this.session && !this.mayReach(root)) {
      throw new TrestleError("outside_project", "That belongs to another project.", "Use it from there.");
    }
    this.project = await this.services.projects.within(this.roots).open(root, this.session?.id);
    return this.project;
  }
}
