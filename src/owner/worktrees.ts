import { TrestleError } from "../base/errors.js";
import type { Job } from "../jobs/job.js";
import type { Channel } from "../policy/audit.js";
import { renderForOwner } from "../render/result.js";
import type { Caller } from "../server/caller.js";
import type { Result } from "../server/pipeline.js";
import type { Services } from "../tools/services.js";
import { callInProject, openProject } from "./projects.js";

/** All the work in a job's worktree. That can be more than the job's own diff, since its follow-ups work there too. */
export async function inspectWorktree(services: Services, id: string) {
  const { worktrees } = services;
  const { project: root } = worktrees.find(id);
  const copy = await worktrees.open(await openProject(services, root), id);
  return { root, copy, ...(await worktrees.work(copy)) };
}

/** It calls the tool, so that a protected file still needs its approval. */
export async function applyOrDiscard(
  services: Services,
  { id, project }: Pick<Job, "id" | "project">,
  action: "apply" | "discard",
  caller: Partial<Caller> & { channel: Channel },
): Promise<Result> {
  const result = await callInProject(services, project, "worktree_finish", { job_id: id, action }, caller);
  if (!result.error && !result.facts.approval_id)
    services.audit.decided(caller.channel, "worktree_finish", action, project);
  return result;
}

/** The same for a page, where `digest` is the tree that the owner was shown. It throws unless the work is done, and returns what it left out. */
export async function finishWorktree(
  services: Services,
  { id, digest, action }: { id: string; digest: string; action: "apply" | "discard" },
  channel: Channel,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { root, copy, tree } = await inspectWorktree(services, id);
  if (tree !== digest) {
    const reason = "Nothing was done: the worktree has changed since that diff was shown.";
    throw new TrestleError("stale_edit", reason, "Look at it again.");
  }
  services.worktrees.markShown(copy, tree);
  const result = await applyOrDiscard(services, { id, project: root }, action, { channel, signal });
  const { error, facts, masker, record } = result;
  if (facts.approval_id)
    throw new TrestleError("refused", "This needs an approval.", "Answer it, then press Apply again.");
  if (error) throw new TrestleError(error, "The worktree is kept.", await renderForOwner(result, masker));
  return record?.cause;
}
