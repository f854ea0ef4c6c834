import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { realPath, upwards } from "../base/paths.js";
import type { Settings } from "../base/settings-schema.js";
import { firstLine, listSome } from "../base/wording.js";
import { cleanEnvironment } from "../policy/environment.js";
import type { Project, Projects } from "../policy/project.js";
import { findCodex } from "./codex-program.js";
import { runTree } from "./process-tree.js";
import { buildProfile, type Profile } from "./profile.js";
import type { Stays } from "./stays.js";

export type SandboxState = { holds: true } | { holds: false; reason: string };

/** The rules and the environment for one command or one Codex turn. */
export interface Confinement {
  profile: Profile;
  env: Record<string, string>;
  /** Cleans up. Returns a note if protected files were created and had to be renamed. */
  leave(): Promise<string | undefined>;
}

/** `codex sandbox` needs no account and no network, and gets a home of its own, out of reach of the owner's settings. */
const QUIET = ["analytics.enabled=false", "check_for_update_on_startup=false", 'otel.metrics_exporter="none"'];

export class Sandbox {
  private probed?: Promise<SandboxState>;

  constructor(
    private readonly settings: Settings,
    private readonly home: Home,
    private readonly projects: Projects,
    private readonly stays: Stays,
    private readonly privatePlaces: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  get codex(): string {
    return findCodex(this.settings.codex.bin, this.trustedFolders);
  }

  get trustedFolders(): string[] {
    return this.projects.roots.trustedFolders(this.env.PATH);
  }

  /** Whether the sandbox holds on this machine. A yes is kept; a no is tried again, in case the owner has mended it. */
  async state(refresh = false): Promise<SandboxState> {
    if (refresh || !(await this.probed)?.holds) this.probed = this.probe();
    return this.probed ?? this.probe();
  }

  /** What a command sees when it runs outside the sandbox. */
  plainEnvironment(): Record<string, string> {
    const { passEnv, env } = this.settings.commands;
    const plain = { NO_COLOR: "1", TERM: "dumb", PAGER: "cat", GIT_TERMINAL_PROMPT: "0", PYTHONUNBUFFERED: "1" };
    // npm's check for a newer npm is a blocked request, which ends a command that Codex runs.
    return { ...plain, npm_config_update_notifier: "false", ...cleanEnvironment(this.env, passEnv), ...env };
  }

  /** The first of `folders` is the one worked in. `programs` are executables that must be readable wherever they lie. */
  async enter(folders: readonly Project[], mayWrite: boolean, programs: readonly string[] = []): Promise<Confinement> {
    const projects = await Promise.all(folders.map((project) => this.projects.resurvey(project)));
    const scratch = this.home.path("sandbox", projects[0]?.key.slice(0, 8) ?? "");
    const [temp, cache] = [join(scratch, "tmp"), join(scratch, "cache")];
    for (const folder of [temp, cache]) mkdirSync(folder, { recursive: true });

    this.stays.recover();
    const stays = mayWrite ? projects.map((project) => ({ project, id: this.stays.begin(project) })) : [];
    const end = () => stays.map(({ id }) => this.stays.end(id));
    try {
      const existing = (paths: string[]) => paths.filter((path) => existsSync(path)).map((path) => realPath(path));
      const { readable, writable, env } = this.settings.commands;
      const profile = buildProfile({
        projects,
        mayWrite,
        hidden: [...this.projects.roots.folders, ...this.privatePlaces],
        readable: existing([...readable, ...this.toolchains(programs)]),
        writable: [scratch, ...(mayWrite ? existing(writable) : [])],
      });
      const leave = async () => {
        try {
          const created: string[] = [];
          for (const { id, project } of stays)
            created.push(...this.stays.setAsideNew(id, await this.projects.resurvey(project)));
          return created.length > 0 ? setAsideNote(created) : undefined;
        } finally {
          end();
        }
      };
      return { profile, leave, env: { ...this.plainEnvironment(), ...cacheVariables(cache), TMPDIR: temp, ...env } };
    } catch (error) {
      end();
      throw error;
    }
  }

  /** The command line and environment that run `argv` under a profile. */
  wrap(argv: readonly string[], cwd: string, { profile, env }: Pick<Confinement, "profile" | "env">, network: boolean) {
    const own = { CODEX_HOME: this.home.path("sandbox", "codex"), TMPDIR: this.home.path("sandbox", "tmp") };
    for (const folder of Object.values(own)) mkdirSync(folder, { recursive: true });
    const settings = [
      ...QUIET,
      `features.network_proxy=${!network}`,
      `permissions.trestle=${toml(profile)}`,
      `shell_environment_policy=${toml({ inherit: "all", ignore_default_excludes: true, set: { TMPDIR: env.TMPDIR ?? "" } })}`,
    ];
    return {
      argv: [
        this.codex,
        "sandbox",
        "-C",
        cwd,
        "-P",
        "trestle",
        ...settings.flatMap((each) => ["-c", each]),
        "--",
        ...argv,
      ],
      env: { ...env, ...own },
    };
  }

  /** The installations of the programs on PATH, which may lie in a visible folder of the home. */
  private toolchains(programs: readonly string[]): string[] {
    const home = realPath(homedir());
    const installation = (folder: string) =>
      upwards(folder).findLast((above) => basename(above) === "node_modules") ??
      (/^(?:bin|shims)$/.test(basename(folder)) && dirname(folder) !== home ? dirname(folder) : folder);
    const folders = [...this.trustedFolders, ...[this.codex, ...programs].map((file) => dirname(file))];
    const isForbidden = (path: string) => [home, ...this.projects.roots.folders, ...this.privatePlaces].includes(path);
    return folders.map((folder) => [installation(folder), folder].find((path) => !isForbidden(path)) ?? "");
  }

  /** Tries an allowed write and a forbidden one. */
  private async probe(): Promise<SandboxState> {
    const folder = mkdtempSync(this.home.path("sandbox", "probe-"));
    try {
      const inside = join(folder, "inside");
      mkdirSync(inside);
      const profile = buildProfile({
        projects: [],
        mayWrite: false,
        hidden: [],
        readable: this.toolchains([]),
        writable: [inside],
      });
      const script = "echo > allowed; echo > ../forbidden";
      const env = { ...this.plainEnvironment(), TMPDIR: inside };
      const wrapped = this.wrap(["/bin/sh", "-c", script], inside, { profile, env }, false);
      let output = "";
      const onOutput = (text: string) => (output += text);
      await runTree(wrapped.argv, { cwd: inside, env: wrapped.env, signal: AbortSignal.timeout(20_000), onOutput });
      if (existsSync(join(folder, "forbidden"))) return { holds: false, reason: "a forbidden write went through" };
      if (existsSync(join(inside, "allowed"))) return { holds: true };
      return { holds: false, reason: `codex sandbox does not start here (${firstLine(output, 200)})` };
    } catch (error) {
      return { holds: false, reason: firstLine(asTrestleError(error).message, 200).replace(/\.$/, "") };
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** The owner's own caches stay read-only: what a command planted there would later run outside the sandbox. */
function cacheVariables(cache: string): Record<string, string> {
  const own = ["npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "CCACHE_DIR"];
  return { XDG_CACHE_HOME: cache, ...Object.fromEntries(own.map((name) => [name, join(cache, name.toLowerCase())])) };
}

function setAsideNote(paths: string[]): string {
  return `Protected files appeared while this ran, and were renamed to unapproved.NAME: ${listSome(paths, 10)}. To keep one, rename it back with an edit, which asks the owner.`;
}

/** A JSON string, number or boolean is one in TOML too. */
function toml(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}=${toml(inner)}`)}}`;
}
