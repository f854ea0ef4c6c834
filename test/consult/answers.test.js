import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isCutOff, readAnswer } from "../../src/consult/answer.ts";
import { chooseRoute } from "../../src/consult/routes.ts";
import { verifyAnswer } from "../../src/consult/verification.ts";
import { compress } from "../../src/consult/view.ts";
import { FINDING, openDesk, REVIEW, SECRET } from "./desk.js";

const { app, services, file } = await openDesk();
symlinkSync(file("outside.js", FINDING.evidence), app.path("link.js"));
app.write({ "config.js": `\nconst key = "${SECRET}";\n`, "crlf.js": "\uFEFFconst a = 1;\r\n\r\nconst b = 'x';\r\n" });
const project = await services.projects.open(app.root);

const QUOTING = { ...REVIEW, findings: [FINDING, { ...FINDING, line: 4, evidence: 'log("done", x) {}' }] };
const CLEAN = JSON.stringify(QUOTING, null, 2);
const curled = (text) => text.replace(/(?<=^|[\s({[])"/g, "“").replaceAll('"', "”");

test.each([
  ["fenced", `\`\`\`json\n${CLEAN}\n\`\`\``],
  ["with CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["with curled quotes", curled(CLEAN)],
  ["with its escapes lost", CLEAN.replaceAll('\\"', '"')],
  ["with Markdown's escapes", CLEAN.replace(/[_[\]]/g, "\\$&")],
  [
    "with marks of sources",
    CLEAN.replace("fault.", "$& \uE200cite\uE202turn0file1\uE201 :contentReference[oaicite:0]{index=0}"),
  ],
  ["with no-break spaces", CLEAN.replace(/^ +/gm, "\u00a0\u00a0")],
  ["with trailing commas", CLEAN.replace(/\n *([}\]])/g, ",$1")],
  ["in chatter that has braces", `Sure {here} is {"one": 1}:\n${CLEAN}\nTry if (a) { b } or {"summary": "x"}.`],
  ["after the repeated template", `${JSON.stringify({ verdict: "…", summary: "…", findings: [] })}\n${CLEAN}`],
  ["before a fuller template", `${CLEAN}\n${JSON.stringify({ ...REVIEW, summary: "...", uncertainties: ["..."] })}`],
  ["in a fence that never closes", `\`\`\`json\n${CLEAN}`],
])("an answer %s reads like the clean one", (_how, text) => {
  expect({ ...readAnswer(text), notes: [] }).toEqual(readAnswer(CLEAN));
  expect(readAnswer(text).findings).toEqual(QUOTING.findings);
  expect(isCutOff(text, true)).toBe(false);
});

test("what is said around the JSON is kept, and an example in prose is not taken for the answer", () => {
  expect(compress(`I saw no caller.\n\`\`\`json\n${CLEAN}\n\`\`\`\nBack up first.`).notes).toEqual([
    "before the JSON: I saw no caller.",
    "after the JSON: Back up first.",
  ]);
  expect(compress(`\`\`\`json\n${CLEAN}\n\`\`\`\n`).notes).toEqual([]);
  const prose = 'It should return:\n{"summary": "3 items"}\nBut `src/total.js` line 2 throws, as does src/total.js#L4.';
  expect(compress(prose)).toMatchObject({ summary: prose, findings: [{ file: "src/total.js", line: 2 }] });
});

test.each(['rows["a"] = 1', 'join("a", "b")'])("the evidence %s is read with its escapes lost", (evidence) => {
  const findings = [{ ...FINDING, evidence }];
  expect(readAnswer(JSON.stringify({ findings }).replaceAll('\\"', '"')).findings).toEqual(findings);
});

test("garbled JSON is partial unless it was seen to end, and is never accepted", () => {
  const text = JSON.stringify(REVIEW).replace(/}$/, ', "tests": oops}');
  expect([isCutOff(text, true), isCutOff(text, false)]).toEqual([true, false]);
  expect(compress(text)).toMatchObject({ parse_mode: "garbled-json", findings: [FINDING], shortened: true });
  const subject = { ...chooseRoute({}), allowedPaths: [app.root], raw: { sha256: "", whole: true } };
  expect(verifyAnswer(project, readAnswer(text), subject)).toMatchObject({ passed: true, verdict: "hold" });
});

test("valid JSON is read exactly, whatever its strings hold", () => {
  const text = fc.string({ unit: fc.constantFrom(...'"“”\\{}[],: \n`a1é😀'), maxLength: 30 });
  const property = fc.property(text, text, fc.constantFrom(0, 2), (summary, evidence, indent) => {
    const answer = readAnswer(`Here:\n${JSON.stringify({ summary, findings: [{ evidence }] }, null, indent)}`);
    expect(answer).toMatchObject({
      parse_mode: "json",
      summary: summary.trim(),
      findings: [{ evidence: evidence.trim() }],
    });
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("JSON that breaks off anywhere is cut off, and keeps only whole findings", () => {
  for (const lead of ["", "```json\n", "My review follows.\n\n"]) {
    for (let length = 1; length < CLEAN.length; length++) {
      const text = lead + CLEAN.slice(0, length);
      expect(isCutOff(text, false), text).toBe(true);
      const { findings, parse_mode } = readAnswer(text);
      if (parse_mode !== "text") expect(findings).toEqual(QUOTING.findings.slice(0, findings.length));
    }
  }
  expect(readAnswer(CLEAN.slice(0, -40)).findings).toEqual([FINDING]);
});

test("prose is cut off in an open code block, or in mid-sentence when nobody saw it end", () => {
  expect(isCutOff("Change it to:\n```js\nreturn 0", false)).toBe(true);
  expect(isCutOff("It is fine. The second fault is that the", true)).toBe(true);
  expect(isCutOff("It is fine. The second fault is that the", false)).toBe(false);
  for (const whole of [
    "It is fine.",
    "LGTM",
    "High: total throws on an empty list\n",
    "Do this:\n- add a test for the empty list",
    "```\ncode\n```",
    'Write {"a": 1, and so on.',
  ])
    expect(isCutOff(whole, true), whole).toBe(false);
});

test("of prose the view keeps the start, the findings, the doubts and the links", () => {
  const text = [
    "Two things.",
    "- **High**: `src/total.js:2` throws.",
    "This might not matter (https://example.com/a_(b)), see http://localhost:3000.",
    "Source: [docs](https://example.com:8443/x.html).",
  ].join("\n");
  expect(compress(text)).toMatchObject({
    parse_mode: "text",
    summary: text,
    findings: [{ severity: "high", file: "src/total.js", line: 2 }],
    uncertainties: [expect.stringContaining("might not")],
    citations: ["https://example.com/a_(b)", "https://example.com:8443/x.html"],
    shortened: false,
  });
});

test("the view of a huge answer is bounded, says so, and keeps the gravest finding", () => {
  const long = "字".repeat(2000);
  const many = Array.from({ length: 100 }, (_, index) => `https://example.com/${index}/${"a".repeat(500)}`);
  const findings = [...many.map(() => ({ severity: "low", file: long, claim: long, evidence: long })), FINDING];
  const view = compress(JSON.stringify({ summary: long, findings, citations: many, uncertainties: many, plan: many }));
  expect(Buffer.byteLength(JSON.stringify(view))).toBeLessThan(18_100);
  expect(view.shortened).toBe(true);
  expect(view.findings).toHaveLength(30);
  expect(view.findings[0]).toMatchObject({ severity: "high", file: FINDING.file });
});

test.each(['{"', '{"a":[', '{"summary":"', "a.b/", "https://", '" ', "`", " "])(
  "200 KB of %j gives a bounded view",
  (unit) => {
    const text = `x${unit.repeat(200_000 / unit.length)}x`;
    isCutOff(text, true);
    expect(JSON.stringify(compress(text)).length).toBeLessThan(18_100);
  },
);

const verify = (answer, { allowedPaths = [app.root], ...route } = {}) =>
  verifyAnswer(project, readAnswer(JSON.stringify(answer)), {
    ...chooseRoute(route),
    allowedPaths,
    raw: { sha256: "", whole: true },
  });

test.each([
  [{}, "pass", "is there"],
  [{ line: "2-3", evidence: `\`${FINDING.evidence}\`` }, "pass", "is there"],
  [{ file: "src/total.js:2", line: null }, "pass", "is there"],
  [{ evidence: "2\t  return items.reduce((a, b) => a + b);\n3\t}" }, "pass", "is there"],
  [{ file: "crlf.js", line: 3, evidence: "const b = ‘x’;" }, "pass", "is there"],
  [{ file: "" }, "pending", "names no file"],
  [{ line: null }, "pending", "names no line"],
  [{ evidence: "" }, "pending", "quotes nothing"],
  [{ line: 1 }, "fail", "but at line 2"],
  [{ evidence: "items.sum()" }, "fail", "not in the file"],
  [{ line: 5, evidence: "" }, "fail", "has 4 lines"],
  [{ line: 0, evidence: "" }, "fail", "has 4 lines"],
  [{ line: 2.5 }, "fail", "no whole number"],
  [{ file: "src/gone.js" }, "fail", "no such file"],
  [{ file: "../../outside.js", line: 1 }, "fail", "outside the project"],
  [{ file: "link.js", line: 1 }, "fail", "outside the project"],
  [{ file: ".env", line: 1, evidence: "API_KEY" }, "fail", "private"],
  [{ file: "config.js", evidence: SECRET.slice(0, 9) }, "fail", "not in the file"],
])("a finding with %j is %s", (change, status, reason) => {
  const { checks, verdict, passed } = verify({ findings: [{ ...FINDING, ...change }] });
  expect(checks[1]).toMatchObject({ status, reason: expect.stringContaining(reason) });
  expect([verdict, passed]).toEqual([status === "pass" ? "accept" : "hold", status !== "fail"]);
});

test("a finding outside the allowed paths fails", () => {
  expect(verify(REVIEW, { allowedPaths: [app.path("src")] }).verdict).toBe("accept");
  expect(verify(REVIEW, { allowedPaths: [app.path("sr")] }).passed).toBe(false);
});

test("a false finding fails even beyond those that the view shows", () => {
  expect(verify({ findings: [...Array(40).fill(FINDING), { ...FINDING, line: 9 }] }).passed).toBe(false);
});

test("what nothing has checked is held", () => {
  const research = { mode: "deep-research" };
  for (const held of [
    verify({ verdict: "approve", findings: [] }),
    verify({ findings: Array(201).fill(FINDING) }),
    verify({ ...REVIEW, citations: ["https://example.com/never-opened"] }),
    verify({ summary: "x", citations: [] }, research),
    verify({ ...REVIEW, citations: [{ url: "https://example.com" }] }, research),
  ])
    expect(held).toMatchObject({ passed: true, verdict: "hold" });
});

test.each(["http://example.com", "https:///path", "javascript:alert(1)", "a book", { title: "No link" }])(
  "the citation %j fails",
  (citation) => {
    expect(verify({ ...REVIEW, citations: [citation] }).passed).toBe(false);
  },
);
