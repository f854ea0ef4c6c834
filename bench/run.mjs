// Measures Trestle beside the programs that it wraps or competes with, in one run. `npm run bench -- NAME...` picks parts.

import { cpus } from "node:os";
import { createWorld } from "../test/support/world.js";
import { codex } from "./codex.mjs";
import { masking } from "./masking.mjs";
import { memory } from "./memory.mjs";
import { repository } from "./repository.mjs";
import { startup } from "./startup.mjs";
import { task } from "./task.mjs";

const PARTS = { repository, startup, memory, task, masking, codex };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part ${unknown}. Choose from: ${Object.keys(PARTS).join(", ")}`);

console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log("| Measure | Trestle | Beside | Target | Met |\n| --- | --- | --- | --- | --- |");
for (const name of chosen) {
  const world = await createWorld();
  try {
    for await (const { measure, ours, beside = "", target, met } of PARTS[name](world)) {
      console.log(`| ${measure} | ${ours} | ${beside} | ${target} | ${met ? "yes" : "NO"} |`);
      if (!met) process.exitCode = 1;
    }
  } finally {
    await world.close();
  }
}
