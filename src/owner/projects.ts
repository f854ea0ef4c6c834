import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import type { Arguments } from "../server/arguments.js";
import { type Caller, localCaller } from "../server/caller.js";
import { callTool, type Result } from "../server/pipeline.js";
import { PROFILE_BY_NAME, toolOf } from "../server/profiles.js";
import type { Services } from "../tools/services.js";

/** The console also shows the work of stdio servers, whose projects may lie outside this server's roots. */
function rootsFor({ roots }: Services, project: string): Roots {
  if (entryAt(project)?.isDirectory()) return roots.only(project);
  throw new TrestleError("not_found", `${project} no longer exists.`, "If it was moved, move it back to see this.");
}

export function openProject(services: Services, project: string): Promise<Project> {
  return services.projects.within(rootsFor(services, project)).open(project);
}

/** Calls a tool of profile delegate for the owner, on work in `project`. */
export function callInProject(
  services: Services,
  project: string,
  tool: string,
  args: Arguments,
  caller?: Partial<Caller>,
): Promise<Result> {
  const { delegate } = PROFILE_BY_NAME;
  return callTool(
    services,
    delegate,
    toolOf(delegate, tool),
    args,
    localCaller({ ...caller, roots: rootsFor(services, project) }),
  );
}
