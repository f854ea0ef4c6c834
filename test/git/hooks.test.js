import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { approvingServer, servicesOf, shell } from "./projects.js";

// Only a recent git runs hooks from its settings. CI runs this folder on both Debian's git and the current one.
const { world, armed, asked } = await approvingServer();
const { projects } = servicesOf(world);
const protectedIn = async (root, ...paths) => {
  const { files } = await projects.rescan(await projects.open(root));
  return paths.filter((path) => files.isProtected(path));
};

test("a hook folder that an included file names is protected, as is that file, before either exists", async () => {
  const project = world.project("included", {
    "shared.conf": "[core]\nhooksPath = tools/checks\n[include]\npath = later.conf\n",
  });
  const paths = ["shared.conf", "later.conf", "tools/checks/pre-push"];
  expect(await protectedIn(project.root, ...paths)).toEqual([]);
  project.git("config", "include.path", "../shared.conf");
  expect(await protectedIn(project.root, ...paths, "tools/build.sh")).toEqual(paths);
});

test("hooks are protected from a subfolder and from a worktree, with the scripts that they link to", async () => {
  const project = world.project("whole", { "web/lint.sh": "", "web/checks/README": "" });
  project.git("config", "core.hooksPath", "web/checks");
  symlinkSync("../lint.sh", project.path("web/checks/pre-commit"));
  project.git("worktree", "add", "--quiet", "../linked");
  expect(await protectedIn(project.path("web"), "checks/a", "lint.sh", "a.js")).toEqual(["checks/a", "lint.sh"]);
  expect(await protectedIn(join(world.root, "linked"), "web/checks/a", "web/a.js")).toEqual(["web/checks/a"]);
});

test("a hook folder from the user's own settings is protected, also in a project that is no repository", async () => {
  const [repository, plain] = [world.project("repository"), world.project("dotfiles", {}, { git: false })];
  repository.git("config", "--global", "core.hooksPath", "my-hooks");
  expect(await protectedIn(repository.root, "my-hooks/a")).toEqual(["my-hooks/a"]);
  repository.git("config", "--global", "core.hooksPath", plain.path("git"));
  expect(await protectedIn(plain.root, "git/pre-commit", "vimrc")).toEqual(["git/pre-commit"]);
  repository.git("config", "--global", "--unset", "core.hooksPath");
});

test("while git cannot read its settings, every file is protected; a .git that points nowhere changes nothing", async () => {
  const [broken, copied] = [world.project("broken", { "a.txt": "" }), world.project("copied", {}, { git: false })];
  broken.write({ ".git/config": "[core" });
  copied.write({ ".git": "gitdir: ../nowhere\n", "a.txt": "" });
  expect([await protectedIn(broken.root, "a.txt"), await protectedIn(copied.root, "a.txt")]).toEqual([["a.txt"], []]);
});

test("a hook in git's settings runs only in a commit, whose approval names it, and its script is protected", async () => {
  const { project, chat } = await armed({ "check.sh": "touch ran\n", "src/a.txt": "" });
  project.git("config", "hook.check.command", "sh check.sh src");
  for (const event of ["pre-commit", "post-index-change"]) project.git("config", "--add", "hook.check.event", event);
  expect(await protectedIn(project.root, "check.sh", "src/a.txt")).toEqual(["check.sh"]);
  project.write({ "src/a.txt": "2" });
  const { git } = servicesOf(world);
  await git.run(project.root, ["read-tree", "HEAD"]);
  await chat.ok("git_diff", {});
  expect(existsSync(project.path("ran"))).toBe(false);
  await chat.ok("git_commit", { message: "m" });
  expect(asked.at(-1)).toContain('the pre-commit and post-index-change hook "check" (sh check.sh src)');
  // Git runs such hooks from 2.54 on.
  const [major, minor] = project.git("--version").match(/\d+/g).map(Number);
  expect(existsSync(project.path("ran"))).toBe(major > 2 || minor >= 54);
});

test("no other tool sets off a hook in git's settings, even one that only another branch has", async () => {
  const { project, chat } = await armed({ a: "1\n", b: "1\n" });
  const mark = join(world.folder, "hook-ran");
  const events = ["post-index-change", "reference-transaction", "post-checkout", "post-merge"];
  const hook = (name) =>
    `[hook "${name}"]\ncommand = touch ${mark}; :\n${events.map((each) => `event = ${each}\n`).join("")}`;
  shell(world, project, "git branch other; echo 1 >meant; git add -N meant");
  project.write({ ".git/always": hook("always"), ".git/on-other": hook("other") });
  project.git("config", "include.path", "always");
  project.git("config", "includeIf.onbranch:other.path", "on-other");
  const { checkpoint_id } = (await chat.ok("checkpoint")).fields;
  project.git("rm", "--quiet", "--cached", "meant");
  rmSync(mark, { force: true });
  const calls = [
    ["edit_file", { path: "a", search: "1", replace: "2" }],
    ["git_diff", {}],
    ["run_command", { command: "git", args: ["diff"] }],
    ["git_change", { action: "stash", files: ["a"] }],
    ["git_change", { action: "switch", ref: "other" }],
    ["git_change", { action: "unstash" }],
    ["git_change", { action: "restore", files: ["a"] }],
    ["rollback", { id: checkpoint_id }],
  ];
  for (const [tool, args] of calls) {
    await chat.ok(tool, args);
    expect(existsSync(mark), `${tool} ${JSON.stringify(args)}`).toBe(false);
  }
});
