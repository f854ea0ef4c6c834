import { ago, duration, firstLine, lines, size } from "../base/wording.js";
import { isActive, type Job } from "../jobs/job.js";
import type { OutputPage } from "../jobs/output.js";
import { Masker } from "../policy/masker.js";
import { howToAnswer } from "./asking.js";
import { type Call, callText, type Reply } from "./tool.js";

const PROGRESS_MS = 2000;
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

function describe(job: Job, call: Call, offset?: number): Reply {
  const active = isActive(job);
  const output = call.jobs.output(job.id);
  const room = call.bytes - 2000;
  const pageAt = (at: number) => callText("job_status", { job_id: job.id, offset: at });
  const showsReport = job.kind === "codex" && !active && offset === undefined && job.report !== null;
  let page: OutputPage | undefined;
  if (offset !== undefined) page = output.page(offset, room);
  else if (!showsReport) {
    page = output.tail(active ? RUNNING_TAIL_BYTES : room);
    if (page.start > 0 && !active) page = output.tail(Math.min(room, FINISHED_TAIL_BYTES));
  }
  const skipped = page ? page.start - (offset ?? 0) : 0;
  // An offset skips the output that has been seen; a Codex job's result comes without one.
  const waitCall = callText("job_status", {
    job_id: job.id,
    offset: (job.kind === "command" && page?.end) || undefined,
  });
  const approval = job.approvalId ? call.approvals.get(job.approvalId) : undefined;

  const body = lines(
    ENDINGS[job.status],
    job.status === "interrupted" && job.kind === "codex" && job.report === null && "Files may be partly changed.",
    skipped > 0 &&
      (offset === undefined
        ? `[${size(skipped)} of earlier output: ${pageAt(0)}]`
        : `[${size(skipped)} are no longer kept.]`),
    page?.text.trimEnd(),
    page?.total === 0 && !active && !job.report && "No output.",
    page && page.end < page.total && `[${size(page.total - page.end)} more. Continue: ${pageAt(page.end)}]`,
    (showsReport || job.kind === "command") && job.report,
    ENDINGS[job.status] && job.threadId && "codex_reply continues the thread.",
    approval &&
      `Waiting for the owner: ${firstLine(approval.action, 500)}\n${howToAnswer(approval.id, call)} A refusal lets Codex go on without.`,
    job.status === "queued" && "It waits for a free slot, or for another job that writes to the same folder.",
    active &&
      !approval &&
      `${job.cancelRequested ? "Still stopping" : `Started ${duration(Date.now() - job.createdAt)} ago`}. To wait for it: ${waitCall}`,
  );
  return {
    fields: {
      job_id: job.id,
      thread_id: job.threadId ?? undefined,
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
