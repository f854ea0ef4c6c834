import { execFileSync, spawn, spawnSync } from "node:child_process";
import { on, once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual as isSame } from "node:util";
import { treeOf } from "../test/edit/tree.js";
import { createWorld } from "../test/support/world.js";
import { APPROVING, query, settled, storeOf, within } from "./probes.mjs";
import { Rule, scaled } from "./rules.mjs";

const SELF = fileURLToPath(import.meta.url);
const PAGE = 4096;
const DISK_MB = 24;
const FULL = /disk is full/i;
const READ_ONLY = /read-only|permission/i;
const DAMAGED = /is damaged/;

/** The trials mount file systems, so they run in a mount namespace of their own, which takes the mounts with it. */
export async function* faults(_world, { scale }) {
  const command = ["--map-root-user", "--mount", process.execPath, SELF, String(scale)];
  const child = spawn("unshare", command, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  const exited = once(child, "exit");
  for await (const [row] of on(child, "message", { close: ["disconnect"] })) yield row;
  const [code] = await exited;
  if (code !== 0) throw new Error("The trial broke off, as printed above. It needs user namespaces for its mounts.");
}

const text = (name, version) => `${name} in version ${version}\n`.repeat(300);
const filesOf = (version) =>
  Object.fromEntries(["a.txt", "src/b.txt", "src/c.txt"].map((name) => [name, text(name, version)]));

/** A project in use, with a checkpoint and uncommitted work, and the means to judge calls on it. */
async function scene(world, title) {
  const rules = [
    "errors that do not name the cause",
    "calls that harmed the files or git's index",
    "calls that still fail once the cause is gone",
  ].map((name) => new Rule(`${title}: ${name}`));
  const [clear, intact, recovered] = rules;
  const project = world.project("project", filesOf(0));
  const server = await world.stdio(APPROVING);
  const chat = await server.arm(project);
  const first = (await chat.ok("checkpoint")).fields.checkpoint_id;
  await chat.ok("run_command", { command: "true" });
  let version = 0;

  const filesNow = () => Object.fromEntries(Object.keys(filesOf(0)).map((name) => [name, project.read(name)]));
  const state = () => [treeOf(project.root), project.git("ls-files", "--stage"), project.git("rev-parse", "HEAD")];
  /** The calls that change something: tool, arguments, and the files that must be there if it succeeds. */
  const changes = [
    () => {
      const files = filesOf(++version);
      const edits = Object.entries(files).map(([path, replace]) => ({ path, search: project.read(path), replace }));
      return ["edit_pack", { edits }, files];
    },
    () => ["rollback", { id: first }, filesOf(0)],
    () => ["git_commit", { message: `Version ${version}` }],
    () => ["checkpoint", {}],
    () => ["plan_write", { file: "PLAN.md", content: text("plan", version) }],
    () => ["run_command", { command: "node", args: ["-p", "'output '.repeat(2000)"] }],
  ];
  const reads = [
    ["read_file", { path: "a.txt" }],
    ["grep", { pattern: "version" }],
    ["git_diff", {}],
    ["checkpoints", {}],
    ["job_status", {}],
    ["init", { project: project.root }],
  ].map((call) => () => call);

  return {
    project,
    server,
    chat,
    calls: [...changes, ...reads],
    changes,
    rules,
    /** As the user would, between two calls. */
    work: () => project.write(filesOf(++version)),
    /** A call may succeed in spite of the fault. If it does not, it says why and changes nothing. */
    async judge(caller, next, cause) {
      const [tool, args, files = filesNow()] = next();
      const before = state();
      const reply = await settled(caller.call(tool, { ...(tool === "run_command" && { wait_sec: 10 }), ...args }));
      const failed = reply.isError || (reply.fields.status ?? "completed") !== "completed";
      if (failed) clear.check(cause.test(reply.text) && reply.error !== "internal", `${tool}: ${reply.text}`);
      intact.check(failed ? isSame(state(), before) : isSame(filesNow(), files), `${tool}: ${reply.text}`);
      return !failed;
    },
    async judgeRecovered(caller, next) {
      const [tool, args] = next();
      const { isError, text } = await settled(caller.call(tool, args));
      recovered.check(!isError && !/^job_\w+ running/m.test(text), `${tool}: ${text}`);
    },
    /** Starts a job that runs until `end` is called. */
    async longJob(caller) {
      const script = "touch started; until rm stop; do sleep 0.05; done 2>/dev/null; rm started";
      await caller.ok("run_command", { command: "sh", args: ["-c", script], wait_sec: 0 });
      await within(20, () => fs.existsSync(project.path("started")));
      return async () => {
        project.write({ stop: "" });
        await within(5, () => !fs.existsSync(project.path("started")));
        await sleep(1000);
      };
    },
  };
}

/** Leaves ever more room, so that the disk runs out at each write of each call in turn. */
async function fullDisk(world, mount, scale, title, folder) {
  mount(folder, "-t", "tmpfs", "-o", `size=${DISK_MB}m,mode=700`, "tmpfs");
  world.configure({ approvals: { mode: "auto" } });
  const { chat, calls, changes, rules, work, judge, judgeRecovered, longJob } = await scene(world, title);
  const ballast = join(folder, "ballast");
  const leave = (pages) => {
    // It ends with an error when the disk is full.
    spawnSync("dd", ["if=/dev/zero", `of=${ballast}`, "bs=1M", `count=${DISK_MB}`]);
    fs.truncateSync(ballast, fs.statSync(ballast).size - pages * PAGE);
  };
  const free = () => fs.rmSync(ballast);
  // Pages of the write-ahead log that were written once are used again, which would hide a full disk from the store.
  const emptyLog = () => query(world, "PRAGMA wal_checkpoint(TRUNCATE)");

  for (const next of calls) {
    for (let pages = 0, isDone = false; !isDone && pages < 400; pages += scaled(1, 1 / scale)) {
      work();
      emptyLog();
      leave(pages);
      isDone = await judge(chat, next, FULL);
      free();
    }
    work();
    await judgeRecovered(chat, next);
  }

  const end = await longJob(chat);
  emptyLog();
  leave(0);
  await end();
  const late = await world.stdio(APPROVING).catch(() => undefined);
  rules[0].check(late, "A server does not start on a full disk");
  free();
  await sleep(1000);
  for (const next of calls.toReversed()) {
    if (changes.includes(next)) work();
    await judgeRecovered(chat, next);
  }
  return rules;
}

async function readOnly(world, mount) {
  world.configure({ approvals: { mode: "auto" } });
  const { project, chat, calls, rules, work, judge, judgeRecovered } = await scene(world, "A read-only project");
  const judgeAll = async (caller, forbid, allow) => {
    work();
    forbid();
    for (const next of calls) await judge(caller, next, READ_ONLY);
    allow();
    for (const next of calls) {
      work();
      await judgeRecovered(caller, next);
    }
  };
  const remount = (mode) => () => execFileSync("mount", ["-o", `remount,bind,${mode}`, project.root]);
  mount(project.root, "--bind", project.root);
  await judgeAll(chat, remount("ro"), remount("rw"));

  // Permissions bind root only once it has given up the right to override them.
  const wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"];
  const bound = (await world.stdio({ ...APPROVING, wrapper })).session(chat.token);
  const chmod = (mode, path) => () => execFileSync("chmod", ["-R", mode, project.path(path)]);
  for (const path of [".", "src", ".git"]) await judgeAll(bound, chmod("a-w", path), chmod("u+w", path));
  return rules;
}

async function damagedStore(world, _mount, scale) {
  world.configure({ approvals: { mode: "auto" } });
  const { project, server, chat, calls, rules, work, judge, judgeRecovered, longJob } = await scene(
    world,
    "A damaged store",
  );
  const store = storeOf(world);
  query(world, "PRAGMA wal_checkpoint(TRUNCATE)");
  await server.close();
  const sound = fs.readFileSync(store);
  const put = (bytes) => {
    for (const suffix of ["", "-wal", "-shm"]) fs.rmSync(store + suffix, { force: true });
    if (bytes) fs.writeFileSync(store, bytes);
  };
  const spoilt = (page) => Buffer.from(sound).fill("not a page ", page * PAGE, (page + 1) * PAGE);
  const pages = Array.from({ length: sound.length / PAGE }, (_, page) => page);
  const damages = [
    sound.subarray(0, sound.length / 2 + 100),
    ...pages.filter((page) => page % scaled(1, 1 / scale) === 0).map(spoilt),
  ];
  const judgeAll = async (victim) => {
    for (const next of calls) {
      work();
      await judge(victim.session(chat.token), next, DAMAGED);
    }
    await victim.close();
  };
  for (const bytes of damages) {
    put(bytes);
    const victim = await world.stdio(APPROVING).catch(() => undefined);
    if (rules[0].check(victim, "A server does not start, so its host cannot show why")) await judgeAll(victim);
  }

  // Under a server with a job. Another process's write makes it read the pages again.
  put(sound);
  const victim = await world.stdio(APPROVING);
  const end = await longJob(victim.session(chat.token));
  query(world, "UPDATE sessions SET usedAt = usedAt + 1 RETURNING id");
  query(world, "PRAGMA wal_checkpoint(TRUNCATE)");
  execFileSync("dd", [
    "if=/dev/urandom",
    `of=${store}`,
    `bs=${PAGE}`,
    `count=${pages.length}`,
    "conv=notrunc",
    "status=none",
  ]);
  await sleep(1000);
  await end();
  await judgeAll(victim);

  // What the error advises.
  put(undefined);
  const fresh = await (await world.stdio(APPROVING)).arm(project);
  for (const next of calls.filter((each) => each()[0] !== "rollback")) {
    work();
    await judgeRecovered(fresh, next);
  }

  // What each snapshot passes on to the next only saves time, so no call may fail for it.
  const shadows = join(world.env.TRESTLE_HOME, "checkpoints");
  for (const name of ["index", "index.json"]) {
    for (const damage of ["", "not what it was ".repeat(100)]) {
      fs.writeFileSync(join(shadows, fs.readdirSync(shadows)[0], name), damage);
      await judgeRecovered(fresh, () => ["checkpoint", {}]);
    }
  }
  return rules;
}

if (process.argv[1] === SELF) {
  const trials = [
    (world, ...rest) => fullDisk(world, ...rest, "A full disk under the project", world.root),
    (world, ...rest) => fullDisk(world, ...rest, "A full disk under Trestle's home", world.env.TRESTLE_HOME),
    readOnly,
    damagedStore,
  ];
  for (const trial of trials) {
    const world = await createWorld();
    const mounted = [];
    const mount = (folder, ...args) => {
      fs.mkdirSync(folder, { recursive: true });
      execFileSync("mount", [...args, folder]);
      mounted.push(folder);
    };
    try {
      for (const rule of await trial(world, mount, Number(process.argv[2]))) process.send(rule.row());
    } finally {
      for (const folder of mounted) execFileSync("umount", ["--lazy", folder]);
      await world.close();
    }
  }
}
