import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { runsHere, testFiles } from "./test/support/systems.js";

const files = testFiles().filter(runsHere);
// The slow files drive an outside program in most of their tests. Each entry matches the start of a path under test/.
const DRIVING = {
  anything: ["slow/", "eval/tasks"],
  codex: ["codex/(?!steps|checks)", "\\w+/codex\\b", "eval/confinement"],
  sandbox: [
    "sandbox/(?:reading|writing|network|toolchains)",
    "commands/(?:asking|failures|verify|waiting)",
    "cycle/done",
    "policy/(?:answers|auto-mode)",
    "jobs/(?:jobs|endings)",
    "history/(?:model|steps|bystanders)",
  ],
  browser: ["console/(?!access)"],
  tunnel: ["connect/(?:control|tunnels|setup)"],
  xServer: ["sources/screenshot"],
};
const isSlow = new RegExp(`^test/(?:${Object.values(DRIVING).flat().join("|")})`);
const slow = files.filter((file) => isSlow.test(file));
// A file that mocks gets a process to itself. The others share theirs, which saves loading the MCP client for each.
const mocking = files.filter((file) => !slow.includes(file) && /\bvi\.\w/.test(readFileSync(file, "utf8")));

// Windows takes several times as long to start a process.
const testTimeout = process.platform === "win32" ? 240_000 : 60_000;
const project = (options) => ({
  test: { testTimeout, hookTimeout: 180_000, expect: { poll: { interval: 100 } }, ...options },
});

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.js",
    maxWorkers: 3,
    projects: [
      project({ name: "shared", include: files, exclude: [...slow, ...mocking], isolate: false }),
      project({ name: "mocking", include: mocking }),
      project({ name: "slow", include: slow }),
    ],
  },
});
