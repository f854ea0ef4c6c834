import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { MIGRATIONS } from "../../src/base/migrations/index.js";
import { Store } from "../../src/base/store.js";
import { consoleLink, inStore } from "../console/owner.js";
import { detachedWorld } from "../support/edge.js";
import { newWorld, testWorld } from "../support/fixtures.js";

const world = await testWorld({ settings: { approvals: { mode: "normal" }, limits: { waitSec: 0 } } });
afterAll(() => world.close());
const server = await world.http();
const { origin } = new URL(server.url);
const project = world.project("app", { "a.txt": "a\n", "wait.js": "setInterval(() => {}, 1000);" });
const { root } = project;
const chat = await (await server.connect()).arm(project);
const cli = (...args) => world.owner(args, { cwd: root });

async function signIn() {
  const { headers } = await fetch(await consoleLink(world.owner), { redirect: "manual" });
  const key = headers.get("location").split("/").at(-1);
  return { origin, cookie: headers.get("set-cookie").split(";")[0], "x-trestle-console": key };
}
const headers = await signIn();
const page = async (name, input = {}) =>
  (await fetch(`${origin}/api/${name}`, { method: "POST", headers, body: JSON.stringify(input) })).json();

const decisions = (of = world) =>
  inStore(of, "SELECT * FROM audit WHERE kind = 'decision' ORDER BY seq").map(({ channel, tool, outcome, project }) =>
    [channel, tool, outcome, project].join(" ").trim(),
  );

/** The decisions that `action` adds to the record. */
async function recordOf(action) {
  const before = decisions().length;
  await action();
  return decisions().slice(before);
}

const askToRun = async (...args) => (await chat.call("run_command", { command: "node", args })).fields.approval_id;

test.each([
  ["cli", (id, decision) => cli(decision === "approved" ? "approve" : "deny", id)],
  ["console", (id, decision) => page("answer", { id, decision })],
])("an answer over %s is recorded", async (channel, answer) => {
  for (const decision of ["approved", "denied"]) {
    const id = await askToRun("wait.js", channel, decision);
    expect(await recordOf(() => answer(id, decision))).toEqual([`${channel} run_command ${decision} ${root}`]);
  }
});

test.each([
  ["cli", (id) => cli("approvals", "--forget", id)],
  ["console", (id) => page("forget", { id })],
])("forgetting a command over %s is recorded once", async (channel, forget) => {
  await page("answer", { id: await askToRun("wait.js", channel), decision: "always" });
  const [{ id }] = (await page("permissions")).remembered;
  expect(await recordOf(() => forget(id))).toEqual([`${channel} forget ${id} ${root}`]);
  expect((await page("permissions")).remembered).toEqual([]);
  expect(await recordOf(() => forget(id))).toEqual([]);
});

test.each([
  ["cli", (mode) => cli("mode", mode)],
  ["console", (mode) => page("setMode", { mode })],
  ["http", (mode) => chat.ok("set_approval_mode", { mode })],
])("switching the mode over %s is recorded", async (channel, setMode) => {
  await page("setMode", { mode: "auto" });
  expect(await recordOf(() => setMode("normal"))).toEqual([`${channel} mode normal`]);
  expect((await page("permissions")).mode).toBe("normal");
});

test.each([
  ["cli", (step) => cli("rollback", "--step", step)],
  [
    "console",
    async (id) => {
      const { digest } = await page("checkpoint", { project: root, id });
      await page("rollBack", { project: root, id, digest });
    },
  ],
  ["http", (step) => chat.approved("rollback", { step })],
])("a rollback over %s is recorded", async (channel, rollBack) => {
  const { step_id } = (await chat.ok("edit_file", { path: "a.txt", search: "a", replace: channel })).fields;
  expect((await recordOf(() => rollBack(step_id))).at(-1)).toBe(`${channel} rollback ok ${root}`);
  expect(project.read("a.txt")).toBe("a\n");
});

test.each([
  ["console", (id) => page("cancelJob", { id })],
  ["http", (job_id) => chat.ok("job_cancel", { job_id })],
])("cancelling a job over %s is recorded once", async (channel, cancel) => {
  await page("setMode", { mode: "auto" });
  const { job_id } = (await chat.ok("run_command", { command: "node", args: ["wait.js"] })).fields;
  expect(await recordOf(() => cancel(job_id))).toEqual([`${channel} job_cancel ok ${root}`]);
  expect((await chat.call("job_status", { job_id, wait_sec: 20 })).fields.status).toBe("cancelled");
  expect(await recordOf(() => cancel(job_id))).toEqual([]);
});

test.each(["apply", "discard"])("the console's %s of a worktree is recorded", async (action) => {
  world.model.script({ shell: `echo new > ${action}.txt` }, { text: "IMPLEMENTATION COMPLETE" });
  const { job_id: id } = (await chat.ok("implement", { task: "Write", use_worktree: true, wait_sec: 40 })).fields;
  const { digest } = await page("worktree", { id });
  expect(await recordOf(() => page("finishWorktree", { id, digest, action }))).toEqual([
    `console worktree_finish ${action} ${root}`,
  ]);
});

test("the command line's discard of a worktree gets the same record", async () => {
  world.model.script({ text: "IMPLEMENTATION COMPLETE" });
  const { job_id: id } = (await chat.ok("implement", { task: "Look", use_worktree: true, wait_sec: 40 })).fields;
  expect(await recordOf(() => cli("jobs", "discard", id))).toEqual([`cli worktree_finish discard ${root}`]);
  expect(await recordOf(() => cli("jobs", "discard", id))).toEqual([]);
});

test("the owner hears why an approved call failed, and not what a model is to do about it", async () => {
  const remote = world.project("remote", { "other.txt": "" });
  remote.git("switch", "--quiet", "--detach");
  project.git("remote", "add", "origin", remote.root);
  const { text } = await chat.approved("git_change", { action: "push" });
  const [{ id }] = inStore(world, "SELECT id FROM approvals WHERE tool = 'git_change'");
  const { stdout } = await cli("approvals", id);
  expect([text, stdout].map((each) => each.includes("[rejected]"))).toEqual([true, true]);
  expect([text, stdout].map((each) => each.includes('the action "pull"'))).toEqual([true, false]);
});

test.each([
  ["cli", () => cli("pair", "--scope", "read"), (id) => cli("unpair", id)],
  ["console", () => page("pair", { scope: "read" }), (id) => page("revoke", { id })],
])("a pairing code and a revoked grant over %s are recorded", async (channel, pair, revoke) => {
  expect(await recordOf(pair)).toEqual([`${channel} pairing_code read`]);
  const columns = "id, client, origin, scope, roots, createdAt, usedAt";
  inStore(world, `INSERT INTO grants (${columns}) VALUES ('g', 'c', 'o', 'read', 'null', ${Date.now()}, 0)`);
  expect(await recordOf(() => revoke("g"))).toEqual([`${channel} unpair g`]);
  expect(await recordOf(() => revoke("g"))).toEqual([]);
});

test("revoking a client says that jobs still run", async () => {
  const grant = () =>
    inStore(
      world,
      `INSERT INTO grants (id, client, origin, scope, roots, createdAt, usedAt) VALUES ('g', 'c', 'o', 'read', 'null', ${Date.now()}, 0)`,
    );
  const { job_id } = (
    await chat.approved("run_command", { command: "node", args: ["wait.js"], unsandboxed: true, wait_sec: 0 })
  ).fields;
  grant();
  expect((await cli("unpair", "g")).stdout).toContain("No job was stopped: 1 still runs.");
  grant();
  expect((await page("revoke", { id: "g" })).message).toContain("No job was stopped: 1 still runs.");
  await cli("jobs", "cancel", job_id);
  grant();
  expect((await cli("unpair", "g")).stdout).not.toContain("job");
});

test("the owner is told when a result shows only the end of a command's output", async () => {
  const args = ["-e", "console.log('a line of output\\n'.repeat(9000))"];
  await chat.approved("run_command", { command: "node", args, unsandboxed: true, wait_sec: 30 });
  const [{ id }] = inStore(world, "SELECT id FROM approvals ORDER BY rowid DESC");
  const { stdout } = await cli("approvals", id);
  expect(stdout).toMatch(/\[\d+ KB of earlier output\.\]/);
  expect(stdout).not.toContain("job_status");
});

test("a request that the first release stored keeps its diff, which was text", async () => {
  const diff = "M a.txt +1 -1\n\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+b";
  const old = await newWorld();
  mkdirSync(join(old.env.TRESTLE_HOME, "store"), { recursive: true });
  const store = new Store(join(old.env.TRESTLE_HOME, "store", "trestle.db"), MIGRATIONS.slice(0, 1));
  store.insert("approvals", {
    ...{ id: "ap_1", binding: "b", state: "pending", project: root, door: "stdio", tool: "write_file" },
    ...{ action: "Write", reason: "r", createdAt: 1, lapsesAt: Date.now() + 60_000, arguments: "{}", detail: "", diff },
  });
  store.close();
  expect(JSON.parse((await old.owner(["approvals", "ap_1", "--json"])).stdout).detail).toBe(diff);

  const id = (await chat.call("write_file", { path: ".mcp.json", content: "{}" })).fields.approval_id;
  inStore(world, `UPDATE approvalDiffs SET diff = '${diff}' WHERE id = '${id}'`);
  expect((await page("approval", { id })).diff.files.map(({ hunks }) => hunks)).toEqual([diff]);
});

test("a link to the console and signing the browsers out are recorded", async () => {
  expect(await recordOf(() => cli("console", "--no-open"))).toEqual(["cli console_link ok"]);
  expect(await recordOf(() => page("signOut"))).toEqual(["console sign_out all"]);
  expect(await recordOf(() => cli("console", "--sign-out"))).toEqual(["cli sign_out all"]);
});

test("setup and uninstall record what they change, and no value of a setting", async () => {
  const own = await detachedWorld();
  const keyFile = join(own.folder, "key");
  writeFileSync(keyFile, "sk-made-up\n");
  const tunnel = { kind: "openai", tunnelId: `tunnel_${"0".repeat(32)}`, bin: process.execPath };
  writeFileSync(own.settingsFile, JSON.stringify({ roots: [own.root], tunnels: [tunnel] }));
  await own.cli(["setup", "--no-start", "--mode", "normal", "--port", "4000", "--key-file", keyFile]);
  await own.cli(["uninstall", "--keys"]);
  expect(decisions(own)).toEqual([
    "cli tunnel_key saved",
    "cli settings port",
    "cli settings approvals",
    "cli mode normal",
    "cli uninstall stopped",
    "cli unpair all",
    "cli uninstall keys",
  ]);
});

test("the owner is told what to do, where a model is told to ask the user", async () => {
  const own = await detachedWorld();
  const forOwner = (await own.cli(["doctor"])).stdout;
  expect(forOwner).toContain("Run `npm install -g @openai/codex`");
  expect(forOwner).not.toMatch(/the user/i);
  expect((await own.cli(["call", "get_settings"], { cwd: own.root })).stdout).toContain("Ask the user to run");
});

test("stopping the server is recorded", async () => {
  expect(await recordOf(() => cli("stop"))).toEqual(["cli server stopped"]);
  expect(await recordOf(() => cli("stop"))).toEqual([]);
});
