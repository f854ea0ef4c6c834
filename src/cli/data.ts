import type { Command } from "commander";
import { TrestleError } from "../base/errors.js";
import { readSmallText } from "../base/text.js";
import { visible } from "../base/visible.js";
import { count, lines } from "../base/wording.js";
import { manifestFaults } from "../sources/manifest.js";
import { JSON_FLAG, report } from "./open.js";

export function dataCommands(program: Command): void {
  program
    .command("data")
    .description("work with data sources")
    .command("validate")
    .description("check the manifest of a read-only source, and list all its faults")
    .argument("[file]")
    .option("--manifest <file>", "the same as the argument")
    .option(...JSON_FLAG)
    .action((argument: string | undefined, { manifest }: { manifest?: string }, command) => {
      const file = argument ?? manifest;
      if (!file || (argument && manifest))
        throw new TrestleError(
          "invalid_arguments",
          "One manifest must be named.",
          "Give its path, or --manifest with it.",
        );
      const text = readSmallText(file);
      if (text === undefined) {
        throw new TrestleError("not_found", `${file} is not a readable file of at most 2 MB.`, "Check its path.");
      }
      const faults = manifestFaults(text, file);
      const valid = faults.length === 0;
      const verdict = valid ? `${file} is valid.` : `${file} has ${count(faults.length, "fault")}.`;
      report(command, { valid, faults }, lines(...faults.map((fault) => visible(fault)), verdict));
      if (!valid) process.exitCode = 1;
    });
}
