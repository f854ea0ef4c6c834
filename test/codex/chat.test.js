import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { addFile, DONE, SECRET } from "./delegating.js";

const { world, server, armed } = await sharedServer({ settings: { limits: { waitSec: 55 } } });
const { model } = world;
const COMPLETE = { text: "All done.\n\nIMPLEMENTATION COMPLETE\n" };
const prompt = () => model.requests.at(-1).body.input.findLast(({ role }) => role === "user").content[0].text;

test("the first request of implement holds the instructions, the whole plan and the target files, within a budget", async () => {
  const large = Object.fromEntries([1, 2, 3, 4, 5].map((index) => [`large${index}.txt`, "line\n".repeat(20_000)]));
  const { chat } = await armed({
    "AGENTS.md": "Use tabs.\n",
    "src/AGENTS.md": "No classes here.\n",
    "src/a.js": `const key = "${SECRET}";\r\n`,
    "notes.txt": Buffer.from("\uFEFFsaved by Notepad", "utf16le"),
    "logo.png": "\0\0",
    ".env": `API_KEY=${SECRET}\n`,
    ...large,
  });
  await chat.ok("plan_write", { file: "PLAN.md", content: `${"A step.\n".repeat(6000)}The last step.\n` });
  model.script(COMPLETE);
  const target_files = ["src/a.js", "notes.txt", "logo.png", ...Object.keys(large)];
  const { body } = await chat.ok("implement", { task: "Follow the plan.", target_files });
  expect(body).not.toContain("did not close with");
  for (const part of [
    "Use tabs.",
    "No classes here.",
    "The last step.",
    '<file path="src/a.js">\nconst key =',
    '<file path="notes.txt">\nsaved by Notepad\n</file>',
    '<file path="logo.png">\n[Not shown',
    "Read the rest from the file.",
    "explore no further than the task needs. Do not delegate.",
  ]) {
    expect(prompt()).toContain(part);
  }
  expect(prompt()).not.toContain(SECRET);
  expect(prompt().length).toBeLessThan(123_000);
});

test("implement sent again pays once unless the plan is new, and says when Codex did not finish", async () => {
  const { chat } = await armed({ "a.txt": "a\n" });
  await chat.ok("plan_write", { file: "TASKS.md", content: "- [ ] First\n" });
  model.script({ text: "I could not." }, COMPLETE);
  const implement = () => chat.ok("implement", { task: "Follow the plan." });
  const first = await implement();
  expect(first.body).toContain("Codex did not close with IMPLEMENTATION COMPLETE");
  await chat.ok("task_update", { task: "First", status: "blocked" });
  expect((await implement()).fields.job_id).toBe(first.fields.job_id);
  await chat.ok("plan_write", { file: "PLAN.md", content: "Another way.\n" });
  expect((await implement()).fields.job_id).not.toBe(first.fields.job_id);
});

test("max_turns caps the model requests", async () => {
  const { chat } = await armed({ "a.txt": "a\n" });
  model.script(addFile("b.txt", "b"), { hang: true });
  const result = await chat.call("implement", { task: "Go.", max_turns: 1 });
  expect(result.text).toMatch(/^error: over_limit.*ceiling of 1 model request\..*\+\+\+ b\/b\.txt/s);
});

test("deep_explore cannot write or even ask to, and its thread answers only to its own project", async () => {
  const { project, chat } = await armed({ "a.txt": "the content\n" });
  model.script({ shell: "touch x", escalate: "Please" }, addFile("y", "y"), DONE);
  const { fields, body } = await chat.ok("deep_explore", { question: "What is in it?", path: "a.txt" });
  expect(prompt()).toContain('<file path="a.txt">\nthe content\n</file>');
  expect([fields.status, project.git("status", "--short")]).toEqual(["completed", ""]);
  expect(body).toContain("No file changed: the run could not write.");

  const other = await armed({});
  const foreign = await other.chat.call("codex_reply", { thread_id: fields.thread_id, prompt: "And?" });
  expect(foreign.error).toBe("outside_project");
});

test("another model asks the owner each time, and one that cannot run does not ask", async () => {
  const { chat } = await armed({ "a.txt": "a\n" });
  expect((await chat.call("deep_explore", { question: "Why?", model: "gpt-none" })).error).toBe("unknown_model");
  model.script(DONE);
  const { fields } = await chat.approved("deep_explore", { question: "Why?", model: "gpt-6.3-astra" });
  expect(model.requests.at(-1).body.model).toBe("gpt-6.3-astra");
  const followed = await chat.call("codex_reply", { thread_id: fields.thread_id, prompt: "And?" });
  expect(followed.fields.status).toBe("approval_required");
});

test("get_settings and codex_usage show the tokens spent, the allowance and the calls served without Codex", async () => {
  const delegate = await world.stdio({ args: [world.root, "--profile", "delegate"] });
  const headers = {
    "x-codex-primary-used-percent": "12",
    "x-codex-primary-window-minutes": "300",
    "x-codex-primary-reset-at": "2000000000",
  };
  model.script(DONE, { ...DONE, headers });
  const task = {
    prompt: "The task.",
    working_dir: world.project("counted").root,
    system_instructions: "Be terse.",
    context: "It is old.",
    label: "made-up label",
  };
  const { fields } = await delegate.ok("codex_delegate", {
    ...task,
    acceptance_criteria: ["It runs"],
    model: "gpt-6-sol",
  });
  expect(prompt()).toMatch(/Be terse\..*It is old\..*- It runs.*The task\.$/s);
  expect(prompt()).not.toContain("made-up label");
  await delegate.ok("codex_reply", { thread_id: fields.thread_id, prompt: "Go on." });

  const spent = "2 jobs, 2 model requests, 200 input tokens (80 cached), 40 output (10 reasoning)";
  expect((await delegate.ok("codex_usage", { group_by: "label" })).body).toContain(`made-up label: ${spent}`);
  expect((await delegate.ok("codex_usage", { since_hours: 1e-9 })).body).toContain("0 Codex jobs");
  const { body } = await server.ok("get_settings");
  expect(body).toContain(`gpt-6-sol: ${spent}`);
  expect(body).toContain("88% left of 5 h, resets 2033-05-18T03:33:20.000Z");
  expect(body).toMatch(/\d+ Codex jobs?, and \d+ calls? served without Codex/);
});
