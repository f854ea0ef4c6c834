import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const files = readdirSync("test", { recursive: true })
  .filter((name) => name.endsWith(".test.js") && !name.startsWith("slow"))
  .map((name) => `test/${name.replaceAll("\\", "/")}`);
// A file that mocks gets a process to itself. The others share theirs, which saves loading the MCP client for each.
const mocking = files.filter((file) => /\bvi\.\w/.test(readFileSync(file, "utf8")));

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.js",
    testTimeout: 60_000,
    hookTimeout: 180_000,
    maxWorkers: 3,
    expect: { poll: { interval: 100 } },
    projects: [
      { extends: true, test: { name: "shared", include: files, exclude: mocking, isolate: false } },
      { extends: true, test: { name: "mocking", include: mocking } },
      { extends: true, test: { name: "slow", include: ["test/slow/**/*.test.js"] } },
    ],
  },
});
