import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { realPath } from "../base/paths.js";
import type { Mount } from "./mounts.js";
import { entriesOf } from "./toolchains.js";

/** `worksReadOnly` says that its tool can use packages that are there without writing. */
type Cache = [path: string, worksReadOnly?: boolean, variable?: string];

/** Package caches, by their usual place in the home. None of them holds its tool's settings or credentials. */
const CACHES: Cache[] = [
  [".npm/_cacache"],
  [".npm/_npx"],
  [".local/share/pnpm/store"],
  [".yarn/berry/cache", true],
  [".bun/install/cache"],
  [".cache/node/corepack", true, "COREPACK_HOME"],
  [".cache/ms-playwright", true, "PLAYWRIGHT_BROWSERS_PATH"],
  [".cache/puppeteer", true],
  [".cache/Cypress", true, "CYPRESS_CACHE_FOLDER"],
  [".cache/pip", false, "PIP_CACHE_DIR"],
  [".cache/uv", false, "UV_CACHE_DIR"],
  [".cache/pypoetry/virtualenvs", true, "POETRY_VIRTUALENVS_PATH"],
  ["go/pkg", true],
  [".cargo/registry", true],
  [".cargo/git", true],
  [".m2/repository", true],
  [".m2/wrapper", true],
  [".gradle/caches"],
  [".gradle/wrapper"],
  [".gradle/jdks", true],
  [".nuget/packages", true],
];

/** Variables by which the owner moves a folder of the home. In the sandbox it is at its usual place. */
const MOVED = { CARGO_HOME: ".cargo", GOPATH: "go", GRADLE_USER_HOME: ".gradle", XDG_CACHE_HOME: ".cache" };

/**
 * The project's own caches under `scratch`, laid over the owner's. A command never writes the owner's, since what it
 * planted there would later run outside the sandbox. Without overlays it gets one or the other: the owner's, read-only,
 * until the project downloads into its own.
 */
export function cacheMounts(scratch: string, env: NodeJS.ProcessEnv, canOverlay: boolean, downloads: boolean): Mount[] {
  const home = realPath(homedir());
  return CACHES.map(([path, worksReadOnly]): Mount => {
    const [name, usual = ""] = Object.entries(MOVED).find(([, folder]) => path.startsWith(`${folder}/`)) ?? [];
    const moved = name && env[name]?.split(":")[0];
    const source = moved ? join(moved, path.slice(usual.length)) : join(home, path);
    const [changes, target] = [join(scratch, "packages", path.replaceAll("/", "-")), join(home, path)];
    mkdirSync(changes, { recursive: true });
    if (existsSync(source) && canOverlay) return { kind: "overlay", source, changes, target };
    const isOwners = existsSync(source) && worksReadOnly && !downloads && entriesOf(changes).length === 0;
    return isOwners ? { kind: "read", source, target } : { kind: "write", source: changes, target };
  });
}

/** Where a command's tools find their caches and settings. */
export function homeVariables(scratch: string): Record<string, string> {
  const home = realPath(homedir());
  const named = CACHES.flatMap(([path, , name]) => (name ? [[name, path]] : []));
  const places = [...Object.entries(MOVED), ["XDG_CONFIG_HOME", ".config"], ...named];
  return {
    ...Object.fromEntries(places.map(([name, path = ""]) => [name, join(home, path)])),
    HOME: home,
    XDG_CACHE_HOME: join(scratch, "cache"),
    TMPDIR: "/tmp",
    // The project, its caches and the folders above it are all different mounts.
    UV_LINK_MODE: "copy",
    GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  };
}

/** pnpm would otherwise make a store in the project, since the home is on another mount. */
export function withPnpmStore(files: Record<string, string>): Record<string, string> {
  const store = join(realPath(homedir()), ".local/share/pnpm/store");
  return {
    ...files,
    ".config/pnpm/rc": `${files[".config/pnpm/rc"] ?? ""}store-dir=${store}\n`,
    ".config/pnpm/config.yaml": `storeDir: ${JSON.stringify(store)}\n`,
  };
}
