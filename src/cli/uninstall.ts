import { readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { FOLDERS } from "../base/home.js";
import { installationFolder } from "../base/installation.js";
import { entryAt } from "../base/paths.js";
import { visible } from "../base/visible.js";
import { count, lines, paragraphs } from "../base/wording.js";
import { stop } from "../connect/control.js";
import { Grants } from "../connect/gateway/grants.js";
import { loginService, removeService, windowsLauncher } from "../connect/login-service.js";
import { Servers } from "../connect/servers.js";
import { TUNNELS_PAGE } from "../connect/tunnels/openai.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Services } from "../tools/services.js";
import { report, withServices } from "./open.js";
import { offerRemoval } from "./plugin.js";
import { Questions } from "./questions.js";
import { thisHost } from "./service.js";

interface UninstallFlags {
  keys?: boolean;
  state?: boolean;
  plans?: boolean;
  plugin?: boolean;
  worktrees?: boolean;
  yes?: boolean;
}

export async function uninstall(flags: UninstallFlags, command: Command): Promise<void> {
  const ask = new Questions(flags.yes);
  const [removed, kept, warnings, yours]: [string[], string[], string[], string[]] = [[], [], [], []];
  const decide = async (given: boolean | undefined, question: string, paths: string[], flag: string) => {
    const isWanted = await ask.confirm(given, question, false, flags.yes === true);
    if (isWanted) removed.push(...paths.filter((path) => entryAt(path)));
    else kept.push(`${paths.length > 1 ? dirname(paths[0] ?? "") : paths[0]} (${flag} removes it)`);
    return isWanted;
  };
  let homeFolder = "";
  let unplugged: string[] = [];

  await withServices(command, async (services) => {
    const { store, locks, home, worktrees, jobs } = services;
    homeFolder = home.root;
    const host = thisHost(services, command);
    await removeService(loginService(host));
    if (process.platform === "win32") rmSync(windowsLauncher(host).path, { force: true });
    await Promise.all(new Servers(store, locks).running().map((server) => stop(services, server)));
    for (const { id } of jobs.active()) jobs.cancel(id);
    for (const { id } of jobs.active()) await jobs.wait(id, Date.now() + 10_000, new AbortController().signal);
    if (jobs.active().length > 0)
      throw new TrestleError("busy", "A host's Trestle still runs a job.", "Close that host, and run this again.");

    const plugin = await offerRemoval(flags.plugin, flags.yes === true, ask, services);
    unplugged = plugin.removed;
    kept.push(...plugin.kept);
    warnings.push(...plugin.faults);

    if (await decide(flags.keys, "Remove the keys, and sign out every client?", [home.path("keys")], "--keys")) {
      const grants = new Grants(store);
      for (const { id } of grants.list()) grants.revoke(id);
    }
    for (const folder of planFolders(services))
      await decide(flags.plans, `Remove the plans in ${visible(folder)}?`, [folder], "--plans");

    const unapplied = worktrees
      .unfinished()
      .map(({ jobId, project }) => `${home.path("worktrees", jobId)}, for ${project}`);
    if (unapplied.length > 0) {
      const warning = lines(
        `Codex's work in ${count(unapplied.length, "worktree")} has not been applied:`,
        ...unapplied.map((each) => `  ${visible(each)}`),
      );
      if (ask.interactive) console.log(warning);
      else warnings.push(warning);
    }
    // --yes alone never gives up unapplied work.
    if (unapplied.length > 0 && !(await ask.confirm(flags.worktrees, "Give that work up?", false))) {
      kept.push(`${home.root}, which holds that work (--state with --worktrees removes it)`);
    } else {
      // A host that still has the plugin reads it from its folder.
      const spared = ["keys", plugin.kept.length > 0 && "plugin"];
      const state = FOLDERS.filter((folder) => !spared.includes(folder)).map((folder) => home.path(folder));
      await decide(
        flags.state,
        "Remove the settings, checkpoints, jobs and logs?",
        [...state, join(home.root, "config.json")],
        "--state",
      );
    }
    yours.push(...leftToOwner(services));
    store.close();
  });

  for (const path of removed) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  removed.push(...unplugged);
  // TRESTLE_HOME may be a folder that holds other things too.
  if (readdirSync(homeFolder).length === 0) rmdirSync(homeFolder);
  const section = (title: string, items: string[]) =>
    items.length > 0 && lines(title, ...items.map((item) => `  ${visible(item)}`));
  report(
    command,
    { removed, kept, warnings, left_to_you: yours },
    paragraphs(
      "Trestle is stopped, and does not start at login.",
      ...warnings,
      section("Removed:", removed),
      section("Kept:", kept),
      section("Only you can remove:", yours),
    ),
  );
}

function planFolders({ store }: Services): string[] {
  const projects = store.all<{ project: string }>(
    "SELECT project FROM sessions UNION SELECT project FROM checkpoints UNION SELECT project FROM audit WHERE project IS NOT NULL",
  );
  return projects.map(({ project }) => join(project, PLAN_FOLDER)).filter((folder) => entryAt(folder)?.isDirectory());
}

function leftToOwner({ settings }: Services): string[] {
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
