import { readFileSync, type Stats, statSync } from "node:fs";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { askUser, systemCode, TrestleError } from "./errors.js";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** The byte-order mark's encoding, else UTF-8. */
export function encodingOf(start: Uint8Array): Encoding {
  return getBOMEncoding(start) ?? "utf-8";
}

export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

/** Git's rule, a NUL in the first 8,000 bytes, except for UTF-16, which is full of them. */
export function isBinary(start: Uint8Array): boolean {
  return encodingOf(start) === "utf-8" && start.subarray(0, 8000).includes(0);
}

const MAX_GUARD_BYTES = 16 * 2 ** 20;

/** What `path` leads to; undefined if nothing is there, or nothing in its folder can be reached. */
export function targetAt(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"].includes(systemCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** The text of a regular file; undefined if it is missing, of another kind or over `maxBytes`. A failed read throws. */
export function readSmallText(path: string, maxBytes = 2 ** 21): string | undefined {
  const stats = targetAt(path);
  try {
    return stats?.isFile() && stats.size <= maxBytes ? decode(readFileSync(path)) : undefined;
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** For text that is only nice to have: an unreadable file counts as missing. */
export function readTextIfPossible(path: string, maxBytes?: number): string | undefined {
  try {
    return readSmallText(path, maxBytes);
  } catch {
    return undefined;
  }
}

/** For a file that says what to hide. If it is there and cannot be read, work must stop, or nothing would be hidden. */
export function readGuardText(path: string): string | undefined {
  const text = readTextIfPossible(path, MAX_GUARD_BYTES);
  const stats = text === undefined ? targetAt(path) : undefined;
  if (!stats?.isFile()) return text;
  const problem = stats.size > MAX_GUARD_BYTES ? "is too large to read" : "cannot be read";
  const next = askUser("make it readable or move it out of the project.");
  throw new TrestleError("refused", `${path} ${problem}, so Trestle cannot tell what to keep secret.`, next);
}

export function splitLines(text: string): string[] {
  // Splitting at a string takes a fraction of the time.
  const lines = text.split(text.includes("\r") ? /\r?\n/ : "\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** Each line with its ending. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** The 1-based number of the line that holds `index`. */
export function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < index; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
