import type { Command } from "commander";

export function consultCommands(_program: Command): void {}
