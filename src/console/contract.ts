// What the page may ask of the server, and what it gets. Both sides are checked against this, so it imports neither.

import * as z from "zod";
import type { ShownDiff } from "../base/shown-diff.js";

const id = z.string().min(1).max(200);
const project = z.string().min(1);
const digest = z.string();
const nothing = z.object({});

export const INPUTS = {
  overview: z.object({ after: z.string().optional() }),
  approval: z.object({ id }),
  answer: z.object({
    id,
    decision: z.enum(["approved", "always", "denied"]),
    prefix: z.string().optional(),
    reason: z.string().optional(),
  }),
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
  consultations: z.object({ project: project.optional() }),
  consultation: z.object({ id }),
  answerConsultation: z.object({ id, text: z.string() }),
  usage: nothing,
  health: nothing,
  permissions: nothing,
  setMode: z.object({ mode: z.enum(["normal", "auto"]) }),
  forget: z.object({ id }),
  revoke: z.object({ id }),
  pair: z.object({ scope: z.enum(["read", "write"]) }),
  signOut: nothing,
};

export interface Outputs {
  /** With `after`, it comes once the revision is another, or after some seconds. */
  overview: Overview;
  approval: { detail: string; diff?: ShownDiff; prefixes: string[] };
  answer: Done;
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
  consultations: ConsultationSummary[];
  consultation: ConsultationDetail;
  answerConsultation: Done;
  usage: { days: UsageDay[]; allowance: string };
  health: { name: string; state: "ok" | "warn" | "broken"; detail: string; fix?: string }[];
  permissions: Permissions;
  setMode: Done;
  forget: Done;
  revoke: Done;
  pair: { code: string; expiresAt: number };
  signOut: Done;
}

export type CallName = keyof typeof INPUTS;
export type Input<Name extends CallName> = z.infer<(typeof INPUTS)[Name]>;
export type Handlers = {
  [Name in CallName]: (input: Input<Name>, signal: AbortSignal) => Outputs[Name] | Promise<Outputs[Name]>;
};

export interface Done {
  message: string;
}

/** What a button would do now. It is refused once `digest` is out of date. Null means that `known` still is current. */
interface Review {
  digest: string;
  effect: string;
  diff?: ShownDiff;
}

export interface Overview {
  revision: string;
  approvals: WaitingApproval[];
  activeJobs: number;
  waitingConsultations: number;
  /** The last used first. */
  projects: string[];
  home: string;
}

export interface WaitingApproval {
  id: string;
  project: string;
  channel: string;
  tool: string;
  action: string;
  reason: string;
  canRemember: boolean;
  expiresAt: number;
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

export interface ConsultationSummary {
  id: string;
  project: string;
  title: string;
  state: string;
  verdict?: string;
  takesAnswer: boolean;
  createdAt: number;
}

export interface ConsultationDetail extends ConsultationSummary {
  /** The conversation that the prompt is for, in words. */
  destination: string;
  /** Missing until the owner has authorized it. */
  prompt?: string;
  checks?: string;
  summary?: string;
  findings: (Checked & { severity: string; claim: string; evidence: string; recommendation: string })[];
  /** What else did not pass. */
  doubts: Checked[];
  lists: { title: string; items: string[] }[];
  rawAnswer?: string;
}

interface Checked {
  subject: string;
  status: "pass" | "pending" | "fail";
  reason: string;
}

interface UsageDay {
  /** Local, as 2026-01-31. */
  day: string;
  tokens: { model: string; tokens: number }[];
  callsWithoutCodex: number;
}

export interface Permissions {
  mode: "normal" | "auto";
  remembered: { id: string; project: string; action: string }[];
  grants: { id: string; client: string; origin: string; allows: string; usedAt: number }[];
  publicUrls: string[];
}
