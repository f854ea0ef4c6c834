import { splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import { type Answer, readAnswer, SUMMARY_LINES } from "./answer.js";

const VIEW_BYTES = 18_000;

/** An answer within fixed bounds. `shortened` says that the raw one has more. */
export interface View extends Answer {
  shortened: boolean;
}

/** The same text always gives the same view. Texts get shorter until it fits, so that no part crowds out another. */
export function compress(text: string): View {
  const answer = readAnswer(text);
  for (let scale = 1; ; scale *= 0.8) {
    const cut = (part: string, length: number) => clip(part, Math.ceil(length * scale));
    const some = (list: string[], most: number) => list.slice(0, most).map((item) => cut(item, 1000));
    const view: Answer = {
      ...answer,
      verdict: clip(answer.verdict, 40),
      summary: cut(answer.summary, 5000),
      findings: answer.findings.slice(0, 30).map(({ severity, file, line, claim, evidence, recommendation }) => ({
        severity: clip(severity, 12),
        file: cut(file, 1000),
        line: typeof line === "string" ? clip(line, 12) : line,
        claim: cut(claim, 1000),
        evidence: cut(evidence, 400),
        recommendation: cut(recommendation, 800),
      })),
      key_points: some(answer.key_points, 30),
      tests: some(answer.tests, 12),
      uncertainties: some(answer.uncertainties, 12),
      notes: some(answer.notes, 12),
      // Half a link is of no use, so these get fewer and never shorter.
      citations: answer.citations.filter((link) => link.length <= 2000).slice(0, Math.floor(200 * scale)),
    };
    const json = JSON.stringify(view);
    if (Buffer.byteLength(json) > VIEW_BYTES) continue;
    const lostProse =
      answer.parse_mode === "text" && splitLines(text).filter((row) => row.trim()).length > SUMMARY_LINES;
    return { ...view, shortened: lostProse || answer.parse_mode === "garbled-json" || json !== JSON.stringify(answer) };
  }
}
