import * as z from "zod";
import { keepStart } from "../base/budget.js";
import type { Store } from "../base/store.js";
import { count, firstLine, lines, paragraphs } from "../base/wording.js";
import { wholeMaskedDiff } from "../git/diff-text.js";
import type { Repository } from "../git/repositories.js";
import { reviewDiff } from "../git/review-diff.js";
import type { Snapshots } from "../history/snapshots.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Project } from "../policy/project.js";
import { type CitationCheck, checkCitation } from "../workspace/citations.js";
import { type AnswerFormat, invalidAnswer, parseAnswer } from "./answer-schema.js";
import type { Assignment } from "./prompt.js";

const DIFF_BYTES = 150_000;
const SEVERITIES = ["critical", "high", "medium", "low"] as const;

const reviewSchema = z.strictObject({
  verdict: z.enum(["approve", "needs-attention"]),
  summary: z.string(),
  findings: z.array(
    z.strictObject({
      severity: z.enum(SEVERITIES),
      title: z.string(),
      file: z.string(),
      line: z.int(),
      evidence: z.string(),
      explanation: z.string(),
      recommendation: z.string(),
    }),
  ),
});

/** The uncommitted work; with `base`, all that the work tree has gained since its branch left `base`. */
export async function reviewAssignment(
  project: Project,
  repository: Repository,
  base?: string,
  focus?: string,
): Promise<Assignment> {
  const diff = await reviewDiff(project, repository, "base", base);
  const text = keepStart(project.masker.mask(wholeMaskedDiff(diff)), DIFF_BYTES, "Read the remaining files yourself.");
  return { role: "review", task: paragraphs(focus && `Look above all at: ${focus}`, `<diff>\n${text}\n</diff>`) };
}

/** Codex's answer, with the most severe finding first and each citation checked against the code. */
function readReview(project: Project, answer: string) {
  const parsed = reviewSchema.safeParse(parseAnswer(answer));
  if (!parsed.success) throw invalidAnswer(z.prettifyError(parsed.error));
  const findings = parsed.data.findings
    .map((finding) => ({ ...finding, check: checkCitation(project, finding) }))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { ...parsed.data, findings, confirmed: findings.filter(({ check }) => check.foundAt).length };
}

/** Whether Codex's raw answer asks for changes. An objection with no evidence in the code does not count. */
export function reviewObjects(project: Project, answer: string): boolean {
  const { verdict, confirmed } = readReview(project, answer);
  return verdict === "needs-attention" && confirmed > 0;
}

export function reviewFormat(project: Project): AnswerFormat {
  const read = (answer: string) => {
    const { verdict, summary, findings, confirmed } = readReview(project, answer);
    return paragraphs(
      `Verdict: ${verdict}. ${summary.replace(/\s+/g, " ")}`,
      `${count(findings.length, "finding")}; Trestle found the evidence of ${confirmed} in the code.`,
      ...findings.map(({ severity, title, file, line, evidence, explanation, recommendation, check }, index) =>
        lines(
          `${index + 1}. [${describeCheck(check)}] ${severity}, ${firstLine(file, 300)}:${line}: ${firstLine(title, 300)}`,
          ...[`Evidence: ${evidence}`, explanation, `Fix: ${recommendation}`].map((part) => part.replace(/^/gm, "   ")),
        ),
      ),
    );
  };
  return { schema: JSON.parse(JSON.stringify({ ...z.toJSONSchema(reviewSchema), $schema: undefined })), read };
}

/** Decides whether an agent may stop. `review` is called only for new changes, and only while rounds are left. */
export async function gateDecision<Result extends { error?: string; facts: Record<string, unknown> }>(
  { store, snapshots, jobs }: { store: Store; snapshots: Snapshots; jobs: Jobs },
  project: Project,
  { wasSentBack, mostRounds }: { wasSentBack: boolean; mostRounds: number },
  review: () => Promise<Result>,
): Promise<{ decision: "allow" | "out-of-rounds" } | { decision: "block" | "failed"; result: Result }> {
  const key = `gate:${project.key}`;
  const last = store.recall<{ tree: string; rounds: number }>(key);
  const { tree } = await snapshots.source(project);
  // An agent that has changed nothing has answered a question, or disagrees with the review.
  if (tree === last?.tree) return { decision: "allow" };
  const rounds = wasSentBack ? (last?.rounds ?? 0) : 0;
  if (rounds >= mostRounds) return { decision: "out-of-rounds" };

  const result = await review();
  if (result.error === "not_found") return { decision: "allow" };
  const { status, job_id } = result.facts;
  const asksForChanges = status === "completed" ? jobs.details(String(job_id))?.asksForChanges : undefined;
  if (asksForChanges === undefined) return { decision: "failed", result };
  store.remember(key, { tree, rounds: rounds + 1 });
  return asksForChanges ? { decision: "block", result } : { decision: "allow" };
}

function describeCheck({ status, reason, foundAt }: CitationCheck): string {
  if (status === "pass") return "evidence confirmed";
  return foundAt ? `evidence found, but at line ${foundAt}` : `UNCONFIRMED: ${reason}`;
}
