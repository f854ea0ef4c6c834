import type { Command } from "commander";

export function dataCommands(_program: Command): void {}
