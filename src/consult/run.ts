import { TrestleError } from "../base/errors.js";
import { digest, fingerprint } from "../base/ids.js";
import type { Channel } from "../policy/audit.js";
import type { Adapter } from "./adapters.js";
import type { Answer } from "./answer/answer.js";
import type { Action } from "./observations.js";
import type { Receipt } from "./receipt-schema.js";
import type { Route } from "./routes.js";
import { type ACKNOWLEDGEMENTS, type AnswerSource, LEGAL, type State, type Step } from "./states.js";
import type { Verification } from "./verification.js";

const EVENTS_KEPT = 500;

/** One consultation. The prompt, the raw answer and the receipt are files in its folder; this has their digests. */
export interface Run extends Route {
  id: string;
  project: string;
  state: State;
  /** The first line of the question. */
  title: string;
  /** What the answer is asked to repeat, so that it is known to be this one's. Only a prompt that Trestle built has one. */
  mark?: string;
  /** The start of the question, and the names of its files. */
  topic?: string;
  /** The run whose conversation this one continues, and the digest of the question. */
  follows?: { id: string; question: string };
  adapter: Adapter;
  /** A finding elsewhere in the project fails. */
  allowedPaths: string[];
  prompt: { sha256: string; bytes: number };
  authorization?: { promptSha256: string; scopeSha256: string; door: Channel; at: number };
  /** When a preflight last found the page on the run's own surface, mode and model. */
  pageSeenAt?: number;
  modelLabel?: string;
  submission: {
    state: "not-sent" | "committing" | "committed";
    /** `handed-over`: it is with the owner or in the inbox, and Trestle cannot see further. */
    acknowledgement?: (typeof ACKNOWLEDGEMENTS)[number];
    at?: number;
  };
  /** The prompt was put on the clipboard. */
  copied?: boolean;
  /** Private: it is in no receipt, and only the adapter `browser` is told it again. */
  conversation?: string;
  /** What the latest step found should be done. */
  action?: Action;
  blocker?: string;
  cancelled?: boolean;
  answer?: {
    sha256: string;
    bytes: number;
    whole: boolean;
    source: AnswerSource;
    at: number;
    /** It was pasted without the mark and judged by its words, so an answer with the mark may take its place. */
    presumed?: boolean;
  };
  /** Answers that have been replaced. Their files are kept. */
  replaced?: NonNullable<Run["answer"]>[];
  view?: Answer;
  verification?: Verification;
  /** Set once the run has ended. */
  receipt?: Receipt;
  events: { step: Step | "init"; state: State; at: number }[];
  createdAt: number;
}

/** Makes a step of `work`, which changes a run: it is refused when out of order, and else recorded as an event. */
export function defineStep<Args extends unknown[]>(step: Step, work: (run: Run, ...args: Args) => void) {
  return (run: Run, ...args: Args): void => {
    const objection = objectionTo(run, step);
    const cause = `${step} is out of order: ${run.id} ${objection}.`;
    if (objection) throw new TrestleError("out_of_order", cause, nextStep(run), { run_id: run.id, status: run.state });
    run.action = undefined;
    work(run, ...args);
    run.events = [...run.events, { step, state: run.state, at: Date.now() }].slice(-EVENTS_KEPT);
  };
}

function objectionTo(run: Run, step: Step): string | undefined {
  const { state, submission, answer, view, verification } = run;
  if (run.cancelled) return "was cancelled";
  // The whole answer may still take the place of one that broke off, or that never came. Until it is
  // cancelled, a partial run is listed as waiting for that.
  if (run.receipt && step !== "capture" && !(step === "cancel" && state === "partial")) return "has ended";
  if (!LEGAL[step].some((legal) => legal === state)) return `is ${state}`;
  if ((step === "observe" || step === "capture") && submission.state !== "committed") return "is not known to be sent";
  if (step === "capture" && answer?.whole) return "has its whole answer already";
  if (step === "compress" && !answer) return "has no answer";
  if (step === "verify" && !view) return "has no compressed view";
  if (step === "finalize" && state === "complete" && !answer?.whole) return "has no whole answer";
  if (step === "finalize" && answer && !verification) return "has an answer that is not verified";
  return undefined;
}

export function nextStep({ state, submission, answer, view, verification, receipt }: Run): string {
  if (receipt) return "Read it with status. To go on, ask a follow-up.";
  if (state === "draft") return "Only the owner can authorize it.";
  if (state === "authorized") return "Next: preflight.";
  if (state === "prepared") return "Next: begin-submit.";
  if (state === "committing") return "Next: confirm-submit, or recover if the send is in doubt. Never send twice.";
  if (state === "complete" && !answer?.whole) return "Next: capture.";
  if (answer && state !== "generating") return `Next: ${verification ? "finalize" : view ? "verify" : "compress"}.`;
  if (submission.state !== "committed") return "Next: recover, or finalize to end it. Never send twice.";
  return "Next: observe, capture or recover. Never send twice.";
}

export function wasSent({ submission }: Run): boolean {
  return submission.state !== "not-sent";
}

/** It has been sent, and has no whole answer yet. */
export function awaitsAnswer(run: Run): boolean {
  return wasSent(run) && !run.cancelled && !run.answer?.whole;
}

/** Line endings and blanks at the end of a line do not count, since editors and chat boxes change them. */
export function promptDigest(prompt: string): string {
  const rows = prompt.trim().split(/\r\n?|\n/);
  return digest(rows.map((row) => row.trimEnd()).join("\n"));
}

export function scopeDigest({ project, allowedPaths }: Run): string {
  return fingerprint({ workspace: project, allowed_paths: allowedPaths.toSorted() });
}
