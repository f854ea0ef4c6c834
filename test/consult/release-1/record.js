// Records the consultations and cycles that a release stores: node record.js PATH/TO/THAT/RELEASE/dist/cli.js
// stored.json.gz was recorded with the build of commit 7b8afc8.

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Database from "libsql";
import { FIXED, reply, SHOP } from "../../cycle/task.js";
import { createWorld } from "../../support/world.js";

const world = await createWorld({ cli: process.argv[2] });
const project = world.project("shop", SHOP, { git: false });
const onElicit = () => ({ action: "accept", content: { approve: true } });
const agent = await world.stdio({ args: [project.root, "--profile", "consult"], onElicit });
const idOf = async (tool, args) => (await agent.ok(tool, args)).fields.run_id;

const ask = (question) => idOf("consult_ask", { question, files: "total.js" });
const [answered, waiting] = [await ask("Is the total right?"), await ask("Is the total fast?")];
const findings = Array(40).fill({
  severity: "high",
  file: "total.js",
  line: 1,
  claim: "It throws.",
  evidence: "prices.reduce",
});
await world.cli(["consult", "answer", answered], { input: JSON.stringify({ summary: "No.", findings }) });

const start = (task_id) => idOf("cycle_set", { state: "INIT", task_id, message: `Fix the total, ${task_id}.` });
const cycles = { done: await start("done"), selfReported: await start("selfReported"), tested: await start("tested") };
project.write(FIXED);
for (const [task, run_id] of Object.entries(cycles)) {
  await agent.ok("cycle_set", { run_id, message: reply("PLAN", task, 1) });
  await agent.ok("cycle_set", { run_id, state: "EXECUTING" });
  await agent.ok("cycle_record", {
    run_id,
    command: ["node", "check.js"],
    exit_status: task === "tested" ? undefined : "0",
  });
  await agent.ok("cycle_set", { run_id, state: "EXECUTED" });
}
await agent.ok("cycle_set", { run_id: cycles.done, message: reply("DONE", "done", 1) });
const ids = { answered, waiting, ...cycles, started: await start("started") };
await agent.close();

const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
const tables = ["consultations", "cycles", "executions", "checkpoints"];
const rows = Object.fromEntries(tables.map((name) => [name, store.prepare(`SELECT * FROM ${name}`).raw().all()]));
const files = readdirSync(world.folder, { recursive: true })
  .filter(
    (path) =>
      /^(?:code\b|trestle\/(?:checkpoints|consultations|keys\/receipts))/.test(path) && !path.endsWith(".sample"),
  )
  .map((path) => [
    path,
    statSync(join(world.folder, path)).isFile() ? readFileSync(join(world.folder, path), "latin1") : null,
  ]);
const recording = JSON.stringify({ ids, rows, files }).replaceAll(world.folder, "{folder}");
writeFileSync(new URL("stored.json.gz", import.meta.url), gzipSync(recording));
await world.close();
