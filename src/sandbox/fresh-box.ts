import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { builtPath } from "../base/installation.js";
import { Box, firstProcess, type Launch, withInfoFile } from "./box.js";
import { type Guards, identityOf } from "./guards.js";
import { processFolders, readProcessFile } from "./process-tree.js";
import type { Processes } from "./write-clock.js";

/** Bubblewrap takes 9,000 arguments, three for each mount. */
const MOST_GUARDS = 2500;

/**
 * For systems that let bubblewrap make namespaces but nothing that it starts, as Ubuntu does from 24.04. Each command
 * gets a new sandbox with a relay of its own, and nothing can be mounted once it runs.
 */
export class FreshBox extends Box {
  readonly isAlive = true;
  private guards: Guards = new Map();
  private hasRelay = false;
  private listening = "";
  /** The guards with which each launch started. */
  private readonly launched = new Map<string, Set<string>>();

  async guard(guards: Guards): Promise<Map<string, string>> {
    if (guards.size > MOST_GUARDS) {
      const next = askUser("list folders of keys whole in .trestleignore, or to exempt them with files.allow.");
      throw new TrestleError("over_limit", `The sandbox would have to guard ${guards.size} paths one by one.`, next);
    }
    this.guards = guards;
    const needed = [...this.describe()].filter(([path]) => guards.get(path)?.kind !== "pinned");
    return new Map(
      [...this.launched].flatMap(([id, had]) => {
        const open = needed.find(([, description]) => !had.has(description));
        return open ? [[id, open[0]]] : [];
      }),
    );
  }

  hasMoreThan(): boolean {
    return false;
  }

  commandLine(launch: Launch): string[] {
    const planned = new Set(this.plan.mounts.map(({ target }) => target));
    const present = [...this.guards].filter(([path]) => existsSync(path));
    // Each of these mounts comes from outside, and so hides the plan's own below it, which are made again.
    const inner = this.plan.mounts.flatMap((mount) => {
      const isBelow = "source" in mount && present.some(([path]) => mount.target.startsWith(`${path}/`));
      return isBelow
        ? [{ path: mount.target, args: [mount.kind === "write" ? "--bind" : "--ro-bind", mount.source] }]
        : [];
    });
    const mounts = present.flatMap(([path, guard]) => {
      if (guard.kind !== "covered") return { path, args: [guard.kind === "pinned" ? "--bind" : "--ro-bind", path] };
      return planned.has(path) ? [] : { path, args: ["--ro-bind", this.coverFor(path, guard)] };
    });
    this.launched.set(launch.id, new Set(this.describe().values()));
    const relay = this.hasRelay ? [process.execPath, builtPath("relay.js"), this.shared] : [];
    return withInfoFile(join(this.plan.folder, launch.id), [
      ...[this.plan.method.bwrap, ...this.arguments],
      ...[...mounts, ...inner]
        .sort((a, b) => a.path.length - b.path.length)
        .flatMap(({ path, args }) => [...args, path]),
      ...["--remount-ro", "/", "--cap-drop", "ALL", "--info-fd", "9", ...relay, ...this.inside(launch)],
    ]);
  }

  startRelay(): void {
    this.hasRelay = true;
  }

  /** The relay runs among the commands here, so waking it for nothing would count as their activity. */
  override portsMayHaveChanged(): boolean {
    const tables = [...this.launched.keys()].flatMap((id) => {
      const folder = `/proc/${this.running(id)}/net`;
      return [readProcessFile(folder, "tcp"), readProcessFile(folder, "tcp6")];
    });
    const before = this.listening;
    this.listening = String(tables.join().match(/:\w{4} 0+:0000 0A /g));
    return this.listening !== before;
  }

  /** No trusted process is inside to count the sandbox's own starts, so those of the whole machine stand for them. */
  protected async processes(): Promise<Processes | undefined> {
    const started = Number(readFileSync("/proc/loadavg", "utf8").split(" ").at(-1));
    const lists = [...this.launched.keys()].map((id) => processFolders(`/proc/${this.running(id)}/root/proc`));
    return lists.every((list) => list.length > 0) ? { started, isShared: true, folders: lists.flat() } : undefined;
  }

  override async stop(id: string): Promise<void> {
    const pid = this.running(id);
    try {
      if (pid) process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has just ended.
    }
    this.launched.delete(id);
    rmSync(join(this.plan.folder, id), { force: true });
    await super.stop(id);
  }

  async close(): Promise<void> {
    for (const id of this.launched.keys()) await this.stop(id);
  }

  /** The launch's first process, unless that has ended and its id may be another's. */
  private running(id: string): string | undefined {
    const pid = firstProcess(join(this.plan.folder, id));
    return pid && readProcessFile(`/proc/${pid}`, "cmdline")?.includes(join(this.shared, id)) ? pid : undefined;
  }

  private describe(): Map<string, string> {
    return new Map([...this.guards].map(([path, { kind }]) => [path, `${kind} ${identityOf(path)} ${path}`]));
  }
}
