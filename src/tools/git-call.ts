// What the git tools share.

import { join, posix } from "node:path";
import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { stampOf } from "../edit/journal.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import type { ProjectPath } from "../policy/files.js";
import type { ProjectContext } from "./tool.js";

export const repo = z.string().optional().describe("One repository of a project that holds several");

/** The files that a call names, and the repository that it means. */
export async function chosenFiles(
  { files, repo }: { files?: string[]; repo: ProjectPath },
  { project, repositories }: ProjectContext<"repositories">,
) {
  const chosen = files?.map((file) => project.files.resolveTyped(file, { keepLink: true }));
  // A submodule's name means its entry in the repository above, and a link means the link.
  const first = chosen?.[0];
  const folder = first && repo.relative === "." ? project.files.resolve(posix.dirname(first.relative)) : undefined;
  return { chosen, repository: await repositories.pick(project, repo, folder) };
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
