import * as z from "zod";
import { ago, count, firstLine, lines } from "../base/wording.js";
import { changesNothing, type Rollback } from "../edit/rollback.js";
import { diffForOwner } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import type { Checkpoint } from "../history/checkpoints.js";
import { callText, defineTool, shared } from "./tool.js";

const MOST_LISTED = 40;

export const NOT_COVERED =
  "A checkpoint does not cover private files, or ignored files that commands changed (builds, installed packages, local databases).";

const INDEX_LEFT_BECAUSE = {
  "head-moved": "HEAD has moved. Commits stay, so the restored files show as changes",
  "operation-changed": "a merge, rebase or the like has begun or ended",
  "objects-gone": "git has since dropped what was staged",
};

export function checkpointLine({ id, createdAt, note }: Checkpoint): string {
  return `${id} ${ago(createdAt)}: ${note}`;
}

/** What a rollback has done or, if it has no `undo`, would do. */
export function describeRollback({ plan, undo, refusals }: Partial<Rollback> & Pick<Rollback, "plan">, most: number) {
  const { restore, remove, spared, unsaved } = plan;
  const restored = restore.map(({ path }) => path);
  const indexes = plan.indexes.map(({ place, outcome }) => {
    const index = `The git index${place === "." ? "" : ` of ${place}`}`;
    const refusal = refusals?.get(place);
    if (refusal) return `${index} is not restored: ${firstLine(refusal, 300)} Mend that, then roll back to it again.`;
    if (outcome === "differs") return `${index} ${undo ? "is" : "will be"} restored.`;
    return outcome !== "same" && `${index} is left alone, because ${INDEX_LEFT_BECAUSE[outcome]}.`;
  });
  return lines(
    restored.length && `${undo ? "Restored" : "To restore"} (${restored.length}): ${listPaths(restored, most)}`,
    remove.length && `${undo ? "Removed" : "To remove"} (${remove.length}): ${listPaths(remove, most)}`,
    spared.length && `Left alone, as ignored or not saved at the checkpoint: ${listPaths(spared, 10)}`,
    unsaved.length && `Left alone, as too large or unreadable: ${listPaths(unsaved, 10)}`,
    ...indexes,
  );
}

const checkpoint = defineTool({
  name: "checkpoint",
  description:
    "Save the project's files so that rollback can bring them back. Trestle does this itself before a first change and before risky ones.",
  effect: "additive",
  input: z.object({ note: z.string().optional() }),
  async run({ note }, { project, checkpoints }) {
    const { id, fileCount, unsaved } = await checkpoints.take(project, note?.trim() || "Saved on request");
    const skipped = unsaved.length > 0 ? ` Too large or unreadable, so not saved: ${listPaths(unsaved, 10)}.` : "";
    return { fields: { checkpoint_id: id }, body: `Saved ${count(fileCount, "file")}.${skipped}` };
  },
});

const checkpointsTool = defineTool({
  name: "checkpoints",
  description: "List the project's checkpoints, newest first.",
  effect: "read",
  input: z.object({ offset: shared.offset }),
  run({ offset = 0 }, { project, checkpoints }) {
    const all = checkpoints.list(project);
    const next = offset + MOST_LISTED;
    const more =
      next < all.length && `[${all.length - next} older. Continue: ${callText("checkpoints", { offset: next })}]`;
    const none = all.length === 0 ? "No checkpoints yet." : `The list ends after ${count(all.length, "checkpoint")}.`;
    return { body: lines(...all.slice(offset, next).map(checkpointLine), more) || none };
  },
});

const rollback = defineTool({
  name: "rollback",
  description:
    "Bring the files back to a checkpoint, the latest by default, once the owner approves. It saves the present first, so it can itself be rolled back.",
  effect: "destructive",
  input: z.object({ id: shared.text.optional() }),
  async question({ id }, { project, rollbacks }) {
    const plan = await rollbacks.plan(project, id);
    if (changesNothing(plan)) return undefined;
    const { target, restore, remove } = plan;
    const { diff, remark } = await diffForOwner(rollbacks.diff(project, plan, "back"));
    return {
      action: `Roll back to ${target.id} (${target.note}): restore ${count(restore.length, "file")}, remove ${remove.length}`,
      reason: `every rollback does. The present is saved first. ${NOT_COVERED}`,
      detail: lines(describeRollback({ plan }, Number.POSITIVE_INFINITY), remark),
      diff,
      content: plan.digest,
    };
  },
  async run({ id }, { project, rollbacks, approved = "nothing" }) {
    const done = await rollbacks.apply(project, id, approved);
    const { plan, undo } = done;
    const account = describeRollback(done, MOST_LISTED);
    if (!undo) return { body: lines(`The files are already as they were at ${plan.target.id}.`, account, NOT_COVERED) };
    return {
      fields: { checkpoint_id: undo.id },
      body: lines(
        `Rolled back to ${plan.target.id}.`,
        account,
        NOT_COVERED,
        `To undo this: ${callText("rollback", { id: undo.id })}`,
      ),
    };
  },
});

export const undoTools = [checkpoint, checkpointsTool, rollback];
