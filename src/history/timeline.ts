import { ago, clip, listSome } from "../base/wording.js";
import { shownPath } from "../git/git.js";
import type { Checkpoint, Checkpoints } from "./checkpoints.js";
import { OWNER, type Step, type Steps } from "./steps.js";
import { type Change, netChanges } from "./version.js";

export type Entry = { id: string; time: number; label: string } & (
  | { checkpoint: Checkpoint }
  /** `checkpointId` is the checkpoint that was taken for this step. It has no entry of its own. */
  | { step: Step; author: string; checkpointId?: string }
);

/** A project's steps and checkpoints, newest first, as the session `viewer` would tell them. */
export function timeline(services: { checkpoints: Checkpoints; steps: Steps }, root: string, viewer = OWNER): Entry[] {
  const checkpoints = new Map(services.checkpoints.list(root).map((each) => [each.id, each]));
  const steps = services.steps.list(root).map((step): Entry => {
    const checkpointId = step.checkpointId && checkpoints.delete(step.checkpointId) ? step.checkpointId : undefined;
    const label = step.label.replace(/^./, (first) => (step.kind === "command" ? first : first.toUpperCase()));
    const time = step.startedAt;
    return { id: step.id, time, label, step, author: authorOf(step, viewer), checkpointId };
  });
  const saved = [...checkpoints.values()].map((checkpoint) => {
    return { id: checkpoint.id, time: checkpoint.createdAt, label: checkpoint.note, checkpoint };
  });
  return [...steps, ...saved].sort((a, b) => b.time - a.time);
}

function authorOf({ kind, session }: Step, viewer: string): string {
  if (kind === "outside") return "someone else";
  if (session === OWNER) return "the owner";
  if (session === viewer) return "this session";
  if (session === "") return "a coding agent";
  return session.startsWith("cli-") ? "the terminal" : `chat ${session.slice(0, 4)}`;
}

export function entryLine(entry: Entry, steps: Steps): string {
  const start = `${entry.id} ${ago(entry.time)}`;
  if ("checkpoint" in entry) return `${start}: ${entry.label}`;
  const { step, author, checkpointId } = entry;
  // An edit's label names its files already.
  const files = step.kind === "edit" || step.kind === "plan" ? "" : listChanges(netChanges(steps.changesOf(step)), 4);
  const details = [files, step.lease && "still running", checkpointId && `from ${checkpointId}`].filter(Boolean);
  return `${start}, ${author}: ${entry.label}${details.length > 0 ? ` (${details.join("; ")})` : ""}`;
}

/** Such as "M a.txt, D b.txt and 3 more". */
export function listChanges(changes: readonly Change[], most: number): string {
  const named = changes.map(({ path, before, after }) => `${before ? (after ? "M" : "D") : "A"} ${shownPath(path)}`);
  return clip(listSome(named, most), 100 * most);
}
