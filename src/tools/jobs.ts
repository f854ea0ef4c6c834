import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { count, lines } from "../base/wording.js";
import type { Batch } from "../edit/editor.js";
import { planMerge } from "../edit/merge.js";
import { diffText } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import type { Removal } from "../history/worktrees.js";
import { isActive, type Job } from "../jobs/job.js";
import { applyBatch, batchQuestion } from "./batches.js";
import { follow, jobLine } from "./job-reply.js";
import { type Call, callText, defineServerTool, type Reply, shared } from "./tool.js";

const MOST_LISTED = 20;
const STOPPING_SEC = 10;

async function reachableJob(id: string, { jobs, jobSteps, mayReach, reach }: Call): Promise<Job> {
  const job = jobs.get(id);
  if (!mayReach(job.project)) {
    const next = "job_status with no id lists this one's.";
    throw new TrestleError("outside_project", `${id} belongs to another project.`, next);
  }
  // The reply is then masked and recorded as the project's. A job whose folder has gone can still be read and stopped.
  const project = await reach(job.project).catch(() => undefined);
  if (project && job.status === "interrupted") await jobSteps.recover(project);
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

async function showWorktree({ jobId, copy, work }: OpenWorktree, call: Call, offset?: number): Promise<Reply> {
  const callFor = (next: number) => callText("worktree_finish", { job_id: jobId, action: "diff", offset: next });
  const diff = await call.snapshots.diff(copy, work.all);
  // A later page may be of a worktree that has changed since the first.
  if (!offset) call.worktrees.markShown(copy, work.tree);
  const unsaved = work.unsaved.length > 0 && `Private or too large, so never applied: ${listPaths(work.unsaved, 10)}`;
  return { body: lines(diffText(diff, copy.masker, { bytes: call.bytes - 1500, offset, callFor }), unsaved) };
}

async function applyWorktree({ jobId, copy, work, ignored, merge, batch, inProject }: OpenWorktree): Promise<Reply> {
  const { worktrees } = inProject;
  const { skipped } = await merge();
  const applied = work.shown.length > 0 ? await applyBatch(batch, inProject) : undefined;
  const unseen = work.unseen.map(({ path }) => path);
  if (unseen.some((path) => !ignored.has(path))) {
    worktrees.markApplied(copy);
    const rest = `The worktree has changed since its diff was shown, in ${listPaths(unseen, 10)}. That is not applied, and the worktree is kept.`;
    const next = `To see it: ${callText("worktree_finish", { job_id: jobId, action: "diff" })}`;
    if (!applied) throw new TrestleError("stale_edit", rest, next);
    return { ...applied, body: lines(`Applied what was shown of the worktree of ${jobId}.`, rest, next, applied.body) };
  }
  const removal = await worktrees.remove(copy, `The worktree of ${jobId}, applied`);
  const left = [...skipped, ...unseen];
  const body = lines(
    `Applied the worktree of ${jobId}.`,
    left.length &&
      `Not applied, as ignored files that the project has too or that no diff showed: ${listPaths(left, 10)}. They are saved in ${removal.checkpointId}.`,
    keptFiles(removal),
    applied?.body ?? "It had changed no file.",
  );
  return { ...applied, body };
}

function keptFiles({ kept }: Removal): string | undefined {
  return (
    kept &&
    `Private or too large, so neither applied nor saved: ${listPaths(kept.paths, 10)}. They are kept in ${kept.folder}.`
  );
}

const worktreeFinish = defineServerTool({
  name: "worktree_finish",
  description:
    "Show a Codex job's worktree as a diff, apply what was shown to the project, all or nothing, or discard it. It is saved in a checkpoint before it goes.",
  effect: "destructive",
  needs: "session",
  input: z.object({ job_id: shared.text, action: z.enum(["diff", "apply", "discard"]), offset: shared.offset }),
  async question({ job_id, action }, call) {
    if (action !== "apply") return undefined;
    const { batch, inProject } = await openWorktree(job_id, call);
    return batchQuestion(batch, inProject);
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
    return { fields: { checkpoint_id: removal.checkpointId }, body };
  },
});

export const jobTools = [jobStatus, jobCancel, worktreeFinish];
