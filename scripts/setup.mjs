// Makes a fresh clone ready to run: installs when the lock file has changed, then builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  execSync("npm ci --include=dev --ignore-scripts", { stdio: ["ignore", process.stderr, process.stderr] });
}
await import("./build.mjs");
