import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Home } from "../../src/base/home.ts";
import { Locks } from "../../src/base/locks.ts";
import { FilePolicy } from "../../src/policy/files.ts";
import { GitViews } from "../../src/sandbox/git-view.ts";
import { createWorld } from "../support/world.js";

const world = await createWorld();
afterAll(() => world.close());
const home = new Home(world.env.TRESTLE_HOME);
const calls = [];

async function runGit(cwd, args, { input, env, alsoFine } = {}) {
  calls.push({ args, input });
  try {
    return execFileSync("git", args, { cwd, input, env: { ...world.env, ...env }, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    if (alsoFine?.includes(error.status)) return error.stdout;
    throw error;
  }
}

const newViews = () => new GitViews(home, new Locks(home), runGit);
const views = newViews();

/** The views of a folder, each with git as a command would run it there, and every byte that it could get out. */
async function look(root, { repositories = [], origin, covered, through = views } = {}) {
  const files = new FilePolicy(root, { deny: [], allow: [], privatePlaces: [], protectedPlaces: [] });
  const sensitive = { repositories, private: [], protected: [], aliases: { private: [] } };
  return (await through.prepare({ root, files, sensitive, origin }, covered)).map((view) => {
    const env = { ...world.env, GIT_DIR: view.folder, GIT_WORK_TREE: join(view.dotGit, "..") };
    const git = (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
    const texts = () =>
      readdirSync(view.folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const everything = () =>
      [git("--no-replace-objects", "cat-file", "--batch-all-objects", "--batch"), ...texts()].join();
    return { ...view, git, everything };
  });
}

function commit(project, files) {
  project.write(files);
  project.git("add", "--all", "--force");
  project.git("commit", "--quiet", "--message", "More");
}

test("a view has the owner's commits, refs and index, and none of the secrets", async () => {
  const project = world.project("plain", { "a.js": "one\n", ".env": "KEY=MARKER-old\n" });
  commit(project, { ".env": "KEY=MARKER-new\n", "gone/id_rsa": "MARKER-key\n" });
  project.git("rm", "--quiet", "gone/id_rsa");
  commit(project, { "a.js": "two\n" });
  project.git("tag", "--annotate", "--message", "First", "v1");
  project.git("remote", "add", "origin", "https://MARKER-user:MARKER@token@example.com/a.git?t=MARKER");
  project.git("config", "http.extraheader", "Authorization: MARKER");
  project.git("tag", "bare", project.git("rev-parse", "HEAD:.env"));
  project.write({ "dropped.txt": "MARKER-dropped", ".git/git-crypt/keys/default": "MARKER", ".git/hooks/x": "MARKER" });
  project.git("stash", "--include-untracked", "--quiet");
  project.write({ "b.js": "staged\n", ".env": "KEY=MARKER-staged\n" });
  project.git("add", "--all");
  project.write({ ".env": "KEY=\n" });

  const [view] = await look(project.root);
  expect(view.everything()).not.toContain("MARKER");
  expect(view.git("log", "--format=%H %d")).toBe(project.git("log", "--format=%H %d"));
  expect(view.git("log", "--patch", "--stat")).toContain("+two");
  expect(view.git("status", "--short")).toBe("M  .env\nA  b.js");
  expect(view.git("diff", "--cached")).toContain("+staged");
  expect(view.git("describe")).toBe("v1");
  expect(view.git("remote", "get-url", "origin")).toBe("https://example.com/a.git");
});

test("an unchanged repository costs no git call, and a commit is read alone, also by the next process", async () => {
  const project = world.project("growing", { "a.js": "0\n" });
  for (let count = 1; count < 4; count++) commit(project, { "a.js": `${count}\n` });
  const [before] = await look(project.root);
  const { ino } = statSync(before.folder);
  calls.length = 0;
  await look(project.root);
  expect(calls).toEqual([]);

  project.git("switch", "--quiet", "--create", "deep/er/branch");
  commit(project, { "a.js": "new\n", "prod.env": "MARKER" });
  const [view] = await look(project.root, { through: newViews() });
  const read = calls.filter(({ args }) => args[0] === "diff-tree").map(({ input }) => input);
  expect(read).toEqual([`${project.git("rev-parse", "HEAD")}\n`]);
  expect([view.git("show", "HEAD:a.js"), view.git("branch", "--show-current")]).toEqual(["new", "deep/er/branch"]);
  expect(view.everything()).not.toContain("MARKER");
  expect(statSync(view.folder).ino).toBe(ino);
});

test("what a command did to a view is thrown away, and none of its links is followed", async () => {
  const project = world.project("disposable", { "a.js": "one\n" });
  const [view] = await look(project.root);
  project.write({ "a.js": "work\n" });
  expect(() => view.git("stash")).toThrow();
  expect(project.read("a.js")).toBe("work\n");
  project.write({ "a.js": "one\n" });
  view.git("config", "core.hooksPath", ".husky/_");
  view.git("commit", "--allow-empty", "--quiet", "--message", "Inside");
  for (const name of ["refs", "config"]) {
    rmSync(join(view.folder, name), { recursive: true });
    symlinkSync(name === "refs" ? project.root : project.path("a.js"), join(view.folder, name));
  }
  calls.length = 0;
  await look(project.root);
  expect(calls).toEqual([]);
  expect(view.git("log", "--format=%s")).toBe("Start");
  expect([project.git("status", "--short"), project.read(".git/config")]).toEqual([
    "",
    expect.not.stringContaining("husky"),
  ]);
});

test("a file that becomes private leaves the view, but a copy of a readable one stays", async () => {
  const project = world.project("later", {
    notes: "MARKER-a",
    conf: "MARKER-b",
    db: "MARKER-c",
    ".env.example": "K=\n",
  });
  await look(project.root);
  project.git("mv", "conf", "prod.env");
  commit(project, { ".env": "K=\n" });
  expect((await look(project.root))[0].everything()).not.toContain("MARKER-b");
  project.write({ ".trestleignore": "notes\n" });
  const [view] = await look(project.root, { covered: ["db"] });
  expect(view.everything()).not.toContain("MARKER");
  expect(view.git("show", "HEAD:.env.example")).toBe("K=");
});

test("a secret that only a merge commit holds is left out", async () => {
  const project = world.project("merged", { a: "1", ".env": "K=MARKER-1" });
  project.git("switch", "--quiet", "--create", "side");
  commit(project, { b: "2" });
  project.git("switch", "--quiet", "main");
  commit(project, { c: "3" });
  project.git("merge", "--no-commit", "side");
  commit(project, { ".env": "K=MARKER-2" });
  commit(project, { ".env": "K=MARKER-3" });
  expect((await look(project.root))[0].everything()).not.toContain("MARKER");
});

test("a subfolder's view holds nothing of its neighbours", async () => {
  const project = world.project("mono", { "app/a.js": "mine\n", "other/b.js": "MARKER\n", ".gitignore": "*.log\n" });
  project.write({ "app/x.log": "" });
  for (const name of ["other", ".gitignore"]) rmSync(project.path(name), { recursive: true });
  const [view] = await look(project.path("app"));
  expect(view.everything()).not.toContain("MARKER");
  expect([view.git("status", "--short"), view.git("log", "--patch")]).toEqual(["", expect.stringContaining("+mine")]);
});

test("linked worktrees, submodules, shallow and partial clones, SHA-256 and a split index all work", async () => {
  const library = world.project("library", { "l.js": "old\n", ".env": "K=MARKER-1" });
  commit(library, { "l.js": "lib\n", ".env": "K=MARKER-2" });
  library.git("config", "uploadpack.allowFilter", "true");
  const project = world.project("outer", { "a.js": "one\n" });
  project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.root, "sub");
  project.git("clone", "--quiet", "--depth=1", `file://${library.root}`, "shallow");
  project.git("clone", "--quiet", "--filter=blob:none", `file://${library.root}`, "partial");
  library.git("worktree", "add", "--quiet", "--detach", project.path("linked"));
  const modern = world.project("outer/modern", { "l.js": "lib\n", ".env": "K=MARKER" }, { git: false });
  modern.git("init", "--quiet", "--object-format=sha256");
  commit(modern, {});
  modern.git("update-index", "--split-index");

  const repositories = ["sub", "shallow", "partial", "linked", "modern"].map((name) => `${name}/.git`);
  const [, ...nested] = await look(project.root, { repositories });
  expect(nested).toHaveLength(5);
  for (const view of nested) {
    expect([view.problem, view.git("show", "HEAD:l.js"), view.git("status", "--short")]).toEqual([
      undefined,
      "lib",
      "",
    ]);
    expect(view.everything()).not.toContain("MARKER");
  }
  expect(readFileSync(nested[0].mounts.at(-1).source, "utf8")).toBe(`gitdir: ${nested[0].folder}\n`);
});

test("a worktree of Trestle's history holds only what its HEAD reaches, and its view goes with it", async () => {
  const history = world.project("history", { "old.txt": "MARKER-old" });
  history.git("switch", "--quiet", "--orphan", "work");
  commit(history, { "a.js": "now\n" });
  const root = join(world.folder, "job");
  history.git("worktree", "add", "--quiet", "--detach", root);
  const [view] = await look(root, { origin: {} });
  expect([view.git("show", "HEAD:a.js"), view.everything()]).toEqual(["now", expect.not.stringContaining("MARKER")]);
  rmSync(root, { recursive: true });
  await look(world.project("empty").root);
  expect(existsSync(view.folder)).toBe(false);
});

test("a .git that points at another project gives an empty view", async () => {
  const other = world.project("victim", { "a.js": "MARKER" });
  const project = world.project("pointing");
  project.write({ "one/.git": `gitdir: ${other.path(".git")}\n`, "two/.git/HEAD": "ref: refs/heads/main\n" });
  writeFileSync(project.path("two/.git/commondir"), other.path(".git"));
  const [own, ...nested] = await look(project.root, { repositories: ["one/.git", "two/.git"] });
  expect(own.git("status", "--short", "--branch", "--untracked-files=no")).toBe("## No commits yet on main");
  expect(nested.map(({ folder, problem }) => [readdirSync(folder), problem])).toEqual(
    Array(2).fill([[], expect.stringContaining("Commands cannot use git")]),
  );
});
