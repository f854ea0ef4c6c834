import * as z from "zod";
import { hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import { firstLine, lines } from "../base/wording.js";
import { isSessionBranch, isSessionCommit } from "../git/branches.js";
import { listInProject } from "../git/change.js";
import { type CommitPlan, commit, commitDiff, planCommit } from "../git/commit.js";
import { diffTotals, wholeDiff } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import { listCommits } from "../git/log.js";
import type { ProjectPath } from "../policy/files.js";
import { asStep, chosenFiles, modeReason, projectContent, repo, requireApproved } from "./git-call.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const USES = ["repositories", "snapshots", "editor", "jobSteps", "steps", "approvals", "sandbox"] as const;
type Call = ProjectContext<(typeof USES)[number]>;

async function plan(input: { message?: string; files?: string[]; amend?: boolean; repo: ProjectPath }, call: Call) {
  const { chosen, repository } = await chosenFiles(input, call);
  const planned = await planCommit(call.project, repository, { chosen, amend: input.amend });
  if (input.message || planned.merged || (planned.amended && planned.paths.length > 0)) return planned;
  const cause = planned.amended ? "There is neither a change nor a new message." : "A new commit needs a message.";
  throw new TrestleError("invalid_arguments", cause, "Give message.");
}

/** Why the owner must be asked, if they must, and what their answer is bound to. */
async function question(planned: CommitPlan, call: Call) {
  const { repository, branch, paths, amended, newSecrets } = planned;
  const runs = [...planned.hooks, ...planned.filters, ...planned.signing];
  const isShared = amended && (await repository.refs("--contains", amended, "refs/heads", "refs/tags")).length > 1;
  const reason =
    (runs.length > 0 && `it runs outside the sandbox: ${runs.join(", ")}`) ||
    (newSecrets.length > 0 && `${listPaths(newSecrets, 10)} is new, and has a secret in it`) ||
    (!(await isSessionBranch(call.project, repository)) && `this chat did not make ${branch}`) ||
    (isShared && "the commit that it replaces is also on another branch or a tag") ||
    (amended &&
      !(await isSessionCommit(repository, amended)) &&
      "this chat did not make the commit that it replaces") ||
    (await modeReason(call));
  if (!reason) return undefined;
  const [content, head] = await Promise.all([projectContent(call), repository.head()]);
  const risks = [runs.length > 0 && "hooks", newSecrets.length > 0 && "secrets", "repository"] as const;
  return { reason, risks, content: fingerprint([content, head, branch, paths, runs]) };
}

export const gitCommit = defineTool({
  name: "git_commit",
  description: "Commit all changes, or only files. It asks the owner, unless this chat made the branch.",
  profiles: ["chat"],
  uses: USES,
  effect: "additive",
  input: z.object({
    message: z.string().trim().min(1).max(20_000).optional(),
    files: shared.list.optional(),
    amend: z.boolean().optional().describe("Replace the last commit, if unpushed"),
    repo,
  }),
  paths: ["repo"],
  async approval(input, call) {
    const planned = await plan(input, call);
    const asked = await question(planned, call);
    if (!asked) return undefined;
    const { repository, amended, merged, branch } = planned;
    const diff = await commitDiff(call.project, planned);
    const [replaced] = amended ? await listCommits(repository, "-1", amended) : [];
    const verb = amended ? "Amend the last commit" : merged ? "Commit the merge" : "Commit";
    return {
      ...asked,
      action: `${verb}${input.message ? ` "${firstLine(input.message)}"` : ""} on ${branch}: ${diffTotals(diff)}`,
      detail: lines(replaced && `Replaces ${replaced}`, input.message),
      diff: wholeDiff(diff),
    };
  },
  run: (input, call) =>
    // No edit can come between the last look and the commit.
    call.editor.exclusively(call.project, async () => {
      const planned = await plan(input, call);
      requireApproved(await question(planned, call), call.approved);
      const { repository, branch, leftOut, amended } = planned;
      const work = () => commit(planned, input.message);
      // Only a hook or a filter can rewrite files.
      const { result, step_id } =
        planned.hooks.length + planned.filters.length > 0
          ? await asStep(call, "the hooks of a commit", work)
          : { result: await work(), step_id: undefined };
      const { id, paths, addedByHooks } = result;
      const secret = addedByHooks.filter(
        (path) => repository.isInProject(path) && call.project.files.isPrivate(repository.toProject(path)),
      );
      const replacing = amended ? `, in place of ${amended.slice(0, id.length)}` : "";
      return {
        facts: { step_id },
        body: [
          lines(
            `Committed ${id} on ${branch}${replacing}: ${listInProject(repository, paths) || "no file changed"}`,
            addedByHooks.length && `Added by a hook: ${listInProject(repository, addedByHooks)}`,
            secret.length && `Warning: ${listInProject(repository, secret)} is private.`,
            step_id && "A hook has changed files.",
            leftOut.length &&
              `Left out, as private, new with a secret in it, or a repository of its own: ${listPaths(leftOut, 20)}`,
          ),
          secret.length > 0 && hint`Tell the user before any push.`,
        ],
      };
    }),
});
