import type { Locks } from "../base/locks.js";
import type { ProfileName } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import type { TunnelState } from "./supervisor.js";

/** How a server was started, so that it can be started again in the same way. */
export interface Launch {
  cwd: string;
  args: string[];
  /** systemd or launchd runs it, and starts it again if it fails. */
  managed: boolean;
}

/** A running `trestle start`. */
export interface ServerRecord extends Launch {
  lease: string;
  pid: number;
  version: string;
  startedAt: number;
  /** Of the settings file as it was read. */
  settingsDigest: string;
  profile: ProfileName;
  roots: readonly string[];
  origin: string;
  gatewayOrigin?: string;
  /** The addresses at which the gateway is reached from outside. */
  publicOrigins: string[];
  tunnels: TunnelState[];
}

export type Order = "stop" | "restart";

/** The HTTP servers of one home. They get orders through the store, since Windows has no signal for a clean shutdown. */
export class Servers {
  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
  ) {}

  publish(record: ServerRecord): void {
    const sql = "INSERT INTO servers (lease, record) VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record";
    this.store.run(sql, record.lease, JSON.stringify(record));
  }

  /** Oldest first. */
  running(): ServerRecord[] {
    return this.store
      .all<{ lease: string; record: string }>("SELECT * FROM servers ORDER BY rowid")
      .flatMap(({ lease, record }) => {
        if (this.locks.isAlive(lease)) return [JSON.parse(record)];
        this.store.run("DELETE FROM servers WHERE lease = ?", lease);
        return [];
      });
  }

  /** The one that runs the gateway and the tunnels, else the oldest. */
  main(): ServerRecord | undefined {
    const all = this.running();
    return all.find(ownsConnections) ?? all[0];
  }

  give(lease: string, order: Order): void {
    this.store.run("UPDATE servers SET ordered = ? WHERE lease = ?", order, lease);
  }

  orderFor(lease: string): Order | undefined {
    return (
      this.store.get<{ ordered: Order | null }>("SELECT ordered FROM servers WHERE lease = ?", lease)?.ordered ??
      undefined
    );
  }
}

export function ownsConnections({ gatewayOrigin, tunnels }: ServerRecord): boolean {
  return gatewayOrigin !== undefined || tunnels.length > 0;
}

export function publicUrls(server: ServerRecord | undefined): string[] {
  return server?.publicOrigins.map((origin) => `${origin}/mcp`) ?? [];
}
