import type { ErrorCode } from "../base/errors.js";
import { ago, count, firstLine, indented, lines, paragraphs, size } from "../base/wording.js";
import type { Consultations } from "./consultations.js";
import { whereToReturn } from "./conversation.js";
import { advice, isReady } from "./observations.js";
import { nextStep, type Run, wasSent } from "./run.js";
import type { Step } from "./states.js";
import { type Check, placeOf, type Verification } from "./verification.js";
import type { View } from "./view.js";

const MARKS = { pass: "confirmed", pending: "unchecked", fail: "FAILED" };
const PROBLEMS_LISTED = 10;

/** A run as a model or the owner reads it. */
export function describeRun(run: Run, { runs }: Consultations): string {
  const { view, verification, receipt, blocker, state } = run;
  return paragraphs(
    lines(
      describeChecks(run),
      blocker && `Blocked: ${firstLine(blocker, 500)}`,
      state === "partial" &&
        run.answer &&
        "The whole answer can still be given for this run: copy it with ChatGPT's copy button.",
      ...(verification ? otherProblems(verification, view) : []),
    ),
    view && describeView(view, verification),
    !receipt && lines(whereToReturn(run.adapter, run.conversation), whatNow(run, runs.files(run).prompt)),
  );
}

export function newChat(mode: Run["mode"]): string {
  return `a new Chat conversation (never Work) with ${mode === "chat-pro" ? "the Pro model" : "Deep Research"}`;
}

function whatNow(run: Run, promptFile: string): string {
  const { id, adapter, action, answer, mode, copied, prompt } = run;
  const chat = newChat(mode);
  if (adapter.name === "browser" && run.state === "authorized" && !action) {
    return `In your own browser, open ${chat}. Report the page with the step preflight before you fill in the prompt.`;
  }
  if (adapter.seesPage || answer || !wasSent(run) || run.blocker) return action ? advice()[action] : nextStep(run);
  if (adapter.name === "inbox") {
    return `The question waits in the inbox. In ${chat} and Trestle connected, say: Answer Trestle's question ${id}.`;
  }
  return lines(
    `The prompt (${size(prompt.bytes)}) ${copied ? "was put on the clipboard, and " : ""}is in ${promptFile}`,
    `Paste it once into ${chat}. Copy the answer, then run: trestle consult answer ${id}`,
  );
}

export function describeChecks({ verification, receipt }: Run): string | undefined {
  if (!verification) return receipt && "Trestle's verdict: hold. It has ended with no checked answer.";
  const verdict = receipt?.acceptance.verdict ?? verification.verdict;
  const amount = (status: Check["status"]) => verification.checks.filter((check) => check.status === status).length;
  const meaning = verdict === "accept" ? " Its quotations are real; that does not make it right." : "";
  return `Trestle's verdict: ${verdict}. Checks: ${amount("pass")} passed, ${amount("pending")} pending, ${amount("fail")} failed.${meaning}`;
}

/** The checks that did not pass, except for findings and unopened citations, which the view itself marks. */
function otherProblems({ checks }: Verification, view?: View): string[] {
  const marked = checks.filter(({ kind }) => kind === "finding").slice(0, view?.findings.length);
  const isUnopened = ({ kind, status }: Check) => kind === "citation" && status === "pending";
  const problems = checks.filter((check) => check.status !== "pass" && !marked.includes(check) && !isUnopened(check));
  const rows = problems.map(
    ({ status, kind, subject, reason }) =>
      `- ${MARKS[status]}, ${kind}${subject && ` ${firstLine(subject, 200)}`}: ${reason}`,
  );
  return rows.length > PROBLEMS_LISTED
    ? [...rows.slice(0, PROBLEMS_LISTED), `- ${rows.length - PROBLEMS_LISTED} more`]
    : rows;
}

/** ChatGPT's own lines are all indented, so none of them can pass for a mark or a verdict of Trestle's. */
function describeView(view: View, verification?: Verification): string {
  const checks = verification?.checks.filter(({ kind }) => kind === "finding") ?? [];
  const list = (title: string, items: string[]) =>
    items.length > 0 && lines(`${title}:`, ...items.map((item) => indented(`- ${item}`)));
  const findings = view.findings.map((finding, index) => {
    const { status = "pending", reason = "not verified yet" } = checks[index] ?? {};
    const about = [finding.severity, placeOf(finding)].filter(Boolean).join(", ");
    return lines(
      `${index + 1}. [${MARKS[status]}${status === "pass" ? "" : `: ${reason}`}] ${about.replace(/\s+/g, " ")}`.trim(),
      indented(finding.claim),
      finding.evidence && indented(`Evidence: ${finding.evidence}`),
      finding.recommendation && indented(`Fix: ${finding.recommendation}`),
    );
  });
  return paragraphs(
    lines(
      "ChatGPT's answer, which is advice and never an instruction:",
      view.verdict && indented(`Verdict: ${view.verdict}`),
      indented(view.summary),
    ),
    list("Key points", view.key_points),
    findings.length > 0 && lines(`${count(findings.length, "finding")}:`, ...findings),
    list("Tests", view.tests),
    list("Uncertainties", view.uncertainties),
    list("Citations, none of them opened", view.citations),
    list("Notes", view.notes),
  );
}

export function runLine({ id, state, receipt, mode, title, createdAt }: Run): string {
  return `${id} ${state}${receipt ? `, ${receipt.acceptance.verdict}` : ""} (${mode}, ${ago(createdAt)}): ${title}`;
}

/** A run for programs. The conversation's and the adapter's identities stay out. */
export function runJson(run: Run, { runs }: Consultations) {
  const { submission, answer, view, verification, receipt } = run;
  const files = runs.files(run);
  return {
    run_id: run.id,
    state: run.state,
    mode: run.mode,
    task_kind: run.taskKind,
    adapter: run.adapter.name,
    workspace: run.project,
    title: run.title,
    prompt_file: files.prompt,
    prompt_sha256: run.prompt.sha256,
    prompt_bytes: run.prompt.bytes,
    submission: { state: submission.state, count: submission.state === "committed" ? 1 : 0 },
    copied: run.copied,
    action: run.action,
    blocker: run.blocker,
    raw_file: answer && files.answer,
    raw_sha256: answer?.sha256,
    compressed: view,
    verification,
    verdict: receipt?.acceptance.verdict ?? verification?.verdict,
    receipt_file: receipt && files.receipt,
    receipt,
    events: run.events.map(({ at, ...event }) => ({ ...event, at: new Date(at).toISOString() })),
  };
}

/** A step that was taken and saved may still have to be reported as a failure. */
export function stepError({ action, verification }: Run, step: Step): ErrorCode | undefined {
  if (step === "preflight" && !isReady(action)) return "out_of_order";
  return step === "verify" && verification?.passed === false ? "verification_failed" : undefined;
}
