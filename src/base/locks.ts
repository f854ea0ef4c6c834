import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { systemCode, TrestleError } from "./errors.js";
import type { Home } from "./home.js";
import { newId } from "./ids.js";
import { platform } from "./platform/index.js";
import { connect } from "./sqlite.js";

const PATIENCE_MS = 5 * 60_000;

type Release = () => void;

/**
 * Locks and leases that hold across processes. Each is the operating system's lock on a file, taken through SQLite.
 * It ends the moment its process does, and neither a sleeping laptop nor a reused process id can fool it.
 */
export class Locks {
  private readonly queues = new Map<string, Promise<unknown>>();
  private ownLease?: { id: string; release: Release };

  constructor(private readonly home: Home) {}

  /** Runs `work` while nobody else holds `name`. Not re-entrant. */
  withLock<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const run = async () => {
      const release = await this.acquire(name);
      try {
        return await work();
      } finally {
        release();
      }
    };
    const result = (this.queues.get(name) ?? Promise.resolve()).then(run);
    this.queues.set(
      name,
      result.then(
        () => {},
        () => {},
      ),
    );
    return result;
  }

  /** The id with which this process marks the work that it owns. */
  get lease(): string {
    while (!this.ownLease) {
      const id = newId("lease");
      const release = this.tryLock(id);
      if (release) this.ownLease = { id, release };
    }
    return this.ownLease.id;
  }

  isAlive(lease: string): boolean {
    if (lease === this.ownLease?.id) return true;
    const path = this.home.path("locks", lease);
    if (!existsSync(path)) return false;
    const release = this.tryLock(lease);
    if (!release) return true;
    release();
    discard(path);
    return false;
  }

  /** Removes the lease files of dead processes, sparing any so new that its process may be about to lock it. */
  prune(): void {
    for (const name of readdirSync(this.home.path("locks"))) {
      const madeAt = statSync(this.home.path("locks", name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (name.startsWith("lease_") && madeAt < Date.now() - 60_000) this.isAlive(name);
    }
  }

  close(): void {
    if (!this.ownLease) return;
    this.ownLease.release();
    discard(this.home.path("locks", this.ownLease.id));
  }

  private async acquire(name: string): Promise<Release> {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(2 + Math.random() * 10)) {
      const release = this.tryLock(name);
      if (release) return release;
    }
    throw new TrestleError("busy", "Another Trestle process has held this project for five minutes.", "Try again.");
  }

  private tryLock(name: string): Release | undefined {
    const connection = connect(this.home.path("locks", name), 0);
    try {
      connection.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
      return () => connection.close();
    } catch (error) {
      connection.close();
      if (systemCode(error) === "SQLITE_BUSY") return undefined;
      throw error;
    }
  }
}

/** Windows refuses while another process is looking at the lease. That one then removes it. */
function discard(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch (error) {
    if (!platform.heldFileCodes.includes(systemCode(error) ?? "")) throw error;
  }
}
