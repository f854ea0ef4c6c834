import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { words } from "../commands/calls.js";
import { sharedServer } from "../support/fixtures.js";

const { world, armed } = await sharedServer({ settings: { approvals: { mode: "normal" } } });
const FILES = { "t.js": "", "sub/t.js": "", ".env": "A=1\n" };
const GUARDED = { path: ".mcp.json", content: "{}" };
const ASKS = "approval_required";

const ask = async (chat, tool, args) => (await chat.call(tool, args)).fields.approval_id;
const status = async (chat, line, more) => (await chat.call("run_command", words(line, more))).fields.status;

test("a prefix covers its project's commands with no more access than was shown, until it is removed", async () => {
  const [{ project, chat }, other] = [await armed(FILES), await armed(FILES)];
  const shown = { network: true, env: { CI: "1" } };
  const id = await ask(chat, "run_command", words("node t.js one", shown));
  for (const prefix of ["", "*", "node t", "t.js", "env", "env CI=1", "node t.js one two"])
    expect((await world.owner(["approve", id, "--prefix", prefix])).code, prefix).toBe(2);
  const rule = "Run env CI=1 node t.js *, with network to package registries";
  expect((await world.owner(["approve", id, "--prefix", "node t.js *"])).stdout).toContain(rule);

  for (const more of [{}, { cwd: "sub" }, { network: false }])
    expect(await status(chat, "node t.js two", { ...shown, ...more })).toBe("completed");
  for (const more of [
    { args: ["t.jsx"] },
    { hosts: ["example.com"] },
    { readable: [".env"] },
    { env: {} },
    { env: { CI: "2" } },
    { env: { CI: "1", NODE_OPTIONS: "--no-warnings" } },
    { unsandboxed: true },
    { redact_secrets: false },
  ]) {
    expect(await status(chat, "node t.js two", { ...shown, ...more }), JSON.stringify(more)).toBe(ASKS);
  }
  expect(await status(other.chat, "node t.js two", shown)).toBe(ASKS);

  const rules = JSON.parse((await world.owner(["approvals", "--remembered", "--json"])).stdout);
  expect(rules).toMatchObject([{ project: project.root, action: rule }]);
  await world.owner(["approvals", "--forget", rules[0].id]);
  expect(await status(chat, "node t.js one", shown)).toBe(ASKS);
});

test("a prefix of an ordinary command covers neither deleting nor the network", async () => {
  const { chat } = await armed(FILES);
  await world.owner(["approve", await ask(chat, "run_command", words("find . -name x")), "--prefix", "find"]);
  expect(await status(chat, "find sub")).toBe("completed");
  expect(await status(chat, "find sub -delete")).toBe(ASKS);
  expect(await status(chat, "find sub", { network: true })).toBe(ASKS);
});

test.each([{ unsandboxed: true }, { redact_secrets: false }])("no prefix can be made from %j", async (more) => {
  const { chat } = await armed(FILES);
  const id = await ask(chat, "run_command", words("node t.js", more));
  expect((await world.owner(["approve", id, "--prefix", "node"])).stderr).toContain("without --always or --prefix");
});

test("the model reads the reason for a no", async () => {
  const { chat } = await armed(FILES);
  const approval_id = await ask(chat, "write_file", GUARDED);
  await world.owner(["deny", approval_id, "--reason", "Put it in the README"]);
  expect(await chat.call("resume_call", { approval_id })).toMatchObject({
    error: "approval_denied",
    body: expect.stringContaining("Their reason: Put it in the README"),
  });
  expect((await chat.call("write_file", GUARDED)).body).not.toContain("README");
});

test("a no that the model never collected does not answer the same call later, but is passed on", async () => {
  const { project, chat } = await armed(FILES);
  const denied = await ask(chat, "write_file", GUARDED);
  await world.owner(["deny", denied, "--reason", "Not yet"]);
  const { fields, body } = await chat.call("write_file", GUARDED);
  expect([fields.status, fields.approval_id === denied]).toEqual([ASKS, false]);
  expect(body).toContain("Their reason: Not yet");
  await world.approve(fields.approval_id);
  await chat.ok("write_file", GUARDED);
  expect(project.read(".mcp.json")).toBe("{}");
});

test("a withdrawn request leaves the owner's list and never runs, and only its project can withdraw it", async () => {
  const [{ project, chat }, other] = [await armed(FILES), await armed(FILES)];
  const approval_id = await ask(chat, "write_file", GUARDED);
  expect((await other.chat.call("resume_call", { approval_id, withdraw: true })).error).toBe("outside_project");
  expect((await chat.ok("resume_call", { approval_id, withdraw: true })).fields.status).toBe("withdrawn");
  expect((await world.owner(["approvals"])).stdout).not.toContain(approval_id);
  expect((await world.owner(["approve", approval_id])).stderr).toContain("withdrawn");
  expect((await chat.call("resume_call", { approval_id })).body).toContain("was withdrawn");
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
});
