// What the tools that spend Codex usage have in common.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import { EFFORTS } from "../base/settings-schema.js";
import { firstLine, lines, paragraphs } from "../base/wording.js";
import { answerFormat } from "../codex/answer-schema.js";
import { readImages } from "../codex/attachments.js";
import { checkApprovals } from "../codex/checks.js";
import type { Delegation } from "../codex/delegations.js";
import type { ThreadSettings } from "../codex/threads.js";
import type { ApprovalRequest } from "../policy/approvals.js";
import { describeHosts } from "../sandbox/proxy.js";
import { FOLLOWING, follow, followOwn } from "./job-result.js";
import { shared, type ToolContext, type ToolResult } from "./tool.js";

/** The services of a tool that hands work to Codex. */
export const DELEGATING = [...FOLLOWING, "delegations", "commands", "threads", "worktrees", "ripgrep"] as const;
export type DelegatingContext = ToolContext<(typeof DELEGATING)[number]>;

const STEERING_SEC = 10;
const SENT_BEFORE = "This call was sent before. This is that job; Codex was not paid again.";

export const checks = z.array(z.array(shared.text).min(1)).max(20).optional();

export const codexArguments = {
  prompt: shared.text.max(500_000),
  model: shared.text.optional(),
  effort: z.enum(EFFORTS).optional(),
  targetFiles: shared.list.optional().describe("Paths or globs, sent with the task"),
  verify: checks.describe('Checks run afterwards: [["npm","test"]]'),
  maxRepairs: z.int().min(0).max(10).optional().describe("Of verify; default 2"),
  images: z.array(shared.text).max(10).optional().describe("Paths"),
  network: z.boolean().optional().describe("Package registries; asks the owner"),
  hosts: shared.list.optional(),
  useWorktree: z.boolean().optional().describe("Work in a copy"),
};

/** The hints of every tool that sends the project's code to Codex's model. */
export const SPENDS_CODEX = { spendsCodex: true, openWorld: true } as const;

type Request = Omit<Delegation, "channel" | "client" | "widest" | "call"> & {
  changesSettings?: boolean;
  /** What the job's outcome rests on besides the call's arguments. */
  dependsOn?: unknown;
};

type Input = { wait_sec?: number };

/** The `network` of a thread's settings. Naming a host implies the network, as it does for a command. */
export function networkOf({ network, hosts }: { network?: boolean; hosts?: string[] }): string[] | undefined {
  return network || hosts?.length ? (hosts ?? []) : undefined;
}

/** The question and the handler of a tool that hands work to Codex. One approval covers all that the call needs. */
export function delegating<In extends Input, Context extends DelegatingContext>(
  requestFor: (input: In, call: Context) => Request | Promise<Request>,
) {
  return {
    async approval(input: In, call: Context): Promise<ApprovalRequest | undefined> {
      const delegation = await delegationOf(await requestFor(input, call), input, call);
      const { work } = delegation;
      if ("threadId" in work && call.delegations.onThread(work.threadId)) return undefined;
      const question = await approvalFor(delegation, call);
      return question && !(await call.delegations.earlier(delegation)) ? question : undefined;
    },
    run: async (input: In, call: Context) => delegate(await requestFor(input, call), input, call),
  };
}

async function delegationOf(
  request: Request,
  { wait_sec: _, ...input }: Input,
  call: DelegatingContext,
): Promise<Delegation> {
  const unreachable = request.settings.addDirs?.find((folder) => !call.mayReach(folder));
  if (unreachable) {
    const cause = `Codex would be given ${unreachable}, which is out of this caller's reach.`;
    throw new TrestleError("outside_project", cause, "Start a job without that folder.");
  }
  const widest = call.profile === "chat" ? "workspace-write" : "danger-full-access";
  const { project, settings, dependsOn, images } = request;
  // Codex's commands are shell scripts, so the job gets what a shell that asked for the network would.
  const shell = { argv: ["sh"], cwd: project.root, network: true, hosts: settings.network };
  const hosts = settings.network && (await call.commands.prepare(project, shell)).hosts;
  return { ...request, hosts, channel: call.channel, client: call.client, widest, call: { input, dependsOn, images } };
}

async function approvalFor(delegation: Delegation, call: DelegatingContext): Promise<ApprovalRequest | undefined> {
  const { project, settings, work, hosts } = delegation;
  const task = "task" in work ? work.task : work.prompt;
  call.delegations.checkSandbox(delegation);
  const checks = await checkApprovals(call.commands, project, settings.verify ?? []);
  const isOtherModel = call.profile === "chat" && (await call.delegations.isOtherModel(settings.model));
  if (!isOtherModel && !hosts && checks.length === 0) return undefined;
  const reasons = [
    ...(isOtherModel ? ["that is not the default model, and may cost more"] : []),
    ...(hosts ? ["its commands and checks can send what they read to the hosts listed"] : []),
    ...checks.map(({ reason }) => reason),
  ];
  const reached = ["package registries", ...(settings.network ?? [])].join(" and ");
  const onlyCheck = !isOtherModel && !hosts && checks.length === 1 ? checks[0] : undefined;
  return {
    action: lines(
      `Run Codex${isOtherModel ? ` on ${settings.model}` : ""}${hosts ? `, with network to ${reached}` : ""}: ${firstLine(task)}`,
      ...checks.map(({ action }) => `Then, as a check: ${action}`),
    ),
    reason: [...new Set(reasons)].join("; "),
    risks: ["usage", hosts && "network", ...checks.flatMap(({ risks = [] }) => risks)],
    detail: paragraphs(hosts && describeHosts(hosts), task),
    content: fingerprint([hosts ?? null, settings.verify ?? []]),
    rememberAs: onlyCheck?.rememberAs,
    command: onlyCheck?.command,
  };
}

/** Starts the job, unless this is a call that was sent before. */
export async function delegate(request: Request, input: Input, call: DelegatingContext): Promise<ToolResult> {
  const { delegations } = call;
  const { project, work } = request;
  const { wait_sec } = input;
  const delegation = await delegationOf(request, input, call);
  const answer = (reply: ToolResult, remark?: string) => ({
    ...reply,
    body: [reply.body, remark],
    masker: project.masker,
  });

  const earlier = await delegations.earlier(delegation);
  if (earlier) return answer(await follow(earlier.id, call, wait_sec), SENT_BEFORE);
  const running = "threadId" in work && delegations.onThread(work.threadId);
  if (running && request.changesSettings) {
    const cause = `${running.id} is running on this thread, and a running turn keeps its settings.`;
    throw new TrestleError("busy", cause, "Send only a prompt to steer it, or wait for it to end.");
  }
  // Even a call that would not wait for the job must wait for its prompt to be taken.
  const until = call.waitUntil(Math.min(wait_sec || STEERING_SEC, STEERING_SEC));
  if (running && (await delegations.steer(running, work.prompt, delegation, until, call.signal))) {
    return answer(await follow(running.id, call, wait_sec), "The prompt went to the turn that was already running.");
  }
  // The owner was not asked if the call looked like a repeat or like steering, which by now it no longer is.
  const question = await approvalFor(delegation, call);
  if (question && question.content !== call.approved) {
    throw new TrestleError("conflict", "The thread or the project has just changed.", "Send the call again.");
  }
  return answer(await followOwn(await delegations.start(delegation), call, wait_sec));
}

interface ReplyInput extends Partial<Pick<ThreadSettings, "model" | "effort" | "sandbox" | "verify">> {
  thread_id: string;
  prompt: string;
  output_schema?: Record<string, unknown>;
  max_repairs?: number;
  images?: string[];
  network?: boolean;
  hosts?: string[];
  resume_after_limit?: boolean;
  wait_sec?: number;
}

/** Steers the thread's running turn, or starts another on the thread's own settings with any that the call changes. */
export async function followUp(input: ReplyInput, call: DelegatingContext): Promise<Request> {
  const { thread_id: threadId, prompt, output_schema } = input;
  const thread = call.threads.get(threadId);
  const project = await call.reach(thread.project);
  const last = thread.settings;
  const { model = last.model, effort = last.effort, sandbox = last.sandbox } = input;
  const { verify = last.verify, max_repairs: maxRepairs = last.maxRepairs } = input;
  const network = input.network === undefined && !input.hosts ? last.network : networkOf(input);
  const settings = { ...last, model, effort, sandbox, verify, maxRepairs, network };
  const format = output_schema && (await answerFormat(output_schema));
  return {
    tool: "codex_reply",
    project,
    settings: { ...settings, onlyReads: last.onlyReads && sandbox === "read-only" },
    work: { threadId, prompt },
    format,
    images: readImages(project, input.images),
    resumeAfterLimit: input.resume_after_limit,
    // A thread that began apart from the project stays apart, also once its worktree has been applied or discarded.
    newWorktree: last.worktree !== undefined && !call.worktrees.has(last.worktree),
    changesSettings: Boolean(format || input.images?.length) || fingerprint(settings) !== fingerprint(last),
  };
}
