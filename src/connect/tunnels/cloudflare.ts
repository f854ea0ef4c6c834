import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import type { TunnelSettings } from "../../base/connect-settings.js";
import { TrestleError } from "../../base/errors.js";
import { reachGateway } from "./reach.js";
import { locate, type Surroundings, type Tunnel, tunnelEnvironment } from "./tunnel.js";

type Cloudflare = TunnelSettings & { kind: "cloudflare" };

/** A restart gives a quick tunnel a new address, so it gets time to reconnect by itself. */
const QUICK_PATIENCE_MS = 10 * 60_000;

function findCloudflared({ bin }: Cloudflare, around: Surroundings): string {
  return locate(bin ?? "cloudflared", around, "Install it from https://github.com/cloudflare/cloudflared/releases");
}

/** A named tunnel on the owner's own domain, or without `name` a quick one at a random address. */
export function cloudflareTunnel(settings: Cloudflare, around: Surroundings): Tunnel {
  const { name, hostname } = settings;
  const setUp = "Run trestle setup --tunnel cloudflare, which signs in, creates the tunnel and routes its name.";
  return {
    kind: "cloudflare",
    patienceMs: name ? undefined : QUICK_PATIENCE_MS,
    remedies: [[/cert\.pem|origin cert|credentials file/i, setUp]],

    async prepare({ gateway }) {
      const service = `http://127.0.0.1:${gateway}`;
      // A quick tunnel gets a file too, since the owner's own config.yaml would get in its way.
      const config = around.home.path("tunnels", "cloudflare.yaml");
      const ingress = name ? [{ hostname, service }, { service: "http_status:404" }] : undefined;
      writeFileSync(config, `${JSON.stringify({ "no-autoupdate": true, ingress }, null, 2)}\n`);
      const argv = [findCloudflared(settings, around), "tunnel", "--config", config];
      return name
        ? { argv: [...argv, "run", name], url: `https://${hostname?.toLowerCase()}` }
        : { argv: [...argv, "--url", service] };
    },

    // Its error messages name api.trycloudflare.com.
    addressIn: (output) => (name ? undefined : /https:\/\/(?!api\.)[a-z0-9-]+\.trycloudflare\.com/.exec(output)?.[0]),
    check: (url) =>
      reachGateway(url, around, name ? setUp : "A new address can take a minute to be known. See trestle logs."),
  };
}

/** Signs in, creates the named tunnel and routes its hostname, each unless it is done. cloudflared talks to the owner. */
export function createNamedTunnel(settings: Cloudflare, around: Surroundings): void {
  const { name, hostname } = settings;
  const program = findCloudflared(settings, around);
  if (!name || !hostname) return;
  const succeeds = (stdio: "ignore" | "inherit", ...args: string[]) =>
    spawnSync(program, ["tunnel", ...args], {
      env: tunnelEnvironment(around),
      stdio: [stdio, stdio === "inherit" ? 2 : stdio, stdio],
    }).status === 0;
  const steps = [
    ...(succeeds("ignore", "list") ? [] : [["login"]]),
    ["create", name],
    ["route", "dns", name, hostname],
  ];
  for (const step of steps) {
    if ((step[0] === "create" && succeeds("ignore", "info", name)) || succeeds("inherit", ...step)) continue;
    throw new TrestleError(
      "system_error",
      `cloudflared tunnel ${step.join(" ")} failed.`,
      "Mend what it says above, and run setup again.",
    );
  }
}
