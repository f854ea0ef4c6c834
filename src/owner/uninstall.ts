import { readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { FOLDERS } from "../base/home.js";
import { installationFolder } from "../base/installation.js";
import { entryAt } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { TUNNELS_PAGE } from "../connect/tunnels/openai.js";
import { PLAN_FOLDER } from "../policy/names.js";
import { cancelJob } from "../tools/owner-actions.js";
import type { Services } from "../tools/services.js";
import { revokeGrants } from "./clients.js";
import { unpairPhones } from "./phones.js";
import { installedHosts } from "./plugin.js";
import { stopServers } from "./servers.js";
import { removeLoginService, thisHost } from "./setup.js";

const STOPPING_MS = 10_000;

/** Files that the owner has chosen to remove. */
export interface Removal {
  kind: "keys" | "plans" | "state";
  paths: string[];
}

/** Ends the login service, the servers and the jobs. */
export async function stopEverything(services: Services): Promise<void> {
  const { jobs, audit } = services;
  await removeLoginService(services);
  if (platform.shortcut) rmSync(platform.shortcut(thisHost(services)).path, { force: true });
  await stopServers(services);
  for (const job of jobs.active()) cancelJob(services, job, "cli");
  for (const { id } of jobs.active()) await jobs.wait(id, Date.now() + STOPPING_MS, new AbortController().signal);
  if (jobs.active().length > 0) {
    throw new TrestleError("busy", "A host's Trestle still runs a job.", "Close that host, and run this again.");
  }
  audit.decided("cli", "uninstall", "stopped");
}

/** All of the home but the keys. A host that still has the plugin reads it from its folder, so that is left out too. */
export function statePaths(services: Services): string[] {
  const { home } = services;
  const spared = ["keys", installedHosts(services).length > 0 && "plugin"];
  const folders = FOLDERS.filter((folder) => !spared.includes(folder));
  return [...folders.map((folder) => home.path(folder)), join(home.root, "config.json")];
}

/** Returns the paths for `removeFiles`. */
export function recordRemovals(services: Services, removals: Removal[]): string[] {
  if (removals.some(({ kind }) => kind === "keys")) {
    revokeGrants(services, undefined, "cli");
    unpairPhones(services, undefined, "cli");
  }
  for (const { kind } of removals) services.audit.decided("cli", "uninstall", kind);
  return removals.flatMap(({ paths }) => paths);
}

/** Returns those that were there. Call it in a process that has never opened the store. */
export function removeFiles(home: string, paths: string[]): string[] {
  const present = paths.filter((path) => entryAt(path));
  for (const path of present) rmSync(path, { recursive: true, force: true, maxRetries: 10 });
  // TRESTLE_HOME may be a folder that contains other things too.
  if (readdirSync(home).length === 0) rmdirSync(home);
  return present;
}

export function planFolders({ store }: Services): string[] {
  const projects = store.all<{ project: string }>(
    "SELECT project FROM sessions UNION SELECT project FROM checkpoints UNION SELECT project FROM audit WHERE project IS NOT NULL",
  );
  return projects.map(({ project }) => join(project, PLAN_FOLDER)).filter((folder) => entryAt(folder)?.isDirectory());
}

/** What Trestle has no means to remove. */
export function leftToOwner({ settings }: Services): string[] {
  const ofTunnels = settings.tunnels.flatMap((tunnel) => {
    if (tunnel.kind === "openai") return `the tunnel ${tunnel.tunnelId} and its runtime key, at ${TUNNELS_PAGE}`;
    if (tunnel.kind === "relay") return `the proxy for ${tunnel.publicUrl} on ${tunnel.host}`;
    if (tunnel.kind === "tailscale") return "the Funnel permission, in Tailscale's admin console";
    return tunnel.name
      ? `the DNS record of ${tunnel.hostname}, and the tunnel: cloudflared tunnel delete ${tunnel.name}`
      : [];
  });
  return [
    "the Trestle plugin in ChatGPT, at https://chatgpt.com/plugins",
    "entries for Trestle that you added to other MCP hosts",
    ...ofTunnels,
    `the program itself, in ${installationFolder()}`,
  ];
}
