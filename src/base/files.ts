import fs, { type Stats, type WriteFileOptions } from "node:fs";
import { join, posix } from "node:path";
import { systemCode } from "./errors.js";
import { entryAt } from "./paths.js";
import { platform } from "./platform/index.js";

/** The pauses double, so they come to five seconds in all. */
const LONGEST_PAUSE_MS = 2560;

/** A reader sees the old content or the new, never a part. */
export function writeWhole(path: string, content: string | Uint8Array, options?: WriteFileOptions): void {
  fs.writeFileSync(`${path}.new`, content, options);
  moveFile(`${path}.new`, path);
}

/** Renames, waiting while another program holds either file. `beforeRetry` throws if the move is no longer wanted. */
export function moveFile(from: string, to: string, beforeRetry?: () => void): void {
  for (let pauseMs = 5; ; pauseMs *= 2) {
    try {
      fs.renameSync(from, to);
      return;
    } catch (error) {
      if (pauseMs > LONGEST_PAUSE_MS || !platform.heldFileCodes.includes(systemCode(error) ?? "")) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    beforeRetry?.();
  }
}

export function readBytes(path: string, position: number, length: number): Buffer {
  const descriptor = fs.openSync(path, "r");
  try {
    const buffer = Buffer.alloc(length);
    return buffer.subarray(0, fs.readSync(descriptor, buffer, 0, length, position));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Looks at paths of a project, taking one that lies behind a link to be absent, as git does. */
export function realEntries(root: string): (path: string) => Stats | undefined {
  const isReal = new Map([[".", true]]);
  const look = (path: string): Stats | undefined => {
    const folder = posix.dirname(path);
    if (!isReal.has(folder)) isReal.set(folder, Boolean(look(folder)?.isDirectory()) && isReadable(join(root, folder)));
    return isReal.get(folder) ? entryAt(join(root, path)) : undefined;
  };
  return look;
}

export function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
