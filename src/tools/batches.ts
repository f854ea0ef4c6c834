// What the tools that write a batch of files ask the owner, and what they reply.

import { fairShares, linesThatFit } from "../base/budget.js";
import { digest, shortHash } from "../base/ids.js";
import { decode, isBinary } from "../base/text.js";
import { count, lines, listSome } from "../base/wording.js";
import { diffOfChanges } from "../edit/changes.js";
import type { Applied, Batch } from "../edit/editor.js";
import { type FileChange, planDigest } from "../edit/planner.js";
import type { FileDiff } from "../git/diff.js";
import { summaryLine, wholeDiff } from "../git/diff-text.js";
import type { Question } from "../policy/approvals.js";
import { excerpt } from "../policy/excerpt.js";
import { MAX_PARSED_BYTES } from "../workspace/outline.js";
import type { ProjectCall, Reply } from "./tool.js";

const SHOWN_BYTES = 3000;

export async function batchQuestion(batch: Batch, call: ProjectCall): Promise<Question | undefined> {
  const changes = await call.editor.plan(call.project, batch);
  const paths = changes.map(({ path }) => path.relative);
  const guarded = paths.filter((path) => call.project.files.isGuarded(path));
  if (guarded.length === 0 && !(call.settings.approvals.edits && changes.length > 0)) return undefined;
  return {
    action: `Write ${listSome([...new Set([...guarded, ...paths])], 10)}`,
    reason: guarded.length > 0 ? `another program runs or obeys ${listSome(guarded, 10)}` : "approvals.edits is set",
    detail: wholeDiff(await diffOfChanges(changes, call.project.masker, 3)),
    content: planDigest(changes),
  };
}

export async function applyBatch(batch: Batch, call: ProjectCall): Promise<Reply> {
  return batchReply(await call.editor.apply(call.project, { ...batch, approved: call.approved }), call);
}

async function batchReply({ changes, checkpoint }: Applied, call: ProjectCall): Promise<Reply> {
  if (changes.length === 0) return { body: "Nothing changed: the files already read that way." };
  const { masker } = call.project;
  const { files } = await diffOfChanges(changes, masker, 0);
  const hashes = new Map(changes.map(({ path, after }) => [path.relative, after && shortHash(digest(after.bytes))]));
  const rows = files.map((file) =>
    changedLines(file)
      .slice(0, 100)
      .map((row) => excerpt(row, masker, 160)),
  );
  const shares = fairShares(
    rows.map((each) => Buffer.byteLength(each.join("\n")) + 1),
    SHOWN_BYTES,
  );
  const sections = files.map((file, index) => {
    const shown = rows[index]?.slice(0, linesThatFit(rows[index], shares[index] ?? 0)) ?? [];
    const hash = files.length > 1 && hashes.get(file.path);
    const missing =
      file.change === "modified" || file.change === "renamed"
        ? file.added - shown.filter((row) => !row.startsWith("[")).length
        : 0;
    return lines(
      `${summaryLine(file)}${hash ? `, hash ${hash}` : ""}`,
      ...shown,
      missing > 0 && `[${count(missing, "more new line")}]`,
    );
  });
  const hash = files.length === 1 ? hashes.get(files[0]?.path ?? "") : undefined;
  return {
    fields: { checkpoint_id: checkpoint?.id, hash },
    body: lines(...(await syntaxWarnings(changes, call)), ...sections),
  };
}

/** The new lines under their new numbers. The model has just sent the old ones, and the whole of a new file. */
function changedLines({ change, hunks }: FileDiff): string[] {
  if (change === "added" || change === "deleted") return [];
  let number = 0;
  return hunks.split("\n").flatMap((line) => {
    const [, removed, start, added] = /^@@ -\d+,(\d+) \+(\d+),(\d+)/.exec(line) ?? [];
    if (start) number = Number(start);
    if (added === "0") return `[${count(Number(removed), "line")} removed before line ${start}]`;
    return line.startsWith("+") ? `${number++}\t${line.slice(1).replace(/\r$/, "")}` : [];
  });
}

export async function syntaxWarnings(changes: readonly FileChange[], { syntax }: ProjectCall): Promise<string[]> {
  const warnings: string[] = [];
  for (const { path, before, after, source } of changes) {
    const old = (source ? source.before : before)?.bytes;
    if (
      !after ||
      after.link ||
      isBinary(after.bytes) ||
      Math.max(after.bytes.length, old?.length ?? 0) > MAX_PARSED_BYTES
    )
      continue;
    const line = await syntax.firstErrorLine(path.relative, decode(after.bytes));
    // The grammars reject some valid code, so a file that never parsed proves nothing.
    if (line === undefined || !old || (await syntax.firstErrorLine(path.relative, decode(old))) !== undefined) continue;
    warnings.push(`Warning: ${path.relative} no longer parses; the first fault is at line ${line}.`);
  }
  return warnings;
}
