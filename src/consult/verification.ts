import { resolve } from "node:path";
import * as z from "zod";
import { isInside, realPath } from "../base/paths.js";
import { clip, count } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { type Change, citationChecker } from "../workspace/citations.js";
import { type Answer, type Finding, placeOf } from "./answer/answer.js";
import { isResearch, type Route } from "./routes.js";

/** Of findings, and of citations. Further ones stay pending. */
const MOST_CHECKED = 1000;
/** Code that a claim only mentions confirms it if it is this near to the cited line. */
const NEAR_LINES = 15;
/** What is no single sentence. Code has words in a row too, in its keywords, comments and strings. */
const CODE =
  /\n|[;{}]$|^(?:if|elif|for|while|with|return|raise|throw|assert|await|async|const|let|var|def|class|from|import|export)\b(?!.*\.$)/;

const checkSchema = z.strictObject({
  kind: z.enum(["answer", "finding", "citation", "claims"]),
  subject: z.string().describe("A finding's file and line, or a citation's address"),
  status: z.enum(["pass", "pending", "fail"]),
  reason: z.string(),
});

export const verificationSchema = z
  .strictObject({
    schema_version: z.literal(1),
    raw_sha256: z.string().describe("The answer that was checked"),
    passed: z.boolean().describe("No check failed. Some may be pending"),
    verdict: z.enum(["accept", "hold"]).describe("accept only if every check passed"),
    checks: z.array(checkSchema).describe("Those of the findings are in the order of the findings"),
    verified_at: z.iso.datetime(),
  })
  .describe("What Trestle could check of an answer. It says that quotations are real, not that findings are right");

export type Verification = z.infer<typeof verificationSchema>;
export type Check = z.infer<typeof checkSchema>;
type Result = [Check["status"], string];

interface Subject extends Route {
  allowedPaths: string[];
  /** What ChatGPT has been shown of the files, and how they have changed since. */
  changes: Change[];
  raw: { sha256: string; whole: boolean };
}

export function verifyAnswer(
  project: Project,
  { findings, citations, parse_mode }: Answer,
  subject: Subject,
): Verification {
  const check = (kind: Check["kind"], about: string, [status, reason]: Result): Check => ({
    kind,
    subject: clip(about, 200),
    status,
    reason,
  });
  const open = (reason: string) => check("claims", "", ["pending", reason]);
  const beyond = Math.max(0, findings.length - MOST_CHECKED) + Math.max(0, citations.length - MOST_CHECKED);
  const checkFinding = findingChecker(project, subject, parse_mode === "text");
  const checks = [
    check(
      "answer",
      "",
      subject.raw.whole
        ? ["pass", "it is whole, and as captured"]
        : ["pending", "it breaks off, or was not seen to end"],
    ),
    ...findings.slice(0, MOST_CHECKED).map((finding) => check("finding", placeOf(finding), checkFinding(finding))),
    ...citations.slice(0, MOST_CHECKED).map((link) => check("citation", link, checkLink(link))),
  ];
  if (parse_mode === "garbled-json") checks.push(open("its JSON is garbled, so some of it may be misread"));
  if (beyond > 0) checks.push(open(`${count(beyond, "further finding or citation", "further findings or citations")}`));
  if (isResearch(subject) && citations.length === 0) checks.push(open("the research cites no source"));
  else if (isResearch(subject) || citations.length > 0)
    checks.push(open("nobody has checked that the sources exist and say what is claimed"));
  else if (findings.length === 0) checks.push(open("the answer cites nothing that can be checked"));
  return {
    schema_version: 1,
    raw_sha256: subject.raw.sha256,
    passed: checks.every(({ status }) => status !== "fail"),
    verdict: checks.every(({ status }) => status === "pass") ? "accept" : "hold",
    checks,
    verified_at: new Date().toISOString(),
  };
}

/** Each finding with its check, and the other checks that did not pass. Unopened links are too usual to count. */
export function markFindings({ findings }: Answer, verification?: Verification) {
  const checks = verification?.checks ?? [];
  const ofFindings = checks.filter(({ kind }) => kind === "finding");
  const marked = findings.map((finding, index) => {
    const { status = "pending", reason = "it is not checked" } = ofFindings[index] ?? {};
    return { ...finding, number: finding.number ?? String(index + 1), subject: placeOf(finding), status, reason };
  });
  const shown = new Set(ofFindings.slice(0, findings.length));
  const isUsual = (check: Check) =>
    check.status === "pass" || (check.kind === "citation" && check.status === "pending");
  const doubts = checks.filter((check) => !shown.has(check) && !isUsual(check));
  return { marked, doubts, total: Math.max(findings.length, ofFindings.length) };
}

function findingChecker(project: Project, { changes, allowedPaths }: Subject, isProse: boolean) {
  const anchorCitation = citationChecker(project, changes);
  return ({ file, line: given, evidence, claim, unlabelled }: Finding): Result => {
    if (!file) return ["pending", "it names no file"];
    // Such as "12, 15" or "unknown". The quote places the finding.
    const line = typeof given === "string" ? Number(/\d+/.exec(given)?.[0]) || null : given;
    const anchorOf = (quote: string) => anchorCitation({ file, line: line ?? 1, evidence: quote });
    const whole = anchorOf(evidence);
    // Prose quotes code in the middle of a sentence, and a selection has lost the backticks around it.
    const isSentence = /(?:^|\s)[a-z]+ [a-z]+ [a-z]+\b/i.test(evidence) && (isProse || evidence.includes("`"));
    const mentioned = "reason" in whole && (isSentence || (isProse && !evidence)) ? codeIn(evidence || claim) : [];
    const anchor = [whole, ...mentioned.map(anchorOf)]
      .filter((each) => "file" in each)
      .find((each) => each === whole || Math.abs(each.line - (line ?? each.line)) <= NEAR_LINES);
    const isAllowed = (path: string) =>
      allowedPaths.some((folder) => isInside(realPath(resolve(project.root, path)), folder));
    const place = anchorOf("");
    if (!anchor && "reason" in place && !place.isUnquoted) return ["fail", place.reason];
    if (!isAllowed(anchor?.file ?? file)) return ["fail", "the file is outside the allowed paths"];
    if (anchor && anchor !== whole && CODE.test(evidence))
      return ["pending", "only a part of the quoted text is in the file"];
    if (anchor) {
      const isThere = anchor.file === file && anchor.line === line;
      const where = isThere ? "there" : `at ${anchor.file}:${anchor.line}`;
      const reasons = {
        new: `the quoted text is ${where}`,
        old: `the quoted text was ${where}, and has been removed`,
        diff: `the quoted text is ${where} in the diff, but not in the file as it is now`,
      };
      return ["pass", reasons[anchor.side]];
    }
    if (("reason" in whole && whole.isUnquoted) || (isSentence && mentioned.length === 0))
      return ["pending", "it quotes nothing"];
    return unlabelled
      ? ["pending", "the code that it shows is not in the file"]
      : ["fail", "the quoted text is not in the file"];
  };
}

/** The calls and expressions in a sentence, longest first. */
function codeIn(sentence: string): string[] {
  const brackets = String.raw`[([](?:[^()[\]\n]|[([](?:[^()[\]\n]|[([][^()[\]\n]*[)\]])*[)\]])*[)\]]`;
  const operand = String.raw`(?:[\w$]|\??\.(?=\w)|(?<=[\w)\]])${brackets})+`;
  const expressions =
    sentence.slice(0, 4000).match(new RegExp(`${operand}(?: [-+*/%=!<>&|?]{1,3} ${operand})*`, "g")) ?? [];
  return expressions
    .filter((code) => code.length >= 10 && /\(.+\)|\[.+\]| /.test(code))
    .sort((a, b) => b.length - a.length)
    .slice(0, 5);
}

/** A link is never opened: a model chose it, and a request would tell its owner whatever the address contains. */
function checkLink(link: string): Result {
  const isHttps = /^https:\/\/[^\s/]\S*$/i.test(link) && URL.canParse(link);
  return isHttps ? ["pending", "it is HTTPS, and was not opened"] : ["fail", "it is no HTTPS address"];
}
