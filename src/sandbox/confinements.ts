import { existsSync } from "node:fs";
import { join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { firstLine } from "../base/wording.js";
import type { Project, Projects } from "../policy/project.js";
import type { Backend, Entry, Request, ScanResult } from "./backend.js";
import type { RunGit } from "./git-view-build.js";
import { NewFiles } from "./new-files.js";
import { type SetAside, unlock } from "./set-aside.js";
import type { WatchRecords } from "./watch-records.js";

/** How often running commands' projects are looked over, unless that would take more than a tenth of the time. */
const WATCH_MS = 100;

/** One command's or one Codex job's time in the sandbox. */
export interface Confinement extends Pick<Entry, "env" | "grant" | "run" | "wrap"> {
  /** The folder worked in, scanned afresh. */
  project?: Project;
  /** Aborts, with a sentence as its reason, when the sandbox can no longer guard what is running in it. */
  signal: AbortSignal;
  /** Brings the guards and git's view up to date, and sets new protected files aside. It throws if it cannot. */
  refresh(): Promise<void>;
  /** Ends its processes and sets new protected files aside. Returns what the caller should be told. */
  leave(): Promise<string | undefined>;
}

interface Active {
  folders: readonly Project[];
  request: Request;
  entry?: Entry;
}

/** Keeps the sandboxes true to their projects for as long as commands run in them. */
export class Confinements {
  private readonly active = new Set<Active>();
  private readonly watches = new Map<string, NewFiles>();
  private readonly queues = new Map<string, Promise<unknown>>();
  private watchTimer?: NodeJS.Timeout;

  constructor(
    private readonly projects: Projects,
    private readonly setAside: SetAside,
    private readonly records: WatchRecords,
    private readonly git: RunGit,
  ) {}

  /** Sets aside what the commands of a killed Trestle made before it could look. Returns a note on each file. */
  async recover(project: Project): Promise<string[]> {
    const notes: string[] = [];
    for (const { watch, endedBy, remove } of this.records.abandoned()) {
      if (watch.root !== project.root) continue;
      const files = new NewFiles(project, async () => endedBy, this.setAside, this.git, watch);
      notes.push(...(await files.finish(() => this.projects.rescan(project))));
      remove();
    }
    return notes;
  }

  async enter(
    backend: Backend,
    folders: readonly Project[],
    given: Omit<Request, "note" | "abort">,
  ): Promise<Confinement> {
    const [notes, controller] = [new Set<string>(), new AbortController()];
    const note = (text: string) => {
      if (!notes.has(text)) given.onNote?.(text);
      notes.add(text);
    };
    const active: Active = { folders, request: { ...given, note, abort: (reason) => controller.abort(reason) } };
    const { entry, project } = await this.inTurn(active, async () => {
      // Until this command is counted, what turns up is put down to those that are running.
      const scanned = await this.scan(active, true);
      this.active.add(active);
      try {
        active.entry = await backend.enter(scanned, active.request);
        return { entry: active.entry, project: scanned[0]?.project };
      } catch (error) {
        await this.end(active);
        throw error;
      }
    });
    this.watchTimer ??= setTimeout(() => this.watch(), WATCH_MS).unref();
    const leave = async () => {
      await entry.leave().finally(() => this.end(active));
      return [...notes].join("\n") || undefined;
    };
    return {
      ...entry,
      project,
      signal: controller.signal,
      refresh: () => this.inTurn(active, async () => entry.refresh(await this.scan(active, true), true)),
      leave: () => this.inTurn(active, async () => (this.active.has(active) ? leave() : undefined)),
    };
  }

  private async watch(): Promise<void> {
    const startedAt = Date.now();
    const seen = new Set<object>();
    for (const active of [...this.active]) {
      const { entry } = active;
      if (!entry || seen.has(entry.sandbox)) continue;
      seen.add(entry.sandbox);
      const refresh = async () => this.active.has(active) && entry.refresh(await this.scan(active, false), false);
      await this.inTurn(active, refresh).catch((error) => {
        const reason = `the sandbox could not be kept up to date. ${firstLine(asTrestleError(error).message, 300)}`;
        for (const other of this.active) if (other.entry?.sandbox === entry.sandbox) other.request.abort(reason);
      });
    }
    const pause = Math.min(Math.max(WATCH_MS, 10 * (Date.now() - startedAt)), 1000);
    this.watchTimer = this.active.size > 0 ? setTimeout(() => this.watch(), pause).unref() : undefined;
  }

  /** Scans its projects, and sets aside what has to be. */
  private async scan({ folders, request }: Active, now: boolean): Promise<ScanResult[]> {
    const all: ScanResult[] = [];
    for (const folder of folders) {
      let project = await this.projects.rescan(folder);
      const { root } = project;
      if (request.mayWrite && !this.watches.has(root)) {
        const recovered = await this.recover(project);
        recovered.forEach(request.note);
        if (recovered.length > 0) project = await this.projects.rescan(folder);
        this.watches.set(root, new NewFiles(project, () => this.lastWrite(root), this.setAside, this.git));
      }
      const watch = request.mayWrite ? this.watches.get(root) : undefined;
      const notes = (await watch?.check(project, now)) ?? [];
      if (watch) this.records.save(watch.state);
      for (const writer of this.writersOf(root)) notes.forEach(writer.request.note);
      if (notes.length > 0) project = await this.projects.rescan(folder);
      const known = watch ? [...watch.known.keys()] : project.sensitive.repositories.map((path) => join(root, path));
      all.push({ project, known: known.filter((path) => existsSync(path)) });
    }
    return all;
  }

  /** A watch whose last check fails is kept, so that the project's next command makes up for it. */
  private async end(active: Active): Promise<void> {
    const folders = active.request.mayWrite ? active.folders : [];
    try {
      for (const { root } of folders) this.setAside.noteCommand(root);
      for (const folder of folders) {
        const { root } = folder;
        const [watch, writers] = [this.watches.get(root), this.writersOf(root)];
        const rescan = () => this.projects.rescan(folder, "takeNames");
        const isLast = writers.length === 1;
        unlock(root, false);
        const notes = await (isLast ? watch?.finish(rescan) : watch?.check(await rescan(), true));
        for (const writer of writers) notes?.forEach(writer.request.note);
        if (isLast && this.watches.delete(root)) this.records.remove(root);
      }
    } finally {
      this.active.delete(active);
    }
  }

  private writersOf(root: string): Active[] {
    return [...this.active].filter(
      ({ folders, request }) => request.mayWrite && folders.some((each) => each.root === root),
    );
  }

  private async lastWrite(root: string): Promise<number> {
    const sandboxes = new Map(this.writersOf(root).map(({ entry }) => [entry?.sandbox, entry]));
    return Math.max(...(await Promise.all([...sandboxes.values()].map((entry) => entry?.lastWrite() ?? Date.now()))));
  }

  /** One thing at a time for each project. */
  private inTurn<T>({ folders }: Active, work: () => Promise<T>): Promise<T> {
    const root = folders[0]?.root ?? "";
    const result = (this.queues.get(root) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.queues.get(root) === last && this.queues.delete(root));
    this.queues.set(root, last);
    return result;
  }
}
