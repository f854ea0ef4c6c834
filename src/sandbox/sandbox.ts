import { mkdirSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import { entryAt, isInside, toPosix } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { findProgram, isExecutable } from "../base/programs.js";
import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { cleanEnvironment, mergeEnvironments } from "../policy/environment.js";
import { Masker } from "../policy/masker.js";
import type { Project, Projects } from "../policy/project.js";
import type { Backend, Options, Request } from "./backend.js";
import { Bubblewrap } from "./bubblewrap.js";
import { codexHomeOf, findCodex } from "./codex-program.js";
import { CodexSandbox } from "./codex-sandbox.js";
import { type Confinement, Confinements } from "./confinements.js";
import { GitViews } from "./git-view.js";
import type { RunGit } from "./git-view-build.js";
import { servedPorts } from "./loopback.js";
import { findMethod, probe } from "./probe.js";
import type { SetAside } from "./set-aside.js";
import { existing, toolchains } from "./toolchains.js";
import { WatchRecords } from "./watch-records.js";

export type { Confinement };
export type SandboxState = { enforced: true } | { enforced: false; reason: string };

export const SANDBOX_NEEDS = {
  bubblewrap:
    "It needs bubblewrap (the Codex CLI has a copy) and unprivileged user namespaces, which a container must be allowed to make.",
  seatbelt: "It needs a current Codex CLI.",
  windows:
    "It needs Codex's elevated sandbox, in a version that can limit reading to a list of folders. Under WSL 2, Trestle has its Linux sandbox.",
}[platform.sandbox];

interface Services {
  settings: Settings;
  home: Home;
  store: Store;
  locks: Locks;
  projects: Projects;
  git: RunGit;
  /** Safe commands may use the ripgrep that comes with Trestle. */
  ripgrepPath(): string;
  setAside: SetAside;
  env: NodeJS.ProcessEnv;
}

/** Confines commands and Codex jobs, in the way that this machine allows. */
export class Sandbox {
  /** The backend, or why there is none. */
  private probed?: Promise<Backend | string>;
  private readonly confinements: Confinements;
  private readonly records: WatchRecords;
  private readonly hiddenPlaces: readonly string[];

  constructor(
    private readonly services: Services,
    readonly privatePlaces: readonly string[],
  ) {
    this.records = new WatchRecords(services.home, services.locks);
    this.confinements = new Confinements(services.projects, services.setAside, this.records, services.git);
    this.hiddenPlaces = [...services.projects.roots.folders, ...privatePlaces];
  }

  get codex(): string {
    return findCodex(this.services.settings.codex.bin, this.trustedFolders);
  }

  get trustedFolders(): string[] {
    return this.services.projects.roots.trustedFolders(this.services.env.PATH);
  }

  /** Whether the sandbox holds on this machine. A yes is kept; a no is tried again, in case the owner has fixed it. */
  async state(refresh = false): Promise<SandboxState> {
    const found = await this.backend();
    const latest = refresh && typeof found !== "string" ? await this.probe() : found;
    return typeof latest === "string" ? { enforced: false, reason: latest } : { enforced: true };
  }

  /** Says that Trestle itself writes these paths, with the owner's approval where one is needed. */
  expectWrites(paths: readonly string[]): void {
    this.services.setAside.expectWrites(paths);
  }

  /** Whether a command could change this repository's settings, by which git would run its code. */
  isExposed(top: string): boolean {
    return this.records.isExposed(join(top, ".git"));
  }

  /** What a command sees when it runs outside the sandbox. */
  plainEnvironment(): Record<string, string> {
    const { passEnv, env } = this.services.settings.commands;
    const plain = { NO_COLOR: "1", TERM: "dumb", PAGER: "cat", GIT_TERMINAL_PROMPT: "0", PYTHONUNBUFFERED: "1" };
    return mergeEnvironments(
      plain,
      { npm_config_update_notifier: "false" },
      cleanEnvironment(this.services.env, passEnv),
      env,
    );
  }

  /** The first of `folders` is the one worked in. */
  async enter(folders: readonly Project[], options: Options): Promise<Confinement> {
    const backend = await this.backend();
    if (typeof backend === "string") throw new TrestleError("refused", `No sandbox holds: ${backend}.`, SANDBOX_NEEDS);
    return this.confinements.enter(backend, folders, this.request(folders[0]?.key ?? "", options));
  }

  /** On Linux, the ports on which the project's commands listen, each with the one that the owner's browser opens. */
  servedPorts(project: Project): { port: number; outerPort: number }[] {
    return servedPorts(project.root, this.services);
  }

  /** Finishes the watches of killed processes. One of a worktree, or outside these roots, waits for its next command. */
  async recover(): Promise<void> {
    const { projects, setAside } = this.services;
    setAside.restoreApproved();
    for (const { watch, remove } of this.records.abandoned()) {
      if (!entryAt(watch.root)) remove();
      else if (!projects.roots.objection(watch.root))
        await this.confinements.recover(await projects.rescan(await projects.open(watch.root)));
    }
  }

  /** Ends the sandboxes that were kept for further commands. */
  async close(): Promise<void> {
    const backend = await this.probed;
    if (typeof backend === "object") await backend.close();
  }

  private request(key: string, options: Options): Omit<Request, "note" | "abort"> {
    const { settings, home } = this.services;
    const { mayWrite, safeProgram, readable = [], readOnly = [] } = options;
    const scratch = home.path("sandbox", key.slice(0, 8));
    for (const name of ["tmp", "cache"]) mkdirSync(join(scratch, name), { recursive: true });
    const writable = mayWrite ? existing(settings.commands.writable) : [];
    // Husky's install step writes git hooks, which no command may.
    const env = { HUSKY: "0", ...this.plainEnvironment() };
    const programs = () => [process.execPath, this.services.ripgrepPath(), ...this.installedCodex()];
    return {
      ...options,
      readable: safeProgram ? [] : existing([...settings.commands.readable, ...readable]),
      readOnly: readOnly.filter((path) => !writable.some((folder) => isInside(path, folder))),
      writable,
      scratch,
      env,
      toolchains: () => [
        // A link on PATH may lead into another project.
        ...toolchains(this.trustedPath, [], this.hiddenPlaces, env).filter((path) =>
          this.services.projects.roots.objection(path),
        ),
        ...toolchains([], programs(), this.hiddenPlaces),
        ...this.installedCodex()
          .map((codex) => dirname(dirname(codex)))
          .filter((folder) => toPosix(folder).includes("/vendor/")),
      ],
    };
  }

  private get trustedPath(): string[] {
    return this.services.projects.roots.trustedFolders(this.plainEnvironment().PATH);
  }

  private installedCodex(): string[] {
    try {
      return [this.codex];
    } catch {
      return [];
    }
  }

  private codexSandbox(): CodexSandbox {
    const { home, settings, locks, git, env } = this.services;
    const views = new GitViews(home, locks, git);
    const [codex, trustedPath] = [() => this.codex, () => this.trustedPath.join(delimiter)];
    return new CodexSandbox({
      home,
      views,
      codex,
      codexHome: codexHomeOf(env),
      trustedPath,
      hiddenPlaces: this.hiddenPlaces,
      env: settings.commands.env,
    });
  }

  private async backend(): Promise<Backend | string> {
    const earlier = this.probed;
    if (typeof (await earlier) !== "object" && this.probed === earlier) this.probed = this.probe();
    return this.probed ?? this.probe();
  }

  private async probe(): Promise<Backend | string> {
    const { home, locks, git, projects } = this.services;
    if (platform.sandbox === "bubblewrap") {
      const bundled = this.installedCodex().map((codex) => join(dirname(codex), "..", "codex-resources", "bwrap"));
      const programs = [findProgram("bwrap", this.trustedFolders) ?? [], bundled.filter(isExecutable)].flat();
      const method = await findMethod(
        programs,
        home.path("sandbox"),
        toolchains([], [process.execPath], this.hiddenPlaces),
      );
      const views = new GitViews(home, locks, git);
      return typeof method === "string"
        ? method
        : new Bubblewrap(method, { ...this.services, views, hiddenPlaces: this.hiddenPlaces });
    }
    const backend = this.codexSandbox();
    const failure = await probe(home.path("sandbox"), async (argv, inside) => {
      // As a worktree it is judged by its own files, though it lies in Trestle's private home.
      const sensitive = { dependencies: [], private: [], masked: [], aliases: { private: [], protected: [] } };
      const origin = { root: resolve("/probe"), key: "probe", masker: new Masker(), sensitive };
      const project = await projects.worktree(origin as unknown as Project, inside);
      const request = { ...this.request("probe", { mayWrite: true }), note() {}, abort() {} };
      return (await backend.enter([{ project, known: [] }], request)).wrap(argv, inside);
    });
    return failure ?? backend;
  }
}
