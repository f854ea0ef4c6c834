import { once } from "node:events";
import { dirname } from "node:path";
import type { Command } from "commander";
import { launch } from "../base/programs.js";
import { visible } from "../base/visible.js";
import { count, lines, paragraphs } from "../base/wording.js";
import {
  leftToOwner,
  planFolders,
  type Removal,
  recordRemovals,
  removeFiles,
  statePaths,
  stopEverything,
} from "../owner/uninstall.js";
import { report, withServices } from "./open.js";
import { offerRemoval } from "./plugin.js";
import { Questions } from "./questions.js";
import { stopConsole } from "./standalone-console.js";

type UninstallFlags = Partial<Record<Removal["kind"] | "plugin" | "worktrees" | "yes", boolean>>;

type Decision = Awaited<ReturnType<typeof decide>>;

const DECIDING = "TRESTLE_UNINSTALL_DECIDES";

/**
 * The store's library keeps its file open for as long as the process lives, and Windows does not remove an open file.
 * So a child does all that needs the store, and this process removes the files once that has ended.
 */
export async function uninstall(flags: UninstallFlags, command: Command): Promise<void> {
  if (process.env[DECIDING] && process.send) {
    process.send(await decide(flags, command), undefined, {}, () => process.disconnect());
    return;
  }
  const child = launch(process.execPath, process.argv.slice(1), {
    env: { ...process.env, [DECIDING]: "1" },
    stdio: ["inherit", "inherit", "inherit", "ipc"],
  });
  let decision: Decision | undefined;
  child.on("message", (message: Decision) => (decision = message));
  const [exitCode] = await once(child, "close");
  if (decision) finish(decision, command);
  else process.exitCode = exitCode || 1;
}

function decide(flags: UninstallFlags, command: Command) {
  const ask = new Questions(flags.yes);
  return withServices(command, async (services) => {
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
    const paths = recordRemovals(services, removals);
    return { home: home.root, paths, plugins: plugin.removed, kept, warnings, yours: leftToOwner(services) };
  });
}

function finish({ home, paths, plugins, kept, warnings, yours }: Decision, command: Command): void {
  const removed = [...removeFiles(home, paths), ...plugins];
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
