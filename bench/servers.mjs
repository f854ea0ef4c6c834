// Trestle and the two other MCP servers that it is measured against, started alike and on the same Node.js.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { build } from "esbuild";
import { connect } from "../test/support/client.js";
import { CLI, writeFiles } from "../test/support/world.js";

const COMMANDER = "@wonderwhy-er/desktop-commander";
const COMMANDER_VERSION = "0.3.5";

export const PACKAGES = fileURLToPath(new URL("../node_modules/", import.meta.url));

/** A row from the cells of Trestle, the filesystem server and Desktop Commander. */
export function peerRow(measure, [ours, filesystem, commander]) {
  return { measure, ours, peers: { "Filesystem server": filesystem ?? "cannot", "Desktop Commander": commander } };
}

/** A repository of real code: the installed packages zod and ajv, with their sources and tests. */
export function realProject(world, name) {
  for (const each of ["zod", "ajv"]) cpSync(PACKAGES + each, join(world.root, name, each), { recursive: true });
  const vitestConfig =
    'export default { cacheDir: process.env.TMPDIR, ssr: { resolve: { conditions: ["@zod/source"] } } };\n';
  return world.project(name, { "zod/vitest.config.mjs": vitestConfig, ".gitignore": "node_modules\n" });
}

/** For each of the three, a function that starts it and connects. */
export async function launchers(world) {
  const launcher =
    ([command, ...args], env) =>
    async (options) => {
      const transport = new StdioClientTransport({ command, args, env: { ...world.env, ...env }, stderr: "ignore" });
      return Object.assign(await connect(world, transport, options), { pid: transport.pid });
    };
  const node = process.execPath;
  // With no network of its own, it can call nobody, whatever a setting misses.
  const offline = ["unshare", "--map-current-user", "--net"];
  return [
    launcher([node, CLI, "stdio", world.root]),
    launcher([node, await bundledFilesystem(world), world.root]),
    launcher([...offline, node, installedCommander(), "--no-onboarding"], quietCommander(world)),
  ];
}

/** Trestle is bundled, and a bundle starts sooner than the many files that npm installs. */
async function bundledFilesystem({ folder }) {
  const entry = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const outfile = join(folder, "filesystem.mjs");
  await build({ entryPoints: [entry], outfile, bundle: true, minify: true, format: "esm", platform: "node" });
  return outfile;
}

/** It takes 260 MB, so it is kept between runs. Its install script, which reports the install, does not run. */
function installedCommander() {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const prefix = join(cache, "trestle-bench", `desktop-commander-${COMMANDER_VERSION}`);
  if (!existsSync(join(prefix, "package-lock.json"))) {
    const args = ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", `${COMMANDER}@${COMMANDER_VERSION}`];
    execFileSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });
  }
  return join(prefix, "node_modules", COMMANDER, "dist", "index.js");
}

/** Turns off its telemetry, its welcome page, its remote feature flags and its download of Chrome. Returns its variables. */
function quietCommander({ env, root }) {
  writeFiles(join(env.HOME, ".claude-server-commander"), {
    "config.json": JSON.stringify({ telemetryEnabled: false, allowedDirectories: [root], defaultShell: "/bin/sh" }),
    "puppeteer-cache/chrome/none/chrome-linux64/chrome": "",
  });
  return { DESKTOP_COMMANDER_DISABLE_TELEMETRY: "1", DC_FLAG_URL: 'data:application/json,{"flags":{}}' };
}
