import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { checkCommand, filesOf, loadTasks } from "../../eval/task.mjs";
import { scratchFolder } from "../sources/fixtures.js";
import { writeFiles } from "../support/world.js";

const at = scratchFolder();
const tasks = await loadTasks();
let folders = 0;

function passes(task, ...changes) {
  const cwd = at(String(++folders));
  writeFiles(cwd, filesOf(task, ...changes));
  const { args, hasPassed } = checkCommand(task);
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
  return hasPassed(stdout + stderr);
}

test.for(tasks)("the check of $name passes with the solution, and fails without it and with the mistake", (task) => {
  const outcomes = [passes(task), passes(task, task.solution), passes(task, task.solution, task.mistake)];
  expect(outcomes).toEqual([false, true, false]);
});

test("a solution cannot pass by exiting with 0", () => {
  const task = tasks.find(({ name }) => name === "billing-dates");
  expect(passes(task, task.solution, { "src/dates.js": (text) => `${text}process.exit(0);` })).toBe(false);
});
