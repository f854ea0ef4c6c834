import { TrestleError } from "../../base/errors.js";
import { digest, newId } from "../../base/ids.js";
import { firstLine, paragraphs } from "../../base/wording.js";
import type { ApprovalRequest } from "../../policy/approvals.js";
import type { Project } from "../../policy/project.js";
import { builtInAdapter } from "../adapters.js";
import { fileSection } from "../material.js";
import {
  advice,
  isReady,
  judgePage,
  OBSERVATIONS,
  readObservation,
  sameConversation,
  showsWork,
} from "../observations.js";
import { workRefused } from "../routes.js";
import type { Runs } from "../runs.js";
import { addEntry, type Cycle, checkMove, hasEnded, ITERATIONS_BETWEEN_PAUSES } from "./cycle.js";
import type { CycleStore } from "./cycle-store.js";
import { initMessage } from "./messages.js";
import { prose } from "./sanitize.js";

const MAX_GOAL_BYTES = 4096;

export interface StartRequest {
  /** A consultation in whose conversation the cycle goes on. */
  id?: string;
  taskId?: string;
  iteration?: number;
  message?: string;
  adapter?: string;
  files: { path: string; text: string }[];
  observation?: object;
}

export interface OpeningParts {
  store: CycleStore;
  runs: Runs;
  /** ChatGPT has a way to call this Trestle. */
  isConnected: boolean;
}

/** The cycle that a request would start, but for its checkpoint, and what the owner is asked. One that runs already has no `approval`. */
export function planOpening(
  project: Project,
  request: StartRequest,
  { store, runs, isConnected }: OpeningParts,
): { cycle: Cycle; approval?: ApprovalRequest } {
  const started = request.id && store.find(request.id);
  if (started && started.state !== "INIT") checkMove(started, "INIT");
  if (started) return { cycle: started };
  if (request.iteration) throw new TrestleError("invalid_arguments", "INIT is iteration 0.", "Leave out iteration.");
  const run = request.id === undefined ? undefined : runs.get(request.id);
  if (run && (run.mode !== "chat-pro" || run.cancelled)) {
    const cause = `${run.id} ${run.cancelled ? "was cancelled" : "is Deep Research, which cannot carry a cycle"}.`;
    throw new TrestleError("invalid_arguments", cause, "Leave out run_id to start in a new conversation.");
  }
  const goal = prose(request.message ?? run?.title ?? "", "The goal", MAX_GOAL_BYTES, project).text;
  const isSameTask = (each: Cycle) => each.goal === goal && each.taskId === (request.taskId ?? each.taskId);
  // A task that was done is not under way just because a later change has reopened it.
  const isUnderWay = (each: Cycle) => !hasEnded(each) && !each.beforeChange;
  const duplicate = !run && store.ofProject(project).find((each) => isUnderWay(each) && isSameTask(each));
  if (duplicate) return { cycle: duplicate };

  const { name: adapter } =
    run?.adapter ?? builtInAdapter(request.adapter ?? (isConnected ? "inbox" : "paste"), "chat-pro");
  const { files } = request;
  const cycle: Cycle = {
    ...{ id: run?.id ?? newId("run"), taskId: request.taskId ?? freeTaskId(store, project.root + goal) },
    ...{ project: project.root, goal, adapter, files: files.map(({ path }) => path), isInNewChat: !run },
    ...{ state: "INIT", isWaiting: true, iteration: 0, recorded: 0, reported: 0, allowed: ITERATIONS_BETWEEN_PAUSES },
    ...{ start: "", iterationStart: "", checks: [], history: [] },
  };
  cycle.conversation = checkPage(cycle, run?.conversation, request.observation);
  const message = initMessage(cycle);
  addEntry(cycle, { from: "trestle", text: message });
  const detail = paragraphs(message, !message.includes(goal) && `The whole goal: ${goal}`, ...files.map(fileSection));
  const approval: ApprovalRequest = {
    action: `Have ChatGPT (chat-pro, by ${adapter}) plan and review "${firstLine(goal)}"`,
    reason: "this text leaves your machine; then, for each review, the task's diff and the output of its checks",
    risks: ["sends"],
    detail,
    content: digest(detail),
  };
  return { cycle, approval };
}

/** Not random: the owner approves the message, and it must be the same when the call comes again. */
function freeTaskId(store: CycleStore, seed: string): string {
  for (let attempt = 0; ; attempt++) {
    const taskId = `c2c_${digest(`${attempt}${seed}`).slice(0, 4)}`;
    if (store.ofTask(taskId).length === 0 || attempt === 100) return taskId;
  }
}

/** The preflight of a message. `known` is the conversation that it must go to. Returns the one to remember. */
export function checkPage({ adapter }: Cycle, known: string | undefined, observation?: object) {
  if (!observation && adapter !== "browser") return known;
  const page = readObservation(OBSERVATIONS.preflight, observation);
  if (showsWork(page)) throw workRefused("The page is on Work.");
  if (!observation || (known && !page.conversation_id)) {
    const next = "Give observation: what preflight takes, and conversation_id.";
    throw new TrestleError("invalid_arguments", "This adapter must report the page before it sends.", next);
  }
  const action = judgePage(page, "chat-pro");
  if (isReady(action)) return sameConversation(known, page.conversation_id);
  const next = action === "recover" ? "Leave out submission_count: this message is new." : advice("this call")[action];
  throw new TrestleError("out_of_order", "The page is not ready.", next);
}
