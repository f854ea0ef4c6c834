import { readFileSync, statSync, writeFileSync } from "node:fs";
import { encodingOf, isBinary } from "../base/text.js";
import { count, lines, listSome } from "../base/wording.js";
import { shownPath } from "../git/git.js";
import type { Shadow } from "../history/shadow.js";
import { idOf, permissionsOf, type Version, versionOf } from "../history/version.js";

/** No real line starts with this many of a conflict marker's characters. */
const MARKER_LENGTH = 61;
const MAX_MERGED_BYTES = 64 * 2 ** 20;

export interface Conflict {
  path: string;
  /** The lines of the present file that both sides changed, or why its lines cannot be merged. */
  cause: [first: number, last: number][] | "exists" | "missing" | "binary" | "in the way";
}

type Merged = { version?: Version } | Pick<Conflict, "cause">;

/** Makes the change from `base` to `theirs` in `ours`, the file as it is now. The result is saved in the shadow. */
export async function mergeVersions(shadow: Shadow, base?: Version, ours?: Version, theirs?: Version): Promise<Merged> {
  const [baseId, ourId, theirId] = [base, ours, theirs].map((each) => each && idOf(each));
  if (!ours) return !base || !theirs ? { version: base ? undefined : theirs } : { cause: "missing" };
  if (!theirs) return ourId === baseId ? {} : { cause: "exists" };
  if (!base) return ourId === theirId ? { version: ours } : { cause: "exists" };
  if (ours === base || ours === theirs) return { version: theirs };

  const [baseMode, ourMode, theirMode] = [base, ours, theirs].map(permissionsOf);
  if (baseMode === undefined || ourMode === undefined || theirMode === undefined) return { cause: "binary" };
  // Each permission that they changed is theirs, and the others stay.
  const changedBits = baseMode ^ theirMode;
  const mode = (ourMode & ~changedBits) | (theirMode & changedBits);
  if (ourId === baseId || ourId === theirId) return { version: versionOf(idOf(theirs), mode) };
  if (theirId === baseId) return { version: versionOf(idOf(ours), mode) };
  const merged = await mergeLines(shadow, [ours, base, theirs]);
  return Buffer.isBuffer(merged) ? { version: versionOf(await shadow.writeBlob(merged), mode) } : { cause: merged };
}

function mergeLines(shadow: Shadow, versions: Version[]): Promise<Buffer | Conflict["cause"]> {
  return shadow.withScratch(async (scratch) => {
    const files = await shadow.extract(versions, scratch);
    if (files.some((file) => statSync(file).size > MAX_MERGED_BYTES)) return "binary";
    const sides = files.map((file) => readFileSync(file));
    if (sides.some(isBinary) || new Set(sides.map(encodingOf)).size > 1) return "binary";
    // Git takes a file with a NUL for binary, and UTF-16 is full of them.
    const texts = sides.map((bytes) => bytes.toString("latin1").replaceAll("\x01", "\x01a").replaceAll("\0", "\x01b"));
    for (const [index, file] of files.entries()) writeFileSync(file, texts[index] ?? "", "latin1");
    // Its exit code counts the conflicts.
    const alsoFine = Array.from({ length: 127 }, (_, index) => index + 1);
    await shadow.query(["merge-file", "--quiet", `--marker-size=${MARKER_LENGTH}`, ...files], { alsoFine });
    const merged = readFileSync(files[0] ?? "", "latin1");
    if (merged.includes("<".repeat(MARKER_LENGTH))) return conflictingLines(texts[0] ?? "", merged);
    return Buffer.from(merged.replaceAll("\x01b", "\0").replaceAll("\x01a", "\x01"), "latin1");
  });
}

/** Git's markers stand in the merged text, where other changes have shifted the lines. This finds them in ours. */
async function conflictingLines(ours: string, merged: string): Promise<[number, number][]> {
  const { diffArrays } = await import("diff");
  const withoutTheirs = merged.replace(new RegExp(`^(={${MARKER_LENGTH}})[^]*?^>{${MARKER_LENGTH}}.*`, "gm"), "$1");
  const ranges: [number, number][] = [];
  let [line, first] = [1, 1];
  for (const part of diffArrays(ours.split("\n"), withoutTheirs.split("\n"), { timeout: 2000 }) ?? []) {
    if (!part.added) line += part.value.length;
    for (const text of part.added ? part.value : []) {
      if (text.startsWith("<".repeat(MARKER_LENGTH))) first = line;
      if (text.startsWith("=".repeat(MARKER_LENGTH))) ranges.push([first, Math.max(first, line - 1)]);
    }
  }
  return ranges;
}

const CAUSES = {
  exists: "it has changed since",
  missing: "it has since been deleted or moved",
  binary: "it has changed since, and is not text",
  "in the way": "a file stands where a folder must, or the reverse",
};

export function describeConflicts(conflicts: readonly Conflict[]): string {
  const rows = conflicts.slice(0, 20).map(({ path, cause }) => {
    if (typeof cause === "string") return `${shownPath(path)}: ${CAUSES[cause]}`;
    const ranges = cause.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
    const isOne = ranges.length === 1 && !ranges[0]?.includes("-");
    return `${shownPath(path)}: ${isOne ? "line" : "lines"} ${listSome(ranges, 10) || "throughout"}`;
  });
  return lines(...rows, conflicts.length > rows.length && `And ${count(conflicts.length - rows.length, "more file")}.`);
}
