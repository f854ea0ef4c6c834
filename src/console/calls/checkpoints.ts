import { TrestleError } from "../../base/errors.js";
import { asShownDiff } from "../../base/shown-diff.js";
import { count, lines } from "../../base/wording.js";
import { changesNothing, type Rollback } from "../../edit/rollback.js";
import { describeRollback, restoredAndRemoved } from "../../edit/rollback-text.js";
import { diffForOwner } from "../../git/diff-text.js";
import { listPaths } from "../../git/git.js";
import { OWNER } from "../../history/steps.js";
import { openProject } from "../../owner/projects.js";
import type { Project } from "../../policy/project.js";
import { rollBack } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { Handlers, RolledBack } from "../contract.js";

const MOST_NAMED = 12;

/** The usual line on `changedAgain` tells a model which arguments to send. */
function describe({ plan, ...rest }: Parameters<typeof describeRollback>[0]): string {
  const { changedAgain } = plan;
  return lines(
    describeRollback({ ...rest, plan: { ...plan, changedAgain: [] } }, MOST_NAMED),
    changedAgain.length &&
      `Left alone, as ignored files that have changed again: ${listPaths(changedAgain, MOST_NAMED)}`,
  );
}

export function checkpointCalls(services: Services): Pick<Handlers, "checkpoint" | "rollBack" | "undoFiles"> {
  const { rollbacks, checkpoints } = services;
  const open = async (root: string) => ({ ...(await openProject(services, root)), session: OWNER });
  const requestFor = (id: string) => (id.startsWith("step_") ? { step: id } : { id });

  const report = async (project: Project, done: Rollback): Promise<RolledBack> => {
    if (!done.undo)
      return {
        message: lines("Nothing was changed.", describe(done) || "The files are already as they were then."),
      };
    const [restore, remove] = restoredAndRemoved(done.plan);
    const brief = `Restored ${count(restore.length, "file")} and removed ${remove.length}.`;
    // The offer to undo stays on the screen, and must not take back work that is done meanwhile.
    const id = done.undo.stepId;
    const undo = await rollbacks.plan(project, { step: id }).then(
      ({ digest }) => ({ project: project.root, id, digest }),
      () => undefined,
    );
    return { message: done.refusals.size > 0 ? describe(done) : brief, undo };
  };

  return {
    async checkpoint({ project: root, id, known }) {
      const project = await open(root);
      const request = requestFor(id);
      const plan = await rollbacks.plan(project, request);
      if (plan.digest === known) return null;
      // The project never had a worktree's files, so nothing "has changed since": they would come in.
      const holdsWorktree = checkpoints.list(root).some((each) => each.id === id && each.aside);
      const direction = holdsWorktree ? "back" : "forward";
      const { diff, remark } = request.step ? {} : await diffForOwner(rollbacks.diff(project, plan, direction));
      const effect = lines(describe({ plan }), remark);
      return {
        digest: plan.digest,
        effect,
        diff: asShownDiff(diff),
        changesNothing: changesNothing(plan),
        holdsWorktree,
      };
    },
    async rollBack({ project: root, id, digest }) {
      const project = await open(root);
      const done = await rollBack(services, project, requestFor(id), "console", digest).catch((error) => {
        // The plan had no conflict when it was offered, so a conflict now also means a later change.
        if (!(error instanceof TrestleError && ["stale_edit", "conflict"].includes(error.code))) throw error;
        const cause = "Nothing was rolled back: the project has changed since this was offered.";
        throw new TrestleError("stale_edit", cause, "Look at what it would do now.");
      });
      return report(project, done);
    },
    // It takes out only the lines that were shown, and is refused if later work overlaps them. So it needs no digest.
    async undoFiles({ project: root, id, files }) {
      const project = await open(root);
      return report(project, await rollBack(services, project, { step: id, files }, "console"));
    },
  };
}
