import { expect, test } from "vitest";
import { checkMove, STATES } from "../../src/consult/cycle/cycle.ts";
import { example, openDesk } from "../consult/desk.js";
import { FIXED, messageIn, planWith, reply, startTask } from "./task.js";

const desk = await openDesk();
const { world, services, copies, read, client } = desk;
const [agent, chatgpt] = [client("consult"), client("review")];
const start = (name, more) => startTask(desk, agent, name, more);
const UNCHECKED = planWith("none");
const PASSED = { tests: "1 passed", exit_status: 0 };

async function expectRefused(task, calling, error, cause) {
  const before = task.saved();
  expect(await calling()).toMatchObject({ error, body: expect.stringContaining(cause) });
  expect(task.saved()).toEqual(before);
}

test.each(
  Object.entries({
    INIT: "PLAN QUESTION BLOCKED ERROR HANDOFF",
    PLAN: "PLAN EXECUTING EXECUTED BLOCKED ERROR HANDOFF",
    EXECUTING: "PLAN EXECUTING EXECUTED BLOCKED ERROR HANDOFF",
    EXECUTED: "PLAN EXECUTING EXECUTED REVIEW DONE QUESTION BLOCKED ERROR HANDOFF",
    REVIEW: "PLAN EXECUTED REVIEW DONE QUESTION BLOCKED ERROR HANDOFF",
    QUESTION: "PLAN DONE ANSWER BLOCKED ERROR HANDOFF",
    ANSWER: "PLAN EXECUTED REVIEW DONE QUESTION BLOCKED ERROR HANDOFF",
    HANDOFF: "PLAN EXECUTING EXECUTED REVIEW DONE QUESTION BLOCKED ERROR HANDOFF",
    ERROR: "PLAN QUESTION BLOCKED ERROR HANDOFF",
    DONE: "",
    BLOCKED: "",
  }),
)("%s leads to: %s", (state, legal) => {
  const isLegal = (next) => {
    try {
      return checkMove({ state, iteration: 1, recorded: 1, reported: 0, reviewed: "tree", history: [] }, next) ?? true;
    } catch (error) {
      return error.code !== "out_of_order";
    }
  };
  expect(STATES.filter(isLegal).join(" ")).toBe(legal);
});

test("INIT is approved with its files, handed out once, and its reply reaches the agent that waits", async () => {
  const before = copies();
  const task = await start("first", { files: "total.js" });
  expect(read("clipboard")).toMatch(
    new RegExp(`^${messageIn(task.started).replace(/\W/g, ".")}.*# File: total.js.*reduce`, "s"),
  );
  const again = await agent.call("cycle_set", task.init);
  expect([again.fields.run_id, messageIn(again), copies()]).toEqual([task.run_id, undefined, before + 1]);

  const waiting = agent.ok("consult_status", { run_id: task.run_id, wait_sec: 30 });
  await task.answer("PLAN", 1);
  expect((await waiting).text).toMatch(
    /status: PLAN.*PLAN_RECEIVED.*\n {3}ACTIONS: 1\. Start from 0.*will run: node check.js/s,
  );
  expect((await agent.ok("consult_status")).body).toContain(`${task.run_id} cycle ${task.taskId}, PLAN`);
});

test("bad input names its cause, and the cycle stays where it was", async () => {
  const task = await start("bad");
  const { set, answer, record, submit, taskId, run_id } = task;
  const refused = (...rest) => expectRefused(task, ...rest);
  await refused(() => set({ state: "EXECUTING" }), "out_of_order", "is INIT, which leads to PLAN");
  await refused(() => set({ message: reply("PLAN", "c2c_0000", 1) }), "out_of_order", "is for task c2c_0000");
  await refused(() => answer("PLAN", 2), "out_of_order", "is for iteration 2, but iteration 1 is due");
  await refused(() => answer("PLAN", 0), "out_of_order", "with ITERATION: 1");
  await refused(() => agent.call("consult_step", { run_id, step: "cancel" }), "out_of_order", "set BLOCKED");
  await refused(() => agent.call("consult_status", { run_id: taskId }), "not_found", "is a task's id");
  await refused(() => set({ state: "PLAN", message: "Just do it." }), "invalid_arguments", "no line [C2C]");
  await refused(() => set({ message: "Are you coming tonight?" }), "invalid_arguments", "no line [C2C]");
  await refused(() => set({ state: "DONE", message: reply("PLAN", taskId, 1) }), "out_of_order", "says PLAN, not DONE");
  await refused(() => record(PASSED), "out_of_order", "is INIT");
  await answer("PLAN", 1, UNCHECKED);
  await refused(() => set({ state: "INIT", message: "Anew." }), "out_of_order", "is PLAN");
  await refused(submit, "out_of_order", "names no command");
  await refused(() => record({ ...PASSED, iteration: 2 }), "out_of_order", "is for iteration 2");
  for (const path of ["../first/total.js", "..\\first\\total.js", world.env.HOME])
    await refused(() => record({ ...PASSED, changed_files: [path] }), "outside_project", "leads outside the project");
  await refused(() => record({ tests: "all fine" }), "invalid_arguments", "does not say how the tests ended");
  await refused(() => record({ exit_status: "fine" }), "invalid_arguments", "must be an exit code");
  await refused(() => set({ state: "HANDOFF", message: " \n" }), "invalid_arguments", "is empty");
  await refused(() => set({ state: "HANDOFF", message: "é".repeat(513) }), "over_limit", "1026 bytes");
  await record(PASSED);
  await refused(() => answer("DONE", 1), "out_of_order", "has no work up for review");
  await refused(() => submit({ message: "```\ncode\n```" }), "invalid_arguments", "contains code");
  await submit();
  await refused(() => answer("PLAN", 1), "out_of_order", "is for iteration 1, but iteration 2 is due");
  await refused(() => answer("PLAN", 1, UNCHECKED), "out_of_order", "has been taken before");
  await refused(() => set({ state: "DONE" }), "out_of_order", "DONE is for ChatGPT to say");
  await set({ state: "BLOCKED" });
  await refused(() => set({ state: "HANDOFF", message: "Go on." }), "out_of_order", "has ended as BLOCKED");
});

test("an iteration has one message, even when two processes ask at once, and resuming repeats nothing", async () => {
  const [task, second] = await Promise.all([
    start("once"),
    world.stdio({ args: [world.root, "--profile", "consult"] }),
  ]);
  const { run_id } = task;
  const resumed = async () => /at ([A-Z_]+):/.exec((await second.ok("cycle_set", { run_id })).body)[1];
  await task.answer("PLAN", 1, UNCHECKED);
  await task.set({ state: "EXECUTING" });
  expect((await task.answer("PLAN", 1, UNCHECKED)).text).toMatch(/status: EXECUTING.*done before/s);
  expect(await resumed()).toBe("EXECUTING");
  task.project.write(FIXED);
  await task.record(PASSED);
  expect((await task.record(PASSED)).body).toContain("done before");
  expect(await resumed()).toBe("EXECUTED_LOCAL");

  const racing = [agent, second, agent].map((each) => each.ok("cycle_set", { run_id, state: "EXECUTED" }));
  const messages = (await Promise.all(racing)).map(messageIn).filter(Boolean);
  expect(messages).toEqual([expect.stringContaining("CHANGED_FILES: 1\nTESTS: Trestle has run none")]);
  expect(read("clipboard")).toContain(`+${FIXED["total.js"]}`);
  expect(messageIn(await task.set({ state: "REVIEW" }))).toBeUndefined();
  expect(await resumed()).toBe("EXECUTED_SENT");
  expect((await task.record({ ...PASSED, tests: "2 passed" })).error).toBe("out_of_order");
  const error = { state: "ERROR", message: "It is slow." };
  expect(messageIn(await task.set(error))).toMatch(/REASON: It is slow.*PLAN for iteration 2/s);
  expect(messageIn(await task.set(error))).toBeUndefined();
  await expectRefused(task, () => task.set({ ...error, message: "Slow." }), "out_of_order", "has yet to reply");
  expect((await task.answer("PLAN", 2)).fields.status).toBe("PLAN");
  expect(task.records()).toHaveLength(1);
});

test("ChatGPT's question comes as one, in the form or in plain words, and its ERROR is got past", async () => {
  const task = await start("asking");
  const { run_id } = task;
  await chatgpt.ok("consult_answer", { run_id, answer: "Should an empty cart cost 0, or be refused?" });
  expect((await agent.ok("consult_status", { run_id })).text).toMatch(/status: QUESTION.*be refused\?.*set ANSWER/s);
  await task.set({ state: "ANSWER", message: "It costs 0." });
  expect((await chatgpt.ok("consult_question", { run_id })).body).toMatch(
    /STATE: ANSWER.*It costs 0.*PLAN for iteration 1/s,
  );
  expect((await task.answer("QUESTION", 1, "QUESTION: In cents?")).fields.status).toBe("QUESTION");
  await task.set({ state: "ANSWER", message: "Yes." });
  expect((await task.answer("ERROR", 0, "REASON: A tool failed.")).body).toMatch(/A tool failed.*set ERROR/s);
  expect((await task.set({ state: "ERROR", message: "Try again." })).body).toContain("answer its request");
  expect((await task.answer("PLAN", 1)).fields.status).toBe("PLAN");
});

test("the owner replaces a reply, even one that has ended the cycle, until the work goes on", async () => {
  const task = await start("replaced");
  const replace = (text) => desk.command("cycle", "set", task.run_id, "--replace", "--message", text);
  await task.answer("BLOCKED", 0);
  expect((await replace("Stray text.")).code).toBe(2);
  expect(task.saved().state).toBe("BLOCKED");
  const { stdout } = await replace(reply("PLAN", task.taskId, 1));
  expect(stdout).toMatch(/status: PLAN.*No access.*has replaced.*trestle cycle set \w+ --state EXECUTED/s);
  expect(stdout).not.toMatch(/consult_status|the user|to you/);
  await task.set({ state: "EXECUTING" });
  expect((await replace(reply("PLAN", task.taskId, 1, UNCHECKED))).stderr).toContain("No reply can be replaced");
});

test("after twelve iterations only the owner lets it go on", async () => {
  const task = await start("long");
  services.cycles.store.save({ ...task.saved(), iteration: 11, reported: 11 });
  await task.answer("PLAN", 12);
  expect(messageIn(await task.set({ state: "ERROR", message: "It fails." }))).toContain("ITERATION: 12\n");
  expect((await task.answer("PLAN", 13)).body).toContain("paused after 12 iterations");
  const paused = task.saved();
  expect((await task.submit()).body).toContain("is paused");
  expect((await task.set({ state: "ERROR", message: "It fails." })).body).toMatch(/is paused.*set EXECUTING/s);
  expect(await task.set({ state: "EXECUTING" })).toMatchObject({
    fields: { status: "approval_required" },
    body: expect.stringContaining("12 more iterations"),
  });
  expect(task.saved()).toEqual(paused);
  await task.set({ state: "HANDOFF", message: "Nothing works." });
  await agent.approved("cycle_set", { run_id: task.run_id, state: "EXECUTING" });
  expect(task.saved()).toMatchObject({ state: "EXECUTING", iteration: 13, allowed: 24 });
});

test("a handoff carries the task to a new chat, which gets the whole goal, the plan and the diff", async () => {
  const goal = `Fix the total. ${"Keep the rest. ".repeat(100)}Mind the cents.`;
  const task = await start("handoff", { message: goal });
  await task.answer("PLAN", 1, UNCHECKED);
  task.project.write(FIXED);
  await task.record(PASSED);
  await task.submit();
  const brief = { state: "HANDOFF", message: "Fixed with token=abc123.\r\nKNOWN_ISSUES: cents" };
  expect(messageIn(await task.set(brief))).toMatch(
    /…\nPROGRESS: Fixed with token=«masked»\nCURRENT_STATE: 1 iteration executed.*\nKNOWN_ISSUES: cents\n.*DONE for iteration 1/,
  );
  expect(messageIn(await task.set(brief))).toBeUndefined();
  expect((await chatgpt.ok("consult_question", { run_id: task.taskId })).body).toMatch(
    /Mind the cents.*Start from 0.*price, 0/s,
  );
  expect((await task.set({ state: "EXECUTING" })).body).toContain("has reported iteration 1 already");
  expect((await task.answer("PLAN", 2)).fields.status).toBe("PLAN");
});

test("with the agent's browser, each message needs the page on Chat, Pro and the same conversation", async () => {
  const before = copies();
  const page = { ...example("preflight-observation"), conversation_id: "https://chatgpt.com/c/one" };
  const newChat = { ...page, conversation_id: "https://chatgpt.com/" };
  await expect(start("unseen", { adapter: "browser" })).rejects.toThrow("must report the page");
  const task = await start("browser", { adapter: "browser", observation: newChat });
  await task.set({
    message: reply("PLAN", task.taskId, 1, UNCHECKED),
    observation: { conversation_id: page.conversation_id },
  });
  await task.record(PASSED);

  for (const [observation, error, cause] of [
    [undefined, "invalid_arguments", "must report the page"],
    [{ ...page, observed_surface: "Work" }, "refused_mode", "on Work"],
    [{ ...page, observed_mode: "deep-research" }, "out_of_order", "not ready"],
    [{ ...page, blocker: "login" }, "out_of_order", "Only the owner"],
    [{ ...page, conversation_id: "two" }, "conflict", "another conversation"],
  ])
    await expectRefused(task, () => task.submit({ observation }), error, cause);
  expect((await task.submit({ observation: page })).body).toMatch(/STATE: EXECUTED.*The conversation: \S+\/c\/one/s);
  expect((await task.set({ state: "HANDOFF", message: "Lost.", observation: newChat })).body).not.toContain("/c/one");
  expect(copies()).toBe(before);
});

test("a cycle may go on in the conversation of a consultation", async () => {
  const { run_id } = (await agent.approved("consult_ask", { question: "Why does total throw?", working_dir: "app" }))
    .fields;
  expect((await agent.call("cycle_set", { run_id, state: "PLAN" })).body).toContain("has no cycle yet");
  const started = await agent.approved("cycle_set", { run_id, state: "init", task_id: "c2c_ab12", iteration: 0 });
  expect(started.body).toMatch(
    /to the same conversation.*TASK_ID: c2c_ab12\nITERATION: 0\nGOAL: Why does total throw\?/s,
  );
});
