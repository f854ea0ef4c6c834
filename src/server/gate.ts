import { TrestleError } from "../base/errors.js";
import { clip, lines } from "../base/wording.js";
import type { Approval, Asker, Question } from "../policy/approvals.js";
import { howToAnswer } from "../tools/asking.js";
import type { Call } from "../tools/tool.js";

/** Thrown when the host can put the question to the owner itself. The call comes again with the answer. */
export class AskThroughHost extends Error {
  constructor(readonly approval: Approval) {
    super("The owner is asked through the host.");
  }
}

/**
 * Lets a call through once its question, asked afresh, is one that the owner has approved. Nothing in a call's arguments
 * reaches this: answers come only from the store. Returns the approved question, if there was one.
 */
export async function passGate(
  asker: () => Asker,
  ask: () => Promise<Question | undefined>,
  call: Call,
  canElicit: boolean,
): Promise<Question | undefined> {
  const { approvals, signal } = call;
  for (;;) {
    const question = await ask();
    if (!question) return undefined;
    const approval = approvals.ask(asker(), question);
    if (approvals.spend(approval.id)) return question;
    if (approval.state === "denied") throw denied(approval, call);
    if (approval.state !== "pending") continue;
    if (canElicit) throw new AskThroughHost(approval);
    const isAnswered =
      approvals.attended && (await approvals.waitFor(approval.id, call.waitUntil(), signal)) !== "pending";
    // A caller that has gone would not hear of the result, so the approval is kept for its next try.
    if (!isAnswered || signal.aborted) throw required(approval, call);
  }
}

/** Waits for the answer to an approval that was asked for earlier, and throws unless it is yes. */
export async function awaitAnswer(approval: Approval, call: Call, canElicit: boolean): Promise<void> {
  const { approvals, settings, signal } = call;
  if (approval.state === "pending" && settings.approvals.fromChat) approvals.answer(approval.id, "approved", "chat");
  else if (approval.state === "pending" && canElicit) throw new AskThroughHost(approval);
  const state = await approvals.waitFor(approval.id, call.waitUntil(), signal);
  if (state === "pending" || signal.aborted) throw required(approval, call);
  // A Codex job takes its own answer, and goes on either way.
  if (state === "approved" || approval.tool === "job_status") return;
  if (state === "denied") throw denied(approval, call);
  const cause =
    state === "used" ? `${approval.id} has been used; an approval works once.` : `${approval.id} has lapsed.`;
  throw new TrestleError("not_found", cause, "If it is still needed, send the original call again.");
}

function required({ id, action, reason }: Approval, call: Call): TrestleError {
  const cause = lines(`The owner must approve this: ${clip(action, 600)}`, `Why: ${clip(reason, 600)}`);
  return new TrestleError("approval_required", cause, howToAnswer(id, call), { approval_id: id });
}

function denied({ id, action }: Approval, { approvals }: Call): TrestleError {
  approvals.close(id);
  return new TrestleError(
    "approval_denied",
    `The owner said no to: ${clip(action, 600)}`,
    "Do not try another way. Ask the user what they want instead.",
  );
}
