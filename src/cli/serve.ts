import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Command } from "commander";
import { VERSION } from "../base/installation.js";
import { commandLine, lines } from "../base/wording.js";
import { keepTidy } from "../server/lifecycle.js";
import { serverFactory } from "../server/mcp.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import type { Services } from "../tools/services.js";
import { exitCleanly, inCurrentFolder, JSON_FLAG, openServices, report } from "./open.js";
import { attendTerminal } from "./terminal.js";

const FOLDERS = [
  "[folder...]",
  "the allowed roots; without any, the settings' roots, else the current folder",
] as const;
const PROFILE_FLAG = ["--profile <name>", "chat, delegate, review, consult or delegate,consult"] as const;

export function serveCommands(program: Command): void {
  program
    .command("start")
    .description("serve MCP over HTTP on 127.0.0.1")
    .argument(...FOLDERS)
    .option("--port <number>", "3333 by default")
    .option(...PROFILE_FLAG)
    .action(start);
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

async function start(folders: string[], _options: unknown, command: Command): Promise<void> {
  const services = await openServices(command, folders);
  const { listen } = await import("../server/http.js");
  const listener = await listen(services, PROFILE_BY_NAME[services.settings.profile]);
  keepServing(services);
  const exit = exitCleanly(services, 0, listener.close);
  const attended = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  console.log(welcome(services, listener.url, attended));
  if (attended) await attendTerminal(services.approvals).finally(exit);
}

async function stdio(folders: string[], _options: unknown, command: Command): Promise<void> {
  const services = await openServices(command, folders);
  keepServing(services);
  // Registered before the transport's own, so that a host that goes away interrupts jobs rather than cancels them.
  process.stdin.once("end", exitCleanly(services, 0));
  const onerror = (error: Error) => services.log.write("a stdio message failed", error.message);
  serveStdio(serverFactory(services, PROFILE_BY_NAME[services.settings.profile], "stdio"), { onerror });
}

function keepServing(services: Services): void {
  keepTidy(services);
  process.on("unhandledRejection", (error) => services.log.write("unhandled rejection", error));
}

function welcome({ settings, roots, approvals, sandbox }: Services, url: string, attended: boolean): string {
  const self = commandLine(/[\\/]trestle$/.test(process.argv[1] ?? "") ? ["trestle"] : ["node", process.argv[1] ?? ""]);
  const codex = () => {
    try {
      return sandbox.codex;
    } catch {
      return "not found. Everything else works; to add it: npm install -g @openai/codex && codex login";
    }
  };
  const unfit = roots.folders.length === 1 && roots.objection(roots.folders[0] ?? "");
  return lines(
    `Trestle ${VERSION} serves profile ${settings.profile} at ${url}`,
    `  Roots:     ${roots.folders.join(", ")}${unfit ? " (not itself a project; folders under it may be)" : ""}`,
    `  Codex:     ${codex()}`,
    `  Approvals: mode ${approvals.mode}; answer ${attended ? "here, or " : ""}with: ${self} approve ID`,
    " ",
    `Next: point an MCP client at that address, with the header "Authorization: Bearer TOKEN".`,
    `  The token:    ${self} token`,
    `  Claude Code:  claude mcp add --transport http trestle ${url} --header "Authorization: Bearer $(${self} token)"`,
    settings.profile === "chat" && `Then say: "Use Trestle on my project NAME."`,
  ).replace(/^ $/m, "");
}
