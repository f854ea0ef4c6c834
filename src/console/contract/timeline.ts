import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";
import { type Done, digest, id, project, type Review } from "./common.js";
import type { WorktreeState } from "./jobs.js";

const filter = z.object({
  project: project.optional(),
  show: z.enum(["all", "changes", "jobs", "failures", "decisions", "checkpoints"]).catch("all"),
  group: id.optional(),
  search: z.string().max(500).optional(),
});
export type TimelineFilter = z.infer<typeof filter>;

export const TIMELINE_INPUTS = {
  timelineSize: filter,
  timeline: filter.extend({ latest: z.int(), offset: z.int().min(0), limit: z.int().min(1).max(200) }),
  step: z.object({ project, id, path: z.string().optional() }),
  checkpoint: z.object({ project, id, known: digest.optional() }),
  rollBack: z.object({ project, id, digest }),
  undoFiles: z.object({ project, id, files: z.array(z.string().min(1)).min(1) }),
};

export interface TimelineOutputs {
  /** How many rows match, and the number of the newest. */
  timelineSize: { total: number; latest: number };
  /** Newest first, counted from the row `latest`, so that new rows move none of them. */
  timeline: TimelineRow[];
  /** What a step changed. With `path` it is that file alone, with lines that the whole leaves out. */
  step: { files: ChangedFile[]; withheld: number };
  /** What undoing a step, or returning to a checkpoint, would do now. Only a checkpoint has a `diff`. */
  checkpoint: (Review & { changesNothing: boolean; holdsWorktree: boolean }) | null;
  rollBack: RolledBack;
  undoFiles: RolledBack;
}

export type RolledBack = Done & { undo?: z.infer<typeof TIMELINE_INPUTS.rollBack> };

export interface TimelineRow {
  seq: number;
  time: number;
  /** An `event` is a job, step or checkpoint with no call on record: that still runs, or its process was killed. */
  kind: "call" | "codex" | "decision" | "event";
  /** Empty for an event. */
  channel: string;
  client: string | null;
  session: string | null;
  /** The same for the rows of one conversation, or of one job outside any. */
  group: string;
  tool: string;
  project: string | null;
  subject: string | null;
  cause: string | null;
  outcome: string;
  durationMs: number;
  /** The id of the job, step or checkpoint that the row stands for. */
  made: string | null;
  jobId: string | null;
  checkpointId: string | null;
  approvalId: string | null;
  /** The steps in which it changed the project, while the history keeps them. */
  steps: { id: string; files: number }[];
  worktree?: WorktreeState;
}

export interface ChangedFile {
  /** Two for a renamed file, the new one first. */
  paths: string[];
  /** Such as "M a.txt +1 -1". */
  summary: string;
  lines?: ShownDiff["files"][number];
  /** Its lines are left out here, and come when the file is asked for by its path. */
  isLeftOut: boolean;
}
