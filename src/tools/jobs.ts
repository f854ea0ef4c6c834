import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { count, lines } from "../base/wording.js";
import type { Batch } from "../edit/editor.js";
import { planMerge } from "../edit/merge.js";
import { isActive, type Job } from "../jobs/job.js";
import { applyBatch, batchQuestion } from "./batches.js";
import { follow, jobLine } from "./job-reply.js";
import { type Call, defineServerTool, shared } from "./tool.js";

const MOST_LISTED = 20;
const STOPPING_SEC = 10;

async function reachableJob(id: string, { jobs, mayReach, reach }: Call): Promise<Job> {
  const job = jobs.get(id);
  if (!mayReach(job.project)) {
    const next = "job_status with no id lists this one's.";
    throw new TrestleError("outside_project", `${id} belongs to another project.`, next);
  }
  // The reply is then masked and recorded as the project's. A job whose folder has gone can still be read and stopped.
  await reach(job.project).catch(() => {});
  return job;
}

const jobStatus = defineServerTool({
  name: "job_status",
  description:
    "Wait for a job and get its result, or page its output from a byte offset. Without job_id, list the jobs.",
  effect: "read",
  needs: "session",
  input: z.object({ job_id: shared.text.optional(), wait_sec: shared.waitSec, offset: shared.offset }),
  async run({ job_id, wait_sec, offset }, call) {
    if (job_id) return follow((await reachableJob(job_id, call)).id, call, wait_sec, offset);
    const all = call.jobs.list().filter(({ project }) => call.mayReach(project));
    const listed = all.filter((job, index) => index < MOST_LISTED || isActive(job));
    const worktrees = call.worktrees.unfinished().filter(({ project }) => call.mayReach(project));
    const body = lines(
      ...listed.map(jobLine),
      listed.length < all.length && `[And ${count(all.length - listed.length, "older job")}, ended.]`,
      worktrees.length && `Worktrees that wait for worktree_finish: ${worktrees.map(({ jobId }) => jobId).join(", ")}`,
    );
    return { body: body || "No jobs." };
  },
});

const jobCancel = defineServerTool({
  name: "job_cancel",
  description: "Stop a job and every process it started. What it has written stays.",
  effect: "destructive",
  needs: "session",
  input: z.object({ job_id: shared.text }),
  async run({ job_id }, call) {
    call.jobs.cancel((await reachableJob(job_id, call)).id);
    await call.jobs.wait(job_id, call.waitUntil(STOPPING_SEC), call.signal);
    return { ...(await follow(job_id, call, 0)), error: undefined };
  },
});

/** The worktree that a job, or the thread that it followed up, worked in. */
async function openWorktree(id: string, call: Call) {
  const { jobs, threads, worktrees, checkpoints } = call;
  const job = await reachableJob(id, call);
  const { jobId, baseTree } = worktrees.find((job.threadId && threads.get(job.threadId).settings.worktree) || id);
  const user = jobs.active().find((other) => other.id === jobId || (other.threadId && other.threadId === job.threadId));
  if (user)
    throw new TrestleError("busy", `${user.id} is still at work in that worktree.`, "Wait for it, or cancel it.");
  const project = await call.reach(job.project);
  const copy = await worktrees.open(project, jobId);
  const batch: Batch = { plan: () => planMerge(checkpoints, project, copy, baseTree), sweeping: true };
  return { jobId, copy, batch, inProject: { ...call, project } };
}

const worktreeFinish = defineServerTool({
  name: "worktree_finish",
  description:
    "Apply a Codex job's worktree to the project, all or nothing, or discard it. Either way it is saved in a checkpoint first.",
  effect: "destructive",
  needs: "session",
  input: z.object({ job_id: shared.text, action: z.enum(["apply", "discard"]) }),
  async question({ job_id, action }, call) {
    if (action === "discard") return undefined;
    const { batch, inProject } = await openWorktree(job_id, call);
    return batchQuestion(batch, inProject);
  },
  async run({ job_id, action }, call) {
    const { jobId, copy, batch, inProject } = await openWorktree(job_id, call);
    const applied = action === "apply" ? await applyBatch(batch, inProject) : undefined;
    const saved = await call.worktrees.remove(copy, `The worktree of ${jobId}, ${applied ? "applied" : "discarded"}`);
    const { masker } = inProject.project;
    if (applied) return { ...applied, masker, body: `Applied the worktree of ${jobId}.\n${applied.body}` };
    return {
      fields: { checkpoint_id: saved.id },
      body: `Discarded the worktree of ${jobId}. Its files are saved in ${saved.id}.`,
    };
  },
});

export const jobTools = [jobStatus, jobCancel, worktreeFinish];
