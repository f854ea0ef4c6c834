import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { ErrorCode } from "../base/errors.js";
import { realPath } from "../base/paths.js";
import { type Configuration, configure, type Flags, homeFolder } from "../base/settings.js";
import { settingsSchema } from "../base/settings-schema.js";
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

/** For a server, which serves `fallback` if it has no other root. */
export async function openServices(command: Command, folders?: string[], fallback = process.cwd()): Promise<Services> {
  const configuration = configure({ ...command.optsWithGlobals<Flags>(), folders }, process.env);
  if (configuration.settings.roots.length === 0) configuration.settings.roots = [fallback];
  const services = createServices(configuration, process.env);
  await recover(services);
  return services;
}

/** Runs one of the owner's commands, for which the current folder is the project. */
export async function inCurrentFolder(
  command: Command,
  work: (services: Services, folder: string) => unknown,
): Promise<void> {
  const folder = realPath(process.cwd());
  // The other roots stay roots, so that the sandbox goes on hiding them.
  await withServices(command, (services) => work(services, folder), [folder]);
}

/** Runs one of the owner's commands. A root that is missing is skipped. */
export function withServices<T>(
  command: Command,
  work: (services: Services) => T | Promise<T>,
  firstRoots: string[] = [],
): Promise<T> {
  const { config, profile } = command.optsWithGlobals<Flags>();
  const configuration = configure({ config, profile }, process.env);
  configuration.settings.roots = [...firstRoots, ...configuration.settings.roots.filter((root) => existsSync(root))];
  return run(configuration, work);
}

/** For a command that must work while the settings file is broken, such as `stop`. */
export function withoutSettings(work: (services: Services) => void | Promise<void>): Promise<void> {
  const home = homeFolder(process.env);
  return run({ home, file: join(home, "config.json"), settings: settingsSchema.parse({}) }, work);
}

async function run<T>(configuration: Configuration, work: (services: Services) => T | Promise<T>): Promise<T> {
  const services = createServices(configuration, process.env);
  await recover(services);
  try {
    return await work(services);
  } finally {
    await shutDown(services);
  }
}

/** Prints `value` if the command was given --json, else `text`. */
export function report(command: Command, value: unknown, text: string): void {
  console.log(command.opts().json ? JSON.stringify(value, null, 2) : text);
}

/** Shuts down in order on the first signal to end, and returns the function that does so. */
export function exitCleanly(
  services: Services,
  usualCode: number,
  before?: () => Promise<void>,
): (code?: number) => void {
  let isExiting = false;
  const exit = async (code = usualCode) => {
    if (isExiting) return;
    isExiting = true;
    // The lease goes last: whoever waits for its end may take the ports at once.
    await Promise.allSettled([before?.(), services.jobs.shutDown()]);
    await shutDown(services).finally(() => process.exit(code));
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => exit());
  return exit;
}

export function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number above 0.");
}

/** The flag that makes another Trestle process read the same settings file. */
export function configFlag({ settingsFile }: Services, command: Command): string[] {
  return command.optsWithGlobals<Flags>().config ? ["--config", settingsFile] : [];
}
