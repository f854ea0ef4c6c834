import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { words } from "./calls.js";

const normal = await sharedServer({ settings: { approvals: { mode: "normal" } } });
const auto = await sharedServer({ settings: { approvals: { mode: "auto" } } });
const hasty = await sharedServer({ settings: { approvals: { mode: "auto" }, limits: { waitSec: 1 } } });

const FILES = {
  "add.js": "exports.add = (a, b) => a - b;\n",
  "add.test.js": `const test = require("node:test");
test("adds two numbers", () => require("node:assert").strictEqual(require("./add.js").add(2, 3), 5));
for (let i = 0; i < 400; i++) test("passes " + i, () => {});
`,
};
const verify = [["node", "--test"]];
const change = (replace, more) => ({ path: "add.js", search: "a - b", replace, verify, ...more });

test("an edit and its failing test come in one result, and its step undoes the edit", async () => {
  const { project, chat } = await auto.armed(FILES);
  const { fields, body } = await chat.ok("edit_file", change("a * b"));
  expect(fields).toMatchObject({ status: "failed", exit_code: "1", hash: expect.any(String) });
  expect(body).toMatch(/a \* b.*The check failed: node --test.*FAILED adds two numbers.*6 !== 5.*fail 1/s);
  expect(body.length).toBeLessThan(1000);
  const undo = await chat.call("rollback", { step: fields.step_id });
  if (undo.fields.approval_id) await chat.approved("rollback", { step: fields.step_id });
  expect(project.read("add.js")).toBe(FILES["add.js"]);
});

test("a failing run_command has the same summary, and the whole log is a call away", async () => {
  const { chat } = await auto.armed(FILES);
  const { fields, body } = await chat.ok("run_command", words("node --test"));
  expect(body).toMatch(/^1 failure:\nFAILED adds two numbers.*-1 !== 5/s);
  expect((await chat.ok("job_status", { job_id: fields.job_id, offset: 0 })).body).toContain("passes 7");
});

test("one approval covers the edit and its checks, and nothing is written before it", async () => {
  const { project, chat } = await normal.armed(FILES);
  const args = {
    edits: [change("a + b", { verify: undefined })],
    writes: [{ path: ".mcp.json", content: "{}" }],
    verify,
  };
  const { body } = await chat.call("edit_pack", args);
  expect(body).toMatch(/Write .mcp.json, add.js\nThen, as a check: Run node --test/);
  expect(project.read("add.js")).toBe(FILES["add.js"]);
  const done = await chat.approved("edit_pack", args);
  expect([done.fields.status, project.read(".mcp.json")]).toEqual(["completed", "{}"]);
  expect(done.body.length).toBeLessThan(1000);
});

test("a remembered check asks no more, but a protected file still does", async () => {
  const { chat } = await normal.armed(FILES);
  await normal.world.cli(["approve", (await chat.call("edit_file", change("a + b"))).fields.approval_id, "--always"]);
  expect((await chat.ok("write_file", { path: "b.txt", content: "b", verify })).fields.status).toBe("failed");
  const { fields } = await chat.call("write_file", { path: ".mcp.json", content: "{}", verify });
  expect(fields.status).toBe("approval_required");
});

test.each([
  [change("a + b", { search: "missing" }), /not_found|stale_edit|ambiguous_edit/],
  [change("a + b", { verify: [["cat", ".env"]] }), /private_file/],
  [change("a + b", { verify: "npm test" }), /invalid_arguments/],
])("%j fails before anything is asked or written", async (args, error) => {
  const { project, chat } = await normal.armed({ ...FILES, ".env": "A=1\n" });
  expect((await chat.call("edit_file", args)).error).toMatch(error);
  expect(project.read("add.js")).toBe(FILES["add.js"]);
});

test("checks stop at the first that fails", async () => {
  const { chat } = await auto.armed(FILES);
  const checks = [
    ["echo", "first"],
    ["node", "missing.js"],
    ["echo", "third"],
  ];
  const { fields, body } = await chat.ok("edit_file", change("a + b", { verify: checks }));
  expect(fields.status).toBe("failed");
  expect(body).toMatch(/^first$.*Cannot find module/ms);
  expect(body).not.toMatch(/^third$/m);
});

test("a check that cannot start leaves the edit reported as written", async () => {
  const { project, chat } = await auto.armed(FILES);
  const { body } = await chat.ok("edit_file", change("a + b", { verify: [["no-such-runner"]] }));
  expect(body).toContain("The edit is written, but the check did not run: There is no executable no-such-runner");
  expect(project.read("add.js")).toContain("a + b");
});

test("a slow check returns its job", async () => {
  const { chat } = await hasty.armed(FILES);
  const { fields } = await chat.ok("edit_file", change("a + b", { verify: [["sleep", "60"]] }));
  expect(fields.status).toBe("running");
  expect((await chat.ok("job_cancel", { job_id: fields.job_id })).fields.status).toBe("cancelled");
});
