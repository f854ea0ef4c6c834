import { readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { allPages, repeated, rowsOf, SMALL_RESULTS, utf16 } from "./pages.js";

const { armed, server } = await sharedServer(SMALL_RESULTS);
const TASKS = ".codex-bridge/TASKS.md";
const withTasks = (content) => armed({ [TASKS]: content }, { git: false });

test("plans are written and read back, the one replaced is kept, and git sees none of them", async () => {
  const { project, chat } = await armed({ "a.txt": "" });
  expect((await chat.ok("plan_read")).body).toMatch(/^There is no plan yet/);
  await chat.ok("plan_write", { content: "old" });
  await chat.ok("plan_write", { file: "plan", content: "new\n" });
  await chat.ok("plan_write", { file: ".codex-bridge/spec.md", content: "spec" });
  expect((await chat.ok("plan_read")).body).toBe("== PLAN.md\nnew\n\n== SPEC.md\nspec");
  expect((await chat.ok("plan_read", { file: "SPEC.md" })).body).toBe("== SPEC.md\nspec");
  expect(project.read(".codex-bridge/PLAN.md.previous")).toBe("old");
  expect(project.git("status", "--porcelain", "--untracked-files=all")).toBe("");
  expect((await chat.call("plan_write", { file: "../a.txt", content: "" })).error).toBe("invalid_arguments");
  expect((await chat.call("plan_write", { content: "x".repeat(200_001) })).error).toBe("over_limit");
});

test("tasks that the user wrote are hidden from git by the first update", async () => {
  const { project, chat } = await armed({ "a.txt": "" });
  expect((await chat.call("task_update", { task: "one", status: "done" })).error).toBe("not_found");
  project.write({ [TASKS]: "- [ ] one\n" });
  await chat.ok("task_update", { task: "one", status: "done" });
  expect(project.git("status", "--porcelain")).toBe("");
});

test("a long plan is cut with a call that reads on", async () => {
  const steps = repeated(1500, (n) => `Step ${n}.`);
  const { chat } = await armed({ ".codex-bridge/PLAN.md": steps.join("\n") }, { git: false });
  const rows = (await allPages(chat, "plan_read", {})).flatMap(rowsOf);
  expect(rows.map((row) => row.replace(/^\d+\t/, ""))).toEqual(steps);
});

test.each([
  ["- [ ] pay", "done", undefined, "- [x] pay"],
  ["  * [X] pay", "todo", undefined, "  * [ ] pay"],
  ["2. pay", "in-progress", undefined, "2. [~] pay"],
  ["pay", "blocked", "no $& key,\nyet", "- [!] pay -- note: no $& key, yet"],
  ["- [!] pay -- note: old", "done", undefined, "- [x] pay -- note: old"],
  ["- [!] pay -- note: old", "done", "", "- [x] pay"],
])("the line %j set to %s with the note %j becomes %j", async (line, status, note, expected) => {
  const { project, chat } = await withTasks(`# Tasks\n${line}\n- [ ] ship`);
  expect((await chat.ok("task_update", { task: "pay", status, note })).body).toBe(expected);
  expect(project.read(TASKS)).toBe(`# Tasks\n${expected}\n- [ ] ship`);
});

test.each([
  ["CRLF and a byte-order mark", (box) => Buffer.from(`\uFEFF- [${box}] pay é\r\n- [ ] ship\r\n`)],
  ["UTF-16", (box) => utf16(`- [${box}] pay é\r\n- [ ] ship\r\n`)],
  ["old Mac line endings", (box) => Buffer.from(`# Tasks\r- [${box}] pay\r- [ ] ship\r`)],
  ["Latin-1", (box) => Buffer.from(`- [${box}] pay \xe9\n`, "latin1")],
])("an update of a file in %s changes only the box", async (_, content) => {
  const { project, chat } = await withTasks(content(" "));
  await chat.ok("task_update", { task: "pay", status: "done" });
  expect(project.read(TASKS, null)).toEqual(content("x"));
});

test("exactly one line must match, and a task that begins another can still be named", async () => {
  const tasks = "- [ ] add login\r\n- [ ] add login tests\r\n";
  const { project, chat } = await withTasks(tasks);
  const update = (task) => chat.call("task_update", { task, status: "done" });
  expect((await update("add login")).text).toMatch(/^error: ambiguous_edit.*\] add login\n.*add login tests/s);
  expect((await update("logout")).text).toMatch(/^error: not_found.*add login tests/s);
  expect(project.read(TASKS)).toBe(tasks);
  expect((await update("add login\n")).body).toBe("- [x] add login");
});

test("a task pasted with no-break spaces and decomposed accents is found as it looks", async () => {
  const { project, chat } = await withTasks("-\u00A0[ ] pay\u00A0the cafe\u0301\n");
  await chat.ok("task_update", { task: "pay the caf\u00E9", status: "done" });
  expect(project.read(TASKS)).toBe("-\u00A0[x] pay\u00A0the cafe\u0301\n");
});

test("updates sent together all arrive", async () => {
  const list = (box) => repeated(8, (n) => `- [${box}] task ${n}\n`).join("");
  const { project, chat } = await withTasks(list(" "));
  await Promise.all(repeated(8, (n) => chat.ok("task_update", { task: `task ${n}`, status: "done" })));
  expect(project.read(TASKS)).toBe(list("x"));
});

test("a plan folder that is a link is not written through, and does not stop init", async () => {
  const { project, chat } = await armed({ "docs/PLAN.md": "the user's own" }, { git: false });
  symlinkSync("docs", project.path(".codex-bridge"));
  expect((await chat.call("plan_write", { content: "new" })).error).toBe("refused");
  expect(readdirSync(project.path("docs"))).toEqual(["PLAN.md"]);
  expect((await server.arm(project)).brief.body).not.toContain("the user's own");
});
