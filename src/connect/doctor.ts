import type { TunnelSettings } from "../base/connect-settings.js";
import { VERSION } from "../base/installation.js";
import { capture, findProgram } from "../base/programs.js";
import { ago, count, lines } from "../base/wording.js";
import { examine } from "../codex/doctor.js";
import { TransportStatus } from "../server/transport-status.js";
import type { Services } from "../tools/services.js";
import { Grants } from "./gateway/grants.js";
import { probe } from "./probe.js";
import { type ServerRecord, Servers } from "./servers.js";
import { settingsDigest } from "./serving.js";
import { tunnelFor } from "./tunnels/kinds.js";
import { reachGateway } from "./tunnels/reach.js";
import { asProblem, type Problem } from "./tunnels/tunnel.js";

/** One step of the path from ChatGPT to the project. `warn` breaks no call on that path. */
export interface HealthCheck {
  name: string;
  state: "ok" | "warn" | "broken";
  detail: string;
  fix?: string;
}

const REFRESH = "In ChatGPT, open the Trestle plugin's settings and press Refresh; then start a new chat.";

function hop(
  name: string,
  problem: Problem | false | undefined,
  detail: string,
  state: HealthCheck["state"] = "broken",
): HealthCheck {
  return problem ? { name, state, detail: problem.cause, fix: problem.fix } : { name, state: "ok", detail };
}

export function describeHops(hops: HealthCheck[]): string {
  const marks = { ok: "ok    ", warn: "note  ", broken: "BROKEN" };
  return lines(
    ...hops.flatMap(({ name, state, detail, fix }) => [
      `${marks[state]} ${name}: ${detail}`,
      fix && `       Fix: ${fix}`,
    ]),
  );
}

/** What Trestle needs of this machine. Everything but git can be done without. */
export async function prerequisites({ sandbox, codex, settings }: Services): Promise<HealthCheck[]> {
  const git = findProgram("git", sandbox.trustedFolders);
  const version = git && String((await capture(git, ["--version"])).stdout).trim();
  const findings = await examine(codex, sandbox, settings.codex, false);
  return [
    hop("git", !version && { cause: "It is not on PATH.", fix: "Install git." }, version ?? ""),
    ...findings.map(
      ({ name, ok, text }): HealthCheck => ({
        name: name === "Sandbox" ? name : `Codex ${name.toLowerCase()}`,
        state: ok ? "ok" : "warn",
        detail: text.replace("Ask the user to run", "Run"),
      }),
    ),
  ];
}

/** The path from the inside out. Hops beyond a server that does not answer are left out. */
export async function checkConnection(services: Services): Promise<HealthCheck[]> {
  const { store, locks, home, settings } = services;
  const server = new Servers(store, locks).main();
  if (!server)
    return [hop("Server", { cause: "No trestle start is running.", fix: "Run: trestle start --detach" }, "")];
  const cause = await probe(server, home.key("token"), "ping");
  const answering = hop(
    "Server",
    cause !== undefined && { cause: `${server.origin}/mcp does not answer: ${cause}`, fix: "Run: trestle restart" },
    `${server.origin}/mcp takes the local token`,
  );
  if (cause) return [answering];

  const isStale = server.version !== VERSION || server.settingsDigest !== settingsDigest(services);
  const { gatewayOrigin, publicOrigins } = server;
  const { publicUrl, port } = settings.gateway;
  const outward = await Promise.all([
    ...settings.tunnels.map((tunnel) => tunnelHop(tunnel, server, services)),
    ...(publicUrl
      ? [
          reachGateway(publicUrl, services, `Point your tunnel or proxy at 127.0.0.1:${port}.`).then((problem) =>
            hop("Public address", problem, publicUrl),
          ),
        ]
      : []),
  ]);
  const hasAddress = gatewayOrigin && publicOrigins.length > 0;
  return [
    answering,
    hop(
      "Settings",
      isStale && { cause: "Trestle or its settings have changed since it started.", fix: "Run: trestle restart" },
      "current",
      "warn",
    ),
    ...(hasAddress
      ? [hop("Gateway", await reachGateway(gatewayOrigin, services, "Run: trestle restart"), gatewayOrigin)]
      : []),
    ...outward,
    ...(outward.length === 0
      ? [
          hop(
            "Tunnel",
            { cause: "There is none, so ChatGPT cannot reach Trestle.", fix: "Run: trestle setup" },
            "",
            "warn",
          ),
        ]
      : []),
    ...(hasAddress ? [signInHop(publicOrigins, services)] : []),
    ...clientHops(services),
  ];
}

async function tunnelHop(settings: TunnelSettings, server: ServerRecord, services: Services): Promise<HealthCheck> {
  const name = `Tunnel ${settings.kind}`;
  const current = server.tunnels.find(({ kind }) => kind === settings.kind);
  if (!current) return hop(name, { cause: "The running server does not know it.", fix: "Run: trestle restart" }, "");
  const problem = await tunnelFor(settings, services).check(current.url).catch(asProblem);
  // The supervisor has read the program's own messages, so its account is the better one.
  return hop(
    name,
    problem && (current.problem ?? problem),
    current.url ? `${current.url}/mcp leads here` : "reaches OpenAI",
  );
}

function signInHop(origins: string[], { store }: Services): HealthCheck {
  const grants = new Grants(store).list();
  const usable = grants.filter(({ origin }) => origins.includes(origin));
  const problem = grants[0]
    ? {
        cause: `The address has changed since ${grants[0].origin} signed in.`,
        fix: `Create the plugin in ChatGPT anew, with ${origins[0]}/mcp`,
      }
    : { cause: "No client has signed in.", fix: `Add ${origins[0]}/mcp in ChatGPT with OAuth, and run: trestle pair` };
  return hop("Sign-in", usable.length === 0 && problem, count(usable.length, "grant"), "warn");
}

function clientHops({ store, settings }: Services): HealthCheck[] {
  const doors = new TransportStatus(store, settings);
  return doors.states().flatMap(({ channel, arrival }) => {
    if (channel === "stdio" || !arrival) return [];
    const changed = doors.outdated(channel).join(" and ");
    const cause = `The tools of profile ${changed} have changed since a client last fetched them.`;
    return hop(
      `Clients over ${channel}`,
      changed !== "" && { cause, fix: REFRESH },
      `last heard ${ago(arrival.time)} (${arrival.what})`,
      "warn",
    );
  });
}
