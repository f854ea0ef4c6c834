import { type Body, callTo, hint, lazy, remark } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { ago, count, duration, firstLine, size } from "../base/wording.js";
import { formatFailures, parseFailures, totalsIn } from "../commands/failures.js";
import type { Readiness } from "../commands/readiness.js";
import type { Step } from "../history/steps.js";
import { listChanges } from "../history/timeline.js";
import { netChanges } from "../history/version.js";
import { isActive, type Job } from "../jobs/job.js";
import type { Output, OutputPage } from "../jobs/output.js";
import { Masker } from "../policy/masker.js";
import { reportBody } from "./codex-report.js";
import type { ToolContext, ToolResult } from "./tool.js";

/** The services of a tool that waits for a job and describes it. */
export const FOLLOWING = ["jobs", "jobSteps", "steps", "approvals"] as const;
export type FollowingContext = ToolContext<(typeof FOLLOWING)[number]>;

const PROGRESS_MS = 2000;
const ROOM_FOR_REMARKS = 3000;
const RUNNING_TAIL_BYTES = 4000;
const FINISHED_TAIL_BYTES = 12_000;
const SHORT_TAIL_BYTES = 500;
/** More than a job's output keeps in one piece. */
const KEPT_BYTES = 8 * 2 ** 20;

interface Following {
  /** Ends the wait while the job is still running. */
  ready?: Readiness;
  /** The job is a check, so little of its output is of interest if it passes. */
  isCheck?: boolean;
}

const ENDINGS: Partial<Record<Job["status"], string>> = {
  cancelled: "It was cancelled, and its processes were ended.",
  timed_out: "It ran out of time, and its processes were ended.",
  interrupted: "Trestle stopped while it ran.",
};

export function jobLine({ id, status, exitCode, label, createdAt, threadId }: Job): string {
  return `${id} ${status}${exitCode ? ` (exit ${exitCode})` : ""}, started ${ago(createdAt)}: ${label}${threadId ? ` (thread_id ${threadId})` : ""}`;
}

export async function reachableJob(
  id: string,
  { jobs, jobSteps, mayReach, reach }: ToolContext<"jobs" | "jobSteps">,
): Promise<Job> {
  const job = jobs.get(id);
  if (!mayReach(job.project)) {
    const next = hint`job_status with no id lists this one's.`;
    throw new TrestleError("outside_project", `${id} belongs to another project.`, next);
  }
  // The reply is then masked and recorded as the project's. A job whose folder has gone can still be read and stopped.
  const project = await reach(job.project).catch(() => undefined);
  if (project && job.status === "interrupted") await jobSteps.recover(project);
  return job;
}

/** Follows a job that this call has started. Over stdio, cancelling the call cancels the job; a dropped HTTP call never does. */
export async function followOwn(
  job: Job,
  call: FollowingContext,
  waitSec?: number,
  options?: Following,
): Promise<ToolResult> {
  const reply = await follow(job.id, call, waitSec, undefined, options);
  if (call.signal.aborted && call.channel === "stdio") call.jobs.cancel(job.id);
  return reply;
}

/** Waits for the job to end, or to need an answer that nobody is at hand to give, and describes it. */
export async function follow(
  id: string,
  call: FollowingContext,
  waitSec?: number,
  offset?: number,
  options: Following = {},
): Promise<ToolResult> {
  const { jobs, approvals, signal } = call;
  const until = call.waitUntil(waitSec);
  const needsTelling = ({ approvalId }: Job) =>
    approvalId !== null && approvals.get(approvalId).state === "pending" && !approvals.hasWatcher;
  const { resumesAt } = jobs.get(id);
  const hasPaused = (job: Job) => job.resumesAt !== null && job.resumesAt !== resumesAt;
  const isSettled = (job: Job) =>
    !isActive(job) || needsTelling(job) || hasPaused(job) || Boolean(options.ready?.isMet(id));
  for (;;) {
    const job = await jobs.wait(id, Math.min(until, Date.now() + PROGRESS_MS), signal, isSettled);
    if (isSettled(job) || signal.aborted || Date.now() >= until) return describe(job, call, offset, options);
    const latest = jobs.output(id).tail(300).text.trimEnd().split("\n").at(-1);
    call.progress(`${job.status}${latest ? `: ${firstLine(latest)}` : ""}`);
  }
}

/** All of the output if it fits, else its end; or with `offset`, the part from there on. */
function outputPage(job: Job, output: Output, room: number, offset?: number): OutputPage {
  if (offset !== undefined) return output.page(offset, room);
  const whole = output.tail(Math.min(room, isActive(job) ? RUNNING_TAIL_BYTES : room));
  return whole.start === 0 || isActive(job) ? whole : output.tail(Math.min(room, FINISHED_TAIL_BYTES));
}

function showOutput(job: Job, { text, start, end, total }: OutputPage, offset?: number): Body {
  const status = (at?: number) =>
    callTo("job_status", { job_id: job.id, offset: at, wait_sec: isActive(job) ? 0 : undefined });
  return [
    offset === undefined && start > 0 && remark(`${size(start)} of earlier output`, hint`: ${status(0)}`),
    // An offset in the middle of a character skips the rest of it.
    offset !== undefined && start - offset > 3 && `[${size(start - offset)} are no longer kept.]`,
    text.trimEnd() || (!isActive(job) && !job.error && (total === 0 ? "No output." : "No further output.")),
    end < total && remark(`${size(total - end)} more`, hint`. Continue: ${status(end)}. For the end: ${status()}`),
  ];
}

/** A failed command's failing tests in place of its output, if it names any. */
function showFailures(job: Job, output: Output, room: number): Body {
  const start = output.page(0, KEPT_BYTES);
  const log = start.text + output.page(start.end, KEPT_BYTES).text;
  const failures = parseFailures(log);
  if (failures.length === 0) return undefined;
  const whole = callTo("job_status", { job_id: job.id, offset: 0 });
  const summary = formatFailures(failures, Math.min(room - SHORT_TAIL_BYTES, FINISHED_TAIL_BYTES));
  // Without a test runner's totals, something that no parser knows may have failed too.
  const end =
    totalsIn(log) ||
    (log.length > summary.length + SHORT_TAIL_BYTES &&
      `The output ends:\n${output.tail(SHORT_TAIL_BYTES).text.trimEnd()}`);
  return [
    summary,
    end,
    { ...hint`[All ${size(start.total)} of output: ${whole}]`, forOwner: "[Only the failures are shown.]" },
  ];
}

/** What the job changed and how to take that back. A Codex job's report shows its own files already. */
function describeStep(step: Step, job: Job, call: FollowingContext, hasReport: boolean): Body {
  const changes = netChanges(call.steps.changesOf(step));
  const where = step.project === job.project ? "" : ` in ${step.project}`;
  if (changes.length === 0) return undefined;
  if (step.kind === "outside")
    return `Changed meanwhile by someone else, and not the job's${where}: ${listChanges(changes, 5)}`;
  const undo = call.profile === "chat" ? callTo("rollback", { step: step.id }) : `trestle rollback --step ${step.id}`;
  if (hasReport && !job.error && !where) return hint`To undo: ${undo}`;
  return remark(
    `${count(changes.length, "file")} changed${where} while it ran: ${listChanges(changes, 15)}`,
    hint`. To undo: ${undo}`,
  );
}

/** A job that failed before Codex's turn has its report as text, which is worded for a model. */
function reportOf(job: Job, { jobs }: FollowingContext): Body {
  const details = jobs.details(job.id);
  if (details?.forModel) return reportBody(job.id, details);
  return job.report && { ...hint`${job.report}`, forOwner: job.error && details ? details.remarks : job.report };
}

function describe(
  job: Job,
  call: FollowingContext,
  offset: number | undefined,
  { ready, isCheck }: Following,
): ToolResult {
  const [active, isCommand] = [isActive(job), job.kind === "command"];
  const approval = job.approvalId ? call.approvals.get(job.approvalId) : undefined;
  const steps = active ? [] : call.steps.ofJob(job.id).filter(({ endedAt }) => endedAt);
  const report = !isCommand && !active && offset === undefined && reportOf(job, call);

  const isReady = active && ready?.isMet(job.id);

  const ending = (page?: OutputPage): Body => {
    if (page && page.end < page.total) return undefined;
    // An offset skips the output that has been seen; a Codex job's result comes without one.
    const wait = callTo("job_status", { job_id: job.id, offset: (isCommand && page?.end) || undefined });
    const state = job.cancelRequested ? "Still stopping" : `Started ${duration(Date.now() - job.createdAt)} ago`;
    return [
      // Notes that arose while it ran are in its output too.
      isCommand && job.report?.split("\n").filter((note) => !page?.text.includes(note)),
      active && ready && (isReady ? `${ready.met} It keeps running.` : ready.notMet()),
      steps.map((step) => describeStep(step, job, call, Boolean(report))),
      job.status === "timed_out" && isCommand && hint`If it needs longer, send it again with a larger timeout_sec.`,
      ENDINGS[job.status] && job.threadId && hint`codex_reply continues the thread.`,
      approval && [`Waiting for the owner: ${firstLine(approval.action, 500)}`, call.howToAnswer(approval.id)],
      approval && !isCommand && "A refusal lets Codex go on without.",
      job.resumesAt
        ? `Codex is out of usage. The job keeps its thread, and goes on by itself at ${new Date(job.resumesAt).toISOString()}.`
        : job.status === "queued" && "It waits for a free slot, or for another job that writes to the same folder.",
      active && !approval && !isReady && hint`${state}. To wait for it: ${wait}`,
    ];
  };
  const output = lazy((bytes) => {
    const log = call.jobs.output(job.id);
    const room = Math.ceil(Math.max(bytes / 2, bytes - ROOM_FOR_REMARKS));
    const failures = isCommand && job.status === "failed" && offset === undefined && showFailures(job, log, room);
    if (failures) return [failures, ending()];
    const page = outputPage(job, log, isCheck && job.status === "completed" ? SHORT_TAIL_BYTES : room, offset);
    return [showOutput(job, page, offset), ending(page)];
  });
  return {
    facts: {
      job_id: job.id,
      thread_id: job.threadId ?? undefined,
      step_id: steps.find(({ kind, project }) => kind !== "outside" && project === job.project)?.id,
      checkpoint_id: job.checkpointId ?? undefined,
      approval_id: approval?.id,
      status: job.status,
      exit_code: job.exitCode ?? undefined,
    },
    body: [ENDINGS[job.status], report ? [report, ending()] : output],
    error: (offset === undefined && job.error) || undefined,
    masker: job.unmasked ? new Masker([], false) : undefined,
  };
}
