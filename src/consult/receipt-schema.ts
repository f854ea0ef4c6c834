import * as z from "zod";
import { CAPABILITIES } from "./adapters.js";
import { modelLabel } from "./observations.js";
import { MODES } from "./routes.js";
import { ACKNOWLEDGEMENTS, ANSWER_SOURCES, OUTCOMES } from "./states.js";

const hash = z.string().regex(/^[0-9a-f]{64}$/);
const time = z.iso.datetime();
const word = z.string().regex(/^[a-z-]+$/);
const amount = z.int().min(0);

/** Only the model's label is free text, so nothing private has a place to go. */
export const receiptSchema = z
  .strictObject({
    schema_version: z.literal(1),
    receipt_id: z.string().regex(/^receipt_[0-9a-f]+$/),
    authorization: z.strictObject({
      approved: z.boolean(),
      prompt_sha256: hash,
      scope_sha256: hash,
      approved_at: time.nullable(),
    }),
    prompt: z.strictObject({ sha256: hash, bytes: amount }),
    answer: z.strictObject({ sha256: hash, bytes: amount, source: z.enum(ANSWER_SOURCES) }).nullable(),
    adapter: z.strictObject({
      family: word,
      kind: word,
      capabilities: z.array(z.enum(CAPABILITIES)),
      runtime_claim: z
        .enum(["built-in", "declared"])
        .describe("Trestle cannot test what an adapter declares of the page"),
    }),
    private_binding: z
      .strictObject({ adapter: hash, run: hash, continuation: hash.nullable() })
      .describe("Keyed commitments to the adapter's identity, the run's id and the conversation"),
    submission: z.strictObject({
      state: z.enum(["not-sent", "committing", "committed"]),
      count: z.int().min(0).max(1),
      acknowledgement: z.enum(ACKNOWLEDGEMENTS).nullable(),
      submitted_at: time.nullable(),
    }),
    route_evidence: z.strictObject({
      surface: z.literal("chat"),
      mode: z.enum(MODES),
      model_label: modelLabel.nullable(),
      mode_verified: z.boolean(),
      model_verified: z.boolean(),
      source: z.enum(["preflight", "unobserved"]).describe("With paste and inbox nothing sees ChatGPT's page"),
      observed_at: time.nullable(),
    }),
    outcome: z.strictObject({
      status: z.enum(OUTCOMES),
      terminal_signal: z.boolean(),
      captured: z.boolean(),
      findings: amount,
      citations: amount,
      captured_at: time.nullable(),
    }),
    acceptance: z.strictObject({
      verdict: z.enum(["accept", "hold"]),
      criteria: z.strictObject({ pass: amount, pending: amount, fail: amount }),
      verification_sha256: hash.nullable(),
      decided_at: time,
    }),
    continuation: z.strictObject({ available: z.boolean() }),
    integrity: z.strictObject({ algorithm: z.literal("hmac-sha256"), digest: hash }),
  })
  .describe("The sealed record of an ended consultation. It holds no prompt, answer, path or conversation identity");

export type Receipt = z.infer<typeof receiptSchema>;
