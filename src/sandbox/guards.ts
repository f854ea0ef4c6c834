import { dirname, join } from "node:path";
import { entryAt, isInside, realPath, upwards } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import { maskedCopy, standIn } from "../policy/stand-in.js";

/** A mount inside a project. */
export type Guard =
  /** A command finds `content` here, or an empty folder. */
  | { kind: "covered"; content?: () => string | Buffer }
  | { kind: "readOnly" }
  /** A folder that cannot be renamed, so that no guarded file moves with it to where another rule applies. */
  | { kind: "pinned" };

export type Guards = ReadonlyMap<string, Guard>;

/** All paths are absolute. */
export interface GuardRules {
  /** Private files that the owner has opened. They stay read-only. */
  opened: readonly string[];
  /** To be empty, unless something else is mounted there already. */
  emptied: readonly string[];
  readOnly: readonly string[];
  mayWrite: boolean;
}

/** The paths of a project that commands see as stand-ins or as masked copies. */
export function coveredPaths({ sensitive }: Project): string[] {
  return [...sensitive.private, ...sensitive.aliases.private, ...sensitive.masked];
}

/** The mounts that the projects need now, outer folders first. Only what exists gets one, so no placeholder appears. */
export function guardsOf(projects: readonly Project[], { opened, emptied, readOnly, mayWrite }: GuardRules): Guards {
  const wanted = new Map<string, Guard>(readOnly.map((path) => [path, { kind: "readOnly" }]));
  for (const path of emptied) wanted.set(path, { kind: "covered" });
  for (const project of projects) {
    const masked = new Set(project.sensitive.masked);
    for (const relative of coveredPaths(project)) {
      const path = join(project.root, relative);
      const content = () => (masked.has(relative) ? maskedCopy(project, relative) : standIn(path));
      if (opened.includes(path)) wanted.set(path, { kind: "readOnly" });
      else if (isRealPath(path)) wanted.set(path, { kind: "covered", ...(entryAt(path)?.isFile() && { content }) });
    }
  }
  const kindsOver = (path: string) => upwards(dirname(path)).map((folder) => wanted.get(folder)?.kind);
  for (const [path, { kind }] of wanted) {
    if (!isRealPath(path) || kindsOver(path).includes("covered") || (!mayWrite && kind === "readOnly"))
      wanted.delete(path);
  }
  const isInner = (folder: string) => projects.some(({ root }) => folder !== root && isInside(folder, root));
  for (const folder of new Set(mayWrite ? [...wanted.keys()].flatMap((path) => upwards(dirname(path))) : [])) {
    if (isInner(folder) && !wanted.has(folder))
      wanted.set(folder, { kind: kindsOver(folder).includes("readOnly") ? "readOnly" : "pinned" });
  }
  return new Map([...wanted].sort(([a], [b]) => a.length - b.length));
}

/** What lies behind a folder that cannot be entered needs no guard: the folder itself is covered. */
function isRealPath(path: string): boolean {
  try {
    return entryAt(path) !== undefined && realPath(path) === path;
  } catch {
    return false;
  }
}

/** Changes when the entry is replaced, which drops any mount on it. */
export function identityOf(path: string): string {
  try {
    const stats = entryAt(path);
    return `${stats?.ino} ${stats?.birthtimeMs}`;
  } catch {
    return "unreadable";
  }
}
