import { splitLines } from "../base/text.js";
import { type PastedObject, pastedObjects, withoutMarkdownEscapes } from "./pasted-json.js";
import { withoutSourceMarks } from "./pasted-text.js";

const SEVERITIES = ["critical", "high", "medium", "low"];
const ANSWER_KEYS = ["verdict", "summary", "findings", "key_points", "citations", "uncertainties", "methodology"];
export const SUMMARY_LINES = 10;
const PARSE_MODES = { whole: "json", "cut-off": "cut-off-json", garbled: "garbled-json" } as const;

export interface Finding {
  severity: string;
  file: string;
  /** A text here is whatever stood in place of a number. */
  line: number | string | null;
  claim: string;
  evidence: string;
  recommendation: string;
}

/** An answer in one shape, whatever shape it came in. `notes` has the text around the JSON, and any extra members. */
export interface Answer {
  parse_mode: (typeof PARSE_MODES)[PastedObject["condition"]] | "text";
  verdict: string;
  summary: string;
  /** The most severe first. */
  findings: Finding[];
  key_points: string[];
  tests: string[];
  uncertainties: string[];
  notes: string[];
  citations: string[];
}

export function readAnswer(pasted: string): Answer {
  const { text, object } = findAnswer(pasted);
  const answer = object ? fromJson(object, text) : fromProse(text);
  const rank = ({ severity }: Finding) => (SEVERITIES.includes(severity) ? SEVERITIES.indexOf(severity) : 9);
  return { ...answer, findings: answer.findings.toSorted((a, b) => rank(a) - rank(b)) };
}

/** With `mayBeUnfinished`, nobody saw the answer end, so garbled JSON and prose that stops in mid-sentence count too. */
export function isCutOff(pasted: string, mayBeUnfinished: boolean): boolean {
  const { text, objects, object } = findAnswer(pasted);
  if (object) return object.condition === "cut-off" || (object.condition === "garbled" && mayBeUnfinished);
  if (objects.some(({ condition, opensLine }) => condition === "cut-off" && opensLine)) return true;
  const rows = splitLines(text.trim());
  if (rows.filter((row) => /^\s*```[^`]*$/.test(row.replace(/`{4,}/, "```"))).length % 2 === 1) return true;
  const last = rows.at(-1) ?? "";
  const isSentence = !/^\s*(?:[-*+#|>]|\d+[.)])|:\/\/\S{1,2000}$/.test(last) && last.split(" ", 5).length === 5;
  const lacksPeriod = isSentence && /[.!?]\s/.test(text.trim()) && /[\p{L}\p{N}]$/u.test(last);
  return mayBeUnfinished && (/[,:;(]$/.test(last) || lacksPeriod);
}

function findAnswer(pasted: string) {
  const text = withoutMarkdownEscapes(withoutSourceMarks(pasted));
  const objects = pastedObjects(text);
  const alike = objects.filter((object) => mayBeAnswer(object, text)).sort((a, b) => likeness(a) - likeness(b));
  const best = (wanted: PastedObject["condition"]) => alike.findLast(({ condition }) => condition === wanted);
  return { text, objects, object: best("cut-off") ?? best("whole") ?? best("garbled") };
}

function likeness({ value }: PastedObject): number {
  return ANSWER_KEYS.filter((key) => key in value).length;
}

/** Neither the prompt's own template, which a model may repeat, nor an example in prose that shares a key by chance. */
function mayBeAnswer(object: PastedObject, text: string): boolean {
  const { summary, findings } = object.value;
  if ([summary, asFields(asList(findings)[0], "claim").claim].some((said) => said === "..." || said === "…"))
    return false;
  const isMostOfText = object.end - object.start > text.length / 2;
  return likeness(object) > (object.condition === "cut-off" || findings || isMostOfText ? 0 : 1);
}

const asText = (value: unknown): string =>
  typeof value === "string" ? value.trim() : (JSON.stringify(value ?? undefined) ?? "");
const asList = (value: unknown): unknown[] => [value ?? []].flat().filter((item) => item !== "" && item !== null);
const asFields = (value: unknown, key: string): Record<string, unknown> =>
  value && typeof value === "object" ? { ...value } : { [key]: value };

function fromJson({ value, condition, start, end }: PastedObject, text: string): Answer {
  const { verdict, summary, findings, citations, key_points, tests, uncertainties, ...rest } = value;
  const around = [text.slice(0, start), text.slice(end)].map((part) =>
    part
      .replace(/(?:`{3,}|~{3,})\w{0,20}|\s+/g, " ")
      .replace(/ +/g, " ")
      .trim(),
  );
  const links = asList(citations).map((citation) => asText(asFields(citation, "url").url ?? citation));
  return {
    parse_mode: PARSE_MODES[condition],
    verdict: asText(verdict),
    summary: asText(summary),
    findings: asList(findings).map((finding) => findingOf(asFields(finding, "claim"))),
    key_points: asList(key_points).map(asText),
    tests: asList(tests).map(asText),
    uncertainties: asList(uncertainties).map(asText),
    notes: Object.entries({ "before the JSON": around[0], "after the JSON": around[1], ...rest }).flatMap(
      ([key, inner]) => asList(inner).map((item) => `${key}: ${asText(item)}`),
    ),
    // A chat window turns a bare link into [link](link).
    citations: [...new Set(links.map((link) => /^\[[^\]]*\]\((\S+)\)$/.exec(link)?.[1] ?? link))],
  };
}

function findingOf(fields: Record<string, unknown>): Finding {
  const [, file = "", lineInFile] = /^(.*?)(?::(\d+)(?:[-:]\d+)?)?$/s.exec(asText(fields.file ?? fields.path)) ?? [];
  const line = asText(fields.line ?? lineInFile);
  const number = /^L?(\d{1,9})(?:\s*[-–]\s*L?\d+)?$/.exec(line)?.[1];
  return {
    severity: asText(fields.severity).toLowerCase().replace(/\.$/, ""),
    file,
    line: number ? Number(number) : line || null,
    claim: asText(fields.claim ?? fields.title ?? fields.description),
    evidence: asText(fields.evidence),
    recommendation: asText(fields.recommendation),
  };
}

const LINK = /\bhttps?:\/\/(?:[^\s<>"“”`()[\]]|\([^\s()]{0,200}\)){1,2000}/g;
const PLACE = /(?<![\w./@~-])([\w./@~-]{1,300}\.[A-Za-z]\w{0,9})(?::|#L|`?,? \(?lines? )(\d+)/;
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
    summary: rows.slice(0, SUMMARY_LINES).join("\n"),
    findings,
    key_points: [],
    tests: [],
    uncertainties: rows.filter((row) => HEDGE.test(row)),
    notes: [],
    // A server on this machine is something that an answer talks about, not a source.
    citations: [...new Set(links.filter((link) => !/^http:\/\/(?:localhost|127\.0\.0\.1)\b/.test(link)))],
  };
}
