// Reads ChatGPT's [C2C] reply as people really copy it: fenced or not, with Markdown's marks, and with talk around it.

import { TrestleError } from "../../base/errors.js";
import { splitLines } from "../../base/text.js";
import { clip, count, lines, size } from "../../base/wording.js";
import { withoutSourceMarks } from "../answer/pasted.js";
import { readTests, type Tests } from "./checks.js";
import type { Check, State } from "./cycle.js";

export const MAX_REPLY_BYTES = 256 * 1024;
/** A plan is shown whole, in one result. */
const MAX_BODY_BYTES = 20 * 1024;

export const PLAN_SECTIONS = ["GOAL", "RATIONALE", "ACTIONS", "FILES_LIKELY_INVOLVED", "TESTS", "SUCCESS_CRITERIA"];
const REPLY_STATES = ["PLAN", "REVIEW", "DONE", "QUESTION", "BLOCKED", "ERROR"] as const satisfies State[];
const SECTIONS = [...PLAN_SECTIONS, "SUMMARY", "QUESTION", "REASON", "NEEDS"];

const MARKER = /^[ \t>#*_`]{0,12}(?:text[ \t])?\\?\[C2C\\?\][*_`\\]{0,4}/i;
const CLOSER = /^\s*\[\/C2C\]\s*$/i;
const HEADER =
  /[\s*_`>-]{0,12}(STATE|TASK\\?[_ ]ID|ITERATION)[*_`]{0,3}[ \t]?[:：][ \t*_`"]{0,8}([\w.\\-]{1,80})[*`"]{0,3}/giy;
const SECTION = /^(?:#{1,6} )?[*_]{0,2}([A-Za-z][A-Za-z_\\ ]{2,30}?)[*_]{0,2}(?:[:：][*_]{0,2}[ \t]*|[ \t]*$)/;
/** A heading with a number, an indent, a remark or a dash, as in "5. TESTS (each must pass):". */
const LOOSE_SECTION =
  /^\s*(?:#{1,6} )?[*_]{0,2}(?:\d+[.)] |[-*•] )?[*_]{0,2}([A-Za-z][A-Za-z_\\ ]{2,30}?)(?: to run)?[*_]{0,2} ?(\([^)]*\))?[*_]{0,2} ?(?:(?:[:：—–]|- )[*_]{0,2}[ \t]*|$)/i;
const TESTS_ALIAS = /^TEST(?:S|ING)?(?:_(?:PLAN|COMMANDS?|AND_CHECKS))?$/;
const FENCE = /^[ \t>]{0,6}(`{3,}|~{3,})([^`]*)$/;

export interface Reply extends Tests {
  state: (typeof REPLY_STATES)[number];
  taskId: string;
  iteration: number;
  /** Its sections, each under its plain name. */
  body: string;
  /** What was left out, or is missing. */
  remarks: string[];
}

export function containsReply(text: string): boolean {
  return rowsOf(text).some((row) => MARKER.test(row));
}

export function checksOf(plan: string): Check[] {
  return readTests(sectionsOf(splitLines(plan), true).sections.get("TESTS") ?? "").checks;
}

function rowsOf(text: string): string[] {
  const plain = withoutSourceMarks(text)
    .replace(/[\uFEFF\u200B]/g, "")
    .replace(/\u00A0/g, " ")
    .replace(/\r\n?/g, "\n");
  return splitLines(plain).flatMap((row, index, all) => {
    if (CLOSER.test(row)) return [];
    // A selection may join a code block's label, or a sentence, to the marker.
    const at = MARKER.test(row) ? -1 : row.lastIndexOf("[C2C]");
    const opensReply = at > 0 && /^\s*STATE:/.test(`${row.slice(at + 5)}\n${all[index + 1]}`);
    return opensReply ? [row.slice(0, at), row.slice(at)] : row;
  });
}

function unreadable(
  cause: string,
  next = "Give the newest reply whole, in the form that the message asks for.",
): TrestleError {
  return new TrestleError("invalid_arguments", cause, next);
}

export function readReply(text: string): Reply {
  const rows = rowsOf(text);
  const starts = rows.flatMap((row, index) => (MARKER.test(row) ? index : []));
  if (Buffer.byteLength(text) > MAX_REPLY_BYTES) throw unreadable(`The text is over ${size(MAX_REPLY_BYTES)}.`);
  if (starts.length === 0) throw unreadable("The text has no line [C2C], so it is no reply of the cycle.");
  const fences = rows.flatMap((row, index) => (FENCE.test(row) ? index : []));
  const openers = new Set(fences.filter((_row, nth) => nth % 2 === 0));
  const blocks = starts.map((start, index) => blockAt(rows, start, starts[index + 1] ?? rows.length, openers));
  const replies = blocks.flatMap((block) => {
    const state = REPLY_STATES.find((each) => each === block.headers.STATE?.toUpperCase());
    return state && !block.isOurs ? { ...block, state } : [];
  });
  const [block] = replies;
  if (!block) {
    const { headers, isOurs } = blocks.at(-1) ?? {};
    if (isOurs) throw unreadable("That is Trestle's own message, not the reply to it.");
    const found = headers?.STATE ? `The reply's STATE is ${clip(headers.STATE, 40)}` : "The reply has no STATE";
    throw unreadable(`${found}; it must be one of ${REPLY_STATES.join(", ")}.`);
  }
  if (new Set(replies.map(({ headers, rows }) => JSON.stringify([headers, rows.join("\n").trim()]))).size > 1)
    throw unreadable(`The text contains ${replies.length} different replies.`, "Give the newest alone.");

  const { TASK_ID: taskId, ITERATION: iteration } = block.headers;
  if (!taskId) throw unreadable("The reply has no TASK_ID.");
  if (!/^\d{1,6}$/.test(iteration ?? "")) throw unreadable("The reply has no ITERATION that is a whole number.");
  if (block.fence === "open") throw unreadable("The reply breaks off: its code block never ends.");
  // The copy button of a code block gives it bare. A further paragraph may be a reservation, and is no chatter then.
  const endsWithText =
    block.fence === "closed" || (block.state !== "PLAN" && rows.slice(0, block.start).every((row) => !row.trim()));
  const { sections, dropped } = sectionsOf(block.rows, endsWithText);
  if (block.state === "PLAN" && !sections.get("ACTIONS")) throw unreadable("The plan has no ACTIONS, or breaks off.");
  const body = [...sections].map(([name, text]) =>
    name ? `${name}:${text.includes("\n") ? "\n" : " "}${text}` : text,
  );
  if (Buffer.byteLength(body.join("\n")) > MAX_BODY_BYTES)
    throw new TrestleError(
      "over_limit",
      `The reply is over ${size(MAX_BODY_BYTES)}.`,
      "Have ChatGPT plan less at once.",
    );

  const around = [...rows.slice(0, block.start), ...dropped, ...rows.slice(block.end)];
  const chatter = around.filter((row) => row.trim() && !FENCE.test(row)).length;
  const missing = block.state === "PLAN" ? PLAN_SECTIONS.filter((name) => !sections.get(name)) : [];
  const tests = readTests((block.state === "PLAN" && sections.get("TESTS")) || "");
  const remarks = [
    tests.checks.length === 0 && sections.has("TESTS") && "its TESTS name no command",
    chatter > 0 && `${count(chatter, "line")} of chatter around the reply left out`,
    missing.length > 0 && `the plan has no ${missing.join(", ")}`,
    block.fence === "none" && missing.includes("SUCCESS_CRITERIA") && "it may have broken off",
  ].filter((remark) => remark !== false);
  return { state: block.state, taskId, iteration: Number(iteration), body: body.join("\n"), ...tests, remarks };
}

/** `openers` are the rows that open a code block. One may do so above the marker, on its row or just below it. */
function blockAt(all: string[], start: number, limit: number, openers: Set<number>) {
  const first = all[start] ?? "";
  const fenceAt = (row: number) => FENCE.exec(all[row] ?? "")?.[1];
  const above = fenceAt(start - 1) ?? (!all[start - 1]?.trim() && openers.has(start - 2) && fenceAt(start - 2));
  const below = !above && openers.has(start + 1) && fenceAt(start + 1);
  const opening = /^[ \t]{0,6}(`{3,})/.exec(first)?.[1] ?? (above || below);
  const from = start + (below ? 2 : 1);
  const closing = opening ? closingFence(all.slice(from, limit), opening) : -1;
  const end = closing === -1 ? limit : from + closing;
  const rest = all.slice(from, end).map((row) => (/^\s*>/.test(first) ? row.replace(/^\s*> ?/, "") : row));
  const indent = /^[ \t]*/.exec(first)?.[0] ?? "";
  const text = [
    first.replace(MARKER, ""),
    ...rest.map((row) => (row.startsWith(indent) ? row.slice(indent.length) : row)),
  ].join("\n");
  const matches = [...text.matchAll(HEADER)].slice(0, 3);
  const headers: Partial<Record<string, string>> = Object.fromEntries(
    matches.map(([, name = "", value = ""]) => [plainName(name), value.replace(/\\|[_.]+$/g, "")]),
  );
  const rows = text.slice(matches.reduce((length, [whole]) => length + whole.length, 0)).split("\n");
  const isOurs =
    /^(?:INIT|EXECUTED|ANSWER|HANDOFF)$/.test(headers.STATE ?? "") ||
    rows.some((row) => row.startsWith("INSTRUCTION: "));
  return { start, end, headers, rows, isOurs, fence: opening ? (closing === -1 ? "open" : "closed") : "none" };
}

/** A reply may contain code blocks, and so may the talk after it. It ends at the first spare fence after its sections. */
function closingFence(rows: string[], opening: string): number {
  const lastSection = rows.findLastIndex((row) => SECTIONS.includes(SECTION.exec(row)?.[1] ?? ""));
  const fences = rows.flatMap((row, index) => {
    const [, fence = "", language = ""] = FENCE.exec(row) ?? [];
    return index > lastSection && fence.startsWith(opening) ? { index, isBare: !language.trim() } : [];
  });
  // A bare fence opens a block of the plan's own only if one that can close it comes next, and another after that.
  const closes = (at: number) => fences[at]?.isBare && !(fences[at + 1]?.isBare && fences[at + 2]);
  for (let at = 0; at < fences.length; at += 2) if (closes(at)) return fences[at]?.index ?? -1;
  return -1;
}

function plainName(name: string): string {
  return name.replaceAll("\\", "").trim().replaceAll(" ", "_").toUpperCase();
}

function headingOf(row: string): { name: string; rest: string; isLoose: boolean } | undefined {
  const [label = "", exact = ""] = SECTION.exec(row) ?? [];
  if (SECTIONS.includes(plainName(exact)))
    return { name: plainName(exact), rest: row.slice(label.length), isLoose: false };
  const [whole = "", typed = "", remark] = LOOSE_SECTION.exec(row) ?? [];
  const name = TESTS_ALIAS.test(plainName(typed)) ? "TESTS" : plainName(typed);
  const rest = row.slice(whole.length);
  // "3. Tests: add a case" is a step of the plan.
  const isStep = /^(?:\s|\d|[-*•] )/.test(row) && rest !== "" && typed !== typed.toUpperCase();
  if (!PLAN_SECTIONS.includes(name) || isStep) return undefined;
  return { name, rest: lines(remark && `${remark}:`, rest), isLoose: true };
}

/** Unless its end is known, a reply ends where a new paragraph follows its last section. */
function sectionsOf(rows: string[], endsWithText: boolean): { sections: Map<string, string>; dropped: string[] } {
  const found = new Map<string, string[]>([["", []]]);
  const isBulleted = rows.some((row) => /^[-*•] [*_]{0,2}ACTIONS\b/.test(row));
  const plain = rows.map((row) => (isBulleted ? row.replace(/^[-*•] /, "") : row));
  const headings = plain.map(headingOf);
  let current = "";
  for (const [index, row] of plain.entries()) {
    const heading = headings[index];
    const isOutranked = heading?.isLoose && headings.some((other) => other?.name === heading.name && !other.isLoose);
    // A second TESTS adds to the first, and a "Reason:" among the tests does not end them. Either would hide commands.
    const isRemark =
      current === "TESTS" && heading && !PLAN_SECTIONS.includes(heading.name) && !row.includes(heading.name);
    const opens = heading && !isOutranked && !isRemark && (heading.name === "TESTS" || !found.has(heading.name));
    if (opens) current = heading.name;
    if (!found.has(current)) found.set(current, []);
    found.get(current)?.push((opens ? heading.rest : row).trimEnd());
  }
  const last = found.get(current) ?? [];
  const first = last.findIndex(Boolean);
  const end = last.findIndex(
    (row, index) => index > first + 1 && !last[index - 1] && /^(?![-*+] |\d+[.)] )\S/.test(row),
  );
  const dropped = endsWithText || current === "ACTIONS" || current === "TESTS" || end === -1 ? [] : last.splice(end);
  const texts = [...found].map(([name, rows]): [string, string] => [name, rows.join("\n").trim()]);
  return { sections: new Map(texts.filter(([, text]) => text)), dropped };
}
