#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { asTrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { approvalCommands } from "./approvals.js";
import { auditCommand } from "./audit.js";
import { callCommand } from "./call.js";
import { connectCommands } from "./connect.js";
import { consoleCommand } from "./console.js";
import { consultCommands } from "./consult.js";
import { cycleCommands } from "./cycle.js";
import { dataCommands } from "./data.js";
import { exitCodeOf } from "./open.js";
import { pluginCommands } from "./plugin.js";
import { serveCommands } from "./serve.js";
import { undoCommands } from "./undo.js";

const program = new Command("trestle")
  .description("A local MCP server for your repositories.")
  .version(VERSION)
  .option("--config <file>", "read the settings from this file")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Run it with --help to see what it takes.")
  .exitOverride();
for (const register of [
  serveCommands,
  connectCommands,
  approvalCommands,
  consoleCommand,
  undoCommands,
  callCommand,
  auditCommand,
  consultCommands,
  cycleCommands,
  pluginCommands,
  dataCommands,
])
  register(program);

try {
  await program.parseAsync();
} catch (thrown) {
  if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
  else {
    const { code, message } = asTrestleError(thrown);
    console.error(`error: ${code}\n${message}`);
    if (code === "internal") console.error(thrown);
    process.exitCode = exitCodeOf(code);
  }
}
