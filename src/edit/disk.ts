// What the planner learns from the disk, and the files that it refuses on sight.

import { accessSync, constants, readdirSync } from "node:fs";
import { askUser, systemCode, TrestleError } from "../base/errors.js";
import { attach, entryAt } from "../base/paths.js";
import { size } from "../base/wording.js";
import type { FilePolicy, ProjectPath } from "../policy/files.js";
import { type Content, contentAt } from "./file-change.js";

const MAX_MOVED_BYTES = 100 * 2 ** 20;
const MOST_FOLDER_ENTRIES = 2000;

export function load(path: ProjectPath, input: string): Content | undefined {
  const stats = entryAt(path.absolute);
  // An empty folder may be a sandbox's placeholder, and gives way to a file.
  const isVacant = !stats || (stats.isDirectory() && readdirSync(path.absolute).length === 0);
  if (isVacant && path.relative !== "." && !input.endsWith("/")) return undefined;
  if (!stats?.isFile() && !stats?.isSymbolicLink()) {
    const kind = !stats || stats.isDirectory() ? "a folder" : "a pipe or a device";
    throw new TrestleError(
      "unsupported_file",
      `${input} is ${kind}; edits work on files.`,
      'Name each file, or use a command. Only op "rename" takes a folder.',
    );
  }
  checkSize(path, stats.size, MAX_MOVED_BYTES);
  return contentAt(path.absolute);
}

export function checkWritable(path: ProjectPath): void {
  try {
    accessSync(path.absolute, constants.W_OK);
  } catch (error) {
    if (!["EACCES", "EPERM"].includes(systemCode(error) ?? "")) throw error;
    throw new TrestleError("system_error", `${path.relative} is read-only.`, askUser("make it writable."));
  }
}

export function checkSize(path: ProjectPath, bytes: number, limit: number): void {
  if (bytes <= limit) return;
  const cause = `${path.relative} comes to ${size(bytes)}, over the limit of ${size(limit)} for this kind of edit.`;
  throw new TrestleError("over_limit", cause, "Change it with a command.");
}

/** All that is in a folder, ignored files included. Links are not followed, and a private file refuses the whole. */
export function folderContents(policy: FilePolicy, folder: ProjectPath): { files: string[]; emptyFolders: string[] } {
  const files: string[] = [];
  const emptyFolders: string[] = [];
  const folders = entryAt(folder.absolute)?.isDirectory() ? [folder.relative] : [];
  for (const parent of folders) {
    const entries = readdirSync(attach(policy.root, parent), { withFileTypes: true });
    if (entries.length === 0) emptyFolders.push(parent);
    for (const entry of entries) {
      const path = `${parent}/${entry.name}`;
      if (policy.isPrivate(entry.isDirectory() ? `${path}/` : path)) {
        const cause = `${folder.relative} contains a private file or a repository, which no tool moves.`;
        throw new TrestleError("private_file", cause, askUser("move the folder.", "Move its other parts by name"));
      }
      if (!entryAt(attach(policy.root, path)))
        throw new TrestleError("unsupported_file", `The name of ${path} is not UTF-8.`, "Move the folder with mv.");
      (entry.isDirectory() ? folders : files).push(path);
    }
    if (files.length + folders.length > MOST_FOLDER_ENTRIES) {
      const cause = `${folder.relative} has more than ${MOST_FOLDER_ENTRIES} files and folders, counting ignored ones.`;
      throw new TrestleError("over_limit", cause, "Move it with mv.");
    }
  }
  return { files, emptyFolders };
}
