import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDesk, SECRET } from "../consult/desk.js";
import { CHECK, FIXED, messageIn, startTask } from "./task.js";

const desk = await openDesk();
const { world, services, client } = desk;
services.approvals.mode = "normal";
const [agent, chatgpt] = [client("consult"), client("review")];

async function executing(name, through = agent) {
  const task = await startTask(desk, through, name);
  await task.answer("PLAN", 1);
  return { ...task, run: (args) => through.approved("cycle_record", { run_id: task.run_id, ...args }) };
}

test("a command asks as run_command does, and ChatGPT reads that Trestle ran it", async () => {
  const task = await executing("run");
  expect((await task.record({ command: "npm test && echo ok" })).body).toContain("there is no shell");
  expect((await task.record({ command: ["cat", ".env"] })).error).toBe("private_file");
  expect((await task.submit()).body).toContain("must approve this: Run node check.js");
  expect((await task.run()).body).toMatch(/run by Trestle.*exit 1.*Reduce of empty array/s);
  task.project.write(FIXED);
  await task.run({ command: "node", args: ["check.js"], changed_files: ["total.js", "check.js", ".env"] });
  expect((await task.record({ command: "node check.js" })).body).toContain("done before");
  expect(messageIn(await task.submit())).toContain("TESTS: node check.js: passed\n");

  const { body } = await chatgpt.ok("executions", { task_id: task.taskId });
  expect(body).toMatch(
    /exit 0.*iteration: total.js\n.*but not: check.js\n.*1 private file left out.*exit 1.*empty cart: 0/s,
  );
  const diff = await chatgpt.ok("git_diff", JSON.parse(/git_diff (\{.*\})/.exec(body)[1]));
  expect(diff.body).toContain(`+${FIXED["total.js"].trim()}`);
  const failure = await chatgpt.ok("executions", { id: task.records()[0].id });
  expect(failure.body).toContain("./total.js:1");
  expect(failure.body).not.toContain(world.folder);

  task.project.write({ "later.js": "\n" });
  expect((await chatgpt.ok("executions", { project: "run" })).body).toContain("has not run since the files changed");
});

test("the command runs in the sandbox", async () => {
  const task = await executing("sandbox");
  const outside = join(world.env.HOME, "escaped");
  const attempt = (code) => `try { ${code} } catch (error) { console.log(error.code) }\n`;
  task.project.write({
    ".env": `API_KEY=${SECRET}\n`,
    "reach.js":
      attempt(`fs.writeFileSync("${outside}", "")`) + attempt('console.log("read", fs.readFileSync(".env").length)'),
  });
  await task.run({ command: ["node", "-e", 'eval(fs.readFileSync("reach.js", "utf8"))'] });
  const { record, output } = services.cycles.executions.get(task.records()[0].id);
  expect(record).toMatchObject({ source: "trestle", sandboxed: true, outcome: "exit 0" });
  expect(output).toContain(`read ${"API_KEY=\n".length}\n`);
  expect(existsSync(outside)).toBe(false);
  expect((await task.record({ command: CHECK, unsandboxed: true })).body).toContain("outside the sandbox");
});

test("a slow command is recorded when it ends, once, and holds the cycle meanwhile", async () => {
  const task = await executing("slow");
  const slow = { command: ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo over"], wait_sec: 0 };
  const { job_id } = (await task.run(slow)).fields;
  expect((await task.record(slow)).fields).toMatchObject({ job_id, status: "PLAN" });
  expect((await task.record({ command: CHECK })).error).toBe("busy");
  expect((await task.submit({ wait_sec: 0 })).body).toContain(`Running as ${job_id}`);
  task.project.write({ go: "" });
  await expect.poll(task.records, { timeout: 20_000 }).toMatchObject([{ passed: true }]);
  expect((await agent.ok("consult_status", { run_id: task.run_id })).text).toMatch(/status: EXECUTED.*exit 0/s);

  await task.run({ command: ["sh", "-c", "sleep 60"], timeout_sec: 0.5 });
  expect(task.records().at(-1)).toMatchObject({ outcome: "timed out", passed: false });
});

test("a command that Trestle's end cuts short leaves no record", async () => {
  const [task, own] = await Promise.all([
    executing("cut"),
    world.stdio({ args: [world.root, "--profile", "consult"] }),
  ]);
  const { approval_id } = (
    await own.call("cycle_record", { run_id: task.run_id, command: ["sh", "-c", "sleep 60"], wait_sec: 0 })
  ).fields;
  services.approvals.answer(approval_id, "approved", "cli");
  await own.ok("resume_call", { approval_id });
  await own.close();
  const { text } = await agent.ok("consult_status", { run_id: task.run_id });
  expect(text).toMatch(/status: PLAN.*left no record: it was interrupted/s);
  expect(task.records()).toEqual([]);
});

test("a told result runs nothing, is marked, and its log is cleaned and read from the end", async () => {
  const task = await executing("told");
  const rows = Array.from({ length: 30_000 }, (_, index) => `ok ${index}\r\n`).join("");
  const key = "-----BEGIN PRIVATE KEY-----\r\nMADEUPMADEUPMADEUP\r\n-----END PRIVATE KEY-----\r\n";
  const log = desk.file("test.log", Buffer.from(`\uFEFF${rows}${key}FAILED é\r\n`, "utf16le"));
  const flags = ["--command", "touch ran --token abc", "--exit-status", "1", "--output-file", log, "--json"];
  const { stdout } = await desk.command("cycle", "record-execution", task.run_id, ...flags);
  const [record] = JSON.parse(stdout).executions;
  expect(record).toMatchObject({
    source: "told",
    command: "touch ran --token=«masked»",
    warnings: ["1 private key removed", "only the end is kept"],
  });
  expect(existsSync(task.project.path("ran"))).toBe(false);

  const { body } = await chatgpt.ok("executions", { id: record.id });
  expect(body).toMatch(
    /self-reported, not run by Trestle.*earlier characters.*ok 29999\n«private key removed»\nFAILED é$/s,
  );
  let whole = "";
  for (let offset = "0"; offset; ) {
    const page = (await chatgpt.ok("executions", { id: record.id, offset: Number(offset) })).body;
    offset = /Continue: .*"offset":(\d+)/.exec(page)?.[1];
    whole += `${page.split("\n\n")[1].replace(/\n\[.*$/, "")}\n`;
  }
  expect(whole).toBe(services.cycles.executions.get(record.id).output);
});

test("another project's task and records are out of reach", async () => {
  const task = await executing("hidden");
  await task.record({ tests: "1 passed", exit_status: "ok" });
  const [reviewer, other] = ["review", "consult"].map((profile) => client(profile, { root: desk.app.root }));
  expect((await reviewer.ok("executions")).body).toContain("No task has been started");
  expect((await reviewer.call("executions", { task_id: task.taskId })).error).toBe("not_found");
  expect((await reviewer.call("executions", { id: task.records()[0].id })).error).toBe("outside_project");
  for (const [tool, args] of [["consult_question"], ["consult_answer", { answer: "Mine." }]])
    expect((await reviewer.call(tool, { run_id: task.run_id, ...args })).error).toBe("not_found");
  for (const tool of ["cycle_set", "cycle_record", "consult_status"])
    expect((await other.call(tool, { run_id: task.run_id })).error).toBe("outside_project");
});

test("the commands hand off from a file, read the clipboard, and exit 2 for a move out of order", async () => {
  const task = await executing("commands");
  const cycle = (name, ...flags) => desk.command("cycle", name, task.run_id, ...flags);
  expect((await cycle("status", "--copy")).stderr).toContain("No message waits");
  const brief = desk.file("brief.txt", "\uFEFFHalf of it is done.\r\n");
  const handoff = async () => JSON.parse((await cycle("handoff", "--brief-file", brief, "--json")).stdout);
  expect(await handoff()).toMatchObject({
    state: "HANDOFF",
    checkpoint: "PLAN_RECEIVED",
    message: expect.stringContaining("\nPROGRESS: Half of it is done.\n"),
  });
  expect(await handoff()).not.toHaveProperty("message");
  expect(await cycle("set", "--clipboard")).toMatchObject({ code: 2, stderr: expect.stringContaining("own message") });
  expect((await cycle("set", "--state", "DONE")).code).toBe(2);
  expect((await desk.command("consult", "answer", task.run_id)).stderr).toContain("trestle cycle set");
  expect((await desk.command("consult", "status", task.run_id)).stdout).toContain("status: HANDOFF");
});

test("after 90 idle days a cycle and its records stay, and only their output goes", async () => {
  const task = await executing("old");
  await task.record({ exit_status: 0, output: "ok" });
  const idleFor = (days) => {
    services.store.run("UPDATE cycles SET updatedAt = ? WHERE id = ?", Date.now() - days * 86_400_000, task.run_id);
    services.cycles.prune();
    return services.cycles.executions.get(task.records()[0].id).output;
  };
  expect([idleFor(89), idleFor(91), task.saved().state]).toEqual(["ok\n", "", "EXECUTED"]);
});
