import { readdirSync, readlinkSync } from "node:fs";
import { join, posix } from "node:path";
import { byName } from "../base/paths.js";
import type { Project } from "../policy/project.js";

/** What one folder directly holds, by name. */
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
  /** A subfolder that is not opened reads `name/ (12)`. */
  label: string;
}

/** The entries of the folders down to `depth`, shallowest first. `paths` lie under `top`. */
export function treeEntries(project: Project, top: string, paths: readonly string[], depth: number): TreeEntry[] {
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
  return open.flatMap((folder) => {
    const closed =
      folder.depth < depth ? [] : [...folder.folders].map(([name, { fileCount }]) => `${name}/ (${fileCount})`);
    return [...closed, ...unlisted(project, folder), ...folder.files].map((label) => ({ folder: folder.path, label }));
  });
}

/** Ripgrep lists neither links nor folders that are empty or ignored. Hidden ones stay out. */
function unlisted(project: Project, { path, folders }: Folder): string[] {
  const absolute = join(project.root, path);
  return readdirSync(absolute, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() || (entry.isDirectory() && !folders.has(entry.name)))
    .filter(({ name }) => !name.startsWith(".") && !project.files.isPrivate(posix.join(path, name)))
    .map((entry) =>
      entry.isDirectory()
        ? `${entry.name}/ (unlisted)`
        : `${entry.name} -> ${readlinkSync(join(absolute, entry.name))}`,
    )
    .sort(byName);
}

export function fileEntries(paths: readonly string[]): TreeEntry[] {
  return paths
    .map((path) => ({ folder: posix.dirname(path), label: posix.basename(path) }))
    .sort((a, b) => byName(a.folder, b.folder));
}

/** One line to a folder, which takes a third of the text of one line to a path. */
export function treeText(entries: readonly TreeEntry[]): string {
  const opens = (index: number) => entries[index]?.folder !== entries[index - 1]?.folder;
  return entries
    .map(
      ({ folder, label }, index) =>
        (opens(index) ? `\n${folder}/: ` : ", ") + (/[,\n]/.test(label) ? JSON.stringify(label) : label),
    )
    .join("")
    .slice(1);
}

export function isHidden(path: string, top: string): boolean {
  return /(?:^|\/)\./.test(top === "." ? path : path.slice(top.length + 1));
}
