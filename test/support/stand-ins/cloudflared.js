import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { args, fail, forward, inHome, onlyKeys } from "./shared.js";

const options = { config: { type: "string" }, url: { type: "string" } };
const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
const [group, command, ...rest] = positionals;
const config = values.config ? JSON.parse(readFileSync(values.config, "utf8")) : {};
onlyKeys(config, {
  "no-autoupdate": true,
  tunnel: true,
  "credentials-file": true,
  ingress: { hostname: true, service: true },
});

const has = (fact) => existsSync(inHome(`cloudflare-${fact}`));
const note = (fact) => writeFileSync(inHome(`cloudflare-${fact}`), "");
const headers = (given) => ({ ...given, "x-forwarded-proto": "https", "cf-connecting-ip": "203.0.113.7" });

if (group !== "tunnel") fail("unknown command");
if (!values.config && existsSync(inHome(".cloudflared/config.yml"))) fail("This would act on the tunnel of config.yml");
if (!command && values.url && !config.ingress) {
  const name = `quick-${process.pid}.trycloudflare.com`;
  console.error("INF Requesting new quick Tunnel on https://api.trycloudflare.com...");
  await forward(name, values.url, headers);
  console.error(`INF |  https://${name}  |`);
} else if (command === "login") note("cert");
else if (!has("cert")) fail("Cannot determine default origin certificate path. No file cert.pem");
else if (command === "create") has(rest[0]) ? fail("tunnel with name already exists") : note(rest[0]);
else if (command === "route" && rest[0] === "dns" && has(rest[1])) note(rest[2]);
else if (command === "run" && has(rest[0])) {
  if (config.ingress.at(-1).hostname) fail("The last ingress rule must match all URLs");
  const [{ hostname, service }] = config.ingress;
  await forward(has(hostname) ? hostname : "unrouted", service, headers);
} else if (command !== "list" && !(command === "info" && has(rest[0]))) fail("no such tunnel or command");
