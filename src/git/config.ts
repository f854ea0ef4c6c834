import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { upwards } from "../base/paths.js";
import { stampOf } from "../base/stamp.js";
import { readTextIfPossible, targetAt } from "../base/text.js";

export interface GitSetting {
  /** "system", "global", "local" or "worktree". */
  scope: string;
  file: string;
  key: string;
  value: string;
}

/** Git's settings as they apply in one folder. */
export interface GitConfig {
  /** The top of the repository that holds the folder, if one does. */
  top?: string;
  settings: GitSetting[];
  /** Every file that the settings come from, or would if it existed. */
  files: string[];
}

export function gitFolderOf(top: string): string {
  const dotGit = join(top, ".git");
  const pointer = /^gitdir: (.*)/.exec(readTextIfPossible(dotGit) ?? "")?.[1];
  return pointer ? resolve(top, pointer) : dotGit;
}

/** The git folder that a repository's worktrees share. */
export function commonFolderOf(top: string): string {
  const gitFolder = gitFolderOf(top);
  return resolve(gitFolder, readTextIfPossible(join(gitFolder, "commondir"))?.trim() ?? ".");
}

/** A `.git` that points nowhere is left from a copied submodule. A bare layout is never a repository to Trestle. */
export function isRepositoryTop(folder: string): boolean {
  return existsSync(join(gitFolderOf(folder), "HEAD"));
}

/** A path in git's settings, which may start at the home folder. */
export function configuredPath(value: string, from: string, env: NodeJS.ProcessEnv): string {
  return resolve(
    from,
    value.replace(/^:\(optional\)/, "").replace(/^~(?=\/|$)/, () => env.HOME ?? "~"),
  );
}

/** Asks git for its settings, and asks again when a file that they come from has changed. */
export class ConfigCache {
  private readonly known = new Map<string, { config: Promise<GitConfig>; stamp?: string }>();

  constructor(
    private readonly list: (cwd: string, args: string[], env: Record<string, string>) => Promise<string>,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async in(folder: string): Promise<GitConfig> {
    const top = upwards(folder).find(isRepositoryTop);
    const cwd = top ?? folder;
    const known = this.known.get(cwd);
    const config = await known?.config.catch(() => undefined);
    if (config && config.top === top && known?.stamp === stampOfConfig(config)) return config;
    const entry: { config: Promise<GitConfig>; stamp?: string } = { config: this.read(cwd, top) };
    const askedAt = Date.now();
    this.known.set(cwd, entry);
    const fresh = await entry.config;
    // A file that changed while git ran may have been read in its old state.
    const raced = fresh.files.some(
      (file) => Math.abs((targetAt(file)?.ctimeMs ?? 0) - askedAt) <= Date.now() - askedAt,
    );
    entry.stamp = raced ? undefined : stampOfConfig(fresh);
    return fresh;
  }

  private async read(cwd: string, top: string | undefined): Promise<GitConfig> {
    // Left to search, git would skip another user's repository, and stop at a `.git` that points nowhere.
    const env = { GIT_DIR: top ? gitFolderOf(top) : "/dev/null" };
    const output = await this.list(cwd, ["config", "-z", "--list", "--show-scope", "--show-origin"], env);
    const settings = [...output.matchAll(/(\w+)\0file:([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)].map(
      ([, scope = "", file = "", key = "", value = ""]) => ({ scope, file: resolve(cwd, file), key, value }),
    );
    const { HOME = "/", XDG_CONFIG_HOME = join(HOME, ".config"), GIT_CONFIG_GLOBAL } = this.env;
    const files = [
      ...(GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : [join(HOME, ".gitconfig"), join(XDG_CONFIG_HOME, "git", "config")]),
      ...(top ? [join(commonFolderOf(top), "config"), join(gitFolderOf(top), "config.worktree")] : []),
      ...settings.map(({ file }) => file),
      ...settings.filter(isInclude).map(({ file, value }) => configuredPath(value, dirname(file), this.env)),
    ];
    return { top, settings, files: [...new Set(files)] };
  }
}

/** Git takes a key with no value for true. */
export function isFalse(value: string): boolean {
  return /^(?:false|no|off|0)$/i.test(value);
}

export function isInclude({ key }: GitSetting): boolean {
  return /^include(?:if\..*)?\.path$/s.test(key);
}

/** An include can depend on the branch, so HEAD counts too. */
function stampOfConfig({ top, files }: GitConfig): string {
  return [...files, ...(top ? [join(gitFolderOf(top), "HEAD")] : [])].map((file) => stampOf(targetAt(file))).join();
}
