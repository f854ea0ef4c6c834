import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { asksBack, placeOf } from "../../src/consult/answer/answer.ts";
import { isCutOff, readAnswer } from "../../src/consult/answer/read.ts";
import { chooseRoute } from "../../src/consult/routes.ts";
import { verifyAnswer } from "../../src/consult/verification.ts";
import { FINDING as GIVEN, openDesk, SECRET } from "./desk.js";
import SELECTED from "./selected.json" with { type: "json" };
import { PLACES, WRITTEN } from "./written.js";

const FINDING = { number: "1", ...GIVEN };
const REVIEW = { verdict: "request_changes", summary: "One fault.", findings: [FINDING] };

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
  expect(readAnswer(`I saw no caller.\n\`\`\`json\n${CLEAN}\n\`\`\`\nBack up first.`).notes).toEqual([
    "before the JSON: I saw no caller.",
    "after the JSON: Back up first.",
  ]);
  expect(readAnswer(`\`\`\`json\n${CLEAN}\n\`\`\`\n`).notes).toEqual([]);
  const prose = 'It should return:\n{"summary": "3 items"}\nBut `src/total.js` line 2 throws, as does src/total.js#L4.';
  expect(readAnswer(prose)).toMatchObject({ parse_mode: "text", findings: [{ file: "src/total.js", line: 2 }] });
});

const block = (value) => `\`\`\`json\n${JSON.stringify(value)}\n\`\`\``;

test.each([
  { request: "POST /orders", summary: "none" },
  { verdict: "spam", summary: "A long text of the mail filter. ".repeat(9) },
])("a review in prose that shows the response %# keeps its findings", (response) => {
  const text = `1. **High** \`a.js:3\` drops the order.\n2. **Low** \`a.js:8\` then answers\n\n${block(response)}`;
  expect(readAnswer(text).findings.map(placeOf)).toEqual(["a.js:3", "a.js:8"]);
});

test("no member of a finding is lost, whatever its name", () => {
  const given = { location: "a.js:3", problem: "It leaks.", details: "On error.", cwe: 772, suggestedFix: "Close it." };
  expect(
    readAnswer(block({ verdict: "no", issues: [{ ...given, severity: "Low", suggestion: "Test it." }] })),
  ).toMatchObject({
    findings: [
      { file: "a.js", line: 3, claim: "It leaks.\nOn error.\ncwe: 772", recommendation: "Close it.\nTest it." },
    ],
    notes: [],
  });
});

const LATE = { severity: "critical", file: "src/gone.js", line: 7, claim: "It is open to all." };

test.each([
  ["a second block", block({ findings: [LATE] })],
  ["a block of its own", block(LATE)],
  ["a repeated answer", block({ ...REVIEW, findings: [FINDING, LATE] })],
  ["prose", "- **Critical** `src/gone.js:7` is open to all."],
])("a finding that is added in %s is counted and checked", (_how, more) => {
  const text = `${block(REVIEW)}\n\nI missed one.\n\n${more}`;
  expect(readAnswer(text)).toMatchObject({
    ...REVIEW,
    findings: [FINDING, { number: "2", severity: "critical", file: "src/gone.js", line: 7 }],
  });
  expect(verify(text).passed).toBe(false);
});

test.each(['rows["a"] = 1', 'join("a", "b")'])("the evidence %s is read with its escapes lost", (evidence) => {
  const findings = [{ ...FINDING, evidence }];
  expect(readAnswer(JSON.stringify({ findings }).replaceAll('\\"', '"')).findings).toEqual(findings);
});

test("garbled JSON is partial unless it was seen to end, and is never accepted", () => {
  const text = JSON.stringify(REVIEW).replace(/}$/, ', "tests": oops}');
  expect([isCutOff(text, true), isCutOff(text, false)]).toEqual([true, false]);
  expect(readAnswer(text)).toMatchObject({ parse_mode: "garbled-json", findings: [FINDING] });
  const subject = { ...chooseRoute({}), allowedPaths: [app.root], changes: [], raw: { sha256: "", whole: true } };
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
    for (let length = 1; length < CLEAN.length; length += lead ? 7 : 1) {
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

test("of prose, the links are kept, and a plan stays as it was written", () => {
  const text =
    "Do this:\n\n1. Add a test.\n2. Change src/total.js:2.\n3. Read [docs](https://example.com:8443/x.html).\n   - and https://example.com/a_(b), or http://localhost:3000.";
  expect(readAnswer(`**Request:** ask_0123456789\n\n${text}`)).toMatchObject({
    summary: text,
    findings: [],
    citations: ["https://example.com:8443/x.html", "https://example.com/a_(b)"],
  });
});

// selected.json is what Chromium gives for a selection of each form: rendered bare, and with a button over its code.
test.each(Object.entries(WRITTEN))(
  "findings as %s are the same by the copy button and by selection",
  (name, [text, numbers, quoting]) => {
    const { findings } = readAnswer(text);
    expect(findings.map((finding) => `${finding.severity} ${placeOf(finding)}`)).toEqual(PLACES);
    expect(findings.map(({ number }) => number).join(" ")).toBe(numbers);
    expect(
      verify(text)
        .checks.filter(({ kind }) => kind === "finding")
        .map(({ status }) => status),
    ).toEqual([0, 1, 2].map((index) => (index < quoting ? "pass" : "pending")));
    for (const copy of [text, text.replaceAll("\n", "\r\n"), ...SELECTED[name]]) {
      expect(readAnswer(copy).findings, copy).toEqual(findings);
      expect(isCutOff(copy, true), copy).toBe(false);
    }
  },
);

test("each part of a review in prose has its place, and none is lost", () => {
  expect(readAnswer(Object.values(WRITTEN)[0][0])).toMatchObject({
    verdict: "request changes",
    summary: expect.stringContaining("The total is fragile"),
    tests: ["Add an empty cart to test/total.test.js:5"],
    findings: [
      {
        claim: "An empty list throws",
        evidence: "return items.reduce((a, b) => a + b);",
        recommendation: "Start from 0.",
      },
      { recommendation: expect.stringContaining("Drop the import.") },
      { claim: "No type check\nA high number of callers pass null." },
    ],
  });
});

test.each([
  ["Which currency do the prices have?", true],
  [
    "Before I review this, could you clarify:\n1. Are prices in cents?\n2. Can the list be empty?\n\nThen I will go on.",
    true,
  ],
  ["Please share src/cart.js, since the caller matters.", true],
  ['{"request": "ask_0123456789", "questions": ["Which currency?"]}', true],
  ["One thing first: is the list sorted?\n\nOnce you tell me, I'll finish the review.", true],
  ["Is the list sorted? I'll review it as soon as I know.", true],
  ["Zwei Fragen vorab:\n\n1. Ist die Liste sortiert?\n2. Wie lang wird sie?\n\nDanach sehe ich es mir an.", true],
  ["Two questions:\n\n1. Is the list in `a.js:2` sorted?\n2. How long is it?\n\nWith that, I can judge.", true],
  ["1. **High** `a.js:2`: why is the check gone?\n2. **Low** `a.js:5`: is this used?", false],
  ["1. `a.js:2` drops the check.\n2. Is `a.js:5` used?\n\nOnce you tell me, I'll write the patch.", false],
  ["It is right. Shall I add a test?\n\nOnce you confirm, I'll write it.", false],
  ["Is it safe?\n\nOnce you add the lock, it is.", false],
  ["Is it safe?\n\nYes, the list is never empty.", false],
  ["It is right as it is. Would you like me to add a test?", false],
  ["Why does it throw? Because reduce has no start value.", false],
  [JSON.stringify({ ...REVIEW, questions: ["Which currency?"] }), false],
])("%j asks back: %s", (text, asks) => {
  expect(asksBack(readAnswer(text))).toBe(asks);
});

test.each([
  '{"',
  '{"a":[',
  '{"summary":"',
  "a.b/",
  "https://",
  '" ',
  "`",
  " ",
  `${"> ".repeat(2000)}\n`,
  "- a short item of some more words in a very long list\n",
  `**a** ${"*a ".repeat(1000)}\n`,
])("100 KB of the repeated text %# is read", (unit) => {
  const text = `x${unit.repeat(100_000 / unit.length)}x`;
  isCutOff(text, true);
  expect(readAnswer(text).findings).toEqual([]);
});

const verify = (answer, { allowedPaths = [app.root], ...route } = {}) =>
  verifyAnswer(project, readAnswer(typeof answer === "string" ? answer : JSON.stringify(answer)), {
    changes: [],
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
  [{ line: null }, "pass", "is at src/total.js:2"],
  [{ evidence: "export function total(items) {\n  ...\n}", line: 1 }, "pass", "is there"],
  [{ evidence: "It calls `items.reduce((a, b) => a + b)` with no start" }, "pass", "is there"],
  [{ evidence: "" }, "pending", "quotes nothing"],
  [{ line: 1 }, "pass", "is at src/total.js:2"],
  [{ line: 90 }, "pass", "is at src/total.js:2"],
  [{ evidence: "items.reduce((a, b) => a * b)" }, "fail", "not in the file"],
  [{ evidence: "export function total(items) { ... items.sum() }" }, "fail", "not in the file"],
  [{ evidence: "items.sum()" }, "fail", "not in the file"],
  [{ line: 5, evidence: "" }, "fail", "has 4 lines"],
  [{ line: 0, evidence: "" }, "fail", "has 4 lines"],
  [{ line: "2, 4" }, "pass", "is there"],
  [{ line: "unknown" }, "pass", "is at src/total.js:2"],
  [{ evidence: "items.reduce(...)" }, "pass", "is there"],
  [{ evidence: "items.reduce((a, b) => …);" }, "pass", "is there"],
  [{ evidence: ["export function total(items) {", "}"] }, "pass", "is there"],
  [{ evidence: "2:   return items.reduce((a, b) => a + b);\n3: }" }, "pass", "is there"],
  [{ evidence: "2 | return items.reduce((a, b) => a + b);" }, "pass", "is there"],
  [{ evidence: '`log("done", 1)` and `items.reduce(`' }, "pass", "is there"],
  [{ evidence: "..." }, "pending", "quotes nothing"],
  [{ evidence: "return items.reduce((a, b) => a + b) || fail(`it is empty`);" }, "fail", "not in the file"],
  [{ evidence: "items.reduce((a, b) => a + b)\nfail(`so it is empty`)" }, "pending", "only a part"],
  [{ evidence: 'log("done", 1); ... return items' }, "fail", "not in the file"],
  [{ evidence: "function tot" }, "fail", "not in the file"],
  [{ evidence: "tems.reduce(" }, "fail", "not in the file"],
  [{ evidence: "404: return items" }, "fail", "not in the file"],
  [{ evidence: "total(...items)" }, "fail", "not in the file"],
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

test("a false finding fails, however many true ones come first", () => {
  expect(verify({ findings: [...Array(40).fill(FINDING), { ...FINDING, evidence: "sum()" }] }).passed).toBe(false);
});

test("what nothing has checked is held", () => {
  const research = { mode: "deep-research" };
  for (const held of [
    verify({ verdict: "approve", findings: [] }),
    verify({ findings: Array(1001).fill(FINDING) }),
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

const numberedWith = (title, part) =>
  ["Race", "Leak", "Typo"]
    .map((name, at) => `${title(at + 1, name)}\n\nAt \`src/a.js:${at + 1}\`.\n\n${part}\n`)
    .join("\n");

test.each([
  ["bold titles", numberedWith((n, name) => `### Finding ${n}: ${name}`, "**Summary**\nBad.\n\n**Tests**\nAdd one.")],
  ["headings", numberedWith((n, name) => `## ${n}. ${name}`, "### Recommendations\n- Lock it\n- Add one.")],
  ["a list", numberedWith((n, name) => `**${n}. ${name}**`, "- Lock it\n- Add one")],
  ["selected titles", numberedWith((n, name) => `${n}. ${name}`, "Tests\nAdd one.").replaceAll("`", "")],
])("findings keep their inner parts, written as %s", (_how, text) => {
  const { findings } = readAnswer(
    `${text}\n## What I checked\n\n1. The tests\n2. The docs\n`.replace(text.includes("`") ? "" : "## ", ""),
  );
  expect(findings.map(({ number, line, claim, recommendation }) => [number, line, claim + recommendation])).toEqual(
    [1, 2, 3].map((n) => [String(n), n, expect.stringContaining("Add one")]),
  );
});

test("two rows of an overview that name the same line stay two findings", () => {
  const table = "| # | Severity | File | Issue |\n|-|-|-|-|\n| 1 | High | a.js:9 | Race |\n| 2 | Low | a.js:9 | Name |";
  const { findings } = readAnswer(`${table}\n\n### 2. Name\n\`a.js:9\` is unclear.`);
  expect(findings.map(({ number, severity }) => `${number} ${severity}`)).toEqual(["1 high", "2 low"]);
});

const outline = (text) =>
  readAnswer(text).findings.map((each) => [each.number, each.severity, placeOf(each)].filter(Boolean).join(" "));

test.each([
  [
    "a table with no column for the file",
    "| # | Problem | Effect |\n|-|-|-|\n| 4 | `a.js:1` races | Loss |\n| 5 | No retry | Delay |\n| 6 | `b.js:2` leaks | Crash |",
    ["4 a.js:1", "5", "6 b.js:2"],
  ],
  [
    "a table in another language",
    "| 番号 | 場所 | 内容 |\n|-|-|-|\n| 2 | `a.js:1` | 競合します |\n| 3 | `b.js:2` | 閉じていません |",
    ["2 a.js:1", "3 b.js:2"],
  ],
  [
    "titles with no space after their numbers",
    "## 指摘\n\n**1、競合**（`a.js:1`）\n\nロックします。\n\n**2、テスト不足**\n\n追加します。",
    ["1 a.js:1", "2"],
  ],
  [
    "places under one short title",
    "**Storage**\n\n`a.js:1`\nIt races.\n\n`b.js:2`\nIt leaks.",
    ["1 a.js:1", "2 b.js:2"],
  ],
  [
    "a finding with a table of its callers",
    "### 1. High: a race\n`a.js:1`\n\n| Caller | Holds the lock |\n|-|-|\n| b.js:2 | no |\n| c.js:3 | yes |",
    ["1 high a.js:1"],
  ],
  [
    "lists under numbered categories",
    "1. **Storage**\n   - **High** `a.js:1` races.\n   - **Low** `a.js:2` is slow.\n2. **Security**\n   - `b.js:3` trusts its input.\n3. **Low** `c.js:4` is unused.",
    ["1.1 high a.js:1", "1.2 low a.js:2", "2.1 b.js:3", "3 low c.js:4"],
  ],
  [
    "a finding that lists its places",
    "### 1. Two writers race\n- `a.js:1` reads.\n- `b.js:2` writes.\n\n### 2. A leak\n- `c.js:3` opens it.",
    ["1 a.js:1", "2 c.js:3"],
  ],
  ...["### Odds and ends\n- ", "**Minor points**\n- "].map((title) => [
    `a list under ${JSON.stringify(title)}`,
    `### 1. High: a race\n\`a.js:1\`\n\n${title}\`b.js:2\` is unused.\n- \`c.js:3\` has a typo.`,
    ["1 high a.js:1", "2 b.js:2", "3 c.js:3"],
  ]),
  [
    "a selected list under a title",
    "1. High: a race\na.js:1\nSmall things\nb.js:2 is unused.\nc.js:3 has a typo.",
    ["1 high a.js:1", "2 b.js:2", "3 c.js:3"],
  ],
  [
    "lists under grades",
    "## Must fix\n- `a.js:1` races.\n- `b.js:2` leaks.\n\n## Nice to have\n- `c.js:3` has a typo.",
    ["1 must fix a.js:1", "2 must fix b.js:2", "3 nice to have c.js:3"],
  ],
])("%s gives each finding once", (_form, text, expected) => {
  expect(outline(text)).toEqual(expected);
});

test.each([
  ["copied", (text) => text],
  ["selected", (text) => text.replace(/### |\*\*|`/g, "")],
  ["with the place in a sentence", (text) => text.replace(/`\n(?=\w)/g, "` is at fault. ")],
])("short titles stay with their findings, and a grade with those under it: %s", (_how, copy) => {
  const text =
    "### Blocking\n\n**Lost update**\n`a.js:1`\nLock it.\n\n**Leak**\n`b.js:2`\nClose it.\n\n### Non-blocking\n\n**Typo**\n`c.js:3`\nSpell it.";
  expect(readAnswer(copy(text)).findings.map(({ severity, claim }) => [severity, claim])).toEqual([
    ["blocking", expect.stringMatching(/^Lost update\n.*Lock it\.$/s)],
    ["blocking", expect.stringMatching(/^Leak\n.*Close it\.$/s)],
    ["non-blocking", expect.stringMatching(/^Typo\n.*Spell it\.$/s)],
  ]);
});

test("a sentence without spaces is not taken for a short title", () => {
  const text = "**1、競合**（`a.js:1`）\n\nロックします。\n\n**2、漏れ**（`b.js:2`）";
  expect(readAnswer(text).findings[0].claim).toContain("ロックします。");
});
