import * as z from "zod";
import { callTo, hint, list } from "../base/body.js";
import { count, lines } from "../base/wording.js";
import { changesNothing } from "../edit/rollback.js";
import { describeGoal, describeNoChange, describeRollback, restoredAndRemoved } from "../edit/rollback-text.js";
import { diffForOwner } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import { entryLine, timeline } from "../history/timeline.js";
import { rollBack } from "../owner/actions.js";
import { defineTool, shared } from "./tool.js";

const MOST_LISTED = 40;

export const checkpoint = defineTool({
  name: "checkpoint",
  description: "Save the whole project as a point to roll back to. Every change is saved as a step without this.",
  profiles: ["chat"],
  uses: ["checkpoints", "jobSteps"],
  effect: "additive",
  input: z.object({ note: z.string().optional() }),
  async run({ note }, { project, checkpoints, jobSteps }) {
    await jobSteps.recover(project);
    const { id, fileCount, unsaved } = await checkpoints.take(project, note?.trim());
    const skipped = unsaved.length > 0 ? ` Too large or unreadable, so not saved: ${listPaths(unsaved, 10)}.` : "";
    return { facts: { checkpoint_id: id }, body: `Saved ${count(fileCount, "file")}.${skipped}` };
  },
});

export const checkpointsTool = defineTool({
  name: "checkpoints",
  description: "List the project's steps and checkpoints, newest first: who changed which files.",
  profiles: ["chat"],
  uses: ["checkpoints", "jobSteps", "steps"],
  effect: "read",
  input: z.object({ offset: shared.offset }),
  async run({ offset = 0 }, call) {
    const { project, jobSteps, steps } = call;
    await jobSteps.recover(project);
    const all = timeline(call, project.root, project.session);
    const page = list({ items: all, offset, limit: MOST_LISTED, line: (entry) => entryLine(entry, steps) });
    return { body: all.length > 0 ? page : "No checkpoints yet." };
  },
});

export const rollback = defineTool({
  name: "rollback",
  description:
    "Undo, once the owner approves. By default it takes back this session's steps since its latest checkpoint, and keeps everyone else's work. It is a step itself, so it can be undone.",
  profiles: ["chat"],
  uses: ["rollbacks", "jobSteps", "audit"],
  effect: "destructive",
  input: z.object({
    id: shared.text.optional().describe("Return to this checkpoint, or to just before this step"),
    step: shared.text.optional().describe("Take back only this step; later ones stay"),
    files: shared.list.optional().describe("Only these paths or globs"),
  }),
  async approval(request, { project, rollbacks, jobSteps }) {
    await jobSteps.waitForWriters(project);
    const plan = await rollbacks.plan(project, request);
    if (changesNothing(plan)) return undefined;
    const [restored, removed] = restoredAndRemoved(plan);
    const { diff, remark } = await diffForOwner(rollbacks.diff(project, plan, "back"));
    return {
      action: `Roll back ${describeGoal(plan.goal)}: restore ${count(restored.length, "file")}, remove ${removed.length}`,
      reason: "every rollback does. What it replaces is saved first",
      detail: lines(describeRollback({ plan }, Number.POSITIVE_INFINITY), remark),
      diff,
      content: plan.digest,
    };
  },
  async run(request, call) {
    const done = await rollBack(call, call.project, request, call.channel, call.approved ?? "nothing");
    const { plan, undo } = done;
    const details = describeRollback(done, MOST_LISTED);
    if (!undo) return { body: lines(describeNoChange(plan.goal), details) };
    return {
      facts: { step_id: undo.stepId, checkpoint_id: undo.checkpointId },
      body: [
        `Rolled back ${describeGoal(plan.goal)}.`,
        details,
        hint`To undo this: ${callTo("rollback", { step: undo.stepId })}`,
      ],
    };
  },
});
