import type { TunnelSettings } from "../base/connect-settings.js";
import { VERSION } from "../base/installation.js";
import { capture, findProgram } from "../base/programs.js";
import { ago, count, lines } from "../base/wording.js";
import { examineCodex, examineSandbox, type Finding } from "../codex/doctor.js";
import { TransportStatus } from "../server/transport-status.js";
import type { Services } from "../tools/services.js";
import { Grants } from "./gateway/grants.js";
import { probe } from "./probe.js";
import { missingPrograms } from "./recorded-commands.js";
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
  /** Set if this is the check of a tunnel. */
  tunnel?: TunnelSettings["kind"];
}

const RESTART = "Run: trestle restart";
const REFRESH = "In ChatGPT, open the Trestle plugin's settings and press Refresh; then start a new chat.";

function outcome(
  name: string,
  problem: Problem | false | undefined,
  detail: string,
  state: HealthCheck["state"] = "broken",
): HealthCheck {
  return problem ? { name, state, detail: problem.cause, fix: problem.fix } : { name, state: "ok", detail };
}

export function describeChecks(checks: HealthCheck[]): string {
  const marks = { ok: "ok    ", warn: "note  ", broken: "BROKEN" };
  return lines(
    ...checks.flatMap(({ name, state, detail, fix }) => [
      `${marks[state]} ${name}: ${detail}`,
      fix && `       Fix: ${fix}`,
    ]),
  );
}

/** What Trestle needs of this machine. Everything but git can be done without. */
export async function prerequisites({ sandbox, codex, settings, store, home }: Services): Promise<HealthCheck[]> {
  const git = findProgram("git", sandbox.trustedFolders);
  const version = git && String((await capture(git, ["--version"])).stdout).trim();
  const optional = (name: string, { ok, text, ownerText }: Finding): HealthCheck => ({
    name,
    state: ok ? "ok" : "warn",
    detail: ownerText ?? text,
  });
  const findings = await examineCodex(codex, sandbox, settings.codex);
  return [
    outcome("git", !version && { cause: "It is not on PATH.", fix: "Install git." }, version ?? ""),
    ...findings.map((finding) => optional(`Codex ${finding.name.toLowerCase()}`, finding)),
    optional("Sandbox", await examineSandbox(sandbox, false)),
    ...missingPrograms({ store, home }).map((problem) => outcome("Installation", problem, "", "warn")),
  ];
}

/** The path from the inside out. It stops at a server that does not answer. */
export async function checkConnection(services: Services): Promise<HealthCheck[]> {
  const { store, locks, home, settings } = services;
  const server = new Servers(store, locks).main();
  if (!server) {
    const isNeeded = settings.tunnels.length > 0 || settings.gateway.publicUrl !== undefined;
    const stopped = { cause: "No trestle start is running.", fix: "Run: trestle start --detach" };
    const unneeded = "not running. A host that starts trestle stdio needs none; for HTTP, run: trestle start --detach";
    return [outcome("Server", isNeeded && stopped, unneeded)];
  }
  const cause = await probe(server, home.key("token"), "ping");
  const answering = outcome(
    "Server",
    cause !== undefined && { cause: `${server.origin}/mcp does not answer: ${cause}`, fix: RESTART },
    `${server.origin}/mcp takes the local token`,
  );
  if (cause) return [answering];

  const isStale = server.version !== VERSION || server.settingsDigest !== settingsDigest(services);
  const { gatewayOrigin, publicOrigins } = server;
  const { publicUrl, port } = settings.gateway;
  const checkPublicUrl = async (url: string) =>
    outcome(
      "Public address",
      await reachGateway(url, services, `Point your tunnel or proxy at 127.0.0.1:${port}.`),
      url,
    );
  const outward = await Promise.all([
    ...settings.tunnels.map(async (tunnel) => ({
      ...(await checkTunnel(tunnel, server, services)),
      tunnel: tunnel.kind,
    })),
    ...(publicUrl ? [checkPublicUrl(publicUrl)] : []),
  ]);
  const hasAddress = gatewayOrigin && publicOrigins.length > 0;
  const stale = { cause: "Trestle or its settings have changed since it started.", fix: RESTART };
  const noTunnel = { cause: "There is none, so ChatGPT cannot reach Trestle.", fix: "Run: trestle setup" };
  return [
    answering,
    outcome("Settings", isStale && stale, "current", "warn"),
    ...(hasAddress ? [outcome("Gateway", await reachGateway(gatewayOrigin, services, RESTART), gatewayOrigin)] : []),
    ...(outward.length > 0 ? outward : [outcome("Tunnel", noTunnel, "", "warn")]),
    ...(hasAddress ? [checkSignIn(publicOrigins, services)] : []),
    ...checkClients(services),
  ];
}

async function checkTunnel(settings: TunnelSettings, server: ServerRecord, services: Services): Promise<HealthCheck> {
  const name = `Tunnel ${settings.kind}`;
  const current = server.tunnels.find(({ kind }) => kind === settings.kind);
  if (!current) return outcome(name, { cause: "The running server does not know it.", fix: RESTART }, "");
  const problem = await tunnelFor(settings, services).check(current.url).catch(asProblem);
  // The supervisor has read the program's own messages, so it knows the cause better.
  return outcome(
    name,
    problem && (current.problem ?? problem),
    current.url ? `${current.url}/mcp leads here` : "reaches OpenAI",
  );
}

function checkSignIn(origins: string[], { store }: Services): HealthCheck {
  const grants = new Grants(store).list();
  const usable = grants.filter(({ origin }) => origins.includes(origin));
  const problem = grants[0]
    ? {
        cause: `The address has changed since ${grants[0].origin} signed in.`,
        fix: `Create the plugin in ChatGPT anew, with ${origins[0]}/mcp`,
      }
    : { cause: "No client has signed in.", fix: `Add ${origins[0]}/mcp in ChatGPT with OAuth, and run: trestle pair` };
  return outcome("Sign-in", usable.length === 0 && problem, count(usable.length, "grant"), "warn");
}

function checkClients({ store, settings }: Services): HealthCheck[] {
  const transports = new TransportStatus(store, settings);
  return transports.states().flatMap(({ channel, arrival }) => {
    if (channel === "stdio" || !arrival) return [];
    const changed = transports.outdated(channel).join(" and ");
    const cause = `The tools of profile ${changed} have changed since a client last fetched them.`;
    return outcome(
      `Clients over ${channel}`,
      changed !== "" && { cause, fix: REFRESH },
      `last heard ${ago(arrival.time)} (${arrival.what})`,
      "warn",
    );
  });
}
