import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { type Command, Option } from "commander";
import { keepServing } from "../server/lifecycle.js";
import { serverFactory } from "../server/mcp.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import { stdioTransport } from "../server/stdio.js";
import { exitCleanly, inCurrentFolder, JSON_FLAG, openServices, report } from "./open.js";

const FOLDERS = [
  "[folder...]",
  "the allowed roots; without any, the settings' roots, else the current folder",
] as const;
const PROFILE_FLAG = ["--profile <name>", "chat, delegate, review, consult or delegate,consult"] as const;

export function serveCommands(program: Command): void {
  program
    .command("start")
    .description("serve MCP over HTTP on 127.0.0.1, with the console and the configured tunnels")
    .argument(...FOLDERS)
    .option("--port <number>", "3333 by default")
    .option(...PROFILE_FLAG)
    .option("--detach", "run in the background")
    .addOption(new Option("--managed", "a service manager runs it").hideHelp())
    .option(...JSON_FLAG)
    .action(async (folders, flags, command) => (await import("./start.js")).start(folders, flags, command));
  program
    .command("stdio")
    .description("serve MCP on standard input and output")
    .argument(...FOLDERS)
    .option(...PROFILE_FLAG)
    .option("--wait-sec <seconds>", "how long a call waits for its job by default")
    .action(stdio);
  program
    .command("token")
    .description("print the token that HTTP clients send")
    .option(...JSON_FLAG)
    .action((_options, command) =>
      inCurrentFolder(command, ({ home }) => report(command, { token: home.key("token") }, home.key("token"))),
    );
}

async function stdio(folders: string[], _options: unknown, command: Command): Promise<void> {
  const services = await openServices(command, folders);
  keepServing(services);
  const exit = exitCleanly(services, 0);
  // Registered before the transport's own, so that a host that goes away interrupts jobs rather than cancels them.
  process.stdin.once("end", () => exit());
  const onerror = (error: Error) => services.log.write("a stdio message failed", error.message);
  const newServer = serverFactory(services, PROFILE_BY_NAME[services.settings.profile], "stdio");
  serveStdio(() => newServer(), { onerror, transport: stdioTransport() });
}
