import { existsSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { approvingServer, filesIn, indexOf, servicesOf, shell } from "../git/projects.js";

const { world, armed } = await approvingServer();
const { projects, checkpoints, rollbacks } = servicesOf(world);

const saved = async (chat) => ({ id: (await chat.ok("checkpoint")).fields.checkpoint_id });
let made = 0;
const newProject = (files) => world.project(`exact-${++made}`, files);

/** Takes a checkpoint, runs `script`, and expects a rollback to undo it and a second one to redo it. */
async function expectExact(project, script, state = () => filesIn(project.root)) {
  const opened = await projects.open(project.root);
  const before = state();
  const { id } = await checkpoints.take(opened, "Before the script");
  shell(world, project, script);
  const after = state();
  expect(after).not.toEqual(before);
  await rollbacks.apply(opened, { id });
  expect(state()).toEqual(before);
  await rollbacks.apply(opened, {});
  expect(state()).toEqual(after);
  return id;
}

describe("a rollback, and the rollback of that, are exact", () => {
  test.for([
    ["autocrlf", "git config core.autocrlf true", ""],
    ["eol attributes", "true", "* text eol=crlf"],
    ["ident", "true", "* ident"],
    ["an encoding", "true", "*.txt working-tree-encoding=UTF-16LE"],
    [
      "a filter that stores pointers",
      "git config filter.big.clean cksum; git config filter.big.required true",
      "* filter=big",
    ],
    ["modes and links switched off", "git config core.fileMode false; git config core.symlinks false", ""],
    [
      "files that git is told not to look at",
      "git update-index --assume-unchanged a.txt; git update-index --skip-worktree b.txt",
      "",
    ],
  ])("with %s", async ([, setup, attributes]) => {
    const project = newProject({ "a.txt": "", "b.txt": "" });
    const bytes = Buffer.from("mixed\r\nends\n$Id: kept $\n\xe9\r", "latin1");
    project.write({ "a.txt": bytes, "b.txt": "lf\n", ".gitattributes": attributes });
    shell(world, project, `${setup}; chmod 755 a.txt; ln -s a.txt link`);
    await expectExact(project, "printf 'crlf\\r\\n' >b.txt; rm a.txt link");
  });

  test.for([
    ["permissions alone", "chmod 600 a; chmod 644 secret.sh; chmod 750 folder/b"],
    ["a deleted file with unusual permissions", "rm secret.sh"],
    ["content of the same size and date", "cp -p a old; echo z >a; touch -r old a; rm old"],
    ["links", "ln -sfn nowhere link; rm a; ln -s folder a"],
    ["a file that became a folder, and the reverse", "rm -r a folder; mkdir -p a/b; echo 1 >a/b/c; echo 2 >folder"],
    ["a folder that became a link", "mv folder moved; ln -s moved folder"],
    ["a file that became a folder of ignored files", "rm a; mkdir a; echo 1 >a/x.log; ln -s ../folder a/y.log"],
    ["a folder that became an ignored file", "rm -r folder; echo folder >>.gitignore; echo 1 >folder"],
    ["a saved file that became ignored", "echo a >>.gitignore; git rm -q --cached a; echo changed >a"],
    ["a tracked file that the rules ignore", "rm tracked.log"],
    ["a new file beside ignored ones", "echo 1 >logs/README"],
    ["odd names", "for name in -rf ':(x)' 'é 名' 'a\nb' '\"q\"' '*'; do echo 1 >\"./$name\"; done"],
  ])("after a change of %s", async ([, script]) => {
    const project = newProject({ a: "a\n", "folder/b": "b\n", ".gitignore": "*.log\n" });
    project.write({ "secret.sh": "", "tracked.log": "", "logs/old.log": "" });
    shell(world, project, "chmod 700 secret.sh; ln -s a link; git add -f tracked.log");
    await expectExact(project, script);
  });

  test.for([
    ["a repository with no commit", "git init -q"],
    ["a folder that is no repository", "true"],
    ["a repository whose index is damaged", "git init -q; echo junk >.git/index"],
    ["a copy of a submodule, whose .git points nowhere", "echo 'gitdir: ../nowhere' >.git"],
  ])("in %s", async ([, setup]) => {
    const { project, chat } = await armed({ a: "1\n", b: "1\n" }, { git: false });
    shell(world, project, setup);
    const since = await expectExact(project, "echo 2 >a; rm b; echo 3 >c");
    const { body } = await chat.ok("git_diff", { since, stat: true });
    expect(body).toBe("3 files changed, +2 -2.\nM a +1 -1\nD b +0 -1\nA c +1 -0");
  });

  test("in nested repositories and submodules, each under its own ignore rules, with their indexes", async () => {
    const library = world.project("library", { f: "1\n" });
    const project = world.project("nesting", { ".gitignore": "/ignored/\n*.tmp\n" });
    for (const place of ["ignored/own", "untracked"]) world.project(`nesting/${place}`, { f: "1\n" });
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "deep/in/here/module");
    const places = ["ignored/own", "untracked", "deep/in/here/module"];
    const script = places.map((place) => `(cd ${place}; echo 2 >f; echo 1 >new.tmp; git add f)`).join("\n");
    const state = () => [filesIn(project.root), ...places.map((place) => indexOf(project, place))];
    await expectExact(project, script, state);
  });
});

describe("without a commit or a repository, git_diff", () => {
  test("shows the first files of a new repository", async () => {
    const { project, chat } = await armed({});
    shell(world, project, "echo 1 >a; echo 1 >b; git add a");
    expect((await chat.ok("git_diff", { stat: true })).body).toBe("2 files changed, +2 -0.\nA a +1 -0\nA b +1 -0");
  });

  test("shows what the session changed in a plain folder", async () => {
    const { chat } = await armed({ a: "1\n" }, { git: false });
    await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
    expect((await chat.ok("git_diff")).body).toMatch(/^The project is no repository.*-1\n\+2$/s);
  });
});

describe("the index", () => {
  test.for([
    ["partly staged work", "echo 2 >a; git add a; echo 3 >a; git rm -q b", "git reset -q --hard"],
    ["an intent to add", "echo 1 >new; git add -N new", "git add new"],
    ["an empty file that was only meant to be added", "touch new; git add -N new", "git add new"],
    [
      "flags",
      "git update-index --skip-worktree a; git update-index --assume-unchanged b",
      "rm .git/index; git reset -q",
    ],
    ["an intent to add a file since deleted", "touch new; chmod +x new; git add -N new; rm new", "git reset -q"],
    ["nothing staged", "true", "git mv a c"],
  ])("comes back with %s", async ([, setup, script]) => {
    const project = newProject({ a: "1\n", b: "1\n" });
    shell(world, project, setup);
    await expectExact(project, script, () => [filesIn(project.root), indexOf(project)]);
  });

  test("after a rollback to before a commit, HEAD stays and a new commit works", async () => {
    const { project, chat } = await armed({ a: "1\n" });
    const start = await saved(chat);
    await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
    await chat.ok("git_commit", { message: "Second" });
    expect((await chat.ok("rollback", start)).body).toContain("The git index is left alone, because HEAD has moved");
    expect(project.git("status", "--porcelain")).toBe(" M a");
    await chat.ok("git_commit", { message: "Third" });
    expect([project.git("log", "--format=%s"), project.git("show", "HEAD:a")]).toEqual(["Third\nSecond\nStart", "1"]);
  });

  test.for([
    ["a merge has begun", "true", "git merge --no-commit --no-ff other", "a merge, rebase or the like has begun"],
    [
      "git has dropped what was staged",
      "echo 2 >a; git add a",
      "echo 3 >a; git add a; git prune --expire=now",
      "git has since dropped",
    ],
  ])("is left alone when %s", async ([, setup, script, reason]) => {
    const { project, chat } = await armed({ a: "1\n" });
    shell(world, project, "git switch -qc other; echo 1 >b; git add b; git commit -qm b; git switch -q main");
    shell(world, project, setup);
    const before = filesIn(project.root);
    const start = await saved(chat);
    shell(world, project, script);
    const staged = project.git("ls-files", "--stage");
    expect((await chat.ok("rollback", start)).body).toContain(`The git index is left alone, because ${reason}`);
    expect([filesIn(project.root), project.git("ls-files", "--stage")]).toEqual([before, staged]);
  });

  test("while git holds its lock, the files come back, the reply says so, and a second try finishes", async () => {
    const { project, chat } = await armed({ a: "1\n" });
    const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
    shell(world, project, "echo 2 >a; git add a; touch .git/index.lock");
    expect((await chat.ok("rollback", { id })).body).toMatch(/index is not restored: .*index\.lock.*To undo this/s);
    shell(world, project, "rm .git/index.lock");
    await chat.ok("rollback", { id });
    expect(project.git("status", "--porcelain")).toBe("");
  });
});

describe("what a checkpoint does not hold", () => {
  test("rebuildable files are covered once an edit tool changes them, and not otherwise", async () => {
    const { project, chat } = await armed({ ".gitignore": "dist/\n" });
    project.write({ "dist/edited": "old\n", "dist/deleted": "old\n", "dist/built": "old\n" });
    shell(world, project, "chmod 600 dist/deleted");
    const before = filesIn(project.root);
    const start = await saved(chat);
    await chat.ok("edit_file", { path: "dist/edited", search: "old", replace: "new" });
    await chat.ok("write_file", { path: "dist/created", content: "new\n" });
    await chat.ok("edit_pack", { edits: [{ op: "delete", path: "dist/deleted" }] });
    project.write({ "dist/built": "rebuilt\n" });
    expect((await chat.ok("git_diff", { since: start.id })).body).toContain("3 files changed");
    await chat.ok("rollback", start);
    expect(filesIn(project.root)).toEqual({ ...before, "dist/built": expect.stringContaining("rebuilt") });
  });

  test("an ignored file that was made after the checkpoint and then edited is removed", async () => {
    const { project, chat } = await armed({ ".gitignore": "*.log\n" });
    const start = await saved(chat);
    project.write({ "x.log": "old\n" });
    await chat.ok("edit_file", { path: "x.log", search: "old", replace: "new" });
    expect((await chat.ok("rollback", start)).body).toContain("Removed (1): x.log");
  });

  test.for([
    ["a cache", "echo kept >.gitignore; touch kept/CACHEDIR.TAG", "rm .gitignore kept/CACHEDIR.TAG"],
    ["private", "echo kept >.trestleignore", "rm .trestleignore"],
    ["too large", "truncate -s 513M kept/file", "echo 1 >kept/file"],
  ])("a file that was %s at the checkpoint is not taken for a new one", async ([, setup, script]) => {
    const { project, chat } = await armed({ a: "" });
    shell(world, project, `mkdir kept; echo 1 >kept/file; ${setup}`);
    const start = await saved(chat);
    shell(world, project, `${script}; echo 1 >new`);
    const { body } = await chat.ok("rollback", start);
    expect(body).toContain("Removed (1): new\nLeft alone, as too large, rebuildable or otherwise not saved: kept/file");
    expect(project.read("kept/file")).toBe("1\n");
  });

  test.for([
    ["ignored", "echo kept >.gitignore"],
    ["excluded", "echo kept >.git/info/exclude"],
    ["ignoring itself", "echo '*' >kept/.gitignore"],
  ])("a file that is %s is saved like any other", async ([, setup]) => {
    const project = newProject({ a: "" });
    shell(world, project, `mkdir kept; echo 1 >kept/file; echo 1 >kept/other; ${setup}`);
    await expectExact(project, "echo 2 >kept/file; rm kept/other");
  });

  test("private files are neither restored nor removed", async () => {
    const { project, chat } = await armed({ ".env": "A=1\n", a: "1\n" });
    const start = await saved(chat);
    project.write({ ".env": "A=2\n", "new.pem": "key", a: "2\n" });
    await chat.ok("rollback", start);
    expect([".env", "new.pem", "a"].map((file) => project.read(file))).toEqual(["A=2\n", "key", "1\n"]);
  });

  test("files that cannot be saved are named, and stay", async () => {
    const { project, chat } = await armed({ a: "" });
    const start = await saved(chat);
    shell(world, project, "echo 1 >a; touch big \"$(printf 'caf\\351')\"");
    truncateSync(project.path("big"), 513 * 2 ** 20);
    expect((await chat.ok("rollback", start)).body).toContain(
      "Left alone, as too large, rebuildable or otherwise not saved: big, caf\uFFFD",
    );
    expect((await chat.ok("checkpoint")).body).toBe(
      "Saved 1 file. Too large or unreadable, so not saved: big, caf\uFFFD.",
    );
    expect(existsSync(project.path("big"))).toBe(true);
  });

  test.for([
    ["a/.env", "mkdir a; echo A=1 >a/.env"],
    ["a/.git", "git init -q a"],
    ["a", "mkfifo a"],
  ])("nothing is changed while %s is in the way", async ([obstacle, script]) => {
    const { project, chat } = await armed({ a: "1\n", b: "1\n" });
    const start = await saved(chat);
    shell(world, project, `rm a b; ${script}`);
    const before = filesIn(project.root);
    const { error, body } = await chat.call("rollback", start);
    expect([error, body.split(" is in the way")[0]]).toEqual(["conflict", obstacle]);
    expect(filesIn(project.root)).toEqual(before);
  });
});
