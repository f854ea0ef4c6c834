export interface Finding {
  /** As the answer numbers it, such as "7" or "F2"; else its position. The first release stored none. */
  number?: string;
  severity: string;
  file: string;
  /** A text here is whatever stood in place of a number. */
  line: number | string | null;
  claim: string;
  evidence: string;
  /** The evidence is code that stood under no label, and so may be an example and no quotation. */
  unlabelled?: boolean;
  recommendation: string;
}

/** An answer in one shape, whatever shape it came in. `notes` has what belongs to no other part. */
export interface Answer {
  parse_mode: "json" | "cut-off-json" | "garbled-json" | "text";
  verdict: string;
  summary: string;
  findings: Finding[];
  questions: string[];
  key_points: string[];
  tests: string[];
  uncertainties: string[];
  notes: string[];
  citations: string[];
  /** Only the first release left parts of an answer out. */
  shortened?: boolean;
}

/** ChatGPT has asked something in place of answering. */
export function asksBack(answer: Answer | undefined): boolean {
  return Boolean(
    answer?.questions.length && !answer.verdict && answer.findings.length + answer.key_points.length === 0,
  );
}

export function placeOf({ file, line }: Finding): string {
  return line === null || !file ? file : `${file}:${line}`;
}

/** The lists of an answer that have items, under their titles. */
export function listsOf(answer: Answer): { title: string; items: string[] }[] {
  return Object.entries({
    Questions: answer.questions.filter((question) => !answer.summary.includes(question)),
    "Key points": answer.key_points,
    Tests: answer.tests,
    Uncertainties: answer.uncertainties,
    "Citations, none of them opened": answer.citations,
    Notes: answer.notes,
  }).flatMap(([title, items]) => (items.length > 0 ? { title, items } : []));
}
