import { expect, test } from "vitest";
import { openDesk } from "../consult/desk.js";
import { FIXED, messageIn, planWith, reply, SHOP, startTask } from "./task.js";

const desk = await openDesk();
const { services, client } = desk;
services.approvals.mode = "auto";
const [agent, chatgpt] = [client("consult"), client("review")];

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
  project.write({ ...FIXED, "check.sh": "echo ran >> made.log\n" });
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

/** A task whose replies ChatGPT hands in through its connection. */
async function connected(name, tests) {
  const task = await startTask(desk, agent, name, { adapter: "inbox" });
  const { run_id, taskId } = task;
  const handIn = (state, iteration, sections) =>
    chatgpt.call("consult_answer", { run_id, answer: reply(state, taskId, iteration, sections) });
  const taken = await handIn("PLAN", 1, planWith(tests));
  task.project.write(FIXED);
  return { ...task, taken, handIn, fetch: () => chatgpt.ok("consult_question", { run_id }) };
}

test("the agent and ChatGPT are both told which TESTS will not run", async () => {
  const { run_id, taken, submit, fetch } = await connected("skipped", "`node check.js`\nOpen the cart.");
  const status = await agent.ok("consult_status", { run_id, wait_sec: 0 });
  await submit();
  for (const { body } of [taken, status, await fetch()]) expect(body).toMatch(/will not run.*\n- Open the cart\./);
});

test("ChatGPT must read the request for changed work before it judges that", async () => {
  const { project, submit, fetch, handIn, saved } = await connected("unread", "`node check.js`");
  await submit();
  await fetch();
  project.write({ "total.js": "exports.total = () => 0;\n" });
  await submit();
  for (const answer of [
    ["DONE", 1],
    ["DONE", 2],
    ["PLAN", 2],
    ["QUESTION", 2, "QUESTION: Why?"],
  ])
    expect((await handIn(...answer)).body).toMatch(/work has changed.*Read the new request.*consult_question/s);
  expect(saved()).toMatchObject({ state: "EXECUTED", isWaiting: true });
  await fetch();
  expect((await handIn("DONE", 2)).fields.status).toBe("DONE");
});

test("source files that change in each run are never taken for reports, and the result names the ways out", async () => {
  const files = ["coverage.ts", "index.html", "new.js", "pom.xml", "report.js"];
  const { project, submit, records, set, handIn, saved } = await connected("sources", "`sh write.sh`");
  project.write({ "report.js": "", "write.sh": `for file in ${files.join(" ")}; do echo x >> $file; done\n` });
  expect((await submit()).body).toMatch(/No review.*itself writes coverage.ts.*gitignore.*set ERROR.*--override/s);
  expect(records().map(({ disturbedBy }) => disturbedBy)).toEqual([files, files]);
  await set({ state: "ERROR", message: "The check writes files." });
  await handIn("PLAN", 2);
  expect(saved().checks).toMatchObject([{ argv: ["node", "check.js"] }]);
});

test("a mistyped command that has become a check comes with the way to drop it", async () => {
  const { record, set, fetch, handIn, saved } = await connected("typo", "`node check.js`");
  expect((await record({ command: "node chekc.js" })).body).toMatch(/No plan names node chekc.js.*set ERROR/s);
  await set({ state: "ERROR", message: "I mistyped a command." });
  expect((await fetch()).body).toContain("To drop a check");
  await handIn("PLAN", 2);
  expect(saved().checks).toMatchObject([{ argv: ["node", "check.js"] }]);
});

test("a change to a private file makes the checks stale, unless git ignores it", async () => {
  const { project, submit, answer, refusedDone } = await planned("private");
  project.write({ ...FIXED, ".gitignore": ".env\n", ".env": "A=1\n", ".env.test": "RATE=1\n" });
  await submit();
  project.write({ ".env.test": "OTHER=1\n" });
  await refusedDone(1, "asked for: a private or very large file.");
  await submit();
  project.write({ ".env": "A=22\n" });
  expect((await answer("DONE", 2)).fields.status).toBe("DONE");
});

test("a task that an earlier release found done stays so in a project with private files", async () => {
  const { project, submit, answer, saved, status } = await planned("earlier");
  project.write({ ...FIXED, ".env.test": "RATE=1\n" });
  await submit();
  await answer("DONE", 1);
  services.cycles.store.save({ ...saved(), reviewed: /^\w+/.exec(saved().reviewed)[0] });
  expect((await status()).fields.status).toBe("DONE");
});

test.each([
  ["the same iteration", 0],
  ["a new iteration", 1],
])("a failed check runs again in %s, since its cause may lie outside the tree", async (_name, refusals) => {
  const { project, submit, refusedDone } = await planned(`package${refusals}`, "`test -e node_modules/up`");
  project.write({ ...FIXED, ".gitignore": "node_modules\n" });
  expect((await submit()).error).toBe("verification_failed");
  if (refusals) {
    expect(messageIn(await submit())).toContain("failed (exit 1)");
    await refusedDone(1, "failed");
  }
  project.write({ "node_modules/up": "" });
  expect(messageIn(await submit())).toContain("test -e node_modules/up: passed");
});

test("a finished task's goal starts a new task, though a later change has reopened the old one", async () => {
  const { run_id, init, project, submit, answer, status } = await planned("again");
  project.write(FIXED);
  await submit();
  await answer("DONE", 1);
  project.write({ "later.js": "\n" });
  expect((await status()).fields.status).toBe("EXECUTING");
  const { fields } = await agent.approved("cycle_set", init);
  expect([fields.status, fields.run_id === run_id]).toEqual(["INIT", false]);
});
