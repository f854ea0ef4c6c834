import assert from "node:assert/strict";
import { rgPath } from "@vscode/ripgrep";
import { launchers, PACKAGES, peerRow, realProject } from "./servers.mjs";
import { inKb, run } from "./timing.mjs";

const CORE = "zod/src/v4/core";
const CHANGED = ["util", "checks", "compile"].map((name) => `${CORE}/${name}.ts`);
const CONCERNED = [
  { path: `${CORE}/util.ts`, symbol: "floatSafeRemainder" },
  { path: `${CORE}/checks.ts`, symbol: "$ZodCheckMultipleOf" },
  { path: `${CORE}/compile.ts`, symbol: "generateMultipleOfCheck" },
  { path: "zod/src/v3/types.ts", symbol: "floatSafeRemainder" },
  { path: "zod/src/v4/classic/tests/number.test.ts", offset: 1, limit: 120 },
];
const TEST = [`${PACKAGES}vitest/vitest.mjs`, "run", "src/v4/classic/tests/number.test.ts"];

/** The owner answers in the host's own prompt, which costs the model no call. */
async function throughTrestle(server, project) {
  const chat = await server.arm(project);
  const texts = [chat.brief.text];
  const call = async (tool, args, expected) => {
    const { text } = await chat.ok(tool, args);
    assert.match(text, expected);
    texts.push(text);
  };
  const edits = CHANGED.map((path) => ({
    path,
    search: "floatSafeRemainder",
    replace: "exactRemainder",
    replace_all: true,
  }));
  await call("outline", { symbol: "floatSafeRemainder", path: "zod/src" }, /2 definitions/);
  await call("read_file", { files: CONCERNED }, /^(?!.*not_found)/s);
  await call("edit_pack", { edits }, /exactRemainder/);
  await call("run_command", { command: "node", args: TEST, cwd: "zod" }, /exit_code: 0/);
  await call("git_diff", {}, /^3 files changed/);
  await call("rollback", {}, /Restored \(3\)/);
  await call("rollback", {}, /Restored \(3\)/);
  await call("git_commit", { message: "Rename floatSafeRemainder" }, /^Committed/);
  return texts;
}

/** The same steps by someone who wastes nothing, and even knows which lines Trestle's `read_file` would choose. */
async function throughShell(shell, project, linesRead) {
  const ranges = linesRead.map((lines, index) => `sed -n ${lines[0]},${lines.at(-1)}p ${CONCERNED[index].path}`);
  const texts = [];
  for (const [command, expected] of [
    ["git status -sb && git log -3 --oneline && ls . *", /## main/],
    [`${rgPath} -n --heading floatSafeRemainder zod/src`, /checks\.ts/],
    [ranges.join(" && "), /function floatSafeRemainder/],
    [`sed -i s/floatSafeRemainder/exactRemainder/g ${CHANGED.join(" ")}`, /^/],
    [`cd zod && NO_COLOR=1 node ${TEST.join(" ")}`, /Test Files +1 passed/],
    ["git diff", /exactRemainder/],
    ["git stash -q", /^/],
    ["git stash pop -q", /^/],
    ["git commit -am 'Rename floatSafeRemainder'", /3 files changed/],
  ]) {
    texts.push(await shell(`cd ${project.root} && ${command}`));
    assert.match(texts.at(-1), expected);
  }
  return texts;
}

/**
 * A scripted task on real code: orient, find a function and its uses, read what concerns it in five files, change three,
 * run a test, review, undo, redo, commit. The filesystem server can neither search text nor run a program.
 */
export async function* task(world) {
  world.configure({ commands: { readable: [PACKAGES] } });
  const [startTrestle, , startCommander] = await launchers(world);
  const trestle = await startTrestle({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
  const ours = await throughTrestle(trestle, realProject(world, "ours")).finally(trestle.close);
  const linesRead = ours[2].match(/(?:^\d+\t.*\n?)+/gm).map((block) => block.match(/^\d+/gm));
  assert.equal(linesRead.length, CONCERNED.length);

  const commander = await startCommander();
  const started = async (command) => (await commander.ok("start_process", { command, timeout_ms: 55_000 })).text;
  const theirs = await throughShell(started, realProject(world, "commander"), linesRead).finally(commander.close);
  const bare = async (command) => (await run("sh", ["-c", command], { env: world.env })).stdout;
  const shell = await throughShell(bare, realProject(world, "shell"), linesRead);
  if (process.env.SHOW_RESULTS) console.error([...ours, ...theirs].join("\n\n--------\n\n"));

  const bytes = (texts) => Buffer.byteLength(texts.join(""));
  const cost = (texts) => `${texts.length} calls, ${inKb(bytes(texts))}`;
  yield peerRow("One task", [cost(ours), undefined, cost(theirs)]);
  const ratio = (bytes(ours) / bytes(shell)).toFixed(2);
  yield { measure: "That task's text beside a bare shell's", ours: `${ratio}×`, beside: inKb(bytes(shell)) };
}
