import { asShownDiff } from "../../base/shown-diff.js";
import { lines } from "../../base/wording.js";
import { diffForOwner } from "../../git/diff-text.js";
import { isActive, type Job, type JobDetails } from "../../jobs/job.js";
import { finishWorktree, inspectWorktree } from "../../owner/worktrees.js";
import { cancelJob } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { Handlers, JobSummary } from "../contract.js";

const MOST_LISTED = 100;
const OUTPUT_BYTES = 64 * 1024;
const NO_DETAILS = { settings: "", answer: "", commands: [], checks: [], diff: "" };

type Names = "jobs" | "job" | "cancelJob" | "worktree" | "finishWorktree";

export function jobCalls(services: Services): Pick<Handlers, Names> {
  const { jobs, worktrees, usage, snapshots } = services;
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
      const wasActive = cancelJob(services, jobs.get(id), "console");
      return {
        message: wasActive ? "The job is being stopped. What it has written stays." : "The job had already ended.",
      };
    },
    async worktree({ id, known }) {
      const { copy, all, tree } = await inspectWorktree(services, id);
      if (tree === known) return null;
      const { diff, remark } = await diffForOwner(snapshots.diff(copy, all));
      return {
        digest: tree,
        diff: asShownDiff(diff),
        effect: lines(remark, all.length === 0 && "No file has changed."),
      };
    },
    async finishWorktree(input, signal) {
      await finishWorktree(services, input, "console", signal);
      return {
        message: `${input.action === "apply" ? "Applied" : "Discarded"}. A checkpoint holds the worktree's files.`,
      };
    },
  };
}
