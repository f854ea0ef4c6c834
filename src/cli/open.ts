import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { ErrorCode } from "../base/errors.js";
import { realPath } from "../base/paths.js";
import { configure, type Flags } from "../base/settings.js";
import { recover, shutDown } from "../server/lifecycle.js";
import { createServices, type Services } from "../tools/services.js";

export const JSON_FLAG = ["--json", "print JSON"] as const;

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  invalid_arguments: 2,
  out_of_order: 2,
  refused_mode: 2,
  verification_failed: 4,
};

export function exitCodeOf(error: ErrorCode | undefined): number {
  return (error && EXIT_CODES[error]) ?? 1;
}

export async function openServices(command: Command, folders?: string[]): Promise<Services> {
  const configuration = configure({ ...command.optsWithGlobals<Flags>(), folders }, process.env);
  const services = createServices(configuration, process.env);
  await recover(services);
  return services;
}

/** Runs one of the owner's commands, for which the current folder is the project. */
export async function inCurrentFolder(
  command: Command,
  work: (services: Services, folder: string) => unknown,
): Promise<void> {
  const configuration = configure(command.optsWithGlobals<Flags>(), process.env);
  const folder = realPath(process.cwd());
  // The other roots stay roots, so that the sandbox goes on hiding them. One that is missing is no concern here.
  configuration.settings.roots = [folder, ...configuration.settings.roots.filter((root) => existsSync(root))];
  const services = createServices(configuration, process.env);
  await recover(services);
  try {
    await work(services, folder);
  } finally {
    await shutDown(services);
  }
}

/** Prints `value` if the command was given --json, else `text`. */
export function report(command: Command, value: unknown, text: string): void {
  console.log(command.opts().json ? JSON.stringify(value, null, 2) : text);
}

/** Shuts down in order on the first signal to end, and returns the function that does so. */
export function exitCleanly(services: Services, exitCode: number, before?: () => Promise<void>): () => Promise<void> {
  let exiting: Promise<void> | undefined;
  const exit = () => (exiting ??= Promise.all([shutDown(services), before?.()]).then(() => process.exit(exitCode)));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, exit);
  return exit;
}
