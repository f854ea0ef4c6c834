// The three failures after which a job goes on by itself. Nothing else is ever retried.

import type { Store } from "../base/store.js";
import type { Outcome, RunningJob } from "../jobs/job.js";
import { BadRequest, UsageLimit } from "./failures.js";
import { noteRefusal } from "./instructions.js";
import type { JobSpec } from "./job-spec.js";
import type { Choice } from "./models.js";
import { type JobServices, Runner } from "./runner.js";

/** The weekly allowance can run out right after the short one has reset. */
const MOST_RESUMES = 3;
const GO_ON = "The usage limit stopped you, and has now been reset. Files may have changed since. Finish the task.";
/** A worktree's diff has all that no report has shown, so it needs no such remark. */
const NOT_IN_DIFF = "What Codex did before that is in the job's output, and not in the diff below.";

export interface Recovery {
  /** The catalog's default, for a job whose model nobody has chosen. */
  otherwise?(): Choice;
  resumeAfterLimit?: boolean;
}

export async function runWithRecovery(
  services: JobServices,
  store: Store,
  job: RunningJob,
  first: JobSpec,
  { otherwise, resumeAfterLimit }: Recovery,
): Promise<Outcome> {
  const { usage, projects } = services;
  const requests = () => usage.ofJob(job.id)?.requests ?? 0;
  const hasBudget = () => {
    const { input = 0, output = 0 } = usage.ofJob(job.id) ?? {};
    const { maxTokensPerJob = Number.POSITIVE_INFINITY } = services.settings.codex;
    return requests() < first.maxRequests && input + output < maxTokensPerJob;
  };
  let spec = first;
  const again = (note: string, settings?: Partial<JobSpec["settings"]>): JobSpec => {
    job.output.append(`${note}\n`);
    const worktree = spec.newWorktree ? job.id : spec.settings.worktree;
    const notes = [...spec.notes, note];
    return { ...spec, newWorktree: false, settings: { ...spec.settings, worktree, ...settings }, notes };
  };

  for (let resumes = 0; ; ) {
    const startedAt = Date.now();
    const runner = new Runner(services, spec, job);
    const outcome = await runner.run();
    const { failure } = runner;
    const report = () => {
      runner.markShown();
      return outcome;
    };
    const { model, isLean } = spec.settings;
    // Only an answer under the stock instructions shows that the lean ones were the cause.
    if (first.settings.isLean && !isLean && requests() > 0) noteRefusal(store);
    const threadId = job.threadId();
    if (!failure || !threadId || job.signal.aborted) return report();

    const isUntouched = "task" in spec.work && requests() === 0;
    if (isUntouched && isLean && failure instanceof BadRequest) {
      spec = again("The service refused the request, so it was sent again with Codex's stock instructions.", {
        isLean: false,
      });
    } else if (isUntouched && failure.code === "unknown_model" && otherwise && otherwise().model !== model) {
      const { model: other, effort } = otherwise();
      const note = `The account cannot use ${model}, so the job runs on the catalog's default, ${other}.`;
      spec = again(note, { model: other, effort });
    } else if (resumeAfterLimit && failure instanceof UsageLimit && resumes++ < MOST_RESUMES) {
      const resetsAt = usage.resetTime(startedAt) ?? failure.resetsAt;
      if (!resetsAt || !hasBudget()) return report();
      const earlier = spec.newWorktree || spec.settings.worktree ? "" : ` ${NOT_IN_DIFF}`;
      const note = `The allowance ran out, and the job waited for its reset at ${new Date(resetsAt).toISOString()}.${earlier}`;
      await job.pause(resetsAt);
      if (job.signal.aborted) return { ...report(), error: undefined };
      const project = await projects.rescan(spec.project);
      spec = { ...again(note), project, images: undefined, work: { threadId, prompt: GO_ON } };
    } else return report();
  }
}
