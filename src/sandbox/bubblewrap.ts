import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { isInside, realPath } from "../base/paths.js";
import { capture } from "../base/programs.js";
import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import type { Backend, Entry, Request, ScanResult } from "./backend.js";
import { type Box, type Method, type Plan, sandboxError, systemProgram } from "./box.js";
import { cacheMounts, homeVariables, withPnpmStore } from "./caches.js";
import { FreshBox } from "./fresh-box.js";
import type { GitViews } from "./git-view.js";
import { Guarding } from "./guarding.js";
import { coveredPaths, identityOf } from "./guards.js";
import { HardLinks } from "./hard-links.js";
import { KeptBox } from "./kept-box.js";
import { layOut } from "./layout.js";
import { Loopback, PROXY_PORT } from "./loopback.js";
import { type Mount, systemSettings } from "./mounts.js";
import { proxyVariables } from "./proxy.js";
import { registrySettings } from "./registries.js";
import { entriesOf } from "./toolchains.js";

const IDLE_MS = 120_000;
const MOST_IDLE = 8;
const DISCARDED = "Commits, branches and tags made in the sandbox are not kept, since its .git is a copy.";

interface Services {
  settings: Settings;
  home: Home;
  store: Store;
  locks: Locks;
  views: GitViews;
  env: NodeJS.ProcessEnv;
  /** The roots and the private places. */
  hiddenPlaces: readonly string[];
}

/** A sandbox, with what it is used for. */
interface Kept {
  key: string;
  root: string;
  isSafe: boolean;
  box: Box;
  variables: Record<string, string>;
  git: Mount[];
  guarding: Guarding;
  idle?: NodeJS.Timeout;
  close(): Promise<void>;
}

export function openBox(plan: Plan): Box {
  return plan.method.isKept ? new KeptBox(plan) : new FreshBox(plan);
}

/** Unlike Node's own removal, `rm` gets past the unreadable work folder of an overlay. */
export async function removeFolder(folder: string): Promise<void> {
  await capture(systemProgram("rm"), ["-rf", "--", folder]);
}

/** The sandbox on Linux. Commands that may see the same things share one, and a project's all share a loopback. */
export class Bubblewrap implements Backend {
  private readonly kept = new Set<Kept>();
  private readonly hardLinks = new HardLinks();
  private readonly loopbacks = new Map<string, { loopback: Loopback; folder: string }>();

  constructor(
    private readonly method: Method,
    private readonly services: Services,
  ) {}

  async enter(scanned: readonly ScanResult[], request: Request): Promise<Entry> {
    const kept = await this.boxFor(scanned, request);
    const { box, root, isSafe, guarding } = kept;
    const { users } = guarding;
    const launches: string[] = [];
    users.set(request, launches);
    const loopback = isSafe ? undefined : this.loopbacks.get(root)?.loopback;
    const grant = loopback?.grant(request.network ?? []) ?? { refused: [], add() {}, end() {} };
    const hasCompany = () =>
      [...this.kept].some((other) => other.root === root && other.guarding.users.size > Number(other === kept));
    const env = {
      ...kept.variables,
      ...request.env,
      ...homeVariables(request.scratch),
      ...this.services.settings.commands.env,
    };
    const launch = (argv: readonly string[], cwd: string) => {
      const id = newId("launch");
      launches.push(id);
      return { id, argv, cwd, env };
    };
    const entry: Entry = {
      sandbox: box,
      env,
      grant,
      run: (argv, cwd, watch) => box.run(launch(argv, cwd), watch),
      wrap: (argv, cwd) => ({ argv: box.commandLine(launch(argv, cwd)), env: {} }),
      refresh: async (latest, isBeforeCommand) => {
        if (isBeforeCommand) await Promise.all([this.gitMounts(latest, request), guarding.search(latest, request)]);
        await guarding.apply(latest, request);
        await loopback?.update(isBeforeCommand || box.portsMayHaveChanged());
      },
      lastWrite: () => box.clock.read(),
      leave: async () => {
        grant.end();
        if (!isSafe && kept.git.some(hasNewRefs)) request.note(DISCARDED);
        for (const id of launches) await box.stop(id);
        users.delete(request);
        // An overlay remembers what was missing, so it would not show a package that the owner now fetches.
        if (users.size === 0) await (grant.refused.length > 0 ? kept.close() : this.rest(kept));
        if (loopback?.hasServers && this.kept.has(kept)) await loopback.update(true);
      },
    };
    try {
      await guarding.apply(scanned, request);
      await loopback?.update(hasCompany() || loopback.hasServers);
      return entry;
    } catch (error) {
      await entry.leave();
      if (users.size === 0) await kept.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.kept].map((kept) => kept.close()));
  }

  private async boxFor(scanned: readonly ScanResult[], request: Request): Promise<Kept> {
    const { method, services } = this;
    const { mayWrite, readable, writable, scratch, safeProgram } = request;
    const projects = scanned.map(({ project }) => project);
    const roots = projects.map(({ root }) => root);
    const caches = () =>
      safeProgram ? [] : cacheMounts(scratch, services.env, method.canOverlay, Boolean(request.network));
    const git = await this.gitMounts(scanned, request);
    const places = [...roots, ...readable, ...git.map(({ target }) => target)].map((path) => [path, identityOf(path)]);
    const key = JSON.stringify([places, git, mayWrite, writable, !safeProgram, method.canOverlay || caches()]);

    for (const kept of this.kept) {
      if (kept.key !== key) continue;
      // Its idle time must not run out during the search.
      clearTimeout(kept.idle);
      kept.idle = undefined;
      await kept.guarding.search(scanned, request);
      const isUsable = kept.guarding.users.size > 0 || !kept.guarding.isExcessive(scanned, request);
      if (kept.box.isAlive && isUsable) return kept;
      if (kept.guarding.users.size === 0) await kept.close();
    }
    const [root = "", isSafe] = [roots[0], Boolean(safeProgram)];
    // Two overlays of one cache do not see each other's changes.
    for (const other of this.kept)
      if (other.root === root && other.isSafe === isSafe && other.guarding.users.size === 0) await other.close();

    const registries = registrySettings(services.env, PROXY_PORT);
    const files = Object.entries(withPnpmStore(registries.files)).map(([name, text]) => [
      join(realPath(homedir()), name),
      text,
    ]);
    const mounts = [...layOut(projects, request, services.hiddenPlaces), ...caches(), ...git];
    const isOpened = (path: string) => [...readable, ...writable].some((folder) => isInside(path, folder));
    const folder = await this.newFolder();
    const temp = join(scratch, "tmp");
    const box = openBox({
      method,
      mounts,
      roots,
      temp,
      folder,
      files: Object.fromEntries(
        [...files, ...Object.entries(systemSettings())].filter(([path = ""]) => !isOpened(path)),
      ),
    });
    let endRelays = () => {};
    const kept: Kept = {
      key,
      root,
      isSafe,
      box,
      variables: { ...registries.env, ...proxyVariables(PROXY_PORT) },
      git,
      guarding: new Guarding(box, this.hardLinks),
      close: async () => {
        if (!this.kept.delete(kept)) return;
        clearTimeout(kept.idle);
        endRelays();
        const last =
          ![...this.kept].some((other) => other.root === root && !other.isSafe) && !isSafe && this.loopbacks.get(root);
        if (last && this.loopbacks.delete(root)) last.loopback.close();
        await box.close();
        for (const path of last ? [folder, last.folder] : [folder]) await removeFolder(path);
      },
    };
    this.kept.add(kept);
    try {
      await kept.guarding.search(scanned, request);
      await kept.guarding.apply(scanned, request);
      if (isSafe) return kept;
      const loopback = await this.loopbackOf(root);
      let onJoined = () => {};
      const joined = new Promise<boolean>((resolve) => (onJoined = () => resolve(true)));
      endRelays = await loopback.accept(box.shared, () => onJoined());
      box.startRelay();
      const waited = new AbortController();
      const isReady = !method.isKept || (await Promise.race([joined, sleep(20_000, false, waited).catch(() => false)]));
      waited.abort();
      if (!isReady) throw sandboxError("its network did not start");
      return kept;
    } catch (error) {
      await kept.close();
      throw error;
    }
  }

  private async loopbackOf(root: string): Promise<Loopback> {
    const known = this.loopbacks.get(root);
    if (known) return known.loopback;
    const folder = await this.newFolder();
    const loopback = new Loopback(root, folder, this.services);
    loopback.onMoved = (port, outer) => {
      const users = [...this.kept].flatMap((kept) =>
        kept.root === root && !kept.isSafe ? [...kept.guarding.users.keys()] : [],
      );
      for (const user of users) user.onNote?.(`The owner's browser finds port ${port} at http://localhost:${outer}.`);
    };
    this.loopbacks.set(root, { loopback, folder });
    return loopback;
  }

  /** Also removes the folders that killed processes have left. */
  private async newFolder(): Promise<string> {
    const { home, locks } = this.services;
    const all = home.path("sandbox", "boxes");
    for (const { name } of entriesOf(all))
      if (!locks.isAlive(name.split(".")[0] ?? "")) await removeFolder(join(all, name));
    const folder = join(all, `${locks.lease}.${newId("box")}`);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  private async rest(kept: Kept): Promise<void> {
    kept.idle = setTimeout(() => void kept.close().catch(() => {}), IDLE_MS).unref();
    const idle = [...this.kept].filter((other) => other.guarding.users.size === 0 && other.idle && other !== kept);
    for (const oldest of idle.slice(0, -MOST_IDLE)) await oldest.close();
  }

  private async gitMounts(scanned: readonly ScanResult[], request: Request): Promise<Mount[]> {
    const mounts: Mount[] = [];
    for (const { project } of scanned) {
      for (const view of await this.services.views.prepare(project, coveredPaths(project))) {
        if (view.problem) request.note(view.problem);
        for (const { source, target, writable } of view.mounts)
          mounts.push({ kind: writable ? "write" : "read", source, target });
      }
    }
    return mounts;
  }
}

/** A view starts with all its refs packed, so a loose one is a command's work. */
function hasNewRefs({ kind, source }: Mount & { source?: string }): boolean {
  return kind === "write" && ["heads", "tags"].some((name) => entriesOf(`${source}/refs/${name}`).length > 0);
}
