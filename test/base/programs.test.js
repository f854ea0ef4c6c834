import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { capture } from "../../src/base/programs.ts";

const node = (script, options) => capture(process.execPath, ["-e", script], options);

test("every child is started by the one launcher", () => {
  const starters = readdirSync("src", { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .filter((name) => /^import (?!type )[^;]*"node:child_process"/m.test(readFileSync(`src/${name}`, "utf8")));
  expect(starters.sort()).toEqual(["base/platform/windows.ts", "base/programs.ts"]);
});

test("a program that runs too long is told apart from one that prints too much", async () => {
  const forever = "setInterval(() => console.log('x'.repeat(100)), 10)";
  expect(await node(forever, { timeout: 1 })).toMatchObject({ timedOut: true, overflowed: false });
  expect(await node(forever, { maxBytes: 10 })).toMatchObject({ timedOut: false, overflowed: true });
});

test("standard error is kept whole on request", async () => {
  const { stderr, timedOut } = await node("console.error('x'.repeat(20000))", { wholeStderr: true });
  expect([stderr.length, timedOut]).toEqual([20_000, false]);
});
