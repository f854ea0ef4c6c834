import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Home } from "../base/home.js";
import { isInside } from "../base/paths.js";
import type { Backend, Entry, Request, ScanResult } from "./backend.js";
import type { GitViews } from "./git-view.js";
import { coveredPaths } from "./guards.js";
import { privateIn } from "./mounts.js";
import { runTree } from "./process-tree.js";
import { buildProfile } from "./profile.js";
import { cacheVariables } from "./toolchains.js";

/** `codex sandbox` needs no account and no network, and gets a home of its own, out of reach of the owner's settings. */
const QUIET = ["analytics.enabled=false", "check_for_update_on_startup=false", 'otel.metrics_exporter="none"'];

/** Gives the command its own PATH. npm warns on every run about two of the variables that Codex adds. */
const INSIDE = 'PATH=$1; shift; unset CODEX_HOME npm_config_http_proxy NPM_CONFIG_HTTP_PROXY; exec "$@"';

interface Services {
  home: Home;
  views: GitViews;
  codex(): string;
  /** A PATH without the projects' folders, for Codex itself. */
  trustedPath(): string;
  /** The roots and the private places. */
  hiddenPlaces: readonly string[];
  /** The owner's variables, which win over Trestle's. */
  env: Record<string, string>;
}

/** The sandbox on macOS: Codex runs each command under a permission profile. */
export class Seatbelt implements Backend {
  constructor(private readonly services: Services) {}

  async enter(scanned: readonly ScanResult[], request: Request): Promise<Entry> {
    const { home, codex, trustedPath, hiddenPlaces } = this.services;
    const { mayWrite, readOnly, scratch, network } = request;
    const viewsOf = (all: readonly ScanResult[]) =>
      Promise.all(all.map(({ project }) => this.services.views.prepare(project, coveredPaths(project))));
    const views = await viewsOf(scanned);
    const tools = request.toolchains();
    const secret = [...tools.map((path) => privateIn(path, 1)), ...request.readable.map((path) => privateIn(path))];
    const profile = buildProfile({
      views: views.flat(),
      projects: scanned.map(({ project }) => project),
      mayWrite,
      hidden: [...hiddenPlaces, ...secret.flat()],
      readable: [...request.readable, ...tools],
      readOnly,
      writable: [scratch, ...request.writable],
    });
    // Loopback is all or nothing here, so it comes only with the approval for the network.
    const domains = Object.fromEntries((network ?? []).map(({ name }) => [name, "allow"]));
    const reach = { enabled: true, allow_local_binding: Boolean(network), domains };
    const temp = join(scratch, "tmp");
    // zsh puts here-documents under TMPPREFIX, whatever TMPDIR says.
    const places = { ...cacheVariables(join(scratch, "cache")), TMPDIR: temp, TMPPREFIX: join(temp, "zsh") };
    // Nothing can be mounted on .git here, so git is told where the view is.
    const view = views[0]?.find(({ dotGit }) => isInside(scanned[0]?.project.root ?? "", dirname(dotGit)));
    const git = {
      GIT_CONFIG_GLOBAL: "/dev/null",
      ...(view && { GIT_DIR: view.folder, GIT_WORK_TREE: dirname(view.dotGit) }),
    };
    const env: Record<string, string> = { ...request.env, ...places, ...git, ...this.services.env };
    const own = { CODEX_HOME: home.path("sandbox", "codex"), TMPDIR: home.path("sandbox", "tmp") };
    for (const folder of Object.values(own)) mkdirSync(folder, { recursive: true });
    const settings = [
      ...QUIET,
      "features.network_proxy=true",
      `permissions.trestle=${toml({ ...profile, network: reach })}`,
      `shell_environment_policy=${toml({ inherit: "all", ignore_default_excludes: true, set: { TMPDIR: env.TMPDIR } })}`,
    ].flatMap((each) => ["-c", each]);
    const wrap: Entry["wrap"] = (argv, cwd) => ({
      argv: [
        codex(),
        "sandbox",
        "-C",
        cwd,
        "-P",
        "trestle",
        ...settings,
        "--",
        "/bin/sh",
        "-c",
        INSIDE,
        "sh",
        env.PATH ?? "",
        ...argv,
      ],
      env: { ...env, ...own, PATH: trustedPath() },
    });
    return {
      sandbox: profile,
      env,
      grant: { refused: [], add() {}, end() {} },
      wrap,
      run: (argv, cwd, watch) => {
        const wrapped = wrap(argv, cwd);
        return runTree(wrapped.argv, { ...watch, cwd, env: wrapped.env });
      },
      refresh: async (latest, isBeforeCommand) => void (isBeforeCommand && (await viewsOf(latest))),
      lastWrite: async () => Date.now(),
      leave: async () => {},
    };
  }

  async close(): Promise<void> {}
}

/** A JSON string, number or boolean is one in TOML too, but for the DEL character. */
function toml(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  return `{${Object.entries(value).map(([key, inner]) => `${toml(key)}=${toml(inner)}`)}}`;
}
