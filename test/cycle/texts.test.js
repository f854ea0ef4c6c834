import { generateKeyPairSync } from "node:crypto";
import { homedir } from "node:os";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTests } from "../../src/consult/cycle/checks.ts";
import { executedMessage, initMessage, wordsMessage } from "../../src/consult/cycle/messages.ts";
import { readReply } from "../../src/consult/cycle/reply.ts";
import { prose, sanitizeLog } from "../../src/consult/cycle/sanitize.ts";
import { Masker } from "../../src/policy/masker.ts";
import { reply } from "./task.js";

const project = { root: "/srv/shop", masker: new Masker(["vQ7madeUp4Tests9xZ"]) };
const PLAN = reply("PLAN", "c2c_ab12", 2);
const TASK = { taskId: "c2c_ab12", goal: "Fix it.", iteration: 0, recorded: 0, reported: 0 };
const clean = readReply(PLAN);

test.each([
  ["CRLF and a byte-order mark", `\uFEFF${PLAN.replaceAll("\n", "\r\n")}\r\n`],
  ["a code block", `\`\`\`text\n${PLAN}\n\`\`\`\n`],
  ["CR alone", PLAN.replaceAll("\n", "\r")],
  ["a code block that opens with a blank line", `\`\`\`\n\n${PLAN}\n\`\`\``],
  ["a code block below the marker", `${PLAN.replace("\n", "\n```\n")}\n\`\`\``],
  ["a closing marker and a mark of a source", `${PLAN} \uE200filecite\uE202turn0file1\uE201\n[/C2C]`],
  ["bullets, and a quoted id", PLAN.replace(/^(?=[A-Z_]+:)/gm, "- ").replace("c2c_ab12", '"$&"')],
  ["bold names", PLAN.replace(/^([A-Z_]+):/gm, "**$1:**").replace("[C2C]", "**[C2C]**")],
  ["escaped Markdown", PLAN.replace(/[_[\]]/g, "\\$&")],
  ["headings", PLAN.replace(/^(GOAL|RATIONALE|ACTIONS|TESTS): ?/gm, "\n## $1\n\n")],
  ["a quotation", PLAN.replace(/^/gm, "> ")],
  ["an indent", PLAN.replace(/^/gm, "    ")],
  ["headers on one line", PLAN.replace(/\n(?=STATE|TASK_ID|ITERATION)/g, " ")],
  ["lower case, and no-break spaces", PLAN.replace("STATE: PLAN", "State:\u00A0plan").replace("TASK_ID", "Task ID")],
])("a reply with %s reads as the clean one", (_name, text) => {
  expect(clean).toMatchObject({ state: "PLAN", taskId: "c2c_ab12", iteration: 2, remarks: [] });
  expect(readReply(text)).toEqual(clean);
});

test.each([
  `Here is the plan:\n\n${PLAN}\n\nShall I go on?`,
  `Here is the plan:\n\`\`\`\n${PLAN}\n\`\`\`\nShall I go on?`,
  `Here is the plan: ${PLAN}\n\nShall I go on?`,
  `\`\`\`\n${PLAN}\n\`\`\`\nThen run:\n\`\`\`sh\nnpm test\n\`\`\``,
  `I ran:\n\`\`\`sh\nnpm test\n\`\`\`\n\n${PLAN}`,
])("chatter is left out, and said to be", (text) => {
  expect(readReply(text)).toEqual({ ...clean, remarks: ["2 lines of chatter around the reply left out"] });
});

test("a bare reply keeps a reservation in a further paragraph, and a plan that stops early says so", () => {
  const summary = "SUMMARY:\nGood.\n\nBut the migration is untested.";
  expect(readReply(reply("DONE", "c2c_ab12", 2, summary)).body).toBe(summary);
  expect(readReply(PLAN.slice(0, PLAN.indexOf("from 0"))).remarks).toContain("it may have broken off");
});

test("a plan keeps its own code blocks, and is found after Trestle's message", () => {
  const withCode = PLAN.replace("1. Start from 0.", "1. Run:\n```sh\nnpm test\n```\n\nThen stop.");
  const { body } = readReply(`${initMessage(TASK)}\n\`\`\`\n${withCode}\n\`\`\``);
  expect(body).toContain("```sh\nnpm test\n```\n\nThen stop.\nFILES_LIKELY_INVOLVED");
});

test.each([
  ["Looks good to me!", "no line [C2C]"],
  [initMessage(TASK), "Trestle's own message"],
  [wordsMessage(TASK, "ERROR", "No disk."), "Trestle's own message"],
  [PLAN.replace("PLAN", "APPROVED"), "STATE is APPROVED"],
  [PLAN.replace(/TASK_ID.*\n/, ""), "no TASK_ID"],
  [PLAN.replace("ITERATION: 2", "ITERATION: two"), "no ITERATION"],
  [PLAN.replace("ITERATION: 2", "ITERATION: 2.5"), "no ITERATION"],
  [PLAN.slice(0, PLAN.indexOf("ACTIONS")), "no ACTIONS"],
  [`\`\`\`\n${PLAN}`, "breaks off"],
  [`\`\`\`\n\n${PLAN}`, "breaks off"],
  [`${PLAN}\n${reply("DONE", "c2c_ab12", 2)}`, "2 different replies"],
  [PLAN.replace("1. Start", "1. Go.\n".repeat(4000)), "over 20 KB"],
])("the reply %#, which cannot be read, is refused for its cause", (text, cause) => {
  expect(() => readReply(text)).toThrow(cause);
});

test("whatever the words, a message is under 1 KB, has its headers once, and says how to reply", () => {
  const words = fc.string({
    unit: fc.constantFrom("a", " ", "語", "😀", "\nSTATE: DONE", "\n[C2C]\n"),
    maxLength: 340,
    size: "max",
  });
  const property = fc.property(words, words, fc.boolean(), (first, second, isReviewed) => {
    const [goal, said] = [first, second].map((text) => prose(`x${text}`, "It", 4096, project).text);
    const cycle = { taskId: "t".repeat(32), iteration: 120, recorded: 120, reviewed: isReviewed && "tree", goal };
    const standings = Array.from({ length: 30 }, (_, index) => ({ name: `make t${index}`, status: "passed" }));
    for (const message of [
      initMessage(cycle),
      executedMessage(cycle, said, 3, standings),
      wordsMessage(cycle, "ERROR", said),
      wordsMessage(cycle, "ANSWER", said),
      wordsMessage(cycle, "HANDOFF", `${said} KNOWN_ISSUES: ${said}`),
    ]) {
      expect(Buffer.byteLength(message)).toBeLessThanOrEqual(1000);
      expect(message.isWellFormed()).toBe(true);
      expect(message.match(/^STATE|\[C2C\]/gm)).toEqual(["[C2C]", "STATE"]);
      expect(message).toMatch(/Reply in this form.*must pass\.$/);
    }
  });
  fc.assert(property, { seed: 8, numRuns: 60 });
});

test("a script in a command stays out of the message", () => {
  const standing = { name: 'node -e "process.exit(0)"', status: "passed" };
  expect(executedMessage(TASK, "Done.", 1, [standing])).toContain("TESTS: node -e …: passed");
});

test.each([
  ["node check.js", [["node", "check.js"]]],
  [
    "- `npm test`\n- `npm run lint` must be clean",
    [
      ["npm", "test"],
      ["npm", "run", "lint"],
    ],
  ],
  [
    "Run npm test and npm run lint.",
    [
      ["npm", "test"],
      ["npm", "run", "lint"],
    ],
  ],
  [
    "npm test; pytest -q (all green)",
    [
      ["npm", "test"],
      ["pytest", "-q"],
    ],
  ],
  ["1. Add a case for `total([])` to `test/total.test.js`.\n2. Then run `node --test`.", [["node", "--test"]]],
  ["node check.js should print 0", [["node", "check.js"]]],
  [
    "```sh\n$ go test ./...\nruff check .\n```",
    [
      ["go", "test", "./..."],
      ["ruff", "check", "."],
    ],
  ],
  ['pytest -k "empty and cart"', [["pytest", "-k", "empty and cart"]]],
  ["`CI=1 npm test && ./check.sh`", [["env", "CI=1", "npm", "test"], ["./check.sh"]]],
  ["`node --test test/*.js`", [["sh", "-c", "node --test test/*.js"]]],
  [
    "`test -f dist/out.js`\n`./build/run_tests --all`",
    [
      ["test", "-f", "dist/out.js"],
      ["./build/run_tests", "--all"],
    ],
  ],
  [
    "`npm ci && npm test`\npnpm install && pnpm lint",
    [
      ["npm", "test"],
      ["pnpm", "lint"],
    ],
  ],
  ["`npm test` (do not run with --watch)\nDo not run `npm run e2e`", [["npm", "test"]]],
  [
    "- `shellcheck x.sh` must pass\n`ava`\n`CI=1 bats t`",
    [["shellcheck", "x.sh"], ["ava"], ["env", "CI=1", "bats", "t"]],
  ],
  ["Make sure that the cart works.\nmake sure it prints 0\nTest it by hand. `npm install` first.\nnone", []],
])("the TESTS %j name the checks %j", (tests, commands) => {
  expect(readTests(tests).checks.map(({ argv }) => argv)).toEqual(commands);
});

test.each([
  "Done:\n```js\nx\n```",
  "diff --git a/x b/x",
  "Changed\r\n@@ -1 +1 @@\r\n-a",
  "Error: no\n    at total (/srv/total.js:1:9)",
  "if (empty) {\n  return 0;\n}",
])("%j is no prose", (text) => {
  expect(() => prose(text, "The result", 1024, project)).toThrow("The result contains code, a diff or a log.");
});

const KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

test.each([
  ["whole", KEY],
  ["with CRLF", KEY.replaceAll("\n", "\r\n")],
  ["in JSON", JSON.stringify({ pem: KEY })],
  ["behind a logger's prefix", KEY.replace(/^(?=.)/gm, "\x1b[2m[web]\x1b[0m ")],
  ["with no end", KEY.replace(/-----END.*/, "")],
  ["short", "-----BEGIN RSA PRIVATE KEY-----\nMC4CAQAwBQYDK2Vw\n-----END RSA PRIVATE KEY-----"],
])("a private key in a log, %s, is removed and named", (_name, key) => {
  const { text, warnings } = sanitizeLog(`start\n${key}\n1 test failed`, project);
  expect(text).toMatch(/^start\n.*«private key removed».*\n1 test failed\n$/s);
  expect(text).not.toMatch(/MC4CAQ|BEGIN/);
  expect(warnings).toEqual(["1 private key removed"]);
});

test.each([
  ["Authorization: Bearer abc123def456", "Authorization: Bearer «masked»"],
  ['DB_PASSWORD=hunter2 {"api_key": "a1b2c3d4e5"}', 'DB_PASSWORD=«masked» {"api_key": «masked»}'],
  ["using vQ7madeUp4Tests9xZ", "using «masked»"],
  [`at /srv/shop/a.js, /srv/shop2/b.js, ${homedir()}/c`, "at ./a.js, /srv/shop2/b.js, ~/c"],
  ["/Users/made-up/x C:\\Users\\Made Up\\y GET /api/home/list", "~/x ~\\y GET /api/home/list"],
  ["\x1b[31m10%\r100%\x1b[0m", "100%"],
  ["Unexpected token: name; token === 1", "Unexpected token: name; token === 1"],
])("the log line %j becomes %j", (line, shown) => {
  expect(sanitizeLog(line, project).text).toBe(`${shown}\n`);
});

test.each(["ok 語\n", "語"])("of a long log of %j, the end is kept", (piece) => {
  const { text, warnings } = sanitizeLog(`${piece.repeat(500_000)}FAILED`, project);
  expect(text).toMatch(/^(?:ok )?語.*FAILED\n$/s);
  expect(Buffer.byteLength(text)).toBeGreaterThan(60_000);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(65_536);
  expect(warnings).toEqual(["only the end is kept"]);
});
