import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import { builtPath, installationFolder } from "../base/installation.js";
import { isInside } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { mergeEnvironments } from "../policy/environment.js";
import type { Backend, Entry, Request, ScanResult } from "./backend.js";
import type { GitViews } from "./git-view.js";
import { coveredPaths } from "./guards.js";
import { privateIn } from "./mounts.js";
import { runTree } from "./process-tree.js";
import { buildProfile } from "./profile.js";
import { cacheVariables, installedInCache } from "./toolchains.js";
import { underVariables } from "./variables.js";

/** `codex sandbox` needs no account and no network. */
const QUIET = ["analytics.enabled=false", "check_for_update_on_startup=false", 'otel.metrics_exporter="none"'];

/** Gives the command its own PATH. npm warns on every run about two of the variables that Codex adds. */
const INSIDE = 'PATH=$1; shift; unset CODEX_HOME npm_config_http_proxy NPM_CONFIG_HTTP_PROXY; exec "$@"';

interface Services {
  home: Home;
  views: GitViews;
  codex(): string;
  /** The owner's Codex home. */
  codexHome: string;
  /** A PATH without the projects' folders, for Codex itself. */
  trustedPath(): string;
  /** The roots and the private places. */
  hiddenPlaces: readonly string[];
  /** The owner's variables, which win over Trestle's. */
  env: Record<string, string>;
}

/** What differs between Codex's sandboxes. */
interface Kind {
  codexHome(services: Services): string;
  settings: string[];
  /** The command line in the sandbox, and the files that it needs. */
  inside(path: string, argv: readonly string[]): string[];
  files(): string[];
}

const SEATBELT: Kind = {
  // A home of its own keeps the owner's settings out.
  codexHome: ({ home }) => home.path("sandbox", "codex"),
  settings: [],
  inside: (path, argv) => ["/bin/sh", "-c", INSIDE, "sh", path, ...argv],
  files: () => [],
};

const WINDOWS: Kind = {
  // The owner's home has the passwords of the sandbox's users. In any other, Codex would ask for an administrator.
  codexHome({ codexHome }) {
    if (existsSync(join(codexHome, ".sandbox", "setup_marker.json"))) return codexHome;
    throw new TrestleError("refused", "Codex's elevated Windows sandbox is not set up.", "Use WSL 2.");
  },
  // The unelevated kind cannot limit reading.
  settings: ['windows.sandbox="elevated"'],
  inside: (path, argv) => underVariables({ PATH: path }, argv),
  files: () => [builtPath("inside.js"), join(installationFolder(), "package.json")],
};

/** The sandbox on macOS and Windows: Codex runs each command under a permission profile. */
export class CodexSandbox implements Backend {
  private readonly kind = platform.sandbox === "windows" ? WINDOWS : SEATBELT;

  constructor(private readonly services: Services) {}

  async enter(scanned: readonly ScanResult[], request: Request): Promise<Entry> {
    const { home, codex, trustedPath, hiddenPlaces } = this.services;
    const { mayWrite, readOnly, scratch, network } = request;
    const own = { CODEX_HOME: this.kind.codexHome(this.services), TMPDIR: home.path("sandbox", "tmp") };
    for (const folder of Object.values(own)) mkdirSync(folder, { recursive: true });
    const viewsOf = (all: readonly ScanResult[]) =>
      Promise.all(all.map(({ project }) => this.services.views.prepare(project, coveredPaths(project))));
    const views = await viewsOf(scanned);
    const installed = installedInCache();
    const tools = [...request.toolchains(), ...Object.values(installed)];
    const secret = [...tools.map((path) => privateIn(path, 1)), ...request.readable.map((path) => privateIn(path))];
    const profile = buildProfile({
      views: views.flat(),
      projects: scanned.map(({ project }) => project),
      mayWrite,
      hidden: [...hiddenPlaces, ...secret.flat()],
      readable: [...request.readable, ...tools, ...this.kind.files()],
      readOnly,
      writable: [scratch, ...request.writable],
    });
    // Loopback is all or nothing here, so it comes only with the approval for the network.
    const domains = Object.fromEntries((network ?? []).map(({ name }) => [name, "allow"]));
    const reach = { enabled: true, allow_local_binding: Boolean(network), domains };
    const temp = join(scratch, "tmp");
    // zsh puts here-documents under TMPPREFIX, whatever TMPDIR says.
    const temps = { TMPDIR: temp, TEMP: temp, TMP: temp, TMPPREFIX: join(temp, "zsh") };
    // Nothing can be mounted on .git here, so git is told where the view is.
    const view = views[0]?.find(({ dotGit }) => isInside(scanned[0]?.project.root ?? "", dirname(dotGit)));
    const git = {
      GIT_CONFIG_GLOBAL: "/dev/null",
      ...(view && { GIT_DIR: view.folder, GIT_WORK_TREE: dirname(view.dotGit) }),
    };
    const caches = cacheVariables(join(scratch, "cache"));
    const env = mergeEnvironments(request.env, caches, installed, temps, git, this.services.env);
    // Codex would merge a profile of the same name, from the project's or the owner's settings, into this one.
    const name = newId("trestle");
    const settings = [
      ...QUIET,
      ...this.kind.settings,
      "features.network_proxy=true",
      `permissions.${name}=${toml({ ...profile, network: reach })}`,
      `shell_environment_policy=${toml({ inherit: "all", ignore_default_excludes: true, set: { TMPDIR: env.TMPDIR } })}`,
    ].flatMap((each) => ["-c", each]);
    const wrap: Entry["wrap"] = (argv, cwd) => ({
      argv: [codex(), "sandbox", "-C", cwd, "-P", name, ...settings, "--", ...this.kind.inside(env.PATH ?? "", argv)],
      env: { ...env, ...own, PATH: trustedPath() },
    });
    const covered = new Set(privatePaths(scanned));
    return {
      sandbox: profile,
      env,
      grant: { refused: [], add() {}, end() {} },
      wrap,
      run: (argv, cwd, watch) => {
        const wrapped = wrap(argv, cwd);
        return runTree(wrapped.argv, { ...watch, cwd, env: wrapped.env });
      },
      async refresh(latest, isBeforeCommand) {
        if (!isBeforeCommand) return;
        // A profile cannot change, so a job's next command needs a new sandbox.
        if (privatePaths(latest).some((path) => !covered.has(path))) request.abort("a new private file has appeared.");
        else await viewsOf(latest);
      },
      lastWrite: async () => Date.now(),
      leave: async () => {},
    };
  }

  async close(): Promise<void> {}
}

function privatePaths(scanned: readonly ScanResult[]): string[] {
  return scanned.flatMap(({ project }) => coveredPaths(project).map((path) => join(project.root, path)));
}

/** A JSON string, number or boolean is one in TOML too, but for the DEL character. */
function toml(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  return `{${Object.entries(value).map(([key, inner]) => `${toml(key)}=${toml(inner)}`)}}`;
}
