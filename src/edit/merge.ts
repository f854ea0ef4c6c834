import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import type { Shadow } from "../history/shadow.js";
import { saveFiles } from "../history/state.js";
import { type Change, permissionsOf, type Version } from "../history/version.js";
import type { Project } from "../policy/project.js";
import { contentAt, type FileChange } from "./file-change.js";
import { type Stamp, stampOf } from "./journal.js";
import { type Conflict, mergeVersions } from "./three-way.js";

export interface Merge {
  changes: FileChange[];
  /** If there is any, `changes` is empty. */
  conflicts: Conflict[];
  /** Ignored files of which the project has its own. They are left as they are. */
  skipped: string[];
}

/** The changes that bring a worktree's work into its project as that is now. */
export async function planMerge(
  shadow: Shadow,
  project: Project,
  work: readonly Change[],
  ignored: ReadonlySet<string>,
): Promise<Merge> {
  const { root } = project;
  const stamps = new Map(work.map(({ path }) => [path, stampOf(join(root, path))]));
  const present = await saveFiles(shadow, root, stamps.keys());
  const deleted = new Set(work.filter(({ after }) => !after).map(({ path }) => path));
  const merged = new Map<string, Version | undefined>();
  const conflicts: Conflict[] = [];
  for (const { path, before, after } of work) {
    const result = isFree(project, path, after, deleted)
      ? await mergeVersions(shadow, before, present.get(path), after)
      : { cause: "in the way" as const };
    if ("cause" in result) conflicts.push({ path, ...result });
    else if (result.version !== present.get(path)) merged.set(path, result.version);
  }
  const blocking = conflicts.filter(({ path }) => !ignored.has(path));
  const skipped = conflicts.map(({ path }) => path).filter((path) => ignored.has(path));
  const changes = blocking.length > 0 ? [] : await fileChanges(shadow, project, merged, stamps);
  return { changes, conflicts: blocking, skipped };
}

/** The changes that give a folder's files these versions. `stamps` are from when the files were last read. */
export function fileChanges(
  shadow: Shadow,
  folder: Project,
  versions: ReadonlyMap<string, Version | undefined>,
  stamps: ReadonlyMap<string, Stamp>,
): Promise<FileChange[]> {
  return shadow.withScratch(async (scratch) => {
    const saved = [...versions.values()].flatMap((version) => version ?? []);
    const copies = (await shadow.extract(saved, scratch)).values();
    return [...versions].map(([relative, version]): FileChange => {
      const path = folder.files.resolve(relative, { keepLink: true });
      const content = version && contentAt(copies.next().value ?? "");
      const after = content ? { ...content, mode: permissionsOf(version) } : undefined;
      return { path, stamp: stamps.get(relative) ?? null, before: contentAt(path.absolute), after };
    });
  });
}

/**
 * Whether `version` can be put at `relative`: no link leads it elsewhere, and once `deleted` is gone there is no file
 * where it needs a folder, or the reverse.
 */
export function isFree(folder: Project, relative: string, version: Version | undefined, deleted: ReadonlySet<string>) {
  const { root, files } = folder;
  try {
    if (files.resolve(relative, { keepLink: true }).relative !== relative) return false;
  } catch (error) {
    if (asTrestleError(error).code === "outside_project") return false;
    throw error;
  }
  if (!version) return true;
  const path = join(root, relative);
  const below = entryAt(path)?.isDirectory() ? readdirSync(path, { recursive: true, encoding: "utf8" }) : [];
  const above = upwards(dirname(path)).filter((each) => isInside(each, root));
  return [...above, ...below.map((name) => join(path, name))].every(
    (other) => entryAt(other)?.isDirectory() !== false || deleted.has(pathFrom(root, other)),
  );
}
