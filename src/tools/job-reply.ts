import { ago, count, duration, firstLine, lines, size } from "../base/wording.js";
import type { Step } from "../history/steps.js";
import { listChanges } from "../history/timeline.js";
import { netChanges } from "../history/version.js";
import { isActive, type Job } from "../jobs/job.js";
import type { OutputPage } from "../jobs/output.js";
import { Masker } from "../policy/masker.js";
import { howToAnswer } from "./asking.js";
import { type Call, callText, type Reply } from "./tool.js";

const PROGRESS_MS = 2000;
const ROOM_FOR_REMARKS = 3000;
const RUNNING_TAIL_BYTES = 4000;
const FINISHED_TAIL_BYTES = 12_000;

const ENDINGS: Partial<Record<Job["status"], string>> = {
  cancelled: "It was cancelled, and its processes were ended.",
  timed_out: "It ran out of time, and its processes were ended.",
  interrupted: "Trestle stopped while it ran.",
};

export function jobLine({ id, status, exitCode, label, createdAt, threadId }: Job): string {
  return `${id} ${status}${exitCode ? ` (exit ${exitCode})` : ""}, started ${ago(createdAt)}: ${label}${threadId ? ` (thread_id ${threadId})` : ""}`;
}

/** Follows a job that this call has started. Over stdio, cancelling the call cancels the job; a dropped HTTP call never does. */
export async function followOwn(job: Job, call: Call, waitSec?: number): Promise<Reply> {
  const reply = await follow(job.id, call, waitSec);
  if (call.signal.aborted && call.door === "stdio") call.jobs.cancel(job.id);
  return reply;
}

/** Waits for the job to end, or to need an answer that nobody is at hand to give, and describes it. */
export async function follow(id: string, call: Call, waitSec?: number, offset?: number): Promise<Reply> {
  const { jobs, approvals, signal } = call;
  const until = call.waitUntil(waitSec);
  const needsTelling = ({ approvalId }: Job) =>
    approvalId !== null && approvals.get(approvalId).state === "pending" && !approvals.attended;
  const isSettled = (job: Job) => !isActive(job) || needsTelling(job);
  for (;;) {
    const job = await jobs.wait(id, Math.min(until, Date.now() + PROGRESS_MS), signal, isSettled);
    if (isSettled(job) || signal.aborted || Date.now() >= until) return describe(job, call, offset);
    const latest = jobs.output(id).tail(300).text.trimEnd().split("\n").at(-1);
    call.progress(`${job.status}${latest ? `: ${firstLine(latest)}` : ""}`);
  }
}

/** The part of the output that a reply shows: all of it if it fits, else its end. */
function pageOf(job: Job, { jobs, bytes }: Call, offset?: number): OutputPage | undefined {
  const output = jobs.output(job.id);
  const room = bytes - ROOM_FOR_REMARKS;
  if (offset !== undefined) return output.page(offset, room);
  if (isActive(job)) return output.tail(RUNNING_TAIL_BYTES);
  if (job.kind === "codex" && job.report !== null) return undefined;
  const whole = output.tail(room);
  return whole.start === 0 ? whole : output.tail(Math.min(room, FINISHED_TAIL_BYTES));
}

function showPage(job: Job, { text, start, end, total }: OutputPage, offset?: number): string {
  const status = (more?: object) =>
    callText("job_status", { job_id: job.id, ...more, wait_sec: isActive(job) ? 0 : undefined });
  // An offset in the middle of a character skips the rest of it.
  const dropped = offset !== undefined && start - offset > 3;
  const isOver = !isActive(job);
  return lines(
    offset === undefined && start > 0 && `[${size(start)} of earlier output: ${status({ offset: 0 })}]`,
    dropped && `[${size(start - offset)} are no longer kept.]`,
    text.trimEnd() || (isOver && !job.error && (total === 0 ? "No output." : "No further output.")),
    end < total && `[${size(total - end)} more. Continue: ${status({ offset: end })}. For the end: ${status()}]`,
  );
}

/** What the job changed and how to take that back. A Codex job's report, if it has one, holds the files already. */
function describeSteps(job: Job, steps: Step[], call: Call): string {
  const rows = steps.map((step) => {
    const changes = netChanges(call.steps.changesOf(step));
    if (changes.length === 0) return undefined;
    const where = step.project === job.project ? "" : ` in ${step.project}`;
    if (step.kind === "outside")
      return `Changed meanwhile by someone else, and not the job's${where}: ${listChanges(changes, 5)}`;
    const undo =
      call.profile === "chat" ? callText("rollback", { step: step.id }) : `trestle rollback --step ${step.id}`;
    if (step.kind === "codex" && job.report !== null && !job.error && !where) return `To undo: ${undo}`;
    return `[Changed ${count(changes.length, "file")}${where}: ${listChanges(changes, 15)}. To undo: ${undo}]`;
  });
  return lines(...rows);
}

function describe(job: Job, call: Call, offset?: number): Reply {
  const active = isActive(job);
  const isCommand = job.kind === "command";
  const page = pageOf(job, call, offset);
  const hasMore = page !== undefined && page.end < page.total;
  // An offset skips the output that has been seen; a Codex job's result comes without one.
  const waitCall = callText("job_status", { job_id: job.id, offset: (isCommand && page?.end) || undefined });
  const approval = job.approvalId ? call.approvals.get(job.approvalId) : undefined;

  const steps = active ? [] : call.steps.ofJob(job.id).filter(({ endedAt }) => endedAt);
  const body = lines(
    ENDINGS[job.status],
    page && showPage(job, page, offset),
    (!page || (isCommand && !hasMore)) && job.report,
    !active && !hasMore && describeSteps(job, steps, call),
    job.status === "timed_out" && isCommand && "If it needs longer, send it again with a larger timeout_sec.",
    ENDINGS[job.status] && job.threadId && "codex_reply continues the thread.",
    approval &&
      `Waiting for the owner: ${firstLine(approval.action, 500)}\n${howToAnswer(approval.id, call)} A refusal lets Codex go on without.`,
    job.status === "queued" && "It waits for a free slot, or for another job that writes to the same folder.",
    active &&
      !approval &&
      !hasMore &&
      `${job.cancelRequested ? "Still stopping" : `Started ${duration(Date.now() - job.createdAt)} ago`}. To wait for it: ${waitCall}`,
  );
  return {
    fields: {
      job_id: job.id,
      thread_id: job.threadId ?? undefined,
      step_id: steps.find(({ kind, project }) => kind !== "outside" && project === job.project)?.id,
      checkpoint_id: job.checkpointId ?? undefined,
      approval_id: approval?.id,
      status: job.status,
      exit_code: job.exitCode ?? undefined,
    },
    body,
    error: (offset === undefined && job.error) || undefined,
    masker: job.unmasked ? new Masker([], false) : undefined,
  };
}
