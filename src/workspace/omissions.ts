import { byName, foldersOver, isInside } from "../base/paths.js";
import type { ProjectPath } from "../policy/files.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { Walk } from "./ripgrep.js";

export type Reason =
  "ignored" | "link" | "unreadable" | "binary" | "large" | "private" | "hidden" | "filtered" | "encoding" | "language";

/** The paths that a search or a listing left out, by reason. */
export type Omissions = Partial<Record<Reason, string[]>>;

/** What a walk of `folder` passed over. Paths that one of `globs` leads into come first. */
export function omissionsOf(project: Project, folder: ProjectPath, walk: Walk, globs: string[] = []): Omissions {
  const isNamed = (path: string) => Number(globs.some((glob) => glob.includes(`${path}/`)));
  const open = (paths: string[]) =>
    paths
      .filter(
        (path) =>
          !`${path}/`.startsWith(`${PLAN_FOLDER}/`) &&
          ![path, `${path}/`].some((each) => project.files.isPrivate(each)),
      )
      .sort((a, b) => isNamed(b) - isNamed(a) || depthOf(a) - depthOf(b) || byName(a, b));
  // What a link leads to within the folder is found under its own name, unless a glob rules that name out.
  const links = under(folder, project.sensitive.links).filter(
    (link) => globs.length > 0 || !leadsInto(project, link, folder),
  );
  const ignored = new Set(links.length > 0 ? walk.ignored : []);
  return {
    ignored: open(walk.ignored),
    link: open(links.filter((link) => ![link, ...foldersOver(link)].some((path) => ignored.has(path)))),
    unreadable: open(walk.unreadable),
  };
}

export function under({ relative }: ProjectPath, paths: readonly string[]): string[] {
  return paths.filter((path) => relative === "." || path.startsWith(`${relative}/`));
}

function leadsInto({ files }: Project, link: string, folder: ProjectPath): boolean {
  try {
    return isInside(files.resolve(link).absolute, folder.absolute);
  } catch {
    return false;
  }
}

function depthOf(path: string): number {
  return path.split("/").length;
}
