// The card follows a job or an approval, and tells the chat of its end. Nothing here can answer an approval.

import { createHmac } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/server";
import * as z from "zod";
import { hint } from "../base/body.js";
import { isSameSecret } from "../base/ids.js";
import type { Settings } from "../base/settings-schema.js";
import { duration, firstLine } from "../base/wording.js";
import { ACTIVE, isActive, type Job } from "../jobs/job.js";
import { JOB_REQUEST } from "../policy/approval-record.js";
import type { Approval } from "../policy/approvals.js";
import { KEEP_FILE } from "../sandbox/set-aside.js";
import type { Services } from "../tools/services.js";
import type { ToolResult } from "../tools/tool.js";
import { CARD_KEY, FOLLOW_KEY, type Followed, type Progress } from "./card-contract.js";
import { failedCall } from "./failed-call.js";

/** The calls that wait for long work. A card on every call would swell the chat's tab. */
const WAITING_TOOLS = ["resume_call", "job_status", "implement"];

export const followInput = z.object({ id: z.string(), value: z.string(), claim: z.boolean().optional() });

export function carriesCard(tool: string, { followJobs }: Settings): boolean {
  return followJobs ? WAITING_TOOLS.includes(tool) : tool === "resume_call";
}

/** Notes that the chat waits to hear of `id`, and returns what a card needs to follow it. */
export function follow(services: Services, id: string, title: string): Followed {
  services.store.insert("followed", { id });
  return { id, title, value: valueFor(services, id) };
}

/**
 * Gives a card to a result that leaves something running or waiting. A result that reports an end stops every card from
 * reporting it again. `resumed` is the approval that the call was about.
 */
export function withFollowing(services: Services, result: ToolResult, tool: string, resumed?: string): ToolResult {
  const { jobs, settings, log } = services;
  const { job_id, approval_id, status } = result.facts ?? {};
  const isPending = status === "approval_required" || Boolean(result.hidden?.[CARD_KEY]);
  const isRunning = ACTIVE.some((each) => each === status);
  try {
    if (resumed && !(isPending && approval_id === resumed)) takeFollowed(services, resumed);
    if (job_id && status && !isRunning) takeFollowed(services, String(job_id));
    if (!settings.followJobs || !carriesCard(tool, settings)) return result;
    const followed =
      job_id && isRunning
        ? follow(services, String(job_id), jobs.get(String(job_id)).label)
        : resumed && status === "approval_required" && !settings.approvals.fromChat
          ? follow(services, String(approval_id), "Trestle waits for your answer")
          : undefined;
    if (!followed) return result;
    const advice = hint`A card in the chat follows this and will tell you when it ends, so you can end your turn instead.`;
    return { ...result, body: [result.body, advice], hidden: { ...result.hidden, [FOLLOW_KEY]: followed } };
  } catch (error) {
    // The call has done its work, and a full disk must not hide its result.
    log.write("a card could not be set up", error);
    return result;
  }
}

/** The card's own call. With `claim`, it asks to be the one that tells the chat, since a host may show it twice. */
export function followForCard(services: Services, args: unknown): CallToolResult {
  const given = followInput.safeParse(args).data;
  if (!given || !isSameSecret(given.value, valueFor(services, given.id))) {
    return failedCall("refused", "Only the card can call this. Use job_status or resume_call.");
  }
  const { id, claim } = given;
  const { isNews, ...state } = id.startsWith("ap_")
    ? approvalProgress(services.approvals.get(id), services)
    : jobProgress(services.jobs.get(id), services);
  const progress: Progress = { ...state, shouldSend: Boolean(claim && isNews && takeFollowed(services, id)) };
  return { content: [{ type: "text", text: `status: ${progress.status}` }], structuredContent: progress };
}

function jobProgress(job: Job, services: Services) {
  const { id, status, exitCode, createdAt, endedAt, unmasked, approvalId } = job;
  const outcome = `${status.replace("_", " ")}${exitCode ? ` with exit code ${exitCode}` : ""}`;
  // Stored output is masked already, unless the owner let the model see it as it is.
  const lastLine = unmasked ? "" : services.jobs.output(id).tail(4000).text.trimEnd().split("\n").at(-1);
  const isOver = !isActive(job);
  return {
    status: `${outcome}, ${duration(Math.round(((endedAt ?? Date.now()) - createdAt) / 1000) * 1000)}`,
    latest: approvalId && !isOver ? whereToAnswer(approvalId, services) : firstLine(lastLine ?? "", 200),
    message: isOver
      ? `Trestle's job ${id} has ended (${outcome}). Read its result with job_status, and go on.`
      : undefined,
    isNews: isOver,
  };
}

function approvalProgress(asked: Approval, services: Services) {
  const { id, state, tool } = asked.replacedBy ? services.approvals.get(asked.replacedBy) : asked;
  if (state === "pending") return { status: "waiting", latest: whereToAnswer(id, services), isNews: false };
  const status = state === "used" ? "approved" : state;
  // Codex and a file that was set aside use their approval without a call from the chat.
  const isUsedUnseen = state === "used" && (tool === KEEP_FILE || tool === JOB_REQUEST);
  return {
    status,
    latest: "",
    message: `Trestle's request ${id} is ${status}. Go on with resume_call.`,
    // An expiry is not sent: the model would ask again, and so on for as long as the owner is away.
    isNews: state === "approved" || state === "denied" || isUsedUnseen,
  };
}

function whereToAnswer(id: string, { approvals }: Services): string {
  return `Answer ${id} ${approvals.consoleOrigin ? "in Trestle's console" : "with: trestle console"}`;
}

/** Of all that could tell the chat of this end, only the first gets true. */
function takeFollowed({ store }: Services, id: string): boolean {
  return store.run("DELETE FROM followed WHERE id = ?", id) === 1;
}

/** It differs from the value that answers an approval, and that one cannot be worked out from it. */
function valueFor({ home }: Services, id: string): string {
  return createHmac("sha256", home.key("card")).update(`follow ${id}`).digest("hex");
}
