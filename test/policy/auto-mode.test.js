import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/base/migrations/index.js";
import { newWorld, sharedServer } from "../support/fixtures.js";

const { server, armed } = await sharedServer();
const FILES = { "a.txt": "one\n\n\n\n\ntwo\n", "b.txt": "b\n" };
const EDIT = { path: "a.txt", search: "one", replace: "1" };

async function whyItAsks(chat, args) {
  const { fields, body } = await chat.call("rollback", args);
  expect(fields.status).toBe("approval_required");
  return /^Why: (.*)/m.exec(body)[1];
}

test("a session takes back its own edits unasked, around the owner's", async () => {
  const { project, chat } = await armed(FILES);
  await chat.ok("edit_file", EDIT);
  await chat.ok("write_file", { path: "new.txt", content: "new\n" });
  project.write({ "a.txt": project.read("a.txt").replace("two", "mine") });
  await chat.ok("rollback");
  expect([project.read("a.txt"), existsSync(project.path("new.txt"))]).toEqual(["one\n\n\n\n\nmine\n", false]);
});

test("a return to a checkpoint asks only if someone else has written since", async () => {
  const { project, chat } = await armed(FILES);
  const { checkpoint_id: id } = (await chat.ok("checkpoint")).fields;
  await chat.ok("edit_file", EDIT);
  await chat.ok("rollback", { id });
  expect(project.read("a.txt")).toBe(FILES["a.txt"]);

  project.write({ "a.txt": "one\nmine\n" });
  await chat.ok("edit_file", EDIT);
  expect(await whyItAsks(chat, { id })).toContain("not this session's");
});

test("another session's step, a command's changes and a protected file ask", async () => {
  const { project, chat } = await armed(FILES);
  const other = await server.arm(project);
  const { step_id: theirs } = (await other.ok("edit_file", EDIT)).fields;
  expect(await whyItAsks(chat, { step: theirs })).toContain("not this session's");

  await chat.ok("run_command", { command: "sh", args: ["-c", "echo more >> b.txt"] });
  expect(await whyItAsks(chat)).toContain("not this session's");

  const { step_id: step } = (await chat.approved("write_file", { path: ".mcp.json", content: "{}" })).fields;
  expect(await whyItAsks(chat, { step })).toContain("protected files (.mcp.json)");
});

test.each([
  [undefined, undefined, "auto"],
  [undefined, "normal", "normal"],
  ["normal", undefined, "normal"],
  ["normal", "normal", "normal"],
  ["normal", "auto", "auto"],
])("after the first release, with %s in the file and a switch to %s, the mode is %s", async (mode, to, expected) => {
  const world = await newWorld({ settings: { approvals: { mode } } });
  mkdirSync(join(world.env.TRESTLE_HOME, "store"));
  const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
  store.exec(`${MIGRATIONS[0]}; PRAGMA user_version = 1`);
  const switched = JSON.stringify({ to, configured: "normal" });
  if (to) store.prepare("INSERT INTO state VALUES ('approval-mode', ?)").run([switched]);
  store.close();
  expect(JSON.parse((await world.owner(["mode", "--json"])).stdout).mode).toBe(expected);
});
