import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import type { Store } from "../base/store.js";
import { listSome } from "../base/wording.js";
import type { Checkpoint, Checkpoints } from "../git/checkpoints.js";
import type { Project } from "../policy/project.js";
import type { Edit } from "./edits.js";
import { type FileChange, isSame, planDigest } from "./file-change.js";
import type { Journal, Write } from "./journal.js";
import { pathsOf, planEdits } from "./planner.js";

const PREVIEW_MS = 60 * 60_000;

export interface Batch {
  plan(): FileChange[] | Promise<FileChange[]>;
  /** It deletes, renames or overwrites, and so gets a checkpoint of its own. */
  sweeping: boolean;
  /** True if its paths alone show that it writes no guarded file, which spares planning it twice. */
  isUnguarded?(): boolean;
  /** The digest of the plan that was previewed. No other may be written. */
  basis?: string;
  /** The digest of the plan that the owner approved. Without it, no guarded file is written. */
  approved?: string;
}

export interface Applied {
  changes: FileChange[];
  checkpoint?: Checkpoint;
}

/** Carries out batches of edits, one at a time in each project, whatever the number of processes. */
export class Editor {
  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly journal: Journal,
    private readonly checkpoints: Checkpoints,
  ) {}

  /** Runs `work` while no other batch or rollback can change the project. */
  exclusively<T>(project: Project, work: () => Promise<T>): Promise<T> {
    return this.locks.hold(`edit-${project.key}`, async () => {
      await this.journal.recover();
      return work();
    });
  }

  /** What the batch would do now. Planning waits its turn, so that it never sees another batch half done. */
  plan(project: Project, batch: Batch): Promise<FileChange[]> {
    return this.exclusively(project, () => checkedPlan(batch));
  }

  apply(project: Project, batch: Batch): Promise<Applied> {
    return this.exclusively(project, async () => {
      const changes = await checkedPlan(batch);
      if (changes.length === 0) return { changes };
      const paths = changes.map(({ path }) => path.relative);
      const mayWrite = batch.approved
        ? batch.approved === planDigest(changes)
        : !paths.some((path) => project.files.isGuarded(path));
      if (!mayWrite) throw changedSince("it was checked");
      const note = `Before editing ${listSome(paths, 3)}`;
      await this.checkpoints.adoptIgnored(project, paths);
      const checkpoint = await this.checkpoints[batch.sweeping ? "take" : "takeFirst"](project, note);
      await this.write(project, changes.map(toWrite));
      return { changes, checkpoint };
    });
  }

  /** No snapshot is taken meanwhile, or a checkpoint could hold half of the batch. The caller has the project. */
  write(project: Project, writes: readonly Write[]): Promise<void> {
    return this.checkpoints.withShadow(project.key, () => this.journal.write(project.root, writes));
  }

  /** Keeps a batch so that `previewed` can give it back, tied to the files as they are now. */
  keepPreview(project: Project, edits: Edit[], changes: FileChange[]): string {
    const id = newId("pv");
    const basis = planDigest(changes);
    this.prune();
    this.store.insert("previews", {
      id,
      project: project.root,
      batch: JSON.stringify(edits),
      basis,
      createdAt: Date.now(),
    });
    return id;
  }

  previewed(project: Project, id: string): Batch {
    const sql = "SELECT batch, basis FROM previews WHERE id = ? AND project = ? AND createdAt >= ?";
    const row = this.store.get<{ batch: string; basis: string }>(sql, id, project.root, Date.now() - PREVIEW_MS);
    if (row) return { ...batchOf(project, JSON.parse(row.batch)), basis: row.basis };
    throw new TrestleError("not_found", `There is no preview ${id}; one lasts an hour.`, "Preview the batch again.");
  }

  prune(): void {
    this.store.run("DELETE FROM previews WHERE createdAt < ?", Date.now() - PREVIEW_MS);
  }
}

export function batchOf(project: Project, edits: readonly Edit[]): Batch {
  const sweeping = edits.some(({ op }) => ["delete", "rename", "overwrite"].includes(op));
  const isUnguarded = () => edits.flatMap(pathsOf).every((path) => isPlain(project, path));
  return { plan: () => planEdits(project, edits), sweeping, isUnguarded };
}

function isPlain({ files }: Project, path: string): boolean {
  try {
    return [true, false].every((keepLink) => !files.isGuarded(files.resolve(path, { keepLink }).relative));
  } catch {
    // Planning says what is wrong with the path, and in which step.
    return false;
  }
}

function toWrite({ path, stamp, after, source, isAnotherFile }: FileChange): Write {
  const write = { path: path.absolute, expected: stamp, mode: after?.mode, isAnotherFile };
  if (after?.link) return { ...write, content: { linkTo: after.bytes } };
  return {
    ...write,
    content: source && isSame(source.before, after) ? { movedFrom: source.path.absolute } : after?.bytes,
  };
}

async function checkedPlan({ plan, basis }: Batch): Promise<FileChange[]> {
  const changes = await plan();
  if (basis === undefined || basis === planDigest(changes)) return changes;
  throw changedSince("its preview");
}

function changedSince(moment: string): TrestleError {
  return new TrestleError(
    "stale_edit",
    `A file of the batch has changed since ${moment}. Nothing was written.`,
    "Send the batch again.",
  );
}
