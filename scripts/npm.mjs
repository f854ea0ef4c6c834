import { execSync } from "node:child_process";

/** Runs npm with its output on standard error, since `npm pack` prints its result on standard output. */
export function npm(args) {
  execSync(`npm ${args} --no-audit --no-fund`, { stdio: ["ignore", process.stderr, process.stderr] });
}

/** The flags undo those of an outer npm, which reach this one through the environment. */
export function installLockedPackages() {
  npm("ci --include=dev --include=optional --ignore-scripts --global=false --location=project --dry-run=false");
}
