import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { realPath, upwards } from "../base/paths.js";

/** One of these beside `bin` tells an installation from a folder of documents that also has a few scripts. */
const INSTALLED_PARTS = ["lib", "libexec", "pkg", "versions"];

const OWN_CACHES = ["npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "CCACHE_DIR"];

/** Programs that are installed under `~/.cache`, where their tools would no longer look. */
const INSTALLED_IN_CACHE = {
  COREPACK_HOME: "node/corepack",
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  CYPRESS_CACHE_FOLDER: "Cypress",
  POETRY_VIRTUALENVS_PATH: "pypoetry/virtualenvs",
};

/**
 * The installations of `programs` and of those in `pathFolders`, which may lie in a visible folder of the home. None is
 * the home itself, or one of `shut`.
 */
export function toolchains(pathFolders: string[], programs: string[], shut: readonly string[]): string[] {
  const home = realPath(homedir());
  const mayOpen = (path: string) => path !== home && !shut.includes(path);
  const installations = [...pathFolders, ...programs.map(dirname)]
    .map((folder) => realPath(folder))
    .flatMap((folder) => [installation(folder), folder].find(mayOpen) ?? []);
  return [...installations, join(home, "go", "pkg", "mod")].filter(existsSync);
}

function installation(folder: string): string {
  const packages = upwards(folder).findLast((above) => basename(above) === "node_modules");
  const isPart = /^(?:bin|shims)$/.test(basename(folder));
  const isInstalled = isPart && INSTALLED_PARTS.some((part) => existsSync(join(dirname(folder), part)));
  return packages ?? (isInstalled ? dirname(folder) : folder);
}

/** The owner's own caches stay read-only: what a command planted there would later run outside the sandbox. */
export function cacheVariables(cache: string): Record<string, string> {
  const installed = Object.entries(INSTALLED_IN_CACHE).map(([name, path]) => [name, join(homedir(), ".cache", path)]);
  return Object.fromEntries([
    ["XDG_CACHE_HOME", cache],
    ...OWN_CACHES.map((name) => [name, join(cache, name.toLowerCase())]),
    ...installed.filter(([, path = ""]) => existsSync(path)),
  ]);
}
