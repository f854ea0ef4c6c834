// Decides whose each change is that turned up while a job ran.

import { join } from "node:path";
import { forEachPaced } from "../base/pacing.js";
import { entryAt } from "../base/paths.js";
import type { Activity } from "../jobs/activity.js";
import type { StepChange } from "./steps.js";
import { type Change, idOf, netChanges, type Version } from "./version.js";

/** What the job knows of its own writes. */
export interface Evidence {
  /** Whether a command of the job's may have written at that time. It is unknown for a file that has gone or was moved. */
  wasRunning(changedAt: number | undefined): boolean;
  /** Files as the job is known to have left them. */
  written?: ReadonlyMap<string, Version | undefined>;
  /** Something has worked for the job that its `Activity` does not follow. */
  hasUnseenWriter?: boolean;
}

interface Clues extends Evidence {
  root: string;
  /** When the snapshot was taken that the changes start from. */
  since: number;
  /** What the project's other steps have changed since, by path. */
  others: ReadonlyMap<string, StepChange[]>;
  /** What the steps of an enclosing or a nested project have changed since. */
  elsewhere: readonly Change[];
  activity?: Activity;
  /** Whether the file is one that the sandbox takes away from the job, which made it. */
  isSetAside(path: string): boolean;
}

/** Follows each file from version to version. What no other step explains is the job's, or someone else's. */
export async function attribute(changes: readonly Change[], clues: Clues) {
  const [own, outside]: [Change[], Change[]] = [[], []];
  const elsewhere = new Map(netChanges(clues.elsewhere).map((change) => [change.path, change]));
  await forEachPaced(changes, ({ path, before, after }) => {
    let version = before;
    const advance = (next: Version | undefined, list?: Change[], uncertain?: boolean) => {
      if (next !== version) list?.push({ path, before: version, after: next, uncertain });
      version = next;
    };
    const unexplained = (next: Version | undefined, mayBeOwn: boolean) =>
      mayBeOwn ? advance(next, own, true) : advance(next, outside);
    const others = clues.others.get(path) ?? [];
    for (const other of others) {
      // A step that began before the snapshot may start from an older version.
      if (other.step.startedAt >= clues.since) unexplained(other.before, clues.wasRunning(undefined));
      advance(other.after);
    }
    if (clues.written?.has(path) && others.length === 0) advance(clues.written.get(path), own);
    const edit = elsewhere.get(path);
    const isEdit = edit !== undefined && edit.before === version && edit.after === after;
    unexplained(after, !isEdit && mayBeOwn({ path, before: version, after }, clues));
  });
  return { own, outside };
}

function mayBeOwn({ path, before, after }: Change, { root, since, activity, ...evidence }: Clues): boolean {
  if (!after && evidence.isSetAside(path)) return true;
  const stats = after ? entryAt(join(root, path)) : undefined;
  // A file in a folder that was moved keeps its old times.
  const isRecent = (time: number) => time > since - 20;
  if (!after || !stats || !isRecent(stats.ctimeMs)) return evidence.wasRunning(undefined);
  // Renaming, emptying or touching a file takes no write that is counted.
  const hasNewBytes = stats.isFile() && stats.size > 0 && isRecent(stats.mtimeMs) && idOf(after) !== idOf(before ?? "");
  const isTraceable = hasNewBytes && stats.mtimeMs <= stats.ctimeMs && !evidence.hasUnseenWriter;
  return evidence.wasRunning(stats.ctimeMs) && !(isTraceable && activity?.wasQuiet(stats.mtimeMs, stats.ctimeMs));
}
