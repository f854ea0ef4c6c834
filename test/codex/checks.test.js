import { tmpdir } from "node:os";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test, vi } from "vitest";
import { runChecks } from "../../src/codex/checks.ts";
import { Masker } from "../../src/policy/masker.ts";
import { runTree } from "../../src/sandbox/process-tree.ts";

const folder = { root: tmpdir(), masker: new Masker() };
const output = { size: 0, append() {} };
const job = { signal: new AbortController().signal, output, log: { add: () => ({ output, end() {} }) } };

test("a check that never ends is stopped at its limit, also when garbage is collected meanwhile", async () => {
  setFlagsFromString("--expose-gc");
  const collecting = setInterval(runInNewContext("gc"), 50);
  onTestFinished(() => clearInterval(collecting));
  const commands = {
    prepare: (_project, { argv }) => ({ argv, verdict: {}, sandboxed: true }),
    async execute(_folders, { argv }, _mayWrite, { signal }) {
      const options = { cwd: folder.root, env: { PATH: process.env.PATH }, signal, onOutput() {} };
      return { exitCode: await runTree(argv, options), notes: [] };
    },
  };
  const checks = await runChecks(commands, job, [["sleep", "30"]], [folder], {
    mayWrite: false,
    readOnly: [],
    limitMs: 300,
  });
  expect(checks).toMatchObject([{ outcome: "stopped after 0.3 s", passed: false }]);
});

test("a check is not run if the sandbox has stopped holding since the job began", async () => {
  const commands = { prepare: () => ({ sandboxed: false, noSandbox: "it does not start" }), execute: vi.fn() };
  const checks = await runChecks(commands, job, [["true"]], [folder], { mayWrite: true, readOnly: [] });
  expect(checks).toMatchObject([{ outcome: "not run", output: "No sandbox holds: it does not start." }]);
  expect(commands.execute).not.toHaveBeenCalled();
});
