import { lines, paragraphs } from "./wording.js";

/** A diff as the owner is shown it, in the console, the card or a terminal. */
export interface ShownDiff {
  /** One line for each changed file. */
  summary: string[];
  /** The files that have hunks. `header` is the patch's `---` and `+++` lines, and `masked` is the hunks without their secrets, if they have any. */
  files: { name: string; header: string; hunks: string; masked?: string }[];
}

/** Undefined if it is empty. Earlier releases stored a diff as one text, which is shown in one piece. */
export function asShownDiff(stored: ShownDiff | string | undefined): ShownDiff | undefined {
  if (typeof stored !== "string") return stored?.summary.length ? stored : undefined;
  return stored ? { summary: [], files: [{ name: "All files", header: "", hunks: stored }] } : undefined;
}

export function diffAsText(diff: ShownDiff | undefined): string {
  if (!diff) return "";
  return paragraphs(diff.summary.join("\n"), ...diff.files.map(({ header, hunks }) => lines(header, hunks)));
}
