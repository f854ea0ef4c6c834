import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { realPath } from "../base/paths.js";
import type { Settings } from "../base/settings-schema.js";
import { firstLine, listSome } from "../base/wording.js";
import { cleanEnvironment } from "../policy/environment.js";
import type { Project, Projects } from "../policy/project.js";
import { findCodex } from "./codex-program.js";
import { runTree } from "./process-tree.js";
import { buildProfile, type Profile } from "./profile.js";
import type { Stays } from "./stays.js";
import { cacheVariables, toolchains } from "./toolchains.js";

export type SandboxState = { holds: true } | { holds: false; reason: string };

export const SANDBOX_NEEDS =
  "It needs the Codex CLI and, on Linux, unprivileged user namespaces, which a container must be allowed to make.";

/** The rules and the environment for one command or one Codex turn. */
export interface Confinement {
  /** The folder worked in, surveyed afresh. */
  project?: Project;
  profile: Profile;
  /** Its PATH leaves out the projects' folders: Codex looks there for bubblewrap, and runs that unconfined. */
  env: Record<string, string>;
  /** Cleans up. Returns a note if protected files were created and had to be renamed. */
  leave(): Promise<string | undefined>;
}

/** `codex sandbox` needs no account and no network, and gets a home of its own, out of reach of the owner's settings. */
const QUIET = ["analytics.enabled=false", "check_for_update_on_startup=false", 'otel.metrics_exporter="none"'];

/** Gives the command its own PATH. npm warns on every run about two of the variables that Codex adds. */
const INSIDE = 'PATH=$1; shift; unset CODEX_HOME npm_config_http_proxy NPM_CONFIG_HTTP_PROXY; exec "$@"';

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

  /** Says that Trestle itself writes these paths, with the owner's approval where one is needed. */
  expectWrites(paths: readonly string[]): void {
    this.stays.expect(paths);
  }

  /** What a command sees when it runs outside the sandbox. */
  plainEnvironment(): Record<string, string> {
    const { passEnv, env } = this.settings.commands;
    const plain = { NO_COLOR: "1", TERM: "dumb", PAGER: "cat", GIT_TERMINAL_PROMPT: "0", PYTHONUNBUFFERED: "1" };
    // npm's check for a newer npm is a blocked request, which ends a command that Codex runs.
    return { ...plain, npm_config_update_notifier: "false", ...cleanEnvironment(this.env, passEnv), ...env };
  }

  /**
   * The first of `folders` is the one worked in. `safeProgram` is the executable of a safe command. That runs unasked,
   * so what `commands.readable` opens stays shut for it.
   */
  async enter(
    folders: readonly Project[],
    mayWrite: boolean,
    safeProgram?: string,
    readOnly: readonly string[] = [],
  ): Promise<Confinement> {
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
        readable: existing(safeProgram ? this.toolchains(safeProgram) : [...readable, ...this.toolchains()]),
        readOnly,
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
      const variables = { ...this.plainEnvironment(), ...cacheVariables(cache), TMPDIR: temp, ...env };
      return { project: projects[0], profile, leave, env: { ...variables, PATH: this.trustedPath } };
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
    const outside = [this.codex, "sandbox", "-C", cwd, "-P", "trestle", ...settings.flatMap((each) => ["-c", each])];
    return {
      argv: [...outside, "--", "/bin/sh", "-c", INSIDE, "sh", this.plainEnvironment().PATH ?? "", ...argv],
      env: { ...env, ...own },
    };
  }

  private get trustedPath(): string {
    return this.projects.roots.trustedFolders(this.plainEnvironment().PATH).join(delimiter);
  }

  private toolchains(...programs: string[]): string[] {
    const shut = [...this.projects.roots.folders, ...this.privatePlaces];
    return toolchains(this.trustedPath.split(delimiter).filter(Boolean), [this.codex, ...programs], shut);
  }

  /** Tries an allowed write and a forbidden one. */
  private async probe(): Promise<SandboxState> {
    if (process.platform === "win32") return { holds: false, reason: "Trestle has no sandbox for Windows" };
    const folder = mkdtempSync(this.home.path("sandbox", "probe-"));
    try {
      const inside = join(folder, "inside");
      mkdirSync(inside);
      const profile = buildProfile({
        projects: [],
        mayWrite: false,
        hidden: [],
        readable: this.toolchains(),
        writable: [inside],
      });
      const script = "echo > allowed; echo > ../forbidden";
      const env = { ...this.plainEnvironment(), TMPDIR: inside, PATH: this.trustedPath };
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

function setAsideNote(paths: string[]): string {
  return `Protected files appeared while this ran, and were renamed to unapproved.NAME: ${listSome(paths, 10)}. To keep one, rename it back with an edit, which asks the owner.`;
}

/** A JSON string, number or boolean is one in TOML too, but for the DEL character. */
function toml(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  return `{${Object.entries(value).map(([key, inner]) => `${toml(key)}=${toml(inner)}`)}}`;
}
