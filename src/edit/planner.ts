import { accessSync, constants, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { TrestleError } from "../base/errors.js";
import { digest, shortHash } from "../base/ids.js";
import { entryAt, upwards } from "../base/paths.js";
import { decode, isBinary } from "../base/text.js";
import { size } from "../base/wording.js";
import { MAX_SAVED_BYTES } from "../git/snapshot.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { Document } from "./document.js";
import type { Edit } from "./edits.js";
import { applyHunks } from "./hunks.js";
import { type Stamp, stampOf } from "./journal.js";
import type { Target } from "./mismatch.js";
import { append, insertLines, overwrite, replaceRange, replaceText } from "./operations.js";

export const MAX_EDITED_BYTES = 16 * 2 ** 20;
const MAX_BATCH_BYTES = 256 * 2 ** 20;

export interface Content {
  /** For a link, its target. */
  bytes: Buffer;
  mode?: number;
  link?: boolean;
}

export interface FileChange {
  path: ProjectPath;
  stamp: Stamp;
  before?: Content;
  after?: Content;
  /** The change of the file that `after` was renamed from. */
  source?: FileChange;
}

/** Works out what a batch does to each file, in memory. It throws if any step cannot be done. */
export function planEdits(project: Project, edits: readonly Edit[]): FileChange[] {
  const planner = new Planner(project);
  for (const [index, edit] of edits.entries()) {
    try {
      planner.add(edit);
    } catch (error) {
      if (error instanceof TrestleError && edits.length > 1) {
        error.message = `Step ${index + 1} of ${edits.length} failed, so nothing was written. ${error.message}`;
      }
      throw error;
    }
  }
  return planner.changes();
}

/** Equal for two plans exactly if they do the same to the same files. */
export function planDigest(changes: readonly FileChange[]): string {
  const of = (content?: Content) => content && [digest(content.bytes), content.mode];
  return digest(JSON.stringify(changes.map(({ path, before, after }) => [path.relative, of(before), of(after)])));
}

export function isSame(a?: Content, b?: Content): boolean {
  return a && b ? a.bytes.equals(b.bytes) && a.mode === b.mode && a.link === b.link : a === b;
}

export function refuseNewMasks(name: string, before?: Buffer, after?: Buffer): void {
  const masks = (bytes?: Buffer) => (bytes ? decode(bytes).split(MASK).length : 1);
  if (masks(after) <= masks(before)) return;
  const cause = `The new text of ${name} holds ${MASK}, which would take the place of the secret it hides.`;
  throw new TrestleError("masked_text", cause, "Edit only the text around it.");
}

class Planner {
  private readonly files = new Map<string, FileChange>();
  private bytesHeld = 0;

  constructor(private readonly project: Project) {}

  add(edit: Edit): void {
    const file = this.open(edit.path, edit.op === "delete" || edit.op === "rename");
    if (edit.hash !== undefined && edit.hash.trim() !== (file.before && shortHash(digest(file.before.bytes)))) {
      const cause = `${edit.path} has changed since its hash was read.`;
      throw new TrestleError("stale_edit", cause, "Read it again, and use the new hash.");
    }
    if (edit.op === "create") {
      this.fill(file, { bytes: Buffer.from(edit.content), mode: edit.executable ? 0o755 : undefined });
      return;
    }
    const content = file.after;
    if (!content) {
      throw new TrestleError("not_found", `${edit.path} does not exist.`, "Check the path, or create the file.");
    }
    if (edit.op === "delete" || edit.op === "rename") {
      const source = file.source ?? file;
      Object.assign(file, { after: undefined, source: undefined });
      if (edit.op === "rename") this.fill(this.open(edit.to, true), content, source);
      return;
    }
    const document = editable(file, content);
    const units = transform({ name: file.path.relative, document, masker: this.project.masker }, edit);
    const executable = edit.op === "patch" ? edit.executable : undefined;
    file.after = { bytes: document.with(units).bytes, mode: withExecutable(content.mode, executable) };
    checkSize(file.path, file.after.bytes.length, MAX_EDITED_BYTES);
  }

  changes(): FileChange[] {
    const changes = [...this.files.values()].filter(({ before, after }) => !isSame(before, after));
    for (const change of changes) {
      this.checkRoom(change);
      refuseNewMasks(change.path.relative, (change.source ?? change).before?.bytes, change.after?.bytes);
    }
    return changes;
  }

  private fill(file: FileChange, content: Content, source?: FileChange): void {
    if (file.after) {
      const next = 'Change it with edit_file, or replace it with op "overwrite" of edit_pack.';
      throw new TrestleError("already_exists", `${file.path.relative} already exists.`, next);
    }
    Object.assign(file, { after: content, source: source === file ? undefined : source });
  }

  /** Refuses a new file below something that is, or will be, a file. */
  private checkRoom({ path, after }: FileChange): void {
    const isFile = (folder: string) => {
      const planned = this.files.get(folder);
      return planned ? planned.after : stampOf(folder) !== null;
    };
    const blocked = after && upwards(dirname(path.absolute)).some(isFile);
    if (blocked) {
      throw new TrestleError("already_exists", `A folder above ${path.relative} is a file.`, "Use another path.");
    }
  }

  private open(input: string, keepLink: boolean): FileChange {
    const path = this.project.files.resolve(input, { keepLink });
    const known = this.files.get(path.absolute);
    if (known) return known;
    const stamp = stampOf(path.absolute);
    const before = load(path, input);
    this.bytesHeld += before?.bytes.length ?? 0;
    if (this.bytesHeld > MAX_BATCH_BYTES) {
      throw new TrestleError("over_limit", `The batch's files pass ${size(MAX_BATCH_BYTES)}.`, "Split the batch.");
    }
    const file = { path, stamp, before, after: before };
    this.files.set(path.absolute, file);
    return file;
  }
}

function load(path: ProjectPath, input: string): Content | undefined {
  const stats = entryAt(path.absolute);
  // An empty folder may be a sandbox's placeholder, and gives way to a file.
  const isVacant = !stats || (stats.isDirectory() && readdirSync(path.absolute).length === 0);
  if (isVacant && path.relative !== "." && !input.endsWith("/")) return undefined;
  if (stats?.isSymbolicLink()) return { bytes: readlinkSync(path.absolute, "buffer"), link: true };
  if (!stats?.isFile()) {
    const kind = !stats || stats.isDirectory() ? "a folder" : "a pipe or a device";
    throw new TrestleError("unsupported_file", `${input} is ${kind}; edits work on files.`, "Name each file.");
  }
  checkSize(path, stats.size, MAX_SAVED_BYTES);
  return { bytes: readFileSync(path.absolute), mode: stats.mode & 0o7777 };
}

function editable({ path, before }: FileChange, content: Content): Document {
  if (content.link || isBinary(content.bytes)) {
    throw new TrestleError("unsupported_file", `${path.relative} is not text.`, "It can only be renamed or deleted.");
  }
  checkSize(path, content.bytes.length, MAX_EDITED_BYTES);
  // Moving a new file into place would get past a read-only mode.
  if (before && !before.link) accessSync(path.absolute, constants.W_OK);
  return Document.of(content.bytes);
}

function checkSize(path: ProjectPath, bytes: number, limit: number): void {
  if (bytes <= limit) return;
  const cause = `${path.relative} comes to ${size(bytes)}, over the limit of ${size(limit)} for this kind of edit.`;
  throw new TrestleError("over_limit", cause, "Change it with a command.");
}

export function withExecutable(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (executable === undefined) return mode;
  const base = mode ?? 0o644;
  return executable ? base | ((base & 0o444) >> 2) : base & ~0o111;
}

function transform(target: Target, edit: Exclude<Edit, { op: "create" | "rename" | "delete" }>): string {
  switch (edit.op) {
    case "replace_text":
      return replaceText(target, edit.search, edit.replace, edit.replace_all ?? false);
    case "replace_range":
      return replaceRange(target, edit.start_line, edit.end_line, edit.content);
    case "insert_before":
      return insertLines(target, edit.search, edit.content, "before");
    case "insert_after":
      return insertLines(target, edit.search, edit.content, "after");
    case "append":
      return append(target.document, edit.content);
    case "overwrite":
      return overwrite(target.document, edit.content);
    case "patch":
      return applyHunks(target, edit.hunks);
  }
}
