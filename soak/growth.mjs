import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryOf } from "../bench/memory.mjs";
import { sources } from "../bench/repository.mjs";
import { median } from "../bench/timing.mjs";
import { APPROVING, processorMs, TICK_MS } from "./probes.mjs";
import { figure, scaled } from "./rules.mjs";

const TIMES = 10;
/** Room for noise. Work that grows with the square of its size comes to about 100 times. */
const MOST_TIMES = 15;
const NOISE = { ms: 50, mb: 20 };
const RUNS = 3;

const numbered = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const printing = (code) => ({ command: "node", args: ["-e", code], wait_sec: 55 });

/** Each makes a project of some size, and lists the calls to time on it: name, tool, arguments, expected reply. */
const WORK = {
  async repository(world, files) {
    const project = world.project(`repository-${files}`, sources(files));
    // Git reads again every file that is as new as its index, until a later command refreshes that.
    await sleep(2100);
    project.git("status");
    const edit = { path: "packages/p0/m0/f0.ts", search: "compute(0)", replace: "changed(0)" };
    const calls = [
      ["init", "init", { project: project.root }, /session_token/],
      ["list_tree by glob", "list_tree", { glob: "**/*.ts" }, /f0\.ts/],
      [
        "grep for every line",
        "grep",
        { pattern: "compute" },
        new RegExp(`^(?:${30 * files}|At least \\d+) matching lines`),
      ],
      ["outline of a symbol", "outline", { symbol: "value1_1" }, /1 definition/],
      ["first edit, with its checkpoint", "edit_file", edit, /checkpoint_id/],
      ["git_diff", "git_diff", {}, /^1 file changed/],
      ["a command", "run_command", { command: "cat", args: [edit.path] }, /exit_code: 0/],
      ["rollback", "rollback", {}, /Restored \(1\)/],
    ];
    return { project, calls };
  },

  "diff of many files"(world, files) {
    const before = sources(files);
    const project = world.project(`files-${files}`, before);
    const head = project.git("rev-parse", "HEAD");
    const after = Object.fromEntries(Object.entries(before).map(([path, text]) => [path, text.replaceAll("(1", "(9")]));
    const calls = [
      ["checkpoint", "checkpoint", {}, /Saved/],
      () => project.write(after),
      ["git_status", "git_status", {}, new RegExp(`${files} changes`)],
      ["git_diff", "git_diff", {}, new RegExp(`^${files} files changed`)],
      ["git_diff since a checkpoint", "git_diff", { since: "start" }, new RegExp(`^${files} files changed`)],
      ["git_commit", "git_commit", { message: "Change all" }, /^Committed/],
      ["rollback", "rollback", (facts) => ({ id: facts.checkpoint_id }), new RegExp(`Restored \\(${files}\\)`)],
      () => project.git("reset", "--quiet", "--hard", head),
    ];
    return { project, calls };
  },

  "diff of one file"(world, lines) {
    const text = (word) => numbered(lines, (index) => `${index % 5 === 0 ? word : "kept"} line ${index}`);
    const project = world.project(`lines-${lines}`, { "large.txt": text("old") });
    const path = "large.txt";
    const patch = { patch: "" };
    const calls = [
      ["edit_file on every fifth line", "edit_file", { path, search: "old", replace: "new", replace_all: true }, /\+/],
      ["git_diff", "git_diff", {}, /^1 file changed/],
      () => {
        project.git("diff", "--unified=1", "--output=.git/patch");
        patch.patch = project.read(".git/patch");
        project.git("checkout", path);
      },
      ["edit_pack of that patch", "edit_pack", patch, new RegExp(`\\+${Math.ceil(lines / 5)}`)],
      [
        "overwrite",
        "edit_pack",
        ({ hash }) => ({ edits: [{ op: "overwrite", path, hash, content: text("old") }] }),
        /step_id/,
      ],
    ];
    return { project, calls };
  },

  output(world, kb) {
    const repeated = (piece) =>
      printing(`process.stdout.write(${JSON.stringify(piece.padStart(50, "a "))}.repeat(${kb * 20}))`);
    const calls = [
      ["a first command", "run_command", printing("0"), /exit_code: 0/],
      ["lines", "run_command", repeated("line\n"), /exit_code: 0/],
      ["one endless line", "run_command", repeated("word "), /exit_code: 0/],
      ["a coloured progress bar", "run_command", repeated("\x1b[32m50%\x1b[0m\r"), /exit_code: 0/],
    ];
    return { project: world.project(`output-${kb}`, { "a.txt": "a\n" }), calls };
  },
};

const USUAL = [
  ["repository", 5000, "files"],
  ["diff of many files", 300, "files"],
  ["diff of one file", 20_000, "lines"],
  ["output", 5000, "KB"],
];

export async function* growth(world, { scale }) {
  world.configure({ approvals: { mode: "auto" } });
  for (const [name, usual, unit] of USUAL) {
    const size = scaled(usual, scale, 10);
    const small = await measure(world, await WORK[name](world, size));
    const large = await measure(world, await WORK[name](world, size * TIMES));
    for (const [what, before] of small) {
      const kind = what === "memory above idle" ? "mb" : "ms";
      const shown = (value) => `${figure(value)} ${kind === "mb" ? "MB" : "ms"}`;
      yield {
        measure: `${name}, ${figure(size * TIMES)} ${unit}: ${what}`,
        ours: `${shown(large.get(what))}, ${figure(large.get(what) / before)}×`,
        beside: `${shown(before)} at a tenth`,
        target: `${MOST_TIMES}× + ${shown(NOISE[kind])}`,
        met: large.get(what) <= before * MOST_TIMES + NOISE[kind],
      };
    }
  }
}

/** Medians over several runs, each on a new server with no checkpoint yet. */
async function measure(world, { project, calls }) {
  const figures = new Map();
  const note = (what, value) => figures.set(what, [...(figures.get(what) ?? []), value]);
  for (let run = 0; run < RUNS; run++) {
    const home = `${world.folder}/home-of-a-run`;
    const args = [world.root, "--config", `${world.env.TRESTLE_HOME}/config.json`];
    const server = await world.stdio({ ...APPROVING, args, env: { TRESTLE_HOME: home } });
    await server.ok("find_projects", { query: "none" });
    const idle = memoryOf(server.pid).now;
    const chat = await server.arm(project);
    const facts = {};
    for (const step of calls) {
      if (typeof step === "function") step();
      else {
        const [what, tool, args, expected] = step;
        const before = processorMs(server.pid);
        const { text, fields } = await chat.ok(tool, typeof args === "function" ? args(facts) : args);
        assert.match(text, expected);
        Object.assign(facts, fields);
        note(what, Math.max(TICK_MS, processorMs(server.pid) - before));
      }
    }
    note("memory above idle", memoryOf(server.pid).peak - idle);
    await server.close();
    rmSync(home, { recursive: true });
  }
  return new Map([...figures].map(([what, values]) => [what, median(values)]));
}
