import {
  type ChildProcess,
  type ChildProcessWithoutNullStreams,
  type SpawnOptions,
  type SpawnOptionsWithoutStdio,
  type SpawnSyncOptions,
  spawn,
  spawnSync,
} from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { platform } from "./platform/index.js";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders.flatMap((folder) => platform.programFiles(name).map((each) => join(folder, each))).find(isExecutable);
}

/** The program that a path names. On Windows the path may leave out the ending, as in `./gradlew`. */
export function programAt(path: string): string | undefined {
  return findProgram(basename(path), [dirname(path)]);
}

/** Node's `spawn`, for every child. On Windows it also starts a batch file, such as `npm.cmd`, and opens no window. */
export function launch(
  file: string,
  args: readonly string[],
  options?: SpawnOptionsWithoutStdio,
): ChildProcessWithoutNullStreams;
export function launch(file: string, args: readonly string[], options: SpawnOptions): ChildProcess;
export function launch(file: string, args: readonly string[], options: SpawnOptions = {}): ChildProcess {
  const real = platform.invocation(file, args);
  const child = spawn(real.file, real.args, { windowsHide: true, windowsVerbatimArguments: real.verbatim, ...options });
  if (real.file !== file) {
    // Ending only the interpreter would leave the program running, with our pipes open.
    const kill = child.kill.bind(child);
    child.kill = (signal) => {
      if (child.pid && child.exitCode === null && child.signalCode === null) platform.endTree?.(child.pid);
      return kill(signal);
    };
  }
  return child;
}

/** `launch`, for a caller that has nothing else to do meanwhile. */
export function launchAndWait(file: string, args: readonly string[], options: SpawnSyncOptions = {}) {
  const real = platform.invocation(file, args);
  return spawnSync(real.file, real.args, { windowsHide: true, windowsVerbatimArguments: real.verbatim, ...options });
}

export interface Captured {
  /** Null if the program was ended by a signal. */
  exitCode: number | null;
  signal: NodeJS.Signals | null;
  /** The program was stopped at its `timeout`. */
  timedOut: boolean;
  stdout: Buffer;
  stderr: string;
  /** The program was stopped because it printed more than `maxBytes`. */
  overflowed: boolean;
}

export interface CaptureOptions extends Pick<SpawnOptions, "cwd" | "env" | "timeout" | "detached"> {
  input?: string | Buffer;
  maxBytes?: number;
  /** Otherwise only the end of standard error is kept. */
  wholeStderr?: boolean;
}

/** Runs a program to its end. An exit code is a result here; only a failure to start is an error. */
export function capture(file: string, args: readonly string[], options: CaptureOptions = {}): Promise<Captured> {
  const { input, maxBytes = 2 ** 28, wholeStderr, ...rest } = options;
  return new Promise((resolve, reject) => {
    const child = launch(file, args, { ...rest, stdio: [input === undefined ? "ignore" : "pipe"] });
    const chunks: Buffer[] = [];
    let bytes = 0;
    let stderr = "";
    child.stdout?.on("data", (chunk: Buffer) => {
      if (bytes <= maxBytes) chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) child.kill();
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = wholeStderr ? stderr + text : (stderr + text).slice(-8000);
    });
    // A program that fails early closes its input; its exit code tells the story.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", reject);
    child.on("close", (exitCode, signal) => {
      const overflowed = bytes > maxBytes;
      const timedOut = child.killed && !overflowed;
      resolve({ exitCode, signal, timedOut, stdout: Buffer.concat(chunks), stderr: stderr.trim(), overflowed });
    });
  });
}
