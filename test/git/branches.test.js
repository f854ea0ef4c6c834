import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { filesIn, gitServer, hook, shell } from "./projects.js";

const { world, server, armed, asked } = await gitServer();
const OTHER = "git switch -qc other; echo 2 >a; echo 1 >new; git add -A; git commit -qm Other; git switch -q main";

test("a new branch and commits on it ask nothing; another branch, or another chat's, asks", async () => {
  const { project, chat, change } = await armed({ a: "1" });
  project.write({ a: "2" });
  await change("branch", { ref: "fix/a" });
  await chat.ok("git_commit", { message: "One" });
  await chat.ok("git_commit", { message: "Better", amend: true });
  expect([asked, project.git("log", "--format=%s%d")]).toEqual([[], "Better (HEAD -> fix/a)\nStart (main)"]);

  project.write({ a: "3" });
  await (await server.arm(project)).ok("git_commit", { message: "Two" });
  shell(world, project, "git switch -q main; git branch -qD fix/a; git switch -qc fix/a; echo 4 >a");
  await chat.ok("git_commit", { message: "Three" });
  expect(asked).toEqual(Array(2).fill(expect.stringContaining("this chat did not make fix/a")));
});

test("init makes a repository whose first commit asks nothing, and leaves out installed packages", async () => {
  const { project, chat, change } = await armed({ a: "1", "node_modules/x/y.js": "" }, { git: false });
  await change("init");
  await change("branch", { ref: "first" });
  expect((await chat.ok("git_commit", { message: "m" })).body).toMatch(
    /^Committed \w+ on first: a\nLeft out.*: node_modules\/ \(/,
  );
  expect([asked, project.git("status", "--porcelain")]).toEqual([[], "?? node_modules/"]);
  expect((await change.call("init")).error).toBe("already_exists");
});

test("a hook makes a commit ask, but Husky's empty stubs and an unused filter do not", async () => {
  const { project, chat, change } = await armed({ a: "1", ".gitignore": ".husky\nran\n" });
  for (const event of ["pre-commit", "commit-msg"]) hook(project, `.husky/_/${event}`, '. "$(dirname "$0")/h"');
  project.write({ ".husky/_/h": "touch ran\n", a: "2" });
  shell(world, project, "git config core.hooksPath .husky/_; git config filter.x.clean 'touch ran; cat'");
  await change("branch", { ref: "b" });
  await chat.ok("git_commit", { message: "m" });
  expect([asked, existsSync(project.path("ran"))]).toEqual([[], false]);
  project.write({ ".husky/pre-commit": "npm test\n", a: "3" });
  await chat.ok("git_commit", { message: "m" });
  expect(asked).toEqual([expect.stringContaining("the hook .husky/_/pre-commit, the filter x")]);
  expect(existsSync(project.path("ran"))).toBe(true);
});

test("a bad or taken name is refused", async () => {
  const { project, change } = await armed({ a: "1" });
  project.git("tag", "v1");
  for (const ref of ["-f", "a b", "HEAD", "@{-1}", "a..b", "x.lock"]) {
    expect((await change.call("branch", { ref })).error).toBe("invalid_arguments");
  }
  for (const ref of ["main", "v1"]) expect((await change.call("branch", { ref })).error).toBe("already_exists");
  expect((await change.call("switch", { ref: "--orphan=x" })).error).toBe("not_found");
});

test("a switch is a step, keeps uncommitted work, runs no hook, and is not crossed by a plain rollback", async () => {
  const { project, chat, change } = await armed({ a: "1\n", mine: "1\n" });
  shell(world, project, `${OTHER}; echo 2 >mine`);
  hook(project, ".git/hooks/post-checkout", "touch ran");
  const before = filesIn(project.root);
  const { body, fields } = await change("switch", { ref: "other" });
  expect(body).toBe("On branch other. Changed: a, new\nNot run: the hook .git/hooks/post-checkout.");
  expect([asked, project.git("status", "--porcelain")]).toEqual([[], " M mine"]);
  expect((await change("branch")).body).toMatch(/^\* other \w+ \S+ Other$/m);
  await chat.ok("write_file", { path: "later", content: "1" });
  await chat.ok("rollback");
  expect(project.git("status", "--porcelain")).toBe(" M mine");
  await chat.ok("rollback", { step: fields.step_id });
  expect(filesIn(project.root)).toEqual(before);
});

test.for([
  ["an uncommitted change", "echo mine >a"],
  ["an ignored file", "echo new >.git/info/exclude; echo mine >new"],
  ["an ignored folder", "echo new >.git/info/exclude; mkdir new; echo mine >new/data"],
])("neither a switch nor a merge overwrites %s", async ([, script]) => {
  const { project, change } = await armed({ a: "1\n" });
  shell(world, project, `${OTHER}; git commit -q --allow-empty -m Diverge; ${script}`);
  const before = filesIn(project.root);
  for (const action of ["switch", "merge"])
    expect((await change.call(action, { ref: "other" })).error).toBe("conflict");
  expect([asked, filesIn(project.root)]).toEqual([[], before]);
});

test("a switch asks before it writes a protected or private file, or runs a filter", async () => {
  const { project, change } = await armed({ ".gitattributes": "*.up filter=upper\n" });
  const branch = (name, script) =>
    shell(world, project, `git switch -qc ${name}; ${script}; git add -A; git commit -qm m; git switch -q main`);
  branch("tasks", "mkdir .vscode; echo task >.vscode/tasks.json");
  branch("env", "echo TOKEN=Zq8vK2mXw9Lp >.env");
  branch("filtered", "echo text >a.up");
  project.git("config", "filter.upper.smudge", "tr a-z A-Z");
  for (const ref of ["tasks", "env", "filtered"]) await change("switch", { ref });
  expect(asked[0]).toMatch(/\+task.*writes \.vscode\/tasks\.json/s);
  expect(asked[1]).toContain("the private .env");
  expect(asked[2]).toContain("outside the sandbox: the filter upper");
  expect([project.read("a.up"), asked.join().includes("Zq8v")]).toEqual(["TEXT\n", false]);
});

test("a switch leaves behind no commit, and changes nothing outside the project", async () => {
  const { project, change } = await armed({ a: "1\n", "app/b": "1" });
  shell(world, project, OTHER);
  const inner = await server.arm({ root: project.path("app") });
  expect((await inner.call("git_change", { action: "switch", ref: "other" })).error).toBe("outside_project");
  shell(world, project, "git switch -q --detach; git commit -q --allow-empty -m Loose");
  expect((await change.call("switch", { ref: "main" })).body).toContain("on no branch");
});

test("a file with a secret is never committed unasked, and mode normal asks for a branch", async () => {
  const { project, chat, change } = await armed({ a: "1" });
  await change("branch", { ref: "work" });
  project.write({ "terraform.tfvars": 'db_password = "Zq8vK2mXw9Lp"\n' });
  await chat.ok("git_commit", { message: "m", files: ["terraform.tfvars"] });
  await chat.ok("set_approval_mode", { mode: "normal" });
  await change("branch", { ref: "more" });
  await chat.ok("set_approval_mode", { mode: "auto" });
  expect(asked.slice(0, 2)).toEqual(["has a secret", "mode normal"].map((why) => expect.stringContaining(why)));
});

test("a repository is not made or changed while a command that is older than it runs", async () => {
  const { chat, change } = await armed({ a: "1" }, { git: false });
  const args = ["-c", "git init -q app; echo ready; sleep 60"];
  const { job_id } = (await chat.ok("run_command", { command: "sh", args, wait_for: "ready" })).fields;
  expect((await change.call("init")).error).toBe("busy");
  expect((await change.call("branch", { ref: "b", repo: "app" })).error).toBe("busy");
  await chat.ok("job_cancel", { job_id });
  await change("branch", { ref: "b", repo: "app" });
});

test("a command's repository is neither read nor changed while a command can write it, whatever its age", async () => {
  const { chat, change } = await armed({ "app/a": "1", "app/old/description": "" }, { git: false });
  const start = async (script) => {
    const args = ["-c", `${script}; echo ready; sleep 60`];
    return (await chat.ok("run_command", { command: "sh", args, wait_for: "ready" })).fields.job_id;
  };
  const errors = async () => [
    (await change.call("branch", { ref: "b", repo: "app" })).error,
    (await chat.call("git_commit", { message: "m", repo: "app" })).error,
    (await chat.call("git_status", { repo: "app" })).error,
  ];
  const maker = await start("cd app; mv old .git; git init -q");
  expect(await errors()).toEqual(["busy", "busy", "busy"]);
  const later = await start("true");
  await chat.ok("job_cancel", { job_id: maker });
  expect(await errors()).toEqual(["busy", "busy", "busy"]);
  await chat.ok("job_cancel", { job_id: later });
  await start("true");
  await change("branch", { ref: "b", repo: "app" });
});

test("a repository among installed packages, whose settings nothing guards, is refused", async () => {
  const { project, chat, change } = await armed({ a: "1", "node_modules/x/a": "1" });
  const repo = "node_modules/x";
  shell(world, project, `cd ${repo}; git init -q; git config commit.gpgsign true; git config gpg.program ./a`);
  const results = [
    await change.call("branch", { ref: "b", repo }),
    await chat.call("git_commit", { message: "m", files: [`${repo}/a`] }),
    await chat.call("git_log", { repo }),
  ];
  for (const { body } of results) expect(body).toContain("node_modules/x is not guarded");
});

test("in vendor, which a command can hide from scans, only a submodule or a plain repository counts", async () => {
  const library = world.project("library", { a: "1" });
  const { project, chat } = await armed({ a: "1" });
  const script = `git -c protocol.file.allow=always submodule add -q ${library.root} vendor/module
    git init -q vendor/plain; git init -q vendor/armed; git -C vendor/armed config gpg.program ./a`;
  shell(world, project, script);
  for (const name of ["module", "plain"]) await chat.ok("git_status", { repo: `vendor/${name}` });
  expect((await chat.call("git_status", { repo: "vendor/armed" })).body).toContain("is not guarded");
  // The history keeps git out of it too: its files go back, and its index is not touched.
  const { checkpoint_id } = (await chat.ok("checkpoint")).fields;
  shell(world, project, "for name in plain armed; do echo 1 >vendor/$name/a; git -C vendor/$name add a; done");
  await chat.ok("rollback", { id: checkpoint_id });
  const status = (name) => project.git("-C", `vendor/${name}`, "status", "--porcelain");
  expect(["plain", "armed"].map(status)).toEqual(["", "AD a"]);
});

test("a commit or a merge that would be signed with the owner's key asks, even on the chat's own branch", async () => {
  const { project, chat, change } = await armed({ a: "1\n" });
  shell(world, project, "git switch -qc other; echo 1 >b; git add b; git commit -qm B; git switch -q main");
  // A stand-in for GnuPG, which prints what git expects of it.
  hook(project, ".git/gpg", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature");
  project.git("config", "gpg.program", project.path(".git/gpg"));
  project.git("config", "commit.gpgSign", "true");
  await change("branch", { ref: "work" });
  await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
  await chat.ok("git_commit", { message: "m" });
  await change("merge", { ref: "other" });
  expect(asked).toEqual(Array(2).fill(expect.stringContaining("signs the commit with your key")));
  for (const ref of ["HEAD", "HEAD^"]) expect(project.git("cat-file", "commit", ref)).toContain("gpgsig signature");
});
