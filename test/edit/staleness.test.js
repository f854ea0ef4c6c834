import { expect, it } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { world, server, armed } = await sharedServer();
const path = "a.js";
const TEXT = "function one() {\n  return 1;\n}\nfunction two() {\n  return 2;\n}\n";
const range = (line, more) => ({
  op: "replace_range",
  path,
  start_line: line,
  end_line: line,
  content: "  return 9;",
  ...more,
});

async function reader(tool = "read_file", args = { path }) {
  const { project, chat } = await armed({ [path]: TEXT }, { git: false });
  await chat.ok(tool, args);
  const errorOf = async (...edits) => (await chat.call("edit_pack", { edits })).error;
  const ownerInserts = () => project.write({ [path]: `// a\n// b\n${project.read(path)}` });
  return { project, chat, errorOf, ownerInserts };
}

it.each([
  ["read_file", { path }],
  ["read_file", { path, symbol: "two" }],
  ["grep", { pattern: "return 2" }],
  ["outline", { path }],
  ["outline", {}],
  ["outline", { symbol: "two" }],
])("refuses line numbers from %s %j once the owner has inserted lines", async (tool, args) => {
  const { project, chat, errorOf, ownerInserts } = await reader(tool, args);
  ownerInserts();
  expect(await errorOf(range(5))).toBe("stale_edit");
  expect(project.read(path)).toBe(`// a\n// b\n${TEXT}`);
  await chat.ok("read_file", { path });
  expect(await errorOf(range(7))).toBeUndefined();
  expect(project.read(path)).toBe(`// a\n// b\n${TEXT.replace("2", "9")}`);
});

it("takes a later search or partial read to correct only the lines that it shows", async () => {
  const { chat, errorOf, ownerInserts } = await reader();
  ownerInserts();
  await chat.ok("grep", { pattern: "return 2" });
  await chat.ok("read_file", { path, limit: 1 });
  expect(await errorOf(range(5))).toBe("stale_edit");
  expect(await errorOf(range(7))).toBeUndefined();
  expect(await errorOf(range(7, { content: "x" }))).toBeUndefined();
});

it("follows the session's own edits and renames, which do not vouch for the owner's", async () => {
  const { chat, errorOf, ownerInserts } = await reader();
  expect(await errorOf(range(5, { content: "x\ny" }))).toBeUndefined();
  expect(await errorOf(range(2))).toBeUndefined();
  ownerInserts();
  await chat.ok("edit_file", { path, search: "one", replace: "uno" });
  expect(await errorOf(range(2))).toBe("stale_edit");
  const rename = { op: "rename", path, to: "b.js" };
  expect(await errorOf(rename, range(2, { path: "b.js" }))).toBe("stale_edit");
  expect(await errorOf(rename)).toBeUndefined();
  expect(await errorOf(range(2, { path: "b.js" }))).toBe("stale_edit");
});

it("keeps each session's reads apart, and across a restart", async () => {
  const { project, chat } = await reader();
  const other = await server.arm(project);
  await other.ok("edit_pack", { edits: [range(1, { content: "x\ny" })] });
  await other.ok("read_file", { path });
  const restarted = (await world.stdio()).session(chat.token);
  expect((await restarted.call("edit_pack", { edits: [range(5)] })).error).toBe("stale_edit");
});

it("does not overwrite or delete changes that the session has not seen", async () => {
  const { chat, errorOf, ownerInserts } = await reader();
  ownerInserts();
  expect(await errorOf({ op: "overwrite", path, content: "x" })).toBe("stale_edit");
  const { hash } = (await chat.ok("read_file", { path, limit: 1 })).fields;
  expect(await errorOf({ op: "delete", path })).toBe("stale_edit");
  expect(await errorOf({ op: "delete", path, hash })).toBeUndefined();
  expect(await errorOf({ op: "create", path, content: TEXT }, range(2))).toBeUndefined();
});

it("lets only its text place a hunk in a file that has changed", async () => {
  const { project, chat } = await reader();
  project.write({ [path]: `function zero() {\n  return 0;\n}\n${TEXT}` });
  const errorOf = async (hunk) => (await chat.call("edit_pack", { patch: `--- a/a.js\n+++ b/a.js\n${hunk}\n` })).error;
  expect(await errorOf("@@ -4,0 +5 @@\n+  log();")).toBe("stale_edit");
  expect(await errorOf("@@ -6 +6 @@\n-}\n+};")).toBe("ambiguous_edit");
  expect(await errorOf("@@ -5 +5 @@\n-  return 2;\n+  return 9;")).toBeUndefined();
});
