import { stripVTControlCharacters } from "node:util";
import { clip, count, listSome } from "../base/wording.js";
import { PARSERS } from "./failure-formats.js";

/** Of a longer log only the start and the end are searched, since the server does nothing else meanwhile. */
const MAX_LINES = 200_000;
const MAX_LINE_LENGTH = 400;
const MAX_MESSAGE_LINES = 40;
const DEFAULT_BYTES = 8000;
/** What pnpm and Turborepo put before each line of a package's script. */
const WORKSPACE_PREFIX =
  /^(?:[\w@./-]+ (?:test|check|typecheck|build)[\w:-]*|[\w@./-]+:(?:test|check|typecheck|build)[\w:-]*):(?: |$)/;

/** A failing test, or a compiler's error, which is named by its place. */
export interface Failure {
  name: string;
  location?: string;
  /** The assertion's text, without the frames of the test runner. */
  message: string;
}

/** The failures in a log of node:test, Vitest, Jest, pytest, Go, Cargo or tsc. Mask the log first: long lines are cut. */
export function parseFailures(log: string): Failure[] {
  const all = stripVTControlCharacters(log).split(/\r?\n/);
  const lines = (all.length > MAX_LINES ? all.slice(0, MAX_LINES / 2).concat(all.slice(-MAX_LINES / 2)) : all)
    .map((line) => clip(line, MAX_LINE_LENGTH))
    .map((line) => line.replace(WORKSPACE_PREFIX, "").trimEnd());
  const failures = PARSERS.flatMap((parse) => parse(lines)).map(({ lines, ...rest }) => ({
    ...rest,
    message: messageOf(lines),
  }));
  // Jest prints its failures again at the end of a long run.
  return [...new Map(failures.map((failure) => [JSON.stringify(failure), failure])).values()];
}

/** A long message keeps both ends: a test's own logging comes first, and its assertion last. */
function messageOf(all: string[]): string {
  const lines = all.filter(Boolean);
  const half = MAX_MESSAGE_LINES / 2;
  const indent = lines.reduce((least, line) => Math.min(least, line.search(/\S/)), MAX_LINE_LENGTH);
  const flush = lines.map((line) => line.slice(indent));
  if (flush.length > MAX_MESSAGE_LINES + 1)
    flush.splice(half, flush.length - MAX_MESSAGE_LINES, `[${flush.length - MAX_MESSAGE_LINES} more lines]`);
  return flush.join("\n");
}

/** In at most about `bytes`: the first failures with their messages, then only names, then a count of the rest. */
export function formatFailures(failures: readonly Failure[], bytes = DEFAULT_BYTES): string {
  const title = ({ name, location }: Failure) =>
    `FAILED ${name}${location && location !== name ? ` (${location})` : ""}`;
  const forNames = Math.min(bytes / 3, Buffer.byteLength(failures.map(title).join("\n")));
  const shown = [`${count(failures.length, "failure")}:`];
  let room = bytes;
  for (const [index, failure] of failures.entries()) {
    const isRepeat = failure.message !== "" && failure.message === failures[index - 1]?.message;
    const message = isRepeat ? "The same error." : failure.message;
    const share = Math.min(room - forNames, Math.max(bytes / failures.length, bytes / 4));
    const entry = [title(failure), ...fit(message.split("\n").filter(Boolean), share)].join("\n  ");
    room -= Buffer.byteLength(entry) + 1;
    if (room < 0) return [...shown, `[${failures.length - index} more]`].join("\n");
    shown.push(entry);
  }
  return shown.join("\n");
}

/** Drops lines from the middle until the rest fit. */
function fit(lines: string[], bytes: number): string[] {
  for (let kept = lines.length; kept > 0; kept--) {
    const gap = kept < lines.length ? ["[…]"] : [];
    const ends = [...lines.slice(0, Math.ceil(kept / 2)), ...gap, ...lines.slice(lines.length - Math.floor(kept / 2))];
    if (Buffer.byteLength(ends.join("\n  ")) <= bytes) return ends;
  }
  return [];
}

/** The lines in which test runners count what passed and failed. */
export function totalsIn(log: string): string {
  const totals =
    /^ *(?:Tests?(?: Files| Suites)?:? +\d|[#ℹ] (?:pass|fail) \d|test result: |=* ?\d+ (?:failed|passed|error).* in \d).*/gm;
  const found = log.slice(-200_000).match(totals) ?? [];
  return found
    .slice(-2)
    .map((line) => clip(line.replace(/^[ =]+|=+$/g, "").trim(), 200))
    .join("\n");
}

/** One line on why a command failed: its failing tests, else the first line that speaks of an error, else its last. */
export function causeOfFailure(exitCode: number, log: string): string {
  const names = parseFailures(log).map(({ name }) => name);
  const printed = log.split("\n").filter((line) => line.trim());
  const line = printed.find((each) => /^\W*(?:\w*error|fatal|panic)\b.*:/i.test(each)) ?? printed.at(-1);
  const said = names.length > 0 ? `Failing: ${listSome(names, 3)}` : line?.trim();
  return clip(`Exit ${exitCode}. ${said ?? ""}`.trim(), 500);
}

/** What went wrong in a failed check: its failures, or the end of its log if it names none. */
export function summarizeFailure(log: string, bytes = DEFAULT_BYTES): string {
  const failures = parseFailures(log);
  if (failures.length > 0) return formatFailures(failures, bytes);
  const whole = Buffer.from(stripVTControlCharacters(log).trimEnd());
  if (whole.length <= bytes) return whole.toString();
  const end = whole.subarray(-bytes).toString();
  return end.slice(end.indexOf("\n") + 1);
}
