import { type SpawnOptions, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { join } from "node:path";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  const names = process.platform === "win32" ? [`${name}.exe`, `${name}.cmd`, name] : [name];
  return folders.flatMap((folder) => names.map((each) => join(folder, each))).find(isExecutable);
}

export interface Captured {
  /** Null if the program was ended by a signal. */
  exitCode: number | null;
  stdout: Buffer;
  stderr: string;
  /** The program was stopped because it printed more than `maxBytes`. */
  overflowed: boolean;
}

export interface CaptureOptions extends Pick<SpawnOptions, "cwd" | "env" | "timeout" | "detached"> {
  input?: string | Buffer;
  maxBytes?: number;
}

/** Runs a program to its end. An exit code is a result here; only a failure to start is an error. */
export function capture(file: string, args: readonly string[], options: CaptureOptions = {}): Promise<Captured> {
  const { input, maxBytes = 2 ** 28, ...rest } = options;
  return new Promise((resolve, reject) => {
    const child = spawn(file, args, { ...rest, stdio: [input === undefined ? "ignore" : "pipe"], windowsHide: true });
    const chunks: Buffer[] = [];
    let bytes = 0;
    let stderr = "";
    child.stdout?.on("data", (chunk: Buffer) => {
      if (bytes <= maxBytes) chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) child.kill();
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-8000);
    });
    // A program that fails early closes its input; its exit code tells the story.
    child.stdin?.on("error", () => {}).end(input);
    child.on("error", reject);
    child.on("close", (exitCode) =>
      resolve({ exitCode, stdout: Buffer.concat(chunks), stderr: stderr.trim(), overflowed: bytes > maxBytes }),
    );
  });
}
