import { join } from "node:path";
import * as z from "zod";
import { callTo, hint, list } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { entryAt, isInside } from "../base/paths.js";
import { count, lines } from "../base/wording.js";
import { type Diff, type DiffRequest, repositoryDiff } from "../git/diff.js";
import { diffBody } from "../git/diff-text.js";
import { listPaths, shownPath } from "../git/git.js";
import type { LineRange } from "../git/history.js";
import { readLog } from "../git/log.js";
import type { Repository } from "../git/repositories.js";
import { readStatus } from "../git/status.js";
import type { ProjectPath, TypedPath } from "../policy/files.js";
import { repo } from "./git-call.js";
import { blameBody, lineHistoryBody } from "./git-history.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const MOST_COMMITS = 1000;
const MOST_PATCHES = 100;
const LONGEST_COMMIT_LINE = 300;

export const gitStatus = defineTool({
  name: "git_status",
  description: "Show the branch and the changed files.",
  profiles: ["chat", "review"],
  uses: ["repositories"],
  effect: "read",
  input: z.object({ repo: repo.describe("If the project holds several") }),
  paths: ["repo"],
  async run({ repo }, call) {
    const { project, repositories } = call;
    const repository = await repositories.pick(project, repo);
    const { branch, entries } = await readStatus(repository);
    const rows = entries
      .filter(({ path }) => !project.files.isPrivate(path))
      .map(({ code, path }) => `${code} ${shownPath(path)}`);
    const { operation } = repository;
    const state = entries.length === 0 ? "clean" : count(entries.length, "change");
    const head = `Branch ${branch}: ${state}${operation ? `; a ${operation} is under way` : ""}`;
    const all = callTo("git_diff", { stat: true, repo: repo.relative === "." ? undefined : repo.relative });
    return {
      body: [
        head,
        list({ items: rows, next: () => all }),
        rows.length < entries.length && `${count(entries.length - rows.length, "private file")} left out.`,
        nestedNote(call, repository),
      ],
    };
  },
});

/** Git says nothing of the work inside a submodule or another nested repository, which must not pass for "clean". */
function nestedNote(
  { project, repositories }: ProjectContext<"repositories">,
  { top, place }: Repository,
  path?: ProjectPath,
) {
  const within = path && path.relative !== "." ? path.absolute : top;
  const nested = repositories
    .nested(project)
    .filter((each) => each !== place && isInside(join(project.root, each), within));
  return nested.length > 0 ? `For changes inside ${listPaths(nested, 10)}, set repo.` : undefined;
}

export const gitDiff = defineTool({
  name: "git_diff",
  description:
    "Show uncommitted changes, new files too. since may be a ref, a range such as main...HEAD, a checkpoint, a step, or in a chat: start.",
  profiles: ["chat", "review"],
  uses: ["repositories", "checkpoints"],
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    cached: z.boolean().optional(),
    since: shared.text.optional(),
    stat: z.boolean().optional(),
    context: z.int().min(0).max(1000).optional(),
    offset: shared.offset,
    repo,
    redact_secrets: shared.redactSecrets,
  }),
  paths: ["path", "repo"],
  async run(input, call) {
    const { path, repo, since, cached, stat, offset, context = 3 } = input;
    const { diff, note } = await findDiff(call, repo, { path, since, cached, context });
    const isEmpty = diff.files.length + diff.withheld === 0;
    const remark =
      isEmpty && !entryAt(path.absolute)
        ? [`There is no ${path.relative} in the project.`, hint`${call.project.files.missing(path).next}`]
        : note;
    return { body: [!offset && remark, diffBody(diff, { offset, stat })] };
  },
});

async function findDiff(
  call: ProjectContext<"repositories" | "checkpoints">,
  repo: ProjectPath,
  request: DiffRequest & { path: ProjectPath },
): Promise<{ diff: Diff; note?: string }> {
  const { project, repositories, checkpoints } = call;
  const { since, path, cached, context } = request;
  const isCheckpoint = /^(?:cp|step)_[0-9a-f]+$/.test(since ?? "");
  const withoutGit =
    project.session &&
    !since &&
    !cached &&
    repo.relative === "." &&
    !(await repositories.around(project, path.absolute));
  if (!withoutGit && since !== "start" && !isCheckpoint) {
    const repository = await repositories.pick(project, repo, path);
    const note = cached || since?.includes("..") ? undefined : nestedNote(call, repository, path);
    return { diff: await repositoryDiff(project, repository, request), note };
  }
  if (cached) {
    throw new TrestleError("invalid_arguments", "A checkpoint is compared with the files.", "Leave out cached.");
  }
  if (!isCheckpoint && !project.session) {
    throw new TrestleError("invalid_arguments", "start needs a chat's session.", "Set since to a ref or a checkpoint.");
  }
  const checkpoint = since && isCheckpoint ? checkpoints.find(project, since) : checkpoints.startOf(project);
  const diff = checkpoint
    ? await checkpoints.diffSince(project, checkpoint, context, path.relative === "." ? repo : path)
    : { files: [], withheld: 0 };
  const nested = withoutGit ? repositories.nested(project) : [];
  const note = lines(
    withoutGit && "The project is no repository, so this is the diff since the session's first change.",
    !checkpoint && "This session has made no change yet.",
    nested.length && `For the uncommitted work of ${listPaths(nested, 10)}, set repo.`,
  );
  return { diff, note };
}

function lineRange(text: string): LineRange {
  const [, first = 0, last = first] = /^\s*L?(\d+)(?:\s*[-–,:]\s*L?(\d+))?\s*$/.exec(text) ?? [];
  if (Number(first) >= 1 && Number(last) >= Number(first)) return [Number(first), Number(last)];
  throw new TrestleError("invalid_arguments", `"${text}" is no range of lines.`, "Write it as 10-20.");
}

export const gitLog = defineTool({
  name: "git_log",
  description: "List commits. With path and lines or symbol: how those lines changed.",
  profiles: ["chat", "review"],
  uses: ["repositories", "syntax"],
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    count: z.int().min(1).optional().describe("Default 15"),
    ref: shared.text.optional().describe("Or a range"),
    lines: z.string().optional().describe("Such as 10-20"),
    symbol: z.string().trim().optional(),
    blame: z.boolean().optional().describe("Each line's last commit"),
    offset: shared.offset,
    repo,
  }),
  paths: ["path", "repo"],
  async run(input, call) {
    const { project, repositories } = call;
    const { path, ref, repo, symbol, blame, offset = 0 } = input;
    const wanted = Math.min(input.count ?? 15, MOST_COMMITS);
    const repository = await repositories.pick(project, repo, path);
    const { line, endLine = line } = path as TypedPath;
    const range = input.lines || line ? lineRange(input.lines ?? `${line}-${endLine}`) : undefined;
    if (range || symbol || blame) {
      if (path.relative === ".") throw new TrestleError("invalid_arguments", "No file is named.", "Give path.");
      const selection = { path, ref, symbol, range };
      const history = { ...selection, offset, count: Math.min(wanted, MOST_PATCHES) };
      return {
        body: await (blame ? blameBody(call, repository, selection) : lineHistoryBody(call, repository, history)),
      };
    }
    const commits = await readLog(repository, { count: offset + wanted + 1, ref, path });
    if (commits.length === 0 && !entryAt(path.absolute)) throw project.files.missing(path);
    const isOpenEnded = commits.length > offset + wanted;
    const page = list({
      items: commits,
      offset,
      limit: wanted,
      unit: "commit",
      isOpenEnded,
      longestLine: LONGEST_COMMIT_LINE,
    });
    return { body: commits.length > 0 ? page : "No commits." };
  },
});

export { gitChange } from "./git-change.js";
export { gitCommit } from "./git-commit.js";
