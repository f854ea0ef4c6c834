import { delimiter, extname, isAbsolute } from "node:path";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { isInside, realPath } from "../base/paths.js";
import { findProgram } from "../base/programs.js";
import type { Settings } from "../base/settings-schema.js";
import type { Project } from "../policy/project.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { deadline, unlessAborted } from "./deadline.js";
import { changesSince, type Inventory, takeInventory } from "./inventory.js";
import { type Language, languageId, languagesOf, ownToolFolders } from "./languages.js";
import { type Running, Session } from "./session.js";

const MOST_SERVERS = 4;
/** After more changes than this, as by a switch of branches, a new start is quicker. */
const MOST_CHANGES = 300;
const START_MS = 120_000;

/** The server of one language in one project. */
interface Slot {
  running?: Running;
  /** Calls take turns, since each may show the server other texts. */
  queue: Promise<unknown>;
  calls: number;
  idle?: NodeJS.Timeout;
}

/** Starts language servers on first use, keeps them true to the disk, and stops them when idle. */
export class LanguageServers {
  private readonly slots = new Map<string, Slot>();
  private readonly languages: Language[];

  constructor(
    private readonly settings: Settings["languageServers"],
    private readonly sandbox: Sandbox,
    private readonly ripgrep: Ripgrep,
  ) {
    this.languages = languagesOf(settings);
  }

  languageOf(path: string): Language | undefined {
    return this.languages.find((language) => languageId(language, path));
  }

  isRunning(project: Project, language: Language): boolean {
    return this.slots.get(keyOf(project, language))?.running?.client.isAlive ?? false;
  }

  /** Runs `work` with the server for `file`. At the time `until` it throws `busy`, and a server goes on starting. */
  async use<T>(project: Project, file: string, until: number, work: (session: Session) => Promise<T>): Promise<T> {
    const language = this.requireFor(project, file);
    const key = keyOf(project, language);
    const slot = this.slots.get(key) ?? { queue: Promise.resolve(), calls: 0 };
    this.slots.delete(key);
    this.slots.set(key, slot);
    clearTimeout(slot.idle);
    slot.calls++;
    const signal = deadline(until, language.name);
    const prepared = slot.queue.then(() => this.prepare(slot, project, language, file, signal));
    // Once it has begun, the work decides what to make of the deadline.
    const result = prepared.then((session) => (signal.aborted ? Promise.reject(signal.reason) : work(session)));
    slot.queue = result.catch(() => {}).then(() => this.release(key, slot));
    await unlessAborted(prepared, signal);
    return result;
  }

  async close(): Promise<void> {
    await Promise.all([...this.slots.keys()].map((key) => this.stop(key)));
  }

  /** Throws, with the way to get one, unless a server for `file` runs or is installed. */
  requireFor(project: Project, file: string): Language {
    if (!this.settings.enabled)
      throw new TrestleError("disabled", "Language servers are off.", askUser("set languageServers.enabled."));
    const language = this.languageOf(file);
    if (!language) {
      const cause = `No language server is set for ${extname(file) || "such"} files.`;
      throw new TrestleError("disabled", cause, askUser("add one to the setting languageServers.servers."));
    }
    if (this.isRunning(project, language)) return language;
    const folders = this.foldersFor(project, file);
    if (language.programs({ project, folders, manifests: [] }).length === 0)
      throw unavailable(language, `No ${language.name} language server is installed.`);
    if (!language.needs || findProgram(language.needs, folders)) return language;
    const cause = `The ${language.name} server needs ${language.needs}, which is not on Trestle's PATH.`;
    throw new TrestleError("disabled", cause, askUser("install it, and to start Trestle again."));
  }

  private foldersFor(project: Project, file: string): string[] {
    const { PATH = "" } = this.sandbox.plainEnvironment();
    return [...ownToolFolders(project, file), ...PATH.split(delimiter).filter(isAbsolute)];
  }

  private async prepare(slot: Slot, project: Project, language: Language, file: string, signal: AbortSignal) {
    const inventory = await takeInventory(project, this.ripgrep, language);
    let { running } = slot;
    let events = running ? changesSince(running.inventory, inventory) : [];
    if (running?.client.isAlive && running.inventory.basis === inventory.basis && events.length <= MOST_CHANGES) {
      // A private file that has only just appeared must be covered before the server can be led to it.
      await running.client.confinement.refresh();
      running.inventory = inventory;
    } else {
      slot.running = undefined;
      await running?.client.stop();
      running = slot.running = await this.start(project, language, this.foldersFor(project, file), inventory);
      events = [];
    }
    const session = new Session(project, language, running, signal);
    await session.update(events);
    return session;
  }

  /** Starts the first of the installed servers that works. */
  private async start(project: Project, language: Language, folders: string[], inventory: Inventory): Promise<Running> {
    const state = await this.sandbox.state();
    if (!state.enforced) {
      const cause = `A language server runs only in the sandbox, and none holds: ${state.reason}.`;
      throw new TrestleError("disabled", cause, askUser("run `trestle doctor`."));
    }
    const { Client } = await import("./client.js");
    const failures = new Set<string>();
    for (const program of language.programs({ project, folders, manifests: inventory.manifests })) {
      // A program that is named outright may lie off the PATH. The project's own gets no such opening.
      const [file] = program.argv;
      const isListed = folders.some((folder) => isInside(file, folder)) || isInside(file, project.root);
      const readable = isListed ? [] : [realPath(file)];
      const client = new Client(
        program,
        project.root,
        await this.sandbox.enter([project], { mayWrite: false, readable }),
      );
      try {
        await client.initialize(deadline(Date.now() + START_MS, language.name));
        return { client, inventory, documents: new Map(), lastVersion: 0 };
      } catch (error) {
        failures.add(asTrestleError(error).reason);
        await client.stop();
      }
    }
    throw unavailable(language, `The ${language.name} server did not start. ${[...failures].join(" ")}`);
  }

  private release(key: string, slot: Slot): void {
    if (--slot.calls > 0) return;
    slot.idle = setTimeout(() => void this.stop(key), slot.running ? this.settings.idleSec * 1000 : 0).unref();
    const started = [...this.slots].filter(([, { running }]) => running);
    for (const [oldest, { calls }] of started.slice(0, -MOST_SERVERS)) if (calls === 0) void this.stop(oldest);
  }

  private async stop(key: string): Promise<void> {
    const slot = this.slots.get(key);
    this.slots.delete(key);
    clearTimeout(slot?.idle);
    await slot?.running?.client.stop();
  }
}

function keyOf({ root }: Project, { name }: Language): string {
  return `${name} ${root}`;
}

function unavailable({ install }: Language, cause: string): TrestleError {
  return new TrestleError("disabled", cause, askUser(install));
}
