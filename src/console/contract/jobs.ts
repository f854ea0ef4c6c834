import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";
import { type Done, digest, id, project, type Review } from "./common.js";

export const JOB_INPUTS = {
  jobs: z.object({ project: project.optional() }),
  job: z.object({ id }),
  jobStanding: z.object({ id }),
  output: z.object({ id, entry: z.int().optional(), offset: z.int().min(0).optional() }),
  cancelJob: z.object({ id }),
  worktree: z.object({ id, known: digest.optional() }),
  finishWorktree: z.object({ id, digest, action: z.enum(["apply", "discard"]) }),
};

export interface JobOutputs {
  jobs: { jobs: JobSummary[]; older: number };
  job: JobDetail;
  /** What can still change about a job that has ended. */
  jobStanding: { worktree?: { id: string; state: WorktreeState }; checks?: ChecksStanding };
  /** A part of the job's output, or of one entry's: from `offset` on, or else the end. The numbers count bytes. */
  output: { text: string; start: number; end: number; total: number; unfinished: string };
  cancelJob: Done;
  worktree: Review | null;
  finishWorktree: Done;
}

/** A worktree is `removed` if nothing says how it ended. */
export type WorktreeState = "pending" | "partly applied" | "applied" | "discarded" | "removed";

export type ChecksStanding =
  | { state: "current" | "unknown" | "discarded" }
  /** `changed` is empty if the files of that time are no longer kept. */
  | { state: "stale"; changed: string[] };

export interface JobSummary {
  id: string;
  kind: "command" | "codex";
  project: string;
  label: string;
  status: string;
  isActive: boolean;
  worktree?: WorktreeState;
  createdAt: number;
  endedAt: number | null;
}

export interface JobDetail extends JobSummary {
  exitCode: number | null;
  approvalId: string | null;
  checkpointId: string | null;
  resumesAt: number | null;
  spent?: { model: string; requests: number; input: number; cached: number; output: number };
  /** The whole command or task, if the label does not hold it. */
  request?: string;
  settings: string;
  remarks: string;
  /** What an earlier release told the model of a failure. */
  oldReport?: string;
  answer: string;
  rounds: Round[];
  /** The steps in which it changed a project, with those of others that changed it meanwhile. */
  steps: { id: string; project: string; isOwn: boolean }[];
  /** As the job reported it. It is sent only if no step holds it. */
  diff?: ShownDiff;
}

/** One of Codex's turns, and the checks after it. */
export interface Round {
  title: string;
  entries: Entry[];
}

export interface Entry {
  kind: "command" | "input" | "patch" | "tool" | "message" | "steering" | "check";
  text: string;
  /** Missing for what has none, such as a message. */
  outcome?: string;
  durationMs?: number;
  /** Its number for the call `output`. An earlier release kept no output, or a part of it as text. */
  output?: number | string;
}
