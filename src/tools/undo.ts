import * as z from "zod";
import { ago, count, lines, listSome, paragraphs } from "../base/wording.js";
import { changesNothing, type RollbackPlan } from "../edit/rollback.js";
import type { Checkpoint } from "../git/checkpoints.js";
import { wholeDiff } from "../git/diff-text.js";
import { defineTool, shared } from "./tool.js";

const MOST_LISTED = 40;

export const NOT_COVERED =
  "A checkpoint does not cover private files, or ignored files that commands changed (builds, installed packages, local databases).";

const INDEX_OUTCOMES = {
  differs: "is restored",
  "head-moved": "is left alone, because HEAD has moved",
  "objects-gone": "is left alone, because git has since dropped what was staged",
};

export function checkpointLine({ id, createdAt, note }: Checkpoint): string {
  return `${id} ${ago(createdAt)}: ${note}`;
}

/** What a rollback does, in words that hold before it and after. */
export function describeRollback({ restore, remove, spared, unsaved, indexes }: RollbackPlan, most: number): string {
  return lines(
    restore.length &&
      `Restored (${restore.length}): ${listSome(
        restore.map(({ path }) => path),
        most,
      )}`,
    remove.length && `Removed (${remove.length}): ${listSome(remove, most)}`,
    spared.length && `Left in place, as they were ignored at the checkpoint: ${listSome(spared, 10)}`,
    unsaved.length && `Too large or unreadable, so in no checkpoint: ${listSome(unsaved, 10)}`,
    ...indexes.map(
      ({ place, outcome }) =>
        outcome !== "same" && `The git index${place === "." ? "" : ` of ${place}`} ${INDEX_OUTCOMES[outcome]}.`,
    ),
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
    const skipped = unsaved.length > 0 ? ` Too large or unreadable, so not saved: ${listSome(unsaved, 10)}.` : "";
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
    const more = next < all.length && `[${all.length - next} older. Continue: checkpoints {"offset":${next}}]`;
    return { body: lines(...all.slice(offset, next).map(checkpointLine), more) || "No checkpoints yet." };
  },
});

const rollback = defineTool({
  name: "rollback",
  description:
    "Bring the files back to a checkpoint, the latest by default, once the owner approves. It saves the present first, so it can itself be rolled back.",
  effect: "destructive",
  input: z.object({ id: shared.text.optional() }),
  async question({ id }, { project, rollbacks, checkpoints }) {
    const plan = await rollbacks.plan(project, id);
    if (changesNothing(plan)) return undefined;
    const { target, trees, restore, remove } = plan;
    const diff = await checkpoints
      .diff(project, trees.from, trees.to)
      .then(wholeDiff, () => "The diff is too large to show.");
    return {
      action: `Roll back to ${target.id} (${target.note}): restore ${count(restore.length, "file")}, remove ${remove.length}`,
      reason: `every rollback does. The present is saved first. ${NOT_COVERED}`,
      detail: paragraphs(describeRollback(plan, Number.POSITIVE_INFINITY), diff),
      content: plan.digest,
    };
  },
  async run({ id }, { project, rollbacks, approved = "nothing" }) {
    const { plan, undo } = await rollbacks.apply(project, id, approved);
    if (!undo)
      return { body: lines(`The project is already as it was at ${plan.target.id}.`, describeRollback(plan, 0)) };
    return {
      fields: { checkpoint_id: undo.id },
      body: lines(
        `Rolled back to ${plan.target.id}.`,
        describeRollback(plan, MOST_LISTED),
        NOT_COVERED,
        `To undo this: rollback {"id":"${undo.id}"}`,
      ),
    };
  },
});

export const undoTools = [checkpoint, checkpointsTool, rollback];
