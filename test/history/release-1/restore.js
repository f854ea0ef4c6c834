import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "libsql";
import { projectKey } from "../../../src/policy/project.js";

/** Lays out the recording in a world. The shadow's name comes from the project's path, so it gets a new one. */
export function restore(world) {
  const text = gunzipSync(readFileSync(new URL("world.json.gz", import.meta.url))).toString();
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
