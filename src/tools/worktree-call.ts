// What the tools that take a job's worktree have in common.

import { type Body, callTo, hint, list, sections } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { hunksIn, markedFiles } from "../edit/conflict-markers.js";
import type { Batch } from "../edit/editor.js";
import { planMerge } from "../edit/merge.js";
import { type Conflict, describeConflicts } from "../edit/three-way.js";
import { WorktreeConflicts } from "../edit/worktree-conflicts.js";
import { listPaths, shownPath } from "../git/git.js";
import type { Job } from "../jobs/job.js";
import { EDITING } from "./batches.js";
import { reachableJob } from "./job-result.js";
import type { ToolContext } from "./tool.js";

export const FINISHING = [
  ...EDITING,
  "jobs",
  "jobSteps",
  "threads",
  "worktrees",
  "snapshots",
  "shadows",
  "journal",
] as const;
export type FinishingContext = ToolContext<(typeof FINISHING)[number]>;

/** The worktree that a job, or the thread that it followed up, worked in. */
export async function openWorktree(id: string, call: ToolContext<"jobs" | "jobSteps" | "threads" | "worktrees">) {
  const { jobs, threads, worktrees } = call;
  const worktreeOf = ({ id, threadId }: Job) => (threadId && threads.get(threadId).settings.worktree) || id;
  const job = await reachableJob(id, call);
  const { jobId } = worktrees.find(worktreeOf(job));
  const user = jobs.active().find((other) => worktreeOf(other) === jobId);
  if (user)
    throw new TrestleError("busy", `${user.id} is still at work in that worktree.`, "Wait for it, or cancel it.");
  const project = await call.reach(job.project);
  const copy = await worktrees.open(project, jobId);
  return { jobId, project, copy, work: await worktrees.work(copy) };
}

export async function prepareMerge(id: string, call: FinishingContext) {
  const worktree = await openWorktree(id, call);
  const { jobId, project, copy, work } = worktree;
  const ignored = await call.snapshots.ignoredAmong(copy, work.all);
  const conflicts = new WorktreeConflicts(call, project, copy, work);
  const merge = async () => {
    const planned = await planMerge(call.shadows.of(project), project, conflicts.changes, ignored);
    const marked = conflicts.leftMarked(planned.changes);
    // Whoever resolved a conflict in the worktree's folder means that to be applied, and not what was there before.
    const stale = work.unseen
      .map(({ path }) => path)
      .filter((path) => conflicts.has(path) || planned.conflicts.some((each) => each.path === path));
    return { ...planned, marked, stale, isClean: planned.conflicts.length + marked.length + stale.length === 0 };
  };
  const plan = async () => {
    const { changes, isClean } = await merge();
    if (isClean) return changes;
    throw new TrestleError("conflict", "The project has just changed. Nothing was applied.", "Apply again.");
  };
  const batch: Batch = { plan, step: { kind: "worktree", label: `applying the worktree of ${jobId}` } };
  return { ...worktree, ignored, conflicts, merge, batch, inProject: { ...call, project } };
}

export type OpenWorktree = Awaited<ReturnType<typeof prepareMerge>>;

/** The worktree's conflicts as they are now, and the ways to resolve them. `others` are further ones with no markers. */
export async function conflictsBody(id: string, call: FinishingContext, others: Conflict[] = []): Promise<Body> {
  const { jobId, copy, conflicts } = await prepareMerge(id, call);
  const { open } = conflicts;
  const marked = markedFiles(copy, call.worktrees.conflicts(copy));
  const unmarked = open.filter((conflict) => !conflict.marked).map(({ path }) => path);
  const rest = others.filter(({ path }) => !conflicts.has(path));
  if (marked.length + unmarked.length + rest.length === 0) return undefined;
  const hunks = marked.flatMap((path) => {
    const conflict = open.find((each) => each.path === path);
    const deleter = conflict && (conflict.project ? !conflict.work && "worktree" : "project");
    const name = `${shownPath(path)}${deleter ? ` (deleted in the ${deleter})` : ""}`;
    return hunksIn(copy, path).flatMap(({ line, text }) => [`${name}: line ${line}`, ...text.split("\n")]);
  });
  const { threadId } = call.jobs.get(id);
  const reply = threadId && callTo("codex_reply", { thread_id: threadId, prompt: "Resolve the conflicts." });
  const files = [{ path: marked[0] ?? unmarked[0], keep: "project" }];
  return sections(
    [
      list({
        items: hunks,
        unit: "line",
        longestLine: 2000,
        next: () => callTo("worktree_finish", { job_id: jobId, action: "diff" }),
      }),
      unmarked.length && `Changed on both sides, and cannot be merged by line, so keep one: ${listPaths(unmarked, 20)}`,
      describeConflicts(rest),
    ],
    [
      `Resolve them in the worktree, ${copy.root}, then apply again.`,
      files[0]?.path &&
        hint`Yourself: ${callTo("worktree_finish", { job_id: jobId, action: "resolve", files })}. keep may be "worktree"; or give hunks, the text to replace each conflict of that file, in order.`,
      reply && hint`By Codex: ${reply}`,
    ],
  );
}
