// What each step does to a run. Nothing here saves the run, and nothing here sends.

import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import type { Channel } from "../policy/audit.js";
import type { Project } from "../policy/project.js";
import type { Change } from "../workspace/citations.js";
import { afterPrompt } from "./answer/pasted.js";
import { isCutOff, readAnswer } from "./answer/read.js";
import { answerText, doubtAbout, hasMark, otherAddressee, type Request, wrongPaste } from "./answer/wrong-paste.js";
import { judgeOutcome, judgePage, judgeRecovery, type Observed, sameConversation } from "./observations.js";
import { sealReceipt } from "./receipt.js";
import { defineStep, promptDigest, type Run, scopeDigest, wasSent } from "./run.js";
import type { Runs } from "./runs.js";
import type { AnswerSource } from "./states.js";
import { verifyAnswer } from "./verification.js";

/** How many of the latest runs a pasted text is compared with. */
const COMPARED_RUNS = 30;
const STATE_AFTER_SEND = { acknowledged: "generating", "handed-over": "committed", doubtful: "unknown" } as const;

export interface Capture {
  raw: Uint8Array;
  source: AnswerSource;
  /** Whether ChatGPT was seen to finish. Left out, the text alone decides. JSON that breaks off is never whole. */
  finished?: boolean;
  conversation?: string;
  /** `doubt`: it may be anything, as from a clipboard. `force`: the owner insists that it is the answer. */
  trust?: "doubt" | "force";
}

export class Steps {
  constructor(
    private readonly runs: Runs,
    private readonly key: () => string,
  ) {}

  authorize = defineStep("authorize", (run, channel: Channel) => {
    const promptSha256 = promptDigest(this.runs.prompt(run));
    run.authorization = { promptSha256, scopeSha256: scopeDigest(run), door: channel, at: Date.now() };
    run.state = "authorized";
  });

  preflight = defineStep("preflight", (run, page?: Observed<"preflight">) => {
    this.runs.authorizedPrompt(run);
    if (!page && run.adapter.seesPage) {
      const next = "Give it as the observation; docs/schemas has an example.";
      throw new TrestleError("invalid_arguments", "This adapter must report the page before it sends.", next);
    }
    if (run.adapter.name === "browser" && page?.model_verified && !page.model_label) {
      throw new TrestleError("invalid_arguments", "The model is verified, but not named.", "Give model_label.");
    }
    run.conversation = run.conversation && sameConversation(run.conversation, page?.conversation_id);
    run.action = page ? judgePage(page, run.mode) : "ready_to_submit";
    run.state = run.action === "ready_to_submit" ? "prepared" : "authorized";
    run.pageSeenAt = page && run.state === "prepared" ? Date.now() : undefined;
    run.modelLabel = page?.model_label;
  });

  beginSubmit = defineStep("begin-submit", (run) => {
    this.runs.authorizedPrompt(run);
    run.state = "committing";
    run.submission = { state: "committing", at: Date.now() };
  });

  confirmSubmit = defineStep(
    "confirm-submit",
    (run, acknowledgement: keyof typeof STATE_AFTER_SEND, conversation?: string) => {
      run.submission = { ...run.submission, state: "committed", acknowledgement };
      run.conversation = sameConversation(run.conversation, conversation);
      run.state = STATE_AFTER_SEND[acknowledgement];
    },
  );

  observe = defineStep("observe", (run, page: Observed<"observe">) => {
    run.conversation = sameConversation(run.conversation, page.conversation_id);
    run.state = judgeOutcome(page);
    if (page.blocker) run.action = "ask_user";
    run.blocker = page.blocker;
  });

  recover = defineStep("recover", (run, page: Observed<"recover">) => {
    // Without the prompt in it, a conversation is not known to be the run's.
    if (run.conversation || page.user_turn_present)
      run.conversation = sameConversation(run.conversation, page.conversation_id);
    const reopenable = run.conversation !== undefined || page.user_turn_present !== undefined;
    const { action, state = run.state } = judgeRecovery(page, { reopenable, hasCapture: run.answer !== undefined });
    if (page.user_turn_present) acknowledge(run);
    Object.assign(run, { action, state });
  });

  capture = defineStep("capture", (run, { raw, source, finished, conversation, trust }: Capture) => {
    run.conversation = sameConversation(run.conversation, conversation);
    const text = answerText(raw, this.runs.prompt(run));
    const doubt = trust !== "force" && this.doubtAbout(run, text, digest(raw), trust === "doubt");
    if (doubt) throw wrongPaste(doubt, source === "owner");
    const whole = finished !== false && !isCutOff(text, finished === undefined);
    const keepsOutcome = finished === false && ["incomplete", "blocked", "unknown"].includes(run.state);
    run.answer = { sha256: digest(raw), bytes: raw.length, whole, source, at: Date.now() };
    if (trust === "doubt" && run.mark && !hasMark(text, run) && !run.replaced) run.answer.presumed = true;
    if (!keepsOutcome) Object.assign(run, { state: whole ? "complete" : "partial", blocker: undefined });
    Object.assign(run, { view: undefined, verification: undefined, receipt: undefined });
    acknowledge(run);
    this.runs.saveAnswer(run, raw);
  });

  compress = defineStep("compress", (run, project: Project) => {
    run.view = readAnswer(this.savedAnswer(run, project));
  });

  verify = defineStep("verify", (run, project: Project, changes: Change[]) => {
    run.view = readAnswer(this.savedAnswer(run, project));
    if (run.answer) run.verification = verifyAnswer(project, run.view, { ...run, changes, raw: run.answer });
  });

  finalize = defineStep("finalize", (run, given?: string) => {
    const modelLabel = given ?? run.modelLabel;
    this.runs.prompt(run);
    if (run.answer) this.runs.answer(run);
    if (run.adapter.seesPage && run.state === "complete" && !modelLabel) {
      throw new TrestleError("invalid_arguments", "The adapter has not named the model.", "Give model_label.");
    }
    run.modelLabel = modelLabel;
    run.receipt = sealReceipt(run, this.key());
  });

  /** It reads no file, so even a run that was tampered with can be ended. */
  cancel = defineStep("cancel", (run) => {
    Object.assign(run, { state: "blocked", blocker: "it was cancelled", cancelled: true });
    run.receipt = sealReceipt(run, this.key());
  });

  private doubtAbout(run: Run, text: string, sha256: string, mayBeAnything: boolean): string | undefined {
    const recent = this.runs.latest(COMPARED_RUNS).filter((other) => other.id !== run.id && wasSent(other));
    const asRequest = ({ id, title, mark, topic = title, answer, prompt }: Run): Request => ({
      id,
      title,
      mark,
      topic,
      hasThisAnswer: answer?.sha256 === sha256 && prompt.sha256 !== run.prompt.sha256,
    });
    const [request, others] = [{ ...asRequest(run), prompt: this.runs.prompt(run) }, recent.map(asRequest)];
    return otherAddressee(text, request, others) ?? (mayBeAnything ? doubtAbout(text, request, others) : undefined);
  }

  private savedAnswer(run: Run, { masker }: Project): string {
    return masker.mask(afterPrompt(this.runs.answer(run), this.runs.prompt(run)));
  }
}

/** The prompt in the conversation, or an answer to it, settles any doubt that it was sent. */
export function acknowledge(run: Run): void {
  run.submission = { ...run.submission, state: "committed", acknowledgement: "acknowledged" };
}
