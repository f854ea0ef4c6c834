import type { Project } from "../policy/project.js";
import type { Batch } from "./editor.js";
import type { Edit } from "./edits.js";
import { pathsOf, planEdits } from "./planner.js";
import type { Reads } from "./reads.js";

export function batchOf(project: Project, edits: readonly Edit[], reads?: Reads): Batch {
  const isUnguarded = () => edits.flatMap(pathsOf).every((path) => isPlain(project, path));
  return { plan: () => planEdits(project, edits, reads), isUnguarded };
}

function isPlain({ files }: Project, path: string): boolean {
  try {
    return [true, false].every((keepLink) => !files.isGuarded(files.resolveTyped(path, { keepLink }).relative));
  } catch {
    // Planning says what is wrong with the path, and in which step.
    return false;
  }
}
