import * as z from "zod";
import { keepStart } from "../base/budget.js";
import type { Store } from "../base/store.js";
import { count, firstLine, lines, paragraphs, size } from "../base/wording.js";
import type { Diff } from "../git/diff.js";
import { wholeMaskedDiff } from "../git/diff-text.js";
import type { Snapshots } from "../history/snapshots.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Project } from "../policy/project.js";
import { type Anchor, type Citation, citationChecker } from "../workspace/citations.js";
import { invalidAnswer, parseAnswer } from "./answer-schema.js";
import type { JobSpec } from "./job-spec.js";
import type { Assignment } from "./prompt.js";

const DIFF_BYTES = 150_000;
const SEVERITIES = ["critical", "high", "medium", "low"] as const;

const reviewSchema = z.strictObject({
  verdict: z.enum(["pass", "changes_requested"]),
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

/** The task of reviewing `diff`, and the reading of its answer. `folder` has the files as the diff leaves them. */
export function reviewOf(folder: Project, diff: Diff, focus?: string): { work: Assignment } & Pick<JobSpec, "format"> {
  const whole = folder.masker.mask(wholeMaskedDiff(diff));
  const text = keepStart(whole, DIFF_BYTES, "Read the remaining files yourself.");
  const read = (answer: string) => {
    const { verdict, summary, findings } = readReview(answer);
    const anchors = findings.map(citationChecker(folder, diff.files));
    const unplaced = anchors.filter((anchor) => "reason" in anchor).length;
    return paragraphs(
      `Verdict: ${verdict}. ${summary.replace(/\s+/g, " ")}`,
      lines(
        `${count(findings.length, "finding")}.${unplaced ? ` Trestle could not place ${unplaced} in the code: check those yourself.` : ""}`,
        text !== whole && `The diff was cut at ${size(DIFF_BYTES)}, and Codex was told to read the remaining files.`,
        diff.withheld && `Not reviewed: ${count(diff.withheld, "private file")}.`,
      ),
      ...findings.map((finding, index) => {
        const { severity, title, evidence, explanation, recommendation } = finding;
        const [mark, place] = describeAnchor(anchors[index], finding);
        return lines(
          `${index + 1}. [${mark}] ${severity}, ${firstLine(place, 300)}: ${firstLine(title, 300)}`,
          ...[`Evidence: ${evidence}`, explanation, `Fix: ${recommendation}`].map((part) => part.replace(/^/gm, "   ")),
        );
      }),
    );
  };
  return {
    work: { role: "review", task: paragraphs(focus && `Look above all at: ${focus}`, `<diff>\n${text}\n</diff>`) },
    format: {
      schema: JSON.parse(JSON.stringify({ ...z.toJSONSchema(reviewSchema), $schema: undefined })),
      read,
      asksForChanges: (answer) => readReview(answer).verdict === "changes_requested",
    },
  };
}

/** Codex's answer, with the most severe finding first. A critical or high one outranks a verdict of `pass`. */
function readReview(answer: string): z.output<typeof reviewSchema> {
  const parsed = reviewSchema.safeParse(parseAnswer(answer));
  if (!parsed.success) throw invalidAnswer(z.prettifyError(parsed.error));
  const { verdict, summary, findings } = parsed.data;
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  const isSevere = findings.some(({ severity }) => severity === "critical" || severity === "high");
  return { verdict: isSevere ? "changes_requested" : verdict, summary, findings };
}

function describeAnchor(anchor: Anchor | undefined, cited: Citation): [mark: string, place: string] {
  const given = `${cited.file}:${cited.line}`;
  if (!anchor || "reason" in anchor) return [`not placed: ${anchor?.reason}`, given];
  const place = `${anchor.file}:${anchor.line}`;
  const found = `evidence confirmed${{ new: "", old: " in removed code", diff: " in the diff only" }[anchor.side]}`;
  return [place === given ? found : `${found}; Codex cited ${firstLine(given, 300)}`, place];
}

type GateDecision<Result> =
  | { decision: "out-of-rounds" }
  | { decision: "unchanged"; asksForChanges?: boolean }
  | { decision: "failed"; result: Result }
  | { decision: "pass" | "block"; result: Result; review: string };

/** Decides whether an agent may stop. `review` is called only for new changes, and only while rounds are left. */
export async function gateDecision<Result extends { facts: Record<string, unknown> }>(
  { store, snapshots, jobs }: { store: Store; snapshots: Snapshots; jobs: Jobs },
  project: Project,
  { wasSentBack, mostRounds }: { wasSentBack: boolean; mostRounds: number },
  review: () => Promise<Result>,
): Promise<GateDecision<Result>> {
  const key = `gate:${project.key}`;
  const last = store.recall<{ tree: string; rounds: number; asksForChanges?: boolean }>(key);
  const { tree } = await snapshots.source(project);
  // An agent that has changed nothing has answered a question, or disagrees with the review.
  if (tree === last?.tree) return { decision: "unchanged", asksForChanges: last.asksForChanges };
  const rounds = wasSentBack ? (last?.rounds ?? 0) : 0;
  if (rounds >= mostRounds) return { decision: "out-of-rounds" };

  const result = await review();
  const { status, job_id } = result.facts;
  const { asksForChanges, answer = "" } = (status === "completed" && jobs.details(String(job_id))) || {};
  if (asksForChanges === undefined) return { decision: "failed", result };
  store.remember(key, { tree, rounds: rounds + 1, asksForChanges });
  return { decision: asksForChanges ? "block" : "pass", result, review: answer };
}
