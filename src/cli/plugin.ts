import { Argument, type Command } from "commander";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { lines } from "../base/wording.js";
import {
  findHost,
  HOST_FACTS,
  HOSTS,
  type Host,
  installedHosts,
  installPlugin,
  removePlugin,
} from "../owner/plugin.js";
import type { Services } from "../tools/services.js";
import { JSON_FLAG, report, withServices } from "./open.js";
import type { Questions } from "./questions.js";

interface Change {
  done: Host[];
  errors: string[];
}

export function pluginCommands(program: Command): void {
  const plugin = program
    .command("plugin")
    .description("teach Codex and Claude Code to consult ChatGPT and to delegate");
  const add = (name: string, description: string, byDefault: string) =>
    plugin
      .command(name)
      .description(description)
      .addArgument(new Argument("[host...]", byDefault).choices(HOSTS))
      .option(...JSON_FLAG);

  add("install", "install the plugin, or bring it up to date", "by default, each that is on PATH").action(
    (named: Host[], _flags, command) =>
      withServices(command, async (services) => {
        const hosts = named.length > 0 ? named : HOSTS.filter((host) => findHost(host, services));
        if (hosts.length === 0)
          throw new TrestleError(
            "not_found",
            "Neither Codex nor Claude Code is on PATH.",
            "Install one of them first.",
          );
        const { done, errors } = await inEach(hosts, (host) => installPlugin(host, services));
        const folder = services.home.path("plugin", "trestle");
        finish(command, { installed: done, folder, faults: errors }, installedText(done));
      }),
  );
  add("remove", "remove the plugin", "by default, each that it was installed in").action(
    (named: Host[], _flags, command) =>
      withServices(command, async (services) => {
        const { done, errors } = await inEach(named.length > 0 ? named : installedHosts(services), (host) =>
          removePlugin(host, services),
        );
        const text =
          done.length > 0 ? `The plugin is removed from ${titles(done)}.` : "The plugin was removed from no host.";
        finish(command, { removed: done, faults: errors }, text);
      }),
  );
}

function finish(command: Command, result: { faults: string[] } & Record<string, unknown>, text: string): void {
  report(command, result, text);
  for (const error of result.faults) console.error(error);
  if (result.faults.length > 0) process.exitCode = 1;
}

/** One host's failure does not keep the plugin from another. */
async function inEach(hosts: readonly Host[], work: (host: Host) => Promise<void>): Promise<Change> {
  const change: Change = { done: [], errors: [] };
  for (const host of new Set(hosts)) {
    await work(host).then(
      () => change.done.push(host),
      (error) => change.errors.push(asTrestleError(error).ownerMessage),
    );
  }
  return change;
}

function titles(hosts: readonly Host[]): string {
  return hosts.map((host) => HOST_FACTS[host].title).join(" and ");
}

function installedText(hosts: Host[]): string {
  return hosts.length > 0
    ? `The plugin is installed in ${titles(hosts)}. It loads with the next session.`
    : "The plugin was installed in no host.";
}

/** For `setup`. Where the plugin is installed already, it is brought up to date unasked. */
export async function offerPlugin(given: Host[] | false | undefined, ask: Questions, services: Services) {
  if (given === false) return;
  const hosts = [...installedHosts(services).filter((host) => findHost(host, services)), ...(given ?? [])];
  for (const host of given ? [] : HOSTS.filter((each) => !hosts.includes(each) && findHost(each, services))) {
    const question = `Install Trestle's plugin in ${titles([host])}, so that it can consult ChatGPT and delegate?`;
    if (await ask.confirm(undefined, question, true, false)) hosts.push(host);
  }
  if (hosts.length === 0) return;
  const { done, errors } = await inEach(hosts, (host) => installPlugin(host, services));
  console.error(`${lines(installedText(done), ...errors)}\n`);
  if (errors.length > 0) process.exitCode = 1;
}

/** For `uninstall`. A plugin that stays would start Trestle again with its host. */
export async function offerRemoval(given: boolean | undefined, yes: boolean, ask: Questions, services: Services) {
  const hosts = installedHosts(services);
  const isWanted =
    hosts.length > 0 && (await ask.confirm(given, `Remove the plugin from ${titles(hosts)}?`, true, yes));
  const { done, errors } = await inEach(isWanted ? hosts : [], (host) => removePlugin(host, services));
  const named = (host: Host) => `the plugin in ${titles([host])}`;
  const kept = installedHosts(services).map((host) => `${named(host)} (--plugin removes it)`);
  return { removed: done.map(named), kept, warnings: errors };
}
