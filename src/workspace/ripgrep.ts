import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import picomatch from "picomatch";
import { TrestleError } from "../base/errors.js";
import { byName } from "../base/paths.js";
import { type Captured, capture } from "../base/programs.js";
import type { Repositories } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { STAGING_PREFIX } from "../policy/names.js";
import type { Project } from "../policy/project.js";

const TIMEOUT_MS = 30_000;

/** Found as `@vscode/ripgrep` finds it, but only when needed. */
export function ripgrepPath(): string {
  const fromWrapper = createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep"));
  const name = process.platform === "win32" ? "rg.exe" : "rg";
  return fromWrapper.resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/${name}`);
}

/** Tests paths against globs. One without a slash matches a name at any depth; one that names a folder, all in it. */
export function globTest(globs: readonly string[], base = "."): (path: string) => boolean {
  const patterns = globs
    .map((glob) => glob.trim().replace(/^\.?\/|\/$/g, ""))
    .flatMap((glob) => (glob.includes("/") ? [glob, `${base}/${glob}`.replace(/^\.\//, "")] : `**/${glob}`))
    .flatMap((glob) => [glob, `${glob}/**`]);
  const matches = picomatch(patterns, { dot: true });
  return (path) => matches(path) || globs.includes(path);
}

/** Runs ripgrep in a project, with hidden files in and ignored ones out. It follows no link. */
export class Ripgrep {
  private program?: string;

  constructor(private readonly repositories: Repositories) {}

  async run(project: Project, args: string[], paths: string[], limits: { maxBytes?: number; timeout?: number } = {}) {
    this.program ??= ripgrepPath();
    const flags = ["--no-config", "--hidden", "--no-messages", "--null", "--path-separator=/", "--no-mmap"];
    const skipped = [".git", `${STAGING_PREFIX}*`].map((name) => `--glob=!${name}`);
    if (!(await this.repositories.around(project))) {
      // Outside git the project's own .gitignore still counts, and those of the folders above it do not.
      flags.push("--no-require-git", "--no-ignore-parent");
      if (existsSync(join(project.root, ".gitignore"))) flags.push("--ignore-file=.gitignore");
      if (!paths.some((path) => path.includes("node_modules"))) skipped.push("--glob=!node_modules/");
    }
    const targets = paths.map((path) => (path === "." ? path : `./${path}`));
    const options = { cwd: project.root, timeout: TIMEOUT_MS, ...limits };
    return capture(this.program, [...flags, ...skipped, ...args, "--", ...targets], options);
  }

  /** The files under `folder` in order, private ones included. `complete` is false if `timeout` cut the listing short. */
  async files(
    project: Project,
    folder: ProjectPath,
    timeout?: number,
  ): Promise<{ paths: string[]; complete: boolean }> {
    const result = await this.run(project, ["--files"], [folder.relative], timeout ? { timeout } : {});
    if (!timeout) finished(result);
    const paths = result.stdout.toString().split("\0").slice(0, -1);
    return { paths: paths.map((path) => path.slice(2)).sort(byName), complete: result.exitCode !== null };
  }
}

export function finished(result: Captured): Captured {
  if (result.exitCode === null && !result.overflowed) {
    throw new TrestleError("over_limit", `The search took over ${TIMEOUT_MS / 1000} s.`, "Narrow it with path.");
  }
  // Exit 2 with no message means only that some file could not be read.
  if (result.exitCode === 2 && result.stderr && !result.stderr.includes("No files were searched")) {
    const cause = result.stderr.replace(/^rg: /, "").split("\n\n")[0] ?? "";
    const next = "Correct the pattern, or set literal: true. It matches within one line, with no look-around.";
    throw new TrestleError("invalid_arguments", cause, next);
  }
  return result;
}
