import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CLEAN_UP = fileURLToPath(new URL("clean-up.js", import.meta.url));

/** Gives the run a temp folder of its own, and a process that cleans up after it even if vitest is killed. */
export default function setup({ vitest }) {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "tests-")));
  // Some tests run a program as another user.
  chmodSync(folder, 0o711);
  const cleaner = spawn(process.execPath, [CLEAN_UP, folder], {
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "ignore", "inherit"],
  });
  process.env[process.platform === "win32" ? "TEMP" : "TMPDIR"] = folder;

  return async () => {
    if (process.env.CI && process.platform === "linux") failOnSkips(vitest.state.getTestModules());
    cleaner.stdin.end();
    await once(cleaner, "exit");
  };
}

function failOnSkips(modules) {
  for (const test of modules.flatMap(({ children }) => [...children.allTests("skipped")])) {
    console.error(`In CI no test may be skipped: ${test.module.relativeModuleId} > ${test.fullName}`);
    process.exitCode = 1;
  }
}
