// What the tools that spend Codex usage have in common.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { EFFORTS } from "../base/settings-schema.js";
import { lines } from "../base/wording.js";
import { answerFormat } from "../codex/answer-schema.js";
import type { Delegation } from "../codex/delegations.js";
import type { ThreadSettings } from "../codex/threads.js";
import type { Job } from "../jobs/job.js";
import { follow, followOwn } from "./job-reply.js";
import { type Call, type Reply, shared } from "./tool.js";

const STEERING_SEC = 10;

export const codexArguments = {
  prompt: shared.text.max(500_000),
  model: shared.text.optional(),
  effort: z.enum(EFFORTS).optional(),
  targetFiles: shared.list.optional().describe("Sent with the task, which saves Codex from reading them"),
  verify: z
    .array(z.array(shared.text).min(1))
    .max(20)
    .optional()
    .describe('Checks that Trestle itself runs afterwards, such as [["npm","test"]]'),
  useWorktree: z.boolean().optional().describe("Work in a copy, to be applied with worktree_finish"),
};

/** The hints of every tool that sends the project's code to Codex's model. */
export const SPENDS_CODEX = { spendsCodex: true, openWorld: true } as const;

type Request = Omit<Delegation, "door" | "widest" | "call">;

/** Starts the job, unless this is a call that was sent before. `basis` is what else the job's outcome rests on. */
export async function delegate(
  request: Request,
  { wait_sec, ...input }: { wait_sec?: number },
  call: Call,
  basis?: unknown,
): Promise<Reply> {
  const widest = call.profile === "chat" ? "workspace-write" : "danger-full-access";
  const delegation: Delegation = { ...request, door: call.door, widest, call: { input, basis } };
  const earlier = await call.delegations.earlier(delegation);
  const reply = earlier
    ? await repeated(earlier, call, wait_sec)
    : await followOwn(await call.delegations.start(delegation), call, wait_sec);
  return { ...reply, masker: request.project.masker };
}

async function repeated(job: Job, call: Call, waitSec?: number): Promise<Reply> {
  const reply = await follow(job.id, call, waitSec);
  return {
    ...reply,
    body: lines(reply.body, "This call was sent before. This is that job; Codex was not paid again."),
  };
}

interface ReplyInput extends Partial<Pick<ThreadSettings, "model" | "effort" | "sandbox">> {
  thread_id: string;
  prompt: string;
  output_schema?: Record<string, unknown>;
  wait_sec?: number;
}

/** Steers the thread's running turn, or starts another on the thread's own settings with any that the call changes. */
export async function reply(input: ReplyInput, call: Call): Promise<Reply> {
  const { thread_id: threadId, prompt, model, effort, sandbox, output_schema, wait_sec } = input;
  const { delegations, threads } = call;
  const thread = threads.get(threadId);
  const project = await call.reach(thread.project);
  const running = delegations.onThread(threadId);
  const { wait_sec: _, ...sent } = input;
  const earlier = await delegations.earlier({ tool: "codex_reply", project, call: { input: sent } });
  if (running && running.id !== earlier?.id) {
    if (model || effort || sandbox || output_schema) {
      const cause = `${running.id} is running on this thread, and a running turn keeps its settings.`;
      throw new TrestleError("busy", cause, "Send only a prompt to steer it, or wait for it to end.");
    }
    if (await delegations.steer(running, prompt, call.waitUntil(STEERING_SEC), call.signal)) {
      const steered = await follow(running.id, call, wait_sec);
      return { ...steered, body: lines(steered.body, "The prompt went to the turn that was already running.") };
    }
  }
  const settings: ThreadSettings = {
    ...thread.settings,
    model: model ?? thread.settings.model,
    effort: effort ?? thread.settings.effort,
    sandbox: sandbox ?? thread.settings.sandbox,
    onlyReads: thread.settings.onlyReads && (sandbox ?? "read-only") === "read-only",
  };
  const format = output_schema && (await answerFormat(output_schema));
  return delegate({ tool: "codex_reply", project, settings, work: { threadId, prompt }, format }, input, call);
}
