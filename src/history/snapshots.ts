import { filterPaced } from "../base/pacing.js";
import { byName, entryAt } from "../base/paths.js";
import { type Diff, PATCH_CONFIG, patchFlags, readDiff, unshown } from "../git/diff.js";
import type { Repositories } from "../git/repositories.js";
import type { Project } from "../policy/project.js";
import { IgnoreRules } from "./ignore-rules.js";
import type { Shadow } from "./shadow.js";
import type { Shadows } from "./shadows.js";
import { type Snapshot, snapshotIndex, takeSnapshot } from "./snapshot.js";
import { passedOverIn } from "./state.js";
import type { Steps } from "./steps.js";
import { unchangedTest } from "./unchanged.js";
import { type Change, permissionsOf, treeEntry, UNSAVED } from "./version.js";

const MOST_REMEMBERED = 16;
/** The remark on a file whose lines a diff leaves out for this reason. */
export const IGNORED = "ignored by git";

/** Takes snapshots and shows how they differ. Ignored files are saved, but their content is never shown unasked. */
export class Snapshots {
  private readonly latest = new Map<string, { snapshot: Snapshot; isUnchanged(): boolean; indexStamp?: number }>();

  constructor(
    private readonly shadows: Shadows,
    private readonly steps: Steps,
    private readonly repositories: Repositories,
  ) {}

  /** `shadow` is for a caller that holds its lock. */
  async take(project: Project, shadow?: Shadow): Promise<Snapshot> {
    if (!shadow) return this.shadows.withLock(project, (locked) => this.take(project, locked));
    const latest = this.latest.get(project.root);
    // Another process's snapshot changes the index, and the history may then have dropped this one's tree.
    const indexStamp = () => entryAt(snapshotIndex(shadow, project))?.ctimeMs;
    if (latest && latest.indexStamp === indexStamp() && quietly(latest.isUnchanged)) return latest.snapshot;
    const startedAt = Date.now();
    const snapshot = await takeSnapshot(project, shadow, this.rules(project));
    const isUnchanged = quietly(() => unchangedTest(project.root, snapshot, startedAt));
    for (const root of [project.root, ...[...this.latest.keys()].slice(0, -MOST_REMEMBERED)]) this.latest.delete(root);
    if (isUnchanged)
      this.latest.set(project.root, {
        snapshot: { ...snapshot, addedBytes: 0 },
        isUnchanged,
        indexStamp: indexStamp(),
      });
    return snapshot;
  }

  /**
   * A tree of the project's source: without the ignored files, unless an edit tool has written them. A log that grows
   * does not change it, so an approval or a check can be bound to it.
   */
  async source(project: Project): Promise<Pick<Snapshot, "tree" | "unsaved" | "private">> {
    const snapshot = await this.take(project);
    const places = this.places(project, snapshot);
    const entries = await this.rules(project).ignoredEntries(places);
    const isIgnored = passedOverIn({ passedOver: entries, places });
    const leftOut = {
      unsaved: snapshot.unsaved.filter((path) => !isIgnored(path)),
      private: snapshot.private.filter((path) => !isIgnored(path)),
    };
    const edited = entries.length > 0 ? this.steps.editedPaths(project.root) : new Set();
    if (entries.every(passedOverIn(snapshot))) return { tree: snapshot.tree, ...leftOut };
    const shadow = this.shadows.of(project);
    const dropped = [...(await shadow.entries(snapshot.tree)).keys()].filter(
      (path) => isIgnored(path) && !edited.has(path),
    );
    const tree = await shadow.treeOf(
      dropped.map((path) => [path, undefined]),
      snapshot.tree,
    );
    return { tree, ...leftOut };
  }

  /** The nested repositories that a snapshot holds. */
  places(project: Project, snapshot: Snapshot): string[] {
    const isPassedOver = passedOverIn(snapshot);
    return this.repositories.nested(project).filter((place) => !isPassedOver(place));
  }

  /** The paths that git ignores, and that no edit tool has written. */
  async ignoredAmong(project: Project, changes: readonly Change[]): Promise<Set<string>> {
    const ignored = await this.rules(project).ignoredAmong(changes.map(({ path }) => path));
    if (ignored.size > 0) for (const path of this.steps.editedPaths(project.root)) ignored.delete(path);
    return ignored;
  }

  /** Unsaved files are only named, and so are ignored ones unless the owner has asked for them. */
  async diff(project: Project, changes: readonly Change[], context = 3, showsIgnored = false): Promise<Diff> {
    const open = await filterPaced(changes, ({ path }) => !project.files.isPrivate(path));
    const ignored = showsIgnored ? new Set<string>() : await this.ignoredAmong(project, open);
    const remarks = new Map(open.map((change) => [change, whyNotShown(change, ignored)]));
    const shown = open.filter((change) => !remarks.get(change));
    const named = [...remarks].flatMap(([{ path, before, after }, remark]) =>
      remark ? unshown(path, before ? (after ? "modified" : "deleted") : "added", remark) : [],
    );
    const files = [...named, ...(shown.length > 0 ? await this.patches(project, shown, context) : [])];
    return { files: files.sort((a, b) => byName(a.path, b.path)), withheld: changes.length - open.length };
  }

  private async patches(project: Project, changes: readonly Change[], context: number): Promise<Diff["files"]> {
    const shadow = this.shadows.of(project);
    const side = (key: "before" | "after") =>
      shadow.treeOf(changes.flatMap((change) => (change[key] ? [[change.path, change[key]] as [string, string]] : [])));
    const trees = await Promise.all([side("before"), side("after")]);
    const patch = await shadow.query(["diff-tree", "-r", ...patchFlags(context), ...trees], { config: PATCH_CONFIG });
    return (await readDiff(project, { patch, context }, (args, options) => shadow.query(args, options))).files;
  }

  private rules(project: Project): IgnoreRules {
    return new IgnoreRules(project, this.shadows.of(project), this.repositories);
  }
}

function whyNotShown({ path, before, after }: Change, ignored: ReadonlySet<string>): string | undefined {
  if (before === UNSAVED || after === UNSAVED) return "not saved: too large, unreadable or rebuildable";
  if (ignored.has(path)) return IGNORED;
  if (!before || !after || treeEntry(before) !== treeEntry(after)) return undefined;
  return `mode ${permissionsOf(before)?.toString(8)} to ${permissionsOf(after)?.toString(8)}`;
}

/** A folder may go, or be closed, while it is looked at. Git then finds out what has changed. */
function quietly<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
