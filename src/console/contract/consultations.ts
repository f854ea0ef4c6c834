import * as z from "zod";
import { type Done, id, project } from "./common.js";

export const CONSULTATION_INPUTS = {
  consultations: z.object({ project: project.optional() }),
  consultation: z.object({ id }),
  answerConsultation: z.object({
    id,
    text: z.string(),
    replace: z.boolean().optional(),
    force: z.boolean().optional(),
  }),
  overrideCycle: z.object({ id, tree: z.string() }),
};

export interface ConsultationOutputs {
  consultations: ConsultationSummary[];
  consultation: ConsultationDetail;
  answerConsultation: Done;
  overrideCycle: Done;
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
  /** What to say to a connected ChatGPT, so that it takes the request. */
  wordsForChat?: string;
  mayReplace: boolean;
  /** Missing until the owner has authorized it. */
  prompt?: string;
  checks?: string;
  summary?: string;
  findings: (Checked & { number: string; severity: string; claim: string; evidence: string; recommendation: string })[];
  findingCount: number;
  /** The first release kept only a part of a long answer. */
  isShortened?: boolean;
  /** What else did not pass. */
  doubts: Checked[];
  lists: { title: string; items: string[] }[];
  rawAnswer?: string;
  /** `openTree` is the project as it is now, unless the cycle has ended. */
  cycle?: { openTree?: string; history: { title: string; text: string }[] };
}

interface Checked {
  subject: string;
  status: "pass" | "pending" | "fail";
  reason: string;
}
