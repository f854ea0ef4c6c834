import * as z from "zod";
import { list } from "../base/body.js";
import { isActive, type Job } from "../jobs/job.js";
import { FOLLOWING, follow, jobLine, reachableJob } from "./job-result.js";
import { cancelJob } from "./owner-actions.js";
import { defineServerTool, shared } from "./tool.js";

const MOST_LISTED = 20;
const STOPPING_SEC = 10;

export const jobStatus = defineServerTool({
  name: "job_status",
  description: "Wait for a job, or page its output from a byte offset. Without job_id, list jobs.",
  profiles: ["chat", "delegate"],
  uses: [...FOLLOWING, "worktrees"],
  effect: "read",
  needs: "session",
  input: z.object({ job_id: shared.text.optional(), wait_sec: shared.waitSec, offset: shared.offset }),
  async run({ job_id, wait_sec, offset }, call) {
    if (job_id) return follow((await reachableJob(job_id, call)).id, call, wait_sec, offset);
    const all = call.jobs.list().filter(({ project }) => call.mayReach(project));
    const listed = all.filter((job, index) => index < MOST_LISTED || isActive(job));
    const worktrees = call.worktrees.unfinished().filter(({ project }) => call.mayReach(project));
    if (all.length + worktrees.length === 0) return { body: "No jobs." };
    const line = (job: Job) => `${jobLine(job)}${call.profile === "chat" ? "" : ` in ${job.project}`}`;
    return {
      body: [
        list({ items: [...new Set([...listed, ...all])], offset, limit: listed.length, unit: "job", line }),
        worktrees.length &&
          `Worktrees that wait for worktree_finish: ${worktrees.map(({ jobId }) => jobId).join(", ")}`,
      ],
    };
  },
});

export const jobCancel = defineServerTool({
  name: "job_cancel",
  description: "Stop a job. What it has written stays.",
  profiles: ["chat", "delegate"],
  uses: [...FOLLOWING, "audit", "log"],
  effect: "destructive",
  needs: "session",
  input: z.object({ job_id: shared.text }),
  async run({ job_id }, call) {
    cancelJob(call, await reachableJob(job_id, call), call.channel);
    await call.jobs.wait(job_id, call.waitUntil(STOPPING_SEC), call.signal);
    return { ...(await follow(job_id, call, 0)), error: undefined };
  },
});
