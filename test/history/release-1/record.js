// Records what a release stores, for migration.test.js: node record.js PATH/TO/THAT/RELEASE/dist/cli.js
// world.json.gz was recorded with the build of commit 7b8afc8.

import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Database from "libsql";
import { createWorld } from "../../support/world.js";

const world = await createWorld({ cli: process.argv[2], settings: { limits: { waitSec: 50 } } });
const project = world.project("app", { ".gitignore": "*.local\n", "a.txt": "committed\n", "b.txt": "committed\n" });
const server = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
const chat = await server.arm(project);
const fields = async (tool, args) => (await chat.ok(tool, args)).fields;
const inWorktree = async (shell) => {
  world.model.script({ shell }, { text: "IMPLEMENTATION COMPLETE" });
  return (await fields("implement", { task: shell, use_worktree: true })).job_id;
};

project.write({ "a.txt": "staged\r\n", "notes.local": "the owner's\n", "other.local": "never saved\n" });
chmodSync(project.path("notes.local"), 0o600);
project.git("add", "a.txt");
const first = (await fields("checkpoint", { note: "First" })).checkpoint_id;
await fields("edit_file", { path: "notes.local", search: "the owner's", replace: "edited" });
await fields("write_file", { path: "made.local", content: "made\n" });
await fields("edit_file", { path: "a.txt", search: "staged", replace: "second" });
await fields("plan_write", { file: "PLAN.md", content: "The plan\n" });
project.git("add", "a.txt");
const second = (await fields("checkpoint", { note: "Second" })).checkpoint_id;
await fields("edit_file", { path: "notes.local", search: "edited", replace: "edited again" });
const command = (await fields("run_command", { command: "sh", args: ["-c", "echo ran | tee b.txt"] })).job_id;
const unfinished = await inWorktree("echo waiting >waiting.txt");
const job_id = await inWorktree("echo discarded >discarded.txt");
const discarded = (await fields("worktree_finish", { job_id, action: "discard" })).checkpoint_id;
const listed = (await chat.ok("checkpoints")).body.match(/^cp_\w+/gm);
await server.close();

const portable = (text) => text.replaceAll(world.folder, "{folder}");
const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
const tables = store.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'").all();
const rows = Object.fromEntries(tables.map(({ name }) => [name, store.prepare(`SELECT * FROM ${name}`).all()]));
const schema = store.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'").all();
const files = readdirSync(world.folder, { recursive: true })
  .filter(
    (path) => /^(?:code\b|trestle\/(?:checkpoints|worktrees|jobs|config))/.test(path) && !path.endsWith(".sample"),
  )
  .map((path) => {
    const stats = statSync(join(world.folder, path));
    const text = stats.isFile() ? portable(readFileSync(join(world.folder, path), "latin1")) : undefined;
    return { path, mode: stats.mode & 0o777, text };
  });
const ids = { token: chat.token, first, second, command, unfinished, discarded, listed };
const recording = {
  ids,
  schema: schema.map(({ sql }) => sql),
  rows: JSON.parse(portable(JSON.stringify(rows))),
  files,
};
writeFileSync(new URL("world.json.gz", import.meta.url), gzipSync(JSON.stringify(recording)));
await world.close();
