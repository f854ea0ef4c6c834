// The owner answers a request, and is told what came of it. The console, the phone and the command line share this.

import { setTimeout as sleep } from "node:timers/promises";
import { asTrestleError } from "../base/errors.js";
import { count, lines, listSome } from "../base/wording.js";
import { isActive } from "../jobs/job.js";
import { type AnswerDetails, type Decision, JOB_REQUEST, type Summary } from "../policy/approval-record.js";
import type { Channel } from "../policy/audit.js";
import type { Report } from "../policy/outcomes.js";
import type { FullRule, Rule } from "../policy/rules.js";
import { KEEP_FILE } from "../sandbox/set-aside.js";
import type { Services } from "./services.js";

/** How long an answer waits to hear what came of it. */
const PATIENCE_MS = 5000;
const LOOK_MS = 25;

export type Answering = Pick<Services, "approvals" | "setAside" | "jobs">;

export interface Outcome {
  status: Report["status"] | "unknown" | "gone" | "interrupted" | "denied" | "expired" | "withdrawn" | "revoked";
  message: string;
  /** What the owner allowed has failed, or will not happen. */
  failed: boolean;
}

export async function answerRequest(
  services: Answering,
  id: string,
  decision: Decision,
  channel: Channel,
  details?: AnswerDetails,
): Promise<Outcome> {
  const { approvals } = services;
  const allowed = approvals.answer(id, decision, channel, details);
  if (decision !== "denied" && approvals.summary(id).tool === KEEP_FILE) putBack(services, id);
  const now = () => outcomeOf(services, approvals.summary(id));
  const until = Date.now() + PATIENCE_MS;
  while (["unknown", "running"].includes(now().status) && Date.now() < until) await sleep(LOOK_MS);
  const outcome = now();
  return { ...outcome, message: lines(outcome.message, decision === "always" && `Allowed from now on: ${allowed}`) };
}

/** No call waits for a file that was set aside. */
function putBack({ approvals, setAside }: Answering, id: string): void {
  try {
    approvals.outcomes.report(id, { status: "ran", text: setAside.restore(id) });
  } catch (error) {
    // If the approval is used, another process has just put it back.
    approvals.outcomes.reportUnused(id, { status: "stale", text: asTrestleError(error).ownerMessage });
  }
}

/** Whether the program that asked has ended. A chat over HTTP is no process here, and outlives a restart of Trestle. */
export function isAbandoned({ approvals }: Pick<Services, "approvals">, request: Summary): boolean {
  const { tool, channel } = request;
  return tool !== KEEP_FILE && channel !== "http" && channel !== "gateway" && approvals.hasLostCaller(request);
}

/** What has come, so far, of a request that no longer waits. */
export function outcomeOf(services: Pick<Services, "approvals" | "jobs">, asked: Summary): Outcome {
  const request = { ...asked, outcome: asked.outcome && withJobsEnd(services, asked.outcome) };
  const status = statusOf(services, request);
  const text = request.outcome?.status === status ? request.outcome.text : undefined;
  const left = count(Math.ceil((request.expiresAt - Date.now()) / 60_000), "minute");
  const messages: Record<Outcome["status"], string> = {
    unknown: "Approved. Nothing has run yet.",
    held: `Approved. Nothing has run yet, because the caller no longer waits. Tell it to go on within ${left}.`,
    gone: `Nothing ran: the program that asked has ended. Your answer holds for ${left}, if the same call is sent again and its files have not changed.`,
    stale: text
      ? "Nothing ran: it can no longer be done as it was shown."
      : "Nothing ran: what it works on has changed since you were asked. If it is still wanted, you will be asked anew.",
    running: "Approved. It is running.",
    started: request.tool === JOB_REQUEST ? "Approved. Codex goes on." : "Approved. It has started as a job.",
    ran: "Approved. It has run.",
    failed: "It ran, and failed.",
    interrupted: "Trestle stopped while it ran. Check what it has done.",
    denied: "Denied. Nothing ran.",
    expired: "Nothing ran: the request expired before it was used.",
    withdrawn: "Nothing ran: the request was withdrawn.",
    revoked: "Nothing ran: the client that asked has been signed out.",
  };
  const failed = ["stale", "failed", "interrupted", "expired", "withdrawn", "revoked"].includes(status);
  return { status, message: lines(messages[status], text), failed };
}

/** A call that started a job has returned before the job's end was known. */
function withJobsEnd({ jobs }: Pick<Services, "jobs">, report: Report): Report {
  const job = report.status === "started" && report.jobId ? jobs.find(report.jobId) : undefined;
  if (!job || isActive(job)) return report;
  if (job.status === "completed") return { status: "ran" };
  const ending = job.status === "failed" ? job.cause : `The job ended as ${job.status.replace("_", " ")}.`;
  return { status: "failed", text: ending ?? undefined };
}

function statusOf(services: Pick<Services, "approvals">, request: Summary): Outcome["status"] {
  const { state, tool, outcome } = request;
  const hasLostCaller = () => services.approvals.hasLostCaller(request);
  const reported = outcome?.status;
  if (reported === "running") return hasLostCaller() ? "interrupted" : reported;
  if (reported && reported !== "held" && !(reported === "stale" && state === "denied")) return reported;
  if (state === "used") return tool === JOB_REQUEST ? "started" : tool === KEEP_FILE ? "ran" : "running";
  if (state !== "approved" && state !== "pending") return state;
  if (isAbandoned(services, request)) return "gone";
  return reported ?? (hasLostCaller() ? "held" : "unknown");
}

/** What becomes of a command whose rule has just been removed. */
export async function describeForgotten(
  { approvals, sandbox }: Pick<Services, "approvals" | "sandbox">,
  rule: FullRule,
): Promise<string> {
  const { all, part } = approvals.rules.overlapping(rule);
  const named = (rules: Rule[]) =>
    listSome(
      rules.map(({ action }) => `“${action}”`),
      3,
    );
  const isAuto = approvals.mode === "auto" && (await sandbox.state()).enforced;
  if (isAuto && !rule.command) {
    return "The rule is gone. In mode auto, the command asks again only if it deletes files or needs more access.";
  }
  if (isAuto && rule.command?.grants.length === 0) {
    return "The rule is gone, but the command still runs unasked: in mode auto, every ordinary command does. To be asked, switch to mode normal.";
  }
  if (all.length > 0) return `The rule is gone, but the command still runs unasked: ${named(all)} allows it too.`;
  const when = isAuto && rule.isPrefix ? " when it needs that access" : "";
  return `That command will ask again${when}${part.length > 0 ? `, except as allowed by ${named(part)}` : ""}.`;
}
