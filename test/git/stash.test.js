import { expect, test } from "vitest";
import { filesIn, gitServer, indexOf, shell } from "./projects.js";

const { world, armed, asked } = await gitServer();

test("stash and unstash bring back every file and the index, and leave private files alone", async () => {
  const { project, change } = await armed({ a: "1\n", gone: "1", old: "1\n2\n", "[x]": "1", kept: "k" });
  const script = "echo 2 >a; git add a; echo 3 >a; rm gone; git mv old moved; mkdir d; echo 1 >d/new; ln -s a link";
  shell(world, project, `${script}; chmod +x '[x]'; echo A=1 >.env`);
  const before = [filesIn(project.root), indexOf(project)];
  expect((await change("stash")).body).toMatch(/Left alone.*: \.env$/);
  expect(project.git("status", "--porcelain")).toBe("?? .env");
  expect((await change("branch")).body).toMatch(/stash@\{0\} WIP on main: \w+ Start/);
  await change("unstash");
  expect([filesIn(project.root), indexOf(project)]).toEqual(before);
  expect([asked.length, project.git("stash", "list")]).toEqual([1, ""]);
});

test.each(["stash", "restore"])(
  "%s asks before it takes away the owner's work, and not for the chat's own",
  async (action) => {
    const { project, chat, change } = await armed({ a: "1\n", b: "1\n", c: "1\n" });
    const edit = (path) => chat.ok("edit_file", { path, search: "1", replace: "2" });
    await edit("a");
    await change(action, { files: ["a"] });
    expect(asked).toEqual([]);
    // The owner saves one file before the chat edits it, and another afterwards.
    project.write({ b: "1\nmine\n" });
    for (const path of ["a", "b", "c"]) await edit(path);
    project.write({ c: "2\nmine\n" });
    await change(action, { files: ["."] });
    expect(asked).toEqual([expect.stringMatching(/-mine.*may not be this chat's: b, c\b/s)]);
  },
);

test("a stash neither follows a folder that has become a link, nor drops what was saved meanwhile", async () => {
  const { project, change } = await armed({ ".gitattributes": "last filter=meanwhile\n", last: "1", saved: "1" });
  const outside = world.project("outside", { notes: "theirs" }, { git: false });
  // The filter stands for a command and an editor. It acts once git has read the other files.
  const meanwhile = `test -L docs || { mv docs moved; ln -s ${outside.root} docs; echo 3 >saved; }`;
  project.git("config", "filter.meanwhile.clean", `case $GIT_INDEX_FILE in *STASH) ${meanwhile};; esac; cat`);
  project.write({ "docs/notes": "new", last: "22", saved: "2" });
  expect((await change("stash")).body).toMatch(/left as it is: (?:docs\/notes, saved|saved, docs\/notes)/);
  expect([outside.read("notes"), project.read("saved"), project.read("last")]).toEqual(["theirs", "3\n", "1"]);
});

test("git itself can pop a stash of some files", async () => {
  const { project, change } = await armed({ a: "1", b: "1" });
  project.write({ a: "2", b: "2", c: "1" });
  await change("stash", { files: ["a", "c"] });
  expect(project.git("status", "--porcelain")).toBe(" M b");
  project.git("stash", "pop");
  expect(project.git("status", "--porcelain")).toBe(" M a\n M b\n?? c");
});

test("the owner's stash is applied and kept, so a rollback of the unstash loses nothing", async () => {
  const { project, chat, change } = await armed({ a: "1\n" });
  shell(world, project, "echo 2 >a; git stash -q");
  expect((await change("unstash")).body).toContain("The stash is kept");
  expect(project.read("a")).toBe("2\n");
  await chat.ok("rollback");
  expect([project.read("a"), project.git("show", "stash@{0}:a")]).toEqual(["1\n", "2"]);
});

test("an unstash with conflicts shows them, keeps the stash, and blocks no commit", async () => {
  const { project, chat, change } = await armed({ a: "1\n", b: "1\n" });
  shell(world, project, "echo 2 >a; echo 2 >b; git stash -q; echo 3 >a; git commit -qam Later");
  expect((await change("unstash")).body).toMatch(/stash is kept.*== a\n1\t<{7}/s);
  project.write({ a: "4\n" });
  expect((await chat.ok("git_commit", { message: "m" })).body).toMatch(/: a, b$/);
  expect(project.git("stash", "list")).toContain("stash@{0}");
});

test("restore is a step, and keeps what is staged, new or private", async () => {
  const { project, chat, change } = await armed({ a: "1\n", staged: "1\n", gone: "1", ".env": "A=1\n" });
  const script = "echo 2 >a; echo 2 >staged; git add staged; echo 3 >staged; rm gone; echo 1 >meant; git add -N meant";
  shell(world, project, `${script}; echo A=2 >.env`);
  const before = filesIn(project.root);
  const { body, fields } = await change("restore", { files: ["."] });
  expect(body).toMatch(/^Restored: a, gone, staged\nLeft alone.*\.env$/);
  expect(["a", "staged", "meant", ".env"].map((name) => project.read(name))).toEqual(["1\n", "2\n", "1\n", "A=2\n"]);
  await chat.ok("rollback", { step: fields.step_id });
  expect(filesIn(project.root)).toEqual(before);
});

test("restore refuses to replace what the history does not save, and asks for a protected file", async () => {
  const { project, change } = await armed({ "dist/app.js": "1", ".mcp.json": "old\n" });
  shell(world, project, "git rm -rq --cached dist; echo dist >.gitignore; echo new >.mcp.json; git add -A");
  shell(world, project, "git commit -qm Ignore; echo mine >dist/app.js");
  expect((await change.call("restore", { files: ["dist"], ref: "HEAD~" })).body).toContain("cannot save dist/app.js");
  await change("restore", { files: [".mcp.json"], ref: "HEAD~" });
  expect(asked).toEqual([expect.stringMatching(/-new\n│ \+old/)]);
});
