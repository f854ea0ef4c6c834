import { execFile } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openDesk } from "../consult/desk.js";
import { CLI } from "../support/world.js";
import { SHOP } from "./task.js";

const { world, services, file, read } = await openDesk();
const IDS = { run: "run_3f9a1c20d4", ex: "ex_7b02d9e1aa", cp: "cp_c41d07f3b2" };

test("the worked example in the manual prints what the manual says", async () => {
  const { root } = world.project("shop", SHOP);
  chmodSync(file("bin/trestle", `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`), 0o755);
  const { approvals } = services;
  const approved = [];
  approvals.watch();
  const owner = setInterval(() => {
    for (const { id, action } of approvals.pending()) approved.push(action) && approvals.answer(id, "approved", "cli");
  }, 50);
  onTestFinished(() => clearInterval(owner));

  const sessions = [...readFileSync("docs/cycle.md", "utf8").matchAll(/^```console\n(.*?)^```$/gms)];
  let runId = "";
  for (const step of sessions.flatMap(([, session]) => session.split(/^\$ /m).slice(1))) {
    const [, command, shown] = /^([^\n]*<<'END'\n.*?\nEND\n|[^\n]*\n)(.*)$/s.exec(step);
    const typed = command.replace(IDS.run, runId);
    const { stdout } = await promisify(execFile)("bash", ["-c", typed], { cwd: root, env: world.env });
    runId ||= /run_[0-9a-f]{10}/.exec(stdout)[0];
    const printed = stdout.replace(/\b(run|ex|cp)_[0-9a-f]{10}/g, (_id, kind) => IDS[kind]);
    expect(printed.replace(/[\d.]+ s ago/, "just now"), command).toBe(shown);
  }
  expect(approved).toEqual([expect.stringContaining("An empty cart must cost 0.")]);
  expect(read("clipboard")).toContain("STATE: EXECUTED");
  const status = JSON.parse((await world.cli(["cycle", "status", runId, "--json"])).stdout);
  expect(status).toMatchObject({ state: "DONE", iteration: 1, executions: [{ source: "trestle", passed: true }] });
  expect(status.history.map(({ from }) => from)).toEqual(["trestle", "chatgpt", "caller", "trestle", "chatgpt"]);
});
