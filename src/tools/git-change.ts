import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { type Body, callTo, hint, list } from "../base/body.js";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { lines } from "../base/wording.js";
import { MAX_EDITED_BYTES, TextFile } from "../edit/text-file.js";
import { listBranches, planBranch, planInit, planSwitch } from "../git/branches.js";
import type { GitChange } from "../git/change.js";
import { diffForOwner } from "../git/diff-text.js";
import { listPaths, shownPath } from "../git/git.js";
import { PUSH_EVENTS } from "../git/hooks.js";
import { planAbort, planMerge } from "../git/merge.js";
import { planFetch, planPull, planPush } from "../git/remotes.js";
import { planRestore, planStash, planUnstash } from "../git/stash.js";
import { othersWork } from "../history/own-work.js";
import { passedOverIn, versionsIn } from "../history/state.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import type { RiskKinds } from "../policy/risks.js";
import {
  asStep,
  chosenFiles,
  modeReason,
  projectContent,
  refuseOlderJobs,
  repo,
  requireApproved,
  runningJobs,
} from "./git-call.js";
import { defineTool, type ProjectContext, shared, type ToolResult } from "./tool.js";

const USES = [
  "repositories",
  "shadows",
  "snapshots",
  "checkpoints",
  "editor",
  "jobSteps",
  "steps",
  "approvals",
  "settings",
  "sandbox",
] as const;
type Call = ProjectContext<(typeof USES)[number]>;

const ACTIONS = [
  "init",
  "branch",
  "switch",
  "stash",
  "unstash",
  "restore",
  "merge",
  "abort",
  "fetch",
  "pull",
  "push",
] as const;
const OPTIONS = ["ref", "files", "remote"] as const;

interface Input {
  action: (typeof ACTIONS)[number];
  ref?: string;
  files?: string[];
  remote?: string;
  repo: ProjectPath;
}

/** An argument that an action would ignore is refused, since the model meant something by it. */
const TAKES: Partial<Record<Input["action"], (typeof OPTIONS)[number][]>> = {
  stash: ["files"],
  restore: ["files", "ref"],
  abort: [],
  fetch: ["ref", "remote"],
  pull: ["ref", "remote"],
  push: ["ref", "remote"],
};

async function plan(input: Input, call: Call): Promise<GitChange> {
  const { project, repositories } = call;
  const { action, ref } = input;
  const extra = OPTIONS.find((name) => input[name]?.length && !(TAKES[action] ?? ["ref"]).includes(name));
  if (extra) throw new TrestleError("invalid_arguments", `${action} takes no ${extra}.`, "Leave it out.");
  const needed = <T extends { length: number }>(name: string, value?: T): T => {
    if (value?.length) return value;
    throw new TrestleError("invalid_arguments", `${action} needs ${name}.`, `Give ${name}.`);
  };
  if (action === "init") {
    const change = await planInit(project, repositories, input.repo, ref);
    refuseOlderJobs(call, Number.POSITIVE_INFINITY);
    return change;
  }
  const { chosen, repository } = await chosenFiles(input, call);
  switch (action) {
    case "branch":
      return planBranch(project, repository, needed("ref", ref));
    case "switch":
      return planSwitch(project, repository, needed("ref", ref));
    case "stash":
      return planStash(project, repository, chosen?.length ? chosen : undefined);
    case "unstash":
      return planUnstash(project, repository, ref);
    case "restore":
      return planRestore(project, repository, needed("files", chosen), ref);
    case "merge":
      return planMerge(project, repository, needed("ref", ref));
    case "abort":
      return planAbort(project, repository);
    case "fetch":
      return planFetch(project, repository, input);
    case "pull":
      return planPull(project, repository, input);
    case "push":
      return planPush(project, repository, input);
  }
}

/** What a change does that the owner must see by name, whatever the mode. */
function risks({ writes = [], runs = [] }: GitChange, { project, settings }: Call): string[] {
  const guarded = writes.filter((path) => project.files.isGuarded(path));
  const secret = writes.filter((path) => project.files.isPrivate(path));
  return [
    guarded.length > 0 && `it writes ${listPaths(guarded, 10)}, which another program runs or obeys`,
    secret.length > 0 && `it writes the private ${listPaths(secret, 10)}`,
    runs.length > 0 && `it runs outside the sandbox: ${runs.join(", ")}`,
    writes.length > 0 && settings.approvals.edits && "approvals.edits is set",
  ].filter((risk) => risk !== false);
}

async function takesOwnersWork({ writes = [], discards, unstages = [], isInOwnMerge }: GitChange, call: Call) {
  if (!discards) return [];
  const { project, shadows, snapshots, steps } = call;
  const present = await versionsIn(shadows.of(project), await snapshots.take(project), writes);
  const paths = [...new Set([...unstages, ...othersWork(steps, project, present, discards, isInOwnMerge)])];
  return paths.length > 0 ? `it takes away uncommitted work that may not be this chat's: ${listPaths(paths, 10)}` : [];
}

function riskKinds(action: string, { writes = [], runs = [] }: GitChange, { project }: Call): RiskKinds {
  return [
    action === "push" ? "publishes" : ["fetch", "pull"].includes(action) ? "remote" : "repository",
    runs.length > 0 && "hooks",
    writes.some((path) => project.files.isGuarded(path)) ? "protected" : writes.length > 0 && "edits",
  ];
}

/** Why the owner must be asked, if they must, and what their answer is bound to. */
async function question(change: GitChange, call: Call) {
  const reasons = [change.reason ?? [], risks(change, call), await takesOwnersWork(change, call)].flat();
  const reason = reasons.join(", and ") || (await modeReason(call));
  if (!reason) return undefined;
  const { action, boundTo, writes, runs, discards } = change;
  const files = runs?.length || discards ? await projectContent(call) : undefined;
  return { reason, content: fingerprint([action, boundTo, writes, reason, files]) };
}

async function refuseUnsaved({ writes = [], discards }: GitChange, { project, snapshots }: Call): Promise<void> {
  if (!discards) return;
  const isPassedOver = passedOverIn(await snapshots.take(project));
  const unsaved = writes.filter((path) => isPassedOver(path) && entryAt(join(project.root, path)));
  if (unsaved.length === 0) return;
  const cause = `The history cannot save ${listPaths(unsaved, 10)}, so this could not be undone. Nothing was changed.`;
  throw new TrestleError("refused", cause, askUser("do it."));
}

async function carryOut(change: GitChange, call: Call): Promise<ToolResult> {
  if (!change.writes?.length && !change.runs?.length) return { body: (await change.apply()).body };
  const codex = runningJobs(call).find(({ kind }) => kind === "codex");
  if (codex)
    throw new TrestleError("busy", `Codex is working on these files, in ${codex.jobId}.`, "Wait for that job.");
  await refuseUnsaved(change, call);
  const { result, step_id } = await asStep(call, `git: ${change.action}`, change.apply);
  const { body, conflicts = [] } = result;
  return { facts: { step_id }, body: [body, conflicts.length > 0 && conflictList(call.project, conflicts)] };
}

/** Each conflict as `read_file` would show its lines, so that an edit can follow at once. */
function conflictList(project: Project, paths: readonly string[]): Body {
  const items = paths.flatMap((path) => {
    const title = `== ${shownPath(path)}`;
    if (project.files.isPrivate(path)) return `${title} is private: only the user can resolve it.`;
    const stats = entryAt(join(project.root, path));
    const isSmall = stats?.isFile() && stats.size <= MAX_EDITED_BYTES;
    const file = isSmall ? new TextFile(project, path, readFileSync(join(project.root, path))) : undefined;
    let isInside = false;
    const rows = splitLines(file && !file.isBinary ? file.masked : "").flatMap((line, index) => {
      const isShown = isInside || /^<{7,} /.test(line);
      isInside = isShown && !/^>{7,} /.test(line);
      return isShown ? `${index + 1}\t${line}` : [];
    });
    if (rows.length > 0) return [title, ...rows];
    return `${title} has no markers: it is binary, or one side has deleted or moved it. Keep it, delete it, or restore it from a ref.`;
  });
  const next = () => `Read the rest in ${listPaths(paths, 20)}.`;
  return list({ items, unit: "line", longestLine: 500, maxBytes: 12_000, next });
}

/** The approval of a pull covers its merge, unless that turns out to do something that the owner must see by name. */
async function pull(input: Input, call: Call): Promise<ToolResult> {
  const { project, editor } = call;
  const { repository } = await chosenFiles(input, call);
  const planned = await planPull(project, repository, input);
  requireApproved(await question(planned, call), call.approved);
  await planned.apply();
  const { upstream, branch, mayMerge } = planned;
  const later = callTo("git_change", { action: "merge", ref: upstream, repo: repository.argument });
  const stop = (why: string, advice = "") => ({
    body: [`Fetched ${upstream}, and merged nothing: ${why}`, hint`${advice}`, hint`To merge: ${later}`],
  });
  return editor.exclusively(project, async () => {
    if ((await repository.branch()) !== branch) return stop(`the repository has left ${branch}.`);
    const merge = await planMerge(project, repository, upstream, `refs/remotes/${upstream}`).catch(asTrestleError);
    if (merge instanceof TrestleError) return { ...stop(merge.reason, merge.next), error: merge.code };
    if (!merge.isFastForward && !mayMerge)
      return stop("the branches have diverged, and git's settings forbid a pull to merge.", "Ask the user.");
    const found = risks(merge, call);
    return found.length > 0 ? stop(`the owner must approve that ${found.join(", and ")}.`) : carryOut(merge, call);
  });
}

const onlyLists = (input: Input) => input.action === "branch" && !OPTIONS.some((name) => input[name]);

export const gitChange = defineTool({
  name: "git_change",
  description:
    "Change the repository. branch creates ref and switches to it, or lists branches. restore returns files to HEAD or ref. After a merge with conflicts, edit and git_commit, or abort.",
  profiles: ["chat"],
  uses: USES,
  effect: "destructive",
  openWorld: true,
  input: z.object({
    action: z.enum(ACTIONS),
    ref: z.string().trim().optional(),
    files: shared.list.optional(),
    remote: z.string().optional(),
    repo,
  }),
  paths: ["repo"],
  async approval(input, call) {
    if (onlyLists(input)) return undefined;
    const change = await plan(input, call);
    const asked = await question(change, call);
    if (!asked) return undefined;
    await refuseUnsaved(change, call);
    const { diff, remark } = change.diff ? await diffForOwner(change.diff()) : {};
    return {
      ...asked,
      risks: riskKinds(input.action, change, call),
      action: change.action,
      detail: lines(change.detail, remark),
      diff,
    };
  },
  async run(input, call) {
    const { project, repositories, editor, checkpoints } = call;
    if (onlyLists(input)) return { body: await listBranches(await repositories.pick(project, input.repo)) };
    if (input.action === "pull") return pull(input, call);
    const work = async () => {
      const change = await plan(input, call);
      requireApproved(await question(change, call), call.approved);
      const result = await carryOut(change, call);
      // A rollback with no id would otherwise bring the other branch's files into this one.
      if (input.action === "switch" && result.facts?.step_id) checkpoints.mark(project, `On ${input.ref}`);
      return result;
    };
    // Edits need not wait for the network, unless a hook may run the files that they would change.
    const { repository } = input.action === "push" ? await chosenFiles(input, call) : {};
    const isTransfer = input.action === "fetch" || (await repository?.hooks(PUSH_EVENTS))?.length === 0;
    return isTransfer ? work() : editor.exclusively(project, work);
  },
});
