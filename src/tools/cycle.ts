// A coding agent runs a task with ChatGPT as its planner and reviewer. ChatGPT's side is in inbox.ts.

import * as z from "zod";
import { agentHost } from "../base/agent-host.js";
import { TrestleError } from "../base/errors.js";
import { STATES } from "../consult/cycle/cycle.js";
import { claimsOf } from "../consult/cycle/recorder.js";
import { containsReply, MAX_REPLY_BYTES } from "../consult/cycle/reply.js";
import type { Caller, Job } from "../consult/cycle/reviews.js";
import { chooseFiles } from "../consult/material.js";
import { DEFAULT_TIMEOUT_SEC } from "./command-call.js";
import { cycleResult } from "./cycle-report.js";
import { defineServerTool, shared, type ToolContext } from "./tool.js";

const EXIT_WORDS = {
  ok: /^(?:ok|pass(?:ed)?|success)$/i,
  failed: /^(?:fail(?:ed|ure)?|error)$/i,
  blocked: /^blocked$/i,
};

const iteration = z.int().min(0).optional().describe("If given, it must be the one that is due");

const setInput = z.object({
  run_id: shared.text.optional().describe("With INIT, leave it out for a new conversation"),
  state: z
    .preprocess((value) => (typeof value === "string" ? value.trim().toUpperCase() : value), z.enum(STATES))
    .optional()
    .describe("Leave it out with a reply"),
  iteration,
  task_id: z
    .string()
    .regex(/^[A-Za-z0-9](?:[\w-]{0,30}[A-Za-z0-9])?$/, "it must be up to 32 letters, digits, _ and -")
    .optional()
    .describe("Trestle makes one at INIT"),
  message: z
    .string()
    .max(MAX_REPLY_BYTES)
    .optional()
    .describe(
      "ChatGPT's reply as it is. Else plain words: the goal, the result, an answer, a reason or the handoff's brief",
    ),
  override: z.boolean().optional().describe("With DONE: asks the owner to accept work that has not earned it"),
  files: shared.list.optional().describe("For INIT: files to send along, if ChatGPT is not connected to Trestle"),
  adapter: shared.text
    .optional()
    .describe(
      "For INIT. inbox: ChatGPT takes the messages; the default if it is connected. paste: the user carries them. browser: you do",
    ),
  observation: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("With browser, for each message: the page as for preflight, and conversation_id"),
  working_dir: shared.text.optional().describe("For INIT: the project's folder; the host's own by default"),
  timeout_sec: z.number().positive().max(86_400).optional().describe("For the checks. Default 600"),
  wait_sec: z.number().min(0).optional().describe("Seconds to wait for the checks"),
});

function callerOf({ approved, signal, channel, waitUntil }: ToolContext, waitSec?: number): Caller {
  return { approved, signal, until: waitUntil(waitSec), cancelsOnAbort: channel === "stdio" };
}

/** What a call of `cycle_set` is: what it asks the owner, and what it does. */
async function meaningOf(input: z.output<typeof setInput>, call: ToolContext<"cycles" | "reviews" | "ripgrep">) {
  const { cycles, reviews, approved, channel } = call;
  const { run_id: id = "", task_id: taskId, state, message, iteration, observation } = input;
  if (!id && state !== "INIT")
    throw new TrestleError("invalid_arguments", "Only INIT takes no run_id.", "Give the id that the list of runs has.");
  const project = await call.reach(id ? cycles.projectOf(id) : call.hostProject(input.working_dir));
  if (state === "INIT") {
    const { files } = await chooseFiles(project, call.ripgrep, input.files);
    const request = { ...input, id: input.run_id, taskId, files };
    return {
      project,
      ask: () => cycles.startApproval(project, request),
      act: () => cycles.start(project, request, approved),
    };
  }
  const known = cycles.store.get(id).taskId;
  if (taskId && taskId.toLowerCase() !== known.toLowerCase())
    throw new TrestleError("out_of_order", `The call is for task ${taskId}, but this is ${known}.`, "Check run_id.");
  if (input.override) {
    if (state !== "DONE")
      throw new TrestleError("invalid_arguments", "Only DONE can be overridden.", "Set state to DONE.");
    return {
      project,
      ask: () => cycles.overrideApproval(project, id),
      act: () => cycles.override(project, id, approved, message),
    };
  }
  if (message !== undefined && (!state || state === "PLAN" || (state !== "HANDOFF" && containsReply(message)))) {
    const via = channel === "cli" && !agentHost() ? "owner" : "agent";
    const reply = { text: message, expected: state, via, observation } as const;
    return { project, act: () => cycles.reply(project, id, reply) };
  }
  if (!state) return { project, act: async () => ({ cycle: await cycles.waitFor(project, id, 0) }) };
  const move = { state, message, iteration, observation };
  if (state !== "EXECUTED" && state !== "REVIEW")
    return { project, ask: () => cycles.moveApproval(id, move), act: () => cycles.move(project, id, move, approved) };
  const job = { id, iteration, forReview: true, timeoutSec: input.timeout_sec ?? DEFAULT_TIMEOUT_SEC };
  const act = () => reviews.submit(project, job, move, callerOf(call, input.wait_sec));
  return { project, ask: () => reviews.approval(project, job), act };
}

export const cycleSet = defineServerTool({
  name: "cycle_set",
  description:
    "Move a task that ChatGPT plans and reviews. INIT with the goal starts it; wait for the plan with consult_status. Do the work, then set EXECUTED with the result: Trestle runs the plan's checks and asks for the review. ANSWER replies to a QUESTION, ERROR asks for a new plan, HANDOFF moves to a new chat, BLOCKED ends it. If you hold a reply of ChatGPT's, give it as message. With only run_id it says where to resume.",
  profiles: ["consult"],
  uses: ["cycles", "reviews", "ripgrep"],
  effect: "destructive",
  openWorld: true,
  needs: "nothing",
  input: setInput,
  approval: async (input, call) => (await meaningOf(input, call)).ask?.(),
  async run(input, call) {
    const { project, act } = await meaningOf(input, call);
    return cycleResult(project, await act(), call);
  },
});

const recordInput = z.object({
  run_id: shared.text,
  iteration,
  command: z
    .array(z.string())
    .min(1)
    // A plain command line that came as one string means its words.
    .transform((words) =>
      words.length === 1 && /^[\w@%+=:,./ -]+$/.test(String(words)) ? String(words).trim().split(/ +/) : words,
    )
    .optional()
    .describe('Such as ["npm","test"]; there is no shell. With exit_status it is only noted'),
  args: z.array(z.string()).optional().describe("Further arguments"),
  cwd: z.string().optional(),
  timeout_sec: z.number().positive().max(86_400).optional().describe("Default 600"),
  wait_sec: z.number().min(0).optional().describe("Seconds to wait for the command"),
  network: z.boolean().optional().describe("Asks the owner"),
  unsandboxed: z.boolean().optional().describe("The last resort; asks the owner"),
  changed_files: shared.list.optional().describe("Trestle finds them itself, and compares"),
  tests: z.string().optional().describe("A short summary, such as: 27 passed"),
  exit_status: z
    .string()
    .trim()
    .transform((text) =>
      /^-?\d{1,10}$/.test(text) ? Number(text) : Object.entries(EXIT_WORDS).find(([, shape]) => shape.test(text))?.[0],
    )
    .pipe(
      z.union([z.int(), z.enum(["ok", "failed", "blocked"])], {
        error: "it must be an exit code, ok, failed or blocked",
      }),
    )
    .optional()
    .describe("Of tests that you ran yourself: the exit code, ok, failed or blocked"),
  output: z.string().optional().describe("Their log; its end is kept"),
});

async function openRecord(input: z.output<typeof recordInput>, call: ToolContext<"cycles">) {
  const { run_id, iteration, changed_files, tests, exit_status: exit, output, cwd, network, unsandboxed } = input;
  const { id, project: root } = call.cycles.store.get(run_id);
  const project = await call.reach(root);
  const argv = input.command && [...input.command, ...(input.args ?? [])];
  const isSelfReport = exit !== undefined || output !== undefined || (!argv && Boolean(tests || changed_files));
  const job: Job = {
    ...{ id, iteration, claims: claimsOf(project, changed_files, tests) },
    command: argv && { argv, cwd: cwd && project.files.resolve(cwd).relative, network, unsandboxed },
    timeoutSec: input.timeout_sec ?? DEFAULT_TIMEOUT_SEC,
  };
  return { project, job, selfReport: isSelfReport ? { argv, exit, output } : undefined };
}

export const cycleRecord = defineServerTool({
  name: "cycle_record",
  description:
    "Have Trestle run a command in its sandbox, or with none the plan's checks, and record it for ChatGPT to read. Setting EXECUTED runs the checks anyway, so use this for a further test, or for a check that needs the network. A command that fails must pass before DONE. tests, exit_status and output record a run of your own, which never counts towards DONE.",
  profiles: ["consult"],
  uses: ["cycles", "reviews"],
  effect: "destructive",
  openWorld: true,
  needs: "nothing",
  input: recordInput,
  async approval(input, call) {
    const { project, job, selfReport } = await openRecord(input, call);
    return selfReport ? undefined : call.reviews.approval(project, job);
  },
  async run(input, call) {
    const { reviews } = call;
    const { project, job, selfReport } = await openRecord(input, call);
    const recording = selfReport
      ? reviews.selfReport(project, job, selfReport)
      : reviews.run(project, job, callerOf(call, input.wait_sec));
    return cycleResult(project, await recording, call);
  },
});
