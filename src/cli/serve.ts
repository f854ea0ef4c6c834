import { type Command, Option } from "commander";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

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
    .action(async (folders, _flags, command) => (await import("./stdio.js")).stdio(folders, command));
  program.command("worker", { hidden: true }).action(async () => (await import("./worker.js")).worker());
  program
    .command("token")
    .description("print the token that HTTP clients send")
    .option(...JSON_FLAG)
    .action((_options, command) =>
      inCurrentFolder(command, ({ home }) => report(command, { token: home.key("token") }, home.key("token"))),
    );
}
