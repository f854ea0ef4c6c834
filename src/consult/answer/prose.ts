// Splits an answer that is no JSON into its sections, and those into findings.

import type { Answer, Finding } from "./answer.js";
import { findingsUnder, gradeOf, namesCategory } from "./categories.js";
import { fieldOf, findingOf, pathIn, placeIn, SEVERITY, severityIn } from "./finding.js";
import { LIST_RANK, type Line, linesOf } from "./lines.js";
import { OFFER, onlyAsks, questionsIn } from "./questions.js";
import { takeTables } from "./tables.js";

const SECTIONS = Object.entries({
  findings: `(?:(?:key|main|other|detailed|${SEVERITY})[ -]?(?:severity |priority )?)?(?:findings|issues|problems|bugs|nits)(?: found| summary)?|summary (?:table|of findings)|(?:${SEVERITY})(?:[ -](?:severity|priority))?`,
  verdict: "(?:overall |final )?verdict",
  summary: "(?:overall |executive )?summary|overview|overall(?: assessment)?|tl;?dr",
  tests: "(?:suggested |missing |recommended )?tests(?: to (?:add|run).*)?|testing|test plan",
  uncertainties: "uncertainties|caveats|assumptions|limitations",
  questions: "(?:open |clarifying )?questions(?: for you)?",
  notes:
    "conclusion|bottom line|next steps|notes|sources|references|recommendations|strengths|what(?:'s| is| looks) good|what I (?:checked|reviewed|verified|read)",
}).map(([kind, titles]) => ({ kind, shape: new RegExp(`^(?:${titles})(?: \\(.{1,40}\\))?(?::\\s*(.*))?$`, "i") }));
const LINK = /\bhttps?:\/\/(?:[^\s<>"“”`()[\]]|\([^\s()]{0,200}\)){1,2000}/g;
const CLOSING = /^(?:overall|in short|in summary|otherwise|everything else|hope (?:this|that) helps)\b/i;

interface Section {
  /** Missing for what stands under no known title. */
  kind?: string;
  title?: Line;
  lines: Line[];
}

export function fromProse(text: string): Answer {
  const all = linesOf(text);
  const sections = sectionsOf(all).map((section) => ({ ...section, ...split(section) }));
  const listed = sections.flatMap((section) => section.findings);
  const tabled = sections.flatMap((section) => section.rows);
  // A table beside the findings themselves is an overview of them.
  const isTwin = (a: Finding, b: Finding) =>
    a.line && b.line ? a.line === b.line && a.file === b.file : Boolean(a.number) && a.number === b.number;
  const twins = listed.map((finding) => {
    const rows = tabled.filter((row) => isTwin(row, finding));
    return rows.find(({ number }) => number === finding.number) ?? rows[0];
  });
  const merged = listed.map((finding, index) => {
    const stated = Object.entries(finding).filter(([, value]) => value);
    return { ...finding, ...twins[index], ...Object.fromEntries(stated) };
  });
  const found = [...tabled.filter((row) => !twins.includes(row)), ...merged];
  const under = (...kinds: (string | undefined)[]) =>
    sections.filter(({ kind }) => kinds.includes(kind)).flatMap(({ rest }) => rest.map((line) => line.text));
  const [verdict = "", ...reasons] = under("verdict");
  const asked = questionsIn(all, text);
  const hasFindingsTitle = sections.some(({ kind }) => kind === "findings");
  const asksBack = asked.length > 0 && !verdict && !hasFindingsTitle && found.every(onlyAsks);
  // The steps of a plan may name a line too.
  const isReview =
    hasFindingsTitle ||
    found.some(({ severity, evidence }) => severity || evidence) ||
    found.filter(({ line }) => line).length * 2 >= found.length;
  const findings =
    isReview && !asksBack
      ? found.map((finding, index) => ({ ...finding, number: finding.number ?? String(index + 1) }))
      : [];
  const links = (text.match(LINK) ?? []).map((link) => link.replace(/[.,;:!?*']{1,5}$/, ""));
  const whole: Answer = {
    parse_mode: "text",
    verdict,
    summary: text
      .replace(/^\s*ChatGPT said:/, "")
      .replace(/^.{0,20}\bask\\?_[0-9a-f]{10}\W*$/m, "")
      .trim(),
    findings,
    questions: findings.length > 0 ? under("questions") : asked,
    key_points: [],
    tests: [],
    uncertainties: [],
    notes: [],
    // A server on this machine is something that an answer talks about, not a source.
    citations: [...new Set(links.filter((link) => !/^http:\/\/(?:localhost|127\.0\.0\.1)\b/.test(link)))],
  };
  if (findings.length === 0) return whole;
  const titled = sections.filter(({ kind, rest }) => kind === "notes" && rest.length > 0);
  return {
    ...whole,
    summary: [...reasons, ...under(undefined, "summary")].join("\n"),
    tests: under("tests"),
    uncertainties: under("uncertainties"),
    notes: [
      ...under("findings"),
      ...titled.map(({ title, rest }) => [title, ...rest].map((line) => line?.text).join("\n")),
    ],
  };
}

function sectionsOf(all: Line[]): Section[] {
  const sections: Section[] = [{ lines: [] }];
  const isInFinding = innerTitleTest(all);
  for (const [index, line] of all.entries()) {
    const isFileTitle =
      pathIn(line.text, true) === line.text &&
      (/\blines? \d/i.test(all[index + 1]?.text ?? "") || (line.rank ?? LIST_RANK) < LIST_RANK);
    const { kind = isFileTitle ? "findings" : undefined, shape } =
      SECTIONS.find(({ shape }) => shape.test(line.text)) ?? {};
    const value = shape?.exec(line.text)?.[1];
    const before = all[index - 1];
    // "High: it throws" opens a finding, and "High" under "Severity" is a part of one.
    const isField = value
      ? kind === "findings" ||
        (fieldOf(line) && before && (fieldOf(before) || before.number)) ||
        (line.rank ?? 0) >= LIST_RANK
      : before && fieldOf(before)?.value === "";
    if (!kind || isField || line.isCode || (kind !== "findings" && isInFinding(index)))
      sections.at(-1)?.lines.push(line);
    else sections.push({ kind, title: line, lines: value ? [{ text: value }] : [] });
  }
  return sections;
}

/** A title such as "Tests" belongs to a numbered finding if the next number follows it, or if it did so in an earlier one. */
function innerTitleTest(all: Line[]): (index: number) => boolean {
  const numbered = all.flatMap((line, at) => (line.number ? { ...line, at } : []));
  const seen = new Set<string>();
  let position = 0;
  return (index) => {
    while ((numbered[position]?.at ?? index) < index) position++;
    const [above, below, title] = [numbered[position - 1], numbered[position], all[index]];
    if (!above || !title || title.number || SECTIONS.some(({ shape }) => shape.test(above.text))) return false;
    if (title.rank && title.rank <= (above.rank ?? LIST_RANK)) return false;
    const label = title.text.replace(/:.*/, "");
    if (Number(below?.number) === Number(above.number) + 1 && below?.rank === above.rank) seen.add(label);
    return seen.has(label);
  };
}

/** The findings in a section, those in its tables, and its other lines. */
function split({ kind, title, lines: given }: Section) {
  const shared = {
    severity: title && severityIn(title.text.replace(/[ -].*/, "")),
    file: title && pathIn(title.text, true),
  };
  const { lines, rows } = takeTables(given, mayBeLoose(kind));
  const isStart = startTest(lines, kind);
  const groups: { lines: Line[]; grade?: string }[] = [];
  const rest: Line[] = [];
  let group: Line[] | undefined;
  let graded: Line | undefined;
  for (const [index, line] of lines.entries()) {
    const [next, isValue] = [lines[index + 1], fieldOf(lines[index - 1] ?? line)];
    const isHeading = (line.rank ?? LIST_RANK) < LIST_RANK;
    const isInnerItem = (line.rank ?? 0) >= LIST_RANK && (line.rank ?? 0) > (next?.rank ?? 0);
    const isTitle = !isInnerItem && !fieldOf(line) && (isHeading || !isValue);
    const isCategory = isTitle && (isHeading || isShortTitle(line) || namesCategory(line)) && isStart(index + 1);
    // Lesser findings often follow the numbered ones as a plain list under a title.
    const opensList =
      isTitle &&
      group?.[0]?.number &&
      (line.rank ?? 0) <= (group[0].rank ?? 0) &&
      namesCategory(line) &&
      !isStart(index + 1) &&
      findingsUnder(lines.slice(index, index + 2), true);
    const endsGrade = graded?.rank ? line.rank && line.rank <= graded.rank : isCategory && !isStart(index);
    if (isTitle && gradeOf(line)) graded = line;
    else if (endsGrade) graded = undefined;
    if ((isStart(index) && !(isCategory && namesCategory(line) && !line.number)) || opensList) {
      group = [];
      groups.push({ lines: group, grade: graded && gradeOf(graded) });
    } else if (
      isCategory ||
      (line.rank ?? 99) < (group?.[0]?.rank ?? 0) ||
      (!next && (OFFER.test(line.text) || CLOSING.test(line.text)))
    ) {
      group = undefined;
    }
    (group ?? rest).push(line);
  }
  const amongNumbered = groups.some(({ lines }) => lines[0]?.number);
  const findings = groups.flatMap(({ lines, grade }) => {
    const inner = findingsUnder(lines, amongNumbered);
    if (inner) rest.push(...lines.slice(0, 1));
    const severity = (inner && severityIn(lines[0]?.text ?? "")) ?? grade ?? shared.severity;
    return (inner ?? [lines]).map((each) => findingOf(each, { ...shared, severity }));
  });
  return { rest, findings, rows: rows.map((row) => findingOf(row, shared)) };
}

/** Under "Tests" or "Sources", a number or a place makes no finding. */
function mayBeLoose(kind?: string): boolean {
  return !kind || kind === "findings" || kind === "summary" || kind === "verdict";
}

function isShortTitle({ text, isCode }: Line): boolean {
  return !isCode && /^[^.:!?;。：！？；]+$/.test(text) && text.split(" ").length < 4;
}

/**
 * Says which lines open a finding. An answer writes all its findings alike, so the first that is sure to be one is the
 * model: the others have its rank, or where there is none, its trait.
 */
function startTest(lines: Line[], kind?: string): (index: number) => boolean {
  const fields = lines.map((line) => fieldOf(line)?.field);
  const places = lines.map(({ text, isCode }) => (isCode ? undefined : placeIn(text)));
  const isHeader = (at: number) => /severity|file/.test(fields[at] ?? "");
  const isText = (at: number) =>
    lines[at] && !lines[at].isCode && !fields[at] && fieldOf(lines[at - 1] ?? { text: "" })?.value !== "";
  const isTagged = (at: number) => isText(at) && severityIn(lines[at]?.text ?? "");
  const isTitle = (at: number) => isText(at) && !/[.:!?。：！？]$/.test(lines[at]?.text ?? "");
  const cites = (at: number, left = 20): unknown =>
    places[at] || isHeader(at) || isTagged(at) || (left > 0 && !lines[at + 1]?.number && cites(at + 1, left - 1));
  // A short title may be a category's. It is a finding's only if each place that opens a line has a title of its own.
  const hasTitle = (at: number) => isTitle(at - 1) && !places[at - 1];
  const allHaveTitles = places.every((place, at) => place?.index !== 0 || hasTitle(at));
  const isOwnTitle = (line: Line, below: number) =>
    !namesCategory(line) &&
    (!isShortTitle(line) || (allHaveTitles && places[below]?.index === 0 && !lines[below]?.rank));
  const firstField = fields.find(Boolean);
  const traits = {
    numbered: (at: number) => lines[at]?.number && (kind === "findings" || cites(at)),
    tagged: isTagged,
    aboveFields: (at: number) => isTitle(at) && fields[at + 1] && fields[at + 1] === firstField,
    firstField: (at: number) => fields[at] === firstField && (isHeader(at) || (fields[at] && isHeader(at + 1))),
    abovePlace: (at: number) =>
      isTitle(at) && !places[at] && places[at + 1] && isOwnTitle(lines[at] ?? { text: "" }, at + 1),
    placeFirst: (at: number) => isText(at) && (places[at]?.index === 0 || /^Lines? \d/.test(lines[at]?.text ?? "")),
    placeInTitle: (at: number) => isTitle(at) && places[at],
    place: (at: number) => isText(at) && places[at],
    item: (at: number) => kind === "findings" && isText(at) && !/^(?:none|no)\b/i.test(lines[at]?.text ?? ""),
  };
  const candidates = Object.values(traits).map((trait) => ({
    trait,
    first: lines.findIndex((_line, at) => trait(at)),
  }));
  const found = (from: number, to?: number) => candidates.slice(from, to).filter(({ first }) => first !== -1);
  const [sure] = found(mayBeLoose(kind) ? 0 : 1, 4).sort((a, b) => a.first - b.first);
  const model = sure ?? (!kind || kind === "findings" ? found(4)[0] : undefined);
  if (!model) return () => false;
  const { rank, number } = lines[model.first] ?? {};
  if (model.trait === traits.firstField) return (at) => Boolean(model.trait(at));
  // An item whose number is not 1 cannot interrupt a paragraph, and so may have no rank.
  const rankAt = (at: number) => lines[at]?.rank ?? (number && lines[at]?.number ? LIST_RANK : undefined);
  // Earlier items of a numbered list belong to it, even if they cite nothing.
  const opening = number
    ? lines.findLastIndex((line, at) => at <= model.first && line.number === "1" && line.rank === rank)
    : -1;
  const from = opening === -1 ? model.first : opening;
  if (rank) return (at) => at >= from && rankAt(at) === rank && (Boolean(lines[at]?.number) || !fields[at]);
  const isAlike = (at: number) =>
    model.trait(at) || (traits.placeInTitle(model.first) && traits.placeInTitle(at) && places[at]?.index);
  return (at) => at >= from && !lines[at]?.rank && Boolean(number ? lines[at]?.number : isAlike(at));
}
