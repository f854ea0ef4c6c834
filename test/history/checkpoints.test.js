import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { pruneHistory } from "../../src/history/pruning.js";
import { projectKey } from "../../src/policy/project.js";
import { approvingServer, filesIn, servicesOf, shell } from "../git/projects.js";

const DAY_MS = 86_400_000;
const { world, server, armed } = await approvingServer();
const services = servicesOf(world);

/** Makes `count` more checkpoints that are copies of one. */
function repeat(id, count, createdAt = Date.now()) {
  const { seq: _, ...row } = services.store.get("SELECT * FROM checkpoints WHERE id = ?", id);
  for (let i = 0; i < count; i++) services.store.insert("checkpoints", { ...row, id: `${id}${i}`, createdAt });
}

describe("the tools", () => {
  test("checkpoints lists the newest first, in pages", async () => {
    const { chat } = await armed({ a: "" });
    expect((await chat.ok("checkpoints")).body).toBe("No checkpoints yet.");
    const first = (await chat.ok("checkpoint", { note: "Before the rewrite\nand more" })).fields.checkpoint_id;
    repeat((await chat.ok("checkpoint")).fields.checkpoint_id, 39);
    expect((await chat.ok("checkpoints")).body).toMatch(
      /request\n\[1 older\. Continue: checkpoints \{"offset":40\}\]$/,
    );
    expect((await chat.ok("checkpoints", { offset: 40 })).body).toMatch(
      new RegExp(`^${first} .*: Before the rewrite$`),
    );
  });

  test("a project cannot roll back to another's checkpoint, and an idle rollback saves none", async () => {
    const [one, other] = [await armed({ a: "1" }), await armed({ a: "2" })];
    const id = (await one.chat.ok("checkpoint")).fields.checkpoint_id;
    expect((await other.chat.call("rollback", { id })).error).toBe("not_found");
    expect((await one.chat.ok("rollback")).text).toContain(`The files are already as they were at ${id}.`);
    expect((await one.chat.ok("checkpoints")).body.split("\n")).toHaveLength(1);
  });

  test("once their folder is deleted, a rollback says so and the next edit takes a new one", async () => {
    const { project, chat } = await armed({ a: "1" });
    await chat.ok("checkpoint");
    rmSync(services.checkpoints.shadow((await services.projects.open(project.root)).key).folder, { recursive: true });
    expect((await chat.call("rollback")).body).toContain("have been deleted from");
    await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
    await chat.ok("rollback");
    expect(project.read("a")).toBe("1");
  });

  test("checkpoints taken at once by two processes are all whole", async () => {
    const { project, chat } = await armed({ a: "1" });
    const opened = await services.projects.open(project.root);
    await Promise.all([1, 2, 3].flatMap(() => [chat.ok("checkpoint"), services.checkpoints.take(opened, "here")]));
    const trees = services.checkpoints.list(opened).map(({ tree }) => tree);
    expect(trees).toEqual(Array(6).fill(project.git("rev-parse", "HEAD^{tree}")));
  });
});

test("the terminal lists checkpoints, tries a rollback, makes it and undoes it", async () => {
  const { project, chat } = await armed({ "src/a": "1" });
  const id = (await chat.ok("checkpoint", { note: "Good \u001b[2J" })).fields.checkpoint_id;
  project.write({ "src/a": "2", new: "" });
  const trestle = (...args) => world.cli(args, { cwd: project.root });

  expect((await trestle("checkpoints")).stdout).toMatch(new RegExp(`^${id} .*: Good \\\\u\\{1b\\}\\[2J\n$`));
  expect((await trestle("rollback", "--dry-run")).stdout).toMatch(
    /^Would.*\nTo restore \(1\): src\/a\nTo remove \(1\): new/,
  );
  expect(await world.cli(["rollback"], { cwd: project.path("src") })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${project.root} has some`),
  });
  expect(project.read("src/a")).toBe("2");

  const done = JSON.parse((await trestle("rollback", "--json")).stdout);
  expect([done, project.read("src/a")]).toMatchObject([{ id, restored: ["src/a"], removed: ["new"] }, "1"]);
  expect((await trestle("rollback", done.undo_id)).stdout).toContain("Restored (2): new, src/a");
});

describe("pruning", () => {
  const age = (id, days) =>
    services.store.run("UPDATE checkpoints SET createdAt = ? WHERE id = ?", Date.now() - days * DAY_MS, id);

  test("it keeps the newest 100, the last 14 days and a live session's first, and frees the rest", async () => {
    const project = world.project("pruned", { ".gitignore": "*.log\n", a: "" });
    project.write({ "x.log": "adopted\n" });
    const chat = await server.arm(project);
    const opened = await services.projects.open(project.root);
    const take = async (content, days) => {
      shell(world, project, `echo ${content} >a; git add a`);
      const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
      age(id, days);
      return { id, files: filesIn(project.root), blob: project.git("rev-parse", ":a") };
    };
    const [first, old, recent] = [await take("first", 20), await take("old", 15), await take("recent", 13)];
    await services.checkpoints.adoptIgnored(opened, ["x.log"]);
    project.write({ "x.log": "edited\n" });
    const newest = await take("newest", 20);
    repeat(newest.id, 99, Date.now() - 20 * DAY_MS);

    await services.worktrees.create(opened, "job_1");
    const copy = await services.worktrees.open(opened, "job_1");
    shell(world, copy, "echo unfinished >work");
    await services.checkpoints.snapshot(copy);

    const shadow = services.checkpoints.shadow(opened.key);
    const keptFiles = () => readdirSync(shadow.keptPath("")).length;
    const keptBefore = keptFiles();
    shell(world, { root: shadow.folder }, "find objects -type f -exec touch -d 2020-01-01 {} +");
    await pruneHistory(services);

    const ids = services.checkpoints.list(opened).map(({ id }) => id);
    expect([ids.length, ...ids.slice(-3)]).toEqual([102, newest.id, recent.id, first.id]);
    expect(keptFiles()).toBe(keptBefore - 1);
    await expect(shadow.query(["cat-file", "-e", old.blob])).rejects.toThrow();
    for (const { id, files } of [first, recent]) {
      await chat.ok("rollback", { id });
      expect(filesIn(project.root)).toEqual(files);
    }
    shell(world, copy, "echo more >work2");
    const { tree } = await services.checkpoints.snapshot(copy);
    expect(await shadow.query(["cat-file", "blob", `${tree}:work`])).toBe("unfinished\n");
  });

  test("a project with few checkpoints is rid, each week, of the snapshots that none keeps", async () => {
    const { chat, project } = await armed({ a: "saved" });
    const { checkpoint_id: id } = (await chat.ok("checkpoint")).fields;
    const opened = await services.projects.open(project.root);
    const shadow = services.checkpoints.shadow(opened.key);
    const snapshot = async (a) => {
      project.write({ a });
      return (await services.checkpoints.snapshot(opened)).tree;
    };
    const [passing] = [await snapshot("passing"), await snapshot("latest")];
    shell(world, { root: shadow.folder }, "find objects -type f -exec touch -d 2020-01-01 {} +");
    const isKeptAfter = async (days) => {
      age(id, days);
      await pruneHistory(services);
      return shadow.query(["cat-file", "-t", passing]).then(Boolean, () => false);
    };
    expect([await isKeptAfter(6), await isKeptAfter(8)]).toEqual([true, false]);
    await chat.ok("rollback", { id });
    expect(project.read("a")).toBe("saved");
  });
});

test.for([
  ["index", ""],
  ["index", "not an index ".repeat(100)],
  ["index.json", ""],
])("a damaged %s of the last snapshot is made anew", async ([name, damage]) => {
  const { project, chat } = await armed({ "a.txt": "saved\n" });
  const { checkpoint_id } = (await chat.ok("checkpoint")).fields;
  writeFileSync(join(world.env.TRESTLE_HOME, "checkpoints", projectKey(project.root), name), damage);
  project.write({ "a.txt": "later\n" });
  await chat.ok("rollback", { id: checkpoint_id });
  expect(project.read("a.txt")).toBe("saved\n");
});
