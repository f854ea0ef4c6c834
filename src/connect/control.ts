import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { cliPath } from "../base/installation.js";
import { launch } from "../base/programs.js";
import { readSmallText } from "../base/text.js";
import type { Services } from "../tools/services.js";
import { type Launch, type ServerRecord, Servers } from "./servers.js";

const STARTING_MS = 60_000;
const STOPPING_MS = 20_000;

/** What `look` finds within `ms`, if anything. */
export async function eventually<T>(ms: number, look: () => T | undefined | false): Promise<T | undefined> {
  for (const deadline = Date.now() + ms; ; await sleep(50)) {
    const found = look();
    if (found || Date.now() > deadline) return found || undefined;
  }
}

/** Starts a server that outlives this process, and returns once it serves. */
export async function startDetached(
  { store, locks, home, env }: Services,
  { cwd, args }: Omit<Launch, "managed">,
): Promise<ServerRecord> {
  const outputFile = home.path("logs", "start.log");
  const output = openSync(outputFile, "w", 0o600);
  const child = launch(process.execPath, [cliPath(), "start", ...args], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "ignore", output],
  });
  closeSync(output);
  let failure: Error | undefined;
  child.on("error", (error) => (failure = error)).unref();
  const find = () => new Servers(store, locks).running().find(({ pid }) => pid === child.pid);
  await eventually(STARTING_MS, () => failure || child.exitCode !== null || find());
  const server = find();
  if (server) return server;
  child.kill();
  const said =
    failure?.message ??
    readSmallText(outputFile)
      ?.replace(/^error: \w+\n/, "")
      .trim();
  throw new TrestleError("system_error", "Trestle did not start.", said || "Run trestle start to see why.");
}

/** Asks a server to end its jobs and tunnels and then itself. One that does not is killed. */
export async function stop(
  { store, locks }: Services,
  server: ServerRecord,
  order: "stop" | "restart" = "stop",
): Promise<void> {
  new Servers(store, locks).give(server.lease, order);
  const hasEnded = () => !locks.isAlive(server.lease);
  if (await eventually(STOPPING_MS, hasEnded)) return;
  // Its lease is alive, so the process id is still its own.
  process.kill(server.pid, "SIGKILL");
  await eventually(STOPPING_MS, hasEnded);
}

/** Starts a server anew with the arguments that it had: through its service manager if it has one, else detached. */
export async function restart(services: Services, server: ServerRecord): Promise<ServerRecord> {
  await stop(services, server, "restart");
  return server.managed ? managedServer(services) : startDetached(services, server);
}

export async function managedServer({ store, locks }: Services): Promise<ServerRecord> {
  const server = await eventually(STARTING_MS, () =>
    new Servers(store, locks).running().find(({ managed }) => managed),
  );
  if (server) return server;
  throw new TrestleError("system_error", "The login service did not start Trestle.", "Run trestle start to see why.");
}
