import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseFailures, summarizeFailure } from "../../src/commands/failures.js";

/** Each log is what the real tool printed for a few small failing tests, with its folders renamed. */
const log = (name) => readFileSync(new URL(`logs/${name}.txt`, import.meta.url), "utf8");

const NODE = [
  /adds numbers.*2 !== 3/s,
  /sums # items.*\+ +2\n *- +3/s,
  /throws.*reading 'x'/s,
  /b.test.mjs.*nope.mjs/s,
];
const JS = [
  /adds numbers.*(to be 3|Expected: 3)/s,
  /cart . total . sums items.*- +3,/s,
  /throws 1.*null/s,
  /throws 2.*null/s,
];
const PYTEST = [/test_db.*no database/s, /test_adds.*\(1 \+ 1\) == 3/s, /test_total\[a - b\].*assert \{'a'/s];
const GO = [
  /TestAdds.*want 3\s+second line/s,
  /TestCart\/sums_items.*wrong total/s,
  /TestPanics.*nil map.*a_test.go:6$/s,
];
const CARGO = [/tests::adds.*left: 2\n right: 3$/s, /tests::errs.*"bad"/s, /tests::panics.*did not panic/s];

test.each(
  [
    ["node-20-tap node-20-spec-colour node-24-spec", NODE],
    ["vitest vitest-colour", [/b.test.js.*nope.js/s, ...JS]],
    ["jest jest-colour", [...JS, /failed to run.*nope.js/s]],
    ["pytest pytest-colour", [/test_b.py.*No module named/s, ...PYTEST]],
    ["pytest-native", PYTEST],
    ["pytest-no-traceback", [PYTEST[1], PYTEST[2], PYTEST[0]]],
    ["go", [/b.go:2:23.*undefined: x/s, ...GO]],
    ["go-verbose", GO],
    ["cargo", CARGO],
    ["cargo-colour", [...CARGO, /g \(line 7\).*right: 2/s]],
    ["cargo-build", [/lib.rs:7:27.*mismatched types.*found `&str`/s]],
    ["tsc tsc-colour", [/a.ts:1:7\nTS2322[^\n]*$/, /a.ts:2:7.*property 'x'/s]],
  ].flatMap(([names, expected]) => names.split(" ").map((name) => [name, expected])),
)("the failures of %s", (name, expected) => {
  const failures = parseFailures(log(name));
  expect(failures.map(({ name, message }) => `${name}\n${message}`)).toEqual(
    expected.map((each) => expect.stringMatching(each)),
  );
  expect(JSON.stringify(failures)).not.toMatch(/test_runner|node_modules|site-packages|testing\.go|\/rustc\//);
  const noise = "some other output\n".repeat(2000);
  expect(parseFailures(noise + log(name).replaceAll("\n", "\r\n"))).toHaveLength(expected.length);
});

test("a package's prefix in a workspace's log changes nothing", () => {
  expect(parseFailures(log("vitest").replace(/^/gm, "packages/shop test: "))).toEqual(parseFailures(log("vitest")));
});

test("of many failures the first are whole, and the rest are counted", () => {
  const many = Array.from({ length: 500 }, (_, at) => `a.ts(${at + 1},1): error TS2304: Cannot find name 'n${at}'.`);
  const summary = summarizeFailure(many.join("\n"), 2000);
  expect(summary).toMatch(/^500 failures:\nFAILED a.ts:1:1\n {2}TS2304: Cannot find name 'n0'.*\[4\d\d more\]$/s);
  expect(summary.length).toBeLessThan(2050);
});

test("a log that names no failure gives its last whole lines", () => {
  expect(summarizeFailure("first\nsecond\nmake: *** Error 2\n", 22)).toBe("make: *** Error 2");
});
