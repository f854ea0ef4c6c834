import { TrestleError } from "../../base/errors.js";
import { count, lines } from "../../base/wording.js";
import { changesNothing } from "../../edit/rollback.js";
import { diffForOwner } from "../../git/diff-text.js";
import type { Services } from "../../tools/services.js";
import { describeRollback, NOT_COVERED } from "../../tools/undo.js";
import type { Handlers } from "../contract.js";
import { openProject } from "../projects.js";

const MOST_NAMED = 12;

export function checkpointCalls(services: Services): Pick<Handlers, "checkpoints" | "checkpoint" | "rollBack"> {
  const { checkpoints, rollbacks, audit } = services;
  return {
    checkpoints: ({ project: root }) =>
      checkpoints
        .list({ root })
        .map(({ id, note, createdAt, aside }) => ({ id, note, createdAt, isWorktree: aside === 1 })),
    async checkpoint({ project: root, id, known }) {
      const project = await openProject(services, root);
      const plan = await rollbacks.plan(project, id);
      if (plan.digest === known) return null;
      const { diff, remark } = await diffForOwner(rollbacks.diff(project, plan, "forward"));
      const effect = lines(describeRollback({ plan }, MOST_NAMED), remark, NOT_COVERED);
      return { digest: plan.digest, effect, diff, changesNothing: changesNothing(plan) };
    },
    async rollBack({ project: root, id, digest }) {
      const project = await openProject(services, root);
      const done = await rollbacks.apply(project, id, digest).catch((error) => {
        if (!(error instanceof TrestleError && error.code === "stale_edit")) throw error;
        const cause = "Nothing was rolled back: the project has changed since this was offered.";
        throw new TrestleError("stale_edit", cause, "Look at the checkpoint's diff as it is now.");
      });
      if (!done.undo) return { message: "The files are already as they were then." };
      audit.decided("console", "rollback", "ok", root);
      const { restore, remove } = done.plan;
      const brief = `Restored ${count(restore.length, "file")} and removed ${remove.length}.`;
      // The offer to undo stays on the screen, and must not take back work that is done meanwhile.
      const undo = await rollbacks.plan(project, done.undo.id).then(
        (back) => ({ project: root, id: back.target.id, digest: back.digest }),
        () => undefined,
      );
      return { message: done.refusals.size > 0 ? describeRollback(done, MOST_NAMED) : brief, undo };
    },
  };
}
