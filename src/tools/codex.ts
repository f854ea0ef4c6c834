// Codex in profile chat.

import * as z from "zod";
import { paragraphs } from "../base/wording.js";
import { readImages, resolveTargets } from "../codex/attachments.js";
import { existing } from "../workspace/lines.js";
import { readPlans } from "../workspace/plans.js";
import {
  checks,
  codexArguments,
  DELEGATING,
  type DelegatingContext,
  delegating,
  followUp,
  networkOf,
  SPENDS_CODEX,
} from "./codex-call.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const { prompt, effort, targetFiles, verify, maxRepairs, images, network, hosts, useWorktree } = codexArguments;
const model = codexArguments.model.describe("Only if the user names one");

const implementInput = z.object({
  task: prompt,
  target_files: targetFiles,
  verify,
  max_repairs: maxRepairs,
  images,
  network,
  hosts,
  model,
  effort,
  use_worktree: useWorktree,
  max_turns: z.int().min(1).optional().describe("The most model requests"),
  wait_sec: shared.waitSec,
});

export const implement = defineTool({
  name: "implement",
  description: "Have Codex do heavy work from the plan files. Spends Codex usage: make small edits yourself.",
  profiles: ["chat"],
  uses: [...DELEGATING, "codeFinder"],
  effect: "destructive",
  ...SPENDS_CODEX,
  input: implementInput,
  ...delegating(
    async (
      input: z.output<typeof implementInput>,
      { project, ripgrep, codeFinder }: DelegatingContext & ProjectContext<"codeFinder">,
    ) => ({
      tool: "implement",
      project,
      settings: {
        model: input.model,
        effort: input.effort,
        sandbox: "workspace-write",
        verify: input.verify,
        maxRepairs: input.max_repairs,
        network: networkOf(input),
      },
      work: {
        role: "implement",
        task: input.task,
        targetFiles: await resolveTargets(project, ripgrep, input.target_files),
        rankFiles: codeFinder.forTask(project, paragraphs(input.task, ...readPlans(project).map(({ text }) => text))),
      },
      images: readImages(project, input.images),
      newWorktree: input.use_worktree,
      maxRequests: input.max_turns,
      // Ticking off a task does not make the same call a new one; a new plan does.
      dependsOn: readPlans(project).filter(({ file }) => file !== "TASKS.md"),
    }),
  ),
});

const exploreInput = z.object({
  question: prompt,
  path: z.string().optional(),
  model: codexArguments.model,
  effort,
  wait_sec: shared.waitSec,
});

export const deepExplore = defineTool({
  name: "deep_explore",
  description: "Ask Codex about the code, read-only. Spends Codex usage: try reading first.",
  profiles: ["chat"],
  uses: [...DELEGATING, "codeFinder"],
  effect: "read",
  ...SPENDS_CODEX,
  input: exploreInput,
  ...delegating(
    (
      { question, model, effort, ...input }: z.output<typeof exploreInput>,
      { project, codeFinder }: DelegatingContext & ProjectContext<"codeFinder">,
    ) => {
      const path = project.files.resolveTyped(input.path ?? ".");
      const place = existing(path).isFile()
        ? { targetFiles: [path] }
        : { context: path.relative === "." ? undefined : `Look in ${path.relative}.` };
      return {
        tool: "deep_explore",
        project,
        settings: { model, effort, sandbox: "read-only", onlyReads: true },
        work: { role: "explore", task: question, ...place, rankFiles: codeFinder.forTask(project, question, path) },
      };
    },
  ),
});

export const codexReplyInChat = defineTool({
  name: "codex_reply",
  description: "Follow up on a Codex thread, or steer it. Spends Codex usage.",
  profiles: ["chat"],
  uses: [...DELEGATING],
  effect: "destructive",
  ...SPENDS_CODEX,
  input: z.object({ thread_id: shared.text, prompt, verify: checks, wait_sec: shared.waitSec }),
  ...delegating(followUp),
});
