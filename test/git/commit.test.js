import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { approvingServer, hook, indexOf, shell } from "./projects.js";

const { world, server, armed, asked } = await approvingServer();
const committed = (project) => project.git("show", "--no-renames", "--name-status", "--format=").split("\n");

test("it commits every change, with the message as typed, after showing the owner the diff", async () => {
  const { project, chat } = await armed({ "a.txt": "1\n", gone: "", "was-file": "", "was-folder/x": "" });
  shell(world, project, "rm -r gone was-*; mkdir was-file; ln -s a.txt was-folder");
  project.write({ "a.txt": "2\n", "was-file/y": "", "-n [é]*": "new text\n" });
  const message = "--amend $(id) `x`\n\n# Not a comment";
  const { body } = await chat.ok("git_commit", { message });
  expect(body).toContain(`Committed ${project.git("rev-parse", "--short", "HEAD")} on main: -n [é]*, a.txt, gone`);
  expect(asked.at(-1)).toMatch(/\+new text.*-1\n│ \+2/s);
  expect(project.git("log", "-1", "--format=%B")).toBe(message);
  expect(project.git("status", "--porcelain")).toBe("");
});

test("files picks files and folders, and the rest stays unstaged", async () => {
  const { project, chat } = await armed({});
  project.write({ "[ab]": "", a: "not chosen\n", "src/x": "", "src2/x": "" });
  expect((await chat.call("git_commit", { message: "m", files: ["b"] })).body).toContain("b does not exist");
  await chat.ok("git_commit", { message: "First", files: ["[ab]", "src"] });
  expect(asked.at(-1)).toContain("on main: 2 files changed");
  expect(committed(project)).toEqual(["A\t[ab]", "A\tsrc/x"]);
  expect(project.git("status", "--porcelain")).toBe("?? a\n?? src2/");
});

test("an untracked .env that is not ignored is left out, and the reply says so", async () => {
  const { project, chat } = await armed({ "a.txt": "" });
  project.write({ ".env": "A=1\n", ".codex-bridge/PLAN.md": "plan" });
  expect((await chat.call("git_commit", { message: "m" })).body).toContain("nothing to commit besides .env");
  project.write({ "a.txt": "2" });
  expect((await chat.ok("git_commit", { message: "m" })).body).toMatch(/Left out, as private.*: \.env$/);
  expect(committed(project)).toEqual(["M\ta.txt"]);
  expect((await chat.call("git_commit", { message: "m", files: [".env"] })).error).toBe("private_file");
});

test.for([
  ["staged work", "echo 2 >a; git add a", "take along: a."],
  [
    "a merge",
    "git switch -qc b; git commit -q --allow-empty -m b; git switch -q main; git merge --no-ff --no-commit b",
    "A merge",
  ],
  ["a rebase", "git commit -q --allow-empty -m b; git rebase --exec false HEAD~1 || true", "A rebase"],
])("it refuses while the user has %s", async ([, script, cause]) => {
  const { project, chat } = await armed({ a: "1" });
  shell(world, project, `${script}; echo new >b`);
  const before = indexOf(project);
  const { error, body } = await chat.call("git_commit", { message: "m", files: ["b"] });
  expect([error, body]).toEqual(["staged_work", expect.stringContaining(cause)]);
  expect(indexOf(project)).toBe(before);
});

test("a hook in the work tree needs approval to edit, and the commit's approval names it", async () => {
  const project = world.project("hooked", { "a.txt": "" });
  hook(project, "scripts/checks/pre-commit", "touch first");
  project.git("config", "core.hooksPath", "scripts/checks");
  project.git("config", "filter.tidy.clean", "cat");
  const chat = await server.arm(project);
  asked.length = 0;
  await chat.ok("edit_file", { path: "scripts/checks/pre-commit", search: "first", replace: "second" });
  await chat.ok("git_commit", { message: "m" });
  expect(asked).toEqual([
    expect.stringContaining("Write scripts/checks/pre-commit"),
    expect.stringContaining("outside the sandbox: the hook scripts/checks/pre-commit, the filter tidy"),
  ]);
  expect(existsSync(project.path("second"))).toBe(true);
});

test("the commit goes through the owner's filters and line-ending rules", async () => {
  const { project, chat } = await armed({ ".gitattributes": "*.txt text filter=upper\n" });
  project.git("config", "filter.upper.clean", "tr a-z A-Z");
  project.write({ "a.txt": "one\r\ntwo\r\n" });
  await chat.ok("git_commit", { message: "m" });
  expect(project.git("show", "HEAD:a.txt")).toBe("ONE\nTWO");
});

test("a failing hook's verdict is shown, and the index is left as it was", async () => {
  const { project, chat } = await armed({ "a.txt": "1\n", "other.txt": "1\n", gone: "" });
  hook(project, ".git/hooks/pre-commit", "git add other.txt; seq 5000; echo 'lint: 3 errors'; exit 1");
  shell(world, project, "echo 2 >a.txt; echo 2 >other.txt; echo 1 >meant; echo 1 >new; rm gone; git add -N meant");
  const before = indexOf(project);
  const { error, body } = await chat.call("git_commit", { message: "m", files: ["a.txt", "meant", "new", "gone"] });
  expect([error, body]).toEqual(["git_failed", expect.stringContaining("5000\nlint: 3 errors")]);
  expect(indexOf(project)).toBe(before);
  expect(project.git("log", "--format=%s")).toBe("Start");
});

test.skipIf(!existsSync("/dev/full"))("a full disk is named, and a first commit then leaves no index", async () => {
  const { project, chat } = await armed({});
  project.write({ a: "1" });
  hook(project, ".git/hooks/pre-commit", "git --version >/dev/full");
  const before = readdirSync(project.path(".git"));
  expect((await chat.call("git_commit", { message: "m" })).body).toContain("The disk is full");
  expect(readdirSync(project.path(".git"))).toEqual(before);
});

test("what a killed commit left staged is not taken for the user's work, unless the user has added to it", async () => {
  const { project, chat } = await armed({ a: "1", gone: "1", own: "1" });
  shell(world, project, "echo 2 >a; echo 2 >b; echo 2 >own; rm gone");
  const victim = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
  hook(project, ".git/hooks/pre-commit", `rm $0; kill -KILL ${victim.pid}; exit 1`);
  const killed = victim.session(chat.token).call("git_commit", { message: "m", files: ["a", "b", "gone"] });
  await expect(killed).rejects.toThrow("closed");
  expect(project.git("status", "--porcelain")).toBe("M  a\nA  b\nD  gone\n M own");

  const commit = () => chat.call("git_commit", { message: "m", files: ["a", "gone"] });
  for (const [change, back] of [
    ["git add own", "git reset -q own"],
    ["echo 3 >b", "echo 2 >b"],
  ]) {
    shell(world, project, change);
    expect((await commit()).error).toBe("staged_work");
    shell(world, project, back);
  }
  expect((await commit()).body).toContain("on main: a, gone");
  expect(committed(project)).toEqual(["M\ta", "D\tgone"]);
  expect(project.git("status", "--porcelain")).toBe(" M own\n?? b");
  expect(readdirSync(project.path(".git")).join()).not.toContain("TRESTLE");
});

test("an approval does not carry over to other content", async () => {
  const project = world.project("changing", { "a.txt": "1\n" });
  const chat = await (await world.stdio()).arm(project);
  const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
  for (const [tool, args] of [
    ["git_commit", { message: "m" }],
    ["rollback", { id }],
  ]) {
    project.write({ "a.txt": `shown for ${tool}\n` });
    const { approval_id } = (await chat.call(tool, args)).fields;
    await world.approve(approval_id);
    project.write({ "a.txt": "swapped in\n" });
    const again = await chat.call("resume_call", { approval_id });
    expect(again.fields.status).toBe("approval_required");
    expect(again.fields.approval_id).not.toBe(approval_id);
  }
  expect([project.git("log", "--format=%s"), project.read("a.txt")]).toEqual(["Start", "swapped in\n"]);
});

test("a new configuration file with a secret is committed only by name", async () => {
  const project = world.project("secret-settings", { a: "1" });
  project.write({ a: "2", "terraform.tfvars": 'db_password = "Zq8vK2mXw9Lp"\n' });
  const chat = await server.arm(project);
  expect((await chat.ok("git_commit", { message: "All" })).body).toMatch(/main: a\nLeft out.*: terraform\.tfvars$/);
  await chat.ok("git_commit", { message: "Named", files: ["terraform.tfvars"] });
  expect(committed(project)).toEqual(["A\tterraform.tfvars"]);
});

test("files in a nested repository go to it, and the outer one leaves it out", async () => {
  const project = world.project("nesting", { a: "1" });
  const inner = world.project("nesting/inner", { b: "1" });
  project.write({ a: "2", "inner/b": "2" });
  const chat = await server.arm(project);
  expect((await chat.ok("git_commit", { message: "Outer" })).body).toMatch(/main: a\nLeft out.*: inner\/$/);
  await chat.ok("git_commit", { message: "Inner", files: ["inner/b"] });
  expect([committed(project), committed(inner)]).toEqual([["M\ta"], ["M\tb"]]);
});

test("in a subfolder of a repository, nothing outside is shown, saved, staged or restored", async () => {
  const whole = world.project("mono", { "app/a.txt": "1\n", "lib/b.txt": "1\n" });
  shell(world, whole, "echo 2 >lib/b.txt; git commit -qam 'Outside'; echo 3 >lib/b.txt; echo 1 >lib/new");
  const chat = await server.arm({ root: whole.path("app") });
  const saved = await chat.ok("checkpoint");
  expect(saved.body).toBe("Saved 1 file.");
  shell(world, whole, "echo 2 >app/a.txt; echo 4 >lib/b.txt; git add app lib/b.txt");
  expect((await chat.ok("git_status")).body).toBe("Branch main: 1 change\nM  a.txt");
  expect((await chat.ok("git_log")).body).not.toContain("Outside");
  for (const since of [undefined, "start", "HEAD~1"]) {
    expect((await chat.ok("git_diff", { since, stat: true })).body).toBe("1 file changed, +1 -1.\nM a.txt +1 -1");
  }

  await chat.ok("rollback", { id: saved.fields.checkpoint_id });
  expect([whole.git("status", "--porcelain"), whole.read("lib/b.txt")]).toEqual(["M  lib/b.txt\n?? lib/new", "4\n"]);
  whole.write({ "app/a.txt": "5\n" });
  expect((await chat.call("git_commit", { message: "m" })).body).toContain("files outside the project");
  whole.git("reset");
  await chat.ok("git_commit", { message: "m" });
  expect(committed(whole)).toEqual(["M\tapp/a.txt"]);
});
