import { builtPath } from "../base/installation.js";
import { platform } from "../base/platform/index.js";

/** `argv`, with variables that are set from inside the sandbox, where they cannot steer the programs that set it up. */
export function underVariables(env: Readonly<Record<string, string>>, argv: readonly string[]): string[] {
  if (platform.sandbox === "windows") return [process.execPath, builtPath("inside.js"), JSON.stringify(env), ...argv];
  const words = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  // The shell is there because `env` would take an executable with "=" in its path for one more variable.
  return ["/usr/bin/env", ...words, "/bin/sh", "-c", 'exec "$@"', "sh", ...argv];
}
