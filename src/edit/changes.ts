import { decode, isBinary, splitLines } from "../base/text.js";
import type { Diff, FileDiff } from "../git/diff.js";
import type { Masker } from "../policy/masker.js";
import type { Content, FileChange } from "./planner.js";

/** Past this many differing lines, finding the shortest diff costs more than it is worth. */
const MOST_EDITS = 2000;

/** Planned changes as a diff, with a rename as one entry. */
export async function diffOfChanges(changes: readonly FileChange[], masker: Masker, context: number): Promise<Diff> {
  const { structuredPatch } = await import("diff");
  const renamed = new Set(changes.map(({ source }) => source));
  const files = changes
    .filter((change) => change.after || !renamed.has(change))
    .map(({ path, before: here, after, source }): FileDiff => {
      const before = source ? source.before : here;
      const from = before && source?.path.relative;
      const change = from ? "renamed" : !before ? "added" : after ? "modified" : "deleted";
      const file = { path: path.relative, from, change, added: 0, removed: 0, hunks: "" } as const;
      if ([before, after].some((content) => content && isBinary(content.bytes))) return { ...file, remark: "binary" };

      const [old = "", next = ""] = [before, after].map(textOf);
      masker.learn(old);
      const patch = structuredPatch("", "", old, next, "", "", { context, maxEditLength: MOST_EDITS });
      const hunks = patch?.hunks ?? [wholeFile(splitLines(old), splitLines(next))];
      const lines = hunks.flatMap((hunk) => [
        `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
        ...hunk.lines,
      ]);
      const modeChanged = before?.mode && after?.mode && before.mode !== after.mode;
      return {
        ...file,
        added: lines.filter((line) => line[0] === "+").length,
        removed: lines.filter((line) => line[0] === "-").length,
        hunks: lines.join("\n"),
        remark: modeChanged ? `mode ${after.mode?.toString(8)}` : (after ?? before)?.link ? "link" : undefined,
      };
    });
  return { files, withheld: 0 };
}

function textOf(content: Content | undefined): string {
  return content ? decode(content.bytes) : "";
}

function wholeFile(old: string[], next: string[]) {
  const lines = [...old.map((line) => `-${line}`), ...next.map((line) => `+${line}`)];
  return { oldStart: 1, oldLines: old.length, newStart: 1, newLines: next.length, lines };
}
