// What the lines of one finding say: its severity, its place, and its labelled fields.

import type { Finding } from "./answer.js";
import type { Line } from "./lines.js";

const FIELDS = {
  number: "#|no\\.?|id",
  severity: "severity|priority|sev",
  file: "files?|locations?|where|path|file ?(?:[:/&]|and) ?lines?",
  line: "lines?",
  claim: "finding|issue|problem|claim|title|summary|description|details?|what(?:'s wrong)?",
  remark: "impact|why(?: it matters)?|explanation|risk|example|tests?|notes?",
  evidence: "evidence|(?:current |quoted |offending )?code|quote|snippet",
  recommendation: "(?:suggested |recommended |proposed )?(?:fix|change)|recommendations?|suggestion|remedy|solution",
};
const LABELS = Object.entries(FIELDS).map(([field, words]) => ({
  field: field as keyof typeof FIELDS,
  shape: new RegExp(`^(?:${words})(?:\\s*[:：]\\s*|\\.\\s+| [—–-] |\\.?$)`, "i"),
}));
const LABEL_IN_LINE =
  /\s+(?:[|·—–] )?(?=(?:Severity|File|Location|Lines?|Evidence|Fix|Recommendation|Suggested fix):\s)/;

export const SEVERITY = "critical|blocker|high|major|medium|moderate|low|minor|nit|p[0-3]";
const TAG = `(${SEVERITY})(?:[ -](?:severity|priority|risk))?`;
const SEVERITY_TAGS = [
  new RegExp(`[[(](?:severity:? )?${TAG}[\\]),;]`, "i"),
  new RegExp(`(?:^|[—–|·,-] |severity: )${TAG}(?:\\s*[:—–|·,.)]| - | \\(|$)`, "i"),
];
const LEADING_SEVERITY = new RegExp(`^${TAG} (.*)`, "i");

const LINK = /\bhttps?:\/\/\S+/g;
const PATH = String.raw`(?<![\w./@~[\]-])((?:[\w.@~-][\w.@~[\]-]{0,80}/|\[\w+\]/){0,20}(?:(?:[\w.@-]{1,80}|\[[\w.]+\])\.[A-Za-z]\w{0,9}|Makefile|Dockerfile))`;
const PLACE = new RegExp(String.raw`${PATH}(?::L?|#L|,? \(?(?:(?:at |around |near )?[Ll]ines? |L)~?)(\d+)`);
const LINE_FIRST = new RegExp(String.raw`\b[Ll]ines? (\d+)(?:[-–]\d+)? (?:of|in) ${PATH}`);
const ANY_PATH = new RegExp(PATH, "g");
const LEADS_TO_EXAMPLE = /\b(?:fix|instead|replace|change|use|should|try|suggest\w*|example|repro\w*|add)\b[^.]*:$/i;

export function fieldOf({ text, isCode }: Line) {
  const { field, shape } = (!isCode && LABELS.find(({ shape }) => shape.test(text))) || {};
  return field && shape ? { field, value: text.replace(shape, "") } : undefined;
}

/** A word such as "high" counts only where it stands as a tag, and not in "high memory use". */
export function severityIn(text: string): string | undefined {
  const [, leading, rest = ""] = LEADING_SEVERITY.exec(text) ?? [];
  const isTag = /^[A-Z][a-z]* [a-z]/.test(rest) || placeIn(rest)?.index === 0 || leading === leading?.toUpperCase();
  const tags = SEVERITY_TAGS.flatMap((shape) => shape.exec(text)?.[1] ?? []);
  return ((isTag && leading) || tags[0])?.toLowerCase();
}

export function placeIn(text: string): { file: string; line: number; index: number } | undefined {
  const bare = text.replace(LINK, "");
  const [usual, reversed] = [PLACE.exec(bare), LINE_FIRST.exec(bare)];
  if (usual) return { file: usual[1] ?? "", line: Number(usual[2]), index: usual.index };
  return reversed ? { file: reversed[2] ?? "", line: Number(reversed[1]), index: reversed.index } : undefined;
}

/** Outside a label, only a slash tells a path from a name such as items.length. */
export function pathIn(text: string, isLabelled = false): string | undefined {
  return text
    .replace(LINK, "")
    .match(ANY_PATH)
    ?.find((path) => isLabelled || path.includes("/"));
}

/** `section` is what a heading above says of all its findings. Text under no known label is part of the claim. */
export function findingOf(lines: Line[], section: Partial<Pick<Finding, "severity" | "file">>): Finding {
  const parts: Partial<Record<keyof typeof FIELDS | "block", string[]>> = {};
  let open: keyof typeof parts = "claim";
  let previous: Line | undefined;
  const pieces = lines.flatMap((line) =>
    line.isCode ? line : line.text.split(LABEL_IN_LINE).map((text): Line => ({ text })),
  );
  for (const line of pieces) {
    const { field, value = line.text } = fieldOf(line) ?? {};
    const startsBlock =
      line.isCode && !previous?.isCode && !parts.block && !LEADS_TO_EXAMPLE.test(previous?.text ?? "");
    if (field) open = field === "remark" ? "claim" : field;
    else if (startsBlock && open !== "recommendation" && open !== "evidence") open = "block";
    else if (open !== "recommendation" && parts[open] && !(line.isCode && /evidence|block/.test(open))) open = "claim";
    if (value) parts[open] = [...(parts[open] ?? []), field === "remark" ? line.text : value];
    previous = line;
  }
  const textOf = (field: keyof typeof parts) => parts[field]?.join("\n") ?? "";
  const [where, claim] = [textOf("file"), textOf("claim")];
  const place = placeIn(where) ?? (where ? undefined : (placeIn(claim) ?? placeIn(textOf("evidence"))));
  const line = place?.line ?? /\d+/.exec(textOf("line"))?.[0] ?? /\blines? (\d+)/i.exec(`${where} ${claim}`)?.[1];
  const severity = new RegExp(`\\b(?:${SEVERITY})\\b`, "i").exec(textOf("severity"))?.[0] ?? textOf("severity");
  return {
    number: lines[0]?.number ?? (textOf("number").replace(/^#|\.$/g, "") || undefined),
    severity:
      severity.toLowerCase() || parts.claim?.slice(0, 2).map(severityIn).find(Boolean) || section.severity || "",
    file: place?.file ?? pathIn(where, true) ?? section.file ?? pathIn(claim) ?? "",
    line: line === undefined ? null : Number(line),
    claim: parts.evidence && parts.block ? `${claim}\n${textOf("block")}` : claim,
    evidence: textOf("evidence") || textOf("block"),
    ...(parts.block && !parts.evidence && { unlabelled: true }),
    recommendation: textOf("recommendation"),
  };
}
