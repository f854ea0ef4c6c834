// What the page may ask of the server, and what it gets. Both sides are checked against this, so it imports neither.

import * as z from "zod";
import type { ShownDiff } from "../base/shown-diff.js";
import { APPROVAL_INPUTS, type ApprovalOutputs, type WaitingApproval } from "./contract/approvals.js";
import { type Done, digest, id, nothing, project, type Review } from "./contract/common.js";
import { CONNECTION_INPUTS, type ConnectionOutputs } from "./contract/connections.js";
import { CONSULTATION_INPUTS, type ConsultationOutputs } from "./contract/consultations.js";

export type * from "./contract/approvals.js";
export type * from "./contract/common.js";
export type * from "./contract/connections.js";
export type * from "./contract/consultations.js";

export const INPUTS = {
  ...APPROVAL_INPUTS,
  ...CONNECTION_INPUTS,
  ...CONSULTATION_INPUTS,
  overview: z.object({ after: z.string().optional() }),
  activity: z.object({ project: project.optional(), before: z.int().optional() }),
  jobs: z.object({ project: project.optional() }),
  job: z.object({ id }),
  cancelJob: z.object({ id }),
  worktree: z.object({ id, known: digest.optional() }),
  finishWorktree: z.object({ id, digest, action: z.enum(["apply", "discard"]) }),
  checkpoints: z.object({ project }),
  checkpoint: z.object({ project, id, known: digest.optional() }),
  rollBack: z.object({ project, id, digest }),
  plan: z.object({ project }),
  usage: nothing,
};

export interface Outputs extends ApprovalOutputs, ConnectionOutputs, ConsultationOutputs {
  /** With `after`, it comes once the revision is another, or after some seconds. */
  overview: Overview;
  activity: { entries: ActivityEntry[]; hasOlder: boolean };
  jobs: JobSummary[];
  job: JobDetail;
  cancelJob: Done;
  worktree: Review | null;
  finishWorktree: Done;
  checkpoints: { id: string; note: string; createdAt: number; isWorktree: boolean; author?: string }[];
  /** `diff` leads from the checkpoint to now. */
  checkpoint: (Review & { changesNothing: boolean }) | null;
  rollBack: Done & { undo?: Input<"rollBack"> };
  plan: { tasks: Task[]; files: { file: string; text: string }[] };
  usage: { days: UsageDay[]; allowance: string };
}

export type CallName = keyof typeof INPUTS;
export type Input<Name extends CallName> = z.infer<(typeof INPUTS)[Name]>;
export type Handlers = {
  [Name in CallName]: (input: Input<Name>, signal: AbortSignal) => Outputs[Name] | Promise<Outputs[Name]>;
};

export interface Overview {
  revision: string;
  approvals: WaitingApproval[];
  activeJobs: number;
  waitingConsultations: number;
  /** The last used first. */
  projects: string[];
  home: string;
}

export interface ActivityEntry {
  seq: number;
  time: number;
  kind: "call" | "codex" | "decision";
  channel: string;
  tool: string;
  project: string | null;
  outcome: string;
  durationMs: number;
}

export interface JobSummary {
  id: string;
  project: string;
  label: string;
  status: string;
  isActive: boolean;
  /** Its worktree is neither applied nor discarded. */
  hasWorktree: boolean;
  createdAt: number;
  endedAt: number | null;
}

interface JobDetail extends JobSummary {
  exitCode: number | null;
  approvalId: string | null;
  spent?: { model: string; requests: number; input: number; cached: number; output: number };
  settings: string;
  remarks: string;
  answer: string;
  commands: { command: string; outcome: string }[];
  checks: { command: string; outcome: string; output: string }[];
  diff?: ShownDiff;
  /** The end of its output, and how many bytes came before that. */
  output: { text: string; start: number };
}

export interface Task {
  state: "todo" | "in-progress" | "done" | "blocked";
  text: string;
  note?: string;
}

interface UsageDay {
  /** Local, as 2026-01-31. */
  day: string;
  tokens: { model: string; tokens: number }[];
  callsWithoutCodex: number;
}
