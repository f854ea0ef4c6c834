import { awaitsReply, type Cycle } from "../../consult/cycle/cycle.js";
import { destinationOf } from "../../consult/cycle/report.js";
import { describeChecks, newChat } from "../../consult/report.js";
import { type Run, wasSent } from "../../consult/run.js";
import { placeOf } from "../../consult/verification.js";
import { answerConsultation, answerCycle } from "../../owner/consultations.js";
import { openProject } from "../../owner/projects.js";
import type { Services } from "../../tools/services.js";
import type { ConsultationDetail, ConsultationSummary, Handlers } from "../contract.js";

const MOST_LISTED = 200;
const MOST_CYCLES = 20;

type Names = "consultations" | "consultation" | "answerConsultation";

export function consultationCalls(services: Services): Pick<Handlers, Names> {
  const { consultations, cycles } = services;
  const { runs } = consultations;
  return {
    consultations: ({ project }) =>
      runs
        .latest(MOST_LISTED)
        .filter((run) => !project || run.project === project)
        .map((run) => summary(run, cycles.store.find(run.id))),
    consultation({ id }) {
      const [run, cycle] = [consultations.status(id), cycles.store.find(id)];
      if (cycle) return { ...summary(run, cycle), ...exchangeOf(cycle) };
      return {
        ...summary(run),
        ...checkedAnswer(run),
        prompt: run.authorization && !run.cancelled ? runs.prompt(run) : undefined,
        rawAnswer: run.answer && runs.answer(run),
        destination: newChat(run.mode),
      };
    },
    async answerConsultation({ id, text }) {
      const project = await openProject(services, runs.get(id).project);
      if (cycles.store.find(id)) {
        const cycle = await answerCycle(services, project, id, text, "console");
        return { message: `The reply is passed on: ${cycle.state}.` };
      }
      const run = answerConsultation(services, project, id, { raw: Buffer.from(text) }, "console");
      return { message: run.answer?.whole ? "The answer is saved and checked." : "Saved, but it looks cut off." };
    },
  };
}

/** How many consultations and cycles wait for ChatGPT's answer. */
export function countWaiting({ consultations, cycles }: Services): number {
  const runs = consultations.runs.open().filter((run) => !cycles.store.find(run.id) && takesAnswer(run));
  return runs.length + cycles.store.latest(MOST_CYCLES).filter(awaitsReply).length;
}

function takesAnswer(run: Run): boolean {
  return wasSent(run) && !run.cancelled && !run.answer?.whole;
}

function summary(run: Run, cycle?: Cycle): ConsultationSummary {
  const { id, project, title, state, createdAt, receipt, cancelled } = run;
  if (cycle)
    return { id, project, title, createdAt, state: cycle.state.toLowerCase(), takesAnswer: awaitsReply(cycle) };
  const verdict = cancelled ? "cancelled" : receipt?.acceptance.verdict;
  return { id, project, title, state, createdAt, verdict, takesAnswer: takesAnswer(run) };
}

/** A cycle's prompt is the latest message that Trestle has written. */
function exchangeOf(cycle: Cycle): Omit<ConsultationDetail, keyof ConsultationSummary> {
  const { taskId, iteration, history } = cycle;
  const reply = history.findLast(({ from }) => from === "chatgpt");
  return {
    checks: `Review cycle ${taskId}, iteration ${iteration}.`,
    prompt: history.findLast(({ from }) => from === "trestle")?.text,
    destination: destinationOf(cycle),
    summary: reply && `${reply.state}\n${reply.text}`,
    findings: [],
    doubts: [],
    lists: [],
  };
}

function checkedAnswer(run: Run): Pick<ConsultationDetail, "checks" | "summary" | "findings" | "doubts" | "lists"> {
  const { view, verification } = run;
  const checks = verification?.checks ?? [];
  const marked = checks.filter(({ kind }) => kind === "finding").slice(0, view?.findings.length);
  const lists = {
    "Key points": view?.key_points,
    Tests: view?.tests,
    Uncertainties: view?.uncertainties,
    "Citations, none of them opened": view?.citations,
    Notes: view?.notes,
  };
  return {
    checks: describeChecks(run),
    summary: view && [view.verdict, view.summary].filter(Boolean).join(": "),
    findings: (view?.findings ?? []).map((finding, index) => {
      const { status = "pending", reason = "not verified yet" } = marked[index] ?? {};
      return { ...finding, subject: placeOf(finding), status, reason };
    }),
    doubts: checks.filter((check) => check.status !== "pass" && !marked.includes(check)),
    lists: Object.entries(lists).flatMap(([title, items]) => (items?.length ? { title, items } : [])),
  };
}
