// What a clipboard often holds, and ChatGPT does not write as an answer.

import { splitLines } from "../../base/text.js";

const PATCH = /^\s*(?:diff --git |commit [0-9a-f]{40}\b|@@ -\d|--- \S.*\r?\n\+\+\+ )/;
const CODE_OR_LOG_ROW =
  /[;{}]$|^[!-~]+$|^(?:\$ |at |npm |git |cd |import |def |\[?\d{4}-\d\d-\d\d|[\w.]*(?:Error|Exception)(?: \[\w+\])?: |File "|Traceback |(?:FAIL|FAILED|PASS|ERROR|WARN|INFO)\b|--- FAIL|(?:error|warning)(?:\[\w+\])?: |[●✕✓✔✖×❯] |(?:Expected|Received): |(?:> )?\d+ \||E {3}|={3,} |\S+[:(]\d+[:,]\d+\)?:? )/;
const COMMIT_SUBJECT =
  /^(?:(?:feat|fix|chore|docs|refactor|perf|test|build|ci|style|revert)(?:\(.{1,40}\))?!?: |Merge (?:branch|pull request) )/;
const GREETING = /^(?:(?:[Hh]ey|[Hh]i|[Hh]ello|Dear) (?!there\b)@?\p{L}+[,!:]|@\w+[ ,:])/u;

/** What else a text looks like, if anything. */
export function strayKind(text: string): string | undefined {
  const rows = splitLines(text).flatMap((row) => row.trim() || []);
  const isCodeOrLog = !text.includes("```") && rows.filter((row) => CODE_OR_LOG_ROW.test(row)).length * 2 > rows.length;
  if (isCodeOrLog || PATCH.test(text)) return "code, a command or a log";
  if (COMMIT_SUBJECT.test(rows[0] ?? "")) return "a commit message";
  return GREETING.test(rows[0] ?? "") ? "a message to a person" : undefined;
}
