// What the git tools share.

import { join, posix } from "node:path";
import * as z from "zod";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { entryAt, overlaps } from "../base/paths.js";
import { stampOf } from "../edit/journal.js";
import type { Step } from "../history/steps.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import type { ProjectPath } from "../policy/files.js";
import type { ProjectContext } from "./tool.js";

export const repo = z.string().optional();

/** The files that a call names, and the repository that it means. */
export async function chosenFiles(
  { files, repo }: { files?: string[]; repo: ProjectPath },
  call: ProjectContext<"repositories" | "steps">,
) {
  const { project, repositories } = call;
  const chosen = files?.map((file) => project.files.resolveTyped(file, { keepLink: true }));
  // A submodule's name means its entry in the repository above, and a link means the link.
  const first = chosen?.[0];
  const folder = first && repo.relative === "." ? project.files.resolve(posix.dirname(first.relative)) : undefined;
  const repository = await repositories.pick(project, repo, folder);
  refuseOlderJobs(call, entryAt(join(repository.top, ".git"))?.birthtimeMs ?? 0);
  return { chosen, repository };
}

export function runningJobs({ project, steps }: ProjectContext<"steps">): Step[] {
  return steps.open().filter((step) => step.jobId && !step.abandoned && overlaps(step.project, project.root));
}

/** The sandbox hides only the repositories that existed when a job began. It could give a newer one any settings. */
export function refuseOlderJobs(call: ProjectContext<"steps">, repositoryMadeAt: number): void {
  const job = runningJobs(call).find(({ startedAt }) => startedAt < repositoryMadeAt);
  if (!job) return;
  const cause = `${job.jobId} (${job.label}) is older than the repository, and could change its settings.`;
  throw new TrestleError(
    "busy",
    cause,
    hint`End it with job_cancel and send this again. It can be restarted afterwards.`,
  );
}

/** Why even a routine change to the repository must be approved, if it must. */
export async function modeReason({ approvals, sandbox }: ProjectContext<"approvals" | "sandbox">) {
  if (approvals.mode !== "auto") return "every change to the repository does in mode normal";
  return (await sandbox.state()).enforced ? undefined : "mode auto needs a working sandbox";
}

/** Changes whenever a file of the project does: a hook or a filter may run any of them. */
export async function projectContent({ project, snapshots }: ProjectContext<"snapshots">) {
  const { tree, unsaved } = await snapshots.source(project);
  return [tree, unsaved.map((path) => stampOf(join(project.root, path)))];
}

/** `needed` is what the call would have to ask now. */
export function requireApproved(needed: Pick<ApprovalRequest, "content"> | undefined, approved?: string): void {
  if (!needed || needed.content === approved) return;
  throw new TrestleError("stale_edit", "The project has changed since this was checked.", "Send the call again.");
}

/** Runs `work` as a step of the history. There is a `step_id` if files have changed. */
export async function asStep<T>(
  { project, jobSteps, steps }: ProjectContext<"jobSteps" | "steps">,
  label: string,
  work: () => Promise<T>,
) {
  const recorder = await jobSteps.begin(project, { kind: "commit", label, isDangerous: false, sandboxed: true });
  const result = await work().finally(() => recorder.end());
  return { result, step_id: steps.changesOf(recorder.step).length > 0 ? recorder.step.id : undefined };
}
