import * as z from "zod";
import { isInside } from "../base/paths.js";
import { clip, count } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { checkCitation } from "../workspace/citations.js";
import type { Answer, Finding } from "./answer.js";
import { isResearch, type Route } from "./routes.js";

/** Of findings, and of citations. Further ones stay pending. */
const MOST_CHECKED = 200;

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
    checks: z.array(checkSchema).describe("Those of the findings are in the order of the compressed view"),
    verified_at: z.iso.datetime(),
  })
  .describe("What Trestle could check of an answer. It says that quotations are real, not that findings are right");

export type Verification = z.infer<typeof verificationSchema>;
export type Check = z.infer<typeof checkSchema>;
type Result = [Check["status"], string];

interface Subject extends Route {
  allowedPaths: string[];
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
  const checks = [
    check(
      "answer",
      "",
      subject.raw.whole
        ? ["pass", "it is whole, and as captured"]
        : ["pending", "it breaks off, or was not seen to end"],
    ),
    ...findings
      .slice(0, MOST_CHECKED)
      .map((finding) => check("finding", placeOf(finding), checkFinding(project, finding, subject.allowedPaths))),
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

export function placeOf({ file, line }: Finding): string {
  return line === null || !file ? file : `${file}:${line}`;
}

function checkFinding(project: Project, { file, line, evidence }: Finding, allowedPaths: string[]): Result {
  if (!file) return ["pending", "it names no file"];
  if (typeof line === "string") return ["fail", "its line is no whole number from 1 up"];
  const found = checkCitation(project, { file, line: line ?? 1, evidence });
  if (found.status === "fail" && !found.foundAt) return ["fail", found.reason];
  const { absolute } = project.files.resolve(file);
  if (!allowedPaths.some((path) => isInside(absolute, path))) return ["fail", "the file is outside the allowed paths"];
  return line === null && found.foundAt ? ["pending", "it names no line"] : [found.status, found.reason];
}

/** A link is never opened: a model chose it, and a request would tell its owner whatever the address contains. */
function checkLink(link: string): Result {
  const isHttps = /^https:\/\/[^\s/]\S*$/i.test(link) && URL.canParse(link);
  return isHttps ? ["pending", "it is HTTPS, and was not opened"] : ["fail", "it is no HTTPS address"];
}
