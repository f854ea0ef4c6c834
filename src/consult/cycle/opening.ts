import { TrestleError } from "../../base/errors.js";
import { digest } from "../../base/ids.js";
import type { Project } from "../../policy/project.js";
import { builtInAdapter } from "../adapters.js";
import type { Consultations, Draft } from "../consultations.js";
import type { Run } from "../run.js";
import { type Cycle, checkMove, hasEnded } from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import { initMessage } from "./messages.js";
import { checkPage, type MoveRequest } from "./moves.js";
import { prose } from "./sanitize.js";

const MAX_GOAL_BYTES = 4096;

export interface StartRequest extends MoveRequest {
  /** A consultation in whose conversation the cycle goes on. Without one, INIT is the prompt of a new one. */
  id?: string;
  adapter?: string;
}

type Opening =
  /** The same task has been started already. */
  | { duplicate: Cycle }
  | {
      task: Pick<Cycle, "taskId" | "goal" | "adapter" | "conversation">;
      message: string;
      source: { draft: Draft } | { run: Run };
      /** A new prompt will be sent, or the agent will send messages that the user does not see. */
      needsApproval: boolean;
      remarks: string[];
    };

export function planOpening(
  project: Project,
  request: StartRequest,
  store: CycleStore,
  { runs }: Consultations,
): Opening {
  const run = request.id === undefined ? undefined : runs.get(request.id);
  const started = run && store.find(run.id);
  if (started?.state === "INIT") return { duplicate: started };
  if (started) checkMove(started, "INIT");
  if (request.iteration) throw new TrestleError("invalid_arguments", "INIT is iteration 0.", "Leave out iteration.");
  if (run && (run.mode !== "chat-pro" || run.cancelled)) {
    const cause = `${run.id} ${run.cancelled ? "was cancelled" : "is Deep Research, which cannot carry a cycle"}.`;
    throw new TrestleError("invalid_arguments", cause, "Leave out run_id to start in a new conversation.");
  }
  const typed = request.message ?? run?.title ?? "";
  const { text: goal, warnings: remarks } = prose(typed, "The goal", MAX_GOAL_BYTES, project);
  const carrier = run?.adapter.name ?? chooseAdapter(request.adapter);
  const adapter = carrier === "inbox" ? "paste" : carrier;
  const isSameTask = (cycle: Cycle) =>
    cycle.goal === goal && cycle.adapter === adapter && cycle.taskId === (request.taskId ?? cycle.taskId);
  const duplicate = !run && store.ofProject(project).find((cycle) => !hasEnded(cycle) && isSameTask(cycle));
  if (duplicate) return { duplicate };

  const taskId = request.taskId ?? freeTaskId(store, project.root + goal);
  const message = initMessage(taskId, goal);
  const conversation = run && checkPage({ adapter }, run.conversation, request.observation);
  const route = { mode: "chat-pro", taskKind: "consultation" } as const;
  const draft = (): Draft => ({ ...route, prompt: message, title: goal, adapter: builtInAdapter(adapter, route.mode) });
  const source = run ? { run } : { draft: draft() };
  const needsApproval = !run || adapter === "browser";
  return { task: { taskId, goal, adapter, conversation }, message, source, needsApproval, remarks };
}

function chooseAdapter(wanted = "paste"): Cycle["adapter"] {
  const { name } = builtInAdapter(wanted, "chat-pro");
  if (name !== "inbox") return name;
  throw new TrestleError("invalid_arguments", "The inbox cannot carry a cycle.", "Use paste or browser.");
}

/** Not random: the owner approves the message, and it must be the same when the call comes again. */
function freeTaskId(store: CycleStore, seed: string): string {
  for (let attempt = 0; ; attempt++) {
    const taskId = `c2c_${digest(`${attempt}${seed}`).slice(0, 4)}`;
    if (store.ofTask(taskId).length === 0 || attempt === 100) return taskId;
  }
}
