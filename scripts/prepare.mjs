// npm runs this before it packs or links a clone, and in its own temporary clone when it installs from a git URL.
import { execSync } from "node:child_process";
import { existsSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { installLockedPackages, npm } from "./npm.mjs";

if (!existsSync("node_modules/esbuild")) installLockedPackages();
await import("./build.mjs");

// To prepare a git URL, npm runs `npm install` in its clone, with this variable set. Before npm 12 that inherits
// --global: it replaces the folder being installed with a link to the clone, which npm then deletes, and reports success.
if (process.env._PACOTE_NO_PREPARE_) {
  const installed = join(execSync("npm root --global", { encoding: "utf8" }).trim(), manifest.name);
  if (existsSync(installed) && realpathSync(installed) === realpathSync(".")) {
    unlinkSync(installed);
    npm("install --global --install-links --ignore-scripts .");
  }
}
