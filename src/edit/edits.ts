import type { FileChange } from "./file-change.js";
import type { Hunk } from "./hunks.js";
import type { LineRange } from "./reads.js";
import type { Splice } from "./splice.js";
import type { TextFile } from "./text-file.js";

/** One step of a batch. Steps on one file chain in order; `hash` is always of the file as it was before the batch. */
export type Edit = {
  path: string;
  hash?: string;
  encoding?: string;
  /** Where it stands in the call, such as `edits[2]`. */
  label?: string;
} & (
  | TextEdit
  | { op: "create"; content: string; executable?: boolean }
  /** A new file with exactly these bytes. */
  | { op: "save"; bytes: Buffer }
  | { op: "rename"; to: string }
  /** A patch's `hunks` must remove all that the file contains. */
  | { op: "delete"; hunks?: Hunk[] }
  | { op: "mode"; executable: boolean }
);

export type TextEdit =
  | { op: "replace_text"; search: string; replace: string; replace_all?: boolean }
  | { op: "replace_range"; start_line: number; end_line: number; content: string }
  | { op: "insert_before" | "insert_after"; search: string; content: string }
  | { op: "append" | "overwrite"; content: string }
  | { op: "patch"; hunks: Hunk[] }
  /** What a language server has worked out for the file with this edit's `hash`. */
  | { op: "splice"; splices: Splice[] }
  | CellEdit;

/** Cells count from 1. An inserted cell gets the number `cell`. */
export type CellEdit =
  | { op: "replace_cell"; cell: number; content: string }
  | { op: "insert_cell"; cell: number; content: string; cell_type?: "code" | "markdown" | "raw" }
  | { op: "delete_cell"; cell: number };

/** Something about an edit that its diff does not show. */
export type Note =
  | { kind: "replaced_all"; count: number }
  /** An earlier edit of the batch had put other text on these lines. */
  | { kind: "moved_range"; label?: string; first: number; last: number }
  /** Git ignored the file under its old name. */
  | { kind: "not_ignored" }
  /** The history knows only files, so a moved folder's empty subfolders are left where they were. */
  | { kind: "empty_folders"; paths: string[] }
  | { kind: "syntax_error"; line: number; isCertain: boolean };

/** A change, with what planning the edits learned. Changes from elsewhere, such as a merge, have none of it. */
export interface PlannedChange extends FileChange {
  /** The call's `encoding` for this file. */
  encoding?: string;
  /** The result of the latest edit to its text. */
  text?: TextFile;
  /** If the file changed after the session read it: the lines that the session has seen since. */
  current?: LineRange[];
  replacesSecret?: boolean;
  /** The folder's move that brought the file here. All of its files share this object. */
  folderMove?: { from: string; to: string };
  remarks?: Note[];
}
