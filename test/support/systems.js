import { readdirSync } from "node:fs";

export const ON_WINDOWS = process.platform === "win32";

/**
 * The files whose tests also run on macOS and Windows. The others use Linux's sandbox, its programs or its file system.
 * List a file once it passes under `.ci/wine FILE`, and mark what cannot pass with `test.skipIf(ON_WINDOWS)`.
 */
export const PORTABLE = [
  ...["platform/desktop", "platform/linux-only", "platform/main-loop", "platform/windows"],
  ...["base/budget", "base/log", "base/settings", "commands/failure-formats", "commands/transcript", "jobs/output"],
  ...["edit/encodings", "edit/operations", "policy/config-secrets", "policy/masker", "render/body"],
  ...["sources/addresses", "syntax/definitions", "syntax/errors", "syntax/uses", "workspace/read"],
  ...(ON_WINDOWS ? [] : ["platform/macos"]),
];

export function testFiles() {
  return readdirSync("test", { recursive: true })
    .filter((name) => name.endsWith(".test.js"))
    .map((name) => `test/${name.replaceAll("\\", "/")}`);
}

/** With ALL_TESTS set, every file is tried on any system. */
export function runsHere(file) {
  const isPortable = PORTABLE.some((start) => file.startsWith(`test/${start}`));
  return isPortable || process.platform === "linux" || Boolean(process.env.ALL_TESTS);
}
