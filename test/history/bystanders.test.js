// Undo beside the owner's own programs, and beside another chat on an overlapping folder.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, linkSync, renameSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { approvingServer } from "../git/projects.js";
import { lacks } from "../support/needs.js";

const { world, server, armed } = await approvingServer();
const onLinux = test.runIf(process.platform === "linux");
const IGNORING = { ".gitignore": "*.log\n*.db*\n*.cache\n", a: "1\n" };
const sh = (chat, script, more) => chat.ok("run_command", { command: "sh", args: ["-c", script], ...more });
const appears = (project, file) => expect.poll(() => existsSync(project.path(file)), { timeout: 30_000 }).toBe(true);

test("an ignored file that has changed again does not stop a command from being taken back", async () => {
  const { project, chat } = await armed(IGNORING);
  project.write({ "server.log": "1\n", "dev.db": "\0old", "dev.db-wal": "\0old" });
  const { step_id } = (await sh(chat, "for f in a server.log dev.db dev.db-wal; do echo 2 >>$f; done")).fields;
  for (const file of ["server.log", "dev.db-wal"]) appendFileSync(project.path(file), "3\n");
  expect((await chat.call("rollback", { files: ["server.log"] })).error).toBe("conflict");
  expect((await chat.ok("rollback")).body).toContain("changed again since: dev.db, dev.db-wal, server.log.");
  expect(["a", "server.log", "dev.db"].map((file) => project.read(file))).toEqual(["1\n", "1\n2\n3\n", "\0old2\n"]);
  await chat.ok("rollback", { id: step_id, files: ["dev.db"] });
  expect([project.read("dev.db"), project.read("dev.db-wal")]).toEqual(["\0old", "\0old"]);
});

test("a database is not put back under a journal that was written later", async () => {
  const { project, chat } = await armed(IGNORING);
  project.write({ "dev.db": "\0old" });
  await sh(chat, "echo 2 >a; echo 2 >>dev.db");
  await sleep(30);
  project.write({ "dev.db-wal": "\0later" });
  await chat.ok("rollback");
  expect([project.read("a"), project.read("dev.db")]).toEqual(["1\n", "\0old2\n"]);
});

test("an approval outlasts changes to ignored files, and a growing log stays", async () => {
  const project = world.project("busy", IGNORING);
  const chat = await (await world.stdio()).arm(project);
  project.write({ "server.log": "1\n", "x.cache": "1\n" });
  const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
  project.write({ a: "2\n", "server.log": "1\n2\n", "x.cache": "2\n" });
  const { approval_id } = (await chat.call("rollback", { id })).fields;
  project.write({ "server.log": "1\n2\n3\n", "x.cache": "3\n" });
  await world.approve(approval_id);
  await chat.ok("resume_call", { approval_id });
  expect(["a", "server.log", "x.cache"].map((file) => project.read(file))).toEqual(["1\n", "1\n2\n3\n", "1\n"]);
});

onLinux("a file that a running program writes is not replaced under it", async () => {
  const { project, chat } = await armed(IGNORING);
  project.write({ "dev.db": "old\n" });
  const id = (await chat.ok("checkpoint")).fields.checkpoint_id;
  const program = spawn("sh", ["-c", "exec 3>>dev.db; echo new >&3; echo; read _"], { cwd: project.root });
  onTestFinished(() => program.kill());
  await once(program.stdout, "data");
  project.write({ a: "2\n" });
  expect((await chat.ok("rollback", { id })).body).toContain("open for writing: dev.db.");
  expect([project.read("a"), project.read("dev.db")]).toEqual(["1\n", "old\nnew\n"]);
  expect((await chat.call("rollback", { id })).error).toBe("busy");
  program.stdin.end();
  await once(program, "exit");
  await chat.ok("rollback", { id });
  expect(project.read("dev.db")).toBe("old\n");
});

onLinux("what the owner saves while a command is idle is not the command's", async () => {
  const { project, chat } = await armed({ a: "1\n", b: "1\n" });
  const { job_id } = (await sh(chat, "echo 1 >made; exec sleep 600", { wait_sec: 0 })).fields;
  await appears(project, "made");
  await sleep(700);
  project.write({ a: "in place\n", "b~": "by rename\n" });
  renameSync(project.path("b~"), project.path("b"));
  await sleep(700);
  expect((await chat.ok("job_cancel", { job_id })).body).toContain("not the job's: M a, M b");
  await chat.ok("rollback");
  expect([project.read("a"), project.read("b")]).toEqual(["in place\n", "by rename\n"]);
  expect(existsSync(project.path("made"))).toBe(false);
});

test("an edit by a chat on a subfolder is not the work of a command on the whole", async () => {
  const { project, chat } = await armed({ "lib/a": "1\n" });
  const inner = await server.arm({ root: project.path("lib") });
  const { job_id } = (await sh(chat, "touch made; while :; do cat lib/a; sleep 0.01; done", { wait_sec: 0 })).fields;
  await appears(project, "made");
  await inner.ok("edit_file", { path: "a", search: "1", replace: "2" });
  await chat.ok("job_cancel", { job_id });
  await chat.ok("rollback");
  expect([project.read("lib/a"), existsSync(project.path("made"))]).toEqual(["2\n", false]);
});

test("an edit through a hard link is taken back under both names, which stay linked", async () => {
  const { project, chat } = await armed({ a: "1\n" });
  linkSync(project.path("a"), project.path("b"));
  await chat.ok("edit_file", { path: "a", search: "1", replace: "2" });
  expect(project.read("b")).toBe("2\n");
  await chat.ok("rollback");
  expect([project.read("a"), project.read("b")]).toEqual(["1\n", "1\n"]);
  expect(statSync(project.path("a")).ino).toBe(statSync(project.path("b")).ino);
});

test("git refreshing its index makes no new checkpoint, and staging does", async () => {
  const { project, chat } = await armed({ a: "1\n" });
  project.write({ new: "" });
  const take = async () => (await chat.ok("checkpoint")).fields.checkpoint_id;
  const first = await take();
  project.git("update-index", "--index-version", "4");
  expect(await take()).toBe(first);
  project.git("add", "new");
  expect(await take()).not.toBe(first);
});

test.skipIf(process.platform !== "linux" || lacks("python3"))(
  "writes through a memory map are saved, and a mapped file is left alone",
  async () => {
    const { project, chat } = await armed(IGNORING);
    project.write({ "dev.db": "0" });
    // Python's own mmap keeps a descriptor, which a program in C or Go need not do.
    const script = `import mmap, os, sys
mapped = mmap.mmap(os.open("dev.db", os.O_RDWR), 1)
os.closerange(3, 9)
for line in sys.stdin: mapped[0] = ord(line[0]); print(flush=True)`;
    const program = spawn("python3", ["-c", script], { cwd: project.root });
    onTestFinished(() => program.kill());
    const saved = [];
    for (const digit of "12") {
      program.stdin.write(`${digit}\n`);
      await once(program.stdout, "data");
      // Git reads a file again anyway for as long as it is under a second old.
      await sleep(digit === "1" ? 1100 : 0);
      saved.push((await chat.ok("checkpoint")).fields.checkpoint_id);
    }
    expect((await chat.call("rollback", { id: saved[0], files: ["dev.db"] })).error).toBe("busy");
    program.stdin.end();
    await once(program, "exit");
    await sh(chat, "echo lost >dev.db");
    await chat.ok("rollback", { id: saved[1], files: ["dev.db"] });
    expect(project.read("dev.db")).toBe("2");
  },
);

test.each([
  ["files that no package manager put there", {}],
  [
    "a repository of the owner's beside Composer's packages",
    { "composer.json": "{}", "vendor/composer/installed.json": "{}" },
  ],
])("an ignored vendor folder is saved if it has %s", async (_name, files) => {
  const { project, chat } = await armed({ ".gitignore": "vendor\n" });
  project.write({ ...files, "vendor/sdk/patched.c": "mine" });
  if (files["composer.json"]) project.git("init", "--quiet", "vendor/sdk");
  await sh(chat, "echo lost >vendor/sdk/patched.c");
  await chat.ok("rollback");
  expect(project.read("vendor/sdk/patched.c")).toBe("mine");
});
