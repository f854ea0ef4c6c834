import type { Consultations, GivenAnswer } from "../consult/consultations.js";
import type { Cycles } from "../consult/cycle/cycles.js";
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

/** Saves and checks ChatGPT's answer. Unless it is forced, a text that seems to be something else is refused. */
export async function answerConsultation(
  { consultations, audit }: Services,
  project: Project,
  id: string,
  { force, ...given }: Omit<GivenAnswer, "source" | "trust"> & { force?: boolean },
  channel: Channel,
) {
  const run = await consultations.answer(id, project, { ...given, source: "owner", trust: force ? "force" : "doubt" });
  audit.decided(channel, given.replace ? "consult replace" : "consult answer", run.id, run.project);
  return run;
}

/** Passes on ChatGPT's reply in a cycle. */
export async function answerCycle(
  { cycles, audit }: Services,
  project: Project,
  id: string,
  given: { text: string; replace?: boolean },
  channel: Channel,
) {
  const outcome = await cycles.reply(project, id, { ...given, via: "owner" });
  audit.decided(channel, given.replace ? "cycle replace" : "cycle reply", outcome.cycle.id, project.root);
  return outcome;
}

/** Sets a cycle DONE on the owner's word, for the `tree` that they were shown. */
export async function overrideCycle(
  { cycles, audit }: Services,
  project: Project,
  id: string,
  tree: string,
  channel: Channel,
) {
  const outcome = await cycles.override(project, id, tree);
  audit.decided(channel, "cycle override", outcome.cycle.id, project.root);
  return outcome;
}
