// What the project itself must show before an iteration is reported, or a task is done.

import { listPaths } from "../../git/git.js";
import type { Checkpoints } from "../../history/checkpoints.js";
import type { Project } from "../../policy/project.js";
import { type Cycle, isReported, outOfOrder } from "./cycle.js";
import { type Execution, isTest } from "./executions.js";

/** How the project differs from the one that a record was made of, if it does. */
export async function changesSince(record: Execution, project: Project, checkpoints: Checkpoints) {
  const { tree } = await checkpoints.snapshot(project);
  if (tree === record.tree) return undefined;
  // No checkpoint refers to a record's tree, so git may have pruned it.
  const diff = await checkpoints.diff(project, record.tree, tree, 0).catch(() => undefined);
  const paths = diff?.files.map(({ path }) => path) ?? [];
  return `The project has changed since ${record.id} was recorded${paths.length > 0 ? `: ${listPaths(paths, 10)}` : ""}.`;
}

export async function checkReport(cycle: Cycle, records: Execution[], project: Project, checkpoints: Checkpoints) {
  const latest = records.at(-1);
  const changes = latest && (await changesSince(latest, project, checkpoints));
  if (changes) throw outOfOrder(cycle, changes, "Record the tests again.");
}

/** `records` are those of the cycle's last iteration. */
export async function checkDone(cycle: Cycle, records: Execution[], project: Project, checkpoints: Checkpoints) {
  const refuse = (cause: string) => {
    const retry = isReported(cycle) ? "Set PLAN to fix that in a further iteration" : "Fix that and record again";
    return outOfOrder(cycle, `DONE is refused. ${cause}`, `${retry}, or set BLOCKED and tell the user.`);
  };
  const { files } = await checkpoints.diffSince(project, checkpoints.find(project, cycle.start), 0);
  if (files.length === 0) throw refuse("There is no diff: no file has changed since the cycle began.");
  const test = records.findLast(isTest);
  if (!test) throw refuse(`Iteration ${cycle.iteration} has no test record.`);
  if (!test.passed) throw refuse(`The latest test record, ${test.id}, did not pass: ${test.outcome}.`);
  const changes = await changesSince(test, project, checkpoints);
  if (changes) throw refuse(changes);
}
