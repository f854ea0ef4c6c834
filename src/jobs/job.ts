import type { ErrorCode } from "../base/errors.js";
import type { ShownDiff } from "../base/shown-diff.js";
import type { Activity } from "./activity.js";
import type { JobLog } from "./log.js";
import type { Output } from "./output.js";

export const ACTIVE = ["queued", "running", "waiting_approval"] as const;

export type Stop = "cancelled" | "timed_out" | "interrupted";
type JobStatus = (typeof ACTIVE)[number] | "completed" | "failed" | Stop;

export interface Job {
  seq: number;
  id: string;
  kind: "command" | "codex";
  project: string;
  label: string;
  status: JobStatus;
  lease: string;
  writesTo: string | null;
  /** 1 if the owner let its output go unmasked. */
  unmasked: number;
  cancelRequested: number;
  threadId: string | null;
  checkpointId: string | null;
  approvalId: string | null;
  exitCode: number | null;
  error: ErrorCode | null;
  report: string | null;
  /** Why it failed, in one line for the owner. */
  cause: string | null;
  /** The job whose worktree it worked in, and what became of that. */
  worktree: string | null;
  worktreeEnd: "applied" | "partly applied" | "discarded" | null;
  /** The project's tree when the job ended. */
  endState: string | null;
  /** Set while it is paused, as `queued`: when it may go on. */
  resumesAt: number | null;
  createdAt: number;
  endedAt: number | null;
}

export function isActive({ status }: Job): boolean {
  return ACTIVE.some((active) => active === status);
}

export interface JobRequest extends Pick<Job, "kind" | "project" | "label"> {
  /** Counted from when it leaves the queue. */
  timeoutMs: number;
  /** It queues while this many jobs of its kind are at work. */
  slots?: number;
  /** It queues while another job writes to one of these folders, or above or below one. */
  writesTo?: string[];
  /** Equal for the same call sent again. */
  request?: string;
  threadId?: string;
  unmasked?: boolean;
}

type Progress = Partial<Pick<Job, "status" | "threadId" | "checkpointId" | "approvalId" | "worktree">>;

/** What the work of a job is handed. */
export interface RunningJob {
  id: string;
  output: Output;
  log: JobLog;
  /** Is told of each process that is started for the job. */
  activity: Activity;
  /** Aborts with a `Stop` as its reason. The work then ends its processes and returns what it has. */
  signal: AbortSignal;
  update(progress: Progress): void;
  threadId(): string | null;
  /** Gives up its slot and its folders until `time`, then queues again. Its time limit starts anew. */
  pause(time: number): Promise<void>;
}

/** What a Codex job did, in parts and uncut, for the owner. Its `report` is the model's short form of the same. */
export interface JobDetails {
  settings: string;
  remarks: string;
  answer: string;
  commands: { command: string; outcome: string }[];
  checks: { command: string; outcome: string; passed: boolean; output: string }[];
  /** Earlier releases stored it as text. */
  diff: ShownDiff | string;
  /** For a review that ended well: Codex asks for changes, with evidence that is in the code. */
  asksForChanges?: boolean;
  /** What else a model's report is made from. It is missing where the job's row holds the report as text. */
  forModel?: unknown;
}

/** The details of a job that has only something to remark. */
export function onlyRemarks(remarks: string): JobDetails {
  return { settings: "", answer: "", commands: [], checks: [], diff: "", remarks };
}

export type Outcome = { failed: boolean; details?: JobDetails } & Partial<
  Pick<Job, "exitCode" | "error" | "report" | "cause" | "endState">
>;
