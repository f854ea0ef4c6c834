import { randomBytes } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../src/history/limits.js";
import { pruneHistory } from "../../src/history/pruning.js";
import { projectKey } from "../../src/policy/project.js";
import { approvingServer, filesIn, servicesOf, shell } from "../git/projects.js";

const DAY_MS = 86_400_000;
const { world, armed } = await approvingServer();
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
    await chat.ok("edit_pack", { edits: [{ op: "append", path: "a", content: "1" }] });
    repeat((await chat.ok("checkpoint")).fields.checkpoint_id, 38);
    expect((await chat.ok("checkpoints")).body).toMatch(
      /Editing a\n\[1 more\. Continue: checkpoints \{"offset":40\}\]$/,
    );
    expect((await chat.ok("checkpoints", { offset: 40 })).body).toMatch(
      new RegExp(`^${first} .*: Before the rewrite$`),
    );
  });

  test("a project cannot roll back to another's checkpoint, and an idle rollback saves none", async () => {
    const [one, other] = [await armed({ a: "1" }), await armed({ a: "2" })];
    const id = (await one.chat.ok("checkpoint")).fields.checkpoint_id;
    expect((await other.chat.call("rollback", { id })).error).toBe("not_found");
    expect((await one.chat.ok("rollback", { id })).text).toContain(`The files are already as they were at ${id}.`);
    expect((await one.chat.ok("checkpoints")).body.split("\n")).toHaveLength(1);
  });

  test("once their folder is deleted, a rollback says so and the next edit can be undone", async () => {
    const { project, chat } = await armed({ a: "1" });
    const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
    rmSync(services.shadows.of(project).folder, { recursive: true });
    expect((await chat.call("rollback", { id })).body).toContain("have been deleted from");
    await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
    await chat.ok("rollback");
    expect(project.read("a")).toBe("1");
  });

  test("checkpoints taken at once by two processes are one, since they hold one state", async () => {
    const { project, chat } = await armed({ a: "1" });
    const opened = await services.projects.open(project.root);
    await Promise.all([1, 2, 3].flatMap(() => [chat.ok("checkpoint"), services.checkpoints.take(opened, "here")]));
    const trees = services.checkpoints.list(project.root).map(({ tree }) => tree);
    expect(trees).toEqual([project.git("rev-parse", "HEAD^{tree}")]);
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

  /** A project whose file `a` is staged and saved with each content in turn, on the given number of days ago. */
  async function history(days, content = (index) => `version ${index}\n`) {
    const { project, chat } = await armed({ a: "" });
    const entries = [];
    for (const [index, ago] of days.entries()) {
      const edits = [{ op: "overwrite", path: "a", content: content(index) }];
      const step = (await chat.ok("edit_pack", { edits })).fields.step_id;
      project.git("add", "a");
      const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
      services.store.run("UPDATE steps SET endedAt = ? WHERE id = ?", Date.now() - ago * DAY_MS - 1000, step);
      age(id, ago);
      entries.push({ id, step, files: filesIn(project.root), blob: project.git("rev-parse", ":a") });
    }
    const shadow = services.shadows.of(project);
    const has = ({ blob }) => shadow.query(["cat-file", "-t", blob]).then(Boolean, () => false);
    return { project, chat, entries, shadow, has };
  }

  test("it keeps the newest entries and the recent ones, and frees the rest", async () => {
    const { project, chat, entries, shadow, has } = await history([50, 45, 40, 29, 1]);
    const opened = await services.projects.open(project.root);
    await services.worktrees.create(opened, "job_1");
    const copy = await services.worktrees.open(opened, "job_1");
    shell(world, copy, "echo unfinished >work");
    await services.snapshots.take(copy);
    const keptBefore = readdirSync(shadow.keptPath("")).length;
    shell(world, { root: shadow.folder }, "find objects -type f -exec touch -d 2020-01-01 {} +");
    await pruneHistory(services, { ...LIMITS, entries: 3 });

    const listed = (await chat.ok("checkpoints")).body.match(/^\w+/gm);
    expect(listed.toSorted()).toEqual(
      entries
        .slice(3)
        .flatMap(({ id, step }) => [id, step])
        .toSorted(),
    );
    expect(readdirSync(shadow.keptPath("")).length).toBe(keptBefore - 3);
    // The oldest step that is left still has what it replaced.
    expect(await Promise.all(entries.map(has))).toEqual([false, false, true, true, true]);
    await chat.ok("rollback", { id: entries[3].step });
    expect(filesIn(project.root)).toEqual(entries[2].files);
    shell(world, copy, "echo more >work2");
    const { tree } = await services.snapshots.take(copy);
    expect(await shadow.query(["cat-file", "blob", `${tree}:work`])).toBe("unfinished\n");
  });

  test("past its size bound it removes the oldest entries, however recent", async () => {
    const { project, chat, entries, shadow, has } = await history([5, 4, 3, 2, 1], () =>
      randomBytes(200_000).toString("hex"),
    );
    await pruneHistory(services, { ...LIMITS, historyBytes: 1_000_000 });
    expect(await shadow.bytesUsed()).toBeLessThan(1_000_000);
    expect([await has(entries[0]), await has(entries[3])]).toEqual([false, true]);
    await chat.ok("rollback", { step: entries[4].step });
    expect(filesIn(project.root)).toEqual(entries[3].files);
  });

  test("a job that takes it past its size bound prunes it at once", async () => {
    const { project, entries, has } = await history([3, 2, 1], () => randomBytes(200_000).toString("hex"));
    const opened = await services.projects.open(project.root);
    const { historyBytes } = LIMITS;
    onTestFinished(() => Object.assign(LIMITS, { historyBytes }));
    LIMITS.historyBytes = 1_600_000;
    const recorder = await services.jobSteps.begin(opened, { kind: "command", label: "fill", sandboxed: true });
    project.write({ large: randomBytes(1_200_000) });
    await recorder.end();
    expect(await has(entries[0])).toBe(false);
    expect(services.steps.list(project.root)[0].label).toBe("fill");
  });

  test("a project with few checkpoints is rid, each week, of the snapshots that none keeps", async () => {
    const { chat, project } = await armed({ a: "saved" });
    const { checkpoint_id: id } = (await chat.ok("checkpoint")).fields;
    const opened = await services.projects.open(project.root);
    const shadow = services.shadows.of(opened);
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
