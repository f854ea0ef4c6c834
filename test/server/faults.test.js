// A server outlives trouble with its store and the death of another, and leaves nothing half done.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { batchOf } from "../../src/edit/batch.js";
import { PATIENTLY, script, startUntilReady } from "../commands/calls.js";
import { treeOf } from "../edit/tree.js";
import { servicesOf } from "../git/projects.js";
import { newWorld, sharedServer } from "../support/fixtures.js";

const onElicit = () => ({ action: "accept", content: { approve: true } });
const { world, armed } = await sharedServer({ settings: { approvals: { mode: "auto" } }, server: { onElicit } });
const services = servicesOf(world);
const { store } = services;
const WAITING = "echo ready; until [ -e stop ]; do sleep 0.05; done";

/** Makes the store refuse one kind of write while `work` runs. */
async function refusing(write, work) {
  store.run(`CREATE TRIGGER refuse BEFORE ${write} BEGIN SELECT RAISE(ABORT, 'no room'); END`);
  await work().finally(() => store.run("DROP TRIGGER refuse"));
}

test("a job can be cancelled while the store takes no write, and its end is recorded later", async () => {
  const { project, chat } = await armed({ a: "" });
  const job_id = await startUntilReady(chat, script(project, WAITING));
  await refusing("UPDATE ON jobs", async () => {
    expect((await chat.ok("job_cancel", { job_id })).fields.status).toBe("cancelled");
  });
  await expect.poll(() => services.jobs.get(job_id).status, PATIENTLY).toBe("cancelled");
});

test("a store that cannot be read under a running job ends neither the job nor the server", async () => {
  const { project, chat } = await armed({ a: "" });
  const job_id = await startUntilReady(chat, script(project, WAITING));
  store.run("ALTER TABLE jobs RENAME TO hidden");
  await sleep(400);
  store.run("ALTER TABLE hidden RENAME TO jobs");
  project.write({ stop: "" });
  expect((await chat.ok("job_status", { job_id })).fields.status).toBe("completed");
});

test("an edit succeeds although the store refuses the folder's new signature", async () => {
  const { project, chat } = await armed({ a: "old" });
  await chat.ok("checkpoint");
  store.run("UPDATE histories SET signature = 'earlier'");
  await refusing("UPDATE ON histories", () => chat.ok("edit_file", { path: "a", search: "old", replace: "new" }));
  expect(project.read("a")).toBe("new");
});

test("a command runs although the ports of other sandboxes cannot be read", async () => {
  const { chat } = await armed({ a: "" });
  store.run("ALTER TABLE sandboxPorts RENAME TO hidden");
  const running = chat.ok("run_command", { command: "node", args: ["-p", "1"] });
  const { fields } = await running.finally(() => store.run("ALTER TABLE hidden RENAME TO sandboxPorts"));
  expect(fields.status).toBe("completed");
});

test("an edit whose step cannot be ended has still happened, says so, and can be undone", async () => {
  const { project, chat } = await armed({ a: "old" });
  await refusing("UPDATE ON steps", () => chat.ok("edit_file", { path: "a", search: "old", replace: "new" }));
  await chat.ok("rollback");
  expect(project.read("a")).toBe("old");
});

test("an answer of the owner's that cannot be stored fails the call as any error does", async () => {
  const { project, chat } = await armed({ a: "" });
  project.write({ a: "changed" });
  await refusing("INSERT ON audit", async () => {
    expect((await chat.call("git_commit", { message: "m" })).text).toMatch(/^error: system_error\n\nno room/);
  });
});

test("a host gets its tools while the store takes no write", async () => {
  const { client } = await (await world.http()).connect();
  await refusing("INSERT ON state", async () => expect((await client.listTools()).tools).not.toEqual([]));
});

test("a server starts on a damaged store, and its calls name the store", async () => {
  const other = await newWorld();
  const project = other.project("project", { a: "" });
  await other.cli(["call", "run_command", '{"command":"ls"}'], { cwd: project.root });
  for (const end of ["", "-wal"])
    writeFileSync(join(other.env.TRESTLE_HOME, `store/trestle.db${end}`), "x".repeat(5000));
  expect((await (await other.stdio()).call("init", { project: project.root })).body).toContain("trestle.db is damaged");
});

test("a server that was running already never shows the half of a batch that a killed one left", async () => {
  const names = Array.from({ length: 10 }, (_, index) => `f${index}`);
  const { project, chat } = await armed(Object.fromEntries(names.map((name) => [name, "old\n"])));
  const before = treeOf(project.root);
  const victim = await world.stdio({
    nodeArgs: ["--import", new URL("../edit/crash.preload.js", import.meta.url).href],
    env: { CRASH_AT: "4", CRASH_UNDER: project.path("f") },
  });
  const edits = names.map((path) => ({ path, search: "old", replace: "new" }));
  await expect(victim.session(chat.token).call("edit_pack", { edits })).rejects.toThrow("closed");
  expect([project.read("f0"), project.read("f9")]).toEqual(["new\n", "old\n"]);
  expect((await chat.ok("read_file", { path: "f0" })).body).toContain("old");
  expect(treeOf(project.root)).toEqual(before);
});

test("a batch waits for a snapshot that is being taken", async () => {
  const { root, path } = world.project("snapshot", { a: "" });
  const project = await services.projects.open(root);
  const { written } = await services.shadows.withLock(project, async () => {
    const written = services.editor.apply(project, batchOf(project, [{ op: "create", path: "b", content: "" }]));
    await sleep(100);
    expect(existsSync(path("b"))).toBe(false);
    return { written };
  });
  await written;
  expect(existsSync(path("b"))).toBe(true);
});
