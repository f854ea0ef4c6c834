// Conflict markers in a worktree's files. Their labels name the worktree, so no text of the project's is taken for one.

import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { encodingOf, isBinary, lineAt } from "../base/text.js";
import type { Shadow } from "../history/shadow.js";
import { permissionsOf, type Version, versionOf } from "../history/version.js";
import type { WorktreeConflict } from "../history/worktrees.js";
import type { Project } from "../policy/project.js";
import { contentAt } from "./file-change.js";

const MAX_MARKED_BYTES = 8 * 2 ** 20;

export type Side = "project" | "worktree";

const label = (side: string, copy: Project) => `${side} (${basename(copy.root)})`;
const labelPattern = (copy: Project) => `\\w+ \\(${basename(copy.root)}\\)`;

/** Matches each whole conflict, from its first marker to the end of its last. */
export function hunkPattern(copy: Project): RegExp {
  return new RegExp(`^<{7} ${labelPattern(copy)}[^]*?^>{7} ${labelPattern(copy)}\\r?\\n?`, "gm");
}

export function hasMarker(copy: Project, bytes?: Buffer): boolean {
  return new RegExp(`[<|>]{7} ${labelPattern(copy)}`).test(bytes?.toString("latin1") ?? "");
}

/** The one marker with no label. It also underlines a heading in Markdown. */
export function countSeparators(bytes?: Buffer): number {
  return bytes?.toString("latin1").match(/^={7}\r?$/gm)?.length ?? 0;
}

export function markedFiles(copy: Project, conflicts: readonly WorktreeConflict[]): string[] {
  return conflicts.map(({ path }) => path).filter((path) => hasMarker(copy, bytesIn(copy, path)));
}

/** The conflicts of a file in the worktree, masked, each with its first line. */
export function hunksIn(copy: Project, path: string): { line: number; text: string }[] {
  const { text } = copy.masker.maskFile(path, bytesIn(copy, path)?.toString() ?? "");
  return [...text.matchAll(hunkPattern(copy))].map((match) => ({
    line: lineAt(text, match.index),
    text: match[0].replaceAll("\r\n", "\n").trimEnd(),
  }));
}

/** It follows no link, since Codex may have put one in the place of a folder. */
export function bytesIn({ root, files }: Project, path: string): Buffer | undefined {
  return files.resolve(path, { keepLink: true }).relative === path ? contentAt(join(root, path))?.bytes : undefined;
}

/**
 * Merges both sides into one file, with markers around each conflict, or with the lines of the side to `keep`.
 * Undefined if they are not text that markers can be put in.
 */
export function mergeWithMarkers(shadow: Shadow, copy: Project, conflict: WorktreeConflict, keep?: Side) {
  const { base, project, work } = conflict;
  const mode = permissionsOf(work ?? project ?? "");
  return shadow.withScratch(async (scratch) => {
    const empty = versionOf(await shadow.writeBlob(Buffer.alloc(0)), 0o644);
    const versions = [project, base, work].map((version): Version => version ?? empty);
    if (versions.some((version) => permissionsOf(version) === undefined)) return undefined;
    const files = await shadow.extract(versions, scratch);
    if (files.some((file) => statSync(file).size > MAX_MARKED_BYTES)) return undefined;
    const sides = files.map((file) => readFileSync(file));
    if (sides.some((bytes) => isBinary(bytes) || encodingOf(bytes) !== "utf-8")) return undefined;

    const labels = ["project", "base", "worktree"].map((side) => label(side, copy));
    const favor = keep ? [keep === "project" ? "--ours" : "--theirs"] : [];
    // Its exit code counts the conflicts.
    const alsoFine = Array.from({ length: 127 }, (_, index) => index + 1);
    const flags = ["--quiet", "--diff3", ...favor, ...labels.flatMap((each) => ["-L", each])];
    await shadow.query(["merge-file", ...flags, ...files], { alsoFine });
    const merged = readFileSync(files[0] ?? "");
    // An empty file merges with anything, though it conflicts with a deletion or with another new file.
    if (!keep && !hasMarker(copy, merged)) return undefined;
    return { version: versionOf(await shadow.writeBlob(merged), mode), separators: countSeparators(sides[2]) };
  });
}
