import { existsSync } from "node:fs";
import { join } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import { isInside } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { firstLine } from "../base/wording.js";
import type { Diff } from "../git/diff.js";
import type { Repositories, Repository } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { compareIndex, type SavedIndex, saveIndex } from "./indexes.js";
import type { Shadow } from "./shadow.js";
import type { Shadows } from "./shadows.js";
import type { Snapshot } from "./snapshot.js";
import type { Snapshots } from "./snapshots.js";
import { changesBetween, keepDetails, loadState, passedOverIn, saveFiles } from "./state.js";
import { HOW_TO_LIST, type Steps } from "./steps.js";
import { byPath, type Change, UNSAVED } from "./version.js";

/** After a pause this long, a session's next change counts as its first: the user may have worked in between. */
const FRESH_MS = 30 * 60_000;

export interface Checkpoint {
  seq: number;
  id: string;
  /** Empty for one taken before an edit. It needs no tree, since each later step saves what it replaces. */
  tree: string;
  /** The name under which the shadow keeps what the tree cannot say. */
  details: string;
  /** JSON: a `SavedIndex` for each repository. */
  indexes: string;
  note: string;
  /** 1 for a finished worktree, which is never what "the latest checkpoint" means. */
  aside: number;
  /** The `Steps.position` at which it was taken. */
  position: number;
  createdAt: number;
}

/** A moment to which the files can return: a checkpoint, or the start of a step. */
export type Moment = Pick<Checkpoint, "id" | "tree" | "details" | "indexes" | "note" | "position" | "createdAt">;

const WITHOUT_TREE = { tree: "", details: "", indexes: "[]" };

export class Checkpoints {
  constructor(
    private readonly store: Store,
    private readonly shadows: Shadows,
    private readonly snapshots: Snapshots,
    private readonly steps: Steps,
    private readonly repositories: Repositories,
  ) {}

  take(project: Project, note?: string): Promise<Checkpoint & Pick<Snapshot, "fileCount" | "unsaved">> {
    return this.shadows.withLock(project, async (shadow) => {
      const taking = this.snapshots.take(project, shadow);
      // Whatever else fails, the lock is kept until the shadow's index is at rest.
      const checkpoint = await this.add(project, shadow, taking, note).finally(() => taking);
      const { fileCount, unsaved } = await taking;
      return { ...checkpoint, fileCount, unsaved };
    });
  }

  /** Makes a snapshot a checkpoint, with the git indexes. The caller holds the shadow's lock. */
  async add(
    project: Project,
    shadow: Shadow,
    taking: Snapshot | Promise<Snapshot>,
    note?: string,
  ): Promise<Checkpoint> {
    const save = async (places: string[]) =>
      Promise.all((await this.repositoriesAt(project, places)).map((each) => saveIndex(each, shadow)));
    const [snapshot, own] = await Promise.all([taking, save(["."])]);
    const indexes = [...own, ...(await save(this.snapshots.places(project, snapshot)))];
    const saved = { tree: snapshot.tree, details: keepDetails(shadow, snapshot), indexes: JSON.stringify(indexes) };
    const latest = this.latest(project);
    // Git rewrites its index whenever it has looked at the files, which is no new state.
    const isRefreshed = latest?.tree === saved.tree && latest.indexes !== saved.indexes;
    if (isRefreshed && (await this.hasIndexesOf(project, shadow, latest, indexes.length)))
      saved.indexes = latest.indexes;
    return this.insert(project, saved, note);
  }

  private async hasIndexesOf(project: Project, shadow: Shadow, moment: Moment, count: number): Promise<boolean> {
    const all = await this.compareIndexes(project, shadow, moment).catch(() => []);
    return all.length === count && all.every(({ outcome }) => outcome === "same");
  }

  /** How each repository's index differs from the one that a moment has saved. */
  async compareIndexes(project: Project, shadow: Shadow, moment: Moment) {
    const compared = (await this.indexesOf(project, moment)).map(async ({ repository, saved }) => ({
      place: saved.place,
      ...(await compareIndex(repository, shadow, saved)),
    }));
    return Promise.all(compared);
  }

  /** A worktree has none. */
  private latest({ root, origin }: Project): Checkpoint | undefined {
    const sql = "SELECT * FROM checkpoints WHERE project = ? AND aside = 0 ORDER BY seq DESC LIMIT 1";
    return origin ? undefined : this.store.get(sql, root);
  }

  /** Takes a checkpoint that saves nothing by itself. The caller holds the shadow's lock. */
  mark(project: Project, note: string): Checkpoint {
    return this.insert(project, WITHOUT_TREE, note);
  }

  /** The same in the middle of a job. It is no session's latest, so a rollback with no id goes past it. */
  markInJob(project: Project, note: string): void {
    this.insert({ ...project, session: "job" }, WITHOUT_TREE, note);
  }

  /** Whether the session's next change is not its first. */
  hasFresh({ root, session = "" }: Project): boolean {
    const sql = "SELECT 1 FROM session_checkpoints WHERE project = ? AND session = ? AND takenAt > ?";
    return Boolean(this.store.get(sql, root, session, Date.now() - FRESH_MS));
  }

  ofSession(
    { root, session = "" }: Pick<Project, "root" | "session">,
    which: "first" | "latest",
  ): Checkpoint | undefined {
    this.shadows.follow(root);
    const sql = `SELECT c.* FROM session_checkpoints s JOIN checkpoints c ON c.id = s.${which} WHERE s.project = ? AND s.session = ?`;
    return this.store.get(sql, root, session);
  }

  /** The session's first checkpoint or, once that is pruned, its oldest. */
  startOf(project: Project): Checkpoint | undefined {
    const sql = "SELECT * FROM checkpoints WHERE project = ? AND session = ? AND aside = 0 ORDER BY seq LIMIT 1";
    return this.ofSession(project, "first") ?? this.store.get(sql, project.root, project.session ?? "");
  }

  /** Newest first. */
  list(root: string): Checkpoint[] {
    this.shadows.follow(root);
    return this.store.all("SELECT * FROM checkpoints WHERE project = ? ORDER BY seq DESC", root);
  }

  /** A step's id stands for the moment just before that step. */
  find({ root }: Project, id: string): Moment {
    this.shadows.follow(root);
    if (id.startsWith("step_")) {
      const step = this.steps.find(root, id);
      const position = this.steps.positionBefore(step);
      return { ...WITHOUT_TREE, id, note: `Before ${step.label}`, position, createdAt: step.startedAt };
    }
    const found = this.store.get<Checkpoint>("SELECT * FROM checkpoints WHERE project = ? AND id = ?", root, id);
    if (found) return found;
    throw new TrestleError("not_found", `This project has no checkpoint ${id}.`, HOW_TO_LIST);
  }

  /**
   * How the files differ from what they were at a moment. A file that the moment has not saved is known from the first
   * later step that changed it. If none has, its `before` is `UNSAVED`.
   */
  async changesSince(project: Project, moment: Moment): Promise<{ changes: Change[]; unsaved: string[] }> {
    const shadow = this.shadows.of(project);
    if (!existsSync(moment.tree ? shadow.keptPath(moment.details) : shadow.folder)) {
      const cause = `The files of ${moment.id} have been deleted from ${shadow.folder}.`;
      throw new TrestleError("not_found", cause, askUser("put that folder back.", "Use a later checkpoint"));
    }
    const then = moment.tree ? loadState(shadow, moment.tree, moment.details) : undefined;
    const now = then && (await this.snapshots.take(project));
    const inTrees = then && now ? await changesBetween(shadow, then, now) : [];
    const changes = new Map(inTrees.map((change) => [change.path, change]));
    const isUnknown = then && now ? [then, now].map(passedOverIn) : [() => true];
    const later = [...byPath(this.steps.changesAfter(project.root, moment.position))].filter(([path]) => {
      const known = changes.get(path);
      return known ? known.before === UNSAVED : isUnknown.some((passedOver) => passedOver(path));
    });
    const present = await saveFiles(shadow, project.root, new Map(later).keys());
    for (const [path, [first]] of later) {
      const before = !then || passedOverIn(then)(path) ? first?.before : undefined;
      changes.set(path, { path, before, after: present.get(path) });
    }
    const wasPassedOver = then ? passedOverIn(then) : () => true;
    const unsaved = now?.unsaved.filter((path) => !wasPassedOver(path) && !changes.has(path)) ?? [];
    return { changes: [...changes.values()].filter(({ before, after }) => before !== after), unsaved };
  }

  /** Leaves out the plan files, and the ignored files that no step has changed. */
  async diffSince(project: Project, moment: Moment, context: number, within?: ProjectPath): Promise<Diff> {
    const { changes, unsaved } = await this.changesSince(project, moment);
    const all = [...changes, ...unsaved.map((path) => ({ path, after: UNSAVED }))].filter(
      ({ path }) =>
        !path.startsWith(`${PLAN_FOLDER}/`) && (!within || isInside(join(project.root, path), within.absolute)),
    );
    const ignored = await this.snapshots.ignoredAmong(project, all);
    for (const { path } of this.steps.changesAfter(project.root, moment.position)) ignored.delete(path);
    return this.snapshots.diff(
      project,
      all.filter(({ path }) => !ignored.has(path)),
      context,
    );
  }

  /** The project's source as it is now, with no checkpoint listed for it. */
  snapshot(project: Project) {
    return this.snapshots.source(project);
  }

  async diff(project: Project, from: string, to: string, context = 3): Promise<Diff> {
    return this.snapshots.diff(project, await this.shadows.of(project).changes(from, to), context);
  }

  /** The indexes that a moment has saved, of the repositories that still exist. */
  async indexesOf(project: Project, moment: Moment): Promise<{ repository: Repository; saved: SavedIndex }[]> {
    const indexes: SavedIndex[] = JSON.parse(moment.indexes);
    const repositories = await this.repositoriesAt(
      project,
      indexes.map(({ place }) => place),
    );
    return indexes.flatMap((saved) => {
      const repository = repositories.find(({ place }) => place === saved.place);
      return repository ? { repository, saved } : [];
    });
  }

  private async repositoriesAt(project: Project, places: readonly string[]): Promise<Repository[]> {
    if (project.origin) return [];
    const found = places.map((place) => this.repositories.trusted(project, join(project.root, place)));
    return (await Promise.all(found)).flatMap((repository) => repository ?? []);
  }

  /** While nothing has changed, the latest checkpoint serves again, so that one state has one id. */
  private insert(project: Project, saved: typeof WITHOUT_TREE, given = ""): Checkpoint {
    const { root } = project.origin ?? project;
    const { session = "" } = project;
    const note = firstLine(project.masker.mask(given), 120);
    const [aside, position, createdAt] = [Number(Boolean(project.origin)), this.steps.position(root), Date.now()];
    const latest = this.latest(project);
    const isSame =
      latest?.position === position &&
      (["tree", "details", "indexes"] as const).every((key) => latest[key] === saved[key]);
    const id = isSame ? latest.id : newId("cp");
    return this.store.transaction(() => {
      if (!isSame) {
        const row = {
          ...saved,
          id,
          project: root,
          session,
          note: note || "Saved on request",
          aside,
          position,
          createdAt,
        };
        this.store.insert("checkpoints", row);
      } else if (!latest.note.includes(note)) {
        this.store.run("UPDATE checkpoints SET note = ? WHERE id = ?", firstLine(`${latest.note}; ${note}`, 240), id);
      }
      if (!aside) {
        const upsert = `INSERT INTO session_checkpoints VALUES (?1, ?2, ?3, ?3, ?4)
          ON CONFLICT DO UPDATE SET latest = ?3, takenAt = ?4`;
        this.store.run(upsert, root, session, id, createdAt);
      }
      return this.store.get<Checkpoint>("SELECT * FROM checkpoints WHERE id = ?", id) as Checkpoint;
    });
  }
}
