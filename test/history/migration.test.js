import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "libsql";
import { afterAll, expect, test } from "vitest";
import { projectKey } from "../../src/policy/project.js";
import { createWorld } from "../support/world.js";

/** Lays out the recording in a world. The shadow's name comes from the project's path, so it gets a new one. */
function restore(world) {
  const text = gunzipSync(readFileSync(new URL("release-1/world.json.gz", import.meta.url))).toString();
  const [, key] = /checkpoints\/([0-9a-f]{16})/.exec(text);
  const placed = text.replaceAll("{folder}", world.folder).replaceAll(key, projectKey(join(world.root, "app")));
  const { recordedAt, schema, rows: recordedRows, files, ...expected } = JSON.parse(placed);
  // Records expire, so every time in the store moves on by the recording's age.
  const age = Date.now() - recordedAt;
  const rows = JSON.parse(JSON.stringify(recordedRows).replace(/\b1\d{12}\b/g, (time) => Number(time) + age));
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
  store.close();
  return expected;
}

const world = await createWorld();
afterAll(() => world.close());
mkdirSync(world.env.TRESTLE_HOME, { recursive: true });
const { ids, plans, views } = restore(world);
const project = world.project("app", {}, { git: false });
const trestle = (args) => world.cli([...args, "--json"], { cwd: project.root });
const server = await world.stdio({ args: [], onElicit: () => ({ action: "accept", content: { approve: true } }) });
const chat = server.session(ids.token);

/** The times have moved, and the `next` step and the `text` are wording, which is free to change. */
const facts = (printed) =>
  JSON.parse(JSON.stringify(printed), (key, value) => (/(?:^time|^at|At|_at|^next|^text)$/.test(key) ? undefined : value));

test("its receipt, cycle, remembered command, grant, mode and audit record read as the first release printed them", async () => {
  const printed = await Promise.all(views.map(async ({ args }) => JSON.parse((await trestle(args)).stdout)));
  expect(printed).toMatchObject(views.map((view) => facts(view.printed)));
  expect(printed[0]).toEqual(views[0].printed);
});

test("its settings still apply, and its plans and its count of Codex's tokens are there", async () => {
  project.write({ "shop.dump": "rows\n" });
  expect((await chat.call("read_file", { path: "shop.dump" })).error).toBe("private_file");
  rmSync(project.path("shop.dump"));
  expect((await chat.ok("data_query", { source: "prices", query: "/rope" })).body).toContain("12");
  expect((await chat.ok("get_settings")).body).toMatch(/4 model requests, 400 input tokens/);
  for (const [file, text] of Object.entries(plans))
    expect((await chat.ok("plan_read", { file })).body).toContain(text.trim());
});

test("its checkpoints, worktrees and jobs open whole", async () => {
  const contents = (...names) => names.map((name) => existsSync(project.path(name)) && project.read(name));
  const state = () => [
    ...contents("a.txt", "b.txt", "notes.local", "made.local", "other.local"),
    project.git("show", ":a.txt"),
  ];
  const latest = state();

  expect((await chat.ok("checkpoints")).body.match(/^\w+/gm)).toEqual(ids.listed);
  expect((await chat.ok("job_status", { job_id: ids.command })).body).toBe("ran");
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
