import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { approvingServer, servicesOf, shell } from "./projects.js";

const { world, server, armed } = await approvingServer();
const services = servicesOf(world);
const body = async (chat, tool, args) => (await chat.ok(tool, args)).body;

describe("git_status", () => {
  test("prints odd names as they are, quotes a line break, and counts private files", async () => {
    const { project, chat } = await armed({ "né 名.txt": "a", ".env": "A=1" });
    project.write({ "né 名.txt": "b", "-rf": "", 'say "hi"': "", "a\n M forged": "", ".env": "A=2" });
    expect((await body(chat, "git_status")).split("\n")).toEqual([
      "Branch main: 5 changes",
      " M né 名.txt",
      "?? -rf",
      '?? "a\\n M forged"',
      '?? say "hi"',
      "1 private file left out.",
    ]);
  });

  test("says when there is no commit yet, and when a merge is under way", async () => {
    const { project, chat } = await armed({});
    expect(await body(chat, "git_status")).toBe("Branch main (no commit yet): clean");
    expect(await body(chat, "git_log")).toBe("No commits.");
    shell(
      world,
      project,
      `echo 0 >f; git add f; git commit -qm 0; git branch other; echo 1 >f; git commit -qam 1
       git switch -q other; echo 2 >f; git commit -qam 2; git merge main || true`,
    );
    expect(await body(chat, "git_status")).toBe("Branch other: 1 change; a merge is under way\nUU f");
    expect(await body(chat, "git_diff", { cached: true })).toContain("M f (unmerged)");
  });

  test("a long list is cut, with the call that gives all of it", async () => {
    const { project, chat } = await armed({ a: "" });
    project.write(Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`${"long".repeat(30)}${i}`, ""])));
    const rows = (await body(chat, "git_status")).split("\n");
    expect(rows.at(-1)).toBe(`[${302 - rows.length} more. Continue: git_diff {"stat":true}]`);
  });

  test("work inside a nested repository does not pass for clean", async () => {
    const project = world.project("outer", { ".gitignore": "api/\n" });
    world.project("outer/api", { "a.txt": "1\n" }).write({ "a.txt": "2\n" });
    const chat = await server.arm(project);
    expect(await body(chat, "git_status")).toBe("Branch main: clean\nFor changes inside api, set repo.");
    expect(await body(chat, "git_diff")).toBe("For changes inside api, set repo.\nNo changes.");
    expect(await body(chat, "git_status", { repo: "api" })).toBe("Branch main: 1 change\n M api/a.txt");
  });
});

describe("git_log", () => {
  test("it lists a range across a merge, and says when there is more", async () => {
    const { project, chat } = await armed({ a: "" });
    shell(
      world,
      project,
      `c() { git commit -q --allow-empty -m "$1"; }; git tag base; git branch side; c m1; c m2
       git switch -q side; c s1; c s2; git switch -q main; git merge -q --no-ff side -m merged`,
    );
    expect(await body(chat, "git_log", { ref: "base..main", count: 4 })).toContain(
      '[More commits. Continue: git_log {"ref":"base..main","count":4,"offset":4}]',
    );
    const rows = (await body(chat, "git_log", { ref: "base..main", count: 5 })).split("\n");
    expect(rows).toEqual(project.git("log", "--format=%h %as %an: %s", "base..main").split("\n"));
    expect(rows).toHaveLength(5);
  });

  test("path keeps to that file's commits, and is no pattern", async () => {
    const { project, chat } = await armed({ "[id].ts": "", "i.ts": "" });
    shell(world, project, "echo 1 >i.ts; git commit -qam other");
    expect(await body(chat, "git_log", { path: "[id].ts" })).toMatch(/^\w+ [\d-]{10} Test: Start$/);
  });

  test.for(["nowhere", "--all", "HEAD:a", "HEAD..nowhere"])("%s is no commit", async (ref) => {
    const { chat } = await armed({ a: "" });
    expect((await chat.call("git_log", { ref })).error).toBe("not_found");
  });
});

describe("Trestle's git calls run no code that a model could have written", () => {
  const readEverything = async (project, chat) => {
    const calls = [["git_status"], ["git_diff"], ["git_diff", { cached: true }], ["git_log"]];
    for (const [tool, args] of calls) await chat.ok(tool, args);
    const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
    await chat.ok("edit_file", { path: "a.txt", search: "new", replace: "newer" });
    // This gives the rollback an index to restore.
    const off = ["core.fsmonitor=", "core.hooksPath=none", "filter.x.clean="].flatMap((setting) => ["-c", setting]);
    project.git(...off, "update-index", "--force-remove", "run");
    const { projects, rollbacks } = services;
    await rollbacks.apply(await projects.open(project.root), { id });
  };
  /** Each script that git runs leaves a file in the world's folder. */
  const witness = (name) => {
    const mark = join(world.folder, `${name}-ran`);
    return { script: `#!/bin/sh\ntouch ${mark}\ncat\n`, ran: () => existsSync(mark) };
  };

  test.for([
    ["core.fsmonitor", "./run", "status"],
    ["diff.external", "./run", "diff"],
    ["diff.x.command", "./run", "diff"],
    ["diff.x.textconv", "./run <", "diff"],
    ["filter.x.clean", "./run", "diff"],
    ["filter.x.clean", "git-lfs clean -- %f; ./run", "diff"],
    ["core.hooksPath", "checks", "add"],
  ])("with %s set to %s", async ([key, value, plainCommand], { task }) => {
    const { script, ran } = witness(task.id);
    const files = { run: script, "checks/post-index-change": script, ".gitattributes": "*.txt diff=x filter=x\n" };
    const { project, chat } = await armed({ ...files, "a.txt": "old\n" });
    shell(world, project, "chmod +x run checks/post-index-change; echo new >a.txt");
    project.git("config", key, value);
    await readEverything(project, chat);
    expect(ran()).toBe(false);
    project.git(plainCommand, "a.txt");
    expect(ran()).toBe(true);
  });

  test("with settings that the repository includes from its work tree, written a moment ago", async () => {
    const { script, ran } = witness("included");
    const { project, chat } = await armed({ run: script, ".gitattributes": "* filter=x\n", "a.txt": "old\n" });
    project.git("config", "include.path", "../shared.gitconfig");
    await chat.ok("git_status");
    project.write({ "shared.gitconfig": '[filter "x"]\nclean = sh run\n', "a.txt": "new\n" });
    await readEverything(project, chat);
    project.write({ "shared.gitconfig": '[filter "x=y"]\nclean = sh run\n', ".gitattributes": "* filter=x=y\n" });
    expect((await chat.call("git_diff")).error).toBe("refused");
    expect(ran()).toBe(false);
    project.git("diff");
    expect(ran()).toBe(true);
  });

  test("in a folder that the edit tools laid out as a bare repository", async () => {
    const { ran } = witness("bare");
    const { project, chat } = await armed({ "a.txt": "" });
    const config = `[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = touch ${world.folder}/bare-ran\n`;
    const layout = { HEAD: "ref: refs/heads/main\n", config, "objects/keep": "", "refs/keep": "" };
    const writes = Object.entries(layout).map(([name, content]) => ({ path: `fake/${name}`, content }));
    await chat.ok("edit_pack", { writes });
    for (const tool of ["git_status", "git_diff", "git_log", "git_commit"]) {
      const args = { repo: "fake", ...(tool === "git_commit" && { message: "x" }) };
      expect((await chat.call(tool, args)).error).toBe("no_repository");
    }
    expect(await body(chat, "git_diff", { path: "fake", stat: true })).toContain("A fake/HEAD");
    await (await server.arm({ root: project.path("fake") })).ok("checkpoint");
    expect(ran()).toBe(false);
    project.git("-C", "fake", "status");
    expect(ran()).toBe(true);
  });
});

test("reading and saving leave the repository's index and objects untouched", async () => {
  const { project, chat } = await armed({ "same.txt": "a\n", "same.bin": "\0", "b.txt": "b\n" });
  shell(world, project, "touch -d 2020-01-01 same.*; echo c >b.txt");
  const state = () => [statSync(project.path(".git/index")).ctimeMs, project.git("count-objects")];
  const before = state();
  expect(await body(chat, "git_diff", { stat: true })).toBe("1 file changed, +1 -1.\nM b.txt +1 -1");
  for (const tool of ["git_status", "checkpoint"]) await chat.ok(tool);
  expect(state()).toEqual(before);
});
