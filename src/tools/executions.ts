// ChatGPT's side of a review cycle: the task, where its diff is, and the records of its tests.

import * as z from "zod";
import { callTo, hint, list, sections, text } from "../base/body.js";
import { endThatFits } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { isInside } from "../base/paths.js";
import { clip, firstLine, indented, lines } from "../base/wording.js";
import { type Cycle, hasEnded, isRecorded, iterationOf } from "../consult/cycle/cycle.js";
import { changesSince } from "../consult/cycle/evidence.js";
import { PLAN_SECTIONS } from "../consult/cycle/messages.js";
import { describeRecord } from "../consult/cycle/report.js";
import { allowedProject } from "../workspace/finder.js";
import { defineServerTool, shared, type ToolContext, type ToolResult } from "./tool.js";

const TAIL_BYTES = 3000;
const PLAN_LENGTH = 3000;

type Context = ToolContext<"cycles" | "checkpoints">;

function howToReply(cycle: Cycle): string {
  const { taskId, iteration } = cycle;
  return lines(
    "Reply in one code block: the line [C2C], then STATE, TASK_ID and ITERATION, then the sections, each as NAME: text.",
    `TASK_ID is ${taskId}. Keep a plan finite: the fewest actions that can be tested.`,
    `- PLAN, ITERATION ${iterationOf(cycle, "PLAN")}: ${PLAN_SECTIONS.join(", ")}`,
    isRecorded(cycle) &&
      `- DONE, ITERATION ${iteration}: SUMMARY. Only once you have read the diff, and the tests pass`,
    `- BLOCKED, ITERATION ${iteration}: REASON, NEEDS`,
  );
}

async function overview(
  cycle: Cycle,
  others: Cycle[],
  limit: number,
  offset: number,
  call: Context,
): Promise<ToolResult> {
  const { taskId, state, iteration, start, iterationStart, brief, plan, said } = cycle;
  const project = await call.reach(cycle.project);
  const records = call.cycles.executions.of(cycle.id).reverse();
  const [latest] = records;
  const diff = (since: string) => callTo("git_diff", { project: project.root, since });
  const head = [
    `Task ${taskId} is ${state}, at iteration ${iteration}. Pass project: ${JSON.stringify(project.root)} to the tools that read the code.`,
    `Goal: ${cycle.goal}`,
    brief && `The agent's handoff: ${brief.text}`,
    said && `The agent's latest report: ${said}`,
    brief && plan && lines("The latest plan:", indented(clip(plan, PLAN_LENGTH))),
    iteration > 0 && hint`The diff of the whole task: ${diff(start)}`,
    iterationStart !== start && hint`Of this iteration: ${diff(iterationStart)}`,
    latest && !hasEnded(cycle) && (await changesSince(latest, project, call.checkpoints)),
  ];
  const tail =
    latest && offset === 0 && endThatFits(call.cycles.executions.get(latest.id).output, TAIL_BYTES).trimEnd();
  const next = (offset: number) => callTo("executions", { task_id: taskId, offset });
  const page = list({ items: records, line: describeRecord, offset, limit, unit: "record", next });
  const otherLines = others.slice(0, 5).map((other) => `${other.taskId} ${other.state}: ${firstLine(other.goal)}`);
  const body = sections(
    head,
    latest ? ["Records, newest first:", page] : "No records.",
    tail && [
      hint`The end of the output of ${latest.id}. All of it: ${callTo("executions", { id: latest.id })}`,
      indented(tail),
    ],
    !hasEnded(cycle) && howToReply(cycle),
    others.length > 0 && ["Other tasks:", ...otherLines],
  );
  return { facts: { status: state }, body };
}

async function outputOf(id: string, offset: number | "end", call: Context): Promise<ToolResult> {
  const { record, output } = call.cycles.executions.get(id);
  await call.reach(call.cycles.store.get(record.runId).project);
  const next = (offset: number) => callTo("executions", { id: record.id, offset });
  return {
    body: sections(describeRecord(record), output.trim() ? text({ text: output, offset, next }) : "No output."),
  };
}

export const executions = defineServerTool({
  name: "executions",
  description:
    "Read a task that a coding agent runs with you as its planner and reviewer: its goal, project and diff, how to reply, and its recorded test runs, each marked as run by Trestle or self-reported. With id, one record's output. It runs nothing.",
  profiles: ["review"],
  uses: ["cycles", "checkpoints"],
  effect: "read",
  needs: "nothing",
  input: z.object({
    task_id: shared.text.optional().describe("From the [C2C] message; the latest task by default"),
    id: shared.text.optional().describe("A record; its end, unless offset is given"),
    limit: z.int().min(1).max(50).optional().describe("Records to list. Default 5"),
    offset: shared.offset,
    project: shared.text.optional().describe("Only this project's tasks"),
  }),
  run({ task_id, id, limit = 5, offset, project }, call) {
    const wanted = project && allowedProject(call.roots, project);
    if (id) return outputOf(id, offset ?? "end", call);
    const all = task_id ? call.cycles.store.ofTask(task_id) : call.cycles.store.latest(200);
    const [cycle, ...others] = all.filter(
      ({ project }) => call.mayReach(project) && isInside(project, wanted ?? project),
    );
    if (cycle) return overview(cycle, task_id ? [] : others, limit, offset ?? 0, call);
    if (!task_id) return { body: "No task has been started, so there are no records." };
    throw new TrestleError("not_found", `There is no task ${clip(task_id, 40)}.`, "Leave out task_id for the latest.");
  },
});
