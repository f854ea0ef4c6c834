import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import picomatch from "picomatch";
import { TrestleError } from "../base/errors.js";
import { byName, isInside, pathFrom, upwards } from "../base/paths.js";
import { type Captured, capture } from "../base/programs.js";
import { records } from "../git/git.js";
import { isRepositoryTop, type Repositories } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { isDependency, STAGING_PREFIX } from "../policy/names.js";
import type { Project } from "../policy/project.js";

const TIMEOUT_MS = 30_000;

interface RunOptions {
  files?: string[];
  maxBytes?: number;
  timeout?: number;
}

/** Found as `@vscode/ripgrep` finds it, but only when needed. */
export function ripgrepPath(): string {
  const fromWrapper = createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep"));
  const name = process.platform === "win32" ? "rg.exe" : "rg";
  return fromWrapper.resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/${name}`);
}

/**
 * Tests paths against globs. One without a slash matches a name at any depth; one that names a folder, all in it; and
 * one that opens with `!` takes away. Ripgrep's own `--glob` would bring ignored files back in.
 */
export function globTest(globs: readonly string[], root: string, base: string): (path: string) => boolean {
  const anyOf = (typed: string[]) => {
    const patterns = typed
      .map((glob) => (isInside(glob, root) ? pathFrom(root, glob) : glob.trim()))
      .map((glob) => glob.replace(/^\.?\/|^\.$|\/$/g, "") || "**")
      // Routes such as app/(shop)/[id] are named in the glob's own signs.
      .flatMap((glob) => [glob, glob.replace(/[()[\]]/g, "\\$&")])
      .flatMap((glob) => (glob.includes("/") ? glob : `**/${glob}`))
      .flatMap((glob) => [glob, `${glob}/**`]);
    const matches = picomatch([...new Set(patterns)], { dot: true });
    return (path: string) => matches(path) || (base !== "." && matches(path.slice(base.length + 1)));
  };
  const taking = globs.filter((glob) => !glob.startsWith("!"));
  const isTaken = taking.length > 0 ? anyOf(taking) : () => true;
  const isDropped = anyOf(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) => isTaken(path) && !isDropped(path);
}

/** Runs ripgrep in a project, with hidden files in and ignored ones out. It follows no link. */
export class Ripgrep {
  private program?: string;

  constructor(private readonly repositories: Repositories) {}

  /** Searches `under`, or only the `files` that an earlier run found there. */
  async run(project: Project, under: ProjectPath, args: string[], { files, ...limits }: RunOptions = {}) {
    if (args.some((arg) => arg.includes("\0"))) {
      throw new TrestleError("invalid_arguments", "A NUL character cannot be searched for.", "Leave it out.");
    }
    this.program ??= ripgrepPath();
    const flags = ["--no-config", "--hidden", "--no-messages", "--null", "--path-separator=/", "--no-mmap"];
    const skipped = [".git", `${STAGING_PREFIX}*`];
    if (!files && !(await this.isInGit(project, under))) {
      // The project's own .gitignore still counts, and those of the folders above it do not.
      flags.push("--no-require-git", "--no-ignore-parent");
      if (existsSync(join(project.root, ".gitignore"))) flags.push("--ignore-file=.gitignore");
      if (!isDependency(under.relative)) skipped.push("node_modules/", "site-packages/");
    }
    flags.push(...skipped.map((name) => `--glob=!${name}`));
    const targets = (files ?? [under.relative]).map((path) => (path === "." ? path : `./${path}`));
    const options = { cwd: project.root, timeout: TIMEOUT_MS, ...limits };
    return capture(this.program, [...flags, ...args, "--", ...targets], options);
  }

  /** Only a repository above the project needs git's word, since it may ignore the project as a whole. */
  private async isInGit(project: Project, { absolute }: ProjectPath): Promise<boolean> {
    const isOwn = upwards(absolute).some((folder) => isInside(folder, project.root) && isRepositoryTop(folder));
    return isOwn || (await this.repositories.around(project)) !== undefined;
  }

  /** The files under `folder` in order, private ones included. `complete` is false if `timeout` cut the listing short. */
  async files(
    project: Project,
    folder: ProjectPath,
    timeout?: number,
  ): Promise<{ paths: string[]; complete: boolean }> {
    const result = await this.run(project, folder, ["--files"], timeout ? { timeout } : {});
    if (!timeout) finished(result);
    return { paths: listedPaths(result), complete: result.exitCode !== null };
  }
}

export function listedPaths({ stdout }: Captured): string[] {
  const paths = records(stdout.toString());
  return paths.map((path) => path.slice("./".length)).sort(byName);
}

export function finished(result: Captured): Captured {
  if (result.exitCode === null && !result.overflowed) {
    throw new TrestleError("over_limit", `The search took over ${TIMEOUT_MS / 1000} s.`, "Narrow it with path.");
  }
  // Exit 2 with no message means only that some file could not be read.
  if (result.exitCode === 2 && result.stderr) {
    const cause = result.stderr.replace(/^rg: /, "").split("\n\n")[0] ?? "";
    const next = "Correct the pattern, or set literal: true. It matches within one line, with no look-around.";
    throw new TrestleError("invalid_arguments", cause, next);
  }
  return result;
}
