import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { byName, entryAt } from "../base/paths.js";
import type { Project } from "../policy/project.js";

/** What one folder directly contains, by name. */
interface Folder {
  path: string;
  depth: number;
  files: string[];
  folders: Map<string, Folder>;
  /** Files at any depth below. */
  fileCount: number;
}

export interface TreeEntry {
  folder: string;
  /** A subfolder reads `name/ (12)`, with the number of files below it. */
  label: string;
  hasFiles?: boolean;
}

/** The entries of the folders down to `depth`, shallowest first. `paths` lie under `top`. */
export function treeEntries(
  project: Project,
  top: string,
  paths: readonly string[],
  depth: number,
  withHidden = false,
): TreeEntry[] {
  const folderAt = (path: string, level: number): Folder => ({
    path,
    depth: level,
    files: [],
    folders: new Map(),
    fileCount: 0,
  });
  const root = folderAt(top, 1);
  for (const path of paths) {
    const names = (top === "." ? path : path.slice(top.length + 1)).split("/");
    const name = names.pop() ?? "";
    let folder = root;
    for (const part of names.slice(0, depth)) {
      const inner = folder.folders.get(part) ?? folderAt(posix.join(folder.path, part), folder.depth + 1);
      folder.folders.set(part, inner);
      inner.fileCount++;
      folder = inner;
    }
    if (names.length < depth) folder.files.push(name);
  }

  const open = [root];
  for (const folder of open) if (folder.depth < depth) for (const inner of folder.folders.values()) open.push(inner);
  return open.flatMap((folder) => [
    ...[...folder.folders].map(([name, { fileCount }]) => ({
      folder: folder.path,
      label: `${printable(name)}/ (${fileCount})`,
      hasFiles: true,
    })),
    ...[...unlisted(project, folder, withHidden), ...folder.files.map(printable)].map((label) => ({
      folder: folder.path,
      label,
    })),
  ]);
}

/** Ripgrep lists neither links nor folders that are empty or ignored. */
function unlisted(project: Project, { path, folders }: Folder, withHidden: boolean): string[] {
  const absolute = join(project.root, path);
  // A folder whose name is not UTF-8 cannot be opened by the name that ripgrep printed.
  if (!entryAt(absolute)) return [];
  return readdirSync(absolute, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() || (entry.isDirectory() && !folders.has(entry.name)))
    .filter(({ name }) => withHidden || !name.startsWith("."))
    .filter((entry) => !project.files.isPrivate(posix.join(path, entry.name, entry.isDirectory() ? "/" : "")))
    .map((entry) => printable(entry.name) + (entry.isDirectory() ? "/ (ignored or empty)" : " (link)"))
    .sort(byName);
}

export function fileEntries(paths: readonly string[]): TreeEntry[] {
  return paths
    .map((path) => ({ folder: posix.dirname(path), label: printable(posix.basename(path)) }))
    .sort((a, b) => byName(a.folder, b.folder));
}

/** Joined, these give one line to a folder, which takes a third of the text of one line to a path. */
export function treePieces(entries: readonly TreeEntry[]): string[] {
  return entries.map(
    ({ folder, label }, index) =>
      (folder === entries[index - 1]?.folder ? ", " : `${index > 0 ? "\n" : ""}${printable(folder)}/: `) + label,
  );
}

/** A name as it is, or quoted if it could pass for two. */
export function printable(name: string): string {
  return /, |[\r\n]/.test(name) ? JSON.stringify(name) : name;
}

export function isHidden(path: string, top: string): boolean {
  return /(?:^|\/)\./.test(top === "." ? path : path.slice(top.length + 1));
}
