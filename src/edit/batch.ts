import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { paragraphs } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import type { Batch } from "./editor.js";
import type { Edit, PlannedChange } from "./edits.js";
import { Planner } from "./planner.js";
import type { Reads } from "./reads.js";

const MOST_ERRORS = 5;

export function batchOf(project: Project, edits: readonly Edit[], reads?: Reads): Batch {
  const isUnguarded = () => edits.every((edit) => isPlain(project, edit));
  return { plan: () => planEdits(project, edits, reads), isUnguarded };
}

/** Works out what a batch does to each file, in memory. If any step cannot be done, it throws for all such steps. */
function planEdits(project: Project, edits: readonly Edit[], reads?: Reads): PlannedChange[] {
  const planner = new Planner(project, reads);
  const errors: TrestleError[] = [];
  const failed = new Set<string>();
  for (const edit of edits) {
    const paths = pathsOf(edit);
    try {
      // A step that builds on a failed one would only fail in a way that misleads.
      if (!paths.some((path) => failed.has(path))) {
        planner.add(edit);
        continue;
      }
    } catch (error) {
      if (!(error instanceof TrestleError) || edits.length === 1) throw error;
      const labelled = error.withReason(`${edit.label}: ${error.reason}`);
      if (errors.push(labelled) === MOST_ERRORS || error.code === "over_limit") break;
    }
    for (const path of paths) failed.add(path);
  }
  const last = errors.pop();
  if (!last) return planner.changes();
  const head = "Nothing was written. Fix this, and send the whole batch again.";
  const cause = paragraphs(head, ...errors.map(({ message }) => message), last.reason);
  const first = errors[0] ?? last;
  throw Object.assign(new TrestleError(first.code, cause, last.advice), { summary: first.reason });
}

function pathsOf(edit: Edit): string[] {
  return edit.op === "rename" ? [edit.path, edit.to] : [edit.path];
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
