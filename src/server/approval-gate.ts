import { type Body, callTo, hint } from "../base/body.js";
import { keepStart } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import type { ProfileName } from "../base/settings-schema.js";
import { clip, lines } from "../base/wording.js";
import { ACTIVE } from "../jobs/job.js";
import {
  type Approval,
  type ApprovalRequest,
  type ApprovalState,
  isOpen,
  JOB_REQUEST,
  type Requester,
} from "../policy/approval-record.js";
import type { Channel } from "../policy/audit.js";
import type { Masker } from "../policy/masker.js";
import type { Report } from "../policy/outcomes.js";
import { renderBody } from "../render/body.js";
import { KEEP_FILE } from "../sandbox/set-aside.js";
import type { Services } from "../tools/services.js";
import type { ToolResult } from "../tools/tool.js";
import type { CardRole } from "./card-contract.js";

type GateServices = Pick<Services, "approvals" | "settings">;

/** What a call would have to ask now, if anything. */
export type Question = { requester: Requester; request?: ApprovalRequest };

const REPORTED_BYTES = 2000;

/** Thrown when the host can put the request to the owner itself. The call comes again with the answer. */
export class AskThroughHost extends Error {
  constructor(readonly approval: Approval) {
    super("The owner is asked through the host.");
  }
}

/** Thrown to end a call that has to wait. Its result is no error, since ChatGPT shows an error as an exception. */
export class ApprovalPending extends Error {
  constructor(
    readonly approval: Approval,
    private readonly deniedBefore?: Approval,
  ) {
    super("The owner has not answered yet.");
  }

  result(next: Body): ToolResult {
    const { id, action, reason } = this.approval;
    return {
      facts: { status: "approval_required", approval_id: id },
      body: [
        `The owner must approve this: ${clip(action, 600)}`,
        `Why: ${clip(reason, 600)}`,
        this.deniedBefore && [
          describeDenial({ ...this.deniedBefore, action: "the same call earlier" }),
          hint`Unless the user now wants it, call ${callTo("resume_call", { approval_id: id, withdraw: true })}.`,
        ],
        next,
      ],
    };
  }
}

/** Nothing in a call's arguments reaches this: answers come only from the store. */
export class ApprovalGate {
  /** The approval whose answer this call waits for, or runs on. */
  private approvalId?: string;
  private hasPassed = false;

  constructor(
    private readonly services: GateServices,
    private readonly caller: { signal: AbortSignal; canElicit: boolean; elicited?: string },
    private readonly waitUntil: () => number,
  ) {}

  /** Lets a call through once its request, made afresh, is one that the owner has approved. Returns that request. */
  async require(ask: () => Promise<Question>): Promise<ApprovalRequest | undefined> {
    const { approvals } = this.services;
    const { signal, canElicit, elicited } = this.caller;
    for (;;) {
      const { requester, request } = await ask();
      if (!request) return this.pass();
      if (elicited) this.refuseIfDenied(elicited);
      const approval =
        approvals.openFor(requester, request) ?? approvals.ask(requester, request, await request.loadDiff?.());
      if (!isOpen(approval)) throw noLongerOpen(approval.id, approval.state);
      this.track(approval);
      if (approvals.consume(approval.id)) return this.pass(request);
      if (approval.state !== "pending") continue;
      if (canElicit) throw new AskThroughHost(approval);
      const state = approvals.hasWatcher ? await approvals.waitFor(approval.id, this.waitUntil(), signal) : "pending";
      // A caller that has gone would not hear of the result, so the approval is kept for its next try.
      if (signal.aborted) throw new ApprovalPending(approval);
      if (state === "pending") throw new ApprovalPending(approval, approvals.takeUnreportedDenial(requester, request));
      if (state === "withdrawn" || state === "revoked") throw noLongerOpen(approval.id, state);
      this.refuseIfDenied(approval.id);
    }
  }

  /** Waits for the answer to an approval that was asked for earlier, and throws unless it is yes. */
  async awaitAnswer(approval: Approval): Promise<void> {
    const { approvals, settings } = this.services;
    const { signal, canElicit } = this.caller;
    this.track(approval);
    if (approval.state === "pending" && settings.approvals.fromChat) approvals.answer(approval.id, "approved", "chat");
    else if (approval.state === "pending" && canElicit) throw new AskThroughHost(approval);
    const state = await approvals.waitFor(approval.id, this.waitUntil(), signal);
    if (state === "pending" || signal.aborted) throw new ApprovalPending(approval);
    // A Codex job takes its own answer, and goes on either way.
    if (state === "approved" || approval.tool === JOB_REQUEST) return;
    this.refuseIfDenied(approval.id);
    throw noLongerOpen(approval.id, state);
  }

  /**
   * Lets the owner know what their answer has led to, once the call has its result. Without `result`, the host is
   * asking them. `askAgain` must work after the call has ended.
   */
  async finish(askAgain: (id: string) => Promise<Question>, result?: ToolResult & { masker: Masker }): Promise<void> {
    const { approvals } = this.services;
    const id = this.approvalId;
    if (!id) return;
    if (result && this.hasPassed) return approvals.outcomes.report(id, await reportOf(result));
    if (result?.error) return approvals.outcomes.reportUnused(id, { ...(await reportOf(result)), status: "stale" });
    approvals.outcomes.hold(id, isStillAsked(approvals, id, askAgain));
  }

  private track(approval: Approval): void {
    const { outcomes } = this.services.approvals;
    const { id, tool } = approval;
    if (!isOpen(approval) || tool === JOB_REQUEST || tool === KEEP_FILE) return;
    if (this.approvalId && this.approvalId !== id) outcomes.reportUnused(this.approvalId, { status: "stale" });
    this.approvalId = id;
    outcomes.claim(id);
  }

  private pass(request?: ApprovalRequest): ApprovalRequest | undefined {
    this.hasPassed = true;
    if (this.approvalId) this.services.approvals.outcomes.report(this.approvalId, { status: "running" });
    return request;
  }

  private refuseIfDenied(id: string): void {
    const approval = this.services.approvals.get(id);
    if (approval.state !== "denied") return;
    this.services.approvals.close(id);
    const next = approval.denialReason
      ? hint`Act on that reason. Do not try for the same effect in another way.`
      : hint`Do not try another way. Ask the user what they want instead.`;
    throw new TrestleError("approval_denied", describeDenial(approval), next);
  }
}

/** It is made outside the gate, where it would keep the whole call in memory until the request expires. */
function isStillAsked(approvals: GateServices["approvals"], id: string, askAgain: (id: string) => Promise<Question>) {
  return async () => {
    const { requester, request } = await askAgain(id);
    return !request || approvals.fits(id, requester, request);
  };
}

async function reportOf({
  error,
  facts = {},
  body,
  ownerBody = body,
  outcomeBody = ownerBody,
  masker,
}: ToolResult & { masker: Masker }): Promise<Report> {
  const isActive = ACTIVE.some((status) => status === facts.status);
  const hasFailed = error || (facts.job_id && facts.status && facts.status !== "completed");
  const status = isActive ? "started" : hasFailed ? "failed" : "ran";
  const jobId = facts.job_id?.toString();
  // A result with secrets in it is not stored.
  if (!masker.enabled) return { status, jobId };
  const text = await renderBody(outcomeBody, { masker }, REPORTED_BYTES);
  const exit = Boolean(facts.exit_code) && `Exit code ${facts.exit_code}.`;
  return {
    status,
    jobId,
    text: lines(exit, keepStart(masker.mask(text), REPORTED_BYTES, "The timeline has the rest.")),
  };
}

export function describeDenial({ action, denialReason }: Approval): string {
  return lines(`The owner said no to: ${clip(action, 600)}`, denialReason && `Their reason: ${denialReason}`);
}

function noLongerOpen(id: string, state: ApprovalState): TrestleError {
  const cause =
    state === "used" ? "has been used; an approval works once" : state === "expired" ? "has expired" : `was ${state}`;
  return new TrestleError("not_found", `${id} ${cause}.`, "If it is still needed, send the original call again.");
}

/** What a model is to do about an approval that waits. One with a shell of its own is never told which command approves. */
export function howToAnswer(
  id: string,
  { settings, approvals }: GateServices,
  profile: { name: ProfileName },
  { channel, card }: { channel: Channel; card?: CardRole },
): Body {
  const resume = callTo("resume_call", { approval_id: id });
  if (settings.approvals.fromChat) return hint`Ask the user. Only after they have said yes, call ${resume}.`;
  const origin = approvals.consoleOrigin;
  const link = origin && `${origin}/#approvals/${id}`;
  if (card === "answers")
    return hint`Call ${resume}, which shows the user a card to answer on. They can also answer at ${link ?? "the console"}`;
  if (profile.name !== "chat" || channel === "cli") {
    return hint`Only the owner can answer: ask them to ${link ? `open ${link}, or to ` : ""}run \`trestle console\` in a terminal of their own. Then call ${resume}.`;
  }
  const where = link ? `at ${link} or in Trestle's terminal` : "in the page that `trestle console` opens";
  return hint`Tell the user to answer ${where}, or to run: trestle approve ${id}. Then call ${resume}.`;
}

/** Adds to a call's request, if it has one, that the model would see secrets. */
export function withUnmasking(
  request: ApprovalRequest | undefined,
  tool: string,
  args: Requester["arguments"],
): ApprovalRequest {
  const reason = "the model would see secrets unmasked";
  if (!request) return { action: `Show the result of ${tool} ${JSON.stringify(args)}`, reason, risks: ["secrets"] };
  return {
    ...request,
    risks: [...(request.risks ?? []), "secrets"],
    action: `${request.action}, with its output unmasked`,
    reason: `${request.reason}; and ${reason}`,
    rememberAs: undefined,
  };
}
