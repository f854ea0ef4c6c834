import { readdirSync, statfsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { askUser, DISK_FULL, orTellUser, TrestleError } from "../base/errors.js";
import { platform } from "../base/platform/index.js";
import { type CaptureOptions, capture, findProgram } from "../base/programs.js";
import { stampOf } from "../base/stamp.js";
import { targetAt } from "../base/text.js";
import { listSome, size } from "../base/wording.js";
import { percentDecoded } from "../policy/env-file.js";
import { cleanEnvironment } from "../policy/environment.js";
import type { GitFacts, RepositoryFacts } from "../policy/git-facts.js";
import type { Roots } from "../policy/roots.js";
import { ConfigCache, type GitConfig, gitFolderOf } from "./config.js";
import { switchable } from "./filters.js";
import { activeHooks, configuredHooks, HOOKS_OFF, trustedPaths } from "./hooks.js";
import { transportEnvironment, transportFailure } from "./transport.js";

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const COMPLAINT_LENGTH = 6000;
const CONFIG_MS = 20_000;
const NEARLY_FULL_BYTES = 2 ** 20;

/** What git needs to know who commits and how to sign. */
const OWNERS_VARIABLES = [
  ...["NAME", "EMAIL"].flatMap((part) => [`GIT_AUTHOR_${part}`, `GIT_COMMITTER_${part}`]),
  ...["EMAIL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SSH_AUTH_SOCK", "GPG_TTY", "GNUPGHOME", "DISPLAY"],
];

const ALWAYS = ["core.fsmonitor=false", "safe.bareRepository=explicit", "core.quotePath=false", "color.ui=never"];

/** How many paths go on one command line. */
export const MOST_ARGUMENTS = 200;

/** Housekeeping would run a further hook, and outlive the call. */
export const NO_HOUSEKEEPING = ["gc.auto=0", "maintenance.auto=false"];

export interface GitOptions extends Pick<CaptureOptions, "input" | "timeout"> {
  env?: Record<string, string>;
  /** `name=value` settings for this call. */
  config?: readonly string[];
  /** Exit codes besides 0 that are an answer, not a failure. */
  alsoFine?: readonly number[];
  /** Lets the repository's hooks run, which only an approval that names them may. */
  hooks?: boolean;
  /** For an approved call to a remote: git gets the owner's environment. */
  credentials?: boolean;
  /** "latin1" keeps the output's bytes. */
  encoding?: BufferEncoding;
}

/** Runs the git that is installed outside the projects, with nothing switched on that could run a model's code. */
export class Git implements GitFacts {
  private found?: { file: string; env: Record<string, string> };
  private readonly configs: ConfigCache;
  private readonly indexes = new Map<string, { stamp: number; paths: ReadonlySet<string> }>();

  constructor(
    private readonly roots: Roots,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.configs = new ConfigCache((cwd, args, more) => this.start(cwd, args, { env: more, timeout: CONFIG_MS }), env);
  }

  config(folder: string): Promise<GitConfig> {
    return this.configs.in(folder);
  }

  async run(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
    if (options.hooks) return this.start(cwd, args, options);
    // Only a repository of Trestle's own is run without the owner's settings, and it has no hooks.
    const hooks = options.env?.GIT_CONFIG_GLOBAL ? [] : configuredHooks(await this.config(cwd));
    const off = hooks.map(({ name }) => `hook.${switchable("hook", name)}.enabled=false`);
    return this.start(cwd, args, { ...options, config: [...HOOKS_OFF, ...off, ...(options.config ?? [])] });
  }

  async hooks(top: string, events: readonly string[]): Promise<string[]> {
    return activeHooks(await this.config(top), top, this.env, events);
  }

  async facts(folder: string): Promise<RepositoryFacts> {
    if (!this.isInstalled()) return { trusted: [], credentials: [], encrypted: [] };
    const config = await this.config(folder).catch(() => undefined);
    // While git cannot read its settings, any file may be a hook.
    if (!config)
      return { trusted: readdirSync(folder).map((name) => join(folder, name)), credentials: [], encrypted: [] };
    const usesCrypt = config.settings.some(({ key }) => key.startsWith("filter.git-crypt"));
    const encrypted = usesCrypt ? await this.indexed(folder, ":(attr:filter=git-crypt)") : [];
    return {
      trusted: trustedPaths(config, folder, this.env),
      credentials: credentialsIn(config),
      encrypted: [...encrypted].map((path) => join(folder, path)),
    };
  }

  async tracked(folder: string): Promise<ReadonlySet<string>> {
    return this.isInstalled() ? this.indexed(folder, ".") : new Set();
  }

  private async indexed(folder: string, pathspec: string): Promise<ReadonlySet<string>> {
    const top = (await this.config(folder).catch(() => undefined))?.top;
    if (!top) return new Set();
    const stamp = stampOf(targetAt(join(gitFolderOf(top), "index")));
    const key = `${folder}\0${pathspec}`;
    const known = this.indexes.get(key);
    if (known?.stamp === stamp) return known.paths;
    // Where git refuses the repository, nothing counts as tracked, which hides the most.
    const paths = new Set(records(await this.run(folder, ["ls-files", "-z", "--", pathspec], { alsoFine: [128] })));
    this.indexes.set(key, { stamp, paths });
    return paths;
  }

  private isInstalled(): boolean {
    return Boolean(this.found ?? findProgram("git", this.roots.trustedFolders(this.env.PATH)));
  }

  private async start(cwd: string, args: readonly string[], options: GitOptions): Promise<string> {
    const { file, env } = this.program();
    const settings = [...ALWAYS, ...(options.config ?? [])];
    const result = await capture(file, [...settings.flatMap((setting) => ["-c", setting]), ...args], {
      cwd,
      env: { ...(options.credentials && transportEnvironment(this.env)), ...env, ...options.env },
      // Without a terminal, SSH fails at once where it would wait for a passphrase that nobody sees asked.
      detached: options.credentials && platform.hasProcessGroups,
      input: options.input,
      timeout: options.timeout,
      maxBytes: MAX_OUTPUT_BYTES,
    });
    if (result.overflowed) {
      const cause = `git ${args[0]} printed more than ${size(MAX_OUTPUT_BYTES)}.`;
      throw new TrestleError("over_limit", cause, "Narrow the call with path, or have git ignore generated files.");
    }
    const output = result.stdout.toString(options.encoding);
    if (result.exitCode === 0 || options.alsoFine?.includes(result.exitCode ?? -1)) return output;
    const said = result.stderr || output.trim() || (result.exitCode === null ? "it was stopped" : "it gave no reason");
    // A hook's verdict comes last. Whole lines are kept, since half a secret has no shape to be masked by.
    const complaint = said.length > COMPLAINT_LENGTH ? said.slice(-COMPLAINT_LENGTH).replace(/^.*\n/, "…\n") : said;
    if (options.credentials) throw transportFailure(args[0], complaint, this.env);
    const next = isOutOfSpace(said, options.env?.GIT_DIR ?? cwd) ? DISK_FULL : orTellUser("Fix that");
    const error = new TrestleError("git_failed", `git ${args[0]} failed: ${complaint}`, next);
    throw options.hooks ? error.summarizedByLastLine(`git ${args[0]} failed`) : error;
  }

  private program() {
    if (!this.found) {
      const folders = this.roots.trustedFolders(this.env.PATH);
      const file = findProgram("git", folders);
      if (!file) throw new TrestleError("git_failed", "git is not on Trestle's PATH.", askUser("install git."));
      const quiet = { GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", GIT_NO_LAZY_FETCH: "1", LANGUAGE: "en" };
      const env = { ...cleanEnvironment(this.env, OWNERS_VARIABLES), ...quiet, PATH: folders.join(delimiter) };
      this.found = { file, env };
    }
    return this.found;
  }
}

/** Passwords and tokens in URLs, which a key can hold as well as a value, and in extra headers. */
function credentialsIn({ settings }: GitConfig): string[] {
  const pattern =
    /\bhttps?:\/\/(?:([^\s:/@]{16,})(?::x-oauth-basic|:)?|[^\s:/@]*:([^\s/]{6,}))@|extraheader=.*[: ](\S{12,})$|\.(?:token|password|smtppass)=(.{8,})/g;
  const found = settings.flatMap(({ key, value }) => [...`${key}=${value}`.matchAll(pattern)]);
  return found.map((match) => match.slice(1).join("")).flatMap((secret) => [secret, percentDecoded(secret)]);
}

/** Git often says only that it could not write. */
function isOutOfSpace(complaint: string, folder: string): boolean {
  if (/No space left on device|Out of diskspace|quota exceeded/.test(complaint)) return true;
  if (!/write|close|update/.test(complaint)) return false;
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize < NEARLY_FULL_BYTES;
}

/** The records of a command's `-z` output. */
export function records(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export function asRecords(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}

/** A pathspec that means this very path, whatever wildcards its name holds. */
export function literal(path: string): string {
  return `:(literal)${path}`;
}

/** Undoes git's C-style quoting of a name that holds quotes, backslashes or control characters. */
export function unquote(name: string): string {
  if (!/^".*"$/.test(name)) return name;
  const escapes: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };
  const bytes = Buffer.from(name.slice(1, -1))
    .toString("latin1")
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (escapes[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}

/** A path as results print it: as it is, unless a line break or the like in it could pass for other text. */
export function shownPath(path: string): string {
  return /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
}

export function listPaths(paths: readonly string[], most: number): string {
  return listSome(paths.map(shownPath), most);
}
