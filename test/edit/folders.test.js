import { chmodSync, existsSync, mkdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { armed } = await sharedServer();
const move = (path, to) => ({ op: "rename", path, to });
const modeOf = (project, path) => statSync(project.path(path)).mode & 0o777;

test("a folder moves with its links, modes and ignored files, as one step that can be undone", async () => {
  const { project, chat } = await armed({ "lib/a.js": "a\n", "lib/b/'c'.bin": "\0", ".gitignore": "*.db\n/lib/out\n" });
  project.write({ "lib/local.db": "rows", "lib/out": "built" });
  symlinkSync("a.js", project.path("lib/link"));
  chmodSync(project.path("lib/a.js"), 0o755);
  const edits = [
    { op: "create", path: "lib/new.js", content: "new\n" },
    move("lib/", "src/core"),
    { path: "src/core/a.js", search: "a", replace: "b" },
  ];
  const { body, fields } = await chat.ok("edit_pack", { edits });
  expect(body).toContain("Moved lib/ to src/core/: 6 files");
  expect(body.match(/Warning: .*/g)).toEqual([expect.stringContaining(".gitignore no longer covers src/core/out.")]);
  expect(body).not.toContain("local.db");
  expect(existsSync(project.path("lib"))).toBe(false);
  const read = (folder, names) => names.map((name) => project.read(`${folder}/${name}`));
  expect(read("src/core", ["a.js", "b/'c'.bin", "local.db", "new.js"])).toEqual(["b\n", "\0", "rows", "new\n"]);
  expect([readlinkSync(project.path("src/core/link")), modeOf(project, "src/core/a.js")]).toEqual(["a.js", 0o755]);

  await chat.ok("rollback", { step: fields.step_id });
  expect(read("lib", ["link", "local.db", "out"])).toEqual(["a\n", "rows", "built"]);
  expect(existsSync(project.path("src"))).toBe(false);
});

test.each([
  ["holds a private file", { "app/deep/.env": "A=1" }, "web", "private_file"],
  ["holds a repository", { "app/vendor/.git/HEAD": "" }, "web", "private_file"],
  ["holds what .trestleignore hides", { ".trestleignore": "/app/x.txt", "app/x.txt": "x" }, "web", "private_file"],
  ["would become private", {}, ".ssh", "private_file"],
  ["would leave the project", {}, "../web", "outside_project"],
  ["would merge with another", { "web/b.txt": "b" }, "web", "already_exists"],
  ["would replace a file", { web: "b" }, "web", "already_exists"],
  ["would move into itself", {}, "app/old", "invalid_arguments"],
  ["would show a secret", { "app/db.js": 'const password = "q7Zk3aQw9xLm";' }, "web", "masked_text", "config"],
])("a folder that %s stays where it is", async (_, files, to, error, from = "app") => {
  const all = Object.entries({ "app/a.txt": "a", ...files }).map(([name, text]) => [name.replace(/^app/, from), text]);
  const { project, chat } = await armed(Object.fromEntries(all), { git: false });
  expect((await chat.call("edit_pack", { edits: [move(from, to)] })).error).toBe(error);
  for (const [name, text] of all) expect(project.read(name)).toBe(text);
});

test("a move asks the owner if it takes a protected file away, or makes one", async () => {
  const { project, chat } = await armed({ "app/.vscode/tasks.json": "{}", "ci/workflows/a.yml": "on: push" });
  for (const edit of [move("app", "web"), move("ci", ".github")])
    expect((await chat.approved("edit_pack", { edits: [edit] })).body).toContain(": 1 file");
  expect([project.read("web/.vscode/tasks.json"), project.read(".github/workflows/a.yml")]).toEqual(["{}", "on: push"]);
});

test("the reply names the empty folders that a move leaves behind", async () => {
  const { project, chat } = await armed({ "app/a.txt": "a" });
  mkdirSync(project.path("app/logs"));
  expect((await chat.ok("edit_pack", { edits: [move("app", "web")] })).body).toContain("not moved: app/logs");
});

test("chmod sets and clears the executable bit, also on a file of the same batch", async () => {
  const { project, chat } = await armed({ "a.sh": "" });
  const chmod = (executable) => [{ op: "chmod", path: "run.sh", executable }];
  await chat.ok("edit_pack", { writes: [{ path: "run.sh", content: "#!/bin/sh\n" }], edits: chmod(true) });
  expect(modeOf(project, "run.sh")).toBe(0o755);
  const { fields } = await chat.ok("edit_pack", { edits: chmod(false) });
  expect(modeOf(project, "run.sh")).toBe(0o644);
  await chat.ok("rollback", { step: fields.step_id });
  expect(modeOf(project, "run.sh")).toBe(0o755);
});
