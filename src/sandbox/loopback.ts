import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import type { Locks } from "../base/locks.js";
import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { type Grant, type Host, loopbackPorts, NetworkProxy } from "./proxy.js";
import { acceptRelays, type Relay, readUntil, shortPath } from "./relay.js";
import { joinSockets } from "./relay-protocol.js";

/** Where the proxy is in every sandbox. It is below the ports that the system hands out. */
export const PROXY_PORT = 31_128;
const MOST_PORTS = 64;

interface Published {
  server: Server;
  relay: Relay;
}

/** The ports on which a project's commands listen, in every Trestle process. */
export function servedPorts(root: string, { store, locks }: { store: Store; locks: Locks }) {
  const sql = "SELECT port, outerPort, lease FROM sandboxPorts WHERE project = ? ORDER BY port";
  return store.all<{ port: number; outerPort: number; lease: string }>(sql, root).filter(({ lease }) => {
    const isAlive = lease === locks.lease || locks.isAlive(lease);
    if (!isAlive) store.run("DELETE FROM sandboxPorts WHERE lease = ?", lease);
    return isAlive;
  });
}

/**
 * One project's loopback. A port on which a command listens is published on the machine's loopback and noted in the
 * store. From there it is forwarded into the project's other sandboxes, those of other Trestle processes included.
 */
export class Loopback {
  /** Hears of a port that the machine had no room for under its own number. */
  onMoved: (port: number, outer: number) => void = () => {};
  private readonly relays = new Set<Relay>();
  private readonly published = new Map<number, Published>();
  private readonly granted = new Set<Host[]>();
  private readonly proxy: NetworkProxy;
  private readonly proxySocket;
  private readonly isListening: Promise<unknown>;
  private updating: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly root: string,
    folder: string,
    private readonly services: { store: Store; locks: Locks; settings: Settings },
  ) {
    this.proxy = new NetworkProxy(services.settings.proxy);
    this.proxySocket = shortPath(folder, "proxy");
    this.isListening = this.proxy.listen(this.proxySocket.path);
  }

  /** Takes in the relays of the sandbox that shares `folder`. Returns the function that ends this. */
  async accept(folder: string, onJoined: () => void): Promise<() => void> {
    await this.isListening;
    return acceptRelays(folder, {
      joined: (relay) => {
        this.relays.add(relay);
        void relay.update(this.forwardsFor(relay), false).then(onJoined);
      },
      left: (relay) => {
        this.relays.delete(relay);
        for (const [port, each] of this.published) if (each.relay === relay) this.withdraw(port);
      },
      outgoing: (socket, port) => void this.route(socket, port).catch(() => socket.destroy()),
    });
  }

  grant(given: readonly Host[]): Grant {
    const hosts = [...given];
    const grant = this.proxy.grant(hosts);
    this.granted.add(hosts);
    return {
      refused: grant.refused,
      add: (more) => {
        hosts.push(...more);
        grant.add(more);
      },
      end: () => {
        this.granted.delete(hosts);
        grant.end();
      },
    };
  }

  get hasServers(): boolean {
    return this.published.size > 0;
  }

  /** Brings the forwarded ports up to date. With `look`, it first asks which ports commands listen on now. */
  update(look: boolean): Promise<unknown> {
    const tell = (report: boolean) =>
      Promise.all([...this.relays].map((relay) => relay.update(this.forwardsFor(relay), report)));
    const work = async () => {
      if (look) {
        await tell(true);
        await this.publish();
      }
      await tell(false);
    };
    this.updating = this.updating.then(work, work);
    return this.updating;
  }

  close(): void {
    for (const port of this.published.keys()) this.withdraw(port);
    this.proxy.close();
    this.proxySocket.release();
  }

  private async publish(): Promise<void> {
    for (const [port, { relay }] of this.published) if (!relay.listening.includes(port)) this.withdraw(port);
    const { store, locks, settings } = this.services;
    for (const relay of this.relays) {
      for (const port of relay.listening) {
        if (this.published.has(port) || this.published.size >= MOST_PORTS) continue;
        const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
          client.unref().on("error", () => {});
          relay.connect(client, port);
        }).unref();
        const listen = (outer: number) => once(server.listen(outer, "127.0.0.1"), "listening");
        // A command must not be able to pose as Trestle, or as a service of the system, while that is down.
        const isReserved = port < 1024 || port === settings.port || port === settings.gateway.port;
        await listen(isReserved ? 0 : port).catch(() => listen(0));
        const { port: outer } = server.address() as AddressInfo;
        this.published.set(port, { server, relay });
        store.insert("sandboxPorts", { project: this.root, port, outerPort: outer, lease: locks.lease });
        if (outer !== port) this.onMoved(port, outer);
        if (!this.relays.has(relay)) this.withdraw(port);
      }
    }
  }

  private withdraw(port: number): void {
    const { store, locks } = this.services;
    this.published.get(port)?.server.close();
    this.published.delete(port);
    try {
      store.run("DELETE FROM sandboxPorts WHERE project = ? AND port = ? AND lease = ?", this.root, port, locks.lease);
    } catch {
      // The row goes when this process's lease does.
    }
  }

  /** The ports that other Trestle processes publish for this project. */
  private elsewhere() {
    try {
      return servedPorts(this.root, this.services).filter(({ lease }) => lease !== this.services.locks.lease);
    } catch {
      // A sandbox waits for its ports before it starts, so a damaged store must not keep them from it.
      return [];
    }
  }

  private forwardsFor(relay: Relay): number[] {
    const others = [...this.published].flatMap(([port, each]) => (each.relay === relay ? [] : port));
    return [PROXY_PORT, ...this.grantedPorts, ...others, ...this.elsewhere().map(({ port }) => port)];
  }

  private get grantedPorts(): number[] {
    return loopbackPorts([...this.granted].flat());
  }

  private async route(socket: Socket, port: number): Promise<void> {
    const dial = (to: { path: string } | { host: string; port: number }) =>
      connect({ ...to, allowHalfOpen: true }).on("error", () => socket.destroy());
    if (port === PROXY_PORT) return joinSockets(socket, dial(this.proxySocket));
    const own = this.published.get(port);
    if (own) return own.relay.connect(socket, port);
    const other = this.elsewhere().find((row) => row.port === port);
    if (other) return joinSockets(socket, dial({ host: "127.0.0.1", port: other.outerPort }));
    // Tools reach a registry on localhost without a proxy. The proxy still decides whether it is granted.
    const tunnel = dial(this.proxySocket);
    tunnel.write(`CONNECT localhost:${port} HTTP/1.1\r\n\r\n`);
    if ((await readUntil(tunnel, "\r\n\r\n"))?.startsWith("HTTP/1.1 200")) return joinSockets(socket, tunnel);
    tunnel.destroy();
    socket.destroy();
  }
}
