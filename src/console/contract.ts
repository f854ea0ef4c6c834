// What the page may ask of the server, and what it gets. Both sides are checked against this, so it imports neither.

import * as z from "zod";
import { APPROVAL_INPUTS, type ApprovalOutputs, type WaitingApproval } from "./contract/approvals.js";
import { project } from "./contract/common.js";
import { CONNECTION_INPUTS, type ConnectionOutputs } from "./contract/connections.js";
import { CONSULTATION_INPUTS, type ConsultationOutputs } from "./contract/consultations.js";
import { JOB_INPUTS, type JobOutputs } from "./contract/jobs.js";
import { TIMELINE_INPUTS, type TimelineOutputs } from "./contract/timeline.js";

export type * from "./contract/approvals.js";
export type * from "./contract/common.js";
export type * from "./contract/connections.js";
export type * from "./contract/consultations.js";
export type * from "./contract/jobs.js";
export type * from "./contract/timeline.js";

export const INPUTS = {
  ...APPROVAL_INPUTS,
  ...CONNECTION_INPUTS,
  ...CONSULTATION_INPUTS,
  overview: z.object({ after: z.string().optional() }),
  ...JOB_INPUTS,
  ...TIMELINE_INPUTS,
  plan: z.object({ project }),
  usage: z.object({ since: z.int() }),
};

export interface Outputs extends ApprovalOutputs, ConnectionOutputs, ConsultationOutputs, JobOutputs, TimelineOutputs {
  /** With `after`, it comes once the revision is another, or after some seconds. */
  overview: Overview;
  plan: { tasks: Task[]; files: { file: string; text: string }[] };
  /** By quarters of an hour, so that the page can count days in its own time zone. */
  usage: {
    tokens: { time: number; model: string; tokens: number }[];
    served: { time: number; calls: number }[];
    allowance: string;
  };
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

export interface Task {
  state: "todo" | "in-progress" | "done" | "blocked" | "dropped";
  text: string;
  note?: string;
}
