import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { findProgram, programAt } from "../base/programs.js";
import type { Project } from "../policy/project.js";
import { ripgrepPath } from "../workspace/ripgrep.js";
import type { CommandRequest } from "./assess.js";

const OWN_TOOLS = ["node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts"];

/** Where a command that is not safe is looked for. The project's tools come last, so that none can pose as npm or git. */
export function toolFolders({ root }: Project, cwd: string, searchPath = ""): string[] {
  const own = [cwd, root].flatMap((folder) => OWN_TOOLS.map((tools) => join(folder, tools)));
  return [...searchPath.split(delimiter).filter(isAbsolute), ...own];
}

/** The full path of a command's executable. */
export function locate({ argv: [program = ""], cwd }: CommandRequest, folders: readonly string[]): string {
  const isPath = /[\\/]/.test(program);
  const found = isPath ? programAt(resolve(cwd, program)) : findProgram(program, [...folders, dirname(ripgrepPath())]);
  if (found) return found;
  if (!entryAt(resolve(cwd, program))?.isFile()) {
    const cause = `There is no executable ${program}${isPath ? "" : " on PATH or among the project's tools"}.`;
    throw new TrestleError("not_found", cause, askUser("install it.", "Check the name"));
  }
  throw isPath
    ? new TrestleError("not_found", `${program} is not marked executable.`, "Run it through its interpreter.")
    : new TrestleError("not_found", `${program} is not on PATH.`, `For the file of that name, give ./${program}.`);
}
