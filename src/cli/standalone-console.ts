// The console when no `trestle start` runs: a background process that serves the owner's page and no MCP.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { cliPath } from "../base/installation.js";
import { launch } from "../base/programs.js";
import { eventually } from "../connect/control.js";
import type { Services } from "../tools/services.js";
import { configFlag, exitCleanly, withServices } from "./open.js";

const IDLE_MS = 15 * 60_000;
const CHECK_MS = 500;
const PATIENCE_MS = 30_000;
/** Holds the lease of the process that is to serve. Any other ends. */
const KEY = "standalone-console";

/** Returns the console's origin once it is served. */
export async function startConsole(services: Services, command: Command): Promise<string> {
  const { approvals, env } = services;
  const args = [cliPath(), "console", "--serve", ...configFlag(services, command)];
  const child = launch(process.execPath, args, { env, detached: true, stdio: "ignore" });
  let hasFailed = false;
  child.on("error", () => (hasFailed = true)).unref();
  await eventually(PATIENCE_MS, () => hasFailed || child.exitCode !== null || approvals.consoleOrigin);
  const origin = approvals.consoleOrigin;
  if (origin) return origin;
  child.kill();
  throw new TrestleError("system_error", "The console did not start.", "Run trestle console --serve to see why.");
}

export function serveConsole(command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { approvals, store, locks, home } = services;
    const [{ consoleRoutes }, { listen, loopbackRoutes }] = await Promise.all([
      import("../console/routes.js"),
      import("../server/http.js"),
    ]);
    let usedAt = Date.now();
    const routes = loopbackRoutes().use(async (context, next) => {
      await next();
      // An open page always has a poll under way. Only a browser that is signed in keeps the process alive.
      if (context.req.method === "POST" && context.res.ok) usedAt = Date.now();
    });
    // Any free port will do, and the usual one stays free for `trestle start`.
    const listener = await listen(routes.route("/", consoleRoutes(services)), 0, "");
    exitCleanly(services, 0, listener.close);
    const isWanted = () =>
      existsSync(home.path("store")) && store.recall(KEY) === locks.lease && Date.now() - usedAt < IDLE_MS;
    try {
      store.remember(KEY, locks.lease);
      approvals.offerConsole(listener.origin);
      while (isWanted()) await sleep(CHECK_MS);
    } finally {
      await listener.close();
    }
  });
}

/** Whether one was running. */
export async function stopConsole({ store, locks }: Services): Promise<boolean> {
  const lease = store.recall<string>(KEY);
  if (!lease || !locks.isAlive(lease)) return false;
  store.remember(KEY, "");
  await eventually(PATIENCE_MS, () => !locks.isAlive(lease));
  return true;
}
