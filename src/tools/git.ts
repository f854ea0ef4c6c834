import * as z from "zod";
import { linesThatFit } from "../base/budget.js";
import { fingerprint } from "../base/ids.js";
import { count, firstLine, lines, listSome, paragraphs } from "../base/wording.js";
import { commit, planCommit, reviewCommit } from "../git/commit.js";
import { type Diff, type DiffRequest, repositoryDiff } from "../git/diff.js";
import { diffText, diffTotals, wholeDiff } from "../git/diff-text.js";
import { readLog } from "../git/log.js";
import { readStatus } from "../git/status.js";
import type { ProjectPath } from "../policy/files.js";
import { callText, defineTool, type ProjectCall, shared } from "./tool.js";

const repo = z.string().optional().describe("One repository of a project that holds several");

const gitStatus = defineTool({
  name: "git_status",
  description: "Show the branch and the changed files, in git's short format.",
  effect: "read",
  input: z.object({ repo }),
  paths: ["repo"],
  async run({ repo }, { project, repositories, bytes }) {
    const { branch, entries } = await readStatus(await repositories.pick(project, repo));
    const rows = entries
      .filter(({ path }) => !project.files.isPrivate(path))
      .map(({ code, path }) => `${code} ${path}`);
    const shown = linesThatFit(rows, bytes - 500);
    return {
      body: lines(
        `Branch ${branch}: ${entries.length === 0 ? "clean" : count(entries.length, "change")}`,
        rows.slice(0, shown).join("\n"),
        rows.length < entries.length && `${count(entries.length - rows.length, "private file")} left out.`,
        shown < rows.length && `[${rows.length - shown} more. git_diff with stat: true pages through all.]`,
      ),
    };
  },
});

const gitDiff = defineTool({
  name: "git_diff",
  description:
    "Show all uncommitted changes, new files with their content. since may be a ref, a range, a checkpoint_id, or start for all that changed in this session.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    cached: z.boolean().optional().describe("Only what is staged"),
    since: shared.text.optional(),
    stat: z.boolean().optional().describe("Only list the files"),
    context: z.int().min(0).max(1000).optional(),
    offset: shared.offset,
    repo,
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["path", "repo"],
  async run(input, call) {
    const { path, repo, since, cached, stat, offset, context = 3 } = input;
    const { diff, note } = await findDiff(call, repo, { path, since, cached, context });
    const callFor = (next: number) => callText("git_diff", { ...input, offset: next });
    return {
      body: lines(note, diffText(diff, call.project.masker, { bytes: call.bytes - 200, offset, stat, callFor })),
    };
  },
});

async function findDiff(
  call: ProjectCall,
  repo: ProjectPath,
  request: DiffRequest,
): Promise<{ diff: Diff; note?: string }> {
  const { project, repositories, checkpoints } = call;
  const { since, path, context } = request;
  const within = path?.relative === "." ? repo : path;
  const withoutGit =
    !since && !request.cached && repo.relative === "." && !(await repositories.around(project, path?.absolute));
  if (!withoutGit && since !== "start" && !/^cp_[0-9a-f]+$/.test(since ?? "")) {
    return { diff: await repositoryDiff(project, await repositories.pick(project, repo, path), request) };
  }
  const checkpoint = since?.startsWith("cp_") ? checkpoints.find(project, since) : checkpoints.start(project);
  const diff = checkpoint
    ? await checkpoints.diffSince(project, checkpoint, context, within)
    : { files: [], withheld: 0 };
  const pick = repositories.nested(project).length > 0 ? " Set repo for the uncommitted work of one inside it." : "";
  return {
    diff,
    note: withoutGit
      ? `The project is no repository, so this is the diff since the session's first change.${pick}`
      : undefined,
  };
}

const gitLog = defineTool({
  name: "git_log",
  description: "List commits, newest first, one to a line.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    count: z.int().min(1).optional().describe("Default 15"),
    ref: shared.text.optional().describe("A ref or a range"),
    repo,
  }),
  paths: ["path", "repo"],
  async run({ path, ref, repo, count = 15 }, { project, repositories, bytes }) {
    const repository = await repositories.pick(project, repo, path);
    const commits = await readLog(repository, { count: Math.min(count, 1000), ref, path });
    const shown = linesThatFit(commits, bytes - 300);
    const next = commits[shown]?.split(" ")[0];
    return {
      body: lines(
        commits.slice(0, shown).join("\n") || "No commits.",
        next &&
          `[${commits.length - shown} more. Continue: ${callText("git_log", { path, repo, ref: next, count: count - shown })}]`,
      ),
    };
  },
});

async function plan({ files, repo }: { files?: string[]; repo: ProjectPath }, { project, repositories }: ProjectCall) {
  const chosen = files?.map((file) => project.files.resolve(file, { keepLink: true }));
  return planCommit(project, await repositories.pick(project, repo), chosen);
}

const gitCommit = defineTool({
  name: "git_commit",
  description: "Commit all changes, or only files, once the owner has approved the diff. It never pushes.",
  effect: "additive",
  input: z.object({ message: z.string().trim().min(1).max(20_000), files: shared.list.optional(), repo }),
  paths: ["repo"],
  async question(input, call) {
    const { project, checkpoints } = call;
    const planned = await plan(input, call);
    const [{ diff, runs }, { tree }, head] = await Promise.all([
      reviewCommit(project, planned),
      checkpoints.snapshot(project),
      planned.repository.head(),
    ]);
    return {
      action: `Commit "${firstLine(input.message)}" on ${planned.branch}: ${diffTotals(diff)}`,
      reason:
        runs.length > 0
          ? `every commit does, and this one runs outside the sandbox: ${runs.join(", ")}`
          : "every commit does",
      detail: paragraphs(input.message, wholeDiff(diff)),
      content: fingerprint([tree, head, planned.paths]),
    };
  },
  async run(input, call) {
    const planned = await plan(input, call);
    const { paths, branch, leftOut } = planned;
    const id = await commit(planned, input.message);
    return {
      body: lines(
        `Committed ${id} on ${branch}: ${listSome(paths, 20)}`,
        leftOut.length && `Left out, as private or a repository of its own: ${listSome(leftOut, 20)}`,
      ),
    };
  },
});

export const gitTools = [gitStatus, gitDiff, gitLog, gitCommit];
