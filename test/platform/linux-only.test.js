import { expect, test } from "vitest";
import { PORTABLE, runsHere, testFiles } from "../support/systems.js";

const files = testFiles();

test("each entry of the portable list names a test file", () => {
  expect(PORTABLE.filter((start) => !files.some((file) => file.startsWith(`test/${start}`)))).toEqual([]);
});

// A file that this system leaves out counts as one skipped test.
for (const file of files.filter((each) => !runsHere(each))) test.skip(`${file} needs Linux`, () => {});
