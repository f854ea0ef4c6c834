import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { detachedWorld, installStandIn } from "../support/edge.js";
import { listenOnLoopback } from "../support/network.js";

async function post(world, message, token) {
  const headers = {
    authorization: `Bearer ${token ?? readFileSync(join(world.env.TRESTLE_HOME, "keys/token"), "utf8")}`,
    "content-type": "application/json",
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, ...message });
  return fetch(`http://127.0.0.1:${world.port}/mcp`, { method: "POST", headers, body });
}

test("a detached server is reused, restarted as it was started, and stopped", async () => {
  const world = await detachedWorld();
  const { root } = world.project("shop");
  expect((await world.cli(["status"])).code).toBe(1);
  const started = await world.json("start", "--detach", "--profile", "delegate", root);
  expect((await world.json("start", "--detach", "--profile", "delegate", root)).pid).toBe(started.pid);
  expect((await world.cli(["start", "--detach"])).stderr).toContain(`already serves ${root}`);

  const restarted = await world.json("restart");
  expect(restarted).toMatchObject({ url: started.url, profile: "delegate", roots: [root] });
  expect(restarted.pid).not.toBe(started.pid);
  expect(await world.json("stop")).toEqual({ stopped: [restarted.pid] });
  expect((await world.json("status")).running).toBe(false);
  expect((await world.cli(["logs", "-n", "2"])).stdout).toMatch(/^\S+ started: http.*\n\S+ stopped\n$/);
});

test("a server that cannot start says why, and broken settings do not stop the one that runs", async () => {
  const world = await detachedWorld();
  const other = createServer();
  onTestFinished(() => void other.close());
  const taken = await world.cli(["start", "--detach", "--port", String(await listenOnLoopback(other))]);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining("is in use") });

  const { pid } = await world.json("start", "--detach");
  world.configure({ port: "x" });
  expect((await world.cli(["restart"])).stderr).toContain("line 1: port");
  expect((await world.json("status")).pid).toBe(pid);
  expect(await world.json("stop")).toEqual({ stopped: [pid] });
});

test("status shows how far the last call came at each door, and leaves out Trestle's own", async () => {
  const world = await detachedWorld();
  await world.cli(["setup"]);
  expect((await world.json("status")).doors[0]).toEqual({ door: "http", last_arrival: null, last_success: null });
  await post(world, { method: "tools/call", params: { name: "find_projects" } });
  await post(world, { method: "tools/list" }, "wrong");
  await world.cli(["setup"]);
  const { stdout } = await world.cli(["status"]);
  expect(stdout).toMatch(
    /^http +last arrival: .*\(refused with 401: The token is wrong\.\); last success: .*\(find_projects\)$/m,
  );
  expect(stdout).toMatch(/^gateway +last arrival: never; last success: never$/m);
});

test("doctor names a server that is not running, settings that it has not read, and a tool list that has changed", async () => {
  const world = await detachedWorld({ profile: "delegate" });
  const check = async (wanted) => (await world.json("doctor", "--quick")).checks.find(({ name }) => name === wanted);
  const settings = JSON.parse(readFileSync(world.settingsFile, "utf8"));
  // Only a way in from outside needs a server: a stdio host starts its own.
  expect(await world.cli(["doctor", "--quick"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Nothing is broken."),
  });
  world.configure({ ...settings, gateway: { publicUrl: "https://trestle.example" } });
  expect(await world.cli(["doctor", "--quick"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("The first broken link: Server."),
  });
  world.configure(settings);
  await world.cli(["start", "--detach"]);
  await post(world, { method: "tools/list" });
  expect((await check("Clients over http")).state).toBe("ok");

  world.configure({ ...settings, codex: { maxJobs: 2 } });
  expect((await check("Settings")).fix).toBe("Run: trestle restart");
  await world.cli(["restart"]);
  expect((await check("Clients over http")).fix).toContain("press Refresh");
  await post(world, { method: "tools/list" });
  expect(await world.json("doctor", "--quick")).toMatchObject({
    ok: true,
    checks: expect.not.arrayContaining([expect.objectContaining({ fix: expect.stringContaining("Refresh") })]),
  });
});

test.runIf(process.platform === "linux")(
  "the login service takes over, is restarted through its manager, and is kept by setup until it is declined",
  async () => {
    const world = await detachedWorld();
    installStandIn(world, "systemctl");
    const detached = await world.json("start", "--detach");
    const proxy = world.model.url.replace("//", "//user:password@");
    const env = { https_proxy: proxy, NO_PROXY: "127.0.0.1" };
    const { path } = JSON.parse((await world.cli(["service", "install", "--json"], { env })).stdout);
    expect(readFileSync(path, "utf8")).toContain(
      `Environment="https_proxy=${proxy}"\nEnvironment="NO_PROXY=127.0.0.1"`,
    );
    expect(statSync(path).mode & 0o777).toBe(0o600);
    const managed = await world.json("status");
    const restarted = await world.json("restart");
    expect(new Set([detached.pid, managed.pid, restarted.pid]).size).toBe(3);
    expect(readFileSync(`/proc/${restarted.pid}/cmdline`, "utf8")).toContain("--managed");
    await world.cli(["setup", "--yes"]);
    expect(existsSync(path)).toBe(true);
    expect((await world.cli(["setup", "--no-service"])).code).toBe(0);
    expect(existsSync(path)).toBe(false);
    writeFileSync(path, "");
    await world.cli(["service", "remove"]);
    expect(existsSync(path)).toBe(false);
  },
);

test("uninstall stops the server, removes only what it is told to, and keeps unapplied work", async () => {
  const world = await detachedWorld({}, { withCodex: true });
  const project = world.project("shop", { "a.txt": "a\n" });
  const call = (tool, args) => world.cli(["call", tool, JSON.stringify(args)], { cwd: project.root });
  await call("plan_write", { file: "PLAN.md", content: "Plan" });
  world.model.script({ shell: "echo b > b.txt" }, { text: "Done" });
  await call("implement", { task: "Add b", use_worktree: true });
  await world.cli(["start", "--detach"]);
  const home = world.env.TRESTLE_HOME;

  const careful = await world.json("uninstall");
  expect(careful).toMatchObject({ removed: [], warnings: [expect.stringContaining("has not been applied")] });
  expect((await world.json("status")).running).toBe(false);

  await world.cli(["uninstall", "--yes"]);
  const [worktree] = readdirSync(join(home, "worktrees"));
  expect(readFileSync(join(home, "worktrees", worktree, "b.txt"), "utf8")).toBe("b\n");
  expect([join(home, "keys"), project.path(".codex-bridge"), project.path("a.txt")].map(existsSync)).toEqual([
    false,
    false,
    true,
  ]);

  await world.cli(["uninstall", "--yes", "--worktrees"]);
  expect(existsSync(home)).toBe(false);
});
