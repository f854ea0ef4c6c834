import type { Project } from "../policy/project.js";
import type { Watch } from "./process-tree.js";
import type { Grant, Host } from "./proxy.js";

export interface Options {
  mayWrite: boolean;
  /** Paths in the projects that the history could not save, and that nothing may therefore change. */
  readOnly?: readonly string[];
  /** Real paths of the folders and private files that the owner has opened for this call. */
  readable?: readonly string[];
  /** The hosts that the owner has approved. */
  network?: readonly Host[];
  /** The executable of a safe command. That runs unasked, so what `commands.readable` opens is hidden from it. */
  safeProgram?: string;
  /** Hears each note when it arises. `leave` returns them all the same. */
  onNote?(note: string): void;
}

/** `Options` with the settings applied. */
export interface Request extends Options {
  readOnly: readonly string[];
  readable: readonly string[];
  writable: readonly string[];
  env: Record<string, string>;
  /** The project's own folder in Trestle's home, with `tmp` and `cache` in it. */
  scratch: string;
  /** What the commands' programs need. It takes a while to find. */
  toolchains(): string[];
  note(note: string): void;
  /** Ends the commands. `reason` is a sentence. */
  abort(reason: string): void;
}

/** A project as of this moment, with its protected paths and repositories that are not a running command's doing. */
export interface ScanResult {
  project: Project;
  known: readonly string[];
}

/** One command's or one Codex job's use of a sandbox. */
export interface Entry {
  /** Entries that share this are brought up to date together. */
  readonly sandbox: object;
  readonly env: Record<string, string>;
  readonly grant: Grant;
  /** Runs a command with no input to its end. Null means that it was stopped. */
  run(argv: readonly string[], cwd: string, watch: Watch): Promise<number | null>;
  /** A command line that any process may run, with its input passed through. */
  wrap(argv: readonly string[], cwd: string): { argv: string[]; env: Record<string, string> };
  /** `isBeforeCommand` also asks for the slower parts, which only a command that is about to start needs. */
  refresh(scanned: readonly ScanResult[], isBeforeCommand: boolean): Promise<void>;
  /** The last time at which a command in its sandbox may have written to a file. */
  lastWrite(): Promise<number>;
  /** Ends its processes. */
  leave(): Promise<void>;
}

/** A system's way of confining commands. */
export interface Backend {
  enter(scanned: readonly ScanResult[], request: Request): Promise<Entry>;
  close(): Promise<void>;
}
