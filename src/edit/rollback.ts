import { join, posix } from "node:path";
import ignore from "ignore";
import { TrestleError } from "../base/errors.js";
import { fingerprint } from "../base/ids.js";
import type { Checkpoint, Checkpoints } from "../git/checkpoints.js";
import { compareIndex, type IndexRestoration, type SavedIndex } from "../git/indexes.js";
import type { Entry, Shadow } from "../git/shadow.js";
import { realEntries, type Snapshot } from "../git/snapshot.js";
import type { Project } from "../policy/project.js";
import type { Editor } from "./editor.js";
import { type Journal, stampOf } from "./journal.js";

export interface RollbackPlan {
  target: Checkpoint;
  /** The trees before and after, for a diff. */
  trees: { from: string; to: string };
  restore: { path: string; entry: Entry; mode: number }[];
  remove: string[];
  /** Files that the checkpoint lacks only because they were ignored when it was taken. */
  spared: string[];
  unsaved: string[];
  indexes: (IndexRestoration & { place: string })[];
  /** Equal for two plans only if they start from the same files and end at the same. */
  digest: string;
}

export function changesNothing({ restore, remove, indexes }: RollbackPlan): boolean {
  return restore.length + remove.length === 0 && indexes.every(({ outcome }) => outcome !== "differs");
}

export class Rollbacks {
  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly editor: Editor,
    private readonly journal: Journal,
  ) {}

  /** What rolling back to `id`, or to the latest checkpoint, would do. */
  async plan(project: Project, id?: string): Promise<RollbackPlan> {
    const target = this.checkpoints.find(project, id);
    const shadow = this.checkpoints.shadow(project.key);
    const [then, now] = await Promise.all([
      this.checkpoints.contents(project, target),
      this.checkpoints.snapshot(project),
    ]);
    const changes = (await shadow.changes(now.tree, then.tree)).filter(({ path }) => !project.files.isPrivate(path));

    const changed = new Set(changes.map(({ path }) => path));
    const otherMode = [...new Set([...now.modes.keys(), ...then.modes.keys()])].filter(
      (path) => !changed.has(path) && now.modes.get(path) !== then.modes.get(path) && !project.files.isPrivate(path),
    );
    const added = changes.filter(({ after }) => !after).map(({ path }) => path);
    const entries = otherMode.length + added.length > 0 ? await shadow.entries(then.tree) : new Map<string, Entry>();
    const restore = [...changes, ...otherMode.map((path) => ({ path, after: entries.get(path) }))].flatMap(
      ({ path, after }) =>
        after ? { path, entry: after, mode: then.modes.get(path) ?? shadow.usualMode(after.startsWith("100755")) } : [],
    );

    const created = new Set(this.checkpoints.adoptions(project).map(({ path }) => path));
    const wasIgnored = await ignoredUnder(shadow, entries, added);
    const spared = new Set(added.filter((path) => wasIgnored(path) && !created.has(path)));
    const remove = added.filter((path) => !spared.has(path));
    const indexes = await compareIndexes(shadow, now, JSON.parse(target.indexes));
    return {
      target,
      trees: { from: now.tree, to: then.tree },
      restore,
      remove,
      indexes,
      spared: [...spared],
      unsaved: now.summary.unsaved,
      digest: fingerprint([target.id, now.tree, restore, remove, indexes]),
    };
  }

  /** Returns the plan that was carried out, and the checkpoint that undoes it. `approved` is a plan's digest. */
  apply(project: Project, id?: string, approved?: string): Promise<{ plan: RollbackPlan; undo?: Checkpoint }> {
    return this.editor.exclusively(project, async () => {
      const plan = await this.plan(project, id);
      if (changesNothing(plan)) return { plan };
      if (approved !== undefined && approved !== plan.digest) {
        throw new TrestleError("stale_edit", "The project has changed since this was approved.", "Ask for it again.");
      }
      // Stamped before they are saved: a file that changes after that stops the batch, so none goes unsaved.
      const look = realEntries(project.root);
      const paths = [...plan.remove, ...plan.restore.map(({ path }) => path)];
      const stamps = new Map(paths.map((path) => [path, look(path) ? stampOf(join(project.root, path)) : null]));
      const undo = await this.checkpoints.take(project, `Before rolling back to ${plan.target.id}`, paths);
      const unsaved = undo.unsaved.find((path) => stamps.has(path));
      if (unsaved) {
        const cause = `${unsaved} cannot be read, so it cannot be saved before it is replaced.`;
        throw new TrestleError("system_error", cause, "Ask the user to check its permissions.");
      }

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
        await this.journal.write(project.root, [...plan.remove.map(at), ...restored]);
      });
      for (const index of plan.indexes) if (index.outcome === "differs") await index.restore();
      return { plan, undo };
    });
  }
}

async function compareIndexes(shadow: Shadow, now: Snapshot, saved: SavedIndex[]): Promise<RollbackPlan["indexes"]> {
  const indexes = [];
  for (const repository of now.repositories) {
    const index = saved.find(({ place }) => place === repository.place);
    if (index) indexes.push({ place: index.place, ...(await compareIndex(repository, shadow, index)) });
  }
  return indexes;
}

/** A test of whether the `.gitignore` files among `entries` ignore one of `paths`. */
async function ignoredUnder(shadow: Shadow, entries: Map<string, Entry>, paths: string[]) {
  const rules: { prefix: string; ignores: (path: string) => boolean }[] = [];
  for (const [file, entry] of entries) {
    const prefix = file.slice(0, -".gitignore".length);
    if (posix.basename(file) !== ".gitignore" || !paths.some((path) => path.startsWith(prefix))) continue;
    const patterns = ignore({ ignorecase: false, allowRelativePaths: true });
    patterns.add(await shadow.query(["cat-file", "blob", entry.slice(7)]));
    rules.push({ prefix, ignores: (path) => patterns.ignores(path) });
  }
  return (path: string) =>
    rules.some(({ prefix, ignores }) => path.startsWith(prefix) && ignores(path.slice(prefix.length)));
}
