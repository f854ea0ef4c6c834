// The commands that set Trestle up and keep it reachable. Their code loads on use, so that the other commands start sooner.

import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { isSecureUrl } from "../base/connect-settings.js";
import { APPROVAL_MODES } from "../base/settings-schema.js";
import { HOSTS } from "../owner/plugin.js";
import { JSON_FLAG, wholeNumber } from "./open.js";

const control = () => import("./control.js");
const pairing = () => import("./pairing.js");

function add(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option(...JSON_FLAG);
}

export function setupCommands(program: Command): void {
  add(program, "setup", "choose roots, approvals and tunnels, start Trestle, and get the clicks for ChatGPT")
    .argument("[folder...]", "roots to add")
    .option("--root <folder...>", "roots to add")
    .addOption(
      new Option("--approvals <way>", "who may answer besides you at this machine").choices(["owner", "card", "chat"]),
    )
    .addOption(new Option("--mode <mode>", "auto runs ordinary commands unasked").choices(APPROVAL_MODES))
    .addOption(
      new Option("--tunnel <kind...>", "tunnels to add; none drops all others").choices([
        "openai",
        "tailscale",
        "cloudflare",
        "relay",
        "none",
      ]),
    )
    .option("--tunnel-id <id>", "openai: the tunnel's id")
    .option("--key-file <file>", "openai: a file that contains the runtime key, or - for standard input")
    .option("--download", "openai: download tunnel-client if it is not installed")
    .option("--release-url <url>", "openai: a mirror of its releases", secureUrl)
    .option("--cloudflare-name <name>", "cloudflare: the named tunnel")
    .option("--cloudflare-hostname <host>", "cloudflare: its hostname; without one it is a quick tunnel")
    .option("--relay-host <host>", "relay: your server, as you give it to ssh")
    .option("--relay-url <url>", "relay: its public address")
    .option("--relay-port <number>", "relay: the tunnel's port on the server, 8081 by default", portNumber)
    .option("--ssh-config <file>", "relay: ssh settings to use in place of ~/.ssh/config")
    .option("--port <number>", "the local port", portNumber)
    .option("--gateway-port <number>", "the gateway's port", portNumber)
    .addOption(new Option("--plugin <host...>", "install the plugin in these coding agents").choices(HOSTS))
    .option("--no-plugin", "in none")
    .option("--service", "start Trestle at login")
    .option("--no-service", "do not")
    .option("--no-start", "only write the settings")
    .option("-y, --yes", "ask nothing: keep what is there, and take the flags")
    .action(async (folders, flags, command) => (await import("./setup.js")).setup(folders, flags, command));
  add(program, "doctor", "try reading, editing, commands, undo and the guards, and check each link from ChatGPT")
    .option("--quick", "leave out the trial in a scratch project")
    .action(async (flags, command) => (await control()).doctor(flags, command));
  add(program, "service", "start Trestle at login, or stop doing so")
    .addArgument(new Argument("<action>").choices(["install", "remove"]))
    .action(async (action, flags, command) => (await import("./service.js")).service(action, flags, command));
  add(program, "uninstall", "stop everything, and remove what you say")
    .option("--keys", "remove the keys")
    .option("--state", "remove the settings, checkpoints, jobs and logs")
    .option("--plans", "remove each project's .codex-bridge/")
    .option("--plugin", "remove the plugin from Codex and Claude Code")
    .option("--worktrees", "give up Codex's unapplied worktrees")
    .option("-y, --yes", "ask nothing, and remove all but unapplied worktrees")
    .action(async (flags, command) => (await import("./uninstall.js")).uninstall(flags, command));
}

export function controlCommands(program: Command): void {
  add(program, "stop", "stop the HTTP server, with its jobs and tunnels").action(async (flags, command) =>
    (await control()).stop(flags, command),
  );
  add(program, "restart", "start the HTTP server anew, in the background").action(async (flags, command) =>
    (await control()).restart(flags, command),
  );
  add(program, "status", "show the server, its tunnels, and the last arrival and success at each channel").action(
    async (flags, command) => (await control()).status(flags, command),
  );
  add(program, "logs", "show the end of Trestle's log, with what the tunnels say")
    .option("-n, --lines <number>", "how many entries", wholeNumber, 50)
    .option("-f, --follow", "keep showing new ones")
    .action(async (flags) => (await control()).logs(flags));
}

export function pairingCommands(program: Command): void {
  add(program, "pair", "print a one-time code with which a client signs in at the gateway")
    .addOption(
      new Option("--scope <scope>", "read gives profile review only").choices(["read", "write"]).default("write"),
    )
    .option("--root <folder...>", "only these folders")
    .option("--for <page>", "only for the sign-in page that shows this id")
    .action(async (flags, command) => (await pairing()).pair(flags, command));
  add(program, "grants", "list the clients that have signed in").action(async (flags, command) =>
    (await pairing()).grants(flags, command),
  );
  add(program, "unpair", "sign out one client, or all")
    .argument("[id]")
    .action(async (id, flags, command) => (await pairing()).unpair(id, flags, command));
}

function secureUrl(text: string): string {
  if (isSecureUrl(URL.parse(text))) return text.replace(/\/$/, "");
  throw new InvalidArgumentError("It must be an https:// address.");
}

function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a port, from 0 to 65535.");
}
