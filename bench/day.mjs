// Four everyday tasks on open-source projects, through a real MCP client under default settings. The calls are scripted,
// so this measures what Trestle demands of a model, and not how well a model plans. It needs the npm registry.
// Arguments choose tasks, as in `npm run bench:day -- rename`. SHOW_RESULTS=1 prints every call and its result.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createWorld } from "../test/support/world.js";
import { Chat } from "./day/chat.mjs";
import { TASKS } from "./day/tasks.mjs";

const MOST_CALLS = 15;
const MOST_APPROVALS = 6;

const output = (file, args, cwd) => execFileSync(file, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
const passed = Object.entries(process.env).filter(([name]) =>
  /^(?:SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|(?:https?|no)_proxy)$/i.test(name),
);
const registry = output("npm", ["config", "get", "registry"]);
const world = await createWorld({ env: { ...Object.fromEntries(passed), npm_config_registry: registry } });

/** A published package as a fresh clone would have it: one commit, a remote, and nothing installed. */
function checkOut(spec) {
  const [name] = spec.split("@");
  const tarball = join(world.folder, output("npm", ["pack", "--silent", spec], world.folder));
  mkdirSync(join(world.root, name));
  output("tar", ["-xzf", tarball, "--strip-components=1"], join(world.root, name));
  // npm leaves .gitignore out of a tarball.
  const project = world.project(name, { ".gitignore": "node_modules\npackage-lock.json\n.nyc_output\ncoverage\n" });
  const remote = join(world.folder, `${name}.git`);
  project.git("clone", "--quiet", "--bare", ".", remote);
  project.git("remote", "add", "origin", remote);
}

/** What git itself says, whatever the tools have reported. */
function checkCommitted(root, { isPushed }) {
  const git = (...args) => output("git", args, root);
  const branch = git("branch", "--show-current");
  assert.ok(branch && branch !== "main", "The work is not on a new branch.");
  assert.equal(git("status", "--porcelain"), "", "Some of the work is not committed.");
  assert.notEqual(git("log", "-1", "--format=%s"), "Start", "There is no new commit.");
  if (isPushed) assert.equal(git("ls-remote", "origin", branch).split("\t")[0], git("rev-parse", "HEAD"));
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TASKS);
const chats = [];
try {
  assert.ok(
    names.every((name) => name in TASKS),
    `Choose from: ${Object.keys(TASKS).join(", ")}`,
  );
  for (const name of names) if (TASKS[name].checkOut) checkOut(TASKS[name].checkOut);
  const server = await world.stdio();
  console.log("| Task | Project | Calls | Sent | Received | Approvals |\n| --- | --- | --- | --- | --- | --- |");
  for (const task of names.map((name) => TASKS[name])) {
    const chat = new Chat(world, server, task.request);
    await task.run(chat);
    assert.ok(chat.isGreen, "No test run passed after the last edit.");
    checkCommitted(chat.root, task);
    chats.push(chat);
    const [sent, received] = [chat.sent, chat.received].map((bytes) => `${(bytes / 1000).toFixed(1)} KB`);
    const row = [task.title, task.checkOut ?? task.template, chat.calls, sent, received, chat.approvals.join(", ")];
    console.log(`| ${row.join(" | ")} |`);
  }
} finally {
  await world.close();
}

const calls = chats.reduce((sum, chat) => sum + chat.calls, 0) / chats.length;
const approvals = chats.flatMap((chat) => chat.approvals);
console.log(`\n${calls.toFixed(1)} calls a task (target: at most ${MOST_CALLS})`);
console.log(`${approvals.length} approvals (target: at most ${MOST_APPROVALS}, each for the network or a push)`);
const isMet = calls <= MOST_CALLS && approvals.length <= MOST_APPROVALS;
if (!isMet || approvals.some((kind) => kind !== "network" && kind !== "push")) process.exitCode = 1;
