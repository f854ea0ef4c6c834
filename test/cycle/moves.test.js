import { expect, test } from "vitest";
import { checkMove, STATES } from "../../src/consult/cycle/cycle.ts";
import { example, openDesk } from "../consult/desk.js";
import { FIXED, messageIn, reply, startTask } from "./task.js";

const desk = await openDesk();
const { world, services, copies, read } = desk;
const serve = (profile) => world.stdio({ args: [world.root, "--profile", profile] });
const [agent, second, chatgpt] = await Promise.all(["consult", "consult", "review"].map(serve));
const start = (name, more) => startTask(desk, agent, name, more);
const PASSED = { tests: "1 passed", exit_status: 0 };

async function expectRefused(task, calling, error, cause) {
  const before = task.saved();
  expect(await calling()).toMatchObject({ error, body: expect.stringContaining(cause) });
  expect(task.saved()).toEqual(before);
}

test.each(
  Object.entries({
    INIT: "PLAN BLOCKED ERROR HANDOFF",
    PLAN: "PLAN EXECUTING BLOCKED ERROR HANDOFF",
    EXECUTING: "EXECUTED BLOCKED ERROR HANDOFF",
    EXECUTED: "PLAN EXECUTED REVIEW DONE BLOCKED ERROR HANDOFF",
    REVIEW: "PLAN DONE BLOCKED ERROR HANDOFF",
    HANDOFF: "PLAN EXECUTING REVIEW BLOCKED ERROR HANDOFF",
    ERROR: "PLAN BLOCKED HANDOFF",
    DONE: "",
    BLOCKED: "",
  }),
)("%s leads to: %s", (state, legal) => {
  const isLegal = (next) => {
    try {
      return checkMove({ state, iteration: 1, recorded: 1, reported: 0, history: [] }, next) ?? true;
    } catch (error) {
      return error.code !== "out_of_order";
    }
  };
  expect(STATES.filter(isLegal).join(" ")).toBe(legal);
});

test("INIT is approved as a prompt, handed out once, and its reply ends that consultation", async () => {
  const before = copies();
  const task = await start("first");
  expect(read("clipboard")).toBe(messageIn(task.started));
  const again = await second.call("cycle_set", task.init);
  expect([again.fields.run_id, messageIn(again), copies()]).toEqual([task.run_id, undefined, before + 1]);

  const waiting = agent.ok("consult_status", { run_id: task.run_id, wait_sec: 30 });
  await second.ok("cycle_set", { run_id: task.run_id, message: reply("PLAN", task.taskId, 1) });
  expect((await waiting).text).toMatch(/status: PLAN.*PLAN_RECEIVED.*\n {3}ACTIONS: 1\. Start from 0/s);
  expect(services.consultations.status(task.run_id).receipt.submission.count).toBe(1);
  expect((await agent.ok("consult_status")).body).toContain(`${task.run_id} cycle ${task.taskId}, PLAN`);
});

test("bad input names its cause, and the cycle stays where it was", async () => {
  const task = await start("bad");
  const { set, answer, record, taskId } = task;
  const refused = (...rest) => expectRefused(task, ...rest);
  await refused(() => set({ state: "EXECUTING" }), "out_of_order", "is INIT, which leads to PLAN");
  await refused(() => set({ message: reply("PLAN", "c2c_0000", 1) }), "out_of_order", "is for task c2c_0000");
  await refused(() => answer("PLAN", 2), "out_of_order", "is for iteration 2, but iteration 1 is due");
  await refused(() => answer("PLAN", 0), "out_of_order", "ask ChatGPT to repeat it with ITERATION: 1");
  await refused(
    () => agent.call("consult_step", { run_id: task.run_id, step: "cancel" }),
    "out_of_order",
    "set BLOCKED",
  );
  await refused(() => agent.call("consult_status", { run_id: taskId }), "not_found", "is a task's id");
  await refused(() => set({ state: "PLAN", message: "Just do it." }), "invalid_arguments", "no line [C2C]");
  await refused(() => set({ state: "DONE", message: reply("PLAN", taskId, 1) }), "out_of_order", "says PLAN, not DONE");
  await refused(() => record(PASSED), "out_of_order", "not EXECUTING");
  await task.begin();
  await refused(() => set({ state: "INIT", message: "Anew." }), "out_of_order", "is EXECUTING");
  await refused(() => set({ state: "EXECUTED" }), "out_of_order", "has no record of iteration 1");
  await refused(() => record({ ...PASSED, iteration: 2 }), "out_of_order", "is for iteration 2");
  for (const path of ["../first/total.js", "..\\first\\total.js", world.env.HOME])
    await refused(() => record({ ...PASSED, changed_files: [path] }), "outside_project", "leads outside the project");
  await refused(() => record({ tests: "all fine" }), "invalid_arguments", "does not say how the tests ended");
  await refused(() => record({ exit_status: "fine" }), "invalid_arguments", "must be an exit code");
  await refused(() => record({}), "invalid_arguments", "nothing to record");
  await refused(() => set({ state: "HANDOFF", message: " \n" }), "invalid_arguments", "brief is empty");
  await refused(() => set({ state: "HANDOFF", message: "é".repeat(513) }), "over_limit", "1026 bytes");
  await record(PASSED);
  await refused(() => set({ state: "EXECUTED", message: "```\ncode\n```" }), "invalid_arguments", "contains code");
  await set({ state: "EXECUTED" });
  await refused(() => answer("PLAN", 1), "out_of_order", "is for iteration 1, but iteration 2 is due");
  await set({ state: "BLOCKED" });
  await refused(() => set({ state: "HANDOFF", message: "Go on." }), "out_of_order", "has ended as BLOCKED");
});

test("an iteration has one message, even when two processes ask at once, and resuming repeats nothing", async () => {
  const task = await start("once");
  const { run_id } = task;
  const resumed = async () => /at ([A-Z_]+):/.exec((await second.ok("cycle_set", { run_id })).body)[1];
  await task.begin();
  expect((await task.answer("PLAN", 1)).text).toMatch(/status: EXECUTING.*done before/s);
  expect(await resumed()).toBe("EXECUTING");
  task.project.write(FIXED);
  await task.record(PASSED);
  expect((await task.record(PASSED)).body).toContain("recorded before");
  expect(await resumed()).toBe("EXECUTED_LOCAL");

  const racing = [agent, second, agent].map((each) => each.ok("cycle_set", { run_id, state: "EXECUTED" }));
  const messages = (await Promise.all(racing)).map(messageIn).filter(Boolean);
  expect(messages).toEqual([expect.stringContaining("CHANGED_FILES: 1\nTESTS: exit 0, 1 passed (self-reported)")]);
  expect(messageIn(await task.set({ state: "REVIEW" }))).toBeUndefined();
  expect(await resumed()).toBe("EXECUTED_SENT");
  expect((await task.record({ ...PASSED, tests: "2 passed" })).error).toBe("out_of_order");
  expect(messageIn(await task.set({ state: "ERROR", message: "It is slow." }))).toBeUndefined();
  expect(services.cycles.executions.of(run_id)).toHaveLength(1);
});

test("DONE needs a diff since the start, and a passed test of those very files", async () => {
  const task = await start("done");
  const { project, record, set } = task;
  const refusedDone = (cause) => expectRefused(task, () => task.answer("DONE", 1), "out_of_order", cause);
  await task.begin();
  await record({ ...PASSED, changed_files: ["total.js"] });
  await refusedDone("There is no diff");
  project.write(FIXED);
  await refusedDone("The project has changed since");
  await expectRefused(task, () => set({ state: "EXECUTED" }), "out_of_order", "recorded: total.js");
  await record({ tests: "1 failed", exit_status: "failed" });
  await refusedDone("did not pass: failed");
  await set({ state: "EXECUTED" });

  await task.begin(2);
  await record({ changed_files: ["total.js"] });
  expect((await task.answer("DONE", 2)).body).toContain("Iteration 2 has no test record");
  await record(PASSED);
  project.git("commit", "--all", "--message", "Fix");
  expect((await task.answer("DONE", 2)).text).toMatch(/status: DONE.*ChatGPT says DONE/s);
});

test("in a folder without git, a cycle gets past ChatGPT's ERROR and to DONE", async () => {
  const plain = world.project("plain", { "a.txt": "a\n" }, { git: false });
  const task = await start("unused", { working_dir: plain.root, message: "Make parse() return {}" });
  expect((await task.answer("ERROR", 0, "REASON: A tool failed.")).body).toMatch(/A tool failed.*Next: set PLAN/s);
  await task.begin();
  plain.write({ "a.txt": "b\n" });
  await task.record(PASSED);
  expect((await task.set({ state: "DONE" })).text).toMatch(/status: DONE.*without a reply from ChatGPT/s);
});

test("after twelve iterations only the owner lets it go on", async () => {
  const task = await start("long");
  for (let iteration = 1; iteration <= 12; iteration++) {
    expect((await task.begin(iteration)).fields.status).toBe("EXECUTING");
    expect(messageIn(await task.set({ state: "ERROR", message: "It fails." }))).toContain(`ITERATION: ${iteration}\n`);
  }
  expect((await task.answer("PLAN", 13)).body).toContain("Paused after 12 iterations");
  const paused = task.saved();
  expect(await task.set({ state: "EXECUTING" })).toMatchObject({
    fields: { status: "approval_required" },
    body: expect.stringContaining("12 more iterations"),
  });
  expect(task.saved()).toEqual(paused);
  await task.set({ state: "HANDOFF", message: "Nothing works." });
  await agent.approved("cycle_set", { run_id: task.run_id, state: "EXECUTING" });
  expect(task.saved()).toMatchObject({ state: "EXECUTING", iteration: 13, allowed: 24 });
});

test("a handoff carries the task to a new chat, which reads the rest by itself", async () => {
  const goal = `Fix the total. ${"Keep the rest. ".repeat(100)}Mind the cents.`;
  const task = await start("handoff", { message: goal });
  await task.begin();
  task.project.write(FIXED);
  await task.record(PASSED);
  const brief = { state: "HANDOFF", message: "Fixed with token=abc123.\r\nKNOWN_ISSUES: cents" };
  expect(messageIn(await task.set(brief))).toMatch(
    /\(see executions\)\nPROGRESS: Fixed with token=«masked»\nCURRENT_STATE: 1 iteration executed.*\nKNOWN_ISSUES: cents\n.*DONE for iteration 1/,
  );
  expect(messageIn(await task.set(brief))).toBeUndefined();
  expect((await chatgpt.ok("executions", { task_id: task.taskId })).body).toMatch(/Mind the cents.*Start from 0/s);
  expect((await task.set({ state: "EXECUTING" })).body).toContain("has reported iteration 1 already");
  expect(messageIn(await task.set({ state: "REVIEW" }))).toBeUndefined();
  expect((await task.answer("DONE", 1)).fields.status).toBe("DONE");
});

test("with the agent's browser, each message needs the page on Chat, Pro and the same conversation", async () => {
  const before = copies();
  const task = await start("browser", { adapter: "browser" });
  const page = { ...example("preflight-observation"), conversation_id: "https://chatgpt.com/c/one" };
  await expectRefused(task, () => task.answer("PLAN", 1), "out_of_order", "INIT has not been sent");
  const step = (step, observation) => agent.ok("consult_step", { run_id: task.run_id, step, observation });
  await step("preflight", example("preflight-observation"));
  await step("begin-submit");
  await step("confirm-submit", { conversation_id: page.conversation_id });
  await task.begin();
  expect((await task.record(PASSED)).body).toContain("The conversation: https://chatgpt.com/c/one");

  for (const [observation, error, cause] of [
    [undefined, "invalid_arguments", "must report the page"],
    [{ ...page, observed_surface: "Work" }, "refused_mode", "on Work"],
    [{ ...page, observed_mode: "deep-research" }, "out_of_order", "not ready"],
    [{ ...page, blocker: "login" }, "out_of_order", "ask the user"],
    [{ ...page, conversation_id: "two" }, "conflict", "another conversation"],
  ])
    await expectRefused(task, () => task.set({ state: "EXECUTED", observation }), error, cause);
  expect(messageIn(await task.set({ state: "EXECUTED", observation: page }))).toContain("STATE: EXECUTED");
  const newChat = { ...page, conversation_id: "https://chatgpt.com/" };
  expect((await task.set({ state: "HANDOFF", message: "Lost.", observation: newChat })).body).not.toContain("/c/one");
  expect(copies()).toBe(before);
});

test("a cycle may go on in the conversation of a consultation", async () => {
  const { run_id } = (await agent.approved("consult_ask", { question: "Why does total throw?", working_dir: "app" }))
    .fields;
  expect((await agent.call("cycle_set", { run_id, state: "PLAN" })).body).toContain("has no cycle yet");
  const started = await agent.ok("cycle_set", { run_id, state: "init", task_id: "c2c_ab12", iteration: 0 });
  expect(started.body).toMatch(
    /to the same conversation.*TASK_ID: c2c_ab12\nITERATION: 0\nGOAL: Why does total throw\?/s,
  );
});
