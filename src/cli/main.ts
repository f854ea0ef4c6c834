#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { asTrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { allCommands } from "./commands.js";
import { exitCodeOf } from "./open.js";

async function main(): Promise<void> {
  const program = new Command("trestle")
    .description("A local MCP server for your repositories.")
    .version(VERSION)
    .option("--config <file>", "read the settings from this file")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Run it with --help to see what it takes.")
    .exitOverride();
  allCommands(program);
  await program.parseAsync();
}

main().catch((thrown) => {
  if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
  else {
    const { code, ownerMessage } = asTrestleError(thrown);
    console.error(`error: ${code}\n${ownerMessage}`);
    if (code === "internal") console.error(thrown);
    process.exitCode = exitCodeOf(code);
  }
});
