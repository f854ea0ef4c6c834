import { delimiter, extname, isAbsolute } from "node:path";
import { unlessAborted } from "../base/abort.js";
import { askUser, asTrestleError, TrestleError } from "../base/errors.js";
import { isInside, realPath } from "../base/paths.js";
import { findProgram } from "../base/programs.js";
import type { ProfileName, Settings } from "../base/settings-schema.js";
import type { Approvals } from "../policy/approvals.js";
import type { Project } from "../policy/project.js";
import type { Roots } from "../policy/roots.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import type { Client } from "./client.js";
import { deadline } from "./deadline.js";
import { changesSince, type Inventory, takeInventory } from "./inventory.js";
import { type Language, languageId, languagesOf, ownToolFolders } from "./languages.js";
import { isTrusted, passiveFolders, passiveVariables } from "./passive.js";
import { type Running, Session } from "./session.js";

const MOST_SERVERS = 4;
/** After more changes than this, as by a switch of branches, a new start is quicker. */
const MOST_CHANGES = 300;
const START_MS = 120_000;
const MODE_CHECK_MS = 250;

export interface Caller {
  project: Project;
  profile: ProfileName;
}

/** The server that a call needs, and where it is looked for. */
interface Wanted {
  project: Project;
  language: Language;
  folders: string[];
  mustBePassive: boolean;
}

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
    private readonly services: { settings: Settings; sandbox: Sandbox; approvals: Approvals; roots: Roots },
    private readonly ripgrep: Ripgrep,
  ) {
    this.languages = languagesOf(services.settings.languageServers);
  }

  languageOf(path: string): Language | undefined {
    return this.languages.find((language) => languageId(language, path));
  }

  isRunning({ project, profile }: Caller, language: Language): boolean {
    const key = keyOf({ project, language, mustBePassive: this.restriction(profile) !== undefined });
    return this.slots.get(key)?.running?.client.isAlive ?? false;
  }

  /** Runs `work` with the server for `file`. At the time `until` it throws `busy`, and a server goes on starting. */
  async use<T>(caller: Caller, file: string, until: number, work: (session: Session) => Promise<T>): Promise<T> {
    const wanted = this.requireFor(caller, file);
    const key = keyOf(wanted);
    const slot = this.slots.get(key) ?? { queue: Promise.resolve(), calls: 0 };
    this.slots.delete(key);
    this.slots.set(key, slot);
    clearTimeout(slot.idle);
    slot.calls++;
    const signal = deadline(until, wanted.language.name);
    const prepared = slot.queue.then(() => this.prepare(slot, wanted, signal));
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
  requireFor(caller: Caller, file: string): Wanted {
    const { settings, sandbox, roots } = this.services;
    if (!settings.languageServers.enabled)
      throw new TrestleError("disabled", "Language servers are off.", askUser("set languageServers.enabled."));
    const language = this.languageOf(file);
    if (!language) {
      const cause = `No language server is set for ${extname(file) || "such"} files.`;
      throw new TrestleError("disabled", cause, askUser("add one to the setting languageServers.servers."));
    }
    const { project, profile } = caller;
    const restriction = this.restriction(profile);
    const mustBePassive = restriction !== undefined;
    if (mustBePassive && language.runsProjectCode) {
      const cause = `The ${language.name} server may run the project's code, so it does not start ${restriction}.`;
      throw new TrestleError("disabled", cause, "Check each match yourself.");
    }
    const { PATH = "" } = sandbox.plainEnvironment();
    const folders = mustBePassive
      ? passiveFolders(roots, PATH)
      : [...ownToolFolders(project, file), ...PATH.split(delimiter).filter(isAbsolute)];
    const wanted = { project, language, folders, mustBePassive };
    if (this.isRunning(caller, language)) return wanted;
    if (this.programsFor(wanted, []).length === 0) {
      const fit = mustBePassive ? ` that may start ${restriction}, where it must run nothing from a project` : "";
      throw unavailable(language, `No ${language.name} language server is installed${fit}.`);
    }
    const needed = language.needs && findProgram(language.needs, folders);
    if (!language.needs || (mustBePassive ? isTrusted(roots, needed) : needed)) return wanted;
    const cause = `The ${language.name} server needs ${language.needs}, which is not on Trestle's PATH.`;
    throw new TrestleError("disabled", cause, askUser("install it, and to start Trestle again."));
  }

  /** The setting, if any, under which nothing that a model could have written runs unasked. */
  private restriction(profile?: ProfileName): string | undefined {
    const { settings, approvals } = this.services;
    if (profile === "review") return "in profile review";
    if (settings.commands.access === "review") return 'while commands.access is "review"';
    return approvals.mode === "normal" ? "in approval mode normal" : undefined;
  }

  private programsFor(wanted: Wanted, manifests: string[]) {
    return wanted.language
      .programs({ ...wanted, manifests })
      .filter(({ argv, isPassive }) => !wanted.mustBePassive || (isPassive && isTrusted(this.services.roots, argv[0])));
  }

  private async prepare(slot: Slot, wanted: Wanted, signal: AbortSignal) {
    const { project, language } = wanted;
    const inventory = await takeInventory(project, this.ripgrep, language);
    let { running } = slot;
    let events = running ? changesSince(running.inventory, inventory) : [];
    if (
      running?.client.isAlive &&
      running.inventory.fingerprint === inventory.fingerprint &&
      events.length <= MOST_CHANGES
    ) {
      // A private file that has only just appeared must be covered before the server can be led to it.
      await running.client.confinement.refresh();
      running.inventory = inventory;
    } else {
      slot.running = undefined;
      await running?.client.stop();
      running = slot.running = await this.start(wanted, inventory);
      events = [];
    }
    const session = new Session(project, language, running, signal);
    await session.update(events);
    return session;
  }

  /** Starts the first of the installed servers that works. */
  private async start(wanted: Wanted, inventory: Inventory): Promise<Running> {
    const { project, language, folders, mustBePassive } = wanted;
    const { sandbox } = this.services;
    const state = await sandbox.state();
    if (!state.enforced) {
      const cause = `A language server runs only in the sandbox, and none holds: ${state.reason}.`;
      throw new TrestleError("disabled", cause, askUser("run `trestle doctor`."));
    }
    const protocol = await import("./client.js");
    const failures = new Set<string>();
    for (const program of this.programsFor(wanted, inventory.manifests)) {
      // A program that is named outright may lie off the PATH. The project's own gets no such opening.
      const [file] = program.argv;
      const isListed = folders.some((folder) => isInside(file, folder)) || isInside(file, project.root);
      const readable = isListed ? [] : [realPath(file)];
      // The sandbox of safe commands has a home that the project's code has never written.
      const safeProgram = mustBePassive && !program.usesCaches ? file : undefined;
      const confinement = await sandbox.enter([project], { mayWrite: false, readable, safeProgram });
      const variables = mustBePassive ? passiveVariables(folders) : undefined;
      const client = new protocol.Client(program, project.root, confinement, variables);
      if (!mustBePassive) this.stopOnRestriction(client);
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

  /** A server loads plugins and build scripts on its own, and any process can switch the approval mode. */
  private stopOnRestriction(client: Client): void {
    const timer = setInterval(() => {
      try {
        if (client.isAlive && !this.restriction()) return;
      } catch {
        // The mode cannot be read, so the server may not go on.
      }
      clearInterval(timer);
      void client.stop();
    }, MODE_CHECK_MS).unref();
  }

  private release(key: string, slot: Slot): void {
    if (--slot.calls > 0) return;
    const { idleSec } = this.services.settings.languageServers;
    slot.idle = setTimeout(() => void this.stop(key), slot.running ? idleSec * 1000 : 0).unref();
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

function keyOf({ project, language, mustBePassive }: Omit<Wanted, "folders">): string {
  return `${mustBePassive} ${language.name} ${project.root}`;
}

function unavailable({ install }: Language, cause: string): TrestleError {
  return new TrestleError("disabled", cause, askUser(install));
}
