import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { realEntries } from "../base/files.js";
import { entryAt, isInside, upwards } from "../base/paths.js";
import { listSome } from "../base/wording.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { Shadow } from "../history/shadow.js";
import type { Project } from "../policy/project.js";
import { type Content, contentAt, type FileChange, isSame, withExecutable } from "./file-change.js";
import { stampOf } from "./journal.js";

/** The changes that bring a worktree's work into its project as that is now. It throws if any file conflicts. */
export async function planMerge(
  checkpoints: Checkpoints,
  project: Project,
  copy: Project,
  baseTree: string,
): Promise<FileChange[]> {
  const shadow = checkpoints.shadow(project.key);
  const work = await shadow.changes(baseTree, (await checkpoints.snapshot(copy)).tree);
  const changes: FileChange[] = [];
  const conflicts: string[] = [];
  const look = realEntries(project.root);
  const deleted = new Set(work.filter(({ after }) => !after).map(({ path }) => join(project.root, path)));

  await shadow.withScratch(async (scratch) => {
    const entries = work.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
    const extracted = await shadow.extract(entries, scratch);
    for (const { path: relative, before, after } of work) {
      const [base, theirs] = [before, after].map((entry) => (entry ? contentAt(extracted.shift() ?? "") : undefined));
      const path = project.files.resolve(relative, { keepLink: true });
      const stamp = stampOf(path.absolute);
      const ours = look(relative) && contentAt(path.absolute);
      const isFree = path.relative === relative && !(theirs && isInTheWay(project, relative, deleted));
      const merged = isFree ? await merge(shadow, scratch, base, ours, theirs) : "conflict";
      if (merged === "conflict") conflicts.push(relative);
      else if (!isSame(ours, merged)) changes.push({ path, stamp, before: ours, after: merged });
    }
  });
  if (conflicts.length === 0) return changes;
  throw new TrestleError(
    "conflict",
    `The project and the worktree have changed the same parts of ${listSome(conflicts, 20)}. Nothing was applied, and the worktree is kept.`,
    "Undo the project's change to those files and apply again, or discard the worktree and start a new job.",
  );
}

/** Whether the project has a file where `relative` needs a folder, or the reverse, and the work does not delete it. */
function isInTheWay({ root }: Project, relative: string, deleted: ReadonlySet<string>): boolean {
  const path = join(root, relative);
  const below = entryAt(path)?.isDirectory() ? readdirSync(path, { recursive: true, encoding: "utf8" }) : [];
  const above = upwards(dirname(path)).filter((folder) => isInside(folder, root));
  return [...above, ...below.map((name) => join(path, name))].some(
    (other) => entryAt(other)?.isDirectory() === false && !deleted.has(other),
  );
}

async function merge(shadow: Shadow, scratch: string, base?: Content, ours?: Content, theirs?: Content) {
  const same = (a?: Content, b?: Content) => (a && b ? a.bytes.equals(b.bytes) && a.link === b.link : a === b);
  const isExecutable = (content?: Content) => ((content?.mode ?? 0) & 0o100) !== 0;
  const flag = isExecutable(base) === isExecutable(theirs) ? undefined : isExecutable(theirs);
  const mode = ours?.mode === undefined ? theirs?.mode : withExecutable(ours.mode, flag);
  if (same(ours, base) || same(ours, theirs)) return theirs && { ...theirs, mode: theirs.link ? undefined : mode };
  if (same(theirs, base)) return ours && { ...ours, mode };
  if (!base || !ours || !theirs || base.link || ours.link || theirs.link) return "conflict";

  const files = Object.entries({ ours, base, theirs }).map(([name, { bytes }]) => {
    writeFileSync(join(scratch, name), bytes);
    return join(scratch, name);
  });
  // It fails on a conflict and on a binary file alike.
  const merged = () => ({ bytes: readFileSync(join(scratch, "ours")), mode });
  return shadow.query(["merge-file", "--quiet", ...files]).then(merged, () => "conflict" as const);
}
