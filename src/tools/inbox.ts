// ChatGPT takes a request of a consultation or a cycle, and hands in its answer.

import * as z from "zod";
import { callTo, hint, sections, text } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { clip, listSome } from "../base/wording.js";
import { describeSkipped } from "../consult/cycle/checks.js";
import { waitingRequests } from "../consult/requests.js";
import { wasSent } from "../consult/run.js";
import { describeChecks } from "./consult-report.js";
import { forChat, project, reaches } from "./inbox-call.js";
import { defineServerTool, shared, type ToolContext } from "./tool.js";

type Context = ToolContext<"consultations" | "cycles">;

/** A client that may only read is not shown a prompt that was approved for pasting. */
function takes({ profile }: Context, adapter: string): boolean {
  return adapter === "inbox" || (adapter === "paste" && profile === "chat");
}

/** A draft, another adapter's run and another project's run get the same error, which reveals nothing about them. */
async function openRequest(call: Context, id: string) {
  const { cycles, consultations } = call;
  const cycle = [cycles.store.find(id) ?? cycles.store.ofTask(id)].flat().find(reaches(call));
  if (cycle) return { cycle, project: await call.reach(cycle.project) };
  const run = consultations.runs.find(id);
  if (run && wasSent(run) && !run.cancelled && takes(call, run.adapter.name) && call.mayReach(run.project))
    return { run, project: await call.reach(run.project) };
  throw new TrestleError(
    "not_found",
    `There is no request ${clip(id, 40)}.`,
    hint`Call consult_question without run_id.`,
  );
}

export const consultQuestion = defineServerTool({
  name: "consult_question",
  description:
    "Read a request that a coding agent has left for you: a question, or a task to plan or to review, with its checks and its diff. Without run_id, the oldest that waits.",
  profiles: ["review"],
  uses: ["consultations", "cycles", "settings"],
  effect: "read",
  needs: "nothing",
  input: z.object({ run_id: shared.text.optional(), offset: shared.offset, project }),
  async run({ run_id, offset, project: folder }, call) {
    const all = waitingRequests(call)
      .filter(reaches(call, folder))
      .filter(({ taskId, adapter }) => taskId || takes(call, adapter));
    const wanted = run_id ?? all[0]?.id;
    if (!wanted) return { body: "No request waits." };
    const { cycle, run, project } = await openRequest(call, wanted);
    const { id, state } = cycle ?? run;
    const facts = { run_id: id, status: state };
    if (!all.some((each) => each.id === id)) return { facts, body: "This request waits for no answer now." };
    const others = all.flatMap((each) => (each.id === id ? [] : each.id));
    const canAnswer = call.profile === "chat" || call.settings.consult.inbox;
    const head = [
      call.profile === "review" && `Pass project: ${JSON.stringify(project.root)} to the tools that read the code.`,
      "Read the code as you need, and change nothing.",
      canAnswer
        ? hint`Hand in your whole reply, in the form asked for below: ${callTo("consult_answer", { run_id: id, answer: "…" })}`
        : "Reply in the chat; the user will pass it on.",
      cycle &&
        cycle.recorded > 0 &&
        hint`Every test run and its output: ${callTo("executions", { task_id: cycle.taskId })}`,
      others.length > 0 && `Also waiting: ${listSome(others, 5)}`,
    ];
    const request = cycle ? await call.cycles.request(project, cycle) : call.consultations.runs.authorizedPrompt(run);
    if (cycle && !offset) await call.cycles.noteFetched(project, cycle);
    const next = (offset: number) => callTo("consult_question", { run_id: id, offset });
    return { facts, body: sections(!offset && head, text({ text: request, offset, next })) };
  },
});

export const consultAnswer = defineServerTool({
  name: "consult_answer",
  description:
    "Hand in your whole reply to a request from consult_question, once. It is saved with that request and changes no file. Check each file, line and quotation first: Trestle checks them too.",
  profiles: ["review"],
  uses: ["consultations", "cycles"],
  effect: "additive",
  optional: { setting: "consult.inbox", isOn: ({ consult }) => consult.inbox },
  needs: "nothing",
  input: z.object({
    run_id: shared.text,
    answer: z.preprocess((value) => (value && typeof value === "object" ? JSON.stringify(value) : value), shared.text),
  }),
  async run({ run_id, answer }, call) {
    const { cycle, run, project } = await openRequest(call, run_id);
    if (run) {
      const saved = await call.consultations.answer(run.id, project, {
        raw: Buffer.from(answer),
        source: "inbox",
        finished: true,
      });
      const next = saved.state === "complete" ? "The agent has your answer." : "It is cut off. Send it again, whole.";
      return { facts: { run_id: run.id, status: saved.state }, body: [describeChecks(saved), next] };
    }
    const {
      cycle: after,
      isRefused,
      remarks = [],
    } = await call.cycles.reply(project, cycle.id, { text: answer, via: "inbox" });
    const facts = { run_id: cycle.id, status: after.state };
    if (isRefused)
      return {
        error: "out_of_order",
        facts,
        body: [after.history.at(-1)?.text, "The work has gone back to the agent."],
      };
    const next =
      "The agent has your reply. Do none of the work yourself. The user will say when the next request waits.";
    return {
      facts,
      body: [
        remarks.length > 0 && `[Note: ${remarks.join("; ")}.]`,
        after.state === "PLAN" && describeSkipped(after.skipped),
        after.state === "DONE" ? "The task is done." : next,
      ],
    };
  },
});

export const consultQuestionInChat = forChat(consultQuestion, "Read an agent's waiting request.");
export const consultAnswerInChat = forChat(consultAnswer, "Reply to that request.");
