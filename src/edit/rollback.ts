import { readdirSync } from "node:fs";
import { join } from "node:path";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { isReadable, realEntries } from "../base/files.js";
import { fingerprint } from "../base/ids.js";
import { foldersOver } from "../base/paths.js";
import type { Diff } from "../git/diff.js";
import { shownPath } from "../git/git.js";
import type { Checkpoint, Checkpoints, Contents } from "../history/checkpoints.js";
import { compareIndex, type IndexRestoration, type SavedIndex } from "../history/indexes.js";
import type { Entry, Shadow } from "../history/shadow.js";
import type { Snapshot } from "../history/snapshot.js";
import type { Project } from "../policy/project.js";
import type { Editor } from "./editor.js";
import { stampOf } from "./journal.js";

export interface RollbackPlan {
  target: Checkpoint;
  /** The trees before and after, for a diff. */
  trees: { from: string; to: string };
  restore: { path: string; entry: Entry; mode: number }[];
  remove: string[];
  /** Files that the checkpoint lacks only because it passed them over, as ignored or too large. */
  spared: string[];
  unsaved: string[];
  indexes: (IndexRestoration & { place: string })[];
  /** Equal for two plans only if they start from the same files and end at the same. */
  digest: string;
}

export interface Rollback {
  plan: RollbackPlan;
  /** The checkpoint that undoes it, unless there was nothing to do. */
  undo?: Checkpoint;
  /** Why git would not take an index back, by the repository's place. The files are restored all the same. */
  refusals: Map<string, string>;
}

export function changesNothing({ restore, remove, indexes }: RollbackPlan): boolean {
  return restore.length + remove.length === 0 && indexes.every(({ outcome }) => outcome !== "differs");
}

export class Rollbacks {
  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly editor: Editor,
  ) {}

  /** What rolling back to `id`, or to the latest checkpoint, would do. */
  async plan(project: Project, id?: string): Promise<RollbackPlan> {
    const target = this.checkpoints.find(project, id);
    const shadow = this.checkpoints.shadow(project.key);
    const [then, now] = await Promise.all([
      this.checkpoints.contents(project, target),
      this.checkpoints.snapshot(project),
    ]);
    const { restore, added } = await differences(project, shadow, now, then);
    const restored = restore.map(({ path }) => path);
    const removed = new Set([...added.filter((path) => !then.mayHaveExisted(path)), ...inTheWay(project, restored)]);
    const remove = [...removed].sort();
    requireSavable(project, [...remove, ...restored]);
    const indexes = await compareIndexes(shadow, now, JSON.parse(target.indexes));
    return {
      target,
      trees: { from: now.tree, to: then.tree },
      restore,
      remove,
      indexes,
      spared: added.filter((path) => !removed.has(path)),
      unsaved: now.summary.unsaved.filter((path) => !removed.has(path) && !restored.includes(path)),
      digest: fingerprint([target.id, now.tree, restore, remove, indexes]),
    };
  }

  /** What the plan would change, or `forward`, what it would take back. */
  async diff(project: Project, { trees, spared }: RollbackPlan, direction: "back" | "forward"): Promise<Diff> {
    const [from, to] = direction === "back" ? [trees.from, trees.to] : [trees.to, trees.from];
    const { files, withheld } = await this.checkpoints.diff(project, from, to);
    const untouched = new Set(spared);
    return { files: files.filter(({ path }) => !untouched.has(path)), withheld };
  }

  /** `approved` is the digest of the only plan that may be carried out. */
  apply(project: Project, id?: string, approved?: string): Promise<Rollback> {
    return this.editor.exclusively(project, async () => {
      const plan = await this.plan(project, id);
      const refusals = new Map<string, string>();
      if (changesNothing(plan)) return { plan, refusals };
      if (approved !== undefined && approved !== plan.digest) {
        throw new TrestleError("stale_edit", "The project has changed since this was approved.", "Ask for it again.");
      }
      // Stamped before they are saved: a file that changes after that stops the batch, so none goes unsaved.
      const look = realEntries(project.root);
      const paths = [...plan.remove, ...plan.restore.map(({ path }) => path)];
      const stamps = new Map(paths.map((path) => [path, look(path) ? stampOf(join(project.root, path)) : null]));
      await this.checkpoints.adoptIgnored(project, paths);
      const undo = await this.checkpoints.take(project, `Before rolling back to ${plan.target.id}`, paths);

      const at = (path: string) => ({ path: join(project.root, path), expected: stamps.get(path) ?? null });
      const shadow = this.checkpoints.shadow(project.key);
      await shadow.withScratch(async (scratch) => {
        const copies = await shadow.extract(
          plan.restore.map(({ entry }) => entry),
          scratch,
        );
        const restored = plan.restore.map(({ path, mode }, i) => ({
          ...at(path),
          mode,
          content: { copyOf: copies[i] ?? "" },
        }));
        await this.editor.write(project, [...plan.remove.map(at), ...restored]);
      });
      for (const index of plan.indexes) {
        if (index.outcome !== "differs") continue;
        await index.restore().catch((error) => refusals.set(index.place, asTrestleError(error).message));
      }
      return { plan, undo, refusals };
    });
  }
}

/** The files whose bytes or permissions were different then, and those that `then` lacks. */
async function differences(project: Project, shadow: Shadow, now: Snapshot, then: Contents) {
  const changes = new Map((await shadow.changes(now.tree, then.tree)).map(({ path, after }) => [path, after]));
  const otherMode = [...new Set([...now.modes.keys(), ...then.modes.keys()])].filter(
    (path) => !changes.has(path) && now.modes.get(path) !== then.modes.get(path),
  );
  const entries = otherMode.length > 0 ? await shadow.entries(then.tree) : undefined;
  for (const path of otherMode) if (entries?.has(path)) changes.set(path, entries.get(path));

  const [plain, executable] = [shadow.usualMode(false), shadow.usualMode(true)];
  const [restore, added]: [RollbackPlan["restore"], string[]] = [[], []];
  for (const [path, entry] of changes) {
    if (project.files.isPrivate(path)) continue;
    if (entry)
      restore.push({ path, entry, mode: then.modes.get(path) ?? (entry.startsWith("100755") ? executable : plain) });
    else added.push(path);
  }
  return { restore, added };
}

/** The files, ignored ones too, in a folder that must become a file, and those that stand where a folder must. */
function inTheWay(project: Project, restored: string[]): string[] {
  const look = realEntries(project.root);
  const within = (path: string): string[] =>
    look(path)?.isDirectory() && !project.files.isPrivate(`${path}/`)
      ? readdirSync(join(project.root, path)).flatMap((name) => within(`${path}/${name}`))
      : [path];
  return restored.flatMap((path) => {
    const stats = look(path);
    if (stats) return stats.isDirectory() ? within(path) : [];
    return foldersOver(path).filter((folder) => look(folder)?.isDirectory() === false);
  });
}

function requireSavable(project: Project, paths: string[]): void {
  const look = realEntries(project.root);
  const obstacle = paths.find((path) => {
    const stats = look(path);
    if (!stats) return path.includes("\uFFFD");
    if (project.files.isPrivate(stats.isDirectory() ? `${path}/` : path)) return true;
    return !(stats.isDirectory() || stats.isSymbolicLink() || (stats.isFile() && isReadable(join(project.root, path))));
  });
  if (obstacle === undefined) return;
  throw new TrestleError(
    "conflict",
    `${shownPath(obstacle)} is in the way and cannot be saved first: it is private, unreadable or no ordinary file. Nothing was changed.`,
    "Ask the user to move it away, then roll back again.",
  );
}

async function compareIndexes(shadow: Shadow, now: Snapshot, saved: SavedIndex[]): Promise<RollbackPlan["indexes"]> {
  const compared = now.parts.flatMap(({ place, repository }) => {
    const index = saved.find((each) => each.place === place);
    return repository && index ? compareIndex(repository, shadow, index).then((found) => ({ place, ...found })) : [];
  });
  return Promise.all(compared);
}
