import { size } from "../base/wording.js";
import type { Diff, FileDiff } from "../git/diff.js";
import type { Project } from "../policy/project.js";
import type { PlannedChange } from "./edits.js";
import type { Content } from "./file-change.js";
import { MAX_EDITED_BYTES, TextFile } from "./text-file.js";

/** The file before and after a change. The old side of a rename is read by the rules of its old name. */
export function sidesOf(project: Project, change: PlannedChange): { old?: TextFile; next?: TextFile } {
  const { after, encoding, text } = change;
  const { before, path } = change.source ?? change;
  const isKnown = text?.bytes === after?.bytes && text?.name === change.path.relative;
  return {
    old: before && new TextFile(project, path.relative, before.bytes, encoding),
    next: isKnown ? text : after && new TextFile(project, change.path.relative, after.bytes, encoding),
  };
}

/** Planned changes as a diff of the masked texts, with a rename as one entry. */
export async function diffOfChanges(
  changes: readonly PlannedChange[],
  project: Project,
  context: number,
): Promise<Diff> {
  const { diffLines } = await import("../base/line-diff.js");
  const renamed = new Set(changes.map(({ source }) => source));
  const files = changes
    .filter((change) => !renamed.has(change))
    .map((planned): FileDiff => {
      const { path, before: here, after, source, replacesSecret } = planned;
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
      const { old, next } = sidesOf(project, planned);
      const sides = [old, next].flatMap((side) => side ?? []);
      const isSameText = before && after?.bytes.equals(before.bytes);
      const remarks = [
        modeRemark(before, after),
        encodingRemark(old, next),
        replacesSecret && after && "replaces a masked value",
      ];
      const remark = remarks.filter(Boolean).join(", ") || undefined;
      if (isSameText) return { ...file, remark };
      if (sides.some(({ isBinary }) => isBinary)) return { ...file, remark: "binary" };
      const large = sides.find(({ bytes }) => bytes.length > MAX_EDITED_BYTES);
      if (large) return { ...file, remark: size(large.bytes.length) };

      const lines = diffLines(old?.masked ?? "", next?.masked ?? "", context);
      const marked = (mark: string) => lines.reduce((sum, line) => sum + Number(line[0] === mark), 0);
      const hasSecrets = sides.some(({ secrets }) => secrets.length > 0);
      const unmasked = hasSecrets ? diffLines(old?.text ?? "", next?.text ?? "", context).join("\n") : undefined;
      return { ...file, added: marked("+"), removed: marked("-"), hunks: lines.join("\n"), unmasked, remark };
    });
  return { files, withheld: 0 };
}

/** The texts that are compared have no byte-order mark and no encoding, so their lines do not show these changes. */
function encodingRemark(old?: TextFile, next?: TextFile): string | undefined {
  if (!old || !next) return undefined;
  if (old.encoding !== next.encoding) return `encoding ${old.encoding} to ${next.encoding}`;
  return old.hasMark === next.hasMark ? undefined : `byte-order mark ${next.hasMark ? "added" : "removed"}`;
}

function modeRemark(before?: Content, after?: Content): string | undefined {
  if ((after ?? before)?.link) return "link";
  const isNews = before ? before.mode !== after?.mode : (after?.mode ?? 0) & 0o100;
  return isNews && after?.mode ? `mode ${after.mode.toString(8)}` : undefined;
}
