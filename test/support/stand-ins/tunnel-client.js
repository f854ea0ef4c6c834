import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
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

if (positionals[0] === "run") {
  const profile = JSON.parse(readFileSync(values["profile-file"], "utf8"));
  onlyKeys(profile, {
    config_version: true,
    control_plane: { base_url: true, tunnel_id: true, api_key: true },
    mcp: { server_urls: { channel: true, url: true }, extra_headers: true, discovery_extra_headers: true },
    health: { listen_addr: true, url_file: true },
    log: { level: true, format: true, file: true },
  });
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
  writeFileSync(profile.health.url_file, `http://127.0.0.1:${await listenOnLoopback(health)}`);
} else if (positionals[0] === "health") {
  const ask = async () => Number(await (await fetch(readFileSync(values["url-file"], "utf8"))).text());
  const value = await ask().catch(() => 0);
  console.log(
    JSON.stringify({ control_plane_poll: { ...(value && { value }), ok: value > 0 }, result: value ? "ok" : "fail" }),
  );
  process.exit(value ? 0 : 2);
} else fail("unknown command");
