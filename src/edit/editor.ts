import { TrestleError } from "../base/errors.js";
import type { Locks } from "../base/locks.js";
import { listSome } from "../base/wording.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { Project } from "../policy/project.js";
import { type FileChange, isSame, planDigest } from "./file-change.js";
import type { Journal, Write } from "./journal.js";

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
  stepId?: string;
  checkpointId?: string;
}

/** Carries out batches of edits, one at a time in each project, whatever the number of processes. */
export class Editor {
  constructor(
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
      return { changes, checkpointId: checkpoint?.id };
    });
  }

  /** No snapshot is taken meanwhile, or a checkpoint could hold half of the batch. The caller has the project. */
  write(project: Project, writes: readonly Write[]): Promise<void> {
    return this.checkpoints.withShadow(project.key, () => this.journal.write(project.root, writes));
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
