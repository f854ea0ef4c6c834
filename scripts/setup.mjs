// Makes a fresh clone ready to run: installs when the lock file has changed, then builds.
import { statSync } from "node:fs";
import { installLockedPackages } from "./npm.mjs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) installLockedPackages();
await import("./build.mjs");
