// The answer that the JSON objects in a text give together.

import type { Answer, Finding } from "./answer.js";
import { fieldOf } from "./finding.js";
import type { PastedObject } from "./json.js";
import { fromProse } from "./prose.js";

const PARSE_MODES = { whole: "json", "cut-off": "cut-off-json", garbled: "garbled-json" } as const;

const asText = (value: unknown): string =>
  typeof value === "string" ? value.trim() : (JSON.stringify(value ?? undefined) ?? "");
export const asList = (value: unknown): unknown[] =>
  [value ?? []].flat().filter((item) => item !== "" && item !== null);
export const asFields = (value: unknown, key: string): Record<string, unknown> =>
  value && typeof value === "object" ? { ...value } : { [key]: value };

export function isFinding(value: unknown): boolean {
  const { file, path, location, severity, claim } = asFields(value, "claim");
  return Boolean((file ?? path ?? location) && (severity ?? claim));
}

/** `parts` are in the order of the text. Each is an answer, more of one, or a single finding. */
export function fromJson(parts: PastedObject[], text: string): Answer {
  const members = new Map<string, unknown[]>();
  for (const { value } of parts) {
    for (const [name, inner] of Object.entries(isFinding(value) && !value.findings ? { findings: value } : value)) {
      // A model may call its findings "issues", or sort them into several lists.
      const key = Array.isArray(inner) && inner.length > 0 && inner.every(isFinding) ? "findings" : name;
      const earlier = members.get(key) ?? [];
      const known = new Set(earlier.map(asText));
      members.set(key, [...earlier, ...asList(inner).filter((item) => !known.has(asText(item)))]);
    }
  }
  const {
    request: _,
    verdict = [],
    summary = [],
    findings = [],
    questions = [],
    citations = [],
    key_points = [],
    tests = [],
    uncertainties = [],
    ...rest
  } = Object.fromEntries(members);
  const [before = "", ...after] = [0, ...parts.map(({ end }) => end)].map((from, index) =>
    text.slice(from, parts[index]?.start).replace(/(?:`{3,}|~{3,})\w{0,20}/g, ""),
  );
  const listed = findings.map((finding, index) => findingOf(asFields(finding, "claim"), index));
  // A finding that is added in prose must be checked too, or the answer would be accepted without it.
  const added = fromProse([before, ...after].join("\n\n"))
    .findings.filter(({ severity, line }) => severity && line)
    .filter(({ file, line }) => !listed.some((each) => each.file === file && each.line === line))
    .map((finding, index) => ({ ...finding, number: String(listed.length + index + 1) }));
  const oneLine = (part: string) => asList(part.replace(/\s+/g, " ").trim());
  const around = { "before the JSON": oneLine(before), "after the JSON": after.flatMap(oneLine) };
  const links = citations.map((citation) => asText(asFields(citation, "url").url ?? citation));
  return {
    parse_mode: PARSE_MODES[parts.findLast(({ condition }) => condition !== "whole")?.condition ?? "whole"],
    verdict: verdict.map(asText).join(", then "),
    summary: summary.map(asText).join("\n"),
    findings: [...listed, ...added],
    questions: questions.map(asText),
    key_points: key_points.map(asText),
    tests: tests.map(asText),
    uncertainties: uncertainties.map(asText),
    notes: Object.entries({ ...around, ...rest }).flatMap(([key, items]) =>
      items.map((item) => `${key}: ${asText(item)}`),
    ),
    // A chat window turns a bare link into [link](link).
    citations: [...new Set(links.map((link) => /^\[[^\]]*\]\((\S+)\)$/.exec(link)?.[1] ?? link))],
  };
}

/** A member of any other name becomes a part of the claim, under that name. */
function findingOf(fields: Record<string, unknown>, index: number): Finding {
  const unread = new Map(Object.entries(fields).filter(([, value]) => asList(value).length > 0));
  const take = (...names: string[]) => {
    const name = names.find((each) => unread.has(each)) ?? "";
    const value = unread.get(name);
    unread.delete(name);
    return value;
  };
  const place = asText(take("file", "path", "location"));
  const [, file = "", lineInFile] = /^(.*?)(?::(\d+)(?:[-:]\d+)?)?$/s.exec(place) ?? [];
  const line = asText(take("line", "lines") ?? lineInFile);
  const lineNumber = /^L?(\d{1,9})(?:\s*[-–]\s*L?\d+)?$/.exec(line)?.[1];
  const number = asText(take("number", "id") ?? index + 1);
  const severity = asText(take("severity", "priority")).toLowerCase().replace(/\.$/, "");
  const evidence = asList(take("evidence")).map(asText).join("\n…\n");
  const [claims, fixes]: [string[], string[]] = [asList(take("title")).map(asText), []];
  for (const [name, value] of unread) {
    const field = fieldOf({ text: name.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ") })?.field;
    if (field === "recommendation") fixes.push(asText(value));
    else claims.push(field === "claim" ? asText(value) : `${name}: ${asText(value)}`);
  }
  return {
    number,
    severity,
    file,
    line: lineNumber ? Number(lineNumber) : line || null,
    claim: claims.join("\n"),
    evidence,
    recommendation: fixes.join("\n"),
  };
}
