// The owner stops or restarts the HTTP servers, which ends their jobs and tunnels too.

import { restart, stop } from "../connect/control.js";
import { type ServerRecord, Servers } from "../connect/servers.js";
import type { Services } from "../tools/services.js";

/** Returns those that were running. */
export async function stopServers(services: Services): Promise<ServerRecord[]> {
  const running = new Servers(services.store, services.locks).running();
  await Promise.all(running.map((server) => stop(services, server)));
  if (running.length > 0) services.audit.decided("cli", "server", "stopped");
  return running;
}

/** Returns the new ones. */
export async function restartServers(services: Services): Promise<ServerRecord[]> {
  const started: ServerRecord[] = [];
  for (const server of new Servers(services.store, services.locks).running())
    started.push(await restart(services, server));
  if (started.length > 0) services.audit.decided("cli", "server", "restarted");
  return started;
}
