import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orTellUser, TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt } from "../base/paths.js";
import { findProgram } from "../base/programs.js";
import type { Guard, Guards } from "./guards.js";
import { type Mount, mountArguments, read } from "./mounts.js";
import { runTree, type Watch } from "./process-tree.js";
import { type Processes, WriteClock } from "./write-clock.js";

/** How sandboxes are made on this machine, as the probe found. */
export interface Method {
  bwrap: string;
  /** Commands can enter a sandbox that is kept running. Otherwise each gets a new one. */
  isKept: boolean;
  canOverlay: boolean;
}

export interface Plan {
  method: Method;
  mounts: readonly Mount[];
  /** The projects' folders, in which guards go. */
  roots: readonly string[];
  temp: string;
  /** Made for this sandbox, and removed with it. */
  folder: string;
  /** Settings files for the home, by their absolute paths. */
  files: Record<string, string>;
}

export interface Launch {
  /** Names the processes that `stop` ends. */
  id: string;
  argv: readonly string[];
  cwd: string;
  env: Record<string, string>;
}

const SYSTEM_FOLDERS = ["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/run/current-system/sw/bin"];

/** These run with the power to mount, so they come from the system and never from PATH. */
export function systemProgram(name: string): string {
  const found = findProgram(name, SYSTEM_FOLDERS);
  if (found) return found;
  throw sandboxError(`${name} is not installed`);
}

export function sandboxError(cause: string): TrestleError {
  return new TrestleError("system_error", `The sandbox failed: ${cause}.`, orTellUser("Try again"));
}

export function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The shell stays as the command's parent, since the first process of a namespace would ignore most signals. */
export function scriptFor({ argv, cwd, env }: Launch, redirection = ""): string {
  const variables = Object.entries(env).filter(([name]) => /^[a-z_]\w*$/i.test(name));
  const exports = variables.map(([name, value]) => `export ${name}=${shellWord(value)}; `).join("");
  const command = `(exec ${argv.map(shellWord).join(" ")} ${redirection})`;
  return `cd ${shellWord(cwd)} || exit 127; unset OLDPWD; ${exports}trap : TERM; ${command}; exit $?\n`;
}

/** One view of the file system, made by bubblewrap, with a network of its own. */
export abstract class Box {
  /** Readable inside, at the same path: stand-ins, each command's variables, and the relay's socket. */
  readonly shared: string;
  readonly clock: WriteClock;
  protected readonly arguments: string[];
  private readonly copied = new Map<string, string>();

  constructor(protected readonly plan: Plan) {
    const { folder, mounts, files, temp } = plan;
    this.clock = new WriteClock(plan.roots, () => this.processes());
    this.shared = join(folder, "shared");
    mkdirSync(join(this.shared, "nothing"), { recursive: true });
    writeFileSync(join(folder, "empty"), "");
    const settings = Object.entries(files).map(([target, text], index): Mount => {
      writeFileSync(join(folder, `file-${index}`), text);
      return { kind: "read", source: join(folder, `file-${index}`), target };
    });
    this.arguments = [
      ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--die-with-parent", "--new-session"],
      ...mountArguments([...mounts, ...settings, read(this.shared)], temp, folder),
      ...["--dev", "/dev", "--proc", "/proc", "--chdir", "/"],
      // Root may write the kernel's settings with no capability at all.
      ...(process.getuid?.() === 0 ? ["--remount-ro", "/proc"] : []),
    ];
  }

  /** False once it can take no further command. */
  abstract readonly isAlive: boolean;

  /** Puts the guards in place. Returns the launches that it could not guard, with a path that is open to each. */
  abstract guard(guards: Guards): Promise<Map<string, string>>;

  /** Whether it has guards that are no longer wanted, which only a new sandbox is rid of. */
  abstract hasMoreThan(guards: Guards): boolean;

  /** A command line that any process may run. */
  abstract commandLine(launch: Launch): string[];

  /** Runs a command to its end, as `runTree` does. */
  run(launch: Launch, watch: Watch): Promise<number | null> {
    return runTree(this.commandLine(launch), { ...watch, cwd: "/", env: {} });
  }

  /** Joins the sandbox's network to Trestle through the socket in `shared`. */
  abstract startRelay(): void;

  /** Whether its relays should be asked for their ports again. */
  portsMayHaveChanged(): boolean {
    return true;
  }

  /** Undefined unless all of its commands' processes can be seen. */
  protected abstract processes(): Promise<Processes | undefined>;

  async stop(id: string): Promise<void> {
    rmSync(join(this.shared, id), { force: true });
  }

  abstract close(): Promise<void>;

  /**
   * The innermost part of a command line. The variables go through a file: on a command line other users could read
   * them, and in the environment they would steer the programs that set the sandbox up.
   */
  protected inside(launch: Launch): string[] {
    writeFileSync(join(this.shared, launch.id), scriptFor(launch));
    return [systemProgram("sh"), join(this.shared, launch.id)];
  }

  /** The file or folder that covers `path`. A file is rewritten in place, so a mount of it stays current. */
  protected coverFor(path: string, guard: Guard & { kind: "covered" }): string {
    const stats = entryAt(path);
    if (stats?.isDirectory()) return join(this.shared, "nothing");
    const cover = join(this.shared, digest(path).slice(0, 24));
    const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    if (this.copied.get(path) === stamp) return cover;
    writeFileSync(cover, (stats?.isFile() && guard.content?.()) || "");
    chmodSync(cover, 0o600 | ((stats?.mode ?? 0) & 0o100));
    this.copied.set(path, stamp);
    return cover;
  }
}

/** Trestle's own id for the first process of a sandbox, from what bubblewrap writes to `--info-fd`. */
export function firstProcess(infoFile: string): string | undefined {
  return entryAt(infoFile) && /"child-pid": (\d+)/.exec(readFileSync(infoFile, "utf8"))?.[1];
}

/** Runs bubblewrap with no variables and descriptor 9 on `infoFile`. On SIGTERM it would kill its commands at once. */
export function withInfoFile(infoFile: string, argv: string[]): string[] {
  return [systemProgram("env"), "-i", systemProgram("sh"), "-c", 'trap "" TERM; exec "$@" 9>"$0"', infoFile, ...argv];
}
