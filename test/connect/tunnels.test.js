import { createHash } from "node:crypto";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { zipSync } from "fflate";
import { expect, onTestFinished, test } from "vitest";
import { announced, detachedWorld, installStandIn, standInProgram, startEdge } from "../support/edge.js";
import { listenOnLoopback, rawRequest } from "../support/network.js";
import { writeFiles } from "../support/world.js";

const TUNNEL_ID = `tunnel_${"0123456789abcdef".repeat(2)}`;
const KEY = "sk-proj-made-up-runtime-key-0123456789";

async function worldWith(program) {
  const world = await detachedWorld();
  if (program) installStandIn(world, program);
  const settings = JSON.parse(readFileSync(world.settingsFile, "utf8"));
  world.configure({ ...settings, proxy: { url: await startEdge(world) } });
  const put = (name, text = "") => {
    writeFileSync(join(world.env.HOME, name), text);
    return join(world.env.HOME, name);
  };
  const calls = () => readFileSync(join(world.env.HOME, "stand-in-calls"), "utf8").trim().split("\n").map(JSON.parse);
  /** A request that arrives at the maker's end of a tunnel. */
  const arrive = (name, path, options) =>
    rawRequest(`http://127.0.0.1:${announced(world, name)}${path}`, {
      ...options,
      headers: { host: name, ...options?.headers },
    });
  const openai = [
    "setup",
    "--tunnel",
    "openai",
    "--tunnel-id",
    TUNNEL_ID,
    "--key-file",
    put("typed-key", `\uFEFF${KEY}\r\n`),
  ];
  put("openai-key", KEY);
  return Object.assign(world, { put, calls, arrive, openai });
}

const LIST = {
  method: "POST",
  headers: { "content-type": "application/json", authorization: "Bearer the-connector's-own" },
  body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
};

test("OpenAI's tunnel carries calls with the local token, and its key is in one owner-only file", async () => {
  const world = await worldWith("tunnel-client");
  world.env.OPENAI_API_KEY = KEY;
  const { stdout, code } = await world.cli(world.openai);
  expect(code, stdout).toBe(0);
  expect(stdout).toContain(`Choose "Tunnel" and ${TUNNEL_ID}`);
  expect((await world.arrive(TUNNEL_ID, "/mcp", LIST)).body).toContain("find_projects");
  expect((await world.json("status")).gateway_url).toBeUndefined();
  expect((await world.cli(["phone", "pair"])).stderr).toContain("a phone cannot open a page through it");

  const home = world.env.TRESTLE_HOME;
  expect(statSync(join(home, "keys/openai-tunnel")).mode & 0o777).toBe(0o600);
  const written = ["config.json", "tunnels/openai.yaml"].map((name) => readFileSync(join(home, name), "utf8"));
  expect(stdout + written + JSON.stringify(world.calls())).not.toContain(KEY);

  world.put("openai-stalled");
  const doctor = await world.json("doctor", "--quick");
  expect(doctor.broken).toBe("Tunnel openai");
  expect(doctor.checks.find(({ name }) => name === doctor.broken).detail).toContain("last reached OpenAI 10 min ago");
});

test("OpenAI's client starts no Codex, and listens only on a socket in a private folder, however long its path", async () => {
  const world = await worldWith("tunnel-client");
  const settings = JSON.parse(readFileSync(world.settingsFile, "utf8"));
  world.env.TRESTLE_HOME = join(world.folder, "long-".repeat(25));
  world.env.TUNNEL_CLIENT_CODEX_APP_SERVER_COMMAND = "codex app-server";
  world.configure(settings);
  const tunnels = join(world.env.TRESTLE_HOME, "tunnels");
  writeFiles(tunnels, { "openai.sock": "left behind" });
  chmodSync(tunnels, 0o755);

  expect(await world.json(...world.openai)).toMatchObject({ ok: true });
  expect(readFileSync(join(tunnels, "openai.url"), "utf8")).toMatch(/^http\+unix:/);
  expect([statSync(join(tunnels, "openai.sock")).isSocket(), statSync(tunnels).mode & 0o777]).toEqual([true, 0o700]);
  const bridge = JSON.parse(readFileSync(join(world.env.HOME, "openai-bridge"), "utf8"));
  expect(bridge).toEqual({ program: process.execPath, status: 0, stdout: "" });
});

test("a key that OpenAI refuses is named as the cause", async () => {
  const world = await worldWith("tunnel-client");
  world.put("openai-key", "another");
  await world.cli([...world.openai, "--no-start"]);
  await world.cli(["start", "--detach"]);
  await expect
    .poll(async () => (await world.cli(["doctor", "--quick"])).stdout, { timeout: 30_000 })
    .toMatch(/BROKEN Tunnel openai: .*\n.*Tunnels Read and Use/);
});

test("a download is installed only if it has the checksum that the release lists", async () => {
  const world = await worldWith();
  const archive = zipSync({
    "tunnel-client": Buffer.from(standInProgram("tunnel-client")),
    "../outside": Buffer.from("x"),
  });
  const name = `tunnel-client-v0.0.16-${process.platform}-${process.arch.replace("x64", "amd64")}.zip`;
  let checksum = "0".repeat(64);
  const releases = createServer(({ url }, response) => {
    if (url === "/latest/download/SHA256SUMS.txt")
      response.end(`${"1".repeat(64)}  ${name}.spdx.json\n${checksum}  ${name}\n`);
    else response.writeHead(url === `/download/v0.0.16/${name}` ? 200 : 404).end(archive);
  });
  onTestFinished(() => void releases.close());
  const download = [
    ...world.openai,
    "--download",
    "--release-url",
    `http://127.0.0.1:${await listenOnLoopback(releases)}`,
  ];
  const installed = (file) => existsSync(join(world.env.TRESTLE_HOME, file));

  expect((await world.cli(world.openai)).stderr).toContain("tunnel-client is not installed");
  expect(await world.cli(download)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("does not have the checksum"),
  });
  expect([installed("tunnels/tunnel-client"), existsSync(join(world.env.HOME, "stand-in-calls"))]).toEqual([
    false,
    false,
  ]);

  checksum = createHash("sha256").update(archive).digest("hex");
  expect((await world.cli(download)).code).toBe(0);
  expect([installed("tunnels/tunnel-client"), installed("outside")]).toEqual([true, false]);
});

test("Tailscale and a quick tunnel lead only to the gateway, each as an issuer of its own, and end with the server", async () => {
  const world = await worldWith("tailscale");
  installStandIn(world, "cloudflared");
  const { ok, public_urls } = await world.json("setup", "--tunnel", "tailscale", "cloudflare");
  expect(ok).toBe(true);
  expect(public_urls).toEqual([
    "https://laptop.tailnet.ts.net/mcp",
    expect.stringMatching(/^https:\/\/quick-\d+\.trycloudflare\.com\/mcp$/),
  ]);

  const token = (await world.json("token")).token;
  for (const { host, origin } of public_urls.map((url) => new URL(url))) {
    const metadata = JSON.parse((await world.arrive(host, "/.well-known/oauth-authorization-server")).body);
    expect(metadata).toMatchObject({ issuer: origin, token_endpoint: `${origin}/token` });
    expect((await world.arrive(host, "/mcp", { ...LIST, headers: { "x-trestle-token": token } })).status).toBe(401);
  }
  await world.cli(["stop"]);
  for (const { pid } of world.calls()) await expect.poll(() => isRunning(pid)).toBe(false);
});

function isRunning(pid) {
  try {
    return process.kill(pid, 0) && !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z");
  } catch {
    return false;
  }
}

test("a named Cloudflare tunnel is signed in, created and routed once, whatever the owner's own settings name", async () => {
  const world = await worldWith("cloudflared");
  writeFiles(world.env.HOME, { ".cloudflared/config.yml": "tunnel: the-owners-own\n" });
  const setup = ["setup", "--tunnel", "cloudflare", "--cloudflare-hostname", "trestle.example.com"];
  await world.cli([...setup, "--no-start"]);
  expect(await world.json(...setup)).toMatchObject({ ok: true, public_urls: ["https://trestle.example.com/mcp"] });
  expect(
    world
      .calls()
      .map(({ args }) => args[3])
      .filter((step) => ["login", "create"].includes(step)),
  ).toEqual(["login", "create"]);
});

test("a tunnel that cannot start is named with its fix, and the local door still works", async () => {
  const world = await worldWith("tailscale");
  world.put("tailscale-logged-out");
  const { stdout, code } = await world.cli(["setup", "--tunnel", "tailscale"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /ok +Tools.*\nBROKEN Tunnel tailscale: Tailscale is not signed in.*\n +Fix: Run: tailscale up/,
  );
});
