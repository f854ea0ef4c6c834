import { homedir } from "node:os";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { cliPath } from "../base/installation.js";
import { managedServer, startDetached, stop } from "../connect/control.js";
import { type Host, installService, loginService, removeService } from "../connect/login-service.js";
import { type ServerRecord, Servers } from "../connect/servers.js";
import { SettingsFile } from "../connect/settings-file.js";
import type { Services } from "../tools/services.js";
import { configFlag, report, withServices } from "./open.js";

/** A service starts with almost no environment, so it is given the variables that say where things are. */
const CARRIED = ["PATH", "CODEX_HOME", "TRESTLE_CODEX_BIN", "TRESTLE_CONFIG", "NODE_EXTRA_CA_CERTS"];

export function thisHost(services: Services, command: Command): Host {
  const { env, home } = services;
  const carried = process.platform === "win32" ? CARRIED.filter((name) => name !== "PATH") : CARRIED;
  return {
    platform: process.platform,
    userHome: homedir(),
    uid: process.getuid?.() ?? 0,
    configFolder: (process.platform === "win32" ? env.APPDATA : env.XDG_CONFIG_HOME) || undefined,
    argv: [process.execPath, cliPath(), ...configFlag(services, command)],
    env: {
      ...Object.fromEntries(carried.flatMap((name) => (env[name] ? [[name, env[name]]] : []))),
      TRESTLE_HOME: home.root,
    },
  };
}

/** Installs the login service, and has it take over from a server that is running. */
export async function startAtLogin(services: Services, command: Command): Promise<ServerRecord> {
  if (!new SettingsFile(services.settingsFile).get("roots", 0)) {
    throw new TrestleError("invalid_settings", "A service needs roots in the settings file.", "Run: trestle setup");
  }
  const service = loginService(thisHost(services, command));
  const running = new Servers(services.store, services.locks).main();
  if (running) await stop(services, running);
  try {
    await installService(service);
  } catch (error) {
    if (running) await startDetached(services, running);
    throw error;
  }
  return service.managed
    ? managedServer(services)
    : startDetached(services, { cwd: services.home.root, args: configFlag(services, command) });
}

export function service(action: "install" | "remove", _flags: unknown, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const definition = loginService(thisHost(services, command));
    const { path } = definition;
    if (action === "install") {
      const { origin } = await startAtLogin(services, command);
      return report(
        command,
        { installed: true, path },
        `Trestle serves at ${origin}/mcp, and starts when you log in (${path}).`,
      );
    }
    const wasThere = await removeService(definition);
    report(command, { installed: false, path }, wasThere ? `Removed ${path}.` : "No login service is installed.");
  });
}
