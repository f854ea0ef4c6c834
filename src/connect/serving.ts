import { digest } from "../base/ids.js";
import { VERSION } from "../base/installation.js";
import { readSmallText } from "../base/text.js";
import { listen, type Routes } from "../server/http.js";
import type { Services } from "../tools/services.js";
import { gatewayRoutes } from "./gateway/gateway.js";
import { type Launch, ownsConnections, type ServerRecord, Servers } from "./servers.js";
import { Supervisor } from "./supervisor.js";
import { tunnelFor } from "./tunnels/kinds.js";
import { tunnelEnvironment } from "./tunnels/tunnel.js";

export interface Serving {
  record(): ServerRecord;
  close(): Promise<void>;
}

export function settingsDigest({ settingsFile }: Services): string {
  return digest(readSmallText(settingsFile) ?? "");
}

/** Opens the local listener, the gateway and the tunnels. A second server of one home leaves the last two to the first. */
export function serve(
  services: Services,
  routes: Routes,
  launch: Launch,
  onChange: (record: ServerRecord) => void,
): Promise<Serving> {
  const { settings, store, locks, home, log, roots } = services;
  const servers = new Servers(store, locks);
  return locks.withLock("starting", async () => {
    const isFirst = !servers.running().some(ownsConnections);
    const tunnels = isFirst ? settings.tunnels : [];
    const ownUrl = isFirst ? settings.gateway.publicUrl : undefined;
    const supervisors: Supervisor[] = [];
    const publicOrigins = () =>
      [ownUrl, ...supervisors.map(({ current }) => current.url)].filter((url) => url !== undefined);

    const local = await listen(routes, settings.port, "--port");
    const gateway =
      ownUrl || tunnels.some(({ kind }) => kind !== "openai")
        ? await listen(gatewayRoutes(services, publicOrigins), settings.gateway.port, "gateway.port").catch(
            async (error) => {
              await local.close();
              throw error;
            },
          )
        : undefined;

    const fixed = {
      ...launch,
      lease: locks.lease,
      pid: process.pid,
      version: VERSION,
      startedAt: Date.now(),
      settingsDigest: settingsDigest(services),
      profile: settings.profile,
      roots: roots.folders,
      origin: local.origin,
      gatewayOrigin: gateway?.origin,
    };
    const record = () => ({
      ...fixed,
      publicOrigins: publicOrigins(),
      tunnels: supervisors.map(({ current }) => current),
    });
    const stopping = new AbortController();
    const watch = {
      ports: { local: local.port, gateway: gateway?.port ?? 0 },
      cwd: home.path("tunnels"),
      env: tunnelEnvironment(services),
      log,
      signal: stopping.signal,
      onChange() {
        onChange(record());
        try {
          servers.publish(record());
        } catch (error) {
          log.write("a tunnel's state could not be recorded", error);
        }
      },
    };
    supervisors.push(...tunnels.map((tunnel) => new Supervisor(tunnelFor(tunnel, services), watch)));
    servers.publish(record());
    const supervised = Promise.all(supervisors.map((supervisor) => supervisor.run()));
    log.write("started", local.origin);

    return {
      record,
      async close() {
        stopping.abort();
        // The tunnels go first, so that none is left pointing at a port that another program may take.
        await supervised;
        await Promise.all([local.close(), gateway?.close()]);
        log.write("stopped");
      },
    };
  });
}
