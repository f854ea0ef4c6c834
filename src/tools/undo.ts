import * as z from "zod";
import { callTo, hint, list } from "../base/body.js";
import { filterPaced } from "../base/pacing.js";
import { count, lines } from "../base/wording.js";
import { changesNothing, type RollbackPlan, type RollbackRequest } from "../edit/rollback.js";
import { describeGoal, describeNoChange, describeRollback, restoredAndRemoved } from "../edit/rollback-text.js";
import { diffForOwner } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import { isOwnWork } from "../history/own-work.js";
import { entryLine, timeline } from "../history/timeline.js";
import { rollBack } from "./owner-actions.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const MOST_LISTED = 40;

export const checkpoint = defineTool({
  name: "checkpoint",
  description: "Save the project for rollback. Each change is saved anyway.",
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
  description: "List steps and checkpoints: who changed what.",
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

const ROLLBACK_USES = ["rollbacks", "jobSteps", "steps", "approvals", "settings", "sandbox", "audit"] as const;
type RollbackCall = ProjectContext<(typeof ROLLBACK_USES)[number]>;

async function reasonToAsk(plan: RollbackPlan, { project, steps, approvals, settings, sandbox }: RollbackCall) {
  if (changesNothing(plan)) return undefined;
  const { files } = project;
  const paths = plan.changes.map(({ path }) => path);
  const guarded = await filterPaced(paths, (path) => files.isGuarded(path) || files.isPrivate(path));
  if (guarded.length > 0) return `it writes protected files (${listPaths(guarded, 5)})`;
  if (!isOwnWork(steps, project, plan)) return "it may take back work that is not this session's";
  if (plan.indexes.some(({ outcome }) => outcome === "differs")) return "it changes what is staged";
  if (settings.approvals.edits) return "approvals.edits is on";
  if (approvals.mode === "normal") return "every rollback asks in mode normal";
  return (await sandbox.state()).enforced ? undefined : "mode auto needs a working sandbox";
}

/** The digest of the plan that may run without an approval. The project may have changed since it was judged. */
async function unasked(request: RollbackRequest, call: RollbackCall): Promise<string> {
  const plan = await call.rollbacks.plan(call.project, request);
  return (await reasonToAsk(plan, call)) ? "nothing" : plan.digest;
}

export const rollback = defineTool({
  name: "rollback",
  description:
    "Undo, by default this session's steps since its latest checkpoint. Keeps others' work. Can be undone too.",
  profiles: ["chat"],
  uses: ROLLBACK_USES,
  effect: "destructive",
  input: z.object({
    id: shared.text.optional().describe("Return to this checkpoint, or to just before this step"),
    step: shared.text.optional().describe("Undo only this step"),
    files: shared.list.optional().describe("Only these paths or globs"),
  }),
  async approval(request, call) {
    const { project, rollbacks, jobSteps } = call;
    await jobSteps.waitForWriters(project);
    const plan = await rollbacks.plan(project, request);
    const reason = await reasonToAsk(plan, call);
    if (!reason) return undefined;
    const [restored, removed] = restoredAndRemoved(plan);
    return {
      action: `Roll back ${describeGoal(plan.goal)}: restore ${count(restored.length, "file")}, remove ${removed.length}`,
      reason: `${reason}. What it replaces is saved first`,
      risks: [[...restored, ...removed].some((path) => project.files.isGuarded(path)) ? "protected" : "edits"],
      detail: describeRollback({ plan }, Number.POSITIVE_INFINITY),
      async loadDiff() {
        const { diff, remark = "" } = await diffForOwner(rollbacks.diff(project, plan, "back"));
        return diff ?? { summary: [remark], files: [] };
      },
      content: plan.digest,
    };
  },
  async run(request, call) {
    const done = await rollBack(
      call,
      call.project,
      request,
      call.channel,
      call.approved ?? (await unasked(request, call)),
    );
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
