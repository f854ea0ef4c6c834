import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { version } from "../../package.json";
import { realPath, upwards } from "./paths.js";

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

/** Node and Trestle's script, for a file that has to go on working after either is upgraded. */
export function lastingCommand(): [string, string] {
  return [lastingPath(process.execPath), lastingPath(cliPath())];
}

/** Node resolves links, so it names a folder with a version in it. Homebrew, Scoop and Snap keep a link to that. */
export function lastingPath(path: string): string {
  const links = [
    path.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    path.replace(/(?<=[\\/](?:apps|snap)[\\/][^\\/]+[\\/])[^\\/]+/, "current"),
  ];
  return links.find((link) => link !== path && existsSync(link) && realPath(link) === realPath(path)) ?? path;
}
