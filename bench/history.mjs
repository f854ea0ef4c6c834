import assert from "node:assert/strict";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createWorld } from "../test/support/world.js";
import { sources } from "./repository.mjs";
import { compare, run, timed } from "./timing.mjs";

const FILES = 50_000;
const ROLLED_BACK = 10_000;
const APPROVING = { onElicit: () => ({ action: "accept", content: { approve: true } }) };

/** What undo costs in a large repository. `BESIDE_CLI` names an earlier release's cli.js to compare an edit with. */
export async function* history(world) {
  const project = world.project("history", { ...sources(FILES), ".gitignore": "node_modules/\n", "edited.txt": "0\n" });
  project.git("gc", "--quiet");
  // Git reads again every file that is as new as its index, until a later command refreshes that.
  await sleep(2100);
  project.git("status");
  const server = await world.stdio(APPROVING);
  const chat = await server.arm(project);

  if (process.env.BESIDE_CLI) {
    const earlier = await createWorld({ cli: process.env.BESIDE_CLI });
    const theirs = await (await earlier.stdio({ args: [world.root] })).arm(project);
    let number = 0;
    const edit = (session) => () =>
      timed(() => session.ok("edit_file", { path: "edited.txt", search: `${number}`, replace: `${++number}` }));
    const measure = "An edit with its step, 50,000 files, beside an edit of the baseline release";
    yield await compare(measure, { ours: edit(chat), theirs: edit(theirs), factor: 1.2 });
    await earlier.close();
  }

  let saves = 0;
  const afterASave = (work) => () => {
    project.write({ "packages/new.ts": `export const saves = ${++saves};\n` });
    return timed(work);
  };
  const options = { cwd: project.root, env: { ...world.env, GIT_INDEX_FILE: join(world.folder, "index") } };
  const checkpoints = {
    ours: afterASave(async () => assert.match((await chat.ok("checkpoint")).body, /^Saved 50003 files/)),
    theirs: afterASave(async () => {
      copyFileSync(project.path(".git/index"), options.env.GIT_INDEX_FILE);
      await run("git", ["add", "--all"], options);
      const { stdout } = await run("git", ["write-tree"], options);
      await run("git", ["commit-tree", "-m", "checkpoint", stdout.trim()], options);
    }),
    factor: 1.1,
  };
  yield compare("`checkpoint` beside git, 50,000 files", checkpoints);
  mkdirSync(project.path("node_modules"));
  project.write(
    Object.fromEntries(Object.entries(sources(20_000)).map(([path, text]) => [`node_modules/${path}`, text])),
  );
  yield compare("With 20,000 more in `node_modules`", checkpoints);

  const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
  project.write(Object.fromEntries(Object.keys(sources(ROLLED_BACK)).map((path) => [path, "overwritten\n"])));
  const others = await Promise.all([server.arm(project), (await world.stdio()).arm(project)]);
  let isDone = false;
  const rollback = timed(() => chat.call("rollback", { id }, { timeout: 600_000 })).finally(() => {
    isDone = true;
  });
  const slowest = await Promise.all(
    others.map(async (other) => {
      let longest = 0;
      for (; !isDone; await sleep(20))
        longest = Math.max(longest, await timed(() => other.ok("read_file", { path: "edited.txt" })));
      return longest;
    }),
  );
  assert.match(project.read("packages/p0/m0/f0.ts"), /^export/);
  yield {
    measure: "Slowest read during a 10,000-file rollback, beside that",
    ours: `${Math.max(...slowest).toFixed(0)} ms`,
    beside: `${(await rollback).toFixed(0)} ms`,
    target: "200 ms",
    met: Math.max(...slowest) <= 200,
  };
  await server.close();
}
