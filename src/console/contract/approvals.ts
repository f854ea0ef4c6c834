import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";
import type { Risk } from "../../policy/risks.js";
import { type Done, id, nothing } from "./common.js";

export const APPROVAL_INPUTS = {
  approval: z.object({ id }),
  answer: z.object({
    id,
    decision: z.enum(["approved", "always", "denied"]),
    prefix: z.string().optional(),
    reason: z.string().optional(),
  }),
  answered: nothing,
};

export interface ApprovalOutputs {
  approval: { detail: string; diff?: ShownDiff; prefixes: string[] };
  answer: Done & { failed: boolean };
  /** The latest answers, newest first, with what has come of each so far. */
  answered: (Done & { id: string; action: string; jobId?: string; failed: boolean })[];
}

export interface WaitingApproval {
  id: string;
  project: string;
  client: string;
  action: string;
  reason: string;
  risks: Risk[];
  /** The process that asked has ended. */
  isAbandoned: boolean;
  canRemember: boolean;
  expiresAt: number;
}
