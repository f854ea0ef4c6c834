import { expect, test } from "vitest";
import { openDesk } from "../consult/desk.js";
import { FIXED, messageIn, planWith, reply, SHOP, startTask } from "./task.js";

const desk = await openDesk();
const { services, client } = desk;
services.approvals.mode = "auto";
const agent = client("consult");

async function planned(name, tests = "sh check.sh") {
  const task = await startTask(desk, agent, name);
  task.project.write({ "check.sh": "grep -q ', 0' total.js\n" });
  await task.answer("PLAN", 1, planWith(tests));
  const status = () => agent.ok("consult_status", { run_id: task.run_id, wait_sec: 0 });
  const refusedDone = async (iteration, why) =>
    expect(await task.answer("DONE", iteration)).toMatchObject({
      error: "out_of_order",
      fields: { status: "EXECUTING" },
      body: expect.stringContaining(why),
    });
  return { ...task, status, refusedDone };
}

test("neither a self-reported pass nor another command's stands in for the plan's check", async () => {
  const { record, submit, refusedDone, project, answer } = await planned("red");
  await record({ command: "sh check.sh", exit_status: 0 });
  const stopped = await submit();
  expect([stopped.error, messageIn(stopped)]).toEqual(["verification_failed", undefined]);
  await record({ command: ["echo", "ok"] });
  expect(messageIn(await submit())).toContain("TESTS: sh check.sh: failed (exit 1)");
  await refusedDone(1, "sh check.sh: failed");

  project.write(FIXED);
  await record({ command: ["ls", "missing"] });
  await submit();
  await submit();
  await refusedDone(2, "ls missing: failed");
  project.write({ missing: "" });
  await submit();
  expect((await answer("DONE", 3)).text).toMatch(/status: DONE.*as passed on by the agent/s);
});

test("DONE holds for the tree that was reviewed: a change before it is refused, and one after it reopens", async () => {
  const { project, submit, answer, refusedDone, status } = await planned("stale");
  project.write(FIXED);
  await submit();
  project.write({ "later.js": "\n" });
  await refusedDone(1, "changed since the review was asked for: later.js");
  await submit();
  expect((await answer("DONE", 2)).fields.status).toBe("DONE");

  project.write(SHOP);
  expect((await agent.ok("consult_status")).body).toMatch(/EXECUTING at iteration 3: Fix the total of stale/);
  expect((await status()).text).toMatch(/status: EXECUTING.*Reopened: .*total.js/s);
  expect((await answer("DONE", 2)).fields.status).toBe("EXECUTING");
  project.write(FIXED);
  expect((await status()).fields.status).toBe("DONE");
});

test("a file that changes while the check runs is tested again, and a report that it writes is no change", async () => {
  const { project, submit, records } = await planned("moving");
  project.write({
    ...FIXED,
    "check.sh": "grep -q ', 0' total.js && echo $$ $RANDOM >> runs && echo broken > total.js\n",
  });
  expect((await submit()).error).toBe("verification_failed");
  expect(records()).toMatchObject([{ passed: true, disturbedBy: ["runs", "total.js"] }, { passed: false }]);
  project.write({ ...FIXED, "check.sh": "echo ran >> made\n" });
  expect(messageIn(await submit())).toContain("sh check.sh: passed\n");
});

test("with no check, DONE takes the owner's override, which is recorded", async () => {
  const { run_id, project, record, submit, refusedDone, saved } = await planned("word", "Look at it.");
  project.write(FIXED);
  await record({ command: ["sh", "-c", "true"] });
  await submit();
  await refusedDone(1, "names no command as a check");
  const override = { run_id, state: "DONE", override: true, message: "It is fine." };
  const { approval_id } = (await agent.call("cycle_set", override)).fields;
  services.approvals.answer(approval_id, "approved", "cli");
  project.write({ "sneaked.js": "\n" });
  expect((await agent.call("resume_call", { approval_id })).fields.status).toBe("approval_required");
  expect((await agent.approved("cycle_set", override)).fields.status).toBe("DONE");
  expect(saved().history.at(-1)).toMatchObject({
    from: "owner",
    text: expect.stringMatching(/override.*fine.*no command/s),
  });
});

test("a later plan keeps the earlier checks, and after ERROR may drop one that cannot run", async () => {
  const { run_id, taskId, project, submit, answer, set } = await planned("plans");
  project.write(FIXED);
  await submit();
  expect((await answer("PLAN", 2, planWith("`no-such-tool check`"))).body).toContain(
    "run: sh check.sh, no-such-tool check",
  );
  expect((await submit()).body).toMatch(/A check cannot run.*no-such-tool.*set ERROR/s);
  await set({ state: "ERROR", message: "There is no such tool." });
  const message = reply("PLAN", taskId, 3, planWith("node check.js"));
  const { stdout } = await desk.command("cycle", "set", run_id, "--message", message);
  expect(stdout).toContain("run: sh check.sh, node check.js\n");
});

test("an agent cannot shed a red check by a plan of its own", async () => {
  const { project, submit, answer, set, refusedDone } = await planned("forged");
  project.write({ "other.sh": "true\n" });
  await set({ state: "ERROR", message: "The check is wrong." });
  await answer("PLAN", 2, planWith("sh other.sh"));
  await submit();
  await submit();
  await refusedDone(2, "sh check.sh: failed");
});

test("where ChatGPT is connected, the agent cannot bring DONE, by a tool or by its shell", async () => {
  const { run_id, taskId, project, submit, answer } = await startTask(desk, agent, "connected", { adapter: "inbox" });
  await answer("PLAN", 1);
  project.write(FIXED);
  await submit();
  expect(await answer("DONE", 1)).toMatchObject({ error: "out_of_order", fields: { status: "EXECUTED" } });
  const paste = () => desk.command("cycle", "set", run_id, "--message", reply("DONE", taskId, 1));
  desk.world.env.CODEX_THREAD_ID = "1";
  const inAgentsShell = await paste().finally(() => delete desk.world.env.CODEX_THREAD_ID);
  expect([inAgentsShell.code, (await paste()).stdout]).toEqual([2, expect.stringContaining("status: DONE")]);
});

test.each(["`sh check.sh | cat`", "`sh check.sh; true`"])(
  "the check %s fails if its first command does",
  async (line) => {
    const { submit } = await planned(line.replace(/\W/g, ""), line);
    expect((await submit()).error).toBe("verification_failed");
  },
);
