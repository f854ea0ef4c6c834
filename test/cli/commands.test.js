import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

test("call runs a tool on the current folder, and waits for its job however long the default wait is", async () => {
  const world = await newWorld({ settings: { limits: { waitSec: 0 }, approvals: { mode: "auto" } } });
  const { root: cwd } = world.project("app", {
    "slow.js": 'setTimeout(() => { console.log("late"); process.exit(3); }, 300);',
  });
  expect(await world.cli(["call", "git_status"], { cwd })).toMatchObject({ code: 0, stdout: "Branch main: clean\n" });

  const ran = await world.cli(["call", "run_command", '{"command":"node","args":["slow.js"]}', "--json"], { cwd });
  expect(ran.code).toBe(1);
  expect(JSON.parse(ran.stdout)).toMatchObject({
    status: "failed",
    exit_code: 3,
    is_error: false,
    text: expect.stringMatching(/late$/),
  });
});

test("call asks like any other channel, and never says which command approves", async () => {
  const world = await newWorld();
  const project = world.project("app");
  const call = () => world.cli(["call", "write_file", '{"path":".mcp.json","content":"{}"}'], { cwd: project.root });
  const asked = await call();
  expect(asked.code).toBe(1);
  expect(asked.stdout).not.toContain("trestle approve");
  const [{ id }] = JSON.parse((await world.cli(["approvals", "--json"])).stdout);
  await world.approve(id);
  expect((await call()).code).toBe(0);
  expect(project.read(".mcp.json")).toBe("{}");
});

test.each([
  [["--version"], 0, version],
  [["frobnicate"], 2, "unknown command"],
  [["mode", "yolo"], 2, "Allowed choices are normal, auto"],
  [["start", "--port", "99999"], 2, '--port cannot be "99999"'],
  [["start", "no-such-folder"], 1, "no-such-folder is not a folder"],
  [["call", "nothing"], 2, "There is no tool nothing"],
  [["call", "read_file", "{path:1}"], 2, "not a JSON object"],
  [["call", "read_file", '{"path":true}'], 2, "path: Invalid input"],
  [["approve", "ap_0"], 1, "There is no approval ap_0"],
  [["rollback"], 1, "has no checkpoints"],
])("trestle %j exits with %i", async (args, code, message) => {
  const world = await newWorld();
  const result = await world.cli(args, { cwd: world.root });
  expect(result.stdout + result.stderr).toContain(message);
  expect(result.code).toBe(code);
});

test("a broken settings file stops a server before anything is written", async () => {
  const world = await newWorld();
  writeFiles(world.env.TRESTLE_HOME, { "config.json": '{\n  "prot": 1\n}' });
  const { code, stderr, stdout } = await world.cli(["stdio"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("config.json, line 2: prot: there is no such setting.\nCorrect the file");
  expect(readdirSync(world.env.TRESTLE_HOME)).toEqual(["config.json"]);
});

test("processes that meet in a new home agree on one token and one store", async () => {
  const world = await newWorld();
  const all = await Promise.all(
    [["token"], ["token"], ["token"], ["mode", "auto"], ["approvals"], ["audit"]].map((args) => world.cli(args)),
  );
  expect(all.map(({ stderr }) => stderr)).toEqual(Array(6).fill(""));
  expect(new Set(all.slice(0, 3).map(({ stdout }) => stdout)).size).toBe(1);
  expect(all[0].stdout).toMatch(/^[0-9a-f]{64}\n$/);
  const headers = { authorization: `Bearer ${all[0].stdout.trim()}` };
  expect((await (await world.http()).post({ method: "ping" }, headers)).status).toBe(200);
});
