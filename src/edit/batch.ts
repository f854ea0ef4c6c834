import { entryAt } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import type { Batch } from "./editor.js";
import type { Edit } from "./edits.js";
import { pathsOf, planEdits } from "./planner.js";
import type { Reads } from "./reads.js";

export function batchOf(project: Project, edits: readonly Edit[], reads?: Reads): Batch {
  const isUnguarded = () => edits.every((edit) => isPlain(project, edit));
  return { plan: () => planEdits(project, edits, reads), isUnguarded };
}

function isPlain({ files }: Project, edit: Edit): boolean {
  try {
    // Only planning finds the files of a folder.
    if (edit.op === "rename" && !entryAt(files.resolveTyped(edit.path).absolute)?.isFile()) return false;
    return pathsOf(edit).every((path) =>
      [true, false].every((keepLink) => !files.isGuarded(files.resolveTyped(path, { keepLink }).relative)),
    );
  } catch {
    // Planning says what is wrong with the path, and in which step.
    return false;
  }
}
