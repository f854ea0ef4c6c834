import * as z from "zod";
import { type Done, id, project } from "./common.js";

export const CONSULTATION_INPUTS = {
  consultations: z.object({ project: project.optional() }),
  consultation: z.object({ id }),
  answerConsultation: z.object({ id, text: z.string() }),
};

export interface ConsultationOutputs {
  consultations: ConsultationSummary[];
  consultation: ConsultationDetail;
  answerConsultation: Done;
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
