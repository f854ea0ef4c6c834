import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { detachedWorld, installStandIn } from "../support/edge.js";
import { lacks } from "../support/needs.js";
import { CLI } from "../support/world.js";

test("setup again keeps what is there: comments, roots, tunnels and the token", async () => {
  const world = await detachedWorld();
  const other = join(world.folder, "more code");
  mkdirSync(other);
  const relay = '{ "kind": "relay", "host": "me@server", "publicUrl": "https://a.example" /* mine */ }';
  writeFileSync(
    world.settingsFile,
    `\uFEFF// Mine\r\n{\r\n  "roots": ["../code"], // work\r\n  "tunnels": [${relay}],\r\n}\r\n`,
  );
  const token = await world.json("token");
  const setup = (...flags) => world.cli(["setup", "--no-start", ...flags]);
  const text = () => readFileSync(world.settingsFile, "utf8");

  const before = text();
  await setup();
  expect(text()).toBe(before);

  expect(
    (
      await setup(
        `"${other}"`,
        world.root,
        "--approvals",
        "chat",
        "--tunnel",
        "tailscale",
        "relay",
        "--relay-port",
        "9000",
      )
    ).code,
  ).toBe(0);
  expect(parse(text())).toEqual({
    roots: ["../code", other],
    approvals: { card: false, fromChat: true },
    tunnels: [
      { kind: "relay", host: "me@server", publicUrl: "https://a.example", remotePort: 9000 },
      { kind: "tailscale" },
    ],
  });
  expect(text()).toMatch(/^\/\/ Mine\r\n.*\/\/ work.*\/\* mine \*\//s);
  expect(text()).not.toMatch(/[^\r]\n/);
  expect(await world.json("token")).toEqual(token);

  await world.cli(["mode", "auto"]);
  await setup("--tunnel", "none", "--approvals", "owner", "--mode", "normal");
  expect((await world.cli(["call", "get_settings"], { cwd: world.root })).stdout).toMatch(/mode:? normal/i);
  expect(parse(text())).toMatchObject({ tunnels: [], approvals: { fromChat: false } });
});

test("an answer that is missing or wrong names its flag, and nothing is written", async () => {
  const world = await detachedWorld();
  rmSync(world.settingsFile);
  const root = ["--root", world.root];
  for (const [flags, message] of [
    [[], "Give --root"],
    [["--root", world.env.HOME], "holds your whole home"],
    [["--root", "nowhere"], "no such folder"],
    [[...root, "--tunnel", "openai"], "Give --tunnel-id"],
    [[...root, "--tunnel", "relay", "--relay-host=-oProxyCommand=x"], "does not start with a dash"],
    [[...root, "--tunnel", "relay", "--relay-host", "a", "--relay-url", "http://a.example"], "https://"],
    [[...root, "--release-url", "http://mirror.example"], "https://"],
    [[...root, "--relay-url", "https://a.example/trestle", "--relay-host", "a"], "no path but /mcp"],
  ]) {
    expect(await world.cli(["setup", ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(existsSync(world.settingsFile)).toBe(false);
});

test("with no roots yet, a program under the current folder is found, and a server still serves that folder", async () => {
  const world = await detachedWorld({ roots: [] });
  installStandIn(world, "cloudflared");
  const setup = await world.cli(["setup", world.root, "--no-start", "--tunnel", "cloudflare"]);
  expect(setup.code, setup.stderr).toBe(0);
  world.configure({ port: world.port });
  expect((await world.json("start", "--detach")).roots).toEqual([world.folder]);
});

test.skipIf(process.platform !== "linux" || lacks("script"))(
  "at a terminal, setup asks its questions and shows no key",
  async () => {
    const world = await detachedWorld({}, { withCodex: true });
    world.configure({ port: world.port });
    installStandIn(world, "tunnel-client");
    const key = "sk-made-up-key";
    writeFileSync(join(world.env.HOME, "openai-key"), key);
    const command = `stty cols 160 rows 50; ${process.execPath} ${CLI} setup`;
    const child = spawn("script", ["-qec", command, "/dev/null"], { env: world.env, cwd: world.root });
    let screen = "";
    child.stdout.on("data", (data) => (screen += stripVTControlCharacters(String(data))));
    const answer = async (question, keys) => {
      await expect.poll(() => screen, { timeout: 30_000 }).toContain(question);
      child.stdin.write(keys);
    };
    await answer("Which folder holds", `${world.root}\r`);
    await answer("Add another?", "n");
    await answer("trusts nobody", "\r");
    await answer("ordinary commands?", "j\r");
    await answer("How will ChatGPT reach", " \r");
    await answer("The tunnel's id", `tunnel_${"a".repeat(32)}\r`);
    await answer("A runtime API key", `${key}\r`);
    await answer("when you log in?", "n");
    await answer("plugin in Codex", "n");
    if (findProgram("claude", world.env.PATH.split(delimiter))) await answer("plugin in Claude Code", "n");
    expect((await once(child, "close"))[0], screen).toBe(0);
    expect(screen).toContain("https://chatgpt.com/plugins");
    expect(screen).not.toContain(key);
    expect(parse(readFileSync(world.settingsFile, "utf8"))).toMatchObject({
      roots: [world.root],
      approvals: { mode: "normal" },
    });
  },
);
