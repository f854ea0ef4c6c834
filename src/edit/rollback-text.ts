import { firstLine, lines, listSome } from "../base/wording.js";
import { listPaths } from "../git/git.js";
import type { Goal, Rollback, RollbackPlan } from "./rollback.js";

const INDEX_LEFT_BECAUSE = {
  "head-moved": "HEAD has moved. Commits stay, so the restored files show as changes",
  "operation-changed": "a merge, rebase or the like has begun or ended",
  "objects-gone": "git has since dropped what was staged",
};

export function restoredAndRemoved({ changes }: RollbackPlan): [restored: string[], removed: string[]] {
  const paths = (exists: boolean) => changes.filter(({ after }) => Boolean(after) === exists).map(({ path }) => path);
  return [paths(true), paths(false)];
}

/** It follows "Roll back". */
export function describeGoal(goal: Goal): string {
  if ("moment" in goal) return `to ${goal.moment.id} (${goal.moment.note})`;
  return listSome(
    goal.steps.map(({ id, label }) => `${id} (${label})`),
    5,
  );
}

export function describeNoChange(goal: Goal): string {
  if ("moment" in goal) return `The files are already as they were at ${goal.moment.id}.`;
  if (goal.steps.length > 0) return `Nothing is left to take back of ${describeGoal(goal)}.`;
  return `This session has no step to take back${goal.since ? ` since ${goal.since.id}. To return all files to that, give it as id` : ""}.`;
}

/** What a rollback has done or, if it has no `undo`, would do. */
export function describeRollback({ plan, undo, refusals }: Partial<Rollback> & Pick<Rollback, "plan">, most: number) {
  const { goal, kept, changedAgain, inUse, notSaved, uncertain } = plan;
  const [restored, removed] = restoredAndRemoved(plan);
  const indexes = plan.indexes.map(({ place, outcome }) => {
    const index = `The git index${place === "." ? "" : ` of ${place}`}`;
    const refusal = refusals?.get(place);
    if (refusal) return `${index} is not restored: ${firstLine(refusal, 300)} Fix that, then roll back to it again.`;
    if (outcome === "differs") return `${index} ${undo ? "is" : "will be"} restored.`;
    return outcome !== "same" && `${index} is left alone, because ${INDEX_LEFT_BECAUSE[outcome]}.`;
  });
  const leftOut = "steps" in goal ? goal.leftOut : [];
  const isAll = uncertain.length === plan.changes.length;
  return lines(
    restored.length && `${undo ? "Restored" : "To restore"} (${restored.length}): ${listPaths(restored, most)}`,
    removed.length && `${undo ? "Removed" : "To remove"} (${removed.length}): ${listPaths(removed, most)}`,
    uncertain.length &&
      `Changed while a command ran, so a save by someone else in that time is taken back too: ${isAll ? "all of these" : listPaths(uncertain, most)}`,
    kept.length && `Kept, as someone else's work: ${listPaths(kept, 10)}`,
    changedAgain.length &&
      `Left alone, as ignored files that have changed again since: ${listPaths(changedAgain, 10)}. To get one as it was, give the step as id and name it in files.`,
    inUse.length &&
      `Left alone, as a running program has them open for writing: ${listPaths(inUse, 10)}. To restore them, stop it and roll back by the same id.`,
    notSaved.length && `Left alone, as too large, rebuildable or otherwise not saved: ${listPaths(notSaved, 10)}`,
    leftOut.length &&
      `Left out, as it ran so long that its changes may be anyone's: ${describeGoal({ steps: leftOut, leftOut: [] })}. Name the step to take it back.`,
    ...indexes,
  );
}
