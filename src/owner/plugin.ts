// Installs the plugin through each host's own commands, so that Trestle never edits another program's settings.

import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { installationFolder, lastingCommand } from "../base/installation.js";
import { realPath } from "../base/paths.js";
import { capture, findProgram } from "../base/programs.js";
import { commandLine, firstLine } from "../base/wording.js";
import { findCodex } from "../sandbox/codex-program.js";
import type { Services } from "../tools/services.js";

export const HOSTS = ["codex", "claude"] as const;
export type Host = (typeof HOSTS)[number];

const MARKETPLACE = "trestle";
const PLUGIN = `trestle@${MARKETPLACE}`;
const TIMEOUT_MS = 60_000;
const NOT_THERE = /not found|not configured|not installed/i;

export const HOST_FACTS = {
  codex: { title: "Codex", add: "add", remove: "remove" },
  claude: { title: "Claude Code", add: "install", remove: "uninstall" },
};

export function findHost(host: Host, { settings, sandbox }: Services): string | undefined {
  if (host === "claude") return findProgram("claude", sandbox.trustedFolders);
  try {
    return findCodex(settings.codex.bin, sandbox.trustedFolders);
  } catch {
    return undefined;
  }
}

/** The hosts that this home has installed the plugin in. Not in the store, which `uninstall` may remove first. */
export function installedHosts({ home }: Services): Host[] {
  return HOSTS.filter((host) => existsSync(home.path("plugin", `in-${host}`)));
}

/** Installing again brings the plugin up to date, and keeps what the user has set for it in the host. */
export async function installPlugin(host: Host, services: Services): Promise<void> {
  const run = runnerFor(host, services);
  await run(["marketplace", "add", stage(services)]);
  writeFileSync(services.home.path("plugin", `in-${host}`), "");
  await run([HOST_FACTS[host].add, PLUGIN]);
  services.audit.decided("cli", "plugin_install", host);
}

export async function removePlugin(host: Host, services: Services): Promise<void> {
  const forget = () => rmSync(services.home.path("plugin", `in-${host}`), { force: true });
  // A host that is gone is reported once, and then no longer keeps the plugin's folder.
  if (!findHost(host, services)) forget();
  const run = runnerFor(host, services);
  await run([HOST_FACTS[host].remove, PLUGIN], NOT_THERE);
  await run(["marketplace", "remove", MARKETPLACE], NOT_THERE);
  forget();
  services.audit.decided("cli", "plugin_remove", host);
}

/**
 * A copy of the plugin whose server is this very Trestle. A host runs a plugin from its own cache and with its own PATH,
 * so neither a relative path nor the name `trestle` would find an installation under any prefix.
 */
function stage({ home, settingsFile }: Services): string {
  const folder = home.path("plugin", "trestle");
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(installationFolder(), "plugin"), folder, { recursive: true });
  const file = join(folder, ".mcp.json");
  const entry = JSON.parse(readFileSync(file, "utf8")).mcpServers.trestle;
  const isUsual = realPath(settingsFile) === realPath(join(home.root, "config.json"));
  const [command, script] = lastingCommand();
  const args = [script, ...(isUsual ? [] : ["--config", settingsFile]), ...entry.args];
  const trestle = { ...entry, command, args, env: { TRESTLE_HOME: home.root } };
  writeFileSync(file, `${JSON.stringify({ mcpServers: { trestle } }, null, 2)}\n`);
  return folder;
}

function runnerFor(host: Host, services: Services) {
  const { title } = HOST_FACTS[host];
  const program = findHost(host, services);
  if (!program)
    throw new TrestleError(
      "not_found",
      `${title} (${host}) is not on PATH.`,
      "Put it there, then run this again with its name.",
    );
  return async (args: string[], harmless?: RegExp) => {
    // In a project's folder a host would read that project's settings.
    const options = { cwd: services.home.root, env: services.env, timeout: TIMEOUT_MS };
    const { exitCode, stdout, stderr } = await capture(program, ["plugin", ...args], options).catch((error) => ({
      exitCode: null,
      stdout: "",
      stderr: asTrestleError(error).reason,
    }));
    const said = `${stderr}\n${stdout}`.replace(/^WARNING: .*\n/gm, "");
    if (exitCode === 0 || harmless?.test(said)) return;
    const cause = `${commandLine([host, "plugin", ...args])} failed: ${firstLine(said, 300) || "it did not end in time"}`;
    throw new TrestleError("system_error", cause, remedy(host, said));
  };
}

function remedy(host: Host, said: string): string {
  if (/different source/.test(said)) return `Run trestle plugin remove ${host}, then this again.`;
  // Codex says this of every plugin while plugins are off.
  if (host === "codex" && /not found in marketplace/.test(said))
    return "Set features.plugins to true in Codex's config.toml, then run trestle plugin install codex.";
  return `Fix that, or update ${HOST_FACTS[host].title}. docs/hosts.md says how to add the tools without the plugin.`;
}
