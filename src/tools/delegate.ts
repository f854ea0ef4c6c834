// Codex as a subagent: the tools of profile delegate. The pipeline takes their project from `working_dir`.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { attach, realPath } from "../base/paths.js";
import { SANDBOXES } from "../base/settings-schema.js";
import { cleaned } from "../base/typed-paths.js";
import { lines, paragraphs } from "../base/wording.js";
import { answerFormat } from "../codex/answer-schema.js";
import { readImages, resolveTargets } from "../codex/attachments.js";
import { examine } from "../codex/doctor.js";
import { defaultModel, effortsOf, isAllowed } from "../codex/models.js";
import { PRIORITIES, recommend } from "../codex/recommend.js";
import { reviewOf } from "../codex/review.js";
import { GROUPINGS } from "../codex/usage.js";
import { reviewDiff } from "../git/review-diff.js";
import {
  codexArguments,
  DELEGATING,
  type DelegatingContext,
  delegate,
  delegating,
  followUp,
  networkOf,
  SPENDS_CODEX,
} from "./codex-call.js";
import { describeCeilings, describeFindings, describeUsage } from "./codex-state.js";
import { defineServerTool, defineTool, type ProjectContext, shared } from "./tool.js";
import { openWorktree } from "./worktree-call.js";

const REVIEW_CONTEXT_LINES = 8;

const { prompt, effort, targetFiles, verify, maxRepairs, images, network, useWorktree } = codexArguments;
const hosts = codexArguments.hosts.describe("Other hosts to reach; asks the owner");
const model = codexArguments.model.describe("From codex_models; the owner's default otherwise");
const sandbox = z.enum(SANDBOXES).optional();
const workingDir = shared.text.optional().describe("The project's folder; the host's own by default");
const resumeAfterLimit = z.boolean().optional().describe("If the allowance runs out, wait for its reset and go on");
const outputSchema = z
  .record(z.string(), z.unknown())
  .optional()
  .describe("A JSON Schema that the answer is checked against. Objects must be closed, with every property required");

const delegateInput = z.object({
  prompt,
  model,
  effort,
  sandbox,
  working_dir: workingDir,
  add_dirs: shared.list.optional().describe("Further folders under the roots that it may use"),
  use_worktree: useWorktree,
  context: prompt.optional().describe("What you already know"),
  system_instructions: prompt.optional(),
  target_files: targetFiles,
  acceptance_criteria: shared.list.optional(),
  verify,
  max_repairs: maxRepairs,
  images,
  network,
  hosts,
  output_schema: outputSchema,
  web_search: z.boolean().optional(),
  resume_after_limit: resumeAfterLimit,
  timeout_sec: z.number().positive().max(7200).optional().describe("Default 1800"),
  label: shared.text.max(64).optional().describe("For job lists and codex_usage; not sent to Codex"),
  wait_sec: shared.waitSec,
});

type DelegateContext = DelegatingContext & ProjectContext<"settings" | "codeFinder">;

export const codexDelegate = defineTool({
  name: "codex_delegate",
  description:
    "Hand one self-contained task to Codex, which sees nothing of your conversation. Read-only unless sandbox is workspace-write. Name target_files and say when it is done: that costs far less than letting it explore. Returns its report, the commands it ran, the real diff and the outcome of verify; or, if it takes longer than wait_sec, a job_id for job_status.",
  profiles: ["delegate"],
  uses: [...DELEGATING, "settings", "codeFinder"],
  effect: "destructive",
  ...SPENDS_CODEX,
  input: delegateInput,
  ...delegating(async (input: z.output<typeof delegateInput>, call: DelegateContext) => {
    const { project } = call;
    const settings = {
      model: input.model,
      effort: input.effort,
      sandbox: input.sandbox ?? call.settings.codex.defaultSandbox,
      addDirs: input.add_dirs?.map((folder) => realPath(attach(project.root, cleaned(folder)))),
      webSearch: input.web_search,
      verify: input.verify,
      maxRepairs: input.max_repairs,
      network: networkOf(input),
      label: input.label,
    };
    const work = {
      role: "delegate" as const,
      task: input.prompt,
      context: input.context,
      systemInstructions: input.system_instructions,
      acceptanceCriteria: input.acceptance_criteria,
      targetFiles: await resolveTargets(project, call.ripgrep, input.target_files),
      rankFiles: call.codeFinder.forTask(project, paragraphs(input.prompt, input.context)),
    };
    const format = input.output_schema && (await answerFormat(input.output_schema));
    const { use_worktree: newWorktree, timeout_sec: timeoutSec, resume_after_limit: resumeAfterLimit } = input;
    const images = readImages(project, input.images);
    return {
      tool: "codex_delegate",
      project,
      settings,
      work,
      format,
      images,
      newWorktree,
      timeoutSec,
      resumeAfterLimit,
    };
  }),
});

export const codexReview = defineTool({
  name: "codex_review",
  description:
    "Have Codex review the uncommitted work, with base all that the branch adds, or with job_id a job's worktree. Returns pass or changes_requested, and findings, each marked by where its quoted code really is.",
  profiles: ["delegate"],
  uses: [...DELEGATING, "repositories", "snapshots"],
  effect: "read",
  ...SPENDS_CODEX,
  input: z.object({
    base: shared.text.optional().describe("The branch or commit that the work started from"),
    job_id: shared.text.optional().describe("Review the work of all turns in this job's worktree"),
    focus: prompt.optional(),
    model,
    effort,
    working_dir: workingDir,
    wait_sec: shared.waitSec,
  }),
  async run(input, call) {
    const { base, job_id } = input;
    if (base && job_id) throw new TrestleError("invalid_arguments", "A worktree has no branches.", "Leave out base.");
    const worktree = job_id ? await openWorktree(job_id, call) : undefined;
    const project = worktree?.project ?? call.project;
    const diff = worktree
      ? await call.snapshots.diff(worktree.copy, worktree.work.all, REVIEW_CONTEXT_LINES)
      : await reviewDiff(project, await call.repositories.pick(project), "base", base);
    if (diff.files.length === 0)
      throw new TrestleError("not_found", `The worktree of ${job_id} has no changes.`, "Discard it.");
    const { work, format } = reviewOf(worktree?.copy ?? project, diff, input.focus);
    const label = `review of ${job_id ?? base ?? "uncommitted work"}`;
    const settings = {
      model: input.model,
      effort: input.effort,
      sandbox: "read-only" as const,
      onlyReads: true,
      worktree: worktree?.jobId,
      label,
    };
    return delegate({ tool: "codex_review", project, settings, work, format, dependsOn: work.task }, input, call);
  },
});

export const codexReply = defineServerTool({
  name: "codex_reply",
  description:
    "Follow up on a Codex thread, which keeps its history and, unless you change them, its settings. If a turn is running, this steers it.",
  profiles: ["delegate"],
  uses: [...DELEGATING],
  effect: "destructive",
  ...SPENDS_CODEX,
  needs: "session",
  input: z.object({
    thread_id: shared.text,
    prompt,
    model: codexArguments.model,
    effort,
    sandbox,
    verify: verify.describe("Replaces the thread's checks"),
    max_repairs: maxRepairs,
    images,
    network,
    hosts,
    output_schema: outputSchema,
    resume_after_limit: resumeAfterLimit,
    wait_sec: shared.waitSec,
  }),
  ...delegating(followUp),
});

export const codexModels = defineServerTool({
  name: "codex_models",
  description: "List the account's Codex models with their efforts. With task, also recommend one. Costs no usage.",
  profiles: ["delegate"],
  uses: ["codex", "settings"],
  effect: "read",
  needs: "nothing",
  input: z.object({ task: shared.text.optional(), priority: z.enum(PRIORITIES).optional() }),
  async run({ task, priority = "balanced" }, { codex, settings: { codex: ceilings } }) {
    const catalog = await codex.models();
    const advice = task && recommend(catalog, ceilings, task, priority);
    const usual = defaultModel(catalog, ceilings);
    const rows = catalog
      .filter(({ hidden }) => !hidden)
      .map((entry) => {
        const marks = [
          entry.model === usual && "default",
          entry.upgrade && `superseded by ${entry.upgrade}`,
          !isAllowed(entry.model, ceilings) && "blocked by codex.allowedModels",
        ].filter(Boolean);
        return `${entry.model}${marks.length > 0 ? ` (${marks.join("; ")})` : ""}: ${entry.description} Efforts: ${effortsOf(entry).join(", ")}`;
      });
    const recommended =
      advice && `Recommended: model ${advice.model}, effort ${advice.effort}. By its words the task is ${advice.kind}.`;
    return { body: lines(recommended, ...rows, describeCeilings(ceilings)) };
  },
});

export const codexDoctor = defineServerTool({
  name: "codex_doctor",
  description:
    "Check that Codex is found, recent enough, configured and logged in, and that its sandbox holds. Gives the fix for each fault. Costs no usage.",
  profiles: ["delegate"],
  uses: ["codex", "sandbox", "settings"],
  effect: "read",
  needs: "nothing",
  input: z.object({ refresh: z.boolean().optional().describe("Start Codex afresh and probe the sandbox again") }),
  async run({ refresh = false }, { codex, sandbox, settings }) {
    const findings = await examine(codex, sandbox, settings.codex, refresh);
    return {
      body: lines(
        findings.every(({ ok }) => ok) ? "Codex is ready." : "Codex is not ready.",
        describeFindings(findings),
      ),
    };
  },
});

export const codexUsage = defineServerTool({
  name: "codex_usage",
  description: "Show the tokens that Codex jobs have spent, and the account's remaining allowance. Costs no usage.",
  profiles: ["delegate"],
  uses: ["usage", "audit", "codex", "log"],
  effect: "read",
  needs: "nothing",
  input: z.object({
    since_hours: z.number().positive().max(8760).optional().describe("Default 168"),
    group_by: z.enum(GROUPINGS).optional(),
  }),
  run: async ({ since_hours = 168, group_by = "model" }, call) => ({
    body: await describeUsage(call, since_hours, group_by),
  }),
});
