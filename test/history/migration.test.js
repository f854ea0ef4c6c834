import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "libsql";
import { expect, test } from "vitest";
import { projectKey } from "../../src/policy/project.js";
import { newWorld } from "../support/fixtures.js";

/** Lays out the recording in a world. The shadow's name comes from the project's path, so it gets a new one. */
function restore(world) {
  const text = gunzipSync(readFileSync(new URL("release-1/world.json.gz", import.meta.url))).toString();
  const [, key] = /checkpoints\/([0-9a-f]{16})/.exec(text);
  const placed = text.replaceAll("{folder}", world.folder).replaceAll(key, projectKey(join(world.root, "app")));
  const { ids, schema, rows, files } = JSON.parse(placed);
  for (const { path, mode, text } of files.toSorted((a, b) => a.path.length - b.path.length)) {
    if (text === undefined) mkdirSync(join(world.folder, path), { recursive: true });
    else writeFileSync(join(world.folder, path), text, "latin1");
    chmodSync(join(world.folder, path), mode);
  }
  mkdirSync(join(world.env.TRESTLE_HOME, "store"));
  const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
  store.exec(`${schema.join(";")}; PRAGMA user_version = 1`);
  for (const [table, all] of Object.entries(rows)) {
    for (const values of all.map(Object.values))
      store.prepare(`INSERT INTO ${table} VALUES (${values.map(() => "?")})`).run(values);
  }
  store.prepare("UPDATE sessions SET usedAt = ?").run([Date.now()]);
  store.close();
  return ids;
}

test("the store, checkpoints, worktrees, jobs and plans of the first release open whole", async () => {
  const world = await newWorld();
  mkdirSync(world.env.TRESTLE_HOME, { recursive: true });
  const ids = restore(world);
  const project = world.project("app", {}, { git: false });
  const server = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
  const chat = server.session(ids.token);
  const contents = (...names) => names.map((name) => existsSync(project.path(name)) && project.read(name));
  const state = () => [
    ...contents("a.txt", "b.txt", "notes.local", "made.local", "other.local"),
    project.git("show", ":a.txt"),
  ];
  const latest = state();

  expect((await chat.ok("checkpoints")).body.match(/^\w+/gm)).toEqual(ids.listed);
  expect((await chat.ok("job_status", { job_id: ids.command })).body).toBe("ran");
  expect((await chat.ok("plan_read", { file: "PLAN.md" })).body).toContain("The plan");
  expect((await chat.ok("git_diff", { since: "start", stat: true })).body).toMatch(/^4 files changed/);

  const { step_id: step } = (await chat.ok("rollback", { id: ids.first })).fields;
  expect(state()).toEqual(["staged\r\n", "committed\n", "the owner's\n", false, "never saved\n", "staged"]);
  expect(statSync(project.path("notes.local")).mode & 0o777).toBe(0o600);
  await chat.ok("rollback", { step });
  expect(state()).toEqual(latest);
  await chat.ok("rollback", { id: ids.second });
  expect(state()).toEqual(["second\r\n", "committed\n", "edited\n", "made\n", "never saved\n", "second"]);

  await chat.ok("worktree_finish", { job_id: ids.unfinished, action: "apply" });
  await chat.ok("rollback", { id: ids.discarded, files: ["discarded.txt"] });
  expect(contents("waiting.txt", "discarded.txt")).toEqual(["waiting\n", "discarded\n"]);
});
