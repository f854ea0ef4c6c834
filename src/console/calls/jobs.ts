import { join } from "node:path";
import { TrestleError } from "../../base/errors.js";
import { entryAt } from "../../base/paths.js";
import { asShownDiff } from "../../base/shown-diff.js";
import { firstLine, lines } from "../../base/wording.js";
import { diffForOwner } from "../../git/diff-text.js";
import { listPaths } from "../../git/git.js";
import { isActive, type Job, type JobDetails } from "../../jobs/job.js";
import type { LogEntry } from "../../jobs/log.js";
import { finishWorktree, inspectWorktree } from "../../owner/worktrees.js";
import { cancelJob } from "../../tools/owner-actions.js";
import type { Services } from "../../tools/services.js";
import type { Entry, Handlers, JobDetail, JobOutputs, JobSummary, Round } from "../contract.js";
import { checksStanding, recoverKilledJobs, worktreeState } from "./job-standing.js";

const MOST_LISTED = 100;
const PAGE_BYTES = 64 * 1024;

export function jobCalls(services: Services): Pick<Handlers, keyof JobOutputs> {
  const { jobs, usage, snapshots, steps } = services;
  const summary = (job: Job): JobSummary => {
    const { id, kind, project, label, status, createdAt, endedAt } = job;
    const worktree = worktreeState(services, job);
    return { id, kind, project, label, status, createdAt, endedAt, isActive: isActive(job), worktree };
  };
  const find = (id: string) => {
    const job = jobs.find(id);
    if (job) return job;
    throw new TrestleError(
      "not_found",
      `There is no job ${id}.`,
      "Of an old job, only its row in the timeline is kept.",
    );
  };

  return {
    jobs({ project }) {
      const all = jobs.list().filter((job) => !project || job.project === project);
      const listed = all
        .map(summary)
        .filter((job, index) => index < MOST_LISTED || job.isActive || job.worktree === "pending");
      return { jobs: listed, older: all.length - listed.length };
    },
    async job({ id }) {
      const job = find(id);
      if (job.status === "interrupted") await recoverKilledJobs(services);
      const { exitCode, approvalId, checkpointId, resumesAt } = job;
      const details = jobs.details(id);
      const ended = steps.ofJob(id).filter(({ endedAt }) => endedAt);
      const entries = jobs.log(id).entries();
      return {
        ...{ ...summary(job), exitCode, approvalId, checkpointId, resumesAt, spent: usage.ofJob(id) },
        request: jobs.log(id).request,
        settings: details?.settings ?? "",
        ...remarksOf(job, details),
        answer: details?.answer ?? "",
        rounds: entries.length > 0 ? roundsOf(job, entries) : summedUp(details),
        steps: ended.map(({ id, project, kind }) => ({ id, project, isOwn: kind !== "outside" })),
        diff: ended.some(({ kind }) => kind !== "outside") ? undefined : asShownDiff(details?.diff),
      };
    },
    async jobStanding({ id }) {
      const job = find(id);
      const state = worktreeState(services, job);
      const worktree = job.worktree && state ? { id: job.worktree, state } : undefined;
      return { worktree, checks: await checksStanding(services, job).catch(() => ({ state: "unknown" as const })) };
    },
    output({ id, entry, offset }) {
      const output = entry === undefined ? jobs.output(find(id).id) : jobs.log(find(id).id).output(entry);
      const page = offset === undefined ? output.tail(PAGE_BYTES) : output.page(offset, PAGE_BYTES);
      return { ...page, unfinished: page.end === page.total ? output.unfinished : "" };
    },
    cancelJob({ id }) {
      const wasActive = cancelJob(services, find(id), "console");
      return {
        message: wasActive ? "The job is being stopped. What it has written stays." : "The job had already ended.",
      };
    },
    async worktree({ id, known }) {
      const { root, copy, all, tree, unsaved } = await inspectWorktree(services, id);
      if (tree === known) return null;
      const { diff, remark } = await diffForOwner(snapshots.diff(copy, all));
      const ignored = [...(await snapshots.ignoredAmong(copy, all))].filter((path) => entryAt(join(root, path)));
      const effect = lines(
        unsaved.length && `Private or too large, so never applied: ${listPaths(unsaved, 10)}.`,
        ignored.length && `Ignored files that the project has too are not applied: ${listPaths(ignored, 10)}.`,
        remark && `${remark} The files are in ${copy.root}.`,
        all.length === 0 && "No file has changed.",
      );
      return { digest: tree, diff: asShownDiff(diff), effect };
    },
    async finishWorktree(input, signal) {
      const caveat = await finishWorktree(services, input, "console", signal);
      const done = input.action === "apply" ? "Applied" : "Discarded";
      return { message: `${done}. ${caveat ?? "A checkpoint holds the worktree's files."}`, stays: Boolean(caveat) };
    },
  };
}

/** An earlier release stored a failure as one text: its cause on the first line, then what a model should do. */
function remarksOf({ report, error }: Job, details?: JobDetails): Pick<JobDetail, "remarks" | "oldReport"> {
  const isOld = !details || (details.settings !== "" && !details.forModel);
  const oldReport = error && isOld && (details?.remarks ?? report);
  return oldReport ? { remarks: firstLine(oldReport, 2000), oldReport } : { remarks: details?.remarks ?? "" };
}

function roundsOf(job: Job, entries: LogEntry[]): Round[] {
  const rounds: Round[] = [];
  for (const { seq, kind, text, outcome, startedAt, endedAt } of entries) {
    if (kind === "round") {
      rounds.push({ title: text, entries: [] });
      continue;
    }
    const ran = kind === "command" || kind === "check";
    const unended = isActive(job) ? "running" : "unfinished";
    rounds.at(-1)?.entries.push({
      ...{ kind, text, outcome: outcome ?? (ran ? unended : undefined) },
      ...(ran && { output: seq, durationMs: endedAt ? endedAt - startedAt : undefined }),
    });
  }
  return rounds;
}

/** A job of an earlier release has no log: only its commands' outcomes, and its latest checks. */
function summedUp({ commands = [], checks = [] }: Partial<JobDetails> = {}): Round[] {
  const entries: Entry[] = [
    ...commands.map(({ command, outcome }) => ({ kind: "command" as const, text: command, outcome })),
    ...checks.map(({ command, outcome, output }) => ({
      kind: "check" as const,
      text: command,
      outcome,
      output: output || undefined,
    })),
  ];
  return entries.length > 0 ? [{ title: "What Codex did", entries }] : [];
}
