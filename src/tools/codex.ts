// Codex in profile chat.

import * as z from "zod";
import { existing } from "../workspace/lines.js";
import { readPlans } from "../workspace/plans.js";
import {
  codexArguments,
  DELEGATING,
  type DelegatingContext,
  delegating,
  followUp,
  SPENDS_CODEX,
} from "./codex-call.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const { prompt, effort, targetFiles, verify, useWorktree } = codexArguments;
const model = codexArguments.model.describe("Only if the user names one; asks the owner");

const implementInput = z.object({
  task: prompt,
  target_files: targetFiles,
  verify,
  model,
  effort,
  use_worktree: useWorktree,
  max_turns: z.int().min(1).optional().describe("The most model requests"),
  wait_sec: shared.waitSec,
});

export const implement = defineTool({
  name: "implement",
  description:
    "Have Codex carry out heavy work from the plan files. Spends Codex usage: make small edits yourself. Takes a checkpoint first, and returns Codex's report with the real diff.",
  profiles: ["chat"],
  uses: [...DELEGATING],
  effect: "destructive",
  ...SPENDS_CODEX,
  input: implementInput,
  ...delegating(
    (
      { task, model, effort, verify, target_files = [], use_worktree, max_turns }: z.output<typeof implementInput>,
      { project }: DelegatingContext & ProjectContext,
    ) => ({
      tool: "implement",
      project,
      settings: { model, effort, verify, sandbox: "workspace-write" },
      work: { role: "implement", task, targetFiles: target_files.map((path) => project.files.resolveTyped(path)) },
      newWorktree: use_worktree,
      maxRequests: max_turns,
      // Ticking off a task does not make the same call a new one; a new plan does.
      basis: readPlans(project).filter(({ file }) => file !== "TASKS.md"),
    }),
  ),
});

const exploreInput = z.object({
  question: prompt,
  path: z.string().optional().describe("Where to look"),
  model,
  effort,
  wait_sec: shared.waitSec,
});

export const deepExplore = defineTool({
  name: "deep_explore",
  description:
    "Have Codex answer a question about the code, read-only. Spends Codex usage: only for what outline, grep and read_file cannot answer.",
  profiles: ["chat"],
  uses: [...DELEGATING],
  effect: "read",
  ...SPENDS_CODEX,
  input: exploreInput,
  ...delegating(
    (
      { question, model, effort, ...input }: z.output<typeof exploreInput>,
      { project }: DelegatingContext & ProjectContext,
    ) => {
      const path = project.files.resolveTyped(input.path ?? ".");
      const place = existing(path).isFile()
        ? { targetFiles: [path] }
        : { context: path.relative === "." ? undefined : `Look in ${path.relative}.` };
      return {
        tool: "deep_explore",
        project,
        settings: { model, effort, sandbox: "read-only", onlyReads: true },
        work: { role: "explore", task: question, ...place },
      };
    },
  ),
});

export const codexReplyInChat = defineTool({
  name: "codex_reply",
  description: "Send a correction or follow-up to a Codex thread, or steer it while it runs. Spends Codex usage.",
  profiles: ["chat"],
  uses: [...DELEGATING],
  effect: "destructive",
  ...SPENDS_CODEX,
  input: z.object({ thread_id: shared.text, prompt, wait_sec: shared.waitSec }),
  ...delegating(followUp),
});
