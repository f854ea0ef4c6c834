// Turns what a caller gives into one move, and judges it. Nothing here changes a cycle.

import { TrestleError } from "../../base/errors.js";
import { digest } from "../../base/ids.js";
import { clip } from "../../base/wording.js";
import type { Project } from "../../policy/project.js";
import { sameConversation } from "../conversation.js";
import { advice, isReady, judgePage, OBSERVATIONS, readObservation, showsWork } from "../observations.js";
import { workRefused } from "../routes.js";
import {
  type Cycle,
  checkIteration,
  checkMove,
  isPaused,
  isReported,
  iterationOf,
  outOfOrder,
  type State,
} from "./cycle.js";
import { containsReply, type Reply, readReply } from "./reply.js";
import { prose } from "./sanitize.js";

const MAX_WORDS_BYTES = 1024;
const HANDOFFS_PER_ITERATION = 3;
const WORDS: Partial<Record<State, string>> = { HANDOFF: "The handoff's brief", EXECUTED: "The result" };

export interface MoveRequest {
  state?: State;
  iteration?: number;
  taskId?: string;
  /** ChatGPT's reply, or the caller's own words. */
  message?: string;
  /** ChatGPT's page, for a move that gives a message to send. */
  observation?: object;
}

export interface Move {
  state: State;
  reply?: Reply;
  /** The reply's sections, or the caller's words. */
  text: string;
  /** It gives a message to send. */
  writes: boolean;
  /** It has been made already. */
  isRepeat: boolean;
  remarks: string[];
}

export function judgeMove(cycle: Cycle, request: MoveRequest, project: Project): Move {
  const { message = "", state: named } = request;
  const isReply =
    !named || (named !== "HANDOFF" && containsReply(message)) || (named === "PLAN" && message.trim() !== "");
  const reply = isReply ? readReply(project.masker.mask(message)) : undefined;
  const state = reply?.state ?? named ?? cycle.state;
  const what = reply ? "The reply" : "The move";
  for (const taskId of [reply?.taskId, request.taskId]) {
    if (taskId !== undefined && taskId.toLowerCase() !== cycle.taskId.toLowerCase())
      throw outOfOrder(cycle, `${what} is for task ${clip(taskId, 40)}, but this is ${cycle.taskId}.`);
  }
  if (named && named !== state) throw outOfOrder(cycle, `The reply says ${state}, not ${named}.`, "Leave out state.");

  const hasWords = !reply && (state === "HANDOFF" || message.trim() !== "");
  const words = hasWords ? prose(message, WORDS[state] ?? "The message", MAX_WORDS_BYTES, project) : undefined;
  const text = reply?.body ?? words?.text ?? "";
  const isRepeat = repeats(cycle, state, text, reply);
  if (!isRepeat) checkMove(cycle, state);
  const due = isRepeat ? cycle.iteration : iterationOf(cycle, state);
  // To say that it cannot plan the next iteration, ChatGPT may name either.
  const mayBeNext = (state === "BLOCKED" || state === "ERROR") && reply?.iteration === iterationOf(cycle, "PLAN");
  const askAgain = `Give ChatGPT's newest reply. If this is it, ask ChatGPT to repeat it with ITERATION: ${due}.`;
  if (!mayBeNext) {
    checkIteration(cycle, what, reply?.iteration, due, askAgain);
    checkIteration(cycle, what, request.iteration, due);
  }

  const handoffs = cycle.history.filter((entry) => entry.state === "HANDOFF" && entry.iteration === cycle.iteration);
  if (state === "HANDOFF" && !isRepeat && handoffs.length >= HANDOFFS_PER_ITERATION) {
    const cause = `Iteration ${cycle.iteration} has been handed off ${HANDOFFS_PER_ITERATION} times.`;
    throw new TrestleError("over_limit", cause, "Tell the user what goes wrong, or set BLOCKED.");
  }
  const reports = state === "EXECUTED" || state === "REVIEW" || (state === "ERROR" && hasWords && !isPaused(cycle));
  const writes = !isRepeat && (state === "HANDOFF" || (reports && !reply && !isReported(cycle)));
  return { state, reply, text, writes, isRepeat, remarks: reply?.remarks ?? words?.warnings ?? [] };
}

function repeats(cycle: Cycle, state: State, text: string, reply?: Reply): boolean {
  const latest = cycle.history.findLast(({ from }) => from !== "caller");
  if (reply) {
    const isSame = latest?.from === "chatgpt" && latest.state === state && latest.text === text;
    return isSame && reply.iteration === cycle.iteration;
  }
  if (state === "EXECUTED") return isReported(cycle) && (cycle.state === state || cycle.state === "REVIEW");
  if (state === "HANDOFF") return cycle.state === state && cycle.brief?.sha256 === digest(text);
  return cycle.state === state && state !== "PLAN";
}

const pageSchema = OBSERVATIONS.preflight.extend({ conversation_id: OBSERVATIONS.observe.shape.conversation_id });

/**
 * The preflight of a message that is no consultation's prompt. `known` is the conversation that it must go to.
 * Returns the conversation to remember.
 */
export function checkPage({ adapter }: Pick<Cycle, "adapter">, known: string | undefined, observation?: object) {
  if (!observation && adapter !== "browser") return known;
  const page = readObservation(pageSchema, observation);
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
