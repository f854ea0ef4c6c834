import type { Change } from "../../history/version.js";
import { isActive, type Job } from "../../jobs/job.js";
import { openProject } from "../../owner/projects.js";
import type { Project } from "../../policy/project.js";
import type { Services } from "../../tools/services.js";
import type { ChecksStanding, WorktreeState } from "../contract.js";

export function worktreeState({ worktrees }: Services, { worktree, worktreeEnd }: Job): WorktreeState | undefined {
  if (!worktree) return undefined;
  return worktrees.has(worktree) ? "pending" : (worktreeEnd ?? "removed");
}

/** What a killed job changed is worked out when it is first asked for. Its project may be gone. */
export async function recoverKilledJobs(services: Services): Promise<void> {
  const { jobs, steps, jobSteps } = services;
  // Listing them is what marks the jobs of a dead process as interrupted.
  jobs.active();
  for (const root of new Set(steps.open().flatMap(({ abandoned, project }) => (abandoned ? project : [])))) {
    try {
      await jobSteps.recover(await openProject(services, root));
    } catch {
      // The row stays without its changes.
    }
  }
}

/** Whether the files are still those that the job's latest checks ran on. Undefined if it ran none, or still runs. */
export async function checksStanding(services: Services, job: Job): Promise<ChecksStanding | undefined> {
  const { jobs, worktrees, snapshots, shadows } = services;
  if (isActive(job)) return undefined;
  if (job.kind === "command") return commandStanding(services, job);
  const entries = jobs.log(job.id).entries();
  const latest = entries.findLast(({ kind }) => kind === "check");
  if (!latest && (entries.length > 0 || !jobs.details(job.id)?.checks.length)) return undefined;
  const state = worktreeState(services, job);
  if (state === "discarded") return { state };
  // An earlier release recorded only the project's files, and only when a job had ended well.
  const then = latest ? latest.tree : !job.worktree && job.endState;
  if (!then) return { state: "unknown" };

  const project = await openProject(services, job.project);
  const folder = job.worktree && state === "pending" ? await worktrees.open(project, job.worktree) : project;
  const { tree } = await snapshots.source(folder);
  const round = entries.slice(entries.findLastIndex(({ kind }) => kind === "round") + 1);
  const first = round.find(({ kind }) => kind === "check");
  const during = first ? await changedWhile(services, folder, job, first.startedAt, latest?.endedAt) : [];
  if (tree === then) return standingOf(during);
  const since = await shadows
    .of(project)
    .changes(then, tree)
    .catch(() => []);
  return { state: "stale", changed: [...new Set([...during, ...since.map(({ path }) => path)])] };
}

/** A command's `endState` is its step's last snapshot, which costs the command nothing but includes ignored files. */
async function commandStanding(services: Services, job: Job): Promise<ChecksStanding | undefined> {
  const { snapshots, shadows } = services;
  if (!job.endState || job.exitCode === null) return undefined;
  const project = await openProject(services, job.project);
  const during = await changedWhile(services, project, job, job.createdAt, job.endedAt);
  const since = await shadows.of(project).changes(job.endState, (await snapshots.take(project)).tree);
  return standingOf([...new Set([...during, ...(await sourcePaths(services, project, since))])]);
}

/** A check may have read such a file before it was changed. */
function changedWhile(services: Services, project: Project, job: Job, from: number, to?: number | null) {
  return sourcePaths(services, project, services.steps.changesBeside(project.root, job.id, from, to ?? Date.now()));
}

async function sourcePaths({ snapshots }: Services, project: Project, changes: readonly Change[]): Promise<string[]> {
  const ignored = await snapshots.ignoredAmong(project, changes);
  return [...new Set(changes.map(({ path }) => path))].filter((path) => !ignored.has(path));
}

function standingOf(changed: string[]): ChecksStanding {
  return changed.length > 0 ? { state: "stale", changed } : { state: "current" };
}
