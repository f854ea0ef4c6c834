// ChatGPT's side of a review cycle: the task, where its diff is, and the records of its tests.

import * as z from "zod";
import { endThatFits, linesThatFit } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { isInside } from "../base/paths.js";
import { clip, count, firstLine, indented, lines, paragraphs } from "../base/wording.js";
import { type Cycle, hasEnded, isRecorded, iterationOf } from "../consult/cycle/cycle.js";
import { changesSince } from "../consult/cycle/evidence.js";
import { PLAN_SECTIONS } from "../consult/cycle/messages.js";
import { describeRecord } from "../consult/cycle/report.js";
import { allowedProject } from "../workspace/finder.js";
import { paged } from "./long-text.js";
import { callText, defineServerTool, shared, type ToolContext, type ToolResult } from "./tool.js";

const TAIL_BYTES = 3000;
const PLAN_LENGTH = 3000;

function reachableCycles(
  { cycles, roots, mayReach }: ToolContext<"cycles" | "checkpoints">,
  taskId?: string,
  folder?: string,
): Cycle[] {
  const wanted = folder && allowedProject(roots, folder);
  const all = taskId ? cycles.ledger.ofTask(taskId) : cycles.ledger.latest(200);
  return all.filter(({ project }) => mayReach(project) && isInside(project, wanted ?? project));
}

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
  call: ToolContext<"cycles" | "checkpoints">,
): Promise<ToolResult> {
  const { taskId, state, iteration, start, iterationStart, brief, plan, said } = cycle;
  const project = await call.reach(cycle.project);
  const records = call.cycles.executions.of(cycle.id).reverse();
  const [latest] = records;
  const diff = (since: string) => callText("git_diff", { project: project.root, since });
  const head = lines(
    `Task ${taskId} is ${state}, at iteration ${iteration}. Pass project: ${JSON.stringify(project.root)} to the tools that read the code.`,
    `Goal: ${cycle.goal}`,
    brief && `The agent's handoff: ${brief.text}`,
    said && `The agent's latest report: ${said}`,
    brief && plan && lines("The latest plan:", indented(clip(plan, PLAN_LENGTH))),
    iteration > 0 && `The diff of the whole task: ${diff(start)}`,
    iterationStart !== start && `Of this iteration: ${diff(iterationStart)}`,
    latest && !hasEnded(cycle) && (await changesSince(latest, project, call.checkpoints)),
  );
  const tail =
    latest && offset === 0 && endThatFits(call.cycles.executions.get(latest.id).output, TAIL_BYTES).trimEnd();
  const foot = paragraphs(
    tail &&
      lines(
        `The end of the output of ${latest.id}. All of it: ${callText("executions", { id: latest.id })}`,
        indented(tail),
      ),
    !hasEnded(cycle) && howToReply(cycle),
    others.length > 0 &&
      lines(
        "Other tasks:",
        ...others.slice(0, 5).map((other) => `${other.taskId} ${other.state}: ${firstLine(other.goal)}`),
      ),
  );
  const rows = records.slice(offset, offset + limit).map(describeRecord);
  const shown = Math.max(1, linesThatFit(rows, call.bytes - Buffer.byteLength(head + foot) - 200));
  const older = records.length - offset - shown;
  const list = lines(
    rows.length > 0 ? "Records, newest first:" : "No records.",
    ...rows.slice(0, shown),
    older > 0 &&
      `[${count(older, "older record")}. Continue: ${callText("executions", { task_id: taskId, offset: offset + shown })}]`,
  );
  return { facts: { status: state }, body: paragraphs(head, list, foot) };
}

async function outputOf(
  id: string,
  offset: number | undefined,
  call: ToolContext<"cycles" | "checkpoints">,
): Promise<ToolResult> {
  const { record, output } = call.cycles.executions.get(id);
  const { masker } = await call.reach(call.cycles.ledger.get(record.runId).project);
  const text = masker.mask(output);
  const head = describeRecord(record);
  const room = call.bytes - Buffer.byteLength(head) - 200;
  const callFor = (next: number) => callText("executions", { id: record.id, offset: next });
  if (offset !== undefined) return { body: paragraphs(head, paged(text, offset, room, callFor)) };
  const end = endThatFits(text, room);
  const earlier = end !== text && `[${count(text.length - end.length, "earlier character")}: ${callFor(0)}]`;
  return { body: paragraphs(head, lines(earlier, end.trimEnd() || "No output.")) };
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
    const [cycle, ...others] = reachableCycles(call, task_id, project);
    if (id) return outputOf(id, offset, call);
    if (cycle) return overview(cycle, task_id ? [] : others, limit, offset ?? 0, call);
    if (!task_id) return { body: "No task has been started, so there are no records." };
    throw new TrestleError("not_found", `There is no task ${clip(task_id, 40)}.`, "Leave out task_id for the latest.");
  },
});
