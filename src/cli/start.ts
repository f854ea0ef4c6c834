import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { commandLine, lines, paragraphs } from "../base/wording.js";
import { startDetached } from "../connect/control.js";
import { type ServerRecord, Servers } from "../connect/servers.js";
import { serve } from "../connect/serving.js";
import { consoleRoutes } from "../console/routes.js";
import { localRoutes } from "../server/http.js";
import { keepServing } from "../server/lifecycle.js";
import type { Services } from "../tools/services.js";
import { isOwnersTerminal } from "./agent-shell.js";
import { serverJson, tunnelLine } from "./control.js";
import { configFlag, exitCleanly, openServices, report } from "./open.js";
import { watchTerminal } from "./terminal.js";

const ORDERS_MS = 250;
/** Not success, so that systemd and launchd start the server again. */
const RESTART_EXIT_CODE = 75;

interface StartFlags {
  port?: string;
  profile?: string;
  detach?: boolean;
  managed?: boolean;
  json?: boolean;
}

export async function start(folders: string[], flags: StartFlags, command: Command): Promise<void> {
  const services = await openServices(command, folders);
  const { store, locks, settings, roots, log } = services;
  const servers = new Servers(store, locks);
  const chosen = (["port", "profile"] as const).flatMap((flag) => (flags[flag] ? [`--${flag}`, flags[flag]] : []));
  // A restart may come from a shell that lacks this one's variables, and must not widen the roots.
  const given = folders.length > 0 || process.env.TRESTLE_ROOTS ? roots.folders : [];
  const launch = { cwd: process.cwd(), args: [...configFlag(services, command), ...chosen, "--", ...given] };
  const announce = (server: ServerRecord, hasWatcher: boolean) =>
    report(command, serverJson(server), welcome(services, server, hasWatcher));

  const onPort = servers.running().find(({ origin }) => origin.endsWith(`:${settings.port}`));
  if (onPort && flags.detach && onPort.profile === settings.profile && onPort.roots.join() === roots.folders.join()) {
    return announce(onPort, false);
  }
  if (onPort) {
    const cause = `Port ${settings.port} is in use: Trestle already serves ${onPort.roots.join(", ")} there.`;
    throw new TrestleError(
      "port_in_use",
      cause,
      "Use that one, end it with trestle stop, or choose another port with --port.",
    );
  }
  if (flags.detach) return announce(await startDetached(services, launch), false);

  const printed = new Map<string, string>();
  const printTunnels = ({ tunnels }: ServerRecord) => {
    for (const tunnel of tunnels.filter(({ state }) => state !== "starting" && !flags.json)) {
      if (printed.get(tunnel.kind) !== tunnelLine(tunnel)) console.log(tunnelLine(tunnel));
      printed.set(tunnel.kind, tunnelLine(tunnel));
    }
  };
  const routes = localRoutes(services).route("/", consoleRoutes(services));
  const serving = await serve(services, routes, { ...launch, managed: flags.managed ?? false }, printTunnels);
  services.approvals.offerConsole(serving.record().origin);
  keepServing(services);
  const exit = exitCleanly(services, 0, serving.close);
  setInterval(() => {
    try {
      const order = servers.orderFor(locks.lease);
      if (order) exit(order === "restart" && flags.managed ? RESTART_EXIT_CODE : 0);
    } catch (error) {
      log.write("orders could not be read", error);
    }
  }, ORDERS_MS);

  const hasWatcher = isOwnersTerminal() && Boolean(process.stdout.isTTY);
  announce(serving.record(), hasWatcher);
  if (hasWatcher) await watchTerminal(services).finally(() => exit());
}

function welcome({ roots, approvals, sandbox }: Services, server: ServerRecord, hasWatcher: boolean): string {
  const self = commandLine(/[\\/]trestle$/.test(process.argv[1] ?? "") ? ["trestle"] : ["node", process.argv[1] ?? ""]);
  const url = `${server.origin}/mcp`;
  const codex = () => {
    try {
      return sandbox.codex;
    } catch {
      return "not found. Everything else works; to add it: npm install -g @openai/codex && codex login";
    }
  };
  const unfit = roots.folders.length === 1 && roots.objection(roots.folders[0] ?? "");
  const connections = [...server.tunnels.map(({ kind }) => kind), ...server.publicOrigins];
  return paragraphs(
    lines(
      `Trestle ${VERSION} serves profile ${server.profile} at ${url}`,
      `  Roots:     ${server.roots.join(", ")}${unfit ? " (not itself a project; folders under it may be)" : ""}`,
      `  Codex:     ${codex()}`,
      `  Approvals: mode ${approvals.mode}; answer ${hasWatcher ? "here, or " : ""}with: ${self} approve ID`,
      `  Console:   ${self} console`,
      connections.length > 0 && `  Ways in:   ${connections.join(", ")}; see how they are with: ${self} status`,
    ),
    lines(
      `Next: point an MCP client at that address, with the header "Authorization: Bearer TOKEN".`,
      `  The token:    ${self} token`,
      `  Claude Code:  claude mcp add --transport http trestle ${url} --header "Authorization: Bearer $(${self} token)"`,
      `  ChatGPT:      ${self} setup`,
      server.profile === "chat" && `Then say: "Use Trestle on my project NAME."`,
    ),
  );
}
