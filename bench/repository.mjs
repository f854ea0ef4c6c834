import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { compare, run, timed } from "./timing.mjs";

export function sources(count) {
  const file = (index) => [
    `packages/p${index % 20}/m${Math.floor(index / 2000)}/f${index}.ts`,
    Array.from({ length: 30 }, (_, line) => `export const value${index}_${line} = compute(${line});\n`).join(""),
  ];
  return Object.fromEntries(Array.from({ length: count }, (_, index) => file(index)));
}

/** Whole calls by an MCP client over stdio, beside the raw program started from this process. */
export async function* repository(world) {
  for (const count of [1000, 50_000]) {
    const project = world.project(`files-${count}`, sources(count));
    const raw = (file, args, env) => run(file, args, { cwd: project.root, env: { ...world.env, ...env } });
    project.git("gc", "--quiet");
    // Git reads again every file that is as new as its index, until a later command refreshes that.
    await sleep(2100);
    project.git("status");
    project.write({
      "packages/p0/m0/f0.ts": "export const needleInTheRepository = 1;\n",
      "packages/new.ts": "export {};\n",
    });

    const server = await world.stdio();
    const chat = await server.arm(project);
    const call = (tool, args, expected) => () =>
      timed(async () => assert.match((await chat.ok(tool, args)).body, expected));
    const on = (name) => `${name}, ${count.toLocaleString("en")} files`;

    yield compare(on("`grep` beside `rg`"), {
      ours: call("grep", { pattern: "needleInTheRepository", literal: true }, /^1 matching line/),
      theirs: () => timed(() => raw(rgPath, ["--line-number", "--fixed-strings", "needleInTheRepository", "."])),
      factor: 1.15,
      plusMs: 5,
    });
    yield compare(on("`git_status` beside git"), {
      ours: call("git_status", {}, /2 changes/),
      theirs: () => timed(() => raw("git", ["status", "--short", "--branch"])),
      factor: 1.2,
      plusMs: 10,
    });
    yield compare(on("`git_diff` beside git"), {
      ours: call("git_diff", {}, /^2 files changed/),
      // Trestle's diff has the new files too, and it lists them while git makes the patch.
      theirs: () =>
        timed(() =>
          Promise.all([raw("git", ["diff", "HEAD"]), raw("git", ["ls-files", "--others", "--exclude-standard"])]),
        ),
      factor: 1.2,
      plusMs: 10,
    });
    await server.close();
  }
}
