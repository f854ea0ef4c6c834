// What the page may ask of the server, and what it gets. Both sides are checked against this, so it imports neither.

import * as z from "zod";

const id = z.string().min(1).max(200);
const project = z.string().min(1);
const nothing = z.object({});

export const INPUTS = {
  overview: z.object({ after: z.string().optional() }),
  approval: z.object({ id }),
  answer: z.object({ id, decision: z.enum(["approved", "always", "denied"]) }),
  activity: z.object({ project: project.optional(), before: z.int().optional() }),
  jobs: z.object({ project: project.optional() }),
  job: z.object({ id }),
  cancelJob: z.object({ id }),
  finishWorktree: z.object({ id, action: z.enum(["apply", "discard"]) }),
  checkpoints: z.object({ project }),
  checkpoint: z.object({ project, id }),
  rollBack: z.object({ project, id, digest: z.string().optional() }),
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
  approval: WaitingApproval & { state: string; detail: string; diff: string };
  answer: Done;
  activity: { entries: ActivityEntry[]; hasOlder: boolean };
  jobs: JobSummary[];
  job: JobDetail;
  cancelJob: Done;
  finishWorktree: Done;
  checkpoints: { id: string; note: string; createdAt: number; isWorktree: boolean }[];
  /** `diff` leads from the checkpoint to now. `digest` is missing if a rollback would change nothing. */
  checkpoint: { effect: string; diff: string; digest?: string };
  rollBack: Done & { undoId?: string };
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
  pair: { code: string; lapsesAt: number };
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
  door: string;
  tool: string;
  action: string;
  reason: string;
  canRemember: boolean;
  lapsesAt: number;
}

export interface ActivityEntry {
  seq: number;
  time: number;
  kind: "call" | "codex" | "decision";
  door: string;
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

export interface JobDetail extends JobSummary {
  exitCode: number | null;
  approvalId: string | null;
  checkpointId: string | null;
  spent?: { model: string; requests: number; input: number; cached: number; output: number };
  settings: string;
  remarks: string;
  answer: string;
  commands: { command: string; outcome: string }[];
  checks: { command: string; outcome: string; passed: boolean; output: string }[];
  diff: string;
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
  mode: string;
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
