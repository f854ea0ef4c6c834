import { TrestleError } from "../base/errors.js";
import type { Locks } from "../base/locks.js";
import type { Store } from "../base/store.js";
import { listSome } from "../base/wording.js";
import type { Checkpoints } from "../history/checkpoints.js";
import type { JobSteps } from "../history/job-steps.js";
import { linkedNames } from "../history/linked-names.js";
import type { Shadow } from "../history/shadow.js";
import type { Shadows } from "../history/shadows.js";
import type { NewStep, Step, Steps } from "../history/steps.js";
import { type Change, versionOf } from "../history/version.js";
import { fold } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { type Content, type FileChange, isSame, planDigest } from "./file-change.js";
import type { Journal, Write } from "./journal.js";

export interface Batch {
  plan(): FileChange[] | Promise<FileChange[]>;
  /** How the history lists it, if not as an edit of its files. */
  step?: Pick<NewStep, "kind" | "label">;
  /** True if its paths alone show that it writes no guarded file, which spares planning it twice. */
  isUnguarded?(): boolean;
  /** The digest of the plan that was previewed. No other may be written. */
  previewed?: string;
  /** The digest of the plan that the owner approved. Without it, no guarded file is written. */
  approved?: string;
}

export interface Applied {
  changes: FileChange[];
  stepId?: string;
  checkpointId?: string;
}

interface EditorServices {
  store: Store;
  locks: Locks;
  journal: Journal;
  shadows: Shadows;
  steps: Steps;
  jobSteps: JobSteps;
  checkpoints: Checkpoints;
}

/** Carries out batches of edits, one at a time in each project, whatever the number of processes. Each is a step. */
export class Editor {
  constructor(private readonly services: EditorServices) {}

  /** Runs `work` while no other batch or rollback can change the project. */
  exclusively<T>(project: Project, work: () => Promise<T>): Promise<T> {
    const { locks, journal, jobSteps } = this.services;
    return locks.withLock(`edit-${project.key}`, async () => {
      await journal.recover();
      await jobSteps.recover(project);
      return work();
    });
  }

  /** What the batch would do now. Planning waits its turn, so that it never sees another batch half done. */
  plan(project: Project, batch: Batch): Promise<FileChange[]> {
    return this.exclusively(project, () => checkedPlan(batch));
  }

  apply(project: Project, batch: Batch): Promise<Applied> {
    const { shadows, checkpoints } = this.services;
    return this.exclusively(project, async () => {
      const changes = await checkedPlan(batch);
      if (changes.length === 0) return { changes };
      const paths = changes.map(({ path }) => path.relative);
      const mayWrite = batch.approved
        ? batch.approved === planDigest(changes)
        : !paths.some((path) => project.files.isGuarded(path));
      if (!mayWrite) throw changedSince("it was checked");
      const { kind, label } = batch.step ?? { kind: "edit", label: `editing ${listSome(paths, 3)}` };
      return shadows.withLock(project, async (shadow) => {
        const prepared = await Promise.all(changes.map((change) => prepare(project, shadow, change, paths)));
        const [saved, writes] = [prepared.flatMap((each) => each.saved), prepared.map((each) => each.write)];
        const isFirst = kind !== "plan" && !checkpoints.hasFresh(project);
        const checkpointId = isFirst ? checkpoints.mark(project, `Before ${label}`).id : undefined;
        const step = await this.write(project, { kind, label, checkpointId }, saved, writes);
        return { changes, stepId: step.id, checkpointId };
      });
    });
  }

  /**
   * Records a step, whose versions are saved already, and only then writes it. The caller has the project and holds the
   * shadow's lock, or a snapshot could hold half of the batch.
   */
  async write(project: Project, newStep: NewStep, changes: readonly Change[], writes: readonly Write[]): Promise<Step> {
    const { store, steps, journal } = this.services;
    const step = store.transaction(() => {
      const begun = steps.begin(project, newStep);
      steps.add(begun, changes);
      return begun;
    });
    try {
      await journal.write(project.root, writes);
    } catch (error) {
      this.tryTo(step, () => steps.remove(step));
      throw error;
    }
    this.tryTo(step, () => steps.end(step));
    return step;
  }

  /** The caller must hear what became of the files, even if the store cannot be written. */
  private tryTo(step: Step, close: () => void): void {
    try {
      close();
    } catch {
      this.services.steps.abandon(step);
    }
  }
}

async function save(shadow: Shadow, { path, before, after }: FileChange): Promise<Change> {
  const version = async (content: Content | undefined, flush: boolean) =>
    content &&
    versionOf(
      await shadow.writeBlob(content.bytes, flush),
      content.link ? undefined : (content.mode ?? shadow.usualMode(false)),
    );
  const [old, next] = await Promise.all([version(before, true), version(after, false)]);
  return { path: path.relative, before: old, after: next };
}

/** Saves a change, and says how to write it. `inBatch` are the paths of all the batch's changes. */
async function prepare(project: Project, shadow: Shadow, change: FileChange, inBatch: readonly string[]) {
  const saved = await save(shadow, change);
  const isRewritten = change.before && change.after && !change.isAnotherFile;
  const links = isRewritten ? await linkedNames(project, change.path.absolute) : undefined;
  const alsoChanged = links?.filter((path) => !inBatch.includes(path)).map((path) => ({ ...saved, path })) ?? [];
  return { saved: [saved, ...alsoChanged], write: toWrite(change, !links) };
}

function toWrite({ path, stamp, after, source }: FileChange, isAnotherFile: boolean): Write {
  const write = { path: path.absolute, expected: stamp, mode: after?.mode, isAnotherFile };
  if (after?.link) return { ...write, content: { linkTo: after.bytes } };
  // Under a name that differs only in case, the journal could not tell the moved file from the one that it came from.
  const isMoved = source && isSame(source.before, after) && fold(source.path.absolute) !== fold(path.absolute);
  if (isMoved) return { ...write, content: { movedFrom: source.path.absolute } };
  return { ...write, content: after?.bytes, renamedFrom: source?.path.absolute };
}

async function checkedPlan({ plan, previewed }: Batch): Promise<FileChange[]> {
  const changes = await plan();
  if (previewed === undefined || previewed === planDigest(changes)) return changes;
  throw changedSince("its preview");
}

function changedSince(moment: string): TrestleError {
  return new TrestleError(
    "stale_edit",
    `A file of the batch has changed since ${moment}. Nothing was written.`,
    "Send the batch again.",
  );
}
