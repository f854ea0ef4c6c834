import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { args, fail, forward, inHome } from "./shared.js";

const NAME = "laptop.tailnet.ts.net";
const options = {
  json: { type: "boolean" },
  bg: { type: "boolean" },
  yes: { type: "boolean" },
  https: { type: "string" },
};
const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
const [command, port] = positionals;

// As the app on macOS.
if (!process.env.TAILSCALE_BE_CLI && !process.env.TERM) console.log("The Tailscale GUI failed to start");
else if (command === "status" && values.json) {
  const BackendState = existsSync(inHome("tailscale-logged-out")) ? "NeedsLogin" : "Running";
  console.log(JSON.stringify({ BackendState, Self: { DNSName: `${NAME}.` } }));
} else if (command === "funnel" && /^\d+$/.test(port) && ["443", "8443", "10000"].includes(values.https ?? "443")) {
  await forward(NAME, `http://127.0.0.1:${port}`, (headers) => ({
    ...headers,
    "x-forwarded-host": headers.host,
    "x-forwarded-proto": "https",
    "tailscale-funnel-request": "?1",
  }));
  console.log(`Available on the internet:\n\nhttps://${NAME}/`);
} else fail("unknown subcommand");
