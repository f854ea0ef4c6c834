import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { listenOnLoopback } from "../network.js";
import { args, fail, forward, inHome, onlyKeys } from "./shared.js";

const options = {
  "profile-file": { type: "string" },
  "url-file": { type: "string" },
  json: { type: "boolean" },
  "require-control-plane-poll": { type: "boolean" },
};
const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
const resolved = (value) => (value.startsWith("file:") ? readFileSync(value.slice(5), "utf8") : value);

const ON_SOCKET = "http+unix://";

/** The real client starts this as it starts, and lets whoever reaches its health listener use it. */
function startCodex() {
  const setting = (name) => process.env[`TUNNEL_CLIENT_CODEX_APP_SERVER_${name}`]?.trim();
  const [program, ...words] = setting("COMMAND")
    ? ["zsh", "-lc", setting("COMMAND")]
    : [setting("CMD") || "codex", ...(setting("ARGS") || "app-server").split(/\s+/)];
  const { status, stdout } = spawnSync(program, words, { input: "", encoding: "utf8" });
  writeFileSync(inHome("openai-bridge"), JSON.stringify({ program, status, stdout }));
}

/** Returns what goes into the URL file. A socket takes the place of the port, and its path is kept as it is given. */
async function listen(server, { unix_socket }) {
  if (!unix_socket) return `http://127.0.0.1:${await listenOnLoopback(server)}`;
  await once(server.listen(unix_socket), "listening");
  return ON_SOCKET + Buffer.from(unix_socket).toString("base64url");
}

async function askHealth(url) {
  const onSocket = { socketPath: Buffer.from(url.slice(ON_SOCKET.length), "base64url").toString() };
  const [response] = await once(get(url.startsWith(ON_SOCKET) ? onSocket : url), "response");
  return Number(await text(response));
}

if (positionals[0] === "run") {
  const profile = JSON.parse(readFileSync(values["profile-file"], "utf8"));
  onlyKeys(profile, {
    config_version: true,
    control_plane: { base_url: true, tunnel_id: true, api_key: true },
    mcp: { server_urls: { channel: true, url: true }, extra_headers: true, discovery_extra_headers: true },
    health: { listen_addr: true, unix_socket: true, url_file: true },
    log: { level: true, format: true, file: true },
  });
  startCodex();
  const isAccepted = resolved(profile.control_plane.api_key) === readFileSync(inHome("openai-key"), "utf8");
  if (!isAccepted) console.error('{"level":"ERROR","msg":"poll failed","status":401}');
  const polledAt = () => (!isAccepted ? 0 : Date.now() / 1000 - (existsSync(inHome("openai-stalled")) ? 600 : 0));
  const health = createServer((_request, response) => response.end(String(polledAt())));
  const { url } = profile.mcp.server_urls.find(({ channel }) => channel === "main");
  const added = Object.entries(profile.mcp.extra_headers).map(([name, value]) => [name.toLowerCase(), resolved(value)]);
  await forward(profile.control_plane.tunnel_id, url, ({ host: _, ...given }) => ({
    ...Object.fromEntries(added),
    ...given,
  }));
  writeFileSync(profile.health.url_file, await listen(health, profile.health));
} else if (positionals[0] === "health") {
  const ask = async () => askHealth(readFileSync(values["url-file"], "utf8"));
  const value = await ask().catch(() => 0);
  console.log(
    JSON.stringify({ control_plane_poll: { ...(value && { value }), ok: value > 0 }, result: value ? "ok" : "fail" }),
  );
  process.exit(value ? 0 : 2);
} else fail("unknown command");
