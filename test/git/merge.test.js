import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { filesIn, gitServer, hook, indexOf, shell } from "./projects.js";

const { world, armed, asked } = await gitServer();
const diverge = (project, theirs, ours) =>
  shell(
    world,
    project,
    `git switch -qc other; ${theirs}; git add -A; git commit -qm Theirs
    git switch -q main; ${ours}; git add -A; git commit -qm Ours`,
  );

test("conflicts are shown masked, resolved by edits, and committed as a merge", async () => {
  const { project, chat, change } = await armed({ "compose.yml": "a: 1\npassword: Zq8vK2mXw9Lp\n", gone: "1" });
  const set = (value) => `printf 'a: 1\\npassword: ${value}\\n' >compose.yml`;
  diverge(project, `${set("Theirs7vK2mXw9")}; echo 2 >gone; echo 1 >new`, `${set("Ours7vK2mXw9Lp")}; rm gone`);
  await change("branch", { ref: "work" });
  const { body } = await change("merge", { ref: "other" });
  expect(body).toMatch(/== compose\.yml\n2\t<{7} HEAD\n3\tpassword: .*\n4\t={7}\n.*\n6\t>{7} \w+\n== gone has no/);
  expect(body).not.toContain("vK2m");
  expect((await chat.call("git_commit")).body).toContain("Conflict markers remain in compose.yml");
  await change("restore", { files: ["compose.yml"], ref: "other" });
  await chat.ok("edit_pack", { edits: [{ op: "delete", path: "gone" }] });
  expect((await chat.ok("git_commit")).body).toMatch(/on work: compose\.yml, new$/);
  expect(project.git("log", "-1", "--format=%P %B")).toMatch(/^\w+ \w+ Merge other into work$/);
  expect([asked, project.git("status", "--porcelain")]).toEqual([[], ""]);
});

test("abort goes back, and a rollback of it returns the edits", async () => {
  const { project, chat, change } = await armed({ a: "1\n", mine: "1\n" });
  diverge(project, "echo 2 >a; echo 1 >new", "echo 3 >a");
  project.write({ mine: "2\n" });
  const before = [filesIn(project.root), indexOf(project)];
  await change("merge", { ref: "other" });
  expect(asked).toEqual([expect.stringMatching(/Theirs.*this chat did not make main/s)]);
  project.write({ a: "half resolved\n" });
  const { step_id } = (await change("abort")).fields;
  expect([filesIn(project.root), indexOf(project)]).toEqual(before);
  await chat.ok("rollback", { step: step_id });
  expect(project.read("a")).toBe("half resolved\n");
  shell(world, project, "git checkout -q .; git clean -qf; git merge other || true");
  expect((await change.call("abort")).error).toBe("staged_work");
});

test("a merge asks when a rename carries a change into a protected file", async () => {
  const { project, change } = await armed({ "notes.json": "1\n2\n3\n4\n" });
  diverge(project, "echo run >>notes.json", "mv notes.json .mcp.json");
  await change("branch", { ref: "work" });
  await change("merge", { ref: "other" });
  expect(asked).toEqual([expect.stringMatching(/\+run.*it writes \.mcp\.json/s)]);
});

test("a merge driver runs only once it is named, and a commit's hook only in git_commit", async () => {
  const { project, chat, change } = await armed({ a: "1\n", ".gitattributes": "a merge=mine\n" });
  diverge(project, "echo 2 >a", "echo 3 >a");
  project.git("config", "merge.mine.driver", "echo x >>.git/driver");
  hook(project, ".git/hooks/commit-msg", "touch .git/hook");
  await change("branch", { ref: "work" });
  expect((await change("merge", { ref: "other" })).body).toContain("none is made yet");
  expect([project.read(".git/driver"), existsSync(project.path(".git/hook"))]).toEqual(["x\n", false]);
  await chat.ok("git_commit");
  expect(asked).toEqual(["the merge driver mine", "hooks/commit-msg"].map((name) => expect.stringContaining(name)));
  expect(project.git("log", "-1", "--format=%P")).toMatch(/ /);
});

test("amend refuses a pushed commit, and asks for one that another branch has", async () => {
  const { project, chat, change } = await armed({ a: "1" });
  await change("branch", { ref: "work" });
  project.write({ b: "1" });
  expect((await chat.ok("git_commit", { amend: true })).body).toMatch(/in place of \w+: a, b$/);
  expect([asked, project.git("log", "--format=%s")]).toEqual([[expect.stringContaining("another branch")], "Start"]);
  project.git("update-ref", "refs/remotes/origin/work", "HEAD");
  expect((await chat.call("git_commit", { amend: true, message: "m" })).body).toContain("already on origin/work");
});

test("amend asks for a commit that the owner made on the chat's branch", async () => {
  const { project, chat, change } = await armed({ a: "1" });
  await change("branch", { ref: "work" });
  project.write({ a: "2" });
  await chat.ok("git_commit", { message: "The chat's" });
  project.git("commit", "--quiet", "--allow-empty", "--message", "The owner's");
  project.write({ a: "3" });
  await chat.ok("git_commit", { amend: true, message: "Replaced" });
  expect(asked).toEqual([expect.stringContaining("did not make the commit that it replaces")]);
});

test("a commit lists what a hook added, and not what it took out", async () => {
  const { project, chat } = await armed({ a: "1", b: "1" });
  hook(project, ".git/hooks/pre-commit", "echo 1 >made; git add made .env; git reset -q b");
  project.write({ a: "2", b: "2", ".env": "A=1" });
  const { body, fields } = await chat.ok("git_commit", { message: "m" });
  expect(body).toMatch(/main: \.env, a, made\nAdded by a hook: \.env, made\nWarning: \.env is private/);
  expect(fields.step_id).toMatch(/^step_/);
});
