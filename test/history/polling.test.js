import { expect, test } from "vitest";
import { pauseAfter } from "../../src/history/polling.ts";

const HOUR = 3_600_000;

test.each([
  ["a new command", 5, 0, 1000, 500],
  ["a new command in a large project", 250, 0, 1000, 5000],
  ["an idle dev server after hours", 5, 0, 7 * HOUR, 1000],
  ["the same after the owner has saved a file", 40, 8000, 7 * HOUR, 9000],
  ["the same with a log of 1 MB that grows", 40, 1_000_000, 7 * HOUR, 133_000],
  ["a new command with such a log", 40, 1_000_000, 20_000, 2000],
])("the pause between two looks at the project of %s", (_name, tookMs, bytes, ageMs, pause) => {
  expect(pauseAfter(tookMs, bytes, ageMs)).toBe(pause);
});
