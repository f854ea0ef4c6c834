import { TrestleError } from "../../base/errors.js";
import { asShownDiff } from "../../base/shown-diff.js";
import { lines } from "../../base/wording.js";
import { diffForOwner } from "../../git/diff-text.js";
import { renderForOwner } from "../../render/result.js";
import { callTool } from "../../server/pipeline.js";
import { PROFILE_BY_NAME } from "../../server/profiles.js";
import type { Services } from "../../tools/services.js";
import { worktreeFinish } from "../../tools/worktrees.js";
import type { Handlers } from "../contract.js";
import { openProject, rootsFor } from "../projects.js";

/** A job's own diff will not do here: its follow-ups work in the same worktree. */
export function worktreeCalls(services: Services): Pick<Handlers, "worktree" | "finishWorktree"> {
  const { worktrees, snapshots } = services;
  const look = async (id: string) => {
    const { project: root } = worktrees.find(id);
    const copy = await worktrees.open(await openProject(services, root), id);
    return { root, copy, ...(await worktrees.work(copy)) };
  };

  return {
    async worktree({ id, known }) {
      const { copy, all, tree } = await look(id);
      if (tree === known) return null;
      const { diff, remark } = await diffForOwner(snapshots.diff(copy, all));
      return {
        digest: tree,
        diff: asShownDiff(diff),
        effect: lines(remark, all.length === 0 && "No file has changed."),
      };
    },
    // Through the tool, so that a protected file in the worktree is put to the owner as it would be for a model.
    async finishWorktree({ id, digest, action }, signal) {
      const { root, copy, tree } = await look(id);
      if (tree !== digest) {
        const cause = "Nothing was done: the worktree has changed since that diff was shown.";
        throw new TrestleError("stale_edit", cause, "Look at it again.");
      }
      worktrees.markShown(copy, tree);
      const roots = rootsFor(services, root);
      const caller = { channel: "console", signal, roots, canElicit: false, progress() {} } as const;
      const args = { job_id: id, action };
      const result = await callTool(services, PROFILE_BY_NAME.delegate, worktreeFinish, args, caller);
      const { error, facts, masker } = result;
      if (facts.approval_id) {
        throw new TrestleError("refused", "This needs an approval.", "Answer it, then press Apply again.");
      }
      if (error) throw new TrestleError(error, "The worktree is kept.", await renderForOwner(result, masker));
      return { message: `${action === "apply" ? "Applied" : "Discarded"}. A checkpoint holds the worktree's files.` };
    },
  };
}
