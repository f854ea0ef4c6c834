import { accessSync, constants, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { askUser, systemCode, TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt, upwards } from "../base/paths.js";
import { paragraphs, size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import { masksByPath } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { sidesOf } from "./changes.js";
import type { Edit, Note, PlannedChange, TextEdit } from "./edits.js";
import { encode, isUtf16 } from "./encodings.js";
import { type Content, contentAt, isSame, withExecutable } from "./file-change.js";
import type { Hunk } from "./hunks.js";
import { type Stamp, stampOf } from "./journal.js";
import { operate, sameLines } from "./operations.js";
import type { Reads } from "./reads.js";
import { refuseUnmasking } from "./splice.js";
import { afterEdit, checkedAgainst } from "./staleness.js";
import { MAX_EDITED_BYTES, TextFile } from "./text-file.js";

export { MAX_EDITED_BYTES } from "./text-file.js";

const MAX_MOVED_BYTES = 100 * 2 ** 20;
const MAX_BATCH_BYTES = 256 * 2 ** 20;
const MOST_ERRORS = 5;
const WHOLE_FILE_OPS = ["delete", "overwrite"];

/** Works out what a batch does to each file, in memory. If any step cannot be done, it throws for all such steps. */
export function planEdits(project: Project, edits: readonly Edit[], reads?: Reads): PlannedChange[] {
  const planner = new Planner(project, reads);
  const errors: TrestleError[] = [];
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
      const labelled = new TrestleError(error.code, `${edit.label}: ${error.reason}`, error.next);
      if (errors.push(labelled) === MOST_ERRORS || error.code === "over_limit") break;
    }
    for (const path of paths) failed.add(path);
  }
  const last = errors.pop();
  if (!last) return planner.changes();
  const head = "Nothing was written. Fix this, and send the whole batch again.";
  const cause = paragraphs(head, ...errors.map(({ message }) => message), last.reason);
  throw new TrestleError((errors[0] ?? last).code, cause, last.next);
}

export function pathsOf(edit: Edit): string[] {
  return edit.op === "rename" ? [edit.path, edit.to] : [edit.path];
}

class Planner {
  private readonly files = new Map<string, PlannedChange>();
  private bytesInMemory = 0;

  constructor(
    private readonly project: Project,
    private readonly reads?: Reads,
  ) {}

  add(asked: Edit): void {
    const { files } = this.project;
    // "a.ts:42" may mean that line alone.
    if (
      WHOLE_FILE_OPS.includes(asked.op) &&
      files.resolveTyped(asked.path, { keepLink: asked.op === "delete" }).line !== undefined
    ) {
      const cause = `${asked.path} names a line, and op "${asked.op}" takes a whole file.`;
      throw new TrestleError("invalid_arguments", cause, 'Leave the line out, or use op "replace_range".');
    }
    const file = this.open(asked.path, asked.op === "delete" || asked.op === "rename");
    file.encoding = asked.encoding ?? file.encoding;
    if (asked.hash !== undefined) this.checkHash(asked.path, asked.hash, file.encoding);
    if (asked.op === "create" || (!file.after && startsFromNothing(asked))) {
      // Deleting a file and adding it again is how a Codex patch rewrites it, so the mode stays.
      const mode = asked.op === "create" && asked.executable ? 0o755 : file.before?.mode;
      this.fill(file, { bytes: this.emptyFile(file), mode });
    }
    const content = file.after;
    if (!content) {
      if (!file.before) throw files.missing(file.path);
      const cause = `${asked.path} was deleted or renamed earlier in the batch.`;
      throw new TrestleError("not_found", cause, "Check the path, or create the file.");
    }
    const edit = file.current ? checkedAgainst(file.current, asked, this.textOf(file, content).text) : asked;
    if (edit.op === "mode") file.after = { ...content, mode: withExecutable(content.mode, edit.executable) };
    else if (edit.op === "delete" || edit.op === "rename") this.remove(file, content, edit);
    else this.change(file, content, edit.op === "create" ? { ...edit, op: "overwrite" } : edit);
  }

  changes(): PlannedChange[] {
    // Whether a guess at a secret changed anything would tell whether it was right.
    const changes = [...this.files.values()].filter(
      ({ before, after, replacesSecret }) => !isSame(before, after) || (after && replacesSecret),
    );
    const rewritten = new Map<Stamp, PlannedChange>();
    for (const change of changes) {
      const { path, stamp, before, after, source } = change;
      this.checkRoom(change);
      // Shown as a rename, it would hide what becomes of the other file at one of its two names.
      if (before || source?.after || !source?.before) change.source = undefined;
      // The reply shows both sides, so one that cannot be masked must fail before anything is written.
      for (const side of Object.values(sidesOf(this.project, change))) {
        if (side && side.encoding !== "utf-8" && !side.isBinary && side.bytes.length <= MAX_EDITED_BYTES) side.mask();
      }
      if (!before || !after || change.isAnotherFile) continue;
      const duplicate = rewritten.get(stamp);
      if (duplicate) {
        const cause = `${duplicate.path.relative} and ${path.relative} are hard links to one file.`;
        throw new TrestleError("invalid_arguments", cause, "Edit it under one name.");
      }
      rewritten.set(stamp, change);
    }
    return changes;
  }

  private remove(file: PlannedChange, content: Content, edit: Edit & { op: "delete" | "rename" }): void {
    if (edit.op === "delete" && edit.hunks && !content.link) this.checkEmptied(file, content, edit.hunks);
    const { current, encoding } = file;
    const source = file.isAnotherFile ? file.source : file;
    const old = this.textOf(file, content);
    const secrets = !content.link && masksByPath(old.name) ? old.secrets : [];
    Object.assign(file, {
      after: undefined,
      source: undefined,
      current: undefined,
      replacesSecret: secrets.length > 0,
    });
    if (edit.op === "delete") return;
    const target = this.open(edit.to, true);
    this.fill(target, content, source);
    Object.assign(target, { current, encoding });
    const moved = new TextFile(this.project, target.path.relative, content.bytes, old.encoding);
    refuseUnmasking(
      old,
      moved,
      secrets.map((span) => ({ from: span, to: span })),
    );
  }

  private change(file: PlannedChange, content: Content, edit: Edit & TextEdit): void {
    const old = this.editable(file, content);
    const { file: next, replaced } = operate(old, edit);
    checkSize(file.path, next.bytes.length, MAX_EDITED_BYTES);
    this.reserve(next.bytes.length - content.bytes.length);
    file.after = { bytes: next.bytes, mode: content.mode };
    file.text = next;
    file.current &&= afterEdit(file.current, old.text, next.text);
    file.replacesSecret ||= next.lostSecret;

    const note = (each: Note) => Object.assign(file, { remarks: [...(file.remarks ?? []), each] });
    if (replaced) note({ kind: "replaced_all", count: replaced });
    const read = (file.source ?? file).before;
    if (edit.op !== "replace_range" || !read || read === content) return;
    if (!sameLines(this.textOf(file, read), old, edit.start_line, edit.end_line)) {
      note({ kind: "moved_range", label: edit.label, first: edit.start_line, last: edit.end_line });
    }
  }

  private textOf({ path, encoding, text }: PlannedChange, { bytes }: Content): TextFile {
    return text?.bytes === bytes && text.given === encoding
      ? text
      : new TextFile(this.project, path.relative, bytes, encoding);
  }

  /** Nothing, or the byte-order mark that a new file is to start with. */
  private emptyFile(file: PlannedChange): Buffer {
    const empty = this.textOf(file, { bytes: Buffer.alloc(0) });
    const hasMark = file.encoding ? isUtf16(empty.encoding) || /-bom$/i.test(file.encoding) : empty.declared.bom;
    return (hasMark && encode("\uFEFF", empty.encoding)) || empty.bytes;
  }

  private editable(file: PlannedChange, content: Content): TextFile {
    const text = this.textOf(file, content);
    if (content.link || text.isBinary)
      throw new TrestleError("unsupported_file", `${text.name} is not text.`, "It can only be renamed or deleted.");
    checkSize(file.path, content.bytes.length, MAX_EDITED_BYTES);
    // Moving a new file into place would get past a read-only mode.
    const { before, path } = file.source ?? file;
    if (before && !before.link && (file.source || !file.isAnotherFile)) checkWritable(path);
    return text;
  }

  /** A read follows links, so its hash is of the file at a link's end. */
  private checkHash(path: string, hash: string, encoding?: string): void {
    const file = this.open(path, false);
    const { before, path: readAs } = file.source ?? file;
    if (before && new TextFile(this.project, readAs.relative, before.bytes, encoding).hash === hash.trim()) {
      return;
    }
    const cause = before ? `${path} has changed since it had that hash.` : `${path} does not exist, so it has no hash.`;
    throw new TrestleError("stale_edit", cause, "Read it again, and use the hash that the read gives.");
  }

  private checkEmptied(file: PlannedChange, content: Content, hunks: Hunk[]): void {
    if (operate(this.editable(file, content), { op: "patch", hunks }).file.text === "") return;
    const cause = `The patch deletes ${file.path.relative}, which has more than the patch removes.`;
    throw new TrestleError("stale_edit", cause, 'Read it again, or use op "delete".');
  }

  private fill(file: PlannedChange, content: Content, source?: PlannedChange): void {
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
  private checkRoom({ path, after }: PlannedChange): void {
    const isFile = (folder: string) => {
      const planned = this.files.get(folder);
      return planned ? planned.after : stampOf(folder) !== null;
    };
    const blocked = after && upwards(dirname(path.absolute)).some(isFile);
    if (blocked) {
      throw new TrestleError("already_exists", `A folder above ${path.relative} is a file.`, "Use another path.");
    }
  }

  private open(input: string, keepLink: boolean): PlannedChange {
    const path = this.project.files.resolveTyped(input, { keepLink });
    const known = this.files.get(path.absolute);
    if (known) return known;
    const stamp = stampOf(path.absolute);
    const before = load(path, input);
    this.reserve(before?.bytes.length ?? 0);
    const current =
      before && !before.link ? this.reads?.current(this.project, path.relative, digest(before.bytes)) : undefined;
    const file = { path, stamp, before, after: before, current };
    this.files.set(path.absolute, file);
    return file;
  }

  private reserve(bytes: number): void {
    this.bytesInMemory += bytes;
    if (this.bytesInMemory <= MAX_BATCH_BYTES) return;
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
  checkSize(path, stats.size, MAX_MOVED_BYTES);
  return contentAt(path.absolute);
}

function checkWritable(path: ProjectPath): void {
  try {
    accessSync(path.absolute, constants.W_OK);
  } catch (error) {
    if (systemCode(error) !== "EACCES") throw error;
    throw new TrestleError("system_error", `${path.relative} is read-only.`, askUser("make it writable."));
  }
}

function checkSize(path: ProjectPath, bytes: number, limit: number): void {
  if (bytes <= limit) return;
  const cause = `${path.relative} comes to ${size(bytes)}, over the limit of ${size(limit)} for this kind of edit.`;
  throw new TrestleError("over_limit", cause, "Change it with a command.");
}
