import { firstLine } from "../../base/wording.js";
import { asksBack, listsOf } from "../../consult/answer/answer.js";
import { type Cycle, hasEnded } from "../../consult/cycle/cycle.js";
import { describeStanding } from "../../consult/cycle/evidence.js";
import { destinationOf, waitingRequests, wordsForChat } from "../../consult/requests.js";
import { awaitsAnswer, type Run } from "../../consult/run.js";
import { markFindings } from "../../consult/verification.js";
import { answerConsultation, answerCycle, overrideCycle } from "../../owner/consultations.js";
import { openProject } from "../../owner/projects.js";
import { describeChecks } from "../../tools/consult-report.js";
import { latestOfBoth, speakerOf } from "../../tools/cycle-report.js";
import type { Services } from "../../tools/services.js";
import type { ConsultationDetail, ConsultationOutputs, ConsultationSummary } from "../contract/consultations.js";
import type { Handlers } from "../contract.js";

const MOST_LISTED = 200;

export function consultationCalls(services: Services): Pick<Handlers, keyof ConsultationOutputs> {
  const { consultations, cycles } = services;
  const projectOf = (id: string) => openProject(services, cycles.projectOf(id));
  return {
    async consultations({ project }) {
      await cycles.followAll((root) => openProject(services, root));
      return latestOfBoth(services, MOST_LISTED)
        .filter((each) => !project || each.project === project)
        .map(({ id }) => summary(cycles.store.find(id) ?? consultations.runs.get(id)));
    },
    consultation: ({ id }) => (cycles.store.find(id) ? cycleDetail(services, id) : runDetail(services, id)),
    async answerConsultation({ id, text, replace, force }) {
      const project = await projectOf(id);
      if (cycles.store.find(id)) {
        const { cycle, isRefused } = await answerCycle(services, project, id, { text, replace }, "console");
        return {
          message: isRefused ? "DONE is refused, so the work goes on." : `The reply is passed on: ${cycle.state}.`,
        };
      }
      const given = { raw: Buffer.from(text), replace, force, finished: force || undefined };
      const run = await answerConsultation(services, project, id, given, "console");
      return { message: run.answer?.whole ? "The answer is saved and checked." : "Saved, but it looks cut off." };
    },
    async overrideCycle({ id, tree }) {
      await overrideCycle(services, await projectOf(id), id, tree, "console");
      return { message: "The task is done, on your word." };
    },
  };
}

export function countWaiting(services: Services): number {
  return waitingRequests(services).length;
}

function summary(subject: Run | Cycle): ConsultationSummary {
  const { id, project } = subject;
  if ("goal" in subject) {
    const { goal, state, history, isWaiting } = subject;
    return {
      id,
      project,
      title: firstLine(goal),
      createdAt: history[0]?.at ?? 0,
      state: state.toLowerCase(),
      takesAnswer: isWaiting,
    };
  }
  const { title, state, createdAt, receipt, cancelled, view } = subject;
  const verdict = cancelled ? "cancelled" : asksBack(view) ? undefined : receipt?.acceptance.verdict;
  return {
    id,
    project,
    title,
    createdAt,
    state: asksBack(view) ? "question" : state,
    verdict,
    takesAnswer: awaitsAnswer(subject),
  };
}

function runDetail({ consultations }: Services, id: string): ConsultationDetail {
  const run = consultations.status(id);
  const { view, verification, answer } = run;
  const { marked = [], doubts = [], total = 0 } = view && !asksBack(view) ? markFindings(view, verification) : {};
  return {
    ...summary(run),
    destination: destinationOf(run),
    wordsForChat: run.mode === "chat-pro" && !run.adapter.seesPage ? wordsForChat(run) : undefined,
    prompt: run.authorization && !run.cancelled ? consultations.runs.prompt(run) : undefined,
    mayReplace: Boolean(answer?.whole),
    checks: asksBack(view) ? "ChatGPT asks before it answers." : describeChecks(run),
    summary: view && [view.verdict, view.summary].filter(Boolean).join(": "),
    findings: marked,
    findingCount: total,
    isShortened: view?.shortened,
    doubts,
    lists: view ? listsOf(view) : [],
    rawAnswer: answer && consultations.runs.answer(run),
  };
}

async function cycleDetail(services: Services, id: string): Promise<ConsultationDetail> {
  const { cycles } = services;
  const project = await openProject(services, cycles.projectOf(id));
  const cycle = await cycles.waitFor(project, id, 0);
  const tree = await cycles.evidence.tree(project);
  const standings = cycles.evidence.standings(project, cycle, tree);
  return {
    ...summary(cycle),
    destination: destinationOf(cycle),
    wordsForChat: wordsForChat(cycle),
    prompt: cycle.isWaiting ? await cycles.request(project, cycle) : undefined,
    mayReplace: Boolean(cycle.beforeReply),
    checks: `Review cycle ${cycle.taskId}, iteration ${cycle.iteration}.`,
    findings: [],
    findingCount: 0,
    doubts: [],
    lists: standings.length > 0 ? [{ title: "Checks", items: standings.map(describeStanding) }] : [],
    cycle: {
      openTree: hasEnded(cycle) ? undefined : tree,
      history: cycle.history.map((entry) => ({
        title: `${entry.state} ${entry.iteration}, ${speakerOf(entry)}`,
        text: entry.text,
      })),
    },
  };
}
