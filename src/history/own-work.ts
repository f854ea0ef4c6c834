import type { Moment } from "./checkpoints.js";
import type { Step, Steps } from "./steps.js";
import { byPath, type Change, treeEntry, type Version } from "./version.js";

/**
 * Whether a rollback takes back nothing but what `session` is known to have written. What changed while a command ran
 * is not known to be the command's, since the owner may have saved it.
 */
export function isOwnWork(
  steps: Steps,
  { root, session }: { root: string; session?: string },
  plan: { goal: { moment: Moment } | { steps: Step[] }; changes: Change[]; uncertain: string[] },
): boolean {
  const { goal, changes, uncertain } = plan;
  if (!session) return false;
  // Taking back steps merges around later changes, so it touches only what those steps wrote.
  if ("steps" in goal) return uncertain.length === 0 && goal.steps.every((step) => isOwn(step, session));
  const recorded = byPath(steps.changesAfter(root, goal.moment.position));
  return changes.every(({ path, before: present, after: wanted }) => {
    let version = wanted;
    for (const change of recorded.get(path) ?? []) {
      if (change.before !== version || change.uncertain || !isOwn(change.step, session)) return false;
      version = change.after;
    }
    return version === present;
  });
}

/**
 * The files whose `present` version is neither the one in `kept` nor one that the session is known to have made of that.
 * `isGitsOwn` counts what changed during the session's git actions as its work.
 */
export function othersWork(
  steps: Steps,
  { root, session }: { root: string; session?: string },
  present: ReadonlyMap<string, Version | undefined>,
  kept: ReadonlyMap<string, Version>,
  isGitsOwn = false,
): string[] {
  // A rollback can bring back anyone's work.
  const own = steps.list(root).filter((step) => session && isOwn(step, session) && step.kind !== "rollback");
  const recorded = byPath(own.reverse().flatMap((step) => steps.changesOf(step)));
  const entry = (version?: Version) => version && treeEntry(version);
  const isOwnVersion = (path: string) => {
    const known = new Set([kept.get(path)]);
    for (const { before, after, uncertain, step } of recorded.get(path) ?? []) {
      const isCertain = !uncertain || (isGitsOwn && step.kind === "commit");
      if (isCertain && known.has(entry(before))) known.add(entry(after));
    }
    return known.has(entry(present.get(path)));
  };
  return [...present.keys()].filter((path) => !isOwnVersion(path));
}

/** A step of kind `outside` carries the session of the job that ran beside it. */
function isOwn(step: Step, session: string): boolean {
  return step.session === session && step.kind !== "outside" && step.kind !== "saved";
}
