import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt, isInside, upwards } from "../base/paths.js";
import type { Shadow } from "../history/shadow.js";
import { saveFiles } from "../history/state.js";
import { type Change, permissionsOf, type Version } from "../history/version.js";
import type { Project } from "../policy/project.js";
import { contentAt, type FileChange } from "./file-change.js";
import { stampOf } from "./journal.js";
import { type Conflict, describeConflicts, mergeVersions } from "./three-way.js";

export interface Merge {
  changes: FileChange[];
  /** Ignored files of which the project has its own. They are left as they are. */
  skipped: string[];
}

/** The changes that bring a worktree's work into its project as that is now. It throws if any file conflicts. */
export async function planMerge(
  shadow: Shadow,
  project: Project,
  work: readonly Change[],
  ignored: ReadonlySet<string>,
): Promise<Merge> {
  const { root } = project;
  const stamps = new Map(work.map(({ path }) => [path, stampOf(join(root, path))]));
  const present = await saveFiles(shadow, root, stamps.keys());
  const deleted = new Set(work.filter(({ after }) => !after).map(({ path }) => join(root, path)));
  const merged = new Map<string, Version | undefined>();
  const conflicts: Conflict[] = [];
  for (const { path, before, after } of work) {
    const isFree =
      project.files.resolve(path, { keepLink: true }).relative === path &&
      !(after && isInTheWay(project, path, deleted));
    const result = isFree
      ? await mergeVersions(shadow, before, present.get(path), after)
      : { cause: "in the way" as const };
    if ("cause" in result) conflicts.push({ path, ...result });
    else if (result.version !== present.get(path)) merged.set(path, result.version);
  }
  const blocking = conflicts.filter(({ path }) => !ignored.has(path));
  if (blocking.length > 0) {
    throw new TrestleError(
      "conflict",
      `The project and the worktree have changed the same parts. Nothing was applied, and the worktree is kept.\n${describeConflicts(blocking)}`,
      "Undo the project's change to those files and apply again, or discard the worktree and start a new job.",
    );
  }

  return shadow.withScratch(async (scratch) => {
    const copies = (
      await shadow.extract(
        [...merged.values()].flatMap((version) => version ?? []),
        scratch,
      )
    ).values();
    const changes = [...merged].map(([relative, version]): FileChange => {
      const path = project.files.resolve(relative, { keepLink: true });
      const content = version && contentAt(copies.next().value ?? "");
      const before = present.has(relative) ? contentAt(path.absolute) : undefined;
      const after = content ? { ...content, mode: permissionsOf(version) } : undefined;
      return { path, stamp: stamps.get(relative) ?? null, before, after };
    });
    return { changes, skipped: conflicts.map(({ path }) => path) };
  });
}

/** Whether the project has a file where `relative` needs a folder, or the reverse, and the work does not delete it. */
function isInTheWay({ root }: Project, relative: string, deleted: ReadonlySet<string>): boolean {
  const path = join(root, relative);
  const below = entryAt(path)?.isDirectory() ? readdirSync(path, { recursive: true, encoding: "utf8" }) : [];
  const above = upwards(dirname(path)).filter((folder) => isInside(folder, root));
  return [...above, ...below.map((name) => join(path, name))].some(
    (other) => entryAt(other)?.isDirectory() === false && !deleted.has(other),
  );
}
