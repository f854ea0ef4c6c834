import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { upwards } from "../base/paths.js";
import { visible, visibleLines } from "../base/visible.js";
import { lines } from "../base/wording.js";
import { changesNothing, type RollbackRequest } from "../edit/rollback.js";
import { describeGoal, describeNoChange, describeRollback, restoredAndRemoved } from "../edit/rollback-text.js";
import { OWNER, type Steps } from "../history/steps.js";
import { type Entry, entryLine, timeline } from "../history/timeline.js";
import { netChanges } from "../history/version.js";
import { rollBack } from "../tools/owner-actions.js";
import type { Services } from "../tools/services.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

export function undoCommands(program: Command): void {
  program
    .command("checkpoints")
    .description("list the current folder's steps and checkpoints, newest first")
    .option(...JSON_FLAG)
    .action(list);
  program
    .command("rollback")
    .description("undo the latest session's work in the current folder; what it replaces is saved first")
    .argument("[id]", "a checkpoint to return to, or a step to return to the start of")
    .option("--step <id>", "take back only this step; later ones stay")
    .option("--files <globs...>", "only these paths or globs")
    .option("--dry-run", "only say what it would do")
    .option(...JSON_FLAG)
    .action(rollback);
}

function list(_options: unknown, command: Command) {
  return inCurrentFolder(command, async (services, folder) => {
    const { projects, jobSteps, steps } = services;
    await jobSteps.recover(await projects.open(folder));
    const all = timeline(services, folder);
    const text = all.map((entry) => visible(entryLine(entry, steps))).join("\n");
    const json = all.map((entry) => asJson(entry, steps));
    report(command, json, text || lines(`${folder} has no checkpoints.`, elsewhere(services, folder)));
  });
}

function asJson(entry: Entry, steps: Steps) {
  const common = { id: entry.id, note: entry.label, created_at: new Date(entry.time).toISOString() };
  if ("checkpoint" in entry) return { ...common, kind: "checkpoint" };
  const { step, author, checkpointId } = entry;
  const files = netChanges(steps.changesOf(step)).map(({ path }) => path);
  return { ...common, kind: step.kind, author, checkpoint_id: checkpointId, job_id: step.jobId ?? undefined, files };
}

/** A subfolder is a project of its own, so its owner may well be looking in the wrong place. */
function elsewhere({ shadows }: Services, folder: string): string | undefined {
  const parent = upwards(folder).find((root) => root !== folder && shadows.has(root));
  return parent && `${parent} has some: run this there.`;
}

function rollback(id: string | undefined, options: RollbackRequest & { dryRun?: boolean }, command: Command) {
  return inCurrentFolder(command, async (services, folder) => {
    const { projects, rollbacks, jobSteps } = services;
    const project = await projects.open(folder, OWNER);
    await jobSteps.recover(project);
    if (timeline(services, folder).length === 0) {
      const next = elsewhere(services, folder) ?? "Trestle saves one whenever a model changes a file.";
      throw new TrestleError("not_found", `${folder} has no checkpoints.`, next);
    }
    const request = { id, step: options.step, files: options.files };
    const done = options.dryRun ? undefined : await rollBack(services, project, request, "cli");
    const plan = done?.plan ?? (await rollbacks.plan(project, request));
    const { goal } = plan;
    const undo = done?.undo;
    const text = lines(
      changesNothing(plan) ? describeNoChange(goal) : `${undo ? "Rolled" : "Would roll"} back ${describeGoal(goal)}.`,
      describeRollback(done ?? { plan }, Number.POSITIVE_INFINITY),
      undo && `To undo this: trestle rollback --step ${undo.stepId}`,
    );
    const [restored, removed] = restoredAndRemoved(plan);
    const target =
      "moment" in goal ? { id: goal.moment.id } : { id: goal.since?.id, steps: goal.steps.map((step) => step.id) };
    const json = { ...target, undo_id: undo?.checkpointId ?? undo?.stepId, step_id: undo?.stepId, restored, removed };
    report(command, json, visibleLines(text));
    if (done?.refusals.size) process.exitCode = 1;
  });
}
