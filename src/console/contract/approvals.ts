import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";
import { type Done, id } from "./common.js";

export const APPROVAL_INPUTS = {
  approval: z.object({ id }),
  answer: z.object({
    id,
    decision: z.enum(["approved", "always", "denied"]),
    prefix: z.string().optional(),
    reason: z.string().optional(),
  }),
};

export interface ApprovalOutputs {
  approval: { detail: string; diff?: ShownDiff; prefixes: string[] };
  answer: Done;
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
