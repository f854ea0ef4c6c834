// Edits that rely on what the session last saw: those by line number, and those that discard the whole file.

import { callTo, hint } from "../base/body.js";
import { type NextStep, TrestleError } from "../base/errors.js";
import { linesOf } from "../base/text.js";
import type { Edit } from "./edits.js";
import { cellLines } from "./notebook.js";
import { covers, type LineRange } from "./reads.js";

/** The edit as it may be applied to a file that has changed, and of which the session has since seen `current`. */
export function checkedAgainst<Asked extends Edit>(current: LineRange[], edit: Asked, text: string): Asked {
  const lineCount = linesOf(text).length;
  const knows = (line: number) => covers(current, [line, line]);
  const stale = (risk: string, next: NextStep) =>
    new TrestleError("stale_edit", `${edit.path} has changed since you read it, so ${risk}.`, next);
  const readAround = (first: number, last: number) =>
    hint`Read it again: ${callTo("read_file", { path: edit.path, offset: Math.max(1, first - 10), limit: last - first + 41 })}`;

  if (edit.op === "replace_range" && !(knows(edit.start_line) && knows(edit.end_line))) {
    const { start_line: first, end_line: last } = edit;
    throw stale(`lines ${first}-${last} may no longer be the ones you mean`, readAround(first, last));
  }
  if ("cell" in edit) {
    const cells = cellLines(text);
    if (!covers(current, cells[Math.min(edit.cell, cells.length) - 1] ?? [1, lineCount]))
      throw stale(`cell ${edit.cell} may no longer be the one you mean`, "Read it again.");
  }
  const discardsAll = edit.op === "overwrite" || (edit.op === "delete" && !edit.hunks);
  if (discardsAll && edit.hash === undefined && lineCount > 0 && !covers(current, [1, lineCount])) {
    throw stale("this would discard changes that you have not seen", "Read all of it, or pass the hash of a new read.");
  }
  if (edit.op !== "patch") return edit;
  const hunks = edit.hunks.map((hunk) => {
    const line = hunk.statedStart;
    if (line === undefined || knows(line) || knows(line + 1)) return hunk;
    // The hunk's own text must then decide where it goes.
    if (hunk.lines.some(({ kind }) => kind !== "+")) return { ...hunk, statedStart: undefined };
    throw stale(`a hunk with no context may no longer belong after line ${line}`, readAround(line, line));
  });
  return { ...edit, hunks };
}

/** `current` after the session's own edit, which moves the lines below it. */
export function afterEdit(current: LineRange[], before: string, after: string): LineRange[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const firstChange = old.findIndex((line, index) => line !== next[index]);
  const same = firstChange === -1 ? old.length - 1 : firstChange;
  const moved = (line: number) => Math.max(same, line + next.length - old.length);
  return current.map(([first, last]) => [first > same + 1 ? moved(first) : first, last > same ? moved(last) : last]);
}
