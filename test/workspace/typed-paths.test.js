import { symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { world, server, armed } = await sharedServer();
const outside = world.project("outside", { "diary.txt": "narwhal\n", "my\u202Fdiary.txt": "narwhal\n" });
const { project, chat } = await armed({
  "src/a.ts": "one\ntwo\nthree\n",
  "Shot 9.41\u202FAM.txt": "shot\n",
  "cafe\u0301/menu.txt": "menu\n",
  "my notes.txt": "notes\n",
  odd: "plain\n",
  "odd:2": "colon\n",
  "src\\b.ts": "backslash\n",
  "src/b.ts": "slash\n",
  ".trestleignore": "hr/\npay\u202Fslip.txt\n",
  "hr/salaries.csv": "walrus\n",
  "pay\u202Fslip.txt": "walrus\n",
  ".env": "WORD=walrus\n",
});
symlinkSync(outside.root, project.path("out"));
const read = (path) => chat.call("read_file", { path });
const url = pathToFileURL(project.path("src/a.ts")).href;

test.each([
  ...["src/a.ts:2", "src/a.ts:2:7", "src/a.ts:2:7:", "src/a.ts#L2", "src\\a.ts(2,7)", ' "src/a.ts:2" '].map((path) => [
    path,
    "src/a.ts 2-3 of 3\n2\ttwo",
  ]),
  ['  File "src/a.ts", line 2, in <module>', "src/a.ts 2-3 of 3\n2\ttwo"],
  ["src/a.ts#L2-L2", "src/a.ts 2-2 of 3"],
  ["src/a.ts:1-2", "src/a.ts 1-2 of 3"],
  ["`.\\src\\a.ts`", "src/a.ts 1-3"],
  ["Shot 9.41 AM.txt", "1\tshot"],
  ["caf\u00E9/menu.txt", "1\tmenu"],
  ["my\\ notes.txt", "1\tnotes"],
  ["odd:2", "1\tcolon"],
  ["src\\b.ts", "1\tbackslash"],
])("%s is read", async (path, expected) => {
  expect((await read(path)).body).toContain(expected);
});

test("a file URL is read", async () => {
  expect((await read(`${url}#L3`)).body).toBe("== src/a.ts 3-3 of 3\n3\tthree");
});

test.each(["SRC/A.ts", "lib/a.ts:2", "a.ts", "src/a.js"])("for %s the near match is offered", async (path) => {
  const edit = await chat.call("edit_file", { path, search: "one", replace: "1" });
  for (const { error, body } of [await read(path), edit]) {
    expect(error).toBe("not_found");
    expect(body).toContain("Did you mean src/a.ts?");
  }
});

test.each([
  [".env:1", "private_file"],
  ['"hr\\salaries.csv"', "private_file"],
  ["..\\outside\\diary.txt", "outside_project"],
  ["out\\my diary.txt", "outside_project"],
  ["pay slip.txt", "private_file"],
  ...["salaries.csv", "diary.txt", "src/env"].map((path) => [path, "not_found"]),
])("%s neither reaches nor reveals a private or outside file", async (path, code) => {
  const { error, body } = await read(path);
  expect(error).toBe(code);
  expect(body).not.toMatch(/walrus|narwhal|Did you mean/);
});

test("a leading slash leads outside, and only a readable file is offered in its place", async () => {
  expect(await read("/src/a.ts")).toMatchObject({
    error: "outside_project",
    body: expect.stringContaining("mean src/a.ts?"),
  });
  expect((await read("/hr/salaries.csv")).body).not.toContain("Did you mean");
});

test("edits take the same paths, and a line number never deletes a file", async () => {
  const { project, chat } = await armed({ "cafe\u0301/a.ts": "one\n" });
  await chat.ok("edit_file", { path: "caf\u00E9\\a.ts:1", search: "one", replace: "two" });
  await chat.ok("write_file", { path: " caf\u00E9\\12:30 ", content: "new\n" });
  const { error } = await chat.call("edit_pack", { edits: [{ op: "delete", path: "caf\u00E9/a.ts:1" }] });
  expect(error).toBe("invalid_arguments");
  expect([project.read("cafe\u0301/a.ts"), project.read("cafe\u0301/12:30")]).toEqual(["two\n", "new\n"]);
});

test.each(["src\\a*.ts", "`src/a.*`", "*.rs, a*.ts", "{a,c}.ts", "src/a.ts:2"])(
  "the glob %s finds its file",
  async (glob) => {
    expect((await chat.ok("list_tree", { glob })).body).toMatch(/^1 matching file.*\nsrc\/: a.ts$/);
  },
);

test("a project's folder may be pasted too, and a slip in its name gets the near match", async () => {
  for (const pasted of [`"${project.root}"`, pathToFileURL(project.root).href])
    expect((await server.ok("init", { project: pasted })).body).toContain(`Project ${project.root}:`);
  expect((await server.call("init", { project: "outsde" })).body).toContain(`Did you mean ${outside.root}?`);
});

test.each([
  ["git_log", { path: "a.ts" }],
  ["git_diff", { path: "a.ts" }],
  ["git_commit", { files: ["a.ts"], message: "m" }],
  ["git_change", { action: "restore", files: ["a.ts"] }],
])("%s offers the near match of a path that is not there", async (tool, args) => {
  expect((await chat.call(tool, args)).body).toContain("Did you mean src/a.ts?");
});

test("git_log keeps to the lines that are pasted with a path", async () => {
  expect((await chat.ok("git_log", { path: "src/a.ts:2-3", blame: true })).body).toMatch(/^== src\/a.ts, 2-3 of 3/);
});

test.each(["total()", "`Cart.total`"])("the symbol %s is found as prose writes it", async (symbol) => {
  const { chat } = await armed({ "cart.ts": "class Cart {\n  total() {}\n}\n" });
  expect((await chat.ok("outline", { symbol })).body).toContain("1 definition");
  expect((await chat.ok("read_file", { path: "cart.ts", symbol })).body).toContain("2-2 of 3");
});

test("rollback takes back a file that is named as pasted", async () => {
  const { project, chat } = await armed({ "k/a.txt": "a\n", "k/b.txt": "b\n" });
  const edits = ["k/a.txt", "k/b.txt"].map((path) => ({ op: "append", path, content: "more\n" }));
  await chat.ok("edit_pack", { edits });
  await chat.ok("rollback", { files: [' "k\\a.txt"'] });
  expect([project.read("k/a.txt"), project.read("k/b.txt")]).toEqual(["a\n", "b\nmore\n"]);
});
