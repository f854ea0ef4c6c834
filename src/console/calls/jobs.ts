import { TrestleError } from "../../base/errors.js";
import { isActive, type Job } from "../../jobs/job.js";
import { callTool } from "../../server/pipeline.js";
import { PROFILE_BY_NAME } from "../../server/profiles.js";
import type { Services } from "../../tools/services.js";
import type { Handlers, JobSummary } from "../contract.js";
import { rootsFor } from "../projects.js";

const MOST_LISTED = 100;
const OUTPUT_BYTES = 64 * 1024;
const NO_ACCOUNT = { settings: "", answer: "", commands: [], checks: [], diff: "" };

export function jobCalls(services: Services): Pick<Handlers, "jobs" | "job" | "cancelJob" | "finishWorktree"> {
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
      const { exitCode, approvalId, checkpointId, report } = job;
      const told = jobs.account(id) ?? { ...NO_ACCOUNT, remarks: report ?? "" };
      const output = jobs.output(id).tail(OUTPUT_BYTES);
      return { ...summary(job), ...told, exitCode, approvalId, checkpointId, output, spent: usage.ofJob(id) };
    },
    cancelJob({ id }) {
      const job = jobs.get(id);
      if (!isActive(job)) return { message: "The job had already ended." };
      jobs.cancel(id);
      audit.decided("console", "job_cancel", "ok", job.project);
      return { message: "The job is being stopped. What it has written stays." };
    },
    // Through the tool, so that a protected file in the worktree is put to the owner as it would be for a model.
    async finishWorktree({ id, action }, signal) {
      const roots = rootsFor(services, jobs.get(id).project);
      const caller = { door: "console", signal, roots, canElicit: false, progress() {} } as const;
      const args = { job_id: id, action };
      const { error, fields, text } = await callTool(
        services,
        PROFILE_BY_NAME.delegate,
        "worktree_finish",
        args,
        caller,
      );
      if (fields.approval_id) {
        throw new TrestleError("approval_required", "This needs an approval.", "Answer it, then press Apply again.");
      }
      if (error) throw new TrestleError(error, "The worktree is kept.", text.slice(text.indexOf("\n\n") + 2));
      return { message: `${action === "apply" ? "Applied" : "Discarded"}. A checkpoint holds the worktree's files.` };
    },
  };
}
