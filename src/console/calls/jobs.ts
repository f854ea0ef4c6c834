import { asShownDiff } from "../../base/shown-diff.js";
import { isActive, type Job, type JobDetails } from "../../jobs/job.js";
import type { Services } from "../../tools/services.js";
import type { Handlers, JobSummary } from "../contract.js";

const MOST_LISTED = 100;
const OUTPUT_BYTES = 64 * 1024;
const NO_DETAILS = { settings: "", answer: "", commands: [], checks: [], diff: "" };

export function jobCalls(services: Services): Pick<Handlers, "jobs" | "job" | "cancelJob"> {
  const { jobs, worktrees, usage, audit } = services;
  const summary = (job: Job): JobSummary => {
    const { id, project, label, status, createdAt, endedAt } = job;
    return { id, project, label, status, createdAt, endedAt, isActive: isActive(job), hasWorktree: worktrees.has(id) };
  };

  return {
    jobs: ({ project }) =>
      jobs
        .list()
        .filter((job) => !project || job.project === project)
        .map(summary)
        .filter((job, index) => index < MOST_LISTED || job.isActive || job.hasWorktree),
    job({ id }) {
      const job = jobs.get(id);
      const { exitCode, approvalId, report } = job;
      const {
        forModel: _,
        diff,
        ...details
      }: JobDetails = jobs.details(id) ?? { ...NO_DETAILS, remarks: report ?? "" };
      const output = jobs.output(id).tail(OUTPUT_BYTES);
      return {
        ...summary(job),
        ...details,
        diff: asShownDiff(diff),
        exitCode,
        approvalId,
        output,
        spent: usage.ofJob(id),
      };
    },
    cancelJob({ id }) {
      const job = jobs.get(id);
      if (!isActive(job)) return { message: "The job had already ended." };
      jobs.cancel(id);
      audit.decided("console", "job_cancel", "ok", job.project);
      return { message: "The job is being stopped. What it has written stays." };
    },
  };
}
