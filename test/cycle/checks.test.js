import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { readTests } from "../../src/consult/cycle/checks.ts";
import { readReply } from "../../src/consult/cycle/reply.ts";
import { reply } from "./task.js";

const block = (code, language = "bash") => `\`\`\`${language}\n${code}\n\`\`\``;
const named = ({ checks }) => checks.map(({ argv, cwd }) => argv.join(" ") + (cwd ? ` @${cwd}` : ""));
const BASH = "bash -eo pipefail -c";

test.each([
  ["- `tools/lint total.js` — no warnings", ["tools/lint total.js"]],
  ["Run `staticcheck ./...`\n`playwright test` (smoke)", ["staticcheck ./...", "playwright test"]],
  ["**`bandit src`**\n- [ ] Lint: `vale docs`: clean\n`tools/lint`", ["bandit src", "vale docs", "tools/lint"]],
  ["| `npm test` | pass |\n|---|---|\n| `stylelint .` | clean |", ["npm test", "stylelint ."]],
  ["`npm test`, `vale docs` and `bats t`。", ["npm test", "vale docs", "bats t"]],
  ["`node red.js` (do not run the full suite)\nnpm test (never run it twice)", ["node red.js", "npm test"]],
  ["`make ci`\n`biome ci .`\n`npm test # all`", ["make ci", "biome ci .", "npm test"]],
  ["`! grep -rn TODO src`\n`[ -f a.js ]`", ["sh -c ! grep -rn TODO src", "[ -f a.js ]"]],
  ["`pytest -k 'a && b'`\nruff check . && mypy .", ["pytest -k a && b", "ruff check .", "mypy ."]],
  [block("# all\nnpx mocha \\\n  a.js\ntools/lint .\nbandit src"), ["npx mocha a.js", "tools/lint .", "bandit src"]],
  [`${block("vale --strict docs", "")}\n\`npm test\``, ["vale --strict docs", "npm test"]],
  ["`cd web`\n`npm test`\n`cd ..`\n`npm test`", ["npm test @web", "npm test"]],
  ["cd web && npm test\nnpm test", ["npm test @web", "npm test"]],
  ['`npm test && cd "my app" && npm test`', ["npm test", "npm test @my app"]],
  [block("cd web && npm test\nmake\ncd api && make"), ["npm test @web", "make @web", "make @api"]],
  ["In `web/`, run `npm test`\n`make` (from api/)\nIn cli/:\n- `make`", ["npm test @web", "make @api", "make @cli"]],
  ["`source .venv/bin/activate && pytest`", [`${BASH} source .venv/bin/activate; pytest`]],
  ["`export CI=1`\n`cd web`\n`npm test`", [`${BASH} export CI=1; cd web; npm test`]],
])("all of the TESTS %j run, as %j", (tests, commands) => {
  const read = readTests(tests);
  expect([named(read), read.skipped]).toEqual([commands, []]);
});

test.each([
  ["Manual: start `npm run preview` and look", [], ["Manual: start `npm run preview` and look"]],
  ["`npm test`\nManual checks:\n- `npm start`", ["npm test"], ["`npm start`"]],
  ["`npm test` (not `npm run e2e`)", ["npm test"], ["npm run e2e"]],
  ["`npm test` (do not run `npm publish` or `npm pack`)", ["npm test"], ["npm publish", "npm pack"]],
  ["`npm ci && npm test`\n`python -m pip install -e .`", ["npm test"], ["npm ci", "`python -m pip install -e .`"]],
  ["npm test; vale docs\nbandit src", ["npm test"], ["vale docs", "bandit src"]],
  ["`npm test` and npm run lint", ["npm test"], ["npm run lint"]],
  ["`node bad.js` should exit 1\n`total([])` is 0", [], ["`node bad.js` should exit 1", "`total([])` is 0"]],
  [block("$ npm test\n3 passing", "console"), ["npm test"], ["3 passing"]],
  ["`npm test`\nExpected: `all good`", ["npm test"], ["Expected: `all good`"]],
  [`By hand:\n${block("npm start")}`, [], ["npm start"]],
  ["Run vale docs and see:\nRun these:\n`npm test`", ["npm test"], ["Run vale docs and see:"]],
  ["`npm test`. Please don't run the slow ones (`npm run e2e`)", ["npm test"], ["npm run e2e"]],
  [block("node = parse(text)", "js"), [], ["node = parse(text)"]],
  ["`npm test`\n`cd web`\n`echo ok`", ["npm test"], ["`echo ok`", "`cd web`"]],
])("of the TESTS %j, %j run and %j are listed as not run", (tests, commands, skipped) => {
  const read = readTests(tests);
  expect([named(read), read.skipped]).toEqual([commands, skipped]);
});

test("the checks over the limit are listed as not run", () => {
  const { checks, skipped } = readTests(Array.from({ length: 21 }, (_, index) => `make t${index}`).join("\n"));
  expect([checks.length, skipped]).toEqual([20, ["make t20"]]);
});

test
  .skipIf(process.platform === "win32")
  .each([
    '`test X = 1 && test 1; echo "exit $?"`',
    "`test X = 1 && echo ok || echo FAILED`",
    "`test X = 1 || true`",
    "`test 1 || echo FAILED; test X = 1`",
    block("for n in X; do\n  test $n = 1 || echo FAILED\ndone"),
    "`(test X = 1 && test 1; test 1)`",
    "`for n in X 1; do test $n = 1 && echo ok; done`",
    '`export N=X`\n`test "$N" = 1`',
    block("for n in X 1; do\n  test $n = 1 && echo ok\ndone\necho over"),
    block("if test 1 && test 1; then\n  ! test X = 0\nfi\ntest 1"),
  ])("%j passes only if each of its commands does", (tests) => {
  const passes = (value) =>
    readTests(tests.replace("X", value)).checks.every(
      ({ argv: [program, ...args] }) => spawnSync(program, args).status === 0,
    );
  expect([passes("1"), passes("0")]).toEqual([true, false]);
});

const planned = (sections) =>
  readReply(reply("PLAN", "c2c_ab12", 1, `ACTIONS:\n1. Fix it.\n${sections}\nSUCCESS_CRITERIA: y`));

test.each([
  "TESTS (each must pass):",
  "5. TESTS:",
  "**5. Tests**",
  "TESTS :",
  "Tests to run:",
  "  TESTS:",
  "TESTS —",
  "### Test plan",
  "Tests:\nFILES_LIKELY_INVOLVED: a.js\nTESTS:",
])("the heading %j opens the TESTS", (heading) => {
  expect(planned(`${heading}\n\`npm test\``)).toMatchObject({ checks: [{ argv: ["npm", "test"] }], skipped: [] });
});

test("a step about tests opens no section, and a reason among the tests ends none", () => {
  expect(named(planned("2. Tests: run `make old` first."))).toEqual([]);
  expect(named(planned("TESTS:\n`make x`\nReason: it is quick.\n`make y`"))).toEqual(["make x", "make y"]);
});
