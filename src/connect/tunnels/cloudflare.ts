import { lookup } from "node:dns/promises";
import { statSync, writeFileSync } from "node:fs";
import type { TunnelSettings } from "../../base/connect-settings.js";
import { TrestleError } from "../../base/errors.js";
import { launchAndWait } from "../../base/programs.js";
import type { Admission } from "../../sources/network.js";
import { reachGateway } from "./reach.js";
import { locate, type Tunnel, type TunnelServices, tunnelEnvironment } from "./tunnel.js";

type Cloudflare = TunnelSettings & { kind: "cloudflare" };

/** A restart gives a quick tunnel a new address, so it gets time to reconnect by itself. */
const QUICK_PATIENCE_MS = 10 * 60_000;
/** For this long after its start, a quick tunnel's name may not be in the DNS. */
const NEW_NAME_MS = 2 * 60_000;

const configFile = ({ home }: TunnelServices) => home.path("tunnels", "cloudflare.yaml");

/** Always with a settings file of Trestle's: the owner's own config.yml would stand in for the tunnel that is named. */
function cloudflared({ bin }: Cloudflare, services: TunnelServices, ingress?: object[]): [string, ...string[]] {
  const howToGet = "Install it from https://github.com/cloudflare/cloudflared/releases";
  const program = locate(bin ?? "cloudflared", services, howToGet);
  writeFileSync(configFile(services), `${JSON.stringify({ "no-autoupdate": true, ingress }, null, 2)}\n`);
  return [program, "tunnel", "--config", configFile(services)];
}

/**
 * A resolver that is asked for a new name too early denies it for half an hour, to the owner's browser as well. So
 * the first checks go to the address of a neighbour, at which Cloudflare tells the tunnels apart by their names.
 */
function sparingNewName(services: TunnelServices): Admission {
  return async (_url, isProxied) => {
    const startedAt = statSync(configFile(services), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const isNew = startedAt > Date.now() - NEW_NAME_MS;
    return isNew && !isProxied ? lookup("api.trycloudflare.com", { all: true }) : undefined;
  };
}

/** A named tunnel on the owner's own domain, or without `name` a quick one at a random address. */
export function cloudflareTunnel(settings: Cloudflare, services: TunnelServices): Tunnel {
  const { name, hostname } = settings;
  const setUp = "Run trestle setup --tunnel cloudflare, which signs in, creates the tunnel and routes its name.";
  return {
    kind: "cloudflare",
    patienceMs: name ? undefined : QUICK_PATIENCE_MS,
    remedies: [
      [/credentials file/i, `Another machine has the secret of ${name}. Run: trestle setup --cloudflare-name NEW-NAME`],
      [/cert\.pem|origin cert/i, setUp],
    ],

    async prepare({ gateway }) {
      const service = `http://127.0.0.1:${gateway}`;
      const ingress = name ? [{ hostname, service }, { service: "http_status:404" }] : undefined;
      const argv = cloudflared(settings, services, ingress);
      return name
        ? { argv: [...argv, "run", name], url: `https://${hostname?.toLowerCase()}` }
        : { argv: [...argv, "--url", service] };
    },

    // Its error messages name api.trycloudflare.com.
    addressIn: (output) => (name ? undefined : /https:\/\/(?!api\.)[a-z0-9-]+\.trycloudflare\.com/.exec(output)?.[0]),
    check: (url) =>
      name
        ? reachGateway(url, services, setUp)
        : reachGateway(
            url,
            services,
            "A new address can take a minute to work. See trestle logs.",
            sparingNewName(services),
          ),
  };
}

/** Signs in, creates the named tunnel and routes its hostname, each unless it is done. cloudflared talks to the owner. */
export function createNamedTunnel(settings: Cloudflare, services: TunnelServices): void {
  const { name, hostname } = settings;
  const [program, ...first] = cloudflared(settings, services);
  if (!name || !hostname) return;
  const succeeds = (stdio: "ignore" | "inherit", ...args: string[]) =>
    launchAndWait(program, [...first, ...args], {
      env: tunnelEnvironment(services),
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
      "Fix what it says above, and run setup again.",
    );
  }
}
