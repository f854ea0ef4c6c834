// What the owner can do to work in progress. Each action writes its audit record, and its callers only word the outcome.

import { TrestleError } from "../base/errors.js";
import type { ApprovalMode } from "../base/settings-schema.js";
import type { Rollback, RollbackRequest } from "../edit/rollback.js";
import { OWNER } from "../history/steps.js";
import { isActive, type Job } from "../jobs/job.js";
import type { Channel } from "../policy/audit.js";
import type { Project } from "../policy/project.js";
import type { FullRule } from "../policy/rules.js";
import type { Services } from "./services.js";

type With<Names extends keyof Services> = Pick<Services, "audit" | Names>;

export function setMode({ approvals, audit }: With<"approvals">, mode: ApprovalMode, channel: Channel): void {
  approvals.mode = mode;
  audit.decided(channel, "mode", mode);
}

/** The mode as it takes effect on this machine. */
export async function describeMode({ approvals, sandbox }: Pick<Services, "approvals" | "sandbox">): Promise<string> {
  if (approvals.mode === "normal" || (await sandbox.state()).enforced) return approvals.mode;
  return "auto, but no sandbox works here, so whatever is not safe asks";
}

export function forgetCommand({ approvals, audit }: With<"approvals">, id: string, channel: Channel): FullRule {
  const forgotten = approvals.rules.remove(id);
  if (!forgotten) {
    throw new TrestleError(
      "not_found",
      `No command is remembered as ${id}.`,
      "trestle approvals --remembered lists them.",
    );
  }
  audit.decided(channel, "forget", id, forgotten.project);
  return forgotten;
}

/** With `digest`, it is refused unless it would do exactly what the plan with that digest showed. */
export async function rollBack(
  { rollbacks, audit }: With<"rollbacks">,
  project: Project,
  request: RollbackRequest,
  channel: Channel,
  digest?: string,
): Promise<Rollback> {
  const done = await rollbacks.apply(project, request, digest);
  // A model's call has a row of its own, and the step belongs to that.
  const stepId = project.session === OWNER ? done.undo?.stepId : undefined;
  if (done.undo) audit.decided(channel, "rollback", "ok", project.root, { stepId });
  return done;
}

/** Asks a job to stop. Returns false if it had already ended. */
export function cancelJob({ jobs, audit, log }: With<"jobs" | "log">, job: Job, channel: Channel): boolean {
  if (!isActive(job)) return false;
  jobs.cancel(job.id);
  try {
    audit.decided(channel, "job_cancel", "ok", job.project, { subject: job.label, jobId: job.id });
  } catch (error) {
    // This job may be what has filled the disk, and it must still be possible to stop it.
    log.write("a cancellation could not be recorded", error);
  }
  return true;
}
