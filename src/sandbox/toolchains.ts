import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { isInside, realPath, upwards } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { isSecretName } from "../policy/names.js";

/** One of these beside `bin` tells an installation from a folder of documents that also has a few scripts. */
const INSTALLED = /^(?:lib|libexec|pkg|versions|installs|tools|packages|pyvenv\.cfg)$/;

/** Directly under the home, as in `~/.local` or `~/dotfiles`, programs share a folder with personal files. */
const PROGRAM_PARTS =
  /^(?:s?bin|lib(?:32|64|exec)?|include|shims|versions?|plugins|installs|tools|packages|pkg|jmods|release|conf|ssl|envs|conda(?:bin|-meta)|\w+-conda.*|\w+env\.d|pyvenv\.cfg|VERSION|go\.env)$/;

/** Runtimes that a launcher or a virtual environment leads to, and the files that choose among them. */
const RUNTIMES = [
  ".rustup",
  ".pyenv/versions",
  ".local/share/uv/python",
  ".local/share/virtualenvs",
  ".virtualenvs",
  ".tool-versions",
  ".config/mise/config.toml",
  "Library/Java/JavaVirtualMachines",
];

/** Variables that name a toolchain or the certificates that it trusts. */
const NAMED_BY =
  /^(?:(?:JAVA|RUSTUP|ANDROID|GEM|MAVEN)_HOME|DOTNET_ROOT|GOROOT|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE)$/;

const OWN_CACHES = [
  "CARGO_HOME",
  "GOPATH",
  "GRADLE_USER_HOME",
  "XDG_CONFIG_HOME",
  "npm_config_userconfig",
  "npm_config_cache",
  "YARN_CACHE_FOLDER",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "GOCACHE",
  "CCACHE_DIR",
];

/** Programs that are installed in the cache folder, where their tools would no longer look. */
const INSTALLED_IN_CACHE = {
  COREPACK_HOME: "node/corepack",
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  CYPRESS_CACHE_FOLDER: "Cypress",
  POETRY_VIRTUALENVS_PATH: "pypoetry/virtualenvs",
};

/**
 * The real paths that `programs` and the programs in `pathFolders` need, also where those are links. None holds the
 * home or one of `hiddenPlaces`, and an installation's own settings and credentials are left out.
 */
export function toolchains(
  pathFolders: string[],
  programs: string[],
  hiddenPlaces: readonly string[],
  env: Record<string, string> = {},
): string[] {
  const home = realPath(homedir());
  const mayOpen = (path: string) => ![home, ...hiddenPlaces].some((other) => isInside(other, path));
  const folders = existing(pathFolders);
  const linked = folders.flatMap((folder) =>
    entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : [])),
  );
  const targets = existing([...linked, ...programs]).filter((path) => !isSecretName(path));
  const found = [...new Set([...folders, ...targets.map(dirname)])].flatMap((folder) => {
    const parts = installation(folder, home, mayOpen);
    // A script that is linked from among the owner's files brings none of them along.
    return parts ?? (folders.includes(folder) ? folder : targets.filter((path) => dirname(path) === folder));
  });
  const named = Object.entries(env).flatMap(([name, value]) => (NAMED_BY.test(name) ? value : []));
  const others = existing([...named, ...RUNTIMES.map((path) => join(home, path))]);
  return [...new Set([...found, ...others])].filter(mayOpen);
}

function installation(folder: string, home: string, mayOpen: (path: string) => boolean): string[] | undefined {
  const packages = upwards(folder).findLast((above) => basename(above) === "node_modules");
  if (packages) return [packages];
  // Homebrew's programs load their libraries through links all over its prefix.
  const prefix = /^(.+)\/Cellar\//.exec(folder)?.[1] ?? /^\/opt\/[^/]+\/[^/]+$/.exec(folder)?.[0];
  const top = /^(?:s?bin|shims)$/.test(basename(folder)) ? dirname(folder) : prefix;
  if (!top || !mayOpen(top)) return undefined;
  const names = entriesOf(top).map(({ name }) => name);
  if (top !== prefix && !names.some((name) => INSTALLED.test(name))) return undefined;
  const isPart = (name: string) =>
    dirname(top) === home
      ? PROGRAM_PARTS.test(name) || (name === "share" && basename(top) !== ".local")
      : !name.startsWith(".") && !/^var$|\.(?:md|png|gif|txt)$/.test(name) && !isSecretName(name);
  return [folder, ...names.filter(isPart).map((name) => join(top, name))];
}

/** The real paths of those that exist. */
export function existing(paths: readonly string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realPath(path)))];
}

/** Nothing, for a folder that is missing or cannot be read. */
export function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** For Codex's sandboxes. The owner's caches stay closed: what a command planted there would later run unconfined. */
export function cacheVariables(cache: string): Record<string, string> {
  return Object.fromEntries([
    ["XDG_CACHE_HOME", cache],
    ...OWN_CACHES.map((name) => [name, join(cache, name.toLowerCase())]),
  ]);
}

/** The variables that lead tools to the programs that they have installed in the owner's cache. */
export function installedInCache(): Record<string, string> {
  const found = Object.entries(INSTALLED_IN_CACHE).flatMap(([name, path]) => {
    const [place] = existing([platform.cacheFolder, ".cache"].map((cache) => join(homedir(), cache, path)));
    return place ? [[name, place]] : [];
  });
  return Object.fromEntries(found);
}
