import { type Body, hint, list } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import {
  filesBetween,
  type GitChange,
  listInProject,
  planWrites,
  refuseDuringOperation,
  skippedHooks,
} from "./change.js";
import { findCommit, listCommits } from "./log.js";
import type { Repositories, Repository } from "./repositories.js";

/** Git renames and deletes a branch's settings with the branch, and no model can write them. */
const sessionKey = (branch: string) => `branch.${branch}.trestle-session`;
const sessionMark = ({ session }: Project) => session && digest(`branch ${session}`).slice(0, 16);

/** Whether the session that makes this call has made the current branch. */
export async function isSessionBranch(project: Project, repository: Repository): Promise<boolean> {
  const [branch, mark] = [await repository.branch(), sessionMark(project)];
  return Boolean(branch && mark && (await repository.setting(sessionKey(branch))) === mark);
}

/** Git's environment for a commit. It marks the commit in the reflog, which no model can write. */
export const BY_TRESTLE = { GIT_REFLOG_ACTION: "commit (Trestle)" };

/** Whether Trestle made `id` as the current branch's last commit. The owner can commit on a chat's branch too. */
export async function isSessionCommit(repository: Repository, id: string): Promise<boolean> {
  const branch = await repository.branch();
  const [last] = branch ? await listCommits(repository, "-1", "-g", "--format=%H %gs", `refs/heads/${branch}`) : [];
  return Boolean(last?.startsWith(`${id} ${BY_TRESTLE.GIT_REFLOG_ACTION}`));
}

async function markBranch(project: Project, repository: Repository): Promise<string | undefined> {
  const [branch, mark] = [await repository.branch(), sessionMark(project)];
  if (branch && mark) await repository.run(["config", "--local", sessionKey(branch), mark]);
  return branch;
}

/** Git's rules for a name, and none that git would take for an option or for HEAD. */
export function checkBranchName(name: string): void {
  if (!/^[-+/]|^(?:HEAD|@)$|^refs\/|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(?:^|\/)\.|\.lock(?:\/|$)|[/.]$/u.test(name))
    return;
  throw new TrestleError("invalid_arguments", `"${name}" is not a valid branch name.`, "Use one such as fix/login.");
}

async function hasRef(repository: Repository, name: string): Promise<boolean> {
  return (await repository.refs(name)).includes(name);
}

export async function planInit(
  project: Project,
  repositories: Repositories,
  folder: ProjectPath,
  branch?: string,
): Promise<GitChange> {
  if (branch) checkBranchName(branch);
  if (!entryAt(folder.absolute)?.isDirectory()) throw project.files.missing(folder);
  const name = folder.relative === "." ? "the project" : folder.relative;
  if ((await repositories.around(project, folder.absolute)) || entryAt(`${folder.absolute}/.git`)) {
    throw new TrestleError("already_exists", `There is already a repository for ${name}.`, hint`See git_status.`);
  }
  return {
    action: `Make ${name} a git repository`,
    async apply() {
      const repository = await repositories.create(project, folder.absolute, branch);
      return { body: `Made an empty repository, on branch ${await markBranch(project, repository)}.` };
    },
  };
}

export async function listBranches(repository: Repository): Promise<Body> {
  const upstream =
    "%(if)%(upstream)%(then) [%(upstream:short)%(if)%(upstream:track)%(then): %(upstream:track,nobracket)%(end)]%(end)";
  const line = `%(HEAD) %(refname:lstrip=2)${upstream} %(objectname:short) %(committerdate:short) %(subject)`;
  const args = ["for-each-ref", "--sort=-committerdate", `--format=%(if)%(symref)%(then)%(else)${line}%(end)`];
  const section = async (title: string, ...command: string[]) => {
    const items = splitLines(await repository.run(command)).filter(Boolean);
    const next = () => "The newest come first.";
    return items.length > 0 && [title, list({ items, limit: 40, longestLine: 200, unit: "line", next })];
  };
  const [local, ...others] = await Promise.all([
    section("Branches:", ...args, "refs/heads"),
    section("On remotes, as of the last fetch:", ...args, "refs/remotes"),
    section("Stashes:", "stash", "list", "--format=  %gd %gs"),
  ]);
  return [local || "No branch has a commit yet.", others];
}

export async function planBranch(project: Project, repository: Repository, name: string): Promise<GitChange> {
  checkBranchName(name);
  refuseDuringOperation(repository);
  // A branch named like a tag or a remote branch would make that name ambiguous.
  const same = ["heads", "tags", "remotes"].map((kind) => `refs/${kind}/${name}`);
  const [from, taken] = await Promise.all([repository.branch(), repository.refs(...same)]);
  if (taken.some((ref) => same.includes(ref))) {
    throw new TrestleError("already_exists", `${name} exists.`, 'Pick another name, or use the action "switch".');
  }
  return {
    action: `Create the branch ${name} and switch to it`,
    async apply() {
      await repository.run(["switch", "--quiet", "--no-track", "--create", name]);
      await markBranch(project, repository);
      return { body: `On the new branch ${name}, from ${from ?? "a detached HEAD"}. No file changed.` };
    },
  };
}

/** As `git switch` does, it takes a branch that only one remote has for a new local one that follows it. */
async function switchTarget(repository: Repository, ref: string) {
  const local = `refs/heads/${ref}`;
  if (!ref.startsWith("-") && (await hasRef(repository, local))) {
    return { id: await findCommit(repository, local), args: ["--no-guess", ref], state: `On branch ${ref}.` };
  }
  const remote = (await repository.refs("refs/remotes")).filter((name) => name.split("/").slice(3).join("/") === ref);
  const [only = ""] = remote;
  const id = await findCommit(repository, ref);
  if (id || remote.length !== 1) {
    return { id, args: ["--detach", id ?? ""], state: `At ${ref}, on no branch. Make one before you commit.` };
  }
  checkBranchName(ref);
  const state = `On the new branch ${ref}, which follows ${only.slice("refs/remotes/".length)}.`;
  return { id: await findCommit(repository, only), args: ["--track", "--create", ref, only], state };
}

export async function planSwitch(project: Project, repository: Repository, ref: string): Promise<GitChange> {
  refuseDuringOperation(repository);
  const [{ id, args, state }, head] = await Promise.all([switchTarget(repository, ref), repository.head()]);
  if (!id) {
    const next = 'The action "branch" lists the branches, or with ref creates one.';
    throw new TrestleError("not_found", `There is no branch or commit "${ref}".`, next);
  }
  if (head && (await repository.refs("--count=1", "--contains", head)).length === 0) {
    const cause = "HEAD has commits that are on no branch, and switching would leave them behind.";
    throw new TrestleError("refused", cause, 'Give them a branch first, with the action "branch".');
  }
  const compare = [head ?? (await repository.emptyTree()), id] as const;
  const paths = await filesBetween(repository, ...compare);
  const { run, ...writing } = await planWrites(project, repository, { paths, compare: [compare] });
  return {
    ...writing,
    action: `Switch to ${ref}`,
    boundTo: compare,
    async apply() {
      await run(["switch", "--quiet", "--no-overwrite-ignore", ...args]);
      const changed = paths.length > 0 ? `Changed: ${listInProject(repository, paths)}` : "No file changed.";
      return { body: [`${state} ${changed}`, await skippedHooks(repository, "post-checkout")] };
    },
  };
}
