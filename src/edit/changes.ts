import { decode, isBinary } from "../base/text.js";
import { size } from "../base/wording.js";
import type { Diff, FileDiff } from "../git/diff.js";
import type { Masker } from "../policy/masker.js";
import type { Content, FileChange } from "./file-change.js";
import { MAX_EDITED_BYTES } from "./planner.js";

/** Planned changes as a diff, with a rename as one entry. */
export async function diffOfChanges(changes: readonly FileChange[], masker: Masker, context: number): Promise<Diff> {
  const { diffLines } = await import("./line-diff.js");
  const renamed = new Set(changes.map(({ source }) => source));
  const files = changes
    .filter((change) => !renamed.has(change))
    .map(({ path, before: here, after, source }): FileDiff => {
      const before = source?.before ?? here;
      const change = source ? "renamed" : !before ? "added" : after ? "modified" : "deleted";
      const file = {
        path: path.relative,
        from: source?.path.relative,
        change,
        added: 0,
        removed: 0,
        hunks: "",
      } as const;
      const sides = [before, after].flatMap((content) => content?.bytes ?? []);
      const remark = modeRemark(before, after);
      if (before && after?.bytes.equals(before.bytes)) return { ...file, remark };
      if (sides.some(isBinary)) return { ...file, remark: "binary" };
      const large = sides.find(({ length }) => length > MAX_EDITED_BYTES);
      if (large) return { ...file, remark: size(large.length) };

      const [old = "", next = ""] = [before, after].map((content) => content && decode(content.bytes));
      masker.learn(old);
      const lines = diffLines(old, next, context);
      const marked = (mark: string) => lines.reduce((sum, line) => sum + Number(line[0] === mark), 0);
      return { ...file, added: marked("+"), removed: marked("-"), hunks: lines.join("\n"), remark };
    });
  return { files, withheld: 0 };
}

function modeRemark(before?: Content, after?: Content): string | undefined {
  if ((after ?? before)?.link) return "link";
  const isNews = before ? before.mode !== after?.mode : (after?.mode ?? 0) & 0o100;
  return isNews && after?.mode ? `mode ${after.mode.toString(8)}` : undefined;
}
