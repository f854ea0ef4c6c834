// What a reply of ChatGPT's does to a cycle.

import { callTo, hint } from "../../base/body.js";
import { clip, lines } from "../../base/wording.js";
import type { Project } from "../../policy/project.js";
import { asksBack } from "../answer/answer.js";
import { asksForMore } from "../answer/pasted.js";
import { readAnswer } from "../answer/read.js";
import { OBSERVATIONS, readObservation, sameConversation } from "../observations.js";
import type { AnswerSource } from "../states.js";
import {
  addEntry,
  type Check,
  type Cycle,
  checkIteration,
  checkMove,
  nextPlanIteration,
  outOfOrder,
  progressOf,
  reopen,
  type State,
} from "./cycle.js";
import { nameOf } from "./evidence.js";
import type { RecorderParts } from "./recorder.js";
import { containsReply, type Reply, readReply } from "./reply.js";

export interface GivenReply {
  text: string;
  via: AnswerSource;
  /** The state that the caller takes it to have. */
  expected?: State;
  /** The page that it was read from. */
  observation?: object;
  /** It takes the place of the latest reply. */
  replace?: boolean;
}

/** Changes `cycle`, and does not save it. `isRefused`: it is a DONE that was not earned, so the work goes on. */
export async function takeReply(project: Project, cycle: Cycle, given: GivenReply, parts: RecorderParts) {
  const reply = read(cycle, project.masker.mask(given.text), given.via);
  const { state, body: text, remarks } = reply;
  if (reply.taskId.toLowerCase() !== cycle.taskId.toLowerCase())
    throw outOfOrder(
      cycle,
      `The reply is for task ${clip(reply.taskId, 40)}, but this is ${cycle.taskId}.`,
      "Give the reply to this task.",
    );
  if (given.expected && given.expected !== state)
    throw outOfOrder(cycle, `The reply says ${state}, not ${given.expected}.`, "Leave out state.");
  const isSame = (each: Cycle["history"][number]) =>
    each.from === "chatgpt" && each.state === state && each.text === text && each.iteration === reply.iteration;
  if (cycle.history.some(isSame) && !given.replace) {
    if (!cycle.isWaiting) return { isRepeat: true };
    throw outOfOrder(cycle, "That reply has been taken before.", "Give the reply to the newest message.");
  }
  if (given.replace) {
    if (!cycle.beforeReply)
      throw outOfOrder(cycle, "No reply can be replaced: there is none, or the work has gone on.");
    Object.assign(cycle, progressOf(cycle.beforeReply));
    addEntry(cycle, { from: "owner", text: "The owner has replaced the reply before this." });
  }

  checkMove(cycle, state);
  const isFromAgent = given.via === "agent";
  if (isFromAgent && state === "DONE" && cycle.adapter === "inbox")
    throw outOfOrder(
      cycle,
      "ChatGPT hands in DONE through its connection.",
      `If it has replied only in the chat, the user copies that and runs: trestle cycle set ${cycle.id} --clipboard`,
    );
  const page = readObservation(OBSERVATIONS.preflight, given.observation);
  cycle.conversation = sameConversation(cycle.conversation, page.conversation_id);
  const next = nextPlanIteration(cycle);
  const due = state === "PLAN" ? next : cycle.iteration;
  // To say why it cannot plan the next iteration, ChatGPT may name either.
  const mayBeNext = ["QUESTION", "BLOCKED", "ERROR"].includes(state) && reply.iteration === next;
  checkHasSeenWork(cycle, reply, given.via);
  if (!mayBeNext)
    checkIteration(
      cycle,
      "The reply",
      reply.iteration,
      due,
      `Give the reply to the newest message, with ITERATION: ${due}.`,
    );
  const obstacles = state === "DONE" ? await parts.evidence.obstacles(project, cycle) : [];

  cycle.beforeReply = progressOf(cycle);
  if (state === "PLAN") {
    cycle.checks = withChecks(project, cycle, reply.checks, isFromAgent, parts);
    Object.assign(cycle, { plan: text, skipped: reply.skipped });
    await beginIteration(project, cycle, parts);
  }
  Object.assign(cycle, { state, isWaiting: state === "REVIEW" });
  if (given.via === "inbox" && cycle.adapter === "paste") cycle.adapter = "inbox";
  addEntry(cycle, { from: "chatgpt", via: given.via, text, iteration: reply.iteration });
  if (obstacles.length > 0) reopen(cycle, lines("DONE is refused.", ...obstacles));
  return { remarks, isRefused: obstacles.length > 0 };
}

/** A reply to older work must not be told only the new number: with that, its DONE would hold for work that nobody read. */
function checkHasSeenWork(cycle: Cycle, { state, iteration }: Reply, via: AnswerSource): void {
  if (!cycle.reviewed || state === "BLOCKED" || state === "ERROR") return;
  const isUnread = via === "inbox" && cycle.fetched !== cycle.iteration;
  const isOlder = iteration < cycle.iteration + Number(state === "PLAN" && isUnread);
  // A question counts as a review, since the request with its answer does not show the work again.
  if (!isOlder && (!isUnread || state === "PLAN")) return;
  const cause = isOlder
    ? `The work has changed: the reply is to an earlier request, and iteration ${cycle.iteration} is up for review.`
    : `The work has changed, and you have not read the request for iteration ${cycle.iteration}.`;
  const next =
    via === "inbox"
      ? hint`Read the new request, and review that work: ${callTo("consult_question", { run_id: cycle.id })}`
      : `Have ChatGPT read the new request, and give its reply to that. To copy it, run: trestle cycle status ${cycle.id} --copy`;
  throw outOfOrder(cycle, cause, next);
}

/** Moves a cycle to the iteration of its next plan. */
export async function beginIteration(project: Project, cycle: Cycle, { checkpoints }: RecorderParts): Promise<void> {
  const iteration = nextPlanIteration(cycle);
  if (iteration > Math.max(1, cycle.iteration))
    cycle.iterationStart = (await checkpoints.take(project, `Before iteration ${iteration} of ${cycle.taskId}`)).id;
  Object.assign(cycle, { iteration, reviewed: undefined });
}

/** ChatGPT often asks its question in plain words, whatever form it was told to keep. */
function read(cycle: Cycle, text: string, via: AnswerSource): Reply {
  const isPlainQuestion = cycle.isWaiting && !containsReply(text) && (via === "inbox" || asksForMore(text));
  if (!isPlainQuestion || !asksBack(readAnswer(text))) return readReply(text);
  return {
    state: "QUESTION",
    taskId: cycle.taskId,
    iteration: cycle.iteration,
    body: text.trim(),
    checks: [],
    skipped: [],
    remarks: [],
  };
}

/**
 * Earlier checks stay. Only a plan that answers the agent's ERROR may drop one that has not passed: it may be a wrong one.
 * A plan that the agent brings may not, since the agent could have written it.
 */
function withChecks(
  project: Project,
  cycle: Cycle,
  named: Check[],
  isFromAgent: boolean,
  { evidence }: RecorderParts,
): Check[] {
  if (named.length === 0) return cycle.checks;
  const names = named.map((check) => nameOf(check, project));
  const isAfterError = cycle.history.some(
    ({ from, state, iteration }) => from === "trestle" && state === "ERROR" && iteration === cycle.iteration,
  );
  const kept = evidence
    .standings(project, cycle, undefined)
    .filter(
      ({ name, record }) =>
        isFromAgent || !isAfterError || (record?.passed && !record.disturbedBy?.length) || names.includes(name),
    );
  const added = named.filter((_check, index) => !kept.some(({ name }) => name === names[index]));
  return [...kept.map(({ check }) => ({ ...check, isExtra: undefined })), ...added];
}
