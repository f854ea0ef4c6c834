// find_code on 50,000 files. They are made up, unless LOCALIZE_TREE names a folder of real code.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { memoryOf } from "./memory.mjs";
import { sources } from "./repository.mjs";
import { compare, run, timed } from "./timing.mjs";

const QUERIES = [
  "Where is the value computed?",
  "The parser throws an error when a comment ends the file",
  "A request that times out is sent again with the old header\n\nSee `retryRequest` and `value77_3`.",
  "How is the configuration exported and merged with its defaults?",
];

export async function* finding(world) {
  const root = process.env.LOCALIZE_TREE ?? world.project("files", sources(50_000)).root;
  const server = await world.stdio({ args: [root, "--profile", "review"] });
  await server.ok("workspace_info");
  const find = async (query) => (await server.ok("find_code", { query })).body;

  let answer;
  let longestMs = 0;
  const first = timed(async () => (answer = await find(QUERIES[0])));
  while (await Promise.race([first.then(() => false), sleep(100, true)])) {
    longestMs = Math.max(longestMs, await timed(() => server.ok("plan_read")));
  }
  const seconds = (await first) / 1000;
  const ours = `${seconds.toFixed(1)} s, ranking ${/^The best of (\d+ files)/.exec(answer)[1]}`;
  yield { measure: "The first `find_code`", ours, target: "under 15 s", met: seconds < 15 };
  yield { measure: "The slowest other call meanwhile", ours: `${longestMs.toFixed(0)} ms` };
  while (/^Incomplete.*again/m.test(answer)) answer = await find(QUERIES[0]);
  assert.doesNotMatch(answer, /^Incomplete/m);

  let asked = 0;
  yield compare("A later `find_code`, beside `rg`", {
    ours: () => timed(() => find(QUERIES[++asked % QUERIES.length])),
    theirs: () =>
      timed(() => run(rgPath, ["--count", "--fixed-strings", "value77_3", "."], { cwd: root }).catch(() => {})),
    factor: 3,
    rounds: 13,
  });
  if (process.platform !== "linux") return;
  const mb = memoryOf(server.pid).peak;
  yield { measure: "Peak memory after these", ours: `${mb.toFixed(0)} MB`, target: "under 400 MB", met: mb < 400 };
}
