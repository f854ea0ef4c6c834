import type { Consultations } from "../consult/consultations.js";
import type { Cycles } from "../consult/cycle/cycles.js";
import type { Capture } from "../consult/steps.js";
import type { Audit, Channel } from "../policy/audit.js";
import type { Project } from "../policy/project.js";

interface Services {
  consultations: Consultations;
  cycles: Cycles;
  audit: Audit;
}

export function authorizeConsultation({ consultations, audit }: Services, id: string, channel: Channel) {
  const run = consultations.authorize(id, channel);
  audit.decided(channel, "consult authorize", "approved", run.project);
  return run;
}

/** Saves and checks ChatGPT's answer, and ends the run. */
export function answerConsultation(
  { consultations, audit }: Services,
  project: Project,
  id: string,
  { modelLabel, ...capture }: Pick<Capture, "raw" | "finished"> & { modelLabel?: string },
  channel: Channel,
) {
  const run = consultations.answer(id, project, { ...capture, source: "owner" }, modelLabel);
  audit.decided(channel, "consult answer", run.id, run.project);
  return run;
}

/** Passes on ChatGPT's reply in a cycle. */
export async function answerCycle(
  { cycles, audit }: Services,
  project: Project,
  id: string,
  message: string,
  channel: Channel,
) {
  const { cycle } = await cycles.move(project, id, { message }, { channel });
  audit.decided(channel, "cycle reply", cycle.id, cycle.project);
  return cycle;
}
