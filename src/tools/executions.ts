// ChatGPT reads a cycle's test runs.

import * as z from "zod";
import { callTo, hint, list, sections, text } from "../base/body.js";
import { endThatFits } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { clip, firstLine, indented } from "../base/wording.js";
import { describeStanding } from "../consult/cycle/evidence.js";
import { describeRecord } from "./cycle-report.js";
import { forChat, project, reaches } from "./inbox-call.js";
import { defineServerTool, shared } from "./tool.js";

const TAIL_BYTES = 3000;

export const executions = defineServerTool({
  name: "executions",
  description:
    "Read the test runs of a task that you plan and review, each marked as run by Trestle or self-reported: those of task_id, else of the latest task. With id, one record's output. It runs nothing.",
  profiles: ["review"],
  uses: ["cycles"],
  effect: "read",
  needs: "nothing",
  input: z.object({
    task_id: shared.text.optional(),
    id: shared.text.optional(),
    limit: z.int().min(1).optional(),
    offset: shared.offset,
    project,
  }),
  async run({ task_id, id, limit = 5, offset, project: folder }, call) {
    const { store, executions, evidence } = call.cycles;
    const isReached = reaches(call, folder);
    if (id) {
      const { record, output } = executions.get(id);
      await call.reach(store.get(record.runId).project);
      const next = (offset: number) => callTo("executions", { id: record.id, offset });
      const page = output.trim() ? text({ text: output, offset: offset ?? "end", next }) : "No output is kept.";
      return { body: sections(describeRecord(record), page) };
    }
    const [cycle, ...others] = (task_id ? store.ofTask(task_id) : store.latest(200)).filter(isReached);
    if (!cycle && !task_id) return { body: "No task has been started, so there are no records." };
    if (!cycle)
      throw new TrestleError(
        "not_found",
        `There is no task ${clip(task_id ?? "", 40)}.`,
        "Leave out task_id for the latest.",
      );

    const project = await call.reach(cycle.project);
    const { taskId, state, iteration, start, iterationStart } = await call.cycles.waitFor(project, cycle.id, 0);
    const records = executions.of(cycle.id).reverse();
    const [latest] = records;
    const diff = (since: string) =>
      callTo("git_diff", { ...(call.profile === "review" && { project: project.root }), since });
    const tail = latest && !offset && endThatFits(executions.get(latest.id).output, TAIL_BYTES).trimEnd();
    const next = (offset: number) => callTo("executions", { task_id: taskId, offset });
    const standings = evidence.standings(project, cycle, await evidence.tree(project));
    const body = sections(
      [
        `Task ${taskId} is ${state}, at iteration ${iteration}: ${cycle.goal}`,
        cycle.isWaiting && hint`Its request: ${callTo("consult_question", { run_id: cycle.id })}`,
        iteration > 0 && hint`The diff of the whole task: ${diff(start)}`,
        iterationStart !== start && hint`Of this iteration: ${diff(iterationStart)}`,
      ],
      standings.length > 0 && ["Checks:", ...standings.map(describeStanding)],
      latest
        ? [
            "Records, newest first:",
            list({ items: records, line: describeRecord, offset, limit, unit: "record", next }),
          ]
        : "No records.",
      tail && [
        hint`The end of the output of ${latest.id}. All of it: ${callTo("executions", { id: latest.id })}`,
        indented(tail),
      ],
      !task_id &&
        others.length > 0 && [
          "Other tasks:",
          list({
            items: others,
            line: (each) => `${each.taskId} ${each.state}: ${firstLine(each.goal)}`,
            limit: 5,
            next: () => "The newest come first.",
          }),
        ],
    );
    return { facts: { status: state }, body };
  },
});

export const executionsInChat = forChat(executions, "Read an agent's test runs.");
