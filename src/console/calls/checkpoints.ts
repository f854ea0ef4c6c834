import { TrestleError } from "../../base/errors.js";
import { asShownDiff } from "../../base/shown-diff.js";
import { count, lines } from "../../base/wording.js";
import { changesNothing } from "../../edit/rollback.js";
import { describeRollback, restoredAndRemoved } from "../../edit/rollback-text.js";
import { diffForOwner } from "../../git/diff-text.js";
import { OWNER } from "../../history/steps.js";
import { timeline } from "../../history/timeline.js";
import { openProject } from "../../owner/projects.js";
import { rollBack } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { Handlers } from "../contract.js";

const MOST_NAMED = 12;

export function checkpointCalls(services: Services): Pick<Handlers, "checkpoints" | "checkpoint" | "rollBack"> {
  const { rollbacks } = services;
  const open = async (root: string) => ({ ...(await openProject(services, root)), session: OWNER });
  const requestFor = (id: string) => (id.startsWith("step_") ? { step: id } : { id });
  return {
    checkpoints: ({ project: root }) =>
      timeline(services, root).flatMap((entry) => {
        const common = { id: entry.id, note: entry.label, createdAt: entry.time, isWorktree: false };
        if ("checkpoint" in entry) return { ...common, isWorktree: entry.checkpoint.aside === 1 };
        // Undoing a step keeps later work, and returning to its checkpoint does not, so each needs its own entry.
        const before = entry.checkpointId
          ? [{ ...common, id: entry.checkpointId, note: `Before: ${entry.label}` }]
          : [];
        return [{ ...common, author: entry.author }, ...before];
      }),
    async checkpoint({ project: root, id, known }) {
      const project = await open(root);
      const plan = await rollbacks.plan(project, requestFor(id)).catch((error) => {
        // The usual advice names arguments, which this page does not have.
        if (!(error instanceof TrestleError && error.code === "conflict" && id.startsWith("step_"))) throw error;
        throw new TrestleError("conflict", error.reason, "Undo the later change first, or roll back to a checkpoint.");
      });
      if (plan.digest === known) return null;
      const { diff, remark } = await diffForOwner(rollbacks.diff(project, plan, "forward"));
      const effect = lines(describeRollback({ plan }, MOST_NAMED), remark);
      return { digest: plan.digest, effect, diff: asShownDiff(diff), changesNothing: changesNothing(plan) };
    },
    async rollBack({ project: root, id, digest }) {
      const project = await open(root);
      const done = await rollBack(services, project, requestFor(id), "console", digest).catch((error) => {
        // The plan had no conflict when it was offered, so a conflict now also means a later change.
        if (!(error instanceof TrestleError && ["stale_edit", "conflict"].includes(error.code))) throw error;
        const cause = "Nothing was rolled back: the project has changed since this was offered.";
        throw new TrestleError("stale_edit", cause, "Look at the checkpoint's diff as it is now.");
      });
      if (!done.undo) return { message: "The files are already as they were then." };
      const [restore, remove] = restoredAndRemoved(done.plan);
      const brief = `Restored ${count(restore.length, "file")} and removed ${remove.length}.`;
      // The offer to undo stays on the screen, and must not take back work that is done meanwhile.
      const undoId = done.undo.stepId;
      const undo = await rollbacks.plan(project, requestFor(undoId)).then(
        (back) => ({ project: root, id: undoId, digest: back.digest }),
        () => undefined,
      );
      return { message: done.refusals.size > 0 ? describeRollback(done, MOST_NAMED) : brief, undo };
    },
  };
}
