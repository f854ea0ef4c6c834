import { dirname } from "node:path";
import type { Command } from "commander";
import { visible } from "../base/visible.js";
import { count, lines, paragraphs } from "../base/wording.js";
import {
  leftToOwner,
  planFolders,
  prepareRemovals,
  type Removal,
  statePaths,
  stopEverything,
} from "../owner/uninstall.js";
import { report, withServices } from "./open.js";
import { offerRemoval } from "./plugin.js";
import { Questions } from "./questions.js";
import { stopConsole } from "./standalone-console.js";

type UninstallFlags = Partial<Record<Removal["kind"] | "plugin" | "worktrees" | "yes", boolean>>;

export async function uninstall(flags: UninstallFlags, command: Command): Promise<void> {
  const ask = new Questions(flags.yes);
  const { remove, plugin, kept, warnings, yours } = await withServices(command, async (services) => {
    const { home, worktrees } = services;
    await stopEverything(services);
    await stopConsole(services);
    const plugin = await offerRemoval(flags.plugin, flags.yes === true, ask, services);
    const { kept, warnings } = plugin;
    const removals: Removal[] = [];
    const offer = async (kind: Removal["kind"], question: string, paths: string[]) => {
      if (await ask.confirm(flags[kind], question, false, flags.yes === true)) removals.push({ kind, paths });
      else kept.push(`${paths.length > 1 ? dirname(paths[0] ?? "") : paths[0]} (--${kind} removes it)`);
    };

    await offer("keys", "Remove the keys, and sign out every client?", [home.path("keys")]);
    for (const folder of planFolders(services))
      await offer("plans", `Remove the plans in ${visible(folder)}?`, [folder]);
    const unapplied = worktrees.unfinished().map(({ jobId, project }) => `${worktrees.folder(jobId)}, for ${project}`);
    const warning = section(`Codex's work in ${count(unapplied.length, "worktree")} has not been applied:`, unapplied);
    if (warning && ask.interactive) console.log(warning);
    else if (warning) warnings.push(warning);
    // --yes alone never gives up unapplied work.
    if (warning && !(await ask.confirm(flags.worktrees, "Give that work up?", false))) {
      kept.push(`${home.root}, which holds that work (--state with --worktrees removes it)`);
    } else await offer("state", "Remove the settings, checkpoints, jobs and logs?", statePaths(services));
    return { plugin, kept, warnings, yours: leftToOwner(services), remove: prepareRemovals(services, removals) };
  });

  const removed = [...remove(), ...plugin.removed];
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

function section(title: string, items: string[]): string | false {
  return items.length > 0 && lines(title, ...items.map((item) => `  ${visible(item)}`));
}
