/** What Trestle has to know of an operating system. Each file beside this one answers for one. */
export interface Platform {
  /** What the name of a compiled program ends in. */
  programEnding: string;
  /** In characters. */
  longestCommandLine: number;
  /** The names under which the program `name` may be stored, in the order in which the system tries them. */
  programFiles(name: string): string[];
  /** What has to be started to run the program in `file`. */
  invocation(file: string, args: readonly string[]): Invocation;
  /** Ends a process with its descendants. A system that has process groups needs none. */
  endTree?(pid: number): void;
  /** Whether a child can have a process group of its own, which Ctrl-C does not reach and one signal ends. */
  hasProcessGroups: boolean;
  /** Whether /proc lists the processes and their open files. */
  hasProc?: boolean;

  /** One spelling for all names that the system takes for the same variable. */
  variableName(name: string): string;
  /** The system's own variables that programs need and that hold no secret, spelled as `variableName` does. */
  usualVariables: readonly string[];

  /** The errors with which a rename fails only for as long as another program has the file open. */
  heldFileCodes: readonly string[];
  /** Whether the system would take a part of this path for another name, a device or a pattern. */
  misreadsPath(path: string): boolean;
  /** Where programs keep settings and credentials, besides hidden folders. It matches a lower-case path from the home. */
  applicationData?: RegExp;
  /** Where programs keep their caches, from the home. */
  cacheFolder: string;
  /** A folder in which every user may write. */
  sharedFolder: string;

  /** Only `bubblewrap` gives a project's commands a localhost of their own. */
  sandbox: "bubblewrap" | "seatbelt" | "windows";

  /** Whether screens and windows are those of the X Window System. */
  usesX11?: boolean;
  /** The program that opens an address in the browser, with its first arguments. */
  opener: readonly string[];
  /** The variables that the clipboard's programs need. */
  clipboardVariables: Record<string, string>;
  /** The command that installs OpenAI's tunnel client, where that is better than downloading it. */
  tunnelClientInstaller?: string;
  lockProbe(env: NodeJS.ProcessEnv): LockProbe | undefined;
  loginService(host: ServiceHost): LoginService;
  /** A file that starts Trestle on a double click, where that is the custom. */
  shortcut?(host: ServiceHost): OwnFile;
}

interface Invocation {
  file: string;
  args: readonly string[];
  /** The arguments are quoted already. */
  verbatim?: boolean;
}

/** A program that knows whether the screen is locked, and what it prints if so. PATH may lead into a project. */
interface LockProbe {
  file: string;
  args: string[];
  locked: RegExp;
}

export interface ServiceHost {
  userHome: string;
  uid: number;
  /** The owner's variables, which say where the system keeps its settings. */
  ownerEnv: NodeJS.ProcessEnv;
  /** Node, Trestle's script, and any global flags. */
  argv: string[];
  /** The variables that the service needs. */
  env: Record<string, string>;
}

export interface OwnFile {
  path: string;
  text: string;
}

export interface LoginService extends OwnFile {
  /** Its manager starts Trestle now, and again if it fails. */
  managed: boolean;
  enable: string[][];
  disable: string[][];
}

/** What Linux and macOS have in common. */
export const unix = {
  programEnding: "",
  longestCommandLine: 2 ** 20,
  programFiles: (name) => [name],
  invocation: (file, args) => ({ file, args }),
  hasProcessGroups: true,
  variableName: (name) => name,
  usualVariables: [],
  heldFileCodes: [],
  misreadsPath: () => false,
  sharedFolder: "/tmp",
} satisfies Partial<Platform>;
