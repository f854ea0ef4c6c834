import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import type { Socket } from "node:net";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { newId } from "../base/ids.js";
import { builtPath } from "../base/installation.js";
import { entryAt, isInside } from "../base/paths.js";
import { launch } from "../base/programs.js";
import { firstLine } from "../base/wording.js";
import {
  Box,
  firstProcess,
  type Launch,
  type Plan,
  sandboxError,
  scriptFor,
  shellWord,
  systemProgram,
  withInfoFile,
} from "./box.js";
import type { Guard, Guards } from "./guards.js";
import { follow, processFolders, readProcessFile, startTree, type Watch } from "./process-tree.js";
import type { Processes } from "./write-clock.js";

/** A read-only mount is made here and then moved: made in place, it would reach running commands as a writable one. */
const STAGE = "/run/stage";

/** Starting a process blocks Trestle for a moment, which the result of the last command should not wait for. */
const SPARE_MS = 10;

/**
 * A sandbox that outlasts its commands. A shell in it, which no command can see, keeps the right to mount, so a guard
 * can be added while commands run. It resolves paths as commands do, so no link can lead it to anything more.
 */
export class KeptBox extends Box {
  isAlive = true;
  private readonly keeper: ChildProcessWithoutNullStreams;
  private readonly closed: Promise<unknown>;
  private readonly waiting: ((line: string) => void)[] = [];
  private readonly applied = new Map<string, Guard["kind"]>();
  /** `mark` is a word on the command line of a launch's first process. */
  private readonly launches = new Map<string, { mark: string; pid?: string }>();
  private spare?: ChildProcess;
  private complaint = "";
  private pid = "";

  constructor(plan: Plan) {
    super(plan);
    const asRoot = ["--uid", "0", "--gid", "0", "--cap-add", "ALL", "--dir", STAGE, "--remount-ro", "/"];
    const bwrap = [plan.method.bwrap, ...this.arguments, ...asRoot, "--info-fd", "9", systemProgram("sh")];
    const [file = "", ...args] = withInfoFile(join(plan.folder, "info"), bwrap);
    // The shell ends with its input, and every command with the shell, however Trestle itself ends.
    this.keeper = launch(file, args, { cwd: "/", detached: true });
    this.keeper.stdin.on("error", () => {});
    this.keeper.stderr.on("data", (text) => (this.complaint ||= String(text)));
    createInterface(this.keeper.stdout).on("line", (line) => this.waiting.shift()?.(line));
    this.closed = once(this.keeper, "close")
      .catch((error) => (this.complaint = String(error)))
      .finally(() => (this.isAlive = false));
  }

  async guard(guards: Guards): Promise<Map<string, string>> {
    const isFirst = !this.pid;
    if (isFirst)
      await this.tell(`mnt() { mounts=$((mounts + 1)); ${shellWord(systemProgram("mount"))} -n -c "$@"; }; mounts=0`);
    this.pid ||= firstProcess(join(this.plan.folder, "info")) ?? "";
    for (const [path, guard] of guards) if (guard.kind === "covered" && guard.content) this.coverFor(path, guard);

    // A file that is replaced just now loses its mount, so the kernel's own table is asked again.
    for (let missing = this.missing(guards), tries = 0; missing.length > 0; missing = this.missing(guards)) {
      if (++tries > 3) throw sandboxError(`${missing[0]?.[0]} could not be guarded (${firstLine(this.complaint)})`);
      const rows = missing.flatMap(([path, guard]) => {
        if (guard.kind === "readOnly") return [];
        const source = guard.kind === "pinned" ? path : this.coverFor(path, guard);
        return `${escaped(source)} ${escaped(path)} none rbind\n`;
      });
      writeFileSync(join(this.shared, "fstab"), rows.join(""));
      const sealing = missing.flatMap(([path, { kind }]) => {
        const stage = entryAt(path)?.isDirectory() ? STAGE : shellWord(join(this.shared, "stage"));
        const steps = [
          `--rbind --make-rprivate ${shellWord(path)} ${stage}`,
          `-o remount,bind,ro ${stage}`,
          `--move ${stage} ${shellWord(path)}`,
        ];
        return kind === "readOnly" ? steps.map((step) => `mnt ${step}`).join(" && ") : [];
      });
      writeFileSync(join(this.shared, "stage"), "");
      await this.tell(`mnt -a -T ${shellWord(join(this.shared, "fstab"))}`, ...sealing.reverse());
      for (const [path, { kind }] of missing) this.applied.set(path, kind);
    }
    // From now on each mount also reaches the commands that are running.
    if (isFirst) await this.tell(...this.plan.roots.map((root) => `mnt --make-rshared ${shellWord(root)} || exit`));
    return new Map();
  }

  hasMoreThan(guards: Guards): boolean {
    const mounted = this.mountPoints();
    return [...this.applied].some(([path, kind]) => guards.get(path)?.kind !== kind && mounted.has(path));
  }

  commandLine(launch: Launch): string[] {
    this.launches.set(launch.id, { mark: launch.id });
    return [...this.confining(), ...this.inside(launch)];
  }

  /** Entering takes a dozen programs, so the shell for the next command is started ahead, and waits for its script. */
  override async run(launch: Launch, watch: Watch): Promise<number | null> {
    if (watch.signal.aborted) return null;
    const shell = this.spare?.exitCode === null && !this.spare.signalCode ? this.spare : this.startShell();
    this.spare = undefined;
    this.launches.set(launch.id, { mark: shell.spawnargs.at(-1) ?? "" });
    keepsTrestleAlive(shell, true);
    const release = this.holdMounts(launch.id);
    shell.stdin?.end(scriptFor(launch, "</dev/null"));
    try {
      return await follow(shell, watch);
    } finally {
      release();
      setTimeout(() => (this.spare ??= this.isAlive ? this.startShell() : undefined), SPARE_MS).unref();
    }
  }

  /** The last to let go of a launch's mounts waits while they are taken down, so a background thread is made the last. */
  private holdMounts(id: string): () => void {
    const pid = this.firstProcessOf(id);
    const held = pid ? open(join(this.procFolder, pid, "ns", "mnt")).catch(() => {}) : undefined;
    return () => void held?.then((handle) => handle?.close());
  }

  private startShell(): ChildProcess {
    const shell = startTree(
      [...this.confining(), systemProgram("sh"), "-s", newId("shell")],
      { cwd: "/", env: {} },
      "pipe",
    );
    shell.on("error", () => {}).stdin?.on("error", () => {});
    keepsTrestleAlive(shell, false);
    return shell;
  }

  /** Gives what follows it processes of its own in the sandbox, and no capability. */
  private confining(): string[] {
    const ownProcesses = ["--pid", "--kill-child", "--mount-proc", "--propagation=slave"];
    const asOwner = [`--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`];
    // Root keeps its capabilities across exec, so it drops them by hand once /proc is read-only.
    const sealProc = `${shellWord(systemProgram("mount"))} -n -c -o remount,bind,ro,nosuid,nodev,noexec proc /proc && exec "$@"`;
    const asRoot = [systemProgram("sh"), "-c", sealProc, "sh"];
    const isRoot = process.getuid?.() === 0;
    return [
      ...[systemProgram("env"), "-i", ...this.entering("--mount", "--pid", "--ipc")],
      ...[systemProgram("unshare"), ...ownProcesses, ...(isRoot ? asRoot : asOwner)],
      ...[systemProgram("setpriv"), "--no-new-privs", ...(isRoot ? ["--bounding-set=-all", "--inh-caps=-all"] : [])],
      systemProgram("setsid"),
    ];
  }

  startRelay(): void {
    const [file = "", ...args] = [...this.entering(), process.execPath, builtPath("relay.js"), this.shared];
    launch(file, args, { cwd: "/", env: {}, stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  }

  /** Process ids are handed out in order. The first two are bubblewrap's and the keeper's, and each mount takes one. */
  protected async processes(): Promise<Processes | undefined> {
    const asking = this.tell('read -r _ _ _ _ last </proc/loadavg; printf %s "$((last - mounts))"');
    const started = await asking.then(Number, () => undefined);
    const folders = processFolders(this.procFolder).filter((folder) => Number(basename(folder)) > 2);
    return started === undefined ? undefined : { started, folders };
  }

  override async stop(id: string): Promise<void> {
    const pid = entryAt(join(this.shared, id)) && this.firstProcessOf(id);
    this.launches.delete(id);
    await super.stop(id);
    if (pid) await this.tell(`kill -KILL ${pid}`).catch(() => {});
  }

  async close(): Promise<void> {
    this.isAlive = false;
    keepsTrestleAlive(this.keeper, true);
    this.spare?.stdin?.end();
    this.keeper.stdin.end();
    await this.closed;
  }

  private get procFolder(): string {
    return `/proc/${this.pid}/root/proc`;
  }

  /** Only the first process has no parent in the sandbox, so no command can pose as it. All others end with it. */
  private firstProcessOf(id: string): string | undefined {
    const launch = this.launches.get(id);
    if (!launch || !this.isAlive) return undefined;
    const has = (pid: string, file: string, text: string) =>
      readProcessFile(join(this.procFolder, pid), file)?.includes(text);
    const isFirst = (pid: string) => has(pid, "cmdline", launch.mark) && has(pid, "status", "\nPPid:\t0\n");
    launch.pid ??= processFolders(this.procFolder)
      .map((folder) => basename(folder))
      .find(isFirst);
    return launch.pid && isFirst(launch.pid) ? launch.pid : undefined;
  }

  private entering(...namespaces: string[]): string[] {
    return [
      systemProgram("nsenter"),
      `--target=${this.pid}`,
      "--preserve-credentials",
      "--user",
      "--net",
      ...namespaces,
    ];
  }

  private missing(guards: Guards): [string, Guard][] {
    const mounted = this.mountPoints();
    const strength = (kind?: Guard["kind"]) => ["pinned", "readOnly", "covered"].indexOf(kind ?? "covered");
    const isGuarded = (path: string, { kind }: Guard) => {
      // The plan's own mounts, such as git's view, count only where any mount will do.
      const present = this.applied.get(path) ?? (this.plan.roots.includes(path) ? "pinned" : undefined);
      return mounted.has(path) && strength(present) >= strength(kind);
    };
    const missing = [...guards].filter(([path, guard]) => !isGuarded(path, guard) && entryAt(path));
    // A mount that was made earlier inside a folder stays writable when the folder becomes read-only.
    const sealed = missing.filter(([, { kind }]) => kind === "readOnly").map(([path]) => path);
    const stillOpen = [...this.applied].filter(
      ([path, kind]) => kind === "pinned" && !guards.has(path) && sealed.some((folder) => isInside(path, folder)),
    );
    return [...missing, ...stillOpen.map(([path]): [string, Guard] => [path, { kind: "readOnly" }])];
  }

  private mountPoints(): Set<string> {
    const rows = readFileSync(`/proc/${this.pid}/mountinfo`, "utf8").split("\n");
    const character = (_: string, octal: string) => String.fromCharCode(Number.parseInt(octal, 8));
    return new Set(rows.map((row) => (row.split(" ")[4] ?? "").replace(/\\([0-7]{3})/g, character)));
  }

  /** Has the keeper run a script, which may print an answer with no line end. */
  private async tell(...script: string[]): Promise<string> {
    const done = new Promise<string>((resolve) => this.waiting.push(resolve));
    keepsTrestleAlive(this.keeper, true);
    this.keeper.stdin.write(`${script.join("\n")}\necho\n`);
    await Promise.race([done, this.closed]);
    if (!this.isAlive) throw sandboxError(firstLine(this.complaint, 300) || "it has ended");
    if (this.waiting.length === 0) keepsTrestleAlive(this.keeper, false);
    return done;
  }
}

function keepsTrestleAlive(child: ChildProcess, does: boolean): void {
  for (const handle of [child, ...((child.stdio ?? []) as (Socket | null)[])]) handle?.[does ? "ref" : "unref"]();
}

function escaped(path: string): string {
  return path.replace(/[ \t\n\r\v\f\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);
}
