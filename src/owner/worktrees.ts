import { TrestleError } from "../base/errors.js";
import type { Channel } from "../policy/audit.js";
import { renderForOwner } from "../render/result.js";
import { callTool } from "../server/pipeline.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import type { Services } from "../tools/services.js";
import { worktreeFinish } from "../tools/worktrees.js";
import { openProject, rootsFor } from "./projects.js";

/** All the work in a job's worktree. That can be more than the job's own diff, since its follow-ups work there too. */
export async function inspectWorktree(services: Services, id: string) {
  const { worktrees } = services;
  const { project: root } = worktrees.find(id);
  const copy = await worktrees.open(await openProject(services, root), id);
  return { root, copy, ...(await worktrees.work(copy)) };
}

/** `digest` is the tree that the owner was shown. It calls the tool, so that a protected file still needs its approval. */
export async function finishWorktree(
  services: Services,
  { id, digest, action }: { id: string; digest: string; action: "apply" | "discard" },
  channel: Channel,
  signal: AbortSignal,
): Promise<void> {
  const { root, copy, tree } = await inspectWorktree(services, id);
  if (tree !== digest) {
    const reason = "Nothing was done: the worktree has changed since that diff was shown.";
    throw new TrestleError("stale_edit", reason, "Look at it again.");
  }
  services.worktrees.markShown(copy, tree);
  const caller = { channel, signal, roots: rootsFor(services, root), canElicit: false, progress() {} };
  const result = await callTool(services, PROFILE_BY_NAME.delegate, worktreeFinish, { job_id: id, action }, caller);
  const { error, facts, masker } = result;
  if (facts.approval_id)
    throw new TrestleError("refused", "This needs an approval.", "Answer it, then press Apply again.");
  if (error) throw new TrestleError(error, "The worktree is kept.", await renderForOwner(result, masker));
  services.audit.decided(channel, "worktree_finish", action, root);
}
