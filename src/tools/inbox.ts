// ChatGPT's side of a consultation with the adapter `inbox`.

import * as z from "zod";
import { callTo, sections, text } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { lines, listSome } from "../base/wording.js";
import { describeChecks } from "../consult/report.js";
import { type Run, wasSent } from "../consult/run.js";
import { allowedProject } from "../workspace/finder.js";
import { defineServerTool, shared, type ToolContext } from "./tool.js";

const project = shared.text.optional().describe("Only this project's questions");

function waiting({ consultations, mayReach, roots }: ToolContext<"consultations">, folder?: string): Run[] {
  const wanted = folder && allowedProject(roots, folder);
  return consultations.inbox().filter((run) => mayReach(run.project) && run.project === (wanted ?? run.project));
}

/** A draft, another adapter's run and another project's run get the same error, which reveals nothing about them. */
function inboxRun({ consultations, mayReach }: ToolContext<"consultations">, id: string): Run {
  const run = consultations.runs.get(id);
  if (run.adapter.name === "inbox" && wasSent(run) && !run.cancelled && mayReach(run.project)) return run;
  throw new TrestleError("not_found", `${run.id} is not in the inbox.`, "Call consult_question without run_id.");
}

export const consultQuestion = defineServerTool({
  name: "consult_question",
  description: "Read a question that a coding agent has left for you: the one with run_id, else the oldest that waits.",
  profiles: ["review"],
  uses: ["consultations", "settings"],
  effect: "read",
  needs: "nothing",
  input: z.object({ run_id: shared.text.optional(), offset: shared.offset, project }),
  async run({ run_id, offset, project }, call) {
    const all = waiting(call, project);
    const run = run_id ? inboxRun(call, run_id) : all[0];
    if (!run) return { body: "No question waits." };
    await call.reach(run.project);
    const facts = { run_id: run.id, status: run.state };
    if (run.answer?.whole) return { facts, body: "This question has been answered." };
    const others = all.flatMap(({ id }) => (id === run.id ? [] : id));
    const head = lines(
      `Pass project: ${JSON.stringify(run.project)} to the tools that read the code.`,
      call.settings.consult.inbox
        ? "Send the JSON object that is asked for with consult_answer, once."
        : "Answer in the chat; the user will pass it on.",
      others.length > 0 && `Also waiting: ${listSome(others, 5)}`,
    );
    const next = (offset: number) => callTo("consult_question", { run_id: run.id, offset });
    return { facts, body: sections(head, text({ text: call.consultations.runs.authorizedPrompt(run), offset, next })) };
  },
});

export const consultAnswer = defineServerTool({
  name: "consult_answer",
  description:
    "Send your whole answer to a question from consult_question, once. It is saved with the consultation and changes no file. Check each file, line and quotation first: Trestle checks them too.",
  profiles: ["review"],
  uses: ["consultations"],
  effect: "additive",
  optional: { setting: "consult.inbox", isOn: ({ consult }) => consult.inbox },
  needs: "nothing",
  input: z.object({
    run_id: shared.text,
    answer: z
      .preprocess((value) => (value && typeof value === "object" ? JSON.stringify(value) : value), shared.text)
      .describe("The JSON object that the question asks for, as text"),
  }),
  async run({ run_id, answer }, call) {
    const { id, project } = inboxRun(call, run_id);
    const capture = { raw: Buffer.from(answer), source: "inbox", finished: true } as const;
    const run = call.consultations.answer(id, await call.reach(project), capture);
    const next = run.state === "complete" ? "The agent has your answer." : "It is cut off. Send it again, whole.";
    return { facts: { run_id: id, status: run.state }, body: lines(describeChecks(run), next) };
  },
});
