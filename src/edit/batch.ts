import type { Project } from "../policy/project.js";
import type { Batch } from "./editor.js";
import type { Edit } from "./edits.js";
import { pathsOf, planEdits } from "./planner.js";

export function batchOf(project: Project, edits: readonly Edit[]): Batch {
  const sweeping = edits.some(({ op }) => ["delete", "rename", "overwrite"].includes(op));
  const isUnguarded = () => edits.flatMap(pathsOf).every((path) => isPlain(project, path));
  return { plan: () => planEdits(project, edits), sweeping, isUnguarded };
}

function isPlain({ files }: Project, path: string): boolean {
  try {
    return [true, false].every((keepLink) => !files.isGuarded(files.resolve(path, { keepLink }).relative));
  } catch {
    // Planning says what is wrong with the path, and in which step.
    return false;
  }
}
