// Fetch, pull and push. They run with the owner's credentials, and only to a remote in the repository's settings.

import { homedir } from "node:os";
import { askUser, TrestleError } from "../base/errors.js";
import { isInside, realPath } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { count, lines, listSome } from "../base/wording.js";
import { percentDecoded } from "../policy/env-file.js";
import type { Project } from "../policy/project.js";
import { checkBranchName } from "./branches.js";
import { type GitChange, listInProject, refuseDuringOperation } from "./change.js";
import { configuredPath, isFalse } from "./config.js";
import { diffOf } from "./diff.js";
import { NO_HOUSEKEEPING, records } from "./git.js";
import { PUSH_EVENTS } from "./hooks.js";
import { findCommit, listCommits } from "./log.js";
import type { Repository } from "./repositories.js";
import { withoutLogin } from "./transport.js";

const TRANSFER_MS = 10 * 60_000;
const TRANSFER = {
  credentials: true,
  timeout: TRANSFER_MS,
  // A server that goes silent for a minute is given up.
  config: [...NO_HOUSEKEEPING, "http.lowSpeedLimit=1", "http.lowSpeedTime=60"],
};
const REASON = "it uses your credentials, outside the sandbox";

export interface RemoteRequest {
  remote?: string;
  ref?: string;
}

/** `preferred` are the settings that name the remote when the call does not. */
async function pickRemote(
  project: Project,
  repository: Repository,
  given: string | undefined,
  preferred: string[],
  flags: string[] = [],
) {
  const known = splitLines(await repository.run(["remote"]));
  const configured = await Promise.all(preferred.map((key) => repository.setting(key)));
  const usual = [...configured, "origin", known.length === 1 ? known[0] : undefined];
  const name = given ?? usual.find((each) => each && known.includes(each));
  if (!name || !known.includes(name)) {
    const cause = given ? `There is no remote named ${withoutLogin(given)}.` : "No remote is set for this branch.";
    const next =
      known.length > 0 ? `Set remote to one of: ${listSome(known, 20)}.` : askUser("add one with git remote add.");
    throw new TrestleError("not_found", cause, next);
  }
  const urls = splitLines(await repository.run(["remote", "get-url", ...flags, "--", name]));
  const folders = urls
    .filter((url) => url.startsWith("file://") || !/^[^/]{2,}:/.test(url))
    .map((url) => (url.startsWith("file://") ? percentDecoded(url.slice(7)) : url))
    .map((path) => realPath(configuredPath(path, repository.top, { HOME: homedir() })));
  // Git runs such a repository's hooks, and a command in the sandbox could have written them.
  if (folders.some((folder) => isInside(folder, project.root))) {
    throw new TrestleError("refused", `The remote ${name} lies inside the project.`, askUser("run git for it."));
  }
  return { name, folders, shown: `${name} (${urls.map(withoutLogin).join(", ")})` };
}

async function currentBranch(repository: Repository): Promise<string> {
  const branch = await repository.branch();
  if (branch) return branch;
  throw new TrestleError("refused", "HEAD is on no branch.", "Switch to one, or make one.");
}

/** "origin/main" and "main" name the same branch of origin. */
function branchOn(remote: string, ref?: string): string | undefined {
  return ref?.startsWith(`${remote}/`) ? ref.slice(remote.length + 1) : ref;
}

function commitList(title: string, commits: string[]): string | undefined {
  return commits.length > 0 ? lines(title, ...commits) : undefined;
}

/** Only remote-tracking branches and new tags are written, whatever the settings would prune or mirror. */
async function fetchFrom(repository: Repository, remote: string, branch?: string): Promise<string[]> {
  const configured = (await repository.settings())
    .filter(({ key, value }) => key === `remote.${remote}.fetch` && /^\^|:refs\/remotes\//.test(value))
    .map(({ value }) => value);
  const own = (name: string) => [`+refs/heads/${name}:refs/remotes/${remote}/${name}`];
  const refspecs = branch ? own(branch) : configured.length > 0 ? configured : own("*");
  const format = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2) %(objectname:short)%(end)";
  const tips = async () => splitLines(await repository.run(["for-each-ref", format, "refs/remotes", "refs/tags"]));
  const before = new Set(await tips());
  const flags = ["--quiet", "--no-prune", "--no-prune-tags", "--no-recurse-submodules", "--refmap="];
  await repository.run(["fetch", ...flags, "--", remote, ...refspecs], TRANSFER);
  return (await tips()).filter((tip) => tip && !before.has(tip));
}

export async function planFetch(
  project: Project,
  repository: Repository,
  { remote, ref }: RemoteRequest,
): Promise<GitChange> {
  const { name, shown } = await pickRemote(project, repository, remote, [`branch.${await repository.branch()}.remote`]);
  const branch = branchOn(name, ref);
  if (branch) checkBranchName(branch);
  return {
    action: `Fetch ${branch ?? "all branches"} from ${shown}`,
    reason: REASON,
    async apply() {
      const moved = await fetchFrom(repository, name, branch);
      return { body: moved.length > 0 ? `Fetched: ${listSome(moved, 20)}` : `${name} has nothing new.` };
    },
  };
}

/** `apply` only fetches. What the merge of `upstream` would write cannot be known before that. */
export async function planPull(
  project: Project,
  repository: Repository,
  { remote, ref }: RemoteRequest,
): Promise<GitChange & { upstream: string; branch: string; mayMerge: boolean }> {
  refuseDuringOperation(repository);
  const branch = await currentBranch(repository);
  const { name, shown } = await pickRemote(project, repository, remote, [`branch.${branch}.remote`]);
  const [followed, merge, rebase, anyRebase, fastForward] = await Promise.all(
    [`branch.${branch}.remote`, `branch.${branch}.merge`, `branch.${branch}.rebase`, "pull.rebase", "pull.ff"].map(
      (key) => repository.setting(key),
    ),
  );
  const theirs = branchOn(name, ref) ?? (followed === name && merge ? merge.replace(/^refs\/heads\//, "") : branch);
  checkBranchName(theirs);
  const upstream = `${name}/${theirs}`;
  const [head, known] = await Promise.all([repository.head(), findCommit(repository, `refs/remotes/${upstream}`)]);
  const [incoming = [], own = []] =
    head && known
      ? await Promise.all([`${head}..${known}`, `${known}..${head}`].map((range) => listCommits(repository, range)))
      : [];
  return {
    action: `Pull ${theirs} from ${shown} into ${branch}`,
    reason: REASON,
    detail: lines(
      commitList("Coming in, as of the last fetch:", incoming),
      commitList(`Only on ${branch}:`, own),
      "Newer commits are fetched and merged too. If that would write a protected file, you are asked again.",
    ),
    boundTo: head,
    upstream,
    branch,
    mayMerge: fastForward !== "only" && isFalse(rebase ?? anyRebase ?? "false"),
    apply: async () => ({ body: void (await fetchFrom(repository, name, theirs)) }),
  };
}

export async function planPush(
  project: Project,
  repository: Repository,
  { remote, ref }: RemoteRequest,
): Promise<GitChange> {
  const branch = ref ?? (await currentBranch(repository));
  checkBranchName(branch);
  const id = await findCommit(repository, `refs/heads/${branch}`);
  if (!id) throw new TrestleError("not_found", `There is no branch ${branch} with a commit.`, "Commit first.");
  const preferred = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  const { name, folders, shown } = await pickRemote(project, repository, remote, preferred, ["--push", "--all"]);
  const known = await findCommit(repository, `refs/remotes/${name}/${branch}`);
  if (known && (await listCommits(repository, "-1", `${id}..${known}`)).length > 0) {
    const cause = `${name}/${branch} has commits that ${branch} lacks, and a push is never forced.`;
    throw new TrestleError("conflict", cause, 'Use the action "pull" first.');
  }
  const range = known ? [`${known}..${id}`] : [id, "--not", `--remotes=${name}`];
  const [commits, touched, boundary, hooks] = await Promise.all([
    listCommits(repository, ...range),
    repository.run([
      "log",
      "--no-show-signature",
      "--format=",
      "--name-only",
      "-z",
      "--no-renames",
      "--diff-filter=d",
      "-c",
      "--root",
      ...range,
      "--",
    ]),
    repository.run(["rev-list", "--boundary", ...range, "--"]),
    repository.hooks(PUSH_EVENTS),
  ]);
  const secret = [...new Set(records(touched))].filter(
    (path) => path && project.files.isPrivate(repository.isInProject(path) ? repository.toProject(path) : path),
  );
  // Git LFS uploads to where this file says, and a model can write it.
  const lfsArgs = ["config", "--file=.lfsconfig", "--no-includes", "--get-regexp", "url$"];
  const lfsUrls = hooks.length > 0 ? splitLines(withoutLogin(await repository.run(lfsArgs, { alsoFine: [1] }))) : [];
  const base = known ?? /^-(\w+)/m.exec(boundary)?.[1] ?? (await repository.emptyTree());
  return {
    action: `Push ${branch} to ${shown}: ${count(commits.length, "commit")}${known ? "" : ", as a new branch"}`,
    reason: [
      REASON,
      ...lfsUrls.map((setting) => `.lfsconfig sets ${setting}`),
      ...folders.map((folder) => `git runs any hooks that ${folder} has`),
      ...(secret.length > 0 ? [`its commits hold the private ${listInProject(repository, secret)}`] : []),
    ].join(", and "),
    detail: commits.join("\n"),
    diff: commits.length > 0 ? () => diffOf(project, repository, [base, id, ...repository.confinedTo()]) : undefined,
    boundTo: id,
    runs: hooks,
    async apply() {
      // The id is pushed, and not the name, so that a commit made since the approval stays here.
      const flags = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"];
      await repository.run(["push", ...flags, "--", name, `${id}:refs/heads/${branch}`], {
        ...TRANSFER,
        hooks: hooks.length > 0,
      });
      if (!(await repository.setting(`branch.${branch}.merge`))) {
        await repository.run(["config", "--local", `branch.${branch}.remote`, name]);
        await repository.run(["config", "--local", `branch.${branch}.merge`, `refs/heads/${branch}`]);
      }
      return { body: `Pushed ${count(commits.length, "commit")} of ${branch} to ${shown}.` };
    },
  };
}
