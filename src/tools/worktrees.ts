import * as z from "zod";
import { callTo, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { lines } from "../base/wording.js";
import type { Batch } from "../edit/editor.js";
import { planMerge } from "../edit/merge.js";
import { diffBody } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import type { Removal } from "../history/worktrees.js";
import { applyBatch, batchApproval, EDITING } from "./batches.js";
import { reachableJob } from "./job-result.js";
import { defineServerTool, shared, type ToolContext, type ToolResult } from "./tool.js";

const FINISHING = [...EDITING, "jobs", "jobSteps", "threads", "worktrees", "snapshots", "shadows"] as const;
type FinishingContext = ToolContext<(typeof FINISHING)[number]>;

/** The worktree that a job, or the thread that it followed up, worked in. */
async function openWorktree(id: string, call: FinishingContext) {
  const { jobs, threads, worktrees, snapshots, shadows } = call;
  const job = await reachableJob(id, call);
  const { jobId } = worktrees.find((job.threadId && threads.get(job.threadId).settings.worktree) || id);
  const user = jobs.active().find((other) => other.id === jobId || (other.threadId && other.threadId === job.threadId));
  if (user)
    throw new TrestleError("busy", `${user.id} is still at work in that worktree.`, "Wait for it, or cancel it.");
  const project = await call.reach(job.project);
  const copy = await worktrees.open(project, jobId);
  const work = await worktrees.work(copy);
  const ignored = await snapshots.ignoredAmong(copy, work.all);
  const merge = () => planMerge(shadows.of(project), project, work.shown, ignored);
  const step = { kind: "worktree", label: `applying the worktree of ${jobId}` } as const;
  const batch: Batch = { plan: async () => (await merge()).changes, step };
  return { jobId, copy, work, ignored, merge, batch, inProject: { ...call, project } };
}

type OpenWorktree = Awaited<ReturnType<typeof openWorktree>>;

async function showWorktree(
  { copy, work }: OpenWorktree,
  call: FinishingContext,
  offset?: number,
): Promise<ToolResult> {
  const diff = await call.snapshots.diff(copy, work.all);
  // A later page may be of a worktree that has changed since the first.
  if (!offset) call.worktrees.markShown(copy, work.tree);
  const unsaved = work.unsaved.length > 0 && `Private or too large, so never applied: ${listPaths(work.unsaved, 10)}`;
  return { body: [diffBody(diff, { offset }), unsaved] };
}

async function applyWorktree({
  jobId,
  copy,
  work,
  ignored,
  merge,
  batch,
  inProject,
}: OpenWorktree): Promise<ToolResult> {
  const { worktrees } = inProject;
  const { skipped } = await merge();
  const applied = work.shown.length > 0 ? await applyBatch(batch, inProject) : undefined;
  const unseen = work.unseen.map(({ path }) => path);
  if (unseen.some((path) => !ignored.has(path))) {
    worktrees.markApplied(copy);
    const rest = `The worktree has changed since its diff was shown, in ${listPaths(unseen, 10)}. That is not applied, and the worktree is kept.`;
    const next = hint`To see it: ${callTo("worktree_finish", { job_id: jobId, action: "diff" })}`;
    if (!applied) return { error: "stale_edit", body: [rest, next] };
    return { ...applied, body: [`Applied what was shown of the worktree of ${jobId}.`, rest, next, applied.body] };
  }
  const removal = await worktrees.remove(copy, `The worktree of ${jobId}, applied`);
  const left = [...skipped, ...unseen];
  const body = [
    `Applied the worktree of ${jobId}.`,
    left.length &&
      `Not applied, as ignored files that the project has too or that no diff showed: ${listPaths(left, 10)}. They are saved in ${removal.checkpointId}.`,
    keptFiles(removal),
    applied?.body ?? "It had changed no file.",
  ];
  return { ...applied, body };
}

function keptFiles({ kept }: Removal): string | undefined {
  return (
    kept &&
    `Private or too large, so neither applied nor saved: ${listPaths(kept.paths, 10)}. They are kept in ${kept.folder}.`
  );
}

export const worktreeFinish = defineServerTool({
  name: "worktree_finish",
  description:
    "Show a Codex job's worktree as a diff, apply what was shown to the project, all or nothing, or discard it. It is saved in a checkpoint before it goes.",
  profiles: ["chat", "delegate"],
  uses: [...FINISHING],
  effect: "destructive",
  needs: "session",
  input: z.object({ job_id: shared.text, action: z.enum(["diff", "apply", "discard"]), offset: shared.offset }),
  async approval({ job_id, action }, call) {
    if (action !== "apply") return undefined;
    const { batch, inProject } = await openWorktree(job_id, call);
    return batchApproval(batch, inProject);
  },
  async run({ job_id, action, offset }, call) {
    const worktree = await openWorktree(job_id, call);
    const { jobId, copy } = worktree;
    if (action === "diff") return showWorktree(worktree, call, offset);
    if (action === "apply") return applyWorktree(worktree);
    const removal = await call.worktrees.remove(copy, `The worktree of ${jobId}, discarded`);
    const body = lines(
      `Discarded the worktree of ${jobId}. Its files are saved in ${removal.checkpointId}.`,
      keptFiles(removal),
    );
    return { facts: { checkpoint_id: removal.checkpointId }, body };
  },
});
