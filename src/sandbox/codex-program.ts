import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { realPath, upwards } from "../base/paths.js";
import { findProgram, isExecutable, programAt } from "../base/programs.js";

/** The Codex executable itself. npm's launcher costs 55 ms a run, and its Windows shim needs a shell. */
export function findCodex(bin: string, trustedFolders: readonly string[]): string {
  const found = isAbsolute(bin) ? (programAt(bin) ?? [bin].find(isExecutable)) : findProgram(bin, trustedFolders);
  if (found) return behindLauncher(realPath(found)) ?? realPath(found);
  throw new TrestleError(
    "codex_missing",
    isAbsolute(bin) ? `The Codex CLI is not at ${bin}.` : `The Codex CLI (${bin}) is not on Trestle's PATH.`,
    askUser(
      "run `npm install -g @openai/codex` and `codex login`. If it is installed elsewhere, codex.bin must name it. Other tools work without it.",
    ),
  );
}

export function codexHomeOf(env: NodeJS.ProcessEnv): string {
  return env.CODEX_HOME || join(homedir(), ".codex");
}

function behindLauncher(file: string): string | undefined {
  if (!/^codex\.(?:js|cmd|ps1)$/i.test(basename(file))) return undefined;
  const launcher = file.endsWith(".js")
    ? dirname(dirname(file))
    : join(dirname(file), "node_modules", "@openai", "codex");
  const platformPackage = join("node_modules", "@openai", `codex-${process.platform}-${process.arch}`);
  const folders = [...upwards(launcher).map((folder) => join(folder, platformPackage)), launcher]
    .map((folder) => join(folder, "vendor"))
    .flatMap((vendor) => (existsSync(vendor) ? readdirSync(vendor).map((target) => join(vendor, target, "bin")) : []));
  return findProgram("codex", folders);
}
