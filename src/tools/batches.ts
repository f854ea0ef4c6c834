// What the tools that write a batch of files ask the owner, and what they reply.

import { fairShares, linesThatFit } from "../base/budget.js";
import { digest, shortHash } from "../base/ids.js";
import { decode, isBinary } from "../base/text.js";
import { count, lines, listSome } from "../base/wording.js";
import { diffOfChanges } from "../edit/changes.js";
import type { Applied, Batch } from "../edit/editor.js";
import { type FileChange, planDigest } from "../edit/file-change.js";
import type { FileDiff } from "../git/diff.js";
import { summaryLine, wholeDiff } from "../git/diff-text.js";
import type { Question } from "../policy/approvals.js";
import { excerpt } from "../policy/excerpt.js";
import { MAX_PARSED_BYTES } from "../workspace/outline.js";
import type { ProjectCall, Reply } from "./tool.js";

const SHOWN_BYTES = 3000;
const SHOWN_LINES = 20;
const SHOWN_REMARKS = 10;

export async function batchQuestion(batch: Batch, call: ProjectCall): Promise<Question | undefined> {
  if (!call.settings.approvals.edits && batch.isUnguarded?.()) return undefined;
  const changes = await call.editor.plan(call.project, batch);
  const paths = changes.map(({ path }) => path.relative);
  const guarded = paths.filter((path) => call.project.files.isGuarded(path));
  if (guarded.length === 0 && !(call.settings.approvals.edits && changes.length > 0)) return undefined;
  return {
    action: `Write ${listSome([...new Set([...guarded, ...paths])], 10)}`,
    reason: guarded.length > 0 ? `another program runs or obeys ${listSome(guarded, 10)}` : "approvals.edits is set",
    diff: wholeDiff(await diffOfChanges(changes, call.project.masker, 3)),
    content: planDigest(changes),
  };
}

export async function applyBatch(batch: Batch, call: ProjectCall): Promise<Reply> {
  return batchReply(await call.editor.apply(call.project, { ...batch, approved: call.approved }), call);
}

async function batchReply({ changes, stepId, checkpointId }: Applied, call: ProjectCall): Promise<Reply> {
  if (changes.length === 0) return { body: "Nothing changed: the files already read that way." };
  const { masker } = call.project;
  const { files } = await diffOfChanges(changes, masker, 0);
  const hashes = new Map(
    changes.map(({ path, after }) => [
      path.relative,
      after && !after.link ? shortHash(digest(after.bytes)) : undefined,
    ]),
  );
  const rows = files.map((file) => changedLines(file).map((row) => excerpt(row, masker, 160)));
  const shares = fairShares(
    rows.map((each) => Buffer.byteLength(each.join("\n")) + 1),
    SHOWN_BYTES,
  );
  const sections = files.map((file, index) => {
    const all = rows[index] ?? [];
    const shown = all.slice(0, Math.min(SHOWN_LINES, linesThatFit(all, shares[index] ?? 0)));
    const hash = files.length > 1 && hashes.get(file.path);
    return lines(
      `${summaryLine(file)}${hash ? `, hash ${hash}` : ""}`,
      ...shown,
      shown.length > 0 && shown.length < all.length && "[More changed; git_diff shows all.]",
    );
  });
  const hash = files.length === 1 ? hashes.get(files[0]?.path ?? "") : undefined;
  return {
    fields: { step_id: stepId, checkpoint_id: checkpointId, hash },
    body: lines(await remarks(changes, call), ...sections),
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
export async function remarks(changes: readonly FileChange[], call: ProjectCall): Promise<string> {
  const all: string[] = [];
  for (const change of changes) {
    const line = await newlyBrokenLine(change, call);
    if (line) all.push(`Warning: ${change.path.relative} no longer parses; the first fault is at line ${line}.`);
  }
  const notes = changes.flatMap((change) => change.notes ?? []);
  all.push(...notes.sort((a, b) => Number(b.startsWith("Warning")) - Number(a.startsWith("Warning"))));
  return lines(
    ...all.slice(0, SHOWN_REMARKS),
    all.length > SHOWN_REMARKS && `[${all.length - SHOWN_REMARKS} more such remarks]`,
  );
}

async function newlyBrokenLine({ path, before, after, source }: FileChange, { syntax }: ProjectCall) {
  const old = (source?.before ?? before)?.bytes;
  if (!old || !after || after.link || isBinary(after.bytes) || old.equals(after.bytes)) return undefined;
  if (Math.max(after.bytes.length, old.length) > MAX_PARSED_BYTES) return undefined;
  const line = await syntax.firstErrorLine(path.relative, decode(after.bytes));
  // The grammars reject some valid code, so a file that never parsed proves nothing.
  return line && (await syntax.firstErrorLine(path.relative, decode(old))) === undefined ? line : undefined;
}
