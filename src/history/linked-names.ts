import { join } from "node:path";
import { forEachPaced } from "../base/pacing.js";
import { entryAt, pathFrom } from "../base/paths.js";
import { isInternalName } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { entriesOf } from "../sandbox/toolchains.js";

/**
 * The other hard links to a file, which change with it when it is rewritten in place. Undefined if one of them must not
 * change: it lies outside the project, as in a package manager's store, or is private or guarded.
 */
export async function linkedNames({ root, files }: Project, absolute: string): Promise<string[] | undefined> {
  const file = entryAt(absolute);
  if (!file?.isFile() || file.nlink === 1) return [];
  const [folders, names]: [string[], string[]] = [[root], []];
  await forEachPaced(folders, (folder) => {
    for (const entry of names.length < file.nlink - 1 ? entriesOf(folder) : []) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !isInternalName(entry.name)) folders.push(path);
      const stats = entry.isFile() && path !== absolute ? entryAt(path) : undefined;
      if (stats?.ino === file.ino && stats.dev === file.dev) names.push(pathFrom(root, path));
    }
  });
  const mayChange = (name: string) => !files.isPrivate(name) && !files.isGuarded(name);
  return names.length === file.nlink - 1 && names.every(mayChange) ? names : undefined;
}
