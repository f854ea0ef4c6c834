import { TrestleError } from "../../base/errors.js";
import { clip } from "../../base/wording.js";
import type { Hunk } from "../hunks.js";

export function invalidPatch(cause: string, next: string): TrestleError {
  return new TrestleError("invalid_patch", cause, next);
}

/** One file's part of a patch, in either format. A missing `from` creates the file, and a missing `to` deletes it. */
export class FilePatch {
  readonly hunks: Hunk[] = [];
  executable?: boolean;
  /** How many lines the last hunk's header has promised and not yet given, before and after the change. */
  readonly owed = { old: 0, new: 0 };
  private emptyLines = 0;

  constructor(
    public from?: string,
    public to?: string,
  ) {}

  /** Takes a line of the hunks. `index` is its place in the patch. */
  add(raw: string, index: number): void {
    const line = raw.replace(/\r$/, "");
    // Chats strip the space of an empty context line. At a hunk's end it may as well be a gap, and is not needed.
    if (line === "") this.emptyLines++;
    else if (line.startsWith("@@")) this.open(line);
    else if (line.startsWith("\\ ")) {
      Object.assign(this.hunk, { atEnd: true, finalBreak: this.hunk.lines.at(-1)?.kind === "-" });
    } else {
      const kind = line[0];
      if (kind !== "+" && (this.from === undefined || (kind !== " " && kind !== "-"))) throw this.stray(line, index);
      for (; this.emptyLines > 0; this.emptyLines--) this.push({ kind: " ", text: "" });
      this.push({ kind, text: line.slice(1), crlf: line !== raw || undefined });
    }
  }

  /** The hunk being read. The first needs no `@@` line. */
  get hunk(): Hunk {
    return this.hunks.at(-1) ?? this.begin();
  }

  private begin(): Hunk {
    const hunk = { lines: [], anchors: [] };
    this.hunks.push(hunk);
    return hunk;
  }

  private open(header: string): void {
    const hunk = this.hunk.lines.length > 0 ? this.begin() : this.hunk;
    const [, start, oldLength = "1", newLength = "1"] =
      /^@@ *-(\d+)(?:,(\d+))?(?: \+\d+(?:,(\d+))?)?/.exec(header) ?? [];
    this.emptyLines = 0;
    Object.assign(this.owed, start ? { old: Number(oldLength), new: Number(newLength) } : { old: 0, new: 0 });
    // A hunk with no old lines states the line after which it adds.
    if (start) hunk.statedStart = Number(start) - (oldLength === "0" ? 0 : 1);
    // What stands between two @@ is a range, or a stand-in for one such as "...".
    else if (header.slice(2).trim() && !header.includes("@@", 2)) hunk.anchors.push(header.slice(2).trim());
  }

  private push(line: Hunk["lines"][number]): void {
    this.hunk.lines.push(line);
    if (line.kind !== "+") this.owed.old--;
    if (line.kind !== "-") this.owed.new--;
  }

  private stray(line: string, index: number): TrestleError {
    const next =
      this.from === undefined
        ? 'Start each line of a new file with "+".'
        : 'Start each line of a hunk with a space, "+" or "-", and put no other text after the patch.';
    return invalidPatch(`Line ${index + 1} of the patch has no valid mark: ${clip(line, 80)}`, next);
  }
}
