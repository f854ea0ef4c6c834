import { TrestleError } from "../../base/errors.js";
import { count, lines } from "../../base/wording.js";
import { changesNothing } from "../../edit/rollback.js";
import { wholeDiff } from "../../git/diff-text.js";
import type { Services } from "../../tools/services.js";
import { describeRollback, NOT_COVERED, TOO_LARGE } from "../../tools/undo.js";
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
    async checkpoint({ project: root, id }) {
      const project = await openProject(services, root);
      const plan = await rollbacks.plan(project, id);
      const diff = await rollbacks.diff(project, plan, "forward").then(wholeDiff, () => undefined);
      return {
        effect: lines(describeRollback({ plan }, MOST_NAMED), diff === undefined && TOO_LARGE, NOT_COVERED),
        diff: diff ?? "",
        digest: changesNothing(plan) ? undefined : plan.digest,
      };
    },
    async rollBack({ project: root, id, digest }) {
      const project = await openProject(services, root);
      const done = await rollbacks.apply(project, id, digest).catch((error) => {
        if (!(error instanceof TrestleError && error.code === "stale_edit")) throw error;
        const cause = "Nothing was rolled back: the project has changed since that diff was shown.";
        throw new TrestleError("stale_edit", cause, "Look at it again.");
      });
      if (!done.undo) return { message: "The files are already as they were then." };
      audit.decided("console", "rollback", "ok", root);
      const { restore, remove } = done.plan;
      const brief = `Restored ${count(restore.length, "file")} and removed ${remove.length}.`;
      return { message: done.refusals.size > 0 ? describeRollback(done, MOST_NAMED) : brief, undoId: done.undo.id };
    },
  };
}
