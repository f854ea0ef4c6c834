import { splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import { type PastedObject, pastedObjects } from "./pasted-json.js";

const SEVERITIES = ["critical", "high", "medium", "low"];
const ANSWER_KEYS = ["verdict", "summary", "findings", "key_points", "citations", "uncertainties", "methodology"];
const VIEW_BYTES = 18_000;

export interface Finding {
  severity: string;
  file: string;
  /** A text here is whatever stood in place of a number. */
  line: number | string | null;
  claim: string;
  evidence: string;
  recommendation: string;
}

/** An answer in one shape, whatever shape it came in. `notes` holds the members that nobody asked for. */
export interface Answer {
  parse_mode: "json" | "cut-off-json" | "text";
  verdict: string;
  summary: string;
  /** The gravest first. */
  findings: Finding[];
  key_points: string[];
  tests: string[];
  uncertainties: string[];
  notes: string[];
  citations: string[];
}

/** An answer within fixed bounds. `shortened` says that the raw one holds more. */
export interface View extends Answer {
  shortened: boolean;
}

export function readAnswer(text: string): Answer {
  const object = answerAmong(pastedObjects(text));
  const answer = object ? fromJson(object) : fromProse(text);
  const rank = ({ severity }: Finding) => (SEVERITIES.includes(severity) ? SEVERITIES.indexOf(severity) : 9);
  return { ...answer, findings: answer.findings.toSorted((a, b) => rank(a) - rank(b)) };
}

/** With `mayBeUnfinished`, nobody saw the answer end, so prose that stops in mid-sentence counts too. */
export function isCutOff(text: string, mayBeUnfinished: boolean): boolean {
  const objects = pastedObjects(text);
  const object = answerAmong(objects);
  if (object) return object.cutOff;
  if (objects.some(({ cutOff, opensLine }) => cutOff && opensLine)) return true;
  const rows = splitLines(text.trim());
  if (rows.filter((row) => /^\s*```[^`]*$/.test(row.replace(/`{4,}/, "```"))).length % 2 === 1) return true;
  const last = rows.at(-1) ?? "";
  const isSentence = !/^\s*(?:[-*+#|>]|\d+[.)])|:\/\/\S{1,2000}$/.test(last) && last.split(" ", 5).length === 5;
  const lacksItsStop = isSentence && /[.!?]\s/.test(text.trim()) && /[\p{L}\p{N}]$/u.test(last);
  return mayBeUnfinished && (/[,:;(]$/.test(last) || lacksItsStop);
}

/** Of several objects, the one most like an answer, and of equals the last: a model may first repeat the template. */
function answerAmong(objects: PastedObject[]): PastedObject | undefined {
  const likeness = ({ value }: PastedObject) => ANSWER_KEYS.filter((key) => key in value).length;
  const alike = objects.filter((object) => likeness(object) > 0);
  return alike.find(({ cutOff }) => cutOff) ?? alike.sort((a, b) => likeness(a) - likeness(b)).at(-1);
}

const asText = (value: unknown): string =>
  typeof value === "string" ? value.trim() : (JSON.stringify(value ?? undefined) ?? "");
const asList = (value: unknown): unknown[] => [value ?? []].flat().filter((item) => item !== "" && item !== null);
const asFields = (value: unknown, key: string): Record<string, unknown> =>
  value && typeof value === "object" ? { ...value } : { [key]: value };

function fromJson({ value, cutOff }: PastedObject): Answer {
  const { verdict, summary, findings, citations, key_points, tests, uncertainties, ...rest } = value;
  const links = asList(citations).map((citation) => asText(asFields(citation, "url").url ?? citation));
  return {
    parse_mode: cutOff ? "cut-off-json" : "json",
    verdict: asText(verdict),
    summary: asText(summary),
    findings: asList(findings).map((finding) => findingOf(asFields(finding, "claim"))),
    key_points: asList(key_points).map(asText),
    tests: asList(tests).map(asText),
    uncertainties: asList(uncertainties).map(asText),
    notes: Object.entries(rest).flatMap(([key, inner]) => asList(inner).map((item) => `${key}: ${asText(item)}`)),
    // A chat window turns a bare link into [link](link).
    citations: [...new Set(links.map((link) => /^\[[^\]]*\]\((\S+)\)$/.exec(link)?.[1] ?? link))],
  };
}

function findingOf(fields: Record<string, unknown>): Finding {
  const [, file = "", lineInFile] = /^(.*?)(?::(\d+)(?:[-:]\d+)?)?$/s.exec(asText(fields.file ?? fields.path)) ?? [];
  const line = asText(fields.line ?? lineInFile);
  const number = /^L?(\d{1,9})(?:\s*[-–]\s*L?\d+)?$/.exec(line)?.[1];
  return {
    severity: asText(fields.severity).toLowerCase(),
    file,
    line: number ? Number(number) : line || null,
    claim: asText(fields.claim ?? fields.title ?? fields.description),
    evidence: asText(fields.evidence),
    recommendation: asText(fields.recommendation),
  };
}

const LINK = /\bhttps?:\/\/(?:[^\s<>"“”`()[\]]|\([^\s()]{0,200}\)){1,2000}/g;
const PLACE = /(?<![\w./@~-])([\w./@~-]{1,300}\.[A-Za-z]\w{0,9}):(\d+)/;
const HEDGE =
  /\b(?:may|might|possibly|perhaps|unsure|uncertain|unclear|not sure|assum\w+|however|warning|could not)\b/i;

function fromProse(text: string): Answer {
  const rows = splitLines(text).flatMap((row) => row.trim() || []);
  const findings = rows.flatMap((claim) => {
    const [, file, line] = PLACE.exec(claim.replace(LINK, "")) ?? [];
    const severity = /\b(?:critical|high|medium|low)\b(?!-)/i.exec(claim)?.[0];
    return file || severity ? findingOf({ severity, file, line, claim }) : [];
  });
  const links = (text.match(LINK) ?? []).map((link) => link.replace(/[.,;:!?*']{1,5}$/, ""));
  return {
    parse_mode: "text",
    verdict: "",
    summary: rows.slice(0, 10).join("\n"),
    findings,
    key_points: [],
    tests: [],
    uncertainties: rows.filter((row) => HEDGE.test(row)),
    notes: [],
    // A server on this machine is something that an answer talks about, not a source.
    citations: [...new Set(links.filter((link) => !/^http:\/\/(?:localhost|127\.0\.0\.1)\b/.test(link)))],
  };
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
    const lostProse = answer.parse_mode === "text" && splitLines(text).filter((row) => row.trim()).length > 10;
    return { ...view, shortened: lostProse || json !== JSON.stringify(answer) };
  }
}
