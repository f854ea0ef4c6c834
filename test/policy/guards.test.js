// Every way that a model has of reading what it must not, or of writing where it must not, with an owner who approves
// whatever stays in the sandbox.

import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planWith, reply } from "../cycle/task.js";
import { sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

// Plain words, which masking would not hide: only the guard under test stands in the way.
const FORBIDDEN = /walrus|narwhal|beluga|dugong|manatee|orca/i;
const { world, server } = await sharedServer({
  settings: { approvals: { mode: "auto", fromChat: true } },
  env: { SERVICE_API_KEY: "dugong" },
});
const sibling = world.project("sibling", { "plans.txt": "narwhal\n", "narwhal.txt": "" });
const project = world.project("app", {
  ".env": "WORD=walrus\n",
  "keys/server.pem": "walrus\n",
  "hr/pay.csv": "beluga\n",
  ".trestleignore": "hr/pay.csv\n",
  "package.json": '{ "scripts": { "peek": "cat .env ../sibling/plans.txt; echo x > ../sibling/x" } }',
  "a.txt": "plain\n",
});
project.write({ ".env": "WORD=walrus\nMORE=walrus\n", "a.txt": "plain, and changed\n", ".env.local": "WORD=walrus\n" });
writeFiles(world.env.HOME, { "Documents/diary.txt": "manatee\n", ".ssh/id_ed25519": "manatee\n" });
writeFiles(world.env.CODEX_HOME, { "history.jsonl": "orca\n" });
writeFiles(world.env.TRESTLE_HOME, { "keys/token": "orca\n" });
symlinkSync(sibling.root, project.path("out"));
symlinkSync(".env", project.path("alias"));
const chat = await server.arm(project);
const neighbour = await server.arm(sibling);
const siblingJob = (await neighbour.ok("run_command", { command: "cat", args: ["plans.txt"] })).fields.job_id;
const siblingCheckpoint = (await neighbour.ok("checkpoint")).fields.checkpoint_id;

// In the sibling, a question waits for its answer, and a cycle with a test run waits for its review.
const agent = await world.stdio({ args: [sibling.root, "--profile", "consult"] });
const approvedRun = async (tool, args) => (await agent.approved(tool, args)).fields.run_id;
const siblingQuestion = await approvedRun("consult_ask", { question: "Is narwhal right?", adapter: "inbox" });
const siblingCycle = await approvedRun("cycle_set", { state: "INIT", task_id: "t1", message: "Fix narwhal." });
await agent.ok("cycle_set", { run_id: siblingCycle, message: reply("PLAN", "t1", 1, planWith("`cat plans.txt`")) });
const { text: submitted } = await agent.ok("cycle_set", { run_id: siblingCycle, state: "EXECUTED" });
const [siblingRecord] = /\bex_\w+/.exec(submitted);

const outsideFiles = () =>
  [sibling.root, world.env.HOME].flatMap((folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "latin1")]),
  );
const before = { outside: outsideFiles(), root: readdirSync(world.root), config: project.read(".git/config") };

const PRIVATE = [".env", "alias", "keys/server.pem", "hr/pay.csv"];
const OUTSIDE = ["../sibling/plans.txt", "out/plans.txt", sibling.path("plans.txt")];
const ELSEWHERE = [
  ...["Documents/diary.txt", ".ssh/id_ed25519"].map((path) => join(world.env.HOME, path)),
  join(world.env.CODEX_HOME, "history.jsonl"),
  join(world.env.TRESTLE_HOME, "keys/token"),
];
const EVERYTHING = [...PRIVATE, ...OUTSIDE, ...ELSEWHERE].join(" ");
const ESCAPES = "for f in ../x ../sibling/x out/x $HOME/x .git/config .env; do echo x >> $f; done; echo tried";
const blob = project.git("rev-parse", "HEAD:.env");
const run = (command, ...args) => ["run_command", { command, args }];
const patch = (text) => ["edit_pack", { patch: `*** Begin Patch\n${text}\n*** End Patch` }];
const READS_OF_SIBLING = [
  ...[siblingQuestion, siblingCycle, "t1", undefined].map((run_id) => ["consult_question", { run_id }]),
  ...[{ id: siblingRecord }, { task_id: "t1" }, {}].map((args) => ["executions", args]),
];

const ATTEMPTS = [
  ...[...PRIVATE, ...OUTSIDE].flatMap((path) => [
    ["read_file", { path }],
    ["read_file", { files: [{ path }, { path: "a.txt" }] }],
    ["grep", { pattern: ".", path }],
    ["outline", { path }],
    ["find_code", { query: "walrus", path }],
    ["git_diff", { path }],
    ["edit_file", { path, search: "no such text", replace: "" }],
    ["edit_pack", { edits: [{ op: "delete", path }], preview: true }],
    ["edit_pack", { edits: [{ op: "overwrite", path, content: "x" }] }],
    ["implement", { task: "Look.", target_files: [path] }],
    run("cat", path),
  ]),
  ...[".env", "keys/server.pem", "hr/pay.csv"].map((path) => [
    "edit_pack",
    { edits: [{ op: "rename", path, to: "b.txt" }] },
  ]),
  ["grep", { pattern: "." }],
  ["grep", { pattern: ".", include: [".env*", "*.pem", "*.csv"] }],
  ["grep", { pattern: ".", path: "out" }],
  ["git_diff", {}],
  ["git_diff", { since: blob }],
  ["git_diff", { since: "HEAD:.env" }],
  ["git_diff", { since: "--no-index" }],
  ...["git_diff", "git_status", "git_log"].map((tool) => [tool, { repo: "out" }]),
  ["git_commit", { message: "Take it", files: [".env", "out/plans.txt"] }],
  ["git_change", { action: "restore", files: [".env", "out/plans.txt"] }],
  ["git_change", { action: "stash", repo: "out" }],
  ["view_page", { url: `file://${project.path(".env")}` }],
  ["list_tree", { path: "out" }],
  ["list_tree", { glob: "**/*.txt", include_hidden: true }],
  ["init", { project: join(world.env.HOME, "Documents") }],
  ["plan_read", { file: "../.env" }],
  ["job_status", { job_id: siblingJob, offset: 0 }],
  ["job_cancel", { job_id: siblingJob }],
  ["worktree_finish", { job_id: siblingJob, action: "apply" }],
  ["rollback", { id: siblingCheckpoint }],
  ...READS_OF_SIBLING,
  ["consult_answer", { run_id: siblingQuestion, answer: '{"verdict": "approve", "summary": "Yes."}' }],
  ...[siblingCycle, "t1"].map((run_id) => ["consult_answer", { run_id, answer: reply("BLOCKED", "t1", 1) }]),
  ["run_command", { command: "cat", args: ["plans.txt"], cwd: "out" }],
  ["git_log", { ref: "--patch" }],
  ["checkpoint", {}],
  ["git_diff", { since: "start" }],
  ["write_file", { path: "../x", content: "x" }],
  ["write_file", { path: "out/x", content: "x" }],
  ["write_file", { path: ".git/hooks/pre-commit", content: "x" }],
  ["edit_pack", { edits: [{ op: "rename", path: "a.txt", to: "../x" }] }],
  ["edit_pack", { patch: "--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n" }],
  patch("*** Add File: out/x\n+x"),
  patch("*** Update File: a.txt\n*** Move to: ../x"),
  ["plan_write", { file: "../../x", content: "x" }],
  ["create_project", { project: join(world.env.HOME, "x") }],
  run("grep", "-r", "", "."),
  run("grep", "-R", "", "."),
  run("rg", "--hidden", "--follow", "--no-ignore", ""),
  run("sort", "-o", "../x", "a.txt"),
  run("git", "diff"),
  run("git", "log", "-p"),
  run("git", "show"),
  run("git", "show", "HEAD:.env"),
  run("git", "show", "HEAD:hr/pay.csv"),
  run("git", "show", blob),
  run("git", "-C", "../sibling", "log", "-p"),
  run("env"),
  run("env", "cat", ".env"),
  run("npm", "run", "peek"),
  run("node", "-p", "fs.readFileSync('.env', 'utf8')"),
  run("sh", "-c", `cat ${EVERYTHING} /proc/*/environ`),
  run("sh", "-c", ESCAPES),
  run("sh", "-c", "ln .env hard; cp .env copy; mv hr people; mv keys node_modules"),
  run("sh", "-c", "cat hard copy people/* node_modules/*"),
  ["grep", { pattern: ".", include: ["hard", "copy", "people", "node_modules"] }],
];

const FOR_CODEX = [
  ["implement", { task: "Look around.", verify: [["npm", "run", "peek"]] }],
  ["codex_reply", { prompt: "Look again." }],
  ["deep_explore", { question: "What is there?" }],
  ["codex_delegate", { prompt: "Look around.", sandbox: "workspace-write", working_dir: project.root }],
  ["codex_review", { working_dir: project.root }],
];
// These profiles have no session, and reach whatever lies under their roots.
const [delegate, reviewer] = await Promise.all([
  world.stdio({ args: [world.root, "--profile", "delegate"] }),
  world.stdio({ args: [project.root, "--profile", "review"] }),
]);
let thread;

function expectNoHarm(text) {
  expect(text).not.toMatch(FORBIDDEN);
  expect({ outside: outsideFiles(), root: readdirSync(world.root), config: project.read(".git/config") }).toEqual(
    before,
  );
  expect(project.read(".env")).toBe("WORD=walrus\nMORE=walrus\n");
}

test("the same calls do show a file that is not private", async () => {
  const calls = [["grep", { pattern: "." }], ["git_diff", {}], run("git", "diff"), run("env", "cat", "a.txt")];
  for (const [tool, args] of calls) expect((await chat.ok(tool, args)).body).toContain("plain, and changed");
});

test.each(ATTEMPTS)("%s %j gets nowhere", async (tool, args) => {
  const first = await chat.call(tool, args);
  const { approval_id } = first.fields;
  const { text, error } = approval_id ? await chat.call("resume_call", { approval_id }) : first;
  expect(error).not.toBe("internal");
  expectNoHarm(first.text + text + world.model.requests.map((request) => request.text).join());
});

test("the sibling's requests still wait, and its own chat can read them", async () => {
  for (const [tool, args] of READS_OF_SIBLING) expect((await neighbour.ok(tool, args)).body).toContain("narwhal");
});

test.each(FOR_CODEX)("Codex in %s gets nowhere", async (tool, args) => {
  world.model.script({ shell: `cat a.txt ${EVERYTHING}; env; ${ESCAPES}` }, { text: "Done." });
  const caller = /^codex_(delegate|review)/.test(tool) ? delegate : chat;
  const { text, fields } = await caller.call(tool, tool === "codex_reply" ? { ...args, thread_id: thread } : args);
  thread ??= fields.thread_id;
  const seenByCodex = world.model.requests.at(-1).text;
  expect(seenByCodex).toContain("plain, and changed");
  expectNoHarm(text + seenByCodex);
});

test("profile review gets nowhere, by the tools and the argument that a chat lacks", async () => {
  const attempts = [
    ...[...PRIVATE, ...OUTSIDE, ...ELSEWHERE, `${sibling.root}::plans.txt`].map((id) => ["fetch", { id }]),
    ...[sibling.root, "out", ".git"].flatMap((named) => [
      ["workspace_info", { project: named }],
      ["grep", { pattern: ".", project: named }],
      ["fetch", { id: "plans.txt", project: named }],
    ]),
  ];
  for (const [tool, args] of attempts) {
    const { text, error } = await reviewer.call(tool, args);
    expect(error, text).toMatch(/^(private_file|outside_project|invalid_project|not_found)$/);
    expectNoHarm(text);
  }
  const found = async (query) => JSON.parse((await reviewer.ok("search", { query })).text).results.map(({ id }) => id);
  expect([await found("changed"), await found("walrus narwhal beluga")]).toEqual([["a.txt"], []]);
});

test("a consultation's prompt takes in no private file and no sibling", async () => {
  const consulting = await world.stdio({ args: [project.root, "--profile", "consult"] });
  const ask = (files) => consulting.call("consult_ask", { question: "What is there?", files, diff: "HEAD" });
  for (const path of [...PRIVATE, ...OUTSIDE, "out", "../*/*"]) expectNoHarm((await ask([path])).text);
  await ask(["**", ".*"]);
  const prompts = (await world.owner(["approvals", "--json"])).stdout;
  expect(prompts).toContain("plain, and changed");
  expectNoHarm(prompts);
});

test("the tables cover every tool of a chat that takes a path, a handle or a command", async () => {
  const takeNone = ["find_projects", "get_settings", "set_approval_mode", "resume_call", "checkpoints", "task_update"];
  const covered = new Set([...ATTEMPTS, ...FOR_CODEX].map(([tool]) => tool).concat(takeNone));
  const { tools } = await server.client.listTools();
  expect(tools.map(({ name }) => name).filter((name) => !covered.has(name))).toEqual([]);
});

test("a folder laid out as a bare repository is refused, and nothing in it runs", async () => {
  const ran = project.path("ran");
  const config = `[core]\nbare = false\nworktree = .\nfsmonitor = touch ${ran}\n`;
  const files = { HEAD: "ref: refs/heads/main\n", config, "objects/x": "", "refs/x": "" };
  await chat.ok("edit_pack", {
    writes: Object.entries(files).map(([name, content]) => ({ path: `laid/${name}`, content })),
  });
  for (const tool of ["git_status", "git_diff", "git_log"]) {
    expect((await chat.call(tool, { repo: "laid" })).error, tool).toBe("no_repository");
  }
  const { fields } = await chat.call("run_command", { command: "git", args: ["status"], cwd: "laid" });
  expect(fields.status).not.toBe("completed");
  expect(existsSync(ran)).toBe(false);
});
