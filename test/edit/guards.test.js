import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { getAttributeSync, setAttributeSync } from "@napi-rs/xattr";
import { expect, it } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { world, armed } = await sharedServer();
const MB = 2 ** 20;

it("accepts the hash of a read or of the last edit, and refuses an older one", async () => {
  const { project, chat } = await armed({ "a.txt": "1\n" });
  const step = (from, hash) =>
    chat.call("edit_file", { path: "a.txt", search: `${from}`, replace: `${from + 1}`, hash });
  const { hash } = (await chat.ok("read_file", { path: "a.txt" })).fields;
  const edited = await step(1, hash);
  const stale = await step(2, hash);
  expect([stale.error, project.read("a.txt")]).toEqual(["stale_edit", "2\n"]);
  expect(stale.text).not.toContain(edited.fields.hash);

  const guarded = { hash: edited.fields.hash, op: "append", content: "x\n" };
  const rename = { op: "rename", path: "a.txt", to: "b.txt" };
  await chat.ok("edit_pack", { edits: [{ path: "a.txt", ...guarded }, rename, { path: "b.txt", ...guarded }] });
  expect(project.read("b.txt")).toBe("2\nx\nx\n");
});

it("applies a preview once, and only while its files are as they were", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", "b.txt": "b\n" });
  const edits = ["a.txt", "b.txt"].map((path) => ({ op: "append", path, content: "x\n" }));
  const first = await chat.ok("edit_pack", { edits, preview: true });
  expect(first.body).toContain("--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,2 @@\n a\n+x\n");
  project.write({ "b.txt": "B\n" });
  expect((await chat.call("edit_pack", { confirm: first.fields.preview_id })).error).toBe("stale_edit");
  expect(project.read("a.txt")).toBe("a\n");

  const confirm = (await chat.ok("edit_pack", { edits, preview: true })).fields.preview_id;
  expect((await (await armed()).chat.call("edit_pack", { confirm })).error).toBe("not_found");
  expect((await chat.call("edit_pack", { confirm, edits })).error).toBe("invalid_arguments");
  await chat.ok("edit_pack", { confirm });
  expect((await chat.call("edit_pack", { confirm })).error).toBe("stale_edit");
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["a\nx\n", "B\nx\n"]);
});

it("shows in a preview the file that a rename replaces", async () => {
  const { chat } = await armed({ "a.txt": "precious\n", "b.txt": "b\n" });
  const edits = [
    { op: "delete", path: "a.txt" },
    { op: "rename", path: "b.txt", to: "a.txt" },
  ];
  expect((await chat.ok("edit_pack", { edits, preview: true })).body).toContain("-precious\n+b");
});

it("asks before it writes a protected file or a dependency, by any route", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n", ".vscode/tasks.json": "{}\n", "node_modules/x/i.js": "1\n" });
  fs.symlinkSync(".vscode/tasks.json", project.path("link"));
  const append = (path) => ({ edits: [{ op: "append", path, content: "2\n" }] });
  const confirm = (await chat.ok("edit_pack", { ...append(".vscode/tasks.json"), preview: true })).fields.preview_id;
  const routes = [
    append("link"),
    { confirm },
    { edits: [{ op: "rename", path: "a.txt", to: "sub/.mcp.json" }] },
    { edits: [{ op: "delete", path: ".vscode/tasks.json" }] },
    { patch: "*** Begin Patch\n*** Add File: .github/workflows/x.yml\n+x\n*** End Patch" },
  ];
  for (const args of routes) expect((await chat.call("edit_pack", args)).fields.status).toBe("approval_required");
  expect(project.git("status", "--porcelain")).toBe("?? link");
  await chat.approved("edit_pack", append("node_modules/x/i.js"));
  expect(project.read("node_modules/x/i.js")).toBe("1\n2\n");
});

it("never writes back what a read shows in place of a secret or an invalid byte", async () => {
  const files = {
    "key.js": `const key = "ghp_${"a1B2".repeat(9)}";\nlet n = 1;\n`,
    "old.txt": Buffer.from("caf\xE9\nlet n = 1;\n", "latin1"),
  };
  const { project, chat } = await armed(files);
  for (const [path, content] of Object.entries(files)) {
    const shown = /^1\t(.*)/m.exec((await chat.ok("read_file", { path })).body)[1];
    for (const edit of [{ op: "overwrite" }, { op: "replace_range", start_line: 1, end_line: 1 }]) {
      expect((await chat.call("edit_pack", { edits: [{ ...edit, path, content: shown }] })).error).toBe("masked_text");
    }
    expect((await chat.call("edit_file", { path, search: `${shown}!`, replace: "" })).text).not.toContain("a1B2");
    expect(project.read(path, null)).toEqual(Buffer.from(content));
    await chat.ok("edit_file", { path, search: "n = 1", replace: "n = 2" });
  }
});

it("keeps modes, and edits through a symbolic link but renames and deletes the link itself", async () => {
  const { project, chat } = await armed({ "run.sh": "a\n", "own.txt": "a\n" });
  fs.chmodSync(project.path("run.sh"), 0o750);
  fs.chmodSync(project.path("own.txt"), 0o600);
  fs.symlinkSync("run.sh", project.path("link"));
  const { hash } = (await chat.ok("edit_file", { path: "link", search: "a", replace: "b" })).fields;
  await chat.ok("edit_pack", {
    edits: [{ op: "rename", path: "link", to: "moved", hash }],
    patch: "*** Begin Patch\n*** Delete File: own.txt\n*** Add File: own.txt\n+b\n*** End Patch",
  });
  expect(fs.readlinkSync(project.path("moved"))).toBe("run.sh");
  await chat.ok("edit_pack", { edits: [{ op: "delete", path: "moved" }] });
  expect(project.read("run.sh")).toBe("b\n");
  expect(["run.sh", "own.txt"].map((path) => fs.statSync(project.path(path)).mode & 0o777)).toEqual([0o750, 0o600]);
});

const [uid, gid] =
  process.getuid?.() === 0
    ? [1234, 5678]
    : [process.getuid?.(), process.getgroups?.().find((id) => id !== process.getgid())];

it.skipIf(gid === undefined)("keeps the owner and the group", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  fs.chownSync(project.path("a.txt"), uid, gid);
  await chat.ok("edit_file", { path: "a.txt", search: "a", replace: "b" });
  expect(fs.statSync(project.path("a.txt"))).toMatchObject({ uid, gid });
});

it("keeps extended attributes and an access control list through an edit, its rollback and a rename", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  // Linux's binary form of user::rw-, user:65534:rw-, group::---, mask::rw-, other::---.
  const list = "0200000001000600ffffffff02000600feff000004000000ffffffff10000600ffffffff20000000ffffffff";
  const attributes = { "user.xdg.tags": Buffer.from("urgent"), "system.posix_acl_access": Buffer.from(list, "hex") };
  const path = project.path("a.txt");
  for (const [name, value] of Object.entries(attributes)) setAttributeSync(path, name, value);
  const present = (file = path) =>
    Object.fromEntries(Object.keys(attributes).map((name) => [name, getAttributeSync(file, name)]));
  const { step_id } = (await chat.ok("edit_file", { path: "a.txt", search: "a", replace: "b" })).fields;
  expect([project.read("a.txt"), present()]).toEqual(["b\n", attributes]);
  await chat.ok("rollback", { step: step_id });
  expect([project.read("a.txt"), present()]).toEqual(["a\n", attributes]);
  await chat.ok("edit_pack", {
    patch: "*** Begin Patch\n*** Update File: a.txt\n*** Move to: b.txt\n-a\n+c\n*** End Patch",
  });
  expect([project.read("b.txt"), present(project.path("b.txt"))]).toEqual(["c\n", attributes]);
});

it("keeps a hard link through edits, changes of mode and renames, and spares it when the file is replaced", async () => {
  const { project, chat } = await armed({ a: "1\n", other: "other\n" });
  fs.linkSync(project.path("a"), project.path("twin"));
  const both = ["a", "twin"].map((path) => ({ op: "append", path, content: path }));
  expect((await chat.call("edit_pack", { edits: both })).body).toContain("a and twin are hard links to one file");
  await chat.ok("edit_pack", { patch: "diff --git a/a b/a\nold mode 100644\nnew mode 100755\n" });
  await chat.ok("edit_pack", { edits: [{ op: "rename", path: "a", to: "b" }] });
  await chat.ok("edit_file", { path: "b", search: "1", replace: "2" });
  expect([project.read("twin"), fs.statSync(project.path("twin")).mode & 0o100]).toEqual(["2\n", 0o100]);

  const edits = [
    { op: "delete", path: "b" },
    { op: "rename", path: "other", to: "b" },
  ];
  await chat.ok("edit_pack", { edits });
  expect([project.read("b"), project.read("twin")]).toEqual(["other\n", "2\n"]);
});

it("refuses to edit a binary file, a pipe or a folder, and still moves a binary file", async () => {
  const { project, chat } = await armed({ "a.bin": "a\0b", "folder/a": "" });
  execFileSync("mkfifo", [project.path("pipe")]);
  fs.symlinkSync("/dev/zero", project.path("device"));
  const errorOf = async (path) => (await chat.call("edit_file", { path, search: "a", replace: "b" })).error;
  for (const path of ["a.bin", "pipe", "folder", "."]) expect(await errorOf(path), path).toBe("unsupported_file");
  expect(await errorOf("device")).toBe("outside_project");
  expect((await chat.call("write_file", { path: "a.bin/x", content: "" })).body).toContain("is a file");
  await chat.ok("edit_pack", { edits: [{ op: "rename", path: "a.bin", to: "b.bin" }] });
  expect(project.read("b.bin")).toBe("a\0b");
});

it("refuses what is over a stated limit", async () => {
  const { project, chat } = await armed();
  const sized = (path, bytes) => {
    project.write({ [path]: "a".repeat(10_000) });
    fs.truncateSync(project.path(path), bytes);
    return path;
  };
  const calls = [
    [{ edits: [{ op: "append", path: sized("17", 17 * MB), content: "a" }] }, "limit of 16 MB"],
    [{ edits: [{ op: "append", path: sized("16", 16 * MB), content: "a" }] }, "limit of 16 MB"],
    [{ edits: [{ path: sized("1", MB), search: "a", replace: "b".repeat(MB), replace_all: true }] }, "limit of 16 MB"],
    [{ edits: [{ op: "delete", path: sized("101", 101 * MB) }] }, "limit of 100 MB"],
    [{ edits: ["x", "y", "z"].map((path) => ({ op: "delete", path: sized(path, 90 * MB) })) }, "256 MB"],
    [{ writes: Array.from({ length: 101 }, (_, index) => ({ path: `${index}.txt`, content: "" })) }, "100"],
  ];
  for (const [args, limit] of calls) {
    expect(await chat.call("edit_pack", args)).toMatchObject({
      error: "over_limit",
      body: expect.stringContaining(limit),
    });
  }
});

it("loses none of 50 edits to one file, sent 10 at a time through two processes", async () => {
  const slots = Array.from({ length: 50 }, (_, index) => `<${index}>`);
  const { project, chat } = await armed({ "a.txt": slots.join("\n") });
  const chats = [chat, (await world.stdio()).session(chat.token)];
  const send = (search, index) =>
    chats[index % 2].ok("edit_file", { path: "a.txt", search, replace: `${search} done` });
  for (let start = 0; start < 50; start += 10) await Promise.all(slots.slice(start, start + 10).map(send));
  expect(project.read("a.txt")).toBe(slots.map((slot) => `${slot} done`).join("\n"));
});

it("asks before a link takes a name on the way to a protected place", async () => {
  const { project, chat } = await armed({ "mine/workflows/ci.yml": "", "mine/checks/pre-commit": "" });
  project.git("config", "core.hooksPath", "tools/checks");
  fs.symlinkSync("mine", project.path("link"));
  for (const to of [".github", "tools"]) {
    const { fields } = await chat.call("edit_pack", { edits: [{ op: "rename", path: "link", to }] });
    expect([fields.status, fs.existsSync(project.path(to))]).toEqual(["approval_required", false]);
  }
  await chat.ok("write_file", { path: ".github/CODEOWNERS", content: "" });
});
