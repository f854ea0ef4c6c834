// Records what a release stores, for migration.test.js: node record.js PATH/TO/THAT/RELEASE/dist/cli.js
// world.json.gz was recorded with the build of commit 7b8afc8.

import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Database from "libsql";
import { oauthSteps } from "../../support/oauth.js";
import { createWorld, writeFiles } from "../../support/world.js";

const GATEWAY = "http://127.0.0.1:43117";
/** Every key of that release, but for `tunnels`, `codex.bin` and `web.searxngUrl`, which would start or call something. */
const SETTINGS = `\uFEFF// The owner's settings\r
{
  "roots": ["../code"], "port": 0, "profile": "chat",
  "approvals": { "mode": "normal", "edits": false, "card": false, "fromChat": false },
  "files": { "deny": ["*.dump"], "allow": [".env.test"] },
  "commands": { "access": "full", "allow": ["just test"], "env": { "SHOP": "open" }, "passEnv": ["RUST_LOG"], "readable": [], "writable": [] },
  "limits": { "waitSec": 50, "resultBytes": 27000 },
  "proxy": { "url": "", "noProxy": "" },
  "codex": {
    "model": "gpt-6-luna", "effort": "low", "defaultSandbox": "read-only", "maxSandbox": "workspace-write",
    "allowedModels": ["gpt-6-luna"], "maxEffort": "high", "maxJobs": 3, "maxJobsPerHour": 20, "maxTokensPerJob": 90000,
    "maxRequestsPerJob": 50, "mcpServers": [], "webSearch": false,
  },
  "gateway": { "port": ${new URL(GATEWAY).port}, "profile": "review", "publicUrl": "${GATEWAY}" },
  "consult": { "inbox": true },
  "sources": [{ "id": "prices", "kind": "json_file", "path": "../code/prices.json" }],
  "web": { "enabled": false, "maxBytes": 100000, "timeoutMs": 5000 },
  "screenshot": { "enabled": false },
}`;

const world = await createWorld({ cli: process.argv[2] });
writeFiles(world.folder, { "trestle/config.json": SETTINGS, "code/prices.json": '{ "rope": 12 }' });
const project = world.project("app", { ".gitignore": "*.local\n", "a.txt": "committed\n", "b.txt": "committed\n" });
const server = await world.stdio({ onElicit: () => ({ action: "accept", content: { approve: true } }) });
const chat = await server.arm(project);
const fields = async (tool, args) => (await chat.ok(tool, args)).fields;
const inWorktree = async (shell) => {
  world.model.script({ shell }, { text: "IMPLEMENTATION COMPLETE" });
  return (await fields("implement", { task: shell, use_worktree: true })).job_id;
};

project.write({ "a.txt": "staged\r\n", "notes.local": "the owner's\n", "other.local": "never saved\n" });
chmodSync(project.path("notes.local"), 0o600);
project.git("add", "a.txt");
const first = (await fields("checkpoint", { note: "First" })).checkpoint_id;
await fields("edit_file", { path: "notes.local", search: "the owner's", replace: "edited" });
await fields("write_file", { path: "made.local", content: "made\n" });
await fields("edit_file", { path: "a.txt", search: "staged", replace: "second" });
const plans = { "PLAN.md": "The plan\n", "SPEC.md": "The spec, süß\n", "TASKS.md": "- [ ] One task\n" };
for (const [file, content] of Object.entries(plans)) await fields("plan_write", { file, content });
project.git("add", "a.txt");
const second = (await fields("checkpoint", { note: "Second" })).checkpoint_id;
await fields("edit_file", { path: "notes.local", search: "edited", replace: "edited again" });
const command = (await fields("run_command", { command: "sh", args: ["-c", "echo ran | tee b.txt"] })).job_id;
const unfinished = await inWorktree("echo waiting >waiting.txt");
const job_id = await inWorktree("echo discarded >discarded.txt");
const discarded = (await fields("worktree_finish", { job_id, action: "discard" })).checkpoint_id;

async function trestle(args, input) {
  const { stdout, stderr } = await world.cli([...args, "--json"], { cwd: project.root, input });
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}
const outside = (name, text) => writeFiles(world.folder, { [name]: text }) ?? join(world.folder, name);
const finding = {
  severity: "low",
  file: "a.txt",
  line: 1,
  claim: "Terse.",
  evidence: "second",
  recommendation: "Say more.",
};
const answer = outside("answer.json", JSON.stringify({ verdict: "approve", summary: "Fine.", findings: [finding] }));
const question = [
  "--task-kind",
  "review",
  "--workspace",
  project.root,
  "--prompt-file",
  outside("ask.md", "Review a.txt."),
];
const { run_id: consultation } = await trestle([
  "consult",
  "init",
  "--mode",
  "chat-pro",
  "--adapter",
  "paste",
  ...question,
]);
for (const [step, ...flags] of [
  ["authorize"],
  ["preflight"],
  ["begin-submit"],
  ["confirm-submit", "--conversation-id", "made-up-conversation"],
  ["capture", "--raw-file", answer, "--terminal-signal"],
  ["compress"],
  ["verify"],
  ["finalize"],
])
  await trestle(["consult", step, consultation, ...flags]);

const start = ["cycle", "set", "--state", "INIT", "--task-id", "c2c_5e1f", "--message", "Say more in a.txt."];
await trestle(["approve", (await trestle(start)).approval_id]);
const { run_id: cycle } = await trestle(start);
const { approval_id } = await trestle(["call", "run_command", '{"command":"node","args":["--version"]}']);
await trestle(["approve", approval_id, "--always"]);
const listed = (await chat.ok("checkpoints")).body.match(/^cp_\w+/gm);
await server.close();

const serving = await world.http();
await oauthSteps(GATEWAY).signIn((await trestle(["pair"])).code);
await serving.stop();

/** What that release itself printed of its records. */
const views = [];
for (const args of [
  ["consult", "receipt", consultation],
  ["cycle", "status", cycle],
  ["approvals", "--remembered"],
  ["grants"],
  ["mode"],
  ["audit", "--limit", "1000"],
])
  views.push({ args, printed: await trestle(args) });

const portable = (text) => text.replaceAll(world.folder, "{folder}");
const store = new Database(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
const tables = store.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'").all();
const rows = Object.fromEntries(tables.map(({ name }) => [name, store.prepare(`SELECT * FROM ${name}`).all()]));
const schema = store.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'").all();
const files = readdirSync(world.folder, { recursive: true })
  .filter(
    (path) =>
      /^(?:code\b|trestle\/(?:checkpoints|worktrees|jobs|config|consultations|keys))/.test(path) &&
      !path.endsWith(".sample"),
  )
  .map((path) => {
    const stats = statSync(join(world.folder, path));
    const text = stats.isFile() ? portable(readFileSync(join(world.folder, path), "latin1")) : undefined;
    return { path, mode: stats.mode & 0o777, text };
  });
const ids = { token: chat.token, first, second, command, unfinished, discarded, listed, consultation };
const recording = {
  recordedAt: Date.now(),
  ids,
  plans,
  views: JSON.parse(portable(JSON.stringify(views))),
  schema: schema.map(({ sql }) => sql),
  rows: JSON.parse(portable(JSON.stringify(rows))),
  files,
};
writeFileSync(new URL("world.json.gz", import.meta.url), gzipSync(JSON.stringify(recording)));
await world.close();
