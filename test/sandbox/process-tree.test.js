// Outside the sandbox, where no namespace ends a command's processes for Trestle.

import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { runTree } from "../../src/sandbox/process-tree.ts";
import { PATIENTLY } from "../commands/calls.js";
import { processesWith } from "../support/fixtures.js";

/** Stops the script once it has printed "ready". Its `$0` is a marker. */
async function run(source) {
  const marker = randomUUID();
  const controller = new AbortController();
  let output = "";
  const onOutput = (text) => {
    output += text;
    if (output.includes("ready")) controller.abort();
  };
  const options = { cwd: tmpdir(), env: { PATH: process.env.PATH }, signal: controller.signal, onOutput };
  const exitCode = await runTree(["/bin/sh", "-c", source, marker], options);
  await expect.poll(() => processesWith(marker), PATIENTLY).toEqual([]);
  return { exitCode, output };
}

const idle = (setup = "") => `node -e '${setup}; setTimeout(() => {}, 200000)' "$0"`;

test("a command that ends takes its background processes along, and loses no output", async () => {
  const { exitCode, output } = await run(`${idle()} & seq 100000; exit 3`);
  expect([exitCode, output.split("\n").length]).toEqual([3, 100_001]);
});

test("a crash has the exit code that a shell would give", async () => {
  expect(await run("kill -KILL $$")).toEqual({ exitCode: 137, output: "" });
});

test("a stopped command may clean up first", async () => {
  const cleaning = 'process.on("SIGTERM", () => { console.log("cleaned"); process.exit(0); }); console.log("ready")';
  expect(await run(`exec ${idle(cleaning)}`)).toEqual({ exitCode: null, output: "ready\ncleaned\n" });
});

test("a stop also ends a child that ignores SIGTERM in a session of its own", async () => {
  const stubborn = idle('process.on("SIGTERM", () => {}); console.log("ready")');
  expect((await run(`setsid ${stubborn} & wait`)).exitCode).toBeNull();
});
