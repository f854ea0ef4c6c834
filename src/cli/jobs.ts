import { Argument, type Command } from "commander";
import { agentHost } from "../base/agent-host.js";
import { TrestleError } from "../base/errors.js";
import { visible, visibleLines } from "../base/visible.js";
import { lines } from "../base/wording.js";
import { isActive, type Job } from "../jobs/job.js";
import { callInProject } from "../owner/projects.js";
import { applyOrDiscard } from "../owner/worktrees.js";
import type { Result } from "../server/pipeline.js";
import { jobLine } from "../tools/job-result.js";
import { cancelJob } from "../tools/owner-actions.js";
import type { Services } from "../tools/services.js";
import { ownerText } from "./consult-owner.js";
import { exitCodeOf, JSON_FLAG, report, withServices } from "./open.js";

const ACTIONS = ["follow", "cancel", "diff", "apply", "discard"] as const;
const MOST_LISTED = 20;
const PAGE_BYTES = 2 ** 20;
const POLL_MS = 200;
const STOPPING_MS = 10_000;
/** A coding agent is never told which command approves. */
const ASK_OWNER = "Only the owner can answer: ask them to run `trestle console` in a terminal of their own.";
const { signal } = new AbortController();

export function jobsCommand(program: Command): void {
  program
    .command("jobs")
    .description("list the jobs of every host; follow or cancel one; show, apply or discard its worktree")
    .addArgument(new Argument("[action]").choices(ACTIONS))
    .argument("[id]")
    .option("--all", `list every job that is kept, and not only the latest ${MOST_LISTED}`)
    .option(...JSON_FLAG)
    .action((action: (typeof ACTIONS)[number] | undefined, id: string | undefined, _flags, command: Command) =>
      withServices(command, (services) => {
        if (!action) return list(services, command);
        const job = services.jobs.list().find((each) => each.id === id);
        if (!id) throw new TrestleError("invalid_arguments", `${action} needs a job's id.`, "trestle jobs lists them.");
        if (!job) throw new TrestleError("not_found", `There is no job ${visible(id)}.`, "trestle jobs lists them.");
        if (action === "follow") return follow(services, job, command);
        if (action === "cancel") return cancel(services, job, command);
        if (action !== "diff") return show(applyOrDiscard(services, job, action, { channel: "cli" }), job, command);
        return show(callInProject(services, job.project, "worktree_finish", { job_id: id, action }), job, command);
      }),
    );
}

function list({ jobs, worktrees }: Services, command: Command): void {
  const all = jobs.list();
  const listed = all.filter(
    (job, index) => command.opts().all || index < MOST_LISTED || isActive(job) || worktrees.has(job.id),
  );
  const rows = listed.flatMap((job) => [
    jobLine(job),
    `  in ${job.project}${job.resumesAt ? `; resumes ${new Date(job.resumesAt).toLocaleString()}` : ""}`,
    ...(worktrees.has(job.id) && !isActive(job)
      ? [`  Its worktree waits: trestle jobs diff|apply|discard ${job.id}`]
      : []),
  ]);
  const older = all.length - listed.length;
  const json = listed.map((job) => ({ ...asJson(job), has_worktree: worktrees.has(job.id) }));
  report(command, json, lines(...rows.map((row) => visible(row)), older && `--all lists ${older} more.`) || "No jobs.");
}

function asJson({ id, kind, project, label, status, threadId, approvalId, exitCode, ...job }: Job) {
  const time = (ms: number | null) => ms && new Date(ms).toISOString();
  const handles = { job_id: id, thread_id: threadId, approval_id: approvalId };
  const times = { created_at: time(job.createdAt), ended_at: time(job.endedAt), resumes_at: time(job.resumesAt) };
  return { ...handles, kind, project, label, status, exit_code: exitCode, ...times };
}

/** Prints the output as it comes, then the result. Ctrl-C ends only the following. */
async function follow(services: Services, first: Job, command: Command): Promise<void> {
  const { jobs } = services;
  let [job, offset, told] = [first, 0, ""];
  // A Codex job's output ends with the answer and the diff, which its result shows.
  const isStreamed = () => !command.opts().json && (isActive(job) || job.kind === "command");
  for (;;) {
    const { text, end, total } = jobs.output(job.id).page(offset, PAGE_BYTES);
    if (isStreamed()) process.stdout.write(visibleLines(text));
    offset = end;
    if (end < total) continue;
    if (!isActive(job)) break;
    const news = waitingFor(job);
    if (news && news !== told) console.error(news);
    told = news;
    job = await jobs.wait(job.id, Date.now() + POLL_MS, signal);
  }
  const args = { job_id: job.id, ...(isStreamed() && { offset }) };
  await show(callInProject(services, job.project, "job_status", args), job, command);
  if (job.status !== "completed") process.exitCode = 1;
}

function waitingFor({ approvalId, resumesAt }: Job): string {
  if (approvalId && agentHost()) return `It waits for the answer to ${approvalId}. ${ASK_OWNER}`;
  if (approvalId) return `It waits for your answer. To see the request: trestle approvals ${approvalId}`;
  return resumesAt ? `The allowance has run out. It resumes ${new Date(resumesAt).toLocaleString()}.` : "";
}

async function cancel(services: Services, job: Job, command: Command): Promise<void> {
  const wasActive = cancelJob(services, job, "cli");
  const now = await services.jobs.wait(job.id, Date.now() + STOPPING_MS, signal);
  const state = isActive(now) ? "is still stopping" : `is ${now.status}`;
  const text = wasActive ? `${state}. What it has written stays.` : `had already ended, as ${now.status}.`;
  report(command, asJson(now), `${job.id} ${text}`);
}

async function show(call: Promise<Result>, job: Job, command: Command): Promise<void> {
  const result = await call;
  const { error, facts } = result;
  const isWaiting = facts.status === "approval_required";
  const thenAgain = (words: string) => `Run trestle ${words}, then this again.`;
  const text = visibleLines(
    lines(
      await ownerText(result),
      isWaiting && (agentHost() ? `${ASK_OWNER} Then run this again.` : thenAgain(`approve ${facts.approval_id}`)),
      error === "stale_edit" && thenAgain(`jobs diff ${job.id}`),
    ),
  );
  report(command, { job_id: job.id, project: job.project, ...facts, is_error: error !== undefined, text }, text);
  if (error || isWaiting) process.exitCode = exitCodeOf(error);
}
