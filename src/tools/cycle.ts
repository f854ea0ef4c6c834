// A coding agent runs a task with ChatGPT as its planner and reviewer. ChatGPT's side is in executions.ts.

import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { paragraphs } from "../base/wording.js";
import { STATES } from "../consult/cycle/cycle.js";
import { MAX_REPLY_BYTES } from "../consult/cycle/reply.js";
import { cycleResult, describeCycle, describeOutcome } from "../consult/cycle/report.js";
import { locateProject } from "../workspace/finder.js";
import { DEFAULT_TIMEOUT_SEC, prepare } from "./command-call.js";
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
    .describe("ChatGPT's reply as it is. Else plain words: the goal, the result, a reason or the handoff's brief"),
  adapter: shared.text.optional().describe("For INIT. paste (default): the user carries the messages. browser: you do"),
  observation: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("With browser, for each later message: the page as for preflight, and conversation_id"),
  working_dir: shared.text.optional().describe("For INIT: the project's folder; the host's own by default"),
});

async function openMove(
  { run_id, task_id, working_dir, ...input }: z.output<typeof setInput>,
  call: ToolContext<"cycles">,
) {
  const { roots, cycles } = call;
  if (!run_id && input.state !== "INIT")
    throw new TrestleError("invalid_arguments", "Only INIT takes no run_id.", "consult_status lists the runs.");
  const root = run_id ? cycles.projectOf(run_id) : locateProject(roots, working_dir ?? roots.folders[0] ?? "");
  return { project: await call.reach(root), request: { ...input, id: run_id, taskId: task_id } };
}

export const cycleSet = defineServerTool({
  name: "cycle_set",
  description:
    "Move a task that ChatGPT plans and reviews. INIT with the goal starts it. Give each reply of ChatGPT as message; set EXECUTING before you work; after cycle_record set EXECUTED with the result. HANDOFF moves to a new chat; BLOCKED ends it. Returns the [C2C] message to send, once, or the reply as read. With only run_id it says where to resume.",
  profiles: ["consult"],
  uses: ["consultations", "cycles"],
  effect: "additive",
  openWorld: true,
  needs: "nothing",
  input: setInput,
  async approval(input, call) {
    const { project, request } = await openMove(input, call);
    return call.cycles.approval(project, request);
  },
  async run(input, call) {
    const { cycles } = call;
    const { project, request } = await openMove(input, call);
    const id = request.id?.trim() ?? "";
    if (!request.state && request.message === undefined) return cycleResult(await cycles.waitFor(project, id, 0), call);
    const outcome = await (request.state === "INIT"
      ? cycles.start(project, request, call)
      : cycles.move(project, id, request, call));
    return {
      ...cycleResult(outcome.cycle, call, describeOutcome(outcome, call)),
      hidden: { message: outcome.message },
    };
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

async function openRecord(input: z.output<typeof recordInput>, call: ToolContext<"commands" | "cycles">) {
  const { run_id, iteration, changed_files: changedFiles, tests, exit_status: exit, output } = input;
  const { id, project: root } = call.cycles.store.get(run_id);
  const project = await call.reach(root);
  const argv = input.command && [...input.command, ...(input.args ?? [])];
  const report = { id, iteration, changedFiles, tests };
  if (!argv && !changedFiles && !tests && exit === undefined && !output) {
    const next = "Give a command for Trestle to run; or tests and exit_status, for ones that you ran.";
    throw new TrestleError("invalid_arguments", "There is nothing to record.", next);
  }
  if (!argv || exit !== undefined || output !== undefined) return { project, report, tests: { argv, exit, output } };
  const [command = "", ...args] = argv;
  const request = { ...input, command, args, cwd: project.files.resolve(input.cwd ?? ".") };
  const prepared = await prepare(request, { ...call, project });
  return { project, report, tests: { prepared, timeoutSec: input.timeout_sec ?? DEFAULT_TIMEOUT_SEC } };
}

export const cycleRecord = defineServerTool({
  name: "cycle_record",
  description:
    "Record an iteration's tests for ChatGPT to read, which moves the cycle to EXECUTED. Best give only a command: Trestle runs it in its sandbox, asking the owner if need be, and the record says that it did. Else give tests, exit_status and output, which are marked self-reported. Record again after any further change.",
  profiles: ["consult"],
  uses: ["consultations", "cycles", "commands"],
  effect: "destructive",
  openWorld: true,
  needs: "nothing",
  input: recordInput,
  async approval(input, call) {
    const { project, report, tests } = await openRecord(input, call);
    return tests.prepared && call.cycles.recorder.approval(project, report, tests);
  },
  async run(input, call) {
    const { project, report, tests } = await openRecord(input, call);
    const { cycle, result } = await call.cycles.recorder.record(project, report, tests, {
      isApproved: call.approved !== undefined,
      until: call.waitUntil(input.wait_sec),
      signal: call.signal,
      cancelsOnAbort: call.channel === "stdio",
    });
    if (result === "lost")
      return { ...cycleResult(cycle, call, describeCycle(cycle, call, "move")), error: "system_error" };
    const repeat = result === "repeat" && "That was recorded before, and no file has changed since.";
    return cycleResult(cycle, call, paragraphs(repeat, describeCycle(cycle, call, "record")));
  },
});
