// Where the project's code may not run unasked, only a server that does nothing but read that code may start.

import { delimiter, dirname } from "node:path";
import { realPath, toPosix } from "../base/paths.js";
import { findProgram } from "../base/programs.js";
import type { Roots } from "../policy/roots.js";

/** A version manager's launcher runs whichever program a file of the project names. */
const LAUNCHERS = /\/(?:shims|\.?volta\/bin)\/?$/i;

/** The folders of a PATH whose programs no model can have written or chosen. */
export function passiveFolders(roots: Roots, searchPath: string): string[] {
  return roots.trustedFolders(searchPath).filter((folder) => !LAUNCHERS.test(toPosix(folder)));
}

/** Whether the program is there, and is no link into a project, such as `npm link` makes. */
export function isTrusted(roots: Roots, file: string | undefined): boolean {
  return file !== undefined && passiveFolders(roots, dirname(realPath(file))).length > 0;
}

/** Keeps a server and its runtime from loading code out of the project, or out of a cache that commands write. */
export function passiveVariables(folders: string[]): Record<string, string> {
  const node = findProgram("node", folders) ? [] : [dirname(process.execPath)];
  return {
    PATH: [...folders, ...node].join(delimiter),
    ...{ NODE_OPTIONS: "", NODE_PATH: "", NODE_DISABLE_COMPILE_CACHE: "1", PYTHONPATH: "", XDG_CACHE_HOME: "" },
    ...{ GOENV: "off", GOFLAGS: "-buildvcs=false", GOTOOLCHAIN: "local", GOPACKAGESDRIVER: "off", CGO_ENABLED: "0" },
  };
}
