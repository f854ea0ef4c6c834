import { statfsSync } from "node:fs";
import { devNull } from "node:os";
import { delimiter } from "node:path";
import { DISK_FULL, TrestleError } from "../base/errors.js";
import { type CaptureOptions, capture, findProgram } from "../base/programs.js";
import { listSome, size } from "../base/wording.js";
import { cleanEnvironment } from "../policy/environment.js";
import type { Roots } from "../policy/roots.js";

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const COMPLAINT_LENGTH = 6000;
const NEARLY_FULL_BYTES = 2 ** 20;

/** What git needs to know who commits and how to sign. */
const OWNERS_VARIABLES = [
  ...["NAME", "EMAIL"].flatMap((part) => [`GIT_AUTHOR_${part}`, `GIT_COMMITTER_${part}`]),
  ...["EMAIL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SSH_AUTH_SOCK", "GPG_TTY", "GNUPGHOME", "DISPLAY"],
];

const ALWAYS = ["core.fsmonitor=false", "safe.bareRepository=explicit", "core.quotePath=false", "color.ui=never"];

export interface GitOptions extends Pick<CaptureOptions, "input" | "timeout"> {
  env?: Record<string, string>;
  /** `name=value` settings for this call. */
  config?: readonly string[];
  /** Exit codes besides 0 that are an answer, not a failure. */
  alsoFine?: readonly number[];
  /** Lets the repository's hooks run, which only an approved commit may. */
  hooks?: boolean;
}

/** Runs the git that is installed outside the projects, with nothing switched on that could run a model's code. */
export class Git {
  private found?: { file: string; env: Record<string, string> };

  constructor(
    private readonly roots: Roots,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async run(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
    const { file, env } = this.program();
    const settings = [...ALWAYS, ...(options.hooks ? [] : [`core.hooksPath=${devNull}`]), ...(options.config ?? [])];
    const result = await capture(file, [...settings.flatMap((setting) => ["-c", setting]), ...args], {
      cwd,
      env: { ...env, ...options.env },
      input: options.input,
      timeout: options.timeout,
      maxBytes: MAX_OUTPUT_BYTES,
    });
    if (result.overflowed) {
      const cause = `git ${args[0]} printed more than ${size(MAX_OUTPUT_BYTES)}.`;
      throw new TrestleError("over_limit", cause, "Narrow the call with path, or have git ignore generated files.");
    }
    const output = result.stdout.toString();
    if (result.exitCode === 0 || options.alsoFine?.includes(result.exitCode ?? -1)) return output;
    const said = result.stderr || output.trim() || (result.exitCode === null ? "it was stopped" : "it gave no reason");
    // A hook's verdict comes last. Whole lines are kept, since half a secret has no shape to be masked by.
    const complaint = said.length > COMPLAINT_LENGTH ? said.slice(-COMPLAINT_LENGTH).replace(/^.*\n/, "…\n") : said;
    const next = isOutOfSpace(said, options.env?.GIT_DIR ?? cwd) ? DISK_FULL : "Mend that, or tell the user.";
    throw new TrestleError("git_failed", `git ${args[0]} failed: ${complaint}`, next);
  }

  private program() {
    if (!this.found) {
      const folders = this.roots.trustedFolders(this.env.PATH);
      const file = findProgram("git", folders);
      if (!file) throw new TrestleError("git_failed", "git is not on Trestle's PATH.", "Ask the user to install git.");
      const quiet = { GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", GIT_NO_LAZY_FETCH: "1", LANGUAGE: "en" };
      const env = { ...cleanEnvironment(this.env, OWNERS_VARIABLES), ...quiet, PATH: folders.join(delimiter) };
      this.found = { file, env };
    }
    return this.found;
  }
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
