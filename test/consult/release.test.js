import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "libsql";
import { expect, test } from "vitest";
import { RELEASE_1 } from "../../src/base/migrations/release-1.ts";
import { projectKey } from "../../src/policy/project.ts";
import { reply } from "../cycle/task.js";
import { openDesk } from "./desk.js";

const { world, client, consult, command, file } = await openDesk();
const recorded = gunzipSync(readFileSync(new URL("release-1/stored.json.gz", import.meta.url))).toString();
const [, key] = /checkpoints\/([0-9a-f]{16})/.exec(recorded);
const working_dir = join(world.root, "shop");
const { ids, rows, files } = JSON.parse(
  recorded.replaceAll("{folder}", world.folder).replaceAll(key, projectKey(working_dir)),
);
for (const [path, text] of [...files, ["trestle/store", null], ["trestle/keys", null]].sort(
  ([a], [b]) => a.length - b.length,
)) {
  if (text === null) mkdirSync(join(world.folder, path), { recursive: true, mode: 0o700 });
  else writeFileSync(join(world.folder, path), text, { encoding: "latin1", mode: 0o600 });
}
const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
store.exec(`${RELEASE_1}; PRAGMA user_version = 1`);
for (const [table, all] of Object.entries(rows))
  for (const values of all) store.prepare(`INSERT INTO ${table} VALUES (${values.map(() => "?")})`).run(values);
store.close();
const agent = client("consult");

test("the first release's consultations open, verify, take their answer, and can be followed up", async () => {
  expect((await consult(["verify", ids.answered])).json).toMatchObject({ state: "complete", verdict: "accept" });
  for (const id of [ids.answered, ids.done]) expect((await consult(["receipt", id])).json.submission.count).toBe(1);
  expect((await agent.ok("consult_status", { run_id: ids.answered })).body).toMatch(
    /30 of 40 findings.*"show":"answer"/s,
  );
  expect((await consult(["answer", ids.waiting, file("answer", "The total is fast enough.")])).json.state).toBe(
    "complete",
  );
  const followUp = await agent.approved("consult_ask", { follows: ids.answered, question: "Why?", working_dir });
  expect(followUp.body).toContain("the same conversation");
});

test("its cycles go on where they stood, and DONE must now be earned", async () => {
  const answer = (task, state) => agent.call("cycle_set", { run_id: ids[task], message: reply(state, task, 1) });
  expect((await client("review").ok("consult_question")).body.match(/run_\w{10}/g).sort()).toEqual(
    [ids.selfReported, ids.tested, ids.started].sort(),
  );
  expect((await command("cycle", "status", ids.done)).stdout).toMatch(/status: DONE.*The diff is right/s);
  expect((await answer("started", "PLAN")).fields.status).toBe("PLAN");
  expect((await answer("selfReported", "DONE")).body).toContain("node check.js: has not been run by Trestle");
  expect((await answer("tested", "DONE")).fields.status).toBe("DONE");
});
