import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { upwards } from "../base/paths.js";
import { visible, visibleLines } from "../base/visible.js";
import { lines } from "../base/wording.js";
import { changesNothing } from "../edit/rollback.js";
import type { Services } from "../tools/services.js";
import { checkpointLine, describeRollback, NOT_COVERED } from "../tools/undo.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

export function undoCommands(program: Command): void {
  program
    .command("checkpoints")
    .description("list the current folder's checkpoints, newest first")
    .option(...JSON_FLAG)
    .action((_options, command) =>
      inCurrentFolder(command, async (services, folder) => {
        const all = services.checkpoints.list(await services.projects.open(folder));
        const asJson = all.map(({ id, note, createdAt }) => ({
          id,
          note,
          created_at: new Date(createdAt).toISOString(),
        }));
        const none = () => lines(`${folder} has no checkpoints.`, elsewhere(services, folder));
        report(command, asJson, all.map(checkpointLine).map(visible).join("\n") || none());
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

/** A subfolder is a project of its own, so its owner may well be looking in the wrong place. */
function elsewhere({ checkpoints }: Services, folder: string): string | undefined {
  const holder = upwards(folder).find((root) => checkpoints.list({ root }).length > 0);
  return holder && holder !== folder ? `${holder} has some: run this there.` : undefined;
}

function rollback(id: string | undefined, { dryRun }: { dryRun?: boolean }, command: Command) {
  return inCurrentFolder(command, async (services, folder) => {
    const { projects, rollbacks, audit } = services;
    const hint = elsewhere(services, folder);
    if (hint) throw new TrestleError("not_found", `${folder} has no checkpoints.`, hint);
    const project = await projects.open(folder);
    const done = dryRun ? undefined : await rollbacks.apply(project, id);
    const plan = done?.plan ?? (await rollbacks.plan(project, id));
    const undo = done?.undo;
    if (undo) audit.decided("cli", "rollback", "ok", folder);
    const opening = changesNothing(plan) ? "Already as it was at" : undo ? "Rolled back to" : "Would roll back to";
    const text = lines(
      `${opening} ${checkpointLine(plan.target)}`,
      describeRollback(done ?? { plan }, Number.POSITIVE_INFINITY),
      NOT_COVERED,
      undo && `To undo this: trestle rollback ${undo.id}`,
    );
    const restored = plan.restore.map(({ path }) => path);
    const asJson = { id: plan.target.id, undo_id: undo?.id, restored, removed: plan.remove };
    report(command, asJson, visibleLines(text));
    if (done?.refusals.size) process.exitCode = 1;
  });
}
