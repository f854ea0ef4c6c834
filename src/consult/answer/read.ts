import { splitLines } from "../../base/text.js";
import type { Answer, Finding } from "./answer.js";
import { type PastedObject, pastedObjects, withoutMarkdownEscapes } from "./json.js";
import { withoutSourceMarks } from "./pasted.js";
import { fromProse } from "./prose.js";

const ANSWER_KEYS = "request verdict summary findings questions key_points citations uncertainties methodology".split(
  " ",
);
const PARSE_MODES = { whole: "json", "cut-off": "cut-off-json", garbled: "garbled-json" } as const;

/** All of an answer, in its own order. The same text always gives the same result. */
export function readAnswer(pasted: string): Answer {
  const { text, object } = findAnswer(pasted);
  return object ? fromJson(object, text) : fromProse(withoutSourceMarks(pasted));
}

/** With `mayBeUnfinished`, nobody saw the answer end, so garbled JSON and prose that stops in mid-sentence count too. */
export function isCutOff(pasted: string, mayBeUnfinished: boolean): boolean {
  const { text, objects, object } = findAnswer(pasted);
  if (object) return object.condition === "cut-off" || (object.condition === "garbled" && mayBeUnfinished);
  if (objects.some(({ condition, opensLine }) => condition === "cut-off" && opensLine)) return true;
  const rows = splitLines(text.trim());
  if (rows.filter((row) => /^\s*```[^`]*$/.test(row.replace(/`{4,}/, "```"))).length % 2 === 1) return true;
  const last = rows.at(-1) ?? "";
  // A selection has lost the marks of a list, but then the line before lacks its period too.
  const isItem =
    /^\s*(?:[-*+#|>]|\d+[.)]|[\w ]{1,20}: )|\t|:\/\/\S{1,2000}$/.test(last) || /[\w)]$/.test(rows.at(-2) ?? "");
  const isSentence = !isItem && last.split(" ", 5).length === 5;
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
  const {
    request: _,
    verdict,
    summary,
    findings,
    questions,
    citations,
    key_points,
    tests,
    uncertainties,
    ...rest
  } = value;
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
    findings: asList(findings).map((finding, index) => findingOf(asFields(finding, "claim"), index)),
    questions: asList(questions).map(asText),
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

function findingOf(fields: Record<string, unknown>, index: number): Finding {
  const [, file = "", lineInFile] = /^(.*?)(?::(\d+)(?:[-:]\d+)?)?$/s.exec(asText(fields.file ?? fields.path)) ?? [];
  const line = asText(fields.line ?? lineInFile);
  const number = /^L?(\d{1,9})(?:\s*[-–]\s*L?\d+)?$/.exec(line)?.[1];
  const claims = ["title", "claim", "issue", "description", "explanation", "impact"].map((key) => asText(fields[key]));
  return {
    number: asText(fields.number ?? fields.id ?? index + 1),
    severity: asText(fields.severity).toLowerCase().replace(/\.$/, ""),
    file,
    line: number ? Number(number) : line || null,
    claim: claims.filter(Boolean).join("\n"),
    evidence: asList(fields.evidence).map(asText).join("\n…\n"),
    recommendation: asText(fields.recommendation ?? fields.fix),
  };
}
