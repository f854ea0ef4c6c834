// Codex in profile chat.

import * as z from "zod";
import { firstLine } from "../base/wording.js";
import type { Question } from "../policy/approvals.js";
import { existing } from "../workspace/lines.js";
import { readPlans } from "../workspace/plans.js";
import { codexArguments, delegate, reply, SPENDS_CODEX } from "./codex-call.js";
import { type Call, defineTool, shared } from "./tool.js";

const { prompt, effort, targetFiles, verify, useWorktree } = codexArguments;
const model = codexArguments.model.describe("Only if the user names one; asks the owner");

async function modelQuestion(
  name: string | undefined,
  task: string,
  { delegations }: Call,
): Promise<Question | undefined> {
  if (!(await delegations.isOtherModel(name))) return undefined;
  return {
    action: `Run Codex on ${name}: ${firstLine(task)}`,
    reason: "that is not the default model, and may cost more",
    detail: task,
  };
}

const implement = defineTool({
  name: "implement",
  description:
    "Have Codex carry out heavy work from the plan files. Spends Codex usage: make small edits yourself. Takes a checkpoint first, and returns Codex's report with the real diff.",
  effect: "destructive",
  ...SPENDS_CODEX,
  input: z.object({
    task: prompt,
    target_files: targetFiles,
    verify,
    model,
    effort,
    use_worktree: useWorktree,
    max_turns: z.int().min(1).optional().describe("The most model requests"),
    wait_sec: shared.waitSec,
  }),
  question: ({ model, task }, call) => modelQuestion(model, task, call),
  run(input, call) {
    const { task, model, effort, verify, target_files = [], use_worktree, max_turns } = input;
    const { project } = call;
    const work = {
      role: "implement" as const,
      task,
      targetFiles: target_files.map((path) => project.files.resolve(path)),
    };
    const settings = { model, effort, verify, sandbox: "workspace-write" as const };
    const request = { tool: "implement", project, settings, work, newWorktree: use_worktree, maxRequests: max_turns };
    // Ticking off a task does not make the same call a new one; a new plan does.
    return delegate(
      request,
      input,
      call,
      readPlans(project).filter(({ file }) => file !== "TASKS.md"),
    );
  },
});

const deepExplore = defineTool({
  name: "deep_explore",
  description:
    "Have Codex answer a question about the code, read-only. Spends Codex usage: only for what outline, grep and read_file cannot answer.",
  effect: "read",
  ...SPENDS_CODEX,
  input: z.object({
    question: prompt,
    path: z.string().optional().describe("Where to look"),
    model,
    effort,
    wait_sec: shared.waitSec,
  }),
  paths: ["path"],
  question: ({ model, question }, call) => modelQuestion(model, question, call),
  run(input, call) {
    const { question, path, model, effort } = input;
    const place = existing(path).isFile()
      ? { targetFiles: [path] }
      : { context: path.relative === "." ? undefined : `Look in ${path.relative}.` };
    const settings = { model, effort, sandbox: "read-only" as const, onlyReads: true };
    return delegate(
      { tool: "deep_explore", project: call.project, settings, work: { role: "explore", task: question, ...place } },
      input,
      call,
    );
  },
});

const codexReply = defineTool({
  name: "codex_reply",
  description: "Send a correction or follow-up to a Codex thread, or steer it while it runs. Spends Codex usage.",
  effect: "destructive",
  ...SPENDS_CODEX,
  input: z.object({ thread_id: shared.text, prompt, wait_sec: shared.waitSec }),
  async question({ thread_id, prompt }, call) {
    const thread = call.threads.get(thread_id);
    await call.reach(thread.project);
    return call.delegations.onThread(thread_id) ? undefined : modelQuestion(thread.settings.model, prompt, call);
  },
  run: reply,
});

export const codexTools = [implement, deepExplore, codexReply];
