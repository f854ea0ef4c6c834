import { describeChecks } from "../../consult/report.js";
import { type Run, wasSent } from "../../consult/run.js";
import { placeOf } from "../../consult/verification.js";
import type { Services } from "../../tools/services.js";
import type { ConsultationDetail, ConsultationSummary, Handlers } from "../contract.js";
import { openProject } from "../projects.js";

const MOST_LISTED = 200;

type Names = "consultations" | "consultation" | "answerConsultation";

export function consultationCalls(services: Services): Pick<Handlers, Names> {
  const { consultations } = services;
  const { runs } = consultations;
  return {
    consultations: ({ project }) =>
      runs
        .latest(MOST_LISTED)
        .filter((run) => !project || run.project === project)
        .map(summary),
    consultation({ id }) {
      const run = consultations.status(id);
      return {
        ...summary(run),
        ...checkedAnswer(run),
        mode: run.mode,
        prompt: run.authorization && !run.cancelled ? runs.prompt(run) : undefined,
        rawAnswer: run.answer && runs.answer(run),
      };
    },
    async answerConsultation({ id, text }) {
      const project = await openProject(services, runs.get(id).project);
      const run = consultations.answer(id, project, { raw: Buffer.from(text), source: "owner" });
      return { message: run.answer?.whole ? "The answer is saved and checked." : "Saved, but it looks cut off." };
    },
  };
}

export function takesAnswer(run: Run): boolean {
  return wasSent(run) && !run.cancelled && !run.answer?.whole;
}

function summary(run: Run): ConsultationSummary {
  const { id, project, title, state, createdAt, receipt, cancelled } = run;
  const verdict = cancelled ? "cancelled" : receipt?.acceptance.verdict;
  return { id, project, title, state, createdAt, verdict, takesAnswer: takesAnswer(run) };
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
