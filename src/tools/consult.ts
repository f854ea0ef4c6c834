// A coding agent asks ChatGPT: the tools of profile consult. The pipeline takes their project from `working_dir`.

import * as z from "zod";
import { callTo, hint, sections, text } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { firstLine } from "../base/wording.js";
import { draftOf, relatedFiles } from "../consult/bundle.js";
import { notApproved } from "../consult/errors.js";
import { MODES, TASK_KINDS } from "../consult/routes.js";
import { promptDigest, wasSent } from "../consult/run.js";
import { ADAPTER_STEPS } from "../consult/states.js";
import { runResult, stepError } from "./consult-report.js";
import { cycleResult, latestOfBoth } from "./cycle-report.js";
import { defineServerTool, defineTool, shared } from "./tool.js";

const LISTED_RUNS = 20;

export const consultAsk = defineTool({
  name: "consult_ask",
  description:
    "Ask ChatGPT one self-contained question, with files and a diff; it sees nothing of your conversation. Private files stay out and secrets are masked. The owner approves the exact prompt, which is sent at most once. Returns a run_id for consult_status, and what to tell the user. With follows it goes on in the same conversation, and sends only what is new. Unsure which files? Use dry_run first.",
  profiles: ["consult"],
  uses: ["consultations", "ripgrep", "repositories", "codeFinder"],
  effect: "additive",
  openWorld: true,
  input: z.object({
    question: z.string().trim().min(1).max(200_000).describe("The objective, the constraints, and what to leave aside"),
    follows: shared.text.optional().describe("An answered run_id, for a follow-up or to reply to ChatGPT's question"),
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
    dry_run: z
      .boolean()
      .optional()
      .describe("Send nothing; give the size, and the files that rank highest for the question"),
    open_browser: z.boolean().optional().describe("Also open ChatGPT in the user's browser"),
    working_dir: shared.text.optional().describe("The project's folder; the host's own by default"),
    wait_sec: z.number().min(0).optional().describe("Seconds to wait for the answer. Default 0"),
  }),
  async approval(input, call) {
    const draft = await draftOf(input, call);
    if (input.dry_run || call.consultations.findDuplicate(call.project, draft)) return undefined;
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
    if (input.dry_run) {
      const related = await relatedFiles(project, draft, call.codeFinder, call.waitUntil());
      return {
        body: sections(`It would be ${draft.contents}`, related, hint`Choose the files, and ask without dry_run.`),
      };
    }
    const duplicate = consultations.findDuplicate(project, draft);
    if (!duplicate && approved !== promptDigest(draft.prompt)) throw notApproved("prompt");
    const { id } = duplicate ?? consultations.authorize(consultations.init(project, draft).id, call.channel);
    await consultations.handOver(id);
    if (!duplicate && input.open_browser) consultations.desktop.openChat();
    const run = await consultations.waitFor(id, call.waitUntil(input.wait_sec ?? 0), call.signal);
    const reply = runResult(run, consultations.runs);
    if (run.receipt) return reply;
    const head =
      duplicate && wasSent(duplicate)
        ? "This very prompt was handed over before, and is not sent again."
        : `It is ${draft.contents}`;
    const next = run.adapter.seesPage
      ? !wasSent(run) && hint`The prompt: ${callTo("consult_status", { run_id: id, show: "prompt" })}`
      : hint`Tell the user that, then wait with ${callTo("consult_status", { run_id: id })}.`;
    return { ...reply, body: sections(head, reply.body, next), ownerBody: sections(head, reply.ownerBody) };
  },
});

export const consultStatus = defineServerTool({
  name: "consult_status",
  description:
    "Wait for a consultation's answer. Gives it in pages, each finding marked by whether its quoted evidence is really in the code; status question means that ChatGPT asks back. For a cycle, waits for its command or reply and says what is next. Lists them all without a run_id.",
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
      await cycles.followAll(async (root) => call.reach(root));
      const all = latestOfBoth(call, 500).filter(({ project }) => call.mayReach(project));
      return { body: all.length > 0 ? all.slice(0, LISTED_RUNS).map(({ line }) => line) : "No consultations yet." };
    }
    const project = await call.reach(cycles.projectOf(run_id));
    const run = consultations.runs.find(run_id);
    // With its own browser, the caller is the one who would bring the answer.
    const until = call.waitUntil(show === "prompt" || run?.adapter.name === "browser" ? 0 : wait_sec);
    const page = (whole: string) =>
      text({ text: whole, offset, next: (offset) => callTo("consult_status", { run_id, show, offset }) });
    if (cycles.store.find(run_id) && !(run && show === "answer")) {
      const cycle = await cycles.waitFor(project, run_id, until, call.signal);
      const result = cycleResult(project, { cycle }, call);
      return show === "prompt" ? { facts: result.facts, body: page(await cycles.request(project, cycle)) } : result;
    }
    const settled = await consultations.waitFor(run_id, until, call.signal);
    const result = runResult(settled, consultations.runs, offset);
    if (!show || !(show === "answer" ? settled.answer : settled.authorization)) return result;
    return { facts: result.facts, body: page(consultations.runs[show](settled)) };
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
    const project = await call.reach(call.cycles.projectOf(run_id));
    if (call.cycles.store.find(run_id) && (step === "cancel" || !consultations.runs.find(run_id)))
      throw new TrestleError(
        "out_of_order",
        `${run_id} is a cycle, which takes no steps.`,
        "Use cycle_set. To end it, set BLOCKED.",
      );
    if (step === "status") return runResult(consultations.status(run_id), consultations.runs);
    const input = { project: async () => project, source: "agent", observation, raw: Buffer.from(answer) } as const;
    const run = await consultations.take(run_id, step, input);
    return { ...runResult(run, consultations.runs), error: stepError(run, step) };
  },
});
