// The changes that `trestle setup` and `trestle service` make to this machine.

import { chmodSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { TrestleError } from "../base/errors.js";
import { lastingCommand } from "../base/installation.js";
import { platform } from "../base/platform/index.js";
import type { ServiceHost } from "../base/platform/platform.js";
import type { ApprovalMode } from "../base/settings-schema.js";
import { managedServer, startDetached, stop } from "../connect/control.js";
import { installService, removeService } from "../connect/login-service.js";
import { SERVICE_COMMAND } from "../connect/recorded-commands.js";
import { type ServerRecord, Servers } from "../connect/servers.js";
import { SettingsFile } from "../connect/settings-file.js";
import { createNamedTunnel } from "../connect/tunnels/cloudflare.js";
import { OPENAI_KEY_FILE } from "../connect/tunnels/openai.js";
import { downloadTunnelClient } from "../connect/tunnels/openai-release.js";
import { mergeEnvironments } from "../policy/environment.js";
import type { Services } from "../tools/services.js";

/** A service starts with almost no environment, so it is given the variables that say where things are. */
const CARRIED = [
  ...["PATH", "CODEX_HOME", "TRESTLE_CODEX_BIN", "TRESTLE_CONFIG", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"],
  ...["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
];

/** `configArgs`, here and below, is the `--config` flag that a new Trestle process needs, if any. */
export function thisHost({ env, home }: Services, configArgs: string[] = []): ServiceHost {
  const carried = Object.fromEntries(CARRIED.map((name) => [name, env[name] || undefined]));
  return {
    userHome: homedir(),
    uid: process.getuid?.() ?? 0,
    ownerEnv: env,
    argv: [...lastingCommand(), ...configArgs],
    env: mergeEnvironments(carried, { TRESTLE_HOME: home.root }),
  };
}

/** The record names each top-level setting that has changed, but not its value. */
export function saveSettings({ approvals, settings, audit }: Services, file: SettingsFile, mode: ApprovalMode): void {
  const isSwitched = mode !== approvals.mode;
  if (isSwitched) file.set(["approvals", "mode"], mode);
  for (const key of file.save()) audit.decided("cli", "settings", key);
  if (!isSwitched) return;
  // Drop an earlier `trestle mode`, which would overrule the file if the mode in the file is unchanged.
  approvals.mode = settings.approvals.mode;
  audit.decided("cli", "mode", mode);
}

export function saveTunnelKey({ home, audit }: Services, key: string): void {
  if (!/^[\w.-]+$/.test(key)) {
    const reason = "That is not a key: it must be one word, with no name or quotes around it.";
    throw new TrestleError("invalid_arguments", reason, "Give the key alone.");
  }
  const path = home.path("keys", OPENAI_KEY_FILE);
  writeFileSync(path, key, { mode: 0o600 });
  chmodSync(path, 0o600);
  audit.decided("cli", "tunnel_key", "saved");
}

/** Returns where it now is. */
export async function installTunnelClient(services: Services, releases: string): Promise<string> {
  const path = await downloadTunnelClient(releases, services);
  services.audit.decided("cli", "tunnel_client", "installed");
  return path;
}

/** Makes a named tunnel and its DNS record in the owner's Cloudflare account. A quick tunnel needs neither. */
export function registerTunnel(services: Services, tunnel: Parameters<typeof createNamedTunnel>[0]): void {
  createNamedTunnel(tunnel, services);
  if (tunnel.name) services.audit.decided("cli", "tunnel_dns", "routed");
}

/** Installs the login service, and has it take over from a server that is running. */
export async function startAtLogin(services: Services, configArgs: string[]): Promise<ServerRecord> {
  if (!new SettingsFile(services.settingsFile).get("roots", 0)) {
    throw new TrestleError("invalid_settings", "A service needs roots in the settings file.", "Run: trestle setup");
  }
  const host = thisHost(services, configArgs);
  const service = platform.loginService(host);
  const running = await stopMain(services);
  try {
    await installService(service);
  } catch (error) {
    if (running) await startDetached(services, running);
    throw error;
  }
  services.store.remember(SERVICE_COMMAND, host.argv);
  services.audit.decided("cli", "service", "installed");
  return service.managed
    ? managedServer(services)
    : startDetached(services, { cwd: services.home.root, args: configArgs });
}

/** Replaces a running server, and the login service if there is one, by a server in the background. */
export async function startWithoutService(services: Services, configArgs: string[]): Promise<ServerRecord> {
  await stopMain(services);
  await removeLoginService(services);
  return startDetached(services, { cwd: services.home.root, args: configArgs });
}

/** Returns whether there was one. */
export async function removeLoginService(services: Services): Promise<boolean> {
  const wasThere = await removeService(platform.loginService(thisHost(services)));
  if (!wasThere) return false;
  services.store.remember(SERVICE_COMMAND, []);
  services.audit.decided("cli", "service", "removed");
  return true;
}

async function stopMain(services: Services): Promise<ServerRecord | undefined> {
  const running = new Servers(services.store, services.locks).main();
  if (running) await stop(services, running);
  return running;
}
