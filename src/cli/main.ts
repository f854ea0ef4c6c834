#!/usr/bin/env node
import { CommanderError } from "commander";
import { asTrestleError } from "../base/errors.js";
import { createProgram } from "./commands.js";
import { exitCodeOf } from "./open.js";

async function main(): Promise<void> {
  await createProgram().parseAsync();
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
