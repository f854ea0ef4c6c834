import type { Hunk } from "./hunks.js";

/** One step of a batch. Steps on one file chain in order; `hash` is always of the file as it was before the batch. */
export type Edit = {
  path: string;
  hash?: string;
  /** Where it stands in the call, such as `edits[2]`. */
  label?: string;
} & (
  | TextEdit
  | { op: "create"; content: string; executable?: boolean }
  | { op: "rename"; to: string }
  /** A patch's `hunks` must remove all that the file holds. */
  | { op: "delete"; hunks?: Hunk[] }
  | { op: "mode"; executable: boolean }
);

export type TextEdit =
  | { op: "replace_text"; search: string; replace: string; replace_all?: boolean }
  | { op: "replace_range"; start_line: number; end_line: number; content: string }
  | { op: "insert_before" | "insert_after"; search: string; content: string }
  | { op: "append" | "overwrite"; content: string }
  | { op: "patch"; hunks: Hunk[] };
