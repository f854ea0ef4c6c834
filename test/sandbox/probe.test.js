import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findMethod, probe } from "../../src/sandbox/probe.ts";
import { toolchains } from "../../src/sandbox/toolchains.ts";
import { newWorld } from "../support/fixtures.js";
import { BWRAP } from "./methods.js";

const RUNTIME = toolchains([], [process.execPath], []);

test("the probe finds a kept sandbox here", async () => {
  const { folder } = await newWorld();
  expect(await findMethod([BWRAP], folder, RUNTIME)).toMatchObject({ isKept: true });
});

test.each([
  ["confines nothing", () => [], "a forbidden write went through"],
  [
    "hides nothing",
    (inside) => [BWRAP, "--ro-bind", "/", "/", "--bind", inside, inside],
    "a hidden file could be read",
  ],
  [
    "hides only what it is told to",
    (inside) => [
      BWRAP,
      "--ro-bind",
      "/",
      "/",
      "--tmpfs",
      dirname(inside),
      "--bind",
      inside,
      inside,
      "--dev-bind",
      "/dev/null",
      join(inside, ".env"),
    ],
    "a hidden file could be read",
  ],
  ["lets nothing be written", () => [BWRAP, "--ro-bind", "/", "/"], "it does not start here"],
])("the probe fails a sandbox that %s", async (_what, wrapper, reason) => {
  const { folder } = await newWorld();
  expect(await probe(folder, async (argv, inside) => ({ argv: [...wrapper(inside), ...argv], env: {} }))).toContain(
    reason,
  );
});
