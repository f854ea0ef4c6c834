// A coding agent asks ChatGPT: the tools of profile consult. The pipeline takes their project from `working_dir`.

import * as z from "zod";
import { callTo, hint, sections, text } from "../base/body.js";
import type { ErrorCode } from "../base/errors.js";
import { firstLine, lines } from "../base/wording.js";
import { draftOf } from "../consult/bundle.js";
import { cycleResult, listedRun } from "../consult/cycle/report.js";
import { notApproved } from "../consult/errors.js";
import { describeRun, stepError } from "../consult/report.js";
import { MODES, TASK_KINDS } from "../consult/routes.js";
import { promptDigest, type Run, wasSent } from "../consult/run.js";
import { ADAPTER_STEPS } from "../consult/states.js";
import { defineServerTool, defineTool, shared, type ToolContext, type ToolResult } from "./tool.js";

const LISTED_RUNS = 20;

function resultFor(run: Run, { consultations }: ToolContext<"consultations">, error?: ErrorCode): ToolResult {
  const rawAnswer = callTo("consult_status", { run_id: run.id, show: "answer" });
  const shortened = run.view?.shortened && hint`[This view is shortened. The whole answer: ${rawAnswer}]`;
  return {
    error,
    facts: { run_id: run.id, status: run.state },
    body: sections(describeRun(run, consultations), shortened),
  };
}

export const consultAsk = defineTool({
  name: "consult_ask",
  description:
    "Ask ChatGPT one self-contained question, with files and a diff; it sees nothing of your conversation. Private files stay out and secrets are masked. The owner approves the exact prompt, which is sent at most once. Returns a run_id for consult_status, and what to tell the user.",
  profiles: ["consult"],
  uses: ["consultations", "settings", "ripgrep", "repositories"],
  effect: "additive",
  openWorld: true,
  input: z.object({
    question: z.string().trim().min(1).max(200_000).describe("The objective, the constraints, and what to leave aside"),
    // These are not enums, so that asking for ChatGPT Work gets its own error.
    task_kind: shared.text.optional().describe(TASK_KINDS.join(", ")),
    mode: shared.text.optional().describe(`${MODES.join(" or ")}; by default it follows from task_kind`),
    files: shared.list.optional().describe("Paths, folders or globs; one that starts with ! leaves files out"),
    diff: z
      .preprocess((value) => (value === true ? "HEAD" : value || undefined), shared.text.optional())
      .describe("HEAD for the uncommitted work, the branch that the work started from, or a range"),
    repo: z.string().optional().describe("For diff, one repository of a project that holds several"),
    adapter: shared.text
      .optional()
      .describe("paste (default): the user carries it. inbox: ChatGPT reads it over MCP. browser: you, in your own"),
    open_browser: z.boolean().optional().describe("Also open ChatGPT in the user's browser"),
    working_dir: shared.text.optional().describe("The project's folder; the host's own by default"),
    wait_sec: z.number().min(0).optional().describe("Seconds to wait for the answer. Default 0"),
  }),
  paths: ["repo"],
  async approval(input, call) {
    const draft = await draftOf(input, call);
    if (call.consultations.findDuplicate(call.project, draft)) return undefined;
    const how = `${draft.mode}, by ${draft.adapter.name}${input.open_browser ? ", opening chatgpt.com in your browser" : ""}`;
    return {
      action: `Ask ChatGPT (${how}) "${firstLine(call.project.masker.mask(draft.title))}". It is ${draft.contents}`,
      reason: "this text leaves your machine",
      risks: ["sends"],
      detail: draft.prompt,
      content: promptDigest(draft.prompt),
    };
  },
  async run(input, call) {
    const { consultations, project, approved } = call;
    const draft = await draftOf(input, call);
    const duplicate = consultations.findDuplicate(project, draft);
    if (!duplicate && approved !== promptDigest(draft.prompt)) throw notApproved("prompt");
    const { id } = duplicate ?? consultations.authorize(consultations.init(project, draft).id, call.channel);
    await consultations.handOver(id);
    if (!duplicate && input.open_browser) consultations.desktop.openChat();
    const run = await consultations.waitFor(id, call.waitUntil(input.wait_sec ?? 0), call.signal);
    const reply = resultFor(run, call);
    if (run.receipt) return reply;
    const head =
      duplicate && wasSent(duplicate)
        ? "This very prompt was handed over before, and is not sent again."
        : `It is ${draft.contents}`;
    const next = run.adapter.seesPage
      ? !wasSent(run) && hint`The prompt: ${callTo("consult_status", { run_id: id, show: "prompt" })}`
      : hint`Tell the user that, then wait with ${callTo("consult_status", { run_id: id })}.`;
    return { ...reply, body: sections(head, reply.body, next) };
  },
});

export const consultStatus = defineServerTool({
  name: "consult_status",
  description:
    "Wait for a consultation's answer. Gives it compressed, each finding marked by whether its file, line and quoted evidence are really in the code. For a cycle, waits for its command or reply and says where to resume. Lists them all without a run_id.",
  profiles: ["consult"],
  uses: ["consultations", "cycles"],
  effect: "read",
  needs: "nothing",
  input: z.object({
    run_id: shared.text.optional(),
    wait_sec: z.number().min(0).optional().describe("Seconds to wait for the answer"),
    show: z.enum(["answer", "prompt"]).optional().describe("Give the raw answer or the prompt instead"),
    offset: shared.offset,
  }),
  async run({ run_id, wait_sec, show, offset }, call) {
    const { consultations, cycles } = call;
    if (!run_id) {
      const runs = consultations.runs.latest(500).filter(({ project }) => call.mayReach(project));
      return {
        body: lines(...runs.slice(0, LISTED_RUNS).map((run) => listedRun(run, cycles))) || "No consultations yet.",
      };
    }
    const project = await call.reach(cycles.projectOf(run_id));
    const cycle = !show && cycles.store.find(run_id);
    if (cycle) {
      return cycleResult(await cycles.waitFor(project, cycle.id, call.waitUntil(wait_sec), call.signal), call);
    }
    const { adapter } = consultations.runs.get(run_id);
    // With its own browser, the caller is the one who would bring the answer.
    const seconds = show === "prompt" || adapter.name === "browser" ? 0 : wait_sec;
    const run = await consultations.waitFor(run_id, call.waitUntil(seconds), call.signal);
    const reply = resultFor(run, call);
    if (!show || !(show === "answer" ? run.answer : run.authorization)) return reply;
    const next = (offset: number) => callTo("consult_status", { run_id, show, offset });
    return { ...reply, body: text({ text: consultations.runs[show](run), offset, next }) };
  },
});

export const consultStep = defineServerTool({
  name: "consult_step",
  description:
    "Take one step of a consultation, as an adapter that sees ChatGPT's page: preflight before filling in the prompt and again after, begin-submit before sending, confirm-submit, observe, capture, compress, verify, finalize. After a break use recover, and never send twice. cancel withdraws a consultation. It cannot authorize.",
  profiles: ["consult"],
  uses: ["consultations", "cycles"],
  effect: "additive",
  needs: "nothing",
  input: z.object({
    run_id: shared.text,
    step: z.enum([...ADAPTER_STEPS, "status"], {
      error: ({ input }) => (input === "authorize" ? "only the owner can authorize" : undefined),
    }),
    observation: z
      .record(z.string(), z.unknown())
      .optional()
      .describe("What you see. A wrong key lists the right ones"),
    text: z.string().optional().describe("For capture: the answer"),
  }),
  async run({ run_id, step, observation, text: answer = "" }, call) {
    const { consultations } = call;
    const project = await call.reach(consultations.runs.get(run_id).project);
    if (step === "status") return resultFor(consultations.status(run_id), call);
    if (step === "cancel") call.cycles.refuseOpening(run_id, "To end it, set BLOCKED with cycle_set.");
    const input = { project: async () => project, source: "agent", observation, raw: Buffer.from(answer) } as const;
    const run = await consultations.take(run_id, step, input);
    return resultFor(run, call, stepError(run, step));
  },
});
