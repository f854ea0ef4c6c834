// What a path may mean as people paste it. Nothing here looks at the disk.

import { fileURLToPath } from "node:url";

/** As compilers, stack traces and code hosts write a place: `:42`, `:42:7`, `:42-50`, `(42,7)`, `#L42`, `#L42-L50`. */
const POSITION = /(?::(\d+)(?:-(\d+)|:\d+)?:?|\((\d+),\d+\)|#L(\d+)(?:C\d+)?(?:-L?(\d+)(?:C\d+)?)?)$/;
/** A line of a Python traceback. */
const TRACEBACK = /^(?:File )?"(.+)", line (\d+)(?:, in \S+)?$/;
const QUOTED = /^(?:(["'`])(.+)\1|[“‘](.+)[”’])$/s;

export interface Spelling {
  path: string;
  line?: number;
  endLine?: number;
}

/** The path with no spaces or quotes around it, and with forward slashes. */
export function cleaned(input: string): string {
  return unwrapped(input).replaceAll("\\", "/") || input;
}

/** The ways to read `input`, the most literal first. */
export function spellingsOf(input: string): Spelling[] {
  const bare = unwrapped(input);
  // A terminal escapes the spaces of a file that is dropped on it.
  const paths = new Set([input, bare, cleaned(input), bare.replace(/\\([ ()&'[\]])/g, "$1")]);
  return [...paths].filter(Boolean).flatMap((path) => {
    const position = POSITION.exec(path);
    if (!position?.index) return { path };
    const [line, endLine] = position.slice(1).filter(Boolean).map(Number);
    return [{ path }, { path: path.slice(0, position.index), line, endLine }];
  });
}

/** Equal for names that look the same, such as those that differ in the narrow space of a macOS screenshot. */
export function appearance(name: string): string {
  return name
    .normalize("NFC")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[\u200B\u200E\u200F\u202A-\u202E\uFEFF]/g, "");
}

function unwrapped(input: string): string {
  const text = input.trim().replace(TRACEBACK, "$1:$2").replace(QUOTED, "$2$3").trim();
  try {
    return /^file:\/\//i.test(text) ? fileURLToPath(text) + new URL(text).hash : text;
  } catch {
    return text;
  }
}
