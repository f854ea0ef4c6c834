import { createHmac } from "node:crypto";
import { fingerprint, newId } from "../base/ids.js";
import { lines } from "../base/wording.js";
import { problemsOf, tampered } from "./errors.js";
import { type Receipt, receiptSchema } from "./receipt-schema.js";
import { type Run, scopeDigest } from "./run.js";

function commit(key: string, domain: string, value: unknown): string {
  return createHmac("sha256", key)
    .update(`trestle/${domain}/${fingerprint(value)}`)
    .digest("hex");
}

export function sealReceipt(run: Run, key: string): Receipt {
  const { authorization, prompt, answer, adapter, submission, verification, pageSeenAt, conversation } = run;
  const when = (at?: number) => (at === undefined ? null : new Date(at).toISOString());
  const tally = (value: string) =>
    verification?.checks.filter(({ kind, status }) => kind === value || status === value).length ?? 0;
  const body = {
    schema_version: 1,
    receipt_id: newId("receipt"),
    authorization: {
      approved: authorization !== undefined,
      prompt_sha256: authorization?.promptSha256 ?? prompt.sha256,
      scope_sha256: authorization?.scopeSha256 ?? scopeDigest(run),
      approved_at: when(authorization?.at),
    },
    prompt,
    answer: answer ? { sha256: answer.sha256, bytes: answer.bytes, source: answer.source } : null,
    adapter: {
      family: adapter.family,
      kind: adapter.kind,
      capabilities: adapter.capabilities,
      runtime_claim: adapter.seesPage ? "declared" : "built-in",
    },
    private_binding: {
      adapter: commit(key, "adapter", adapter.identity ?? adapter.name),
      run: commit(key, "run", run.id),
      continuation: conversation ? commit(key, "continuation", conversation) : null,
    },
    submission: {
      state: submission.state,
      count: submission.state === "committed" ? 1 : 0,
      acknowledgement: submission.acknowledgement ?? null,
      submitted_at: when(submission.at),
    },
    route_evidence: {
      surface: "chat",
      mode: run.mode,
      model_label: run.modelLabel ?? null,
      mode_verified: pageSeenAt !== undefined,
      model_verified: pageSeenAt !== undefined,
      source: pageSeenAt === undefined ? "unobserved" : "preflight",
      observed_at: when(pageSeenAt),
    },
    outcome: {
      status: run.state,
      terminal_signal: answer?.whole ?? false,
      captured: answer !== undefined,
      findings: tally("finding"),
      citations: tally("citation"),
      captured_at: when(answer?.at),
    },
    acceptance: {
      verdict: (run.state === "complete" && verification?.verdict) || "hold",
      criteria: { pass: tally("pass"), pending: tally("pending"), fail: tally("fail") },
      verification_sha256: verification ? fingerprint(verification) : null,
      decided_at: when(Date.now()),
    },
    continuation: { available: Boolean(conversation) },
  };
  const integrity = { algorithm: "hmac-sha256", digest: commit(key, "receipt", body) };
  return openReceipt(JSON.stringify({ ...body, integrity }), key);
}

/** The receipt in `text`, if it is well formed, agrees with itself and was sealed with `key`. */
export function openReceipt(text: string, key: string): Receipt {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw tampered("The receipt is not valid JSON.");
  }
  const { data, error } = receiptSchema.safeParse(json);
  const problems = data ? contradictions(data, key) : problemsOf(error);
  if (!data || problems.length > 0) throw tampered(lines("The receipt is not valid.", ...problems));
  return data;
}

function contradictions({ integrity, ...body }: Receipt, key: string): string[] {
  const { authorization, prompt, answer, adapter, submission, route_evidence, outcome, acceptance } = body;
  const [sent, complete] = [submission.state === "committed", outcome.status === "complete"];
  const allPassed = acceptance.criteria.pending + acceptance.criteria.fail === 0;
  return Object.entries({
    "Its seal does not match: it was changed, or sealed by another Trestle.":
      integrity.digest !== commit(key, "receipt", body),
    "The prompt is not the one that was authorized.": authorization.prompt_sha256 !== prompt.sha256,
    "It was sent without authorization.": submission.state !== "not-sent" && !authorization.approved,
    "It was sent with no acknowledgement.": sent && !submission.acknowledgement,
    "The adapter never verified the model.":
      complete && adapter.runtime_claim === "declared" && !route_evidence.model_verified,
    "It is complete without a whole answer.": complete && !(sent && answer && outcome.terminal_signal),
    "It accepts what is incomplete or unchecked.": acceptance.verdict === "accept" && !(complete && allPassed),
  }).flatMap(([problem, applies]) => (applies ? problem : []));
}
