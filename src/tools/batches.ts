// What the tools that write a batch of files ask the owner, and what they reply.

import { type Body, list } from "../base/body.js";
import { clip, count, listSome } from "../base/wording.js";
import { diffOfChanges, sidesOf } from "../edit/changes.js";
import type { Applied, Batch } from "../edit/editor.js";
import type { Note, PlannedChange } from "../edit/edits.js";
import { isSame, planDigest } from "../edit/file-change.js";
import { ignoredTest } from "../edit/ignored.js";
import { MAX_EDITED_BYTES } from "../edit/text-file.js";
import type { FileDiff } from "../git/diff.js";
import { summaryLine, wholeDiff } from "../git/diff-text.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import { MASK } from "../policy/secret-shapes.js";
import { MAX_PARSED_BYTES } from "../workspace/outline.js";
import type { ProjectContext, ToolResult } from "./tool.js";
import { typeErrors } from "./type-errors.js";

/** The services of a tool that writes a batch. */
export const EDITING = ["editor", "reads", "syntax", "settings", "ripgrep", "languageServers"] as const;
export type EditingContext = ProjectContext<(typeof EDITING)[number]>;

const SHOWN_BYTES = 3000;
/** In a batch so large that each file would get less, only the summaries are shown. */
const LEAST_SHOWN_BYTES = 50;
const SHOWN_LINES = 20;
const SHOWN_REMARKS = 10;

export async function batchApproval(batch: Batch, call: EditingContext): Promise<ApprovalRequest | undefined> {
  if (!call.settings.approvals.edits && batch.isUnguarded?.()) return undefined;
  const changes = await call.editor.plan(call.project, batch);
  const paths = changes.map(({ path }) => path.relative);
  const guarded = paths.filter((path) => call.project.files.isGuarded(path));
  if (guarded.length === 0 && !(call.settings.approvals.edits && changes.length > 0)) return undefined;
  return {
    action: `Write ${listSome([...new Set([...guarded, ...paths])], 10)}`,
    reason: guarded.length > 0 ? `another program runs or obeys ${listSome(guarded, 10)}` : "approvals.edits is set",
    risks: [guarded.length > 0 ? "protected" : "edits"],
    diff: wholeDiff(await diffOfChanges(changes, call.project, 3)),
    content: planDigest(changes),
  };
}

export async function applyBatch(batch: Batch, call: EditingContext): Promise<ToolResult> {
  const applied = await call.editor.apply(call.project, { ...batch, approved: call.approved });
  try {
    // The lines of a change that the session did not spell out, such as a job's, are new to it.
    const known = (applied.changes as PlannedChange[]).filter(({ text, source, after }) => text || source || !after);
    const edits = known.map(({ path, after, current }) => ({ name: path.relative, bytes: after?.bytes, current }));
    call.reads.recordEdits(call.project, edits);
  } catch {
    // The files are written, and the caller must hear so even if the store is full. A missing record only makes the
    // next edit ask for a new read.
  }
  return batchResult(applied, call);
}

async function batchResult({ changes, stepId, checkpointId }: Applied, call: EditingContext): Promise<ToolResult> {
  if (changes.length === 0) return { body: "Nothing changed: the files already read that way." };
  const { project } = call;
  // A file that only went along with its folder is counted, not listed.
  const carried = changes.filter(
    ({ folderMove, source, after }: PlannedChange) => folderMove && source && isSame(source.before, after),
  );
  const unlisted = new Set(carried.flatMap((change) => [change, change.source]));
  const listed = changes.filter((change) => !unlisted.has(change));
  const { files } = await diffOfChanges(listed, project, 0);
  const moves = changes.flatMap(({ folderMove, after }: PlannedChange) => (after && folderMove) || []);
  const moved = [...new Set(moves)].map(
    (move) => `Moved ${move.from}/ to ${move.to}/: ${count(moves.filter((each) => each === move).length, "file")}`,
  );
  const hashOf = (change: PlannedChange) =>
    change.after?.link || Number(change.after?.bytes.length) > MAX_EDITED_BYTES
      ? undefined
      : sidesOf(project, change).next?.hash;
  const hashes = new Map(listed.map((change) => [change.path.relative, hashOf(change)]));
  const rows = files.map((file) => changedLines(file).map((row) => clip(row, 160)));
  const maxBytes = SHOWN_BYTES / rows.filter(({ length }) => length > 0).length;
  const isAlone = files.length === 1 && moved.length === 0;
  const parts = files.map((file, index) => {
    const hash = !isAlone && hashes.get(file.path);
    const items = maxBytes < LEAST_SHOWN_BYTES ? [] : (rows[index] ?? []);
    const isOpenEnded = items.length > SHOWN_LINES;
    const next = () => "git_diff shows all.";
    return [
      `${summaryLine(file)}${hash ? `, hash ${hash}` : ""}`,
      list({ items, limit: SHOWN_LINES, maxBytes, unit: "changed line", isOpenEnded, next }),
    ];
  });
  const hash = isAlone ? hashes.get(files[0]?.path ?? "") : undefined;
  return {
    facts: { step_id: stepId, checkpoint_id: checkpointId, hash },
    record: { paths: changes.map(({ path }) => path.relative) },
    body: [await remarks(changes, call), await typeErrors(changes, call), moved, parts],
  };
}

/** The first new lines under their new numbers. The model has just sent the old ones, and the whole of a new file. */
function changedLines({ change, hunks }: FileDiff): string[] {
  if (change === "added" || change === "deleted") return [];
  const rows: string[] = [];
  let number = 0;
  for (const [line] of hunks.matchAll(/(?<=^|\n)[@+][^\n]*/g)) {
    const [, removed, start, added] = /^@@ -\d+,(\d+) \+(\d+),(\d+)/.exec(line) ?? [];
    if (!start) rows.push(`${number++}\t${line.slice(1).replace(/\r$/, "")}`);
    else if (added !== "0") number = Number(start);
    else
      rows.push(`[${count(Number(removed), "line")} removed ${start === "0" ? "at the top" : `after line ${start}`}]`);
    if (rows.length > SHOWN_LINES) break;
  }
  return rows;
}

/** What the model should know that a diff does not show, warnings first. */
export async function remarks(changes: readonly PlannedChange[], call: EditingContext): Promise<Body> {
  const notes: { name: string; note: Note }[] = [];
  const wasIgnored = ignoredTest(call.project, changes, "before");
  const isIgnored = ignoredTest(call.project, changes, "after");
  for (const change of changes) {
    const error = await newSyntaxError(change, call);
    const own: Note[] = [...(error ? [{ kind: "syntax_error" as const, ...error }] : []), ...(change.remarks ?? [])];
    const { source, path } = change;
    if (source && wasIgnored(source.path.relative) && !isIgnored(path.relative)) own.push({ kind: "not_ignored" });
    notes.push(...own.map((note) => ({ name: change.path.relative, note })));
  }
  notes.sort((a, b) => Number(a.note.kind === "replaced_all") - Number(b.note.kind === "replaced_all"));
  const next = () => "Warnings come first.";
  return list({
    items: notes,
    line: ({ name, note }) => noteText(name, note),
    limit: SHOWN_REMARKS,
    unit: "remark",
    next,
  });
}

function noteText(name: string, note: Note): string {
  switch (note.kind) {
    case "syntax_error":
      return note.isCertain
        ? `Warning: ${name} no longer parses; the first error is at line ${note.line}.`
        : `Line ${note.line} of ${name} is not checked: it has syntax that Trestle's grammar does not know, or an error.`;
    case "moved_range":
      return `Warning: ${note.label} replaced lines ${note.first}-${note.last} of ${name} as earlier edits had left them, not as you read them.`;
    case "not_ignored":
      return `Warning: .gitignore no longer covers ${name}. Update it before you commit.`;
    case "empty_folders":
      return `Empty folders are not moved: ${listSome(note.paths, 5)}`;
    case "replaced_all":
      return `replace_all made ${count(note.count, "replacement")} in ${name}.`;
  }
}

async function newSyntaxError(change: PlannedChange, { project, syntax }: EditingContext) {
  const { old, next } = sidesOf(project, change);
  if (!old || !next || change.after?.link || next.isBinary || old.bytes.equals(next.bytes)) return undefined;
  if (Math.max(next.bytes.length, old.bytes.length) > MAX_PARSED_BYTES) return undefined;
  // A mask in place of a number or a name would be an error of its own.
  const [before = "", after = ""] = [old, next].map(({ masked }) => masked.replaceAll(MASK, "0"));
  return syntax.newError(next.name, before, after);
}
