import { isUtf8 } from "node:buffer";
import { accessSync, constants, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { systemCode, TrestleError } from "../base/errors.js";
import { digest, shortHash } from "../base/ids.js";
import { entryAt, upwards } from "../base/paths.js";
import { encodingOf, isBinary } from "../base/text.js";
import { count, paragraphs, size } from "../base/wording.js";
import { MAX_SAVED_BYTES } from "../history/snapshot.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { Document } from "./document.js";
import type { Edit, TextEdit } from "./edits.js";
import { type Content, contentAt, type FileChange, isSame, withExecutable } from "./file-change.js";
import type { Hunk } from "./hunks.js";
import { type Stamp, stampOf } from "./journal.js";
import type { Target } from "./mismatch.js";
import { operate, sameLines } from "./operations.js";

export const MAX_EDITED_BYTES = 16 * 2 ** 20;
const MAX_BATCH_BYTES = 256 * 2 ** 20;
const MOST_FAULTS = 5;

/** Works out what a batch does to each file, in memory. If any step cannot be done, it throws for all such steps. */
export function planEdits(project: Project, edits: readonly Edit[]): FileChange[] {
  const planner = new Planner(project);
  const faults: TrestleError[] = [];
  const failed = new Set<string>();
  for (const edit of edits) {
    const paths = pathsOf(edit);
    try {
      // A step that builds on a failed one would only fail in a way that misleads.
      if (!paths.some((path) => failed.has(path))) {
        planner.add(edit);
        continue;
      }
    } catch (error) {
      if (!(error instanceof TrestleError) || edits.length === 1) throw error;
      error.message = `${edit.label}: ${error.message}`;
      if (faults.push(error) === MOST_FAULTS || error.code === "over_limit") break;
    }
    for (const path of paths) failed.add(path);
  }
  const [first] = faults;
  if (!first) return planner.changes();
  first.message = paragraphs(
    "Nothing was written. Mend this, and send the whole batch again.",
    ...faults.map(({ message }) => message),
  );
  throw first;
}

export function pathsOf(edit: Edit): string[] {
  return edit.op === "rename" ? [edit.path, edit.to] : [edit.path];
}

/** A read shows a mask for a secret, and U+FFFD for a byte that is not valid. Neither may be written in its place. */
export function refuseNewMasks(name: string, before?: Buffer, after?: Buffer): void {
  if (!after || after === before) return;
  const gains = (standIn: string) => {
    const [old = 0, next = 0] = [before ?? Buffer.alloc(0), after]
      .map(Document.of)
      .map((document) => document.units.split(document.encode(standIn)).length);
    return next > old;
  };
  const refusal = (what: string) =>
    new TrestleError("masked_text", `The new text of ${name} holds ${what}.`, "Edit only the text around it.");
  if (gains(MASK)) throw refusal(`${MASK}, which would take the place of the secret it hides`);
  if (before && encodingOf(before) === "utf-8" && !isUtf8(before) && gains("\uFFFD"))
    throw refusal("\uFFFD, which would take the place of a byte that is not valid UTF-8");
}

class Planner {
  private readonly files = new Map<string, FileChange>();
  private bytesHeld = 0;

  constructor(private readonly project: Project) {}

  add(edit: Edit): void {
    const file = this.open(edit.path, edit.op === "delete" || edit.op === "rename");
    if (edit.hash !== undefined) this.checkHash(edit.path, edit.hash);
    if (edit.op === "create") {
      const bytes = Buffer.from(edit.content);
      checkSize(file.path, bytes.length, MAX_EDITED_BYTES);
      // Deleting a file and adding it again is how a Codex patch rewrites it, so the mode stays.
      this.fill(file, { bytes, mode: edit.executable ? 0o755 : file.before?.mode });
      return;
    }
    const content = file.after ?? (startsFromNothing(edit) ? { bytes: Buffer.alloc(0) } : undefined);
    if (!content) {
      const cause = file.before ? "was deleted or renamed earlier in the batch" : "does not exist";
      throw new TrestleError("not_found", `${edit.path} ${cause}.`, "Check the path, or create the file.");
    }
    if (edit.op === "mode") file.after = { ...content, mode: withExecutable(content.mode, edit.executable) };
    else if (edit.op === "delete" || edit.op === "rename") {
      if (edit.op === "delete" && edit.hunks && !content.link) this.checkEmptied(file, content, edit.hunks);
      const source = file.isAnotherFile ? file.source : file;
      Object.assign(file, { after: undefined, source: undefined });
      if (edit.op === "rename") this.fill(this.open(edit.to, true), content, source);
    } else this.change(file, content, edit);
  }

  changes(): FileChange[] {
    const changes = [...this.files.values()].filter(({ before, after }) => !isSame(before, after));
    const rewritten = new Map<Stamp, FileChange>();
    for (const change of changes) {
      const { path, stamp, before, after, source } = change;
      this.checkRoom(change);
      refuseNewMasks(path.relative, (source ?? change).before?.bytes, after?.bytes);
      // Shown as a rename, it would hide what becomes of the other file at one of its two names.
      if (before || source?.after || !source?.before) change.source = undefined;
      if (!before || !after || change.isAnotherFile) continue;
      const twin = rewritten.get(stamp);
      if (twin) {
        const cause = `${twin.path.relative} and ${path.relative} are hard links to one file.`;
        throw new TrestleError("invalid_arguments", cause, "Edit it under one name.");
      }
      rewritten.set(stamp, change);
    }
    return changes;
  }

  private change(file: FileChange, content: Content, edit: Edit & TextEdit): void {
    const target = this.target(file, content);
    const { document, replaced } = operate(target, edit, MAX_EDITED_BYTES);
    const { bytes } = document;
    checkSize(file.path, bytes.length, MAX_EDITED_BYTES);
    this.hold(bytes.length - content.bytes.length);
    file.after = { bytes, mode: content.mode };

    const note = (text: string) => Object.assign(file, { notes: [...(file.notes ?? []), text] });
    if (replaced) note(`replace_all made ${count(replaced, "replacement")} in ${target.name}.`);
    const read = (file.source ?? file).before;
    if (edit.op !== "replace_range" || !read || read === content) return;
    if (!sameLines(Document.of(read.bytes), target.document, edit.start_line, edit.end_line)) {
      const range = `lines ${edit.start_line}-${edit.end_line} of ${target.name}`;
      note(`Warning: ${edit.label} replaced ${range} as earlier edits had left them, not as you read them.`);
    }
  }

  private target(file: FileChange, content: Content): Target {
    const name = file.path.relative;
    if (content.link || isBinary(content.bytes))
      throw new TrestleError("unsupported_file", `${name} is not text.`, "It can only be renamed or deleted.");
    checkSize(file.path, content.bytes.length, MAX_EDITED_BYTES);
    // Moving a new file into place would get past a read-only mode.
    const { before, path } = file.source ?? file;
    if (before && !before.link) checkWritable(path);
    return { name, document: Document.of(content.bytes), masker: this.project.masker };
  }

  /** A read follows links, so its hash is of the file at a link's end. */
  private checkHash(path: string, hash: string): void {
    const file = this.open(path, false);
    const read = (file.source ?? file).before;
    if (read && shortHash(digest(read.bytes)) === hash.trim()) return;
    const cause = read ? `${path} has changed since it had that hash.` : `${path} does not exist, so it has no hash.`;
    throw new TrestleError("stale_edit", cause, "Read it again, and use the hash that the read gives.");
  }

  private checkEmptied(file: FileChange, content: Content, hunks: Hunk[]): void {
    if (operate(this.target(file, content), { op: "patch", hunks }, 0).document.units === "") return;
    const cause = `The patch deletes ${file.path.relative}, which holds more than the patch removes.`;
    throw new TrestleError("stale_edit", cause, 'Read it again, or use op "delete".');
  }

  private fill(file: FileChange, content: Content, source?: FileChange): void {
    if (file.after) {
      const next = 'Change it with edit_file, replace it with op "overwrite" of edit_pack, or use another name.';
      throw new TrestleError("already_exists", `${file.path.relative} already exists.`, next);
    }
    Object.assign(file, {
      after: content,
      source: source === file ? undefined : source,
      isAnotherFile: source !== file,
    });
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
    this.hold(before?.bytes.length ?? 0);
    const file = { path, stamp, before, after: before };
    this.files.set(path.absolute, file);
    return file;
  }

  private hold(bytes: number): void {
    this.bytesHeld += bytes;
    if (this.bytesHeld <= MAX_BATCH_BYTES) return;
    throw new TrestleError("over_limit", `The batch's files pass ${size(MAX_BATCH_BYTES)}.`, "Split the batch.");
  }
}

/** Models write a new file's diff with its own name on both sides, and `@@ -0,0`. */
function startsFromNothing(edit: Edit): boolean {
  return (
    edit.op === "patch" &&
    edit.hunks.every(({ statedStart, lines }) => statedStart === 0 && lines.every(({ kind }) => kind === "+"))
  );
}

function load(path: ProjectPath, input: string): Content | undefined {
  const stats = entryAt(path.absolute);
  // An empty folder may be a sandbox's placeholder, and gives way to a file.
  const isVacant = !stats || (stats.isDirectory() && readdirSync(path.absolute).length === 0);
  if (isVacant && path.relative !== "." && !input.endsWith("/")) return undefined;
  if (!stats?.isFile() && !stats?.isSymbolicLink()) {
    const kind = !stats || stats.isDirectory() ? "a folder" : "a pipe or a device";
    throw new TrestleError(
      "unsupported_file",
      `${input} is ${kind}; edits work on files.`,
      "Name each file, or use a command.",
    );
  }
  checkSize(path, stats.size, MAX_SAVED_BYTES);
  return contentAt(path.absolute);
}

function checkWritable(path: ProjectPath): void {
  try {
    accessSync(path.absolute, constants.W_OK);
  } catch (error) {
    if (systemCode(error) !== "EACCES") throw error;
    throw new TrestleError("system_error", `${path.relative} is read-only.`, "Ask the user to make it writable.");
  }
}

function checkSize(path: ProjectPath, bytes: number, limit: number): void {
  if (bytes <= limit) return;
  const cause = `${path.relative} comes to ${size(bytes)}, over the limit of ${size(limit)} for this kind of edit.`;
  throw new TrestleError("over_limit", cause, "Change it with a command.");
}
