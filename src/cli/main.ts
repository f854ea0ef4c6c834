#!/usr/bin/env node
import "./jitless.js";
import { Command, CommanderError } from "commander";
import { asTrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { exitCodeOf } from "./open.js";
import { serveCommands } from "./serve.js";

async function main(): Promise<void> {
  const program = new Command("trestle")
    .description("A local MCP server for your repositories.")
    .version(VERSION)
    .option("--config <file>", "read the settings from this file")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Run it with --help to see what it takes.")
    .exitOverride();
  // A host waits for its stdio server, which has no use for the other commands.
  const register = process.argv[2] === "stdio" ? serveCommands : (await import("./commands.js")).allCommands;
  register(program);
  await program.parseAsync();
}

main().catch((thrown) => {
  if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
  else {
    const { code, message } = asTrestleError(thrown);
    console.error(`error: ${code}\n${message}`);
    if (code === "internal") console.error(thrown);
    process.exitCode = exitCodeOf(code);
  }
});
