import { Command, CommanderError } from "commander";
import { asTrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { refuseInAgentShell } from "./agent-shell.js";
import { approvalCommands } from "./approvals.js";
import { auditCommand } from "./audit.js";
import { callCommand } from "./call.js";
import { controlCommands, pairingCommands, setupCommands } from "./connect.js";
import { consoleCommand } from "./console.js";
import { consultCommands } from "./consult.js";
import { cycleCommands } from "./cycle.js";
import { dataCommands } from "./data.js";
import { gateCommand } from "./gate.js";
import { jobsCommand } from "./jobs.js";
import { exitCodeOf } from "./open.js";
import { pluginCommands } from "./plugin.js";
import { serveCommands } from "./serve.js";
import { undoCommands } from "./undo.js";

const GROUPS = {
  "Set up:": [setupCommands, pluginCommands, pairingCommands, dataCommands],
  "Serve:": [serveCommands, controlCommands],
  "Watch, approve and undo:": [consoleCommand, approvalCommands, jobsCommand, undoCommands, auditCommand],
  "Work from the terminal:": [callCommand, consultCommands, cycleCommands, gateCommand],
};

export function createProgram(): Command {
  const program = new Command("trestle")
    .description("A local MCP server for your repositories.")
    .version(VERSION)
    .option("--config <file>", "read the settings from this file")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Run it with --help to see what it takes.")
    .exitOverride();
  for (const [heading, registers] of Object.entries(GROUPS)) {
    for (const register of registers) register(program.commandsGroup(heading));
  }
  return program.helpCommand(true).hook("preAction", (_program, command) => refuseInAgentShell(command));
}

/** Runs one command line. A failure is printed, and sets the exit code. */
export async function runCommand(args: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
  } catch (thrown) {
    if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
    else {
      const { code, ownerMessage } = asTrestleError(thrown);
      console.error(`error: ${code}\n${ownerMessage}`);
      if (code === "internal") console.error(thrown);
      process.exitCode = exitCodeOf(code);
    }
  }
}
