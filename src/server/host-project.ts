// Which project a coding agent means. It has no session, and a wrong guess would be a write in the wrong place.

import { existsSync, readdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import { byName, isInside, realPath, upwards } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { cleaned } from "../base/typed-paths.js";
import { listSome } from "../base/wording.js";
import { isRepositoryTop } from "../git/repositories.js";
import { isDependency } from "../policy/names.js";
import type { Roots } from "../policy/roots.js";
import { locateProject } from "../workspace/finder.js";

const MANIFESTS =
  "package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml build.gradle build.gradle.kts Gemfile composer.json CMakeLists.txt Makefile";

/** What the host has said of where it works. */
export interface HostPlace {
  /** Its MCP roots. */
  roots?: string[];
  /** `CLAUDE_PROJECT_DIR`. */
  projectDir?: string;
  /** Where it started the server. */
  cwd?: string;
}

/** The real path of the project that `workingDir` names, or else of the one that the host works in. */
export function hostProject(roots: Roots, host: HostPlace, workingDir?: string): string {
  const open = hostFolders(roots, host);
  if (workingDir !== undefined) return namedProject(roots, open, workingDir);
  const [only] = open;
  if (only && open.length === 1 && projectsIn(roots, only).length === 0) return only;
  const candidates = open.flatMap((folder) => {
    const inside = projectsIn(roots, folder);
    return inside.length > 0 ? inside : folder;
  });
  throw notOneProject(listSome(open, 5), candidates);
}

function namedProject(roots: Roots, open: string[], given: string): string {
  const typed = expandHome(cleaned(given));
  // A relative path starts where the host works. Failing that, it is a project's name under a root.
  const nearby = isAbsolute(typed)
    ? []
    : open.map((folder) => resolve(folder, typed)).filter((path) => existsSync(path));
  if (nearby.length > 1) throw notOneProject(`"${typed}"`, nearby);
  const folder = nearby[0] ? realPath(nearby[0]) : locateProject(roots, given);
  const repositories = roots.folders.includes(folder) ? projectsIn(roots, folder).filter(isRepositoryTop) : [];
  if (repositories.length > 1) throw notOneProject(folder, repositories);
  return folder;
}

function hostFolders(roots: Roots, { roots: declared = [], projectDir, cwd }: HostPlace): string[] {
  const main = projectDir && realPath(projectDir);
  const open = [...new Set(declared.map((folder) => realPath(folder)))];
  // Claude Code's roots also hold the folders that the user has added to its project.
  if (open.length > 0 && !(main && open.includes(main))) return open;
  if (main) return [main];
  const start = cwd && realPath(cwd);
  // A desktop app starts its servers in a folder such as / or the home, which says nothing about the project.
  const isAboveRoots = start && !roots.contain(start) && roots.folders.some((root) => isInside(root, start));
  return start && !isAboveRoots && !roots.only(start).objection(start) ? [start] : [...roots.folders];
}

/** The projects a few levels under `folder`, unless it is a project itself or a part of one. */
function projectsIn(roots: Roots, folder: string): string[] {
  if (!roots.contain(folder) || upwards(folder).some((above) => roots.contain(above) && isRepositoryTop(above)))
    return [];
  const hasManifest = (path: string) => MANIFESTS.split(" ").some((name) => existsSync(join(path, name)));
  const isProject = hasManifest(folder)
    ? isRepositoryTop
    : (path: string) => isRepositoryTop(path) || hasManifest(path);
  const under = (parent: string, levels: number): string[] =>
    levels === 0 ? [] : subfolders(parent).flatMap((child) => (isProject(child) ? child : under(child, levels - 1)));
  // Clones are often kept as src/HOST/OWNER/NAME. A repository that deep in a project is one of its dependencies.
  return under(folder, hasManifest(folder) ? 2 : 4)
    .filter((path) => !roots.objection(path))
    .sort(byName);
}

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !entry.name.startsWith(".") && !isDependency(entry.name))
      .map(({ name }) => join(folder, name));
  } catch {
    // A folder that cannot be read holds nothing to work on.
    return [];
  }
}

function notOneProject(place: string, candidates: string[]): TrestleError {
  const cause = `Nothing was done: ${place} is not one project. The candidates: ${listSome(candidates, 30)}.`;
  return new TrestleError("invalid_project", cause, "Send the call again with one of them as working_dir.");
}
