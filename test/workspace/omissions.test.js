import { chmodSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { UNPRIVILEGED } from "../support/needs.js";

const { world, server, armed } = await sharedServer();
const grep = async (chat, more) => (await chat.ok("grep", { pattern: "hit", ...more })).body;

test.each([true, false])("all of an ignored folder is searched when it is named (in git: %s)", async (git) => {
  const { project, chat } = await armed({ ".gitignore": "dist\nout/**\nnode_modules\n*.log\n" }, { git });
  const files = [".venv/lib/a.py", "node_modules/x/dist/a.js", "out/a.js", "dist/logs/a.log"];
  project.write({ ".venv/.gitignore": "*", ...Object.fromEntries(files.map((file) => [file, "hit"])) });
  expect(await grep(chat)).toMatch(/^No match; left out: \d ignored paths \(give one as path: dist, node_modules/);
  for (const file of files) {
    const [path] = file.split("/");
    expect(await grep(chat, { path })).toBe(`1 matching line in 1 file.\n${file}\n1:hit`);
    expect((await chat.ok("list_tree", { path, glob: "a.*" })).body).toMatch(/^1 matching file/);
  }
});

test("it finds what git grep finds: tracked files that are ignored, and text with a NUL far in", async () => {
  const { project, chat } = await armed({ ".gitignore": "dist\n*.log\n", ".ignore": "vendor\n", "vendor/a": "hit" });
  const late = `${"x\n".repeat(5000)}\0\nhit\n`;
  project.write({ "dist/kept.js": "hit", "dist/made.js": "hit", "a.log": "hit", late, ".editorconfig": "# hit" });
  project.git("add", "--force", "dist/kept.js", "a.log", "late", ".editorconfig");
  const found = (await grep(chat)).split("\n").filter((row, index) => index > 0 && !/^\d+:/.test(row));
  expect(found).toEqual(project.git("grep", "-l", "hit").split("\n"));
  expect((await chat.ok("list_tree", { glob: "*.js" })).body).toMatch(/^1 matching file.*\ndist\/: kept.js$/);
});

test("links and binary files are counted, whether they match or not", async () => {
  const project = world.project("linked", {
    "shared/lib/a.ts": "hit",
    "apps/web/a.bin": "hit\0",
    "apps/web/b.bin": "\0",
  });
  symlinkSync("../../shared/lib", project.path("apps/web/lib"));
  const chat = await server.arm(project);
  const link = "1 link (give one as path: apps/web/lib)";
  expect(await grep(chat, { path: "apps/web" })).toBe(`No match; left out: ${link}, 2 binary files.`);
  expect((await chat.ok("list_tree", { glob: "apps/web/lib/*.ts" })).body).toContain(link);
  expect(await grep(chat, { path: "apps/web/lib" })).toContain("shared/lib/a.ts\n1:hit");
});

test("a file or a folder that cannot be opened is named", async () => {
  const project = world.project("locked", { a: "hit", b: "hit", "c/d": "hit" });
  const chat = await (await world.stdio({ wrapper: UNPRIVILEGED })).arm(project);
  for (const path of ["b", "c"]) chmodSync(project.path(path), 0);
  const body = await grep(chat).finally(() => chmodSync(project.path("c"), 0o755));
  expect(body).toBe("1 matching line in 1 file; left out: 2 unreadable paths (b, c).\na\n1:hit");
});

test("a package gets the instructions of its repository, or is told that they lie outside the roots", async () => {
  const repository = world.project("mono", {
    "AGENTS.md": "Use tabs.",
    "packages/web/AGENTS.md": "Use Vue.",
    other: "x",
  });
  const web = { root: repository.path("packages/web") };
  expect((await server.arm(web)).brief.body).toContain("## ../../AGENTS.md\nUse tabs.\n\n## AGENTS.md\nUse Vue.");
  const { body } = (await (await world.stdio({ args: [web.root] })).arm(web)).brief;
  expect(body).toContain("## ../../AGENTS.md\n[Not loaded: it lies outside the allowed roots.]");
  expect(body).not.toContain("Use tabs");
});

test("an outline says which source files it leaves out, and where it has looked for uses", async () => {
  const code = "export function total() {}\n";
  const { chat } = await armed({ "a.ts": code, "b.kt": "fun total() {}\n", "c.ts": code, ".trestleignore": "c.ts\n" });
  const head = async (args) => (await chat.ok("outline", args)).body.split("\n")[0];
  expect(await head({})).toBe(
    "1 source file under ./; left out: 1 source file (no outline for its language, so use grep: b.kt), 1 private path.",
  );
  expect(await head({ symbol: "total" })).toMatch(/in code; left out: 1 private path.$/);
  expect(await head({ symbol: "total", path: "a.ts" })).toMatch(/0 uses of the name total in the code of a.ts.$/);
});

test("the brief calls no changed project clean, and names instructions that it cannot load", async () => {
  const project = world.project("unloaded", { ".env": "A=1\n", "AGENTS.md": "x".repeat(3 * 2 ** 20) });
  project.write({ ".env": "A=2\n" });
  const { body } = (await server.arm(project)).brief;
  expect(body).toContain("Git: main; uncommitted: 1 private file");
  expect(body).toContain("## AGENTS.md\n[Not loaded: it is too large");
});

test("a review's search says what it left out, and its errors name no tool of a chat", async () => {
  const { root } = world.project("reviewed", { "a.txt": "other", "a.bin": "hit\0" }, { git: false });
  const review = await world.stdio({ args: ["--profile", "review", root] });
  expect(JSON.parse((await review.ok("search", { query: "hit" })).text).note).toContain("left out: 1 binary file");
  for (const tool of ["git_status", "plan_read"])
    expect((await review.call(tool)).body).not.toMatch(/git_change|plan_write/);
});
