// Reads ChatGPT's [C2C] reply as people really copy it: fenced or not, with Markdown's marks, and with talk around it.

import { TrestleError } from "../../base/errors.js";
import { splitLines } from "../../base/text.js";
import { clip, count, size } from "../../base/wording.js";
import type { State } from "./cycle.js";
import { PLAN_SECTIONS } from "./messages.js";

export const MAX_REPLY_BYTES = 256 * 1024;
/** A plan is shown whole, in one result. */
const MAX_BODY_BYTES = 20 * 1024;

const REPLY_STATES = ["PLAN", "REVIEW", "DONE", "BLOCKED", "ERROR"] as const satisfies State[];
const SECTIONS = [...PLAN_SECTIONS, "SUMMARY", "REASON", "NEEDS"];

const MARKER = /^[ \t>#*_`]{0,12}(?:text[ \t])?\\?\[C2C\\?\][*_`\\]{0,4}/i;
const HEADER =
  /[\s*_`>-]{0,12}(STATE|TASK\\?[_ ]ID|ITERATION)[*_`]{0,3}[ \t]?[:：][ \t*_`]{0,8}([\w.\\-]{1,80})[*`]{0,3}/giy;
const SECTION = /^(#{1,6} )?[*_]{0,2}([A-Za-z][A-Za-z_\\ ]{2,30}?)[*_]{0,2}(?:[:：][*_]{0,2}[ \t]*|[ \t]*$)/;
const FENCE = /^[ \t>]{0,6}(`{3,}|~{3,})([^`]*)$/;

export interface Reply {
  state: (typeof REPLY_STATES)[number];
  taskId: string;
  iteration: number;
  /** Its sections, each under its plain name. */
  body: string;
  /** What was left out, or is missing. */
  remarks: string[];
}

export function holdsReply(text: string): boolean {
  return rowsOf(text).some((row) => MARKER.test(row));
}

function rowsOf(text: string): string[] {
  return splitLines(text.replace(/[\uFEFF\u200B]/g, "").replace(/\u00A0/g, " "));
}

function unreadable(cause: string, next = "Copy ChatGPT's newest reply whole, and give it again."): TrestleError {
  return new TrestleError("invalid_arguments", cause, next);
}

export function readReply(text: string): Reply {
  const rows = rowsOf(text);
  const starts = rows.flatMap((row, index) => (MARKER.test(row) ? index : []));
  if (starts.length === 0) throw unreadable("The text has no line [C2C], so it is no reply of the cycle.");
  const blocks = starts.map((start, index) => blockAt(rows, start, starts[index + 1] ?? rows.length));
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
    throw unreadable(`The text holds ${replies.length} different replies.`, "Give the newest alone.");

  const { TASK_ID: taskId, ITERATION: iteration } = block.headers;
  if (!taskId) throw unreadable("The reply has no TASK_ID.");
  if (!/^\d{1,6}$/.test(iteration ?? "")) throw unreadable("The reply has no ITERATION that is a whole number.");
  if (block.fence === "open") throw unreadable("The reply breaks off: its code block never ends.");
  const { sections, dropped } = sectionsOf(block.rows, block.fence === "closed");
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
  const remarks = [
    chatter > 0 && `${count(chatter, "line")} of chatter around the reply left out`,
    missing.length > 0 && `the plan has no ${missing.join(", ")}`,
  ].filter((remark) => remark !== false);
  return { state: block.state, taskId, iteration: Number(iteration), body: body.join("\n"), remarks };
}

function blockAt(all: string[], start: number, limit: number) {
  const first = all[start] ?? "";
  const opening = /^[ \t]{0,6}(`{3,})/.exec(first)?.[1] ?? FENCE.exec(all[start - 1] ?? "")?.[1];
  // A plan may hold code blocks of its own, so the last fence is the one that ends it.
  const closing = all.slice(start, limit).findLastIndex((row) => {
    const [, fence = "", language = ""] = FENCE.exec(row) ?? [];
    return opening && fence.startsWith(opening) && !language.trim();
  });
  const end = closing > 0 ? start + closing : limit;
  const rest = all.slice(start + 1, end).map((row) => (/^\s*>/.test(first) ? row.replace(/^\s*> ?/, "") : row));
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
    /^(?:INIT|EXECUTED|HANDOFF)$/.test(headers.STATE ?? "") || rows.some((row) => row.startsWith("INSTRUCTION: "));
  return { start, end, headers, rows, isOurs, fence: opening ? (closing > 0 ? "closed" : "open") : "none" };
}

function plainName(name: string): string {
  return name.replaceAll("\\", "").trim().replaceAll(" ", "_").toUpperCase();
}

/** With no fence to mark its end, a reply ends where a new paragraph follows its last section. */
function sectionsOf(rows: string[], isFenced: boolean): { sections: Map<string, string>; dropped: string[] } {
  const found = new Map<string, string[]>([["", []]]);
  let current = "";
  for (const row of rows) {
    const [label = "", , name = ""] = SECTION.exec(row) ?? [];
    const opens = SECTIONS.includes(plainName(name)) && !found.has(plainName(name));
    if (opens) current = plainName(name);
    if (opens) found.set(current, []);
    found.get(current)?.push((opens ? row.slice(label.length) : row).trimEnd());
  }
  const last = found.get(current) ?? [];
  const first = last.findIndex(Boolean);
  const end = last.findIndex(
    (row, index) => index > first + 1 && !last[index - 1] && /^(?![-*+] |\d+[.)] )\S/.test(row),
  );
  const dropped = isFenced || current === "ACTIONS" || end === -1 ? [] : last.splice(end);
  const texts = [...found].map(([name, lines]): [string, string] => [name, lines.join("\n").trim()]);
  return { sections: new Map(texts.filter(([, text]) => text)), dropped };
}
