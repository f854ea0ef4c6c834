import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { version } from "../../package.json";
import { upwards } from "./paths.js";

export const VERSION: string = version;

/** The folder of the package that this code runs from. */
export function installationFolder(): string {
  const here = dirname(fileURLToPath(import.meta.url));
  return upwards(here).find((folder) => existsSync(join(folder, "dist", "cli.js"))) ?? here;
}

export function builtPath(...parts: string[]): string {
  return join(installationFolder(), "dist", ...parts);
}

export function cliPath(): string {
  return builtPath("cli.js");
}
