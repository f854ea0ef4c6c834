import { homedir } from "node:os";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { attach, entryAt, isInside, overlaps, realPath, upwards } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { isInternalName } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { coveredPaths } from "../sandbox/guards.js";
import type { CommandRequest } from "./assess.js";

/** The real paths that a call's `readable` opens, which are what the owner is shown. */
export function resolveReadable(
  project: Project,
  { readable = [], cwd }: CommandRequest,
  privatePlaces: readonly string[],
): string[] {
  const resolved = readable.flatMap((typed) => {
    const refuse = (cause: string) =>
      new TrestleError(
        "refused",
        `${typed} cannot be opened: ${cause}.`,
        "Name the folder or file that the command needs.",
      );
    if (typed.includes("\0")) throw refuse("it has a NUL character");
    const places = [project.root, cwd].map((folder) => realPath(attach(folder, expandHome(typed))));
    const path = places.find(entryAt);
    if (!path) throw new TrestleError("not_found", `There is nothing at ${typed}.`, "Correct readable.");
    if (isInternalName(path)) throw refuse("commands get a view of git in its place");
    if (isInside(path, project.root)) {
      // A private folder is opened whole. The rest of the project is open anyway.
      const covered = coveredPaths(project).map((each) => join(project.root, each));
      return upwards(path).findLast((above) => covered.includes(above)) ?? [];
    }
    if (isInside(realPath(homedir()), path)) throw refuse("it holds the whole home folder");
    if (privatePlaces.some((place) => overlaps(path, place))) throw refuse("Trestle's or Codex's own files are there");
    if (/^\/(?:proc|dev|run)(?:\/|$)/.test(path) && !path.startsWith("/run/media/"))
      throw refuse("it leads to other programs");
    return path;
  });
  return [...new Set(resolved)];
}
