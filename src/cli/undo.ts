import type { Command } from "commander";
import { lines } from "../base/wording.js";
import { visible } from "../policy/display.js";
import { checkpointLine, describeRollback, NOT_COVERED } from "../tools/undo.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

export function undoCommands(program: Command): void {
  program
    .command("checkpoints")
    .description("list the current folder's checkpoints, newest first")
    .option(...JSON_FLAG)
    .action((_options, command) =>
      inCurrentFolder(command, async ({ projects, checkpoints }, folder) => {
        const all = checkpoints.list(await projects.open(folder));
        const asJson = all.map(({ id, note, createdAt }) => ({
          id,
          note,
          created_at: new Date(createdAt).toISOString(),
        }));
        report(command, asJson, lines(...all.map(checkpointLine).map(visible)) || `${folder} has no checkpoints.`);
      }),
    );
  program
    .command("rollback")
    .description("bring the current folder back to a checkpoint, the latest by default; the present is saved first")
    .argument("[id]")
    .option("--dry-run", "only say what it would do")
    .option(...JSON_FLAG)
    .action(rollback);
}

function rollback(id: string | undefined, { dryRun }: { dryRun?: boolean }, command: Command) {
  return inCurrentFolder(command, async ({ projects, rollbacks, audit }, folder) => {
    const time = Date.now();
    const project = await projects.open(folder);
    const { plan, undo } = dryRun
      ? { plan: await rollbacks.plan(project, id), undo: undefined }
      : await rollbacks.apply(project, id);
    if (undo) {
      audit.record({
        time,
        kind: "call",
        door: "cli",
        tool: "rollback",
        project: folder,
        outcome: "ok",
        durationMs: Date.now() - time,
      });
    }
    const opening = dryRun
      ? "Nothing is changed. This is what it would do, going back to"
      : undo
        ? "Rolled back to"
        : "Already as it was at";
    const text = lines(
      `${opening} ${checkpointLine(plan.target)}`,
      describeRollback(plan, Number.POSITIVE_INFINITY),
      NOT_COVERED,
      undo && `To undo this: trestle rollback ${undo.id}`,
    );
    const restored = plan.restore.map(({ path }) => path);
    report(
      command,
      { id: plan.target.id, undo_id: undo?.id, restored, removed: plan.remove },
      text.split("\n").map(visible).join("\n"),
    );
  });
}
