import { afterAll, expect, test } from "vitest";
import { createWorld } from "../support/world.js";

const world = await createWorld();
afterAll(() => world.close());
const project = world.project("app", { "a.js": "one();\n" });

function objection(evidence, verdict = "changes_requested", severity = "high") {
  const finding = { severity, title: "Wrong call", file: "a.js", line: 1, evidence };
  const findings = [{ ...finding, explanation: "It throws.", recommendation: "Call one." }];
  return { text: JSON.stringify({ verdict, summary: "One fault.", findings }) };
}

/** The hook's answer, and how many requests it made of the model. */
async function stop({ sentBack = false, write, step, input = JSON.stringify({ stop_hook_active: sentBack }) } = {}) {
  if (write) project.write({ "a.js": `${write}\n` });
  if (step) world.model.script(step);
  const before = world.model.requests.length;
  const { code, stdout } = await world.cli(["gate"], { cwd: project.root, input });
  expect(code).toBe(0);
  return { ...JSON.parse(stdout), requests: world.model.requests.length - before };
}

test("an agent is sent back for any finding, at most twice, and the user always hears why it may stop", async () => {
  const told = (words, requests = 0) => ({ systemMessage: expect.stringContaining(words), requests });
  expect(await stop()).toEqual(told("no uncommitted work"));
  const blocked = { decision: "block", reason: expect.stringContaining("[evidence confirmed] high"), requests: 1 };
  expect(await stop({ write: "second();", step: objection("second();") })).toEqual(blocked);
  expect(await stop({ sentBack: true })).toEqual(told("findings still stand"));
  expect(await stop({ sentBack: true, write: "third();", step: objection("third();") })).toEqual(blocked);
  expect(await stop({ sentBack: true, write: "fourth();" })).toEqual({
    systemMessage: expect.stringContaining("2 rounds"),
    requests: 0,
  });
  expect((await stop({ step: objection("imagined();") })).reason).toContain("[not placed: ");
  expect((await stop({ write: "a();", step: objection("one();", "pass") })).reason).toContain("changes_requested");
  expect(await stop({ write: "b();", step: objection("b();", "pass", "low") })).toEqual(told("Verdict: pass", 1));
});

test("a failed review or a broken event lets the agent stop, and tells the user why", async () => {
  expect(await stop({ write: "fifth();", step: { fail: "usage-limit" } })).toEqual({
    systemMessage: expect.stringContaining("codex_usage_limit"),
    requests: 1,
  });
  expect(await stop({ input: "stop" })).toEqual({
    systemMessage: expect.stringContaining("hook's event"),
    requests: 0,
  });
});
