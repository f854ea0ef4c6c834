import type { AdapterName } from "./adapters.js";
import type { Consultations } from "./consultations.js";
import type { Cycle } from "./cycle/cycle.js";
import type { Cycles } from "./cycle/cycles.js";
import type { Run } from "./run.js";

export interface WaitingRequest {
  id: string;
  project: string;
  title: string;
  adapter: AdapterName;
  taskId?: string;
}

/** All that waits for an answer from ChatGPT: the messages of cycles, then questions. */
export function waitingRequests(services: { consultations: Consultations; cycles: Cycles }): WaitingRequest[] {
  const { store } = services.cycles;
  const runs = services.consultations.waiting().filter(({ id }) => !store.find(id));
  return [
    ...store.waiting().map(({ id, project, goal, adapter, taskId }) => ({ id, project, title: goal, adapter, taskId })),
    ...runs.map(({ id, project, title, adapter }) => ({ id, project, title, adapter: adapter.name })),
  ];
}

/** What the owner says in ChatGPT, so that it takes a request through its connection. */
export function wordsForChat({ id, project }: Run | Cycle): string {
  return `Use Trestle on ${project} and answer its request ${id}.`;
}

/** The conversation that the latest message is for, in words. */
export function destinationOf(subject: Run | Cycle): string {
  const isRun = "mode" in subject;
  const isNew = isRun
    ? !subject.follows
    : subject.state === "HANDOFF" || (subject.state === "INIT" && subject.isInNewChat);
  const model = isRun && subject.mode === "deep-research" ? "Deep Research" : "the Pro model";
  return isNew ? `a new Chat conversation (never Work) with ${model}` : "the same conversation";
}
