import { basename, dirname, join, posix } from "node:path";
import { TrestleError } from "../base/errors.js";
import { digest } from "../base/ids.js";
import { entryAt, isInside, upwards } from "../base/paths.js";
import { cleaned } from "../base/typed-paths.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import { fold, masksByPath } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { sidesOf } from "./changes.js";
import { checkSize, checkWritable, folderContents, load } from "./disk.js";
import type { Edit, Note, PlannedChange, TextEdit } from "./edits.js";
import { encode, isUtf16 } from "./encodings.js";
import { type Content, isSame, withExecutable } from "./file-change.js";
import type { Hunk } from "./hunks.js";
import { type Stamp, stampOf } from "./journal.js";
import { refuseBrokenNotebook } from "./notebook.js";
import { operate, sameLines } from "./operations.js";
import type { Reads } from "./reads.js";
import { refuseUnmasking } from "./splice.js";
import { afterEdit, checkedAgainst } from "./staleness.js";
import { MAX_EDITED_BYTES, TextFile } from "./text-file.js";

export { MAX_EDITED_BYTES } from "./text-file.js";

const MAX_BATCH_BYTES = 256 * 2 ** 20;
const WHOLE_FILE_OPS = ["delete", "overwrite"];

/** Applies the steps of a batch to files in memory. */
export class Planner {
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
    if (asked.op === "rename" && this.moveFolder(asked)) return;
    const file = this.open(asked.path, asked.op === "delete" || asked.op === "rename");
    if (asked.op === "save") {
      this.fill(file, { bytes: asked.bytes });
      return;
    }
    file.encoding = asked.encoding ?? file.encoding;
    if (asked.hash !== undefined) this.checkHash(asked, asked.hash, file.encoding);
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
    else if (edit.op === "rename") this.remove(file, content, () => this.openTarget(edit.to, file));
    else if (edit.op === "delete") {
      if (edit.hunks && !content.link) this.checkEmptied(file, content, edit.hunks);
      this.remove(file, content);
    } else this.change(file, content, edit.op === "create" ? { ...edit, op: "overwrite" } : edit);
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
      const sides = sidesOf(this.project, change);
      for (const side of Object.values(sides)) {
        if (side && side.encoding !== "utf-8" && !side.isBinary && side.bytes.length <= MAX_EDITED_BYTES) side.mask();
      }
      if (change.text && sides.next) refuseBrokenNotebook(sides.old, sides.next);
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

  /** Renames each file of a folder, as earlier steps have left it. False if the path is no folder with files. */
  private moveFolder(edit: Edit & { op: "rename" }): boolean {
    const { files } = this.project;
    const from = files.resolveTyped(edit.path, { keepLink: true });
    if (from.relative === "." || entryAt(from.absolute)?.isDirectory() === false) return false;
    const { present, emptyFolders } = this.filesIn(from);
    if (present.length === 0) return false;
    const to = files.resolveTyped(edit.to);
    if (isInside(to.absolute, from.absolute))
      throw new TrestleError("invalid_arguments", `${edit.path} cannot move into itself.`, "Move it in two steps.");
    if (to.relative === "." || this.filesIn(to).present.length > 0) {
      const next = "Give the folder's whole new path, which must be free. To merge two folders, rename each file.";
      throw new TrestleError("already_exists", `${to.relative} already exists.`, next);
    }
    const folderMove = { from: from.relative, to: to.relative };
    for (const [index, file] of present.entries()) {
      const path = files.resolve(to.relative + file.path.relative.slice(from.relative.length), { keepLink: true });
      if (file.after) this.remove(file, file.after, () => Object.assign(this.at(path), { folderMove }));
      if (index === 0 && emptyFolders.length > 0)
        addNote(this.at(path), { kind: "empty_folders", paths: emptyFolders });
    }
    return true;
  }

  private filesIn(folder: ProjectPath) {
    const { files, emptyFolders } = folderContents(this.project.files, folder);
    for (const path of files) this.at(this.project.files.resolve(path, { keepLink: true }));
    const isBelow = ({ relative }: ProjectPath) => relative.startsWith(`${folder.relative}/`);
    return { present: [...this.files.values()].filter(({ path, after }) => after && isBelow(path)), emptyFolders };
  }

  /** With `openTarget` it is a rename. The target is opened once the old name is free. */
  private remove(file: PlannedChange, content: Content, openTarget?: () => PlannedChange): void {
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
    const target = openTarget?.();
    if (!target) return;
    this.fill(target, content, source);
    Object.assign(target, { current, encoding, text: file.text });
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

    if (replaced) addNote(file, { kind: "replaced_all", count: replaced });
    const read = (file.source ?? file).before;
    if (edit.op !== "replace_range" || !read || read === content) return;
    if (!sameLines(this.textOf(file, read), old, edit.start_line, edit.end_line)) {
      addNote(file, { kind: "moved_range", label: edit.label, first: edit.start_line, last: edit.end_line });
    }
  }

  private textOf({ path, encoding, text }: PlannedChange, { bytes }: Content): TextFile {
    return text?.bytes === bytes && text.given === encoding && text.name === path.relative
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
  private checkHash({ op, path }: Edit, hash: string, encoding?: string): void {
    const file = this.open(path, false);
    const { before, path: readAs } = file.source ?? file;
    if (before && new TextFile(this.project, readAs.relative, before.bytes, encoding).hash === hash.trim()) {
      return;
    }
    // Only a rename makes splices, and its caller has sent no hash.
    if (op === "splice") throw new TrestleError("stale_edit", `${path} changed during the rename.`, "Send it again.");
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
    return this.at(this.project.files.resolveTyped(input, { keepLink }), input);
  }

  /** Where the file system ignores case, a name that differs only in that leads to the renamed file itself. */
  private openTarget(input: string, renamed: PlannedChange): PlannedChange {
    const target = this.open(input, true);
    const { absolute, relative } = target.path;
    const [old, name] = [basename(absolute), posix.basename(cleaned(input))];
    if (target !== renamed || name === old || fold(name) !== fold(old)) return target;
    const path = { absolute: join(dirname(absolute), name), relative: posix.join(relative, "..", name) };
    const file = { path, stamp: null, before: undefined, after: undefined };
    this.files.set(path.absolute, file);
    return file;
  }

  private at(path: ProjectPath, input = path.relative): PlannedChange {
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

function addNote(file: PlannedChange, note: Note): void {
  file.remarks = [...(file.remarks ?? []), note];
}

/** Models write a new file's diff with its own name on both sides, and `@@ -0,0`. */
function startsFromNothing(edit: Edit): boolean {
  return (
    edit.op === "patch" &&
    edit.hunks.every(({ statedStart, lines }) => statedStart === 0 && lines.every(({ kind }) => kind === "+"))
  );
}
