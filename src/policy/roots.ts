import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt, isInside, pathFrom, realPath, toPosix } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { listSome } from "../base/wording.js";
import { fold, isInternalName, isProtectedName, isSecretName } from "./names.js";

/** The folders under which projects may lie. */
export class Roots {
  readonly folders: readonly string[];

  constructor(
    folders: readonly string[],
    private readonly privatePlaces: readonly string[],
  ) {
    this.folders = [...new Set(folders.map((folder) => realPath(folder)))];
    const missing = this.folders.find((folder) => !entryAt(folder)?.isDirectory());
    if (missing) {
      throw new TrestleError(
        "invalid_settings",
        `The root ${missing} is not a folder.`,
        "Name an existing folder on the command line, or under roots in the settings.",
      );
    }
  }

  /** What these roots have in common with `folders`, which need not exist any more. */
  narrowedTo(folders: readonly string[]): Roots {
    const common = [
      ...folders.filter(
        (folder) => this.contain(folder) && entryAt(folder)?.isDirectory() && realPath(folder) === folder,
      ),
      ...this.folders.filter((root) => folders.some((folder) => isInside(root, folder))),
    ];
    return new Roots(common, this.privatePlaces);
  }

  /** For the owner, who may reach any folder that can be a project. */
  only(folder: string): Roots {
    return new Roots([folder], this.privatePlaces);
  }

  contain(path: string): boolean {
    return this.folders.some((root) => isInside(path, root));
  }

  /** Why the real path `folder` cannot be a project, if it cannot. */
  objection(folder: string): TrestleError | undefined {
    if (!this.contain(folder)) {
      return new TrestleError(
        "outside_project",
        `${folder} is outside the allowed roots (${listSome(this.folders, 10)}).`,
        askUser("add this one to Trestle's roots.", "Pick a project under a root"),
      );
    }
    const reason = this.unfitness(folder);
    const next = "Pick the folder of one project.";
    return reason ? new TrestleError("invalid_project", `${folder} cannot be a project: ${reason}.`, next) : undefined;
  }

  /** The folders of a PATH in which no model can have planted a program. */
  trustedFolders(searchPath = ""): string[] {
    return searchPath
      .split(delimiter)
      .filter((folder) => isAbsolute(folder) && existsSync(folder) && this.objection(realPath(folder)));
  }

  private unfitness(folder: string): string | undefined {
    const home = realPath(homedir());
    const posix = toPosix(folder);
    if (dirname(folder) === folder || isInside(home, folder)) return "it holds the whole home folder";
    const fromHome = isInside(folder, home) ? fold(pathFrom(home, folder)) : "";
    if (fromHome.startsWith(".")) return "hidden folders of the home never are";
    if (platform.applicationData?.test(fromHome)) return "programs keep their settings and credentials there";
    if (this.privatePlaces.some((place) => isInside(folder, place))) return "it is private";
    if (isInternalName(posix) || isSecretName(`${posix}/`)) return "it is private";
    return isProtectedName(posix) ? "it holds another program's settings" : undefined;
  }
}
