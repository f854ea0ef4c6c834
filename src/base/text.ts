import { readFileSync, statSync } from "node:fs";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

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

/** The text of a regular file, or undefined if it is missing, of another kind, unreadable or larger than `maxBytes`. */
export function readSmallText(path: string, maxBytes = 2 ** 21): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= maxBytes ? decode(readFileSync(path)) : undefined;
  } catch {
    return undefined;
  }
}

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The 1-based number of the line that holds `index`. */
export function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < index; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
