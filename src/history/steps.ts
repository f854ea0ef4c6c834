import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { overlaps, pathFrom } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { firstLine } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import type { Change } from "./version.js";

/** The session of what the owner does in the terminal or the console. */
export const OWNER = "owner";

export const HOW_TO_LIST = {
  model: "List them with checkpoints.",
  owner: "Old ones are removed. trestle checkpoints lists the rest.",
};

/** `outside` is what someone else changed while a job ran. `saved` only holds an ignored file for older checkpoints. */
type StepKind = "edit" | "plan" | "worktree" | "rollback" | "command" | "commit" | "codex" | "outside" | "saved";

/** One call that wrote to a project. */
export interface Step {
  seq: number;
  id: string;
  project: string;
  /** Empty for a caller that has none, such as a coding agent. */
  session: string;
  kind: StepKind;
  label: string;
  jobId: string | null;
  /** The checkpoint that was taken for it, if one was. */
  checkpointId: string | null;
  /** The process that is still writing. */
  lease: string | null;
  /** For a job that is still writing, JSON: the state up to which its changes are recorded. */
  base: string | null;
  startedAt: number;
  endedAt: number | null;
}

export type NewStep = Pick<Step, "kind" | "label"> & Partial<Pick<Step, "jobId" | "checkpointId">>;

export interface StepChange extends Change {
  step: Step;
}

/** The record of who changed which files, and when. A step's changes come in batches, numbered across all steps. */
export class Steps {
  private readonly abandoned = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
  ) {}

  begin(project: Project, { kind, label, jobId = null, checkpointId = null }: NewStep): Step {
    const id = newId("step");
    this.store.insert("steps", {
      ...{ id, kind, jobId, checkpointId, project: project.root, session: project.session ?? "" },
      ...{ label: firstLine(project.masker.mask(label), 120), lease: this.locks.lease, startedAt: Date.now() },
    });
    return this.find(project.root, id);
  }

  add(step: Step, changes: readonly Change[]): void {
    this.store.insert("changes", { step: step.seq, files: JSON.stringify(changes) });
  }

  /** A step that has changed nothing leaves no record. */
  end({ seq }: Step, endedAt = Date.now()): void {
    if (this.store.run("DELETE FROM steps WHERE seq = ?1 AND NOT EXISTS (SELECT 1 FROM changes WHERE step = ?1)", seq))
      return;
    this.store.run("UPDATE steps SET lease = NULL, base = NULL, endedAt = ? WHERE seq = ?", endedAt, seq);
  }

  /** Leaves a step that cannot be ended now, as on a full disk, to be recovered by a later call. */
  abandon({ id }: Step): void {
    this.abandoned.add(id);
  }

  remove({ seq }: Pick<Step, "seq">): void {
    this.store.run("DELETE FROM changes WHERE step = ?", seq);
    this.store.run("DELETE FROM steps WHERE seq = ?", seq);
  }

  find(root: string, id: string): Step {
    const step = this.store.get<Step>("SELECT * FROM steps WHERE project = ? AND id = ?", root, id);
    if (step) return step;
    throw new TrestleError("not_found", `This project has no step ${id}.`, HOW_TO_LIST);
  }

  /** Newest first. */
  list(root: string): Step[] {
    return this.store.all("SELECT * FROM steps WHERE project = ? AND kind != 'saved' ORDER BY seq DESC", root);
  }

  /** The steps that have changed something since `position`, newest first. */
  after(root: string, position: number): Step[] {
    const sql =
      "SELECT * FROM steps WHERE project = ? AND seq IN (SELECT step FROM changes WHERE seq > ?) ORDER BY seq DESC";
    return this.store.all(sql, root, position);
  }

  /** The step with this id, or the steps that the job with this id made itself. */
  named(id: string): Step[] {
    return this.store.all("SELECT * FROM steps WHERE id = ?1 OR jobId = ?1 AND kind != 'outside' ORDER BY seq", id);
  }

  ofJob(jobId: string): Step[] {
    return this.store.all("SELECT * FROM steps WHERE jobId = ? ORDER BY seq", jobId);
  }

  /** The steps of all projects that have not ended. Those that are `abandoned` have nobody to end them. */
  open(): (Step & { abandoned: boolean })[] {
    const open = this.store.all<Step & { lease: string }>("SELECT * FROM steps WHERE lease IS NOT NULL");
    return open.map((step) => ({ ...step, abandoned: this.abandoned.has(step.id) || !this.locks.isAlive(step.lease) }));
  }

  /** The number of the project's latest batch of changes. */
  position(root: string): number {
    const sql =
      "SELECT c.seq FROM changes c CROSS JOIN steps s ON s.seq = c.step WHERE s.project = ? ORDER BY c.seq DESC LIMIT 1";
    return this.store.get<{ seq: number }>(sql, root)?.seq ?? 0;
  }

  positionBefore({ seq, project }: Step): number {
    const first = this.store.get<{ seq: number | null }>(
      "SELECT min(seq) AS seq FROM changes WHERE step = ?",
      seq,
    )?.seq;
    return first ? first - 1 : this.position(project);
  }

  /** Oldest first. */
  changesAfter(root: string, position: number): StepChange[] {
    return this.changes("s.project = ? AND c.seq > ?", root, position);
  }

  changesOf({ seq }: Step): StepChange[] {
    return this.changes("s.seq = ?", seq);
  }

  /** What others changed while a job ran, between two times. A save during the job is seen a little later than it is made. */
  changesBeside(root: string, jobId: string, from: number, to: number): StepChange[] {
    const byOtherSteps = "s.jobId IS NOT ?2 AND s.kind != 'saved' AND s.startedAt > ?3 AND s.startedAt <= ?4";
    const byOwner = "s.jobId = ?2 AND s.kind = 'outside' AND s.endedAt > ?3";
    return this.changes(`s.project = ?1 AND (${byOtherSteps} OR ${byOwner})`, root, jobId, from, to);
  }

  /** What was edited since `time` by way of a project that lies above or below `root`, with paths from `root`. */
  editsOfOverlapping(root: string, time: number): Change[] {
    const condition = "s.project != ? AND s.startedAt >= ? AND s.kind IN ('edit', 'plan', 'worktree', 'rollback')";
    return this.changes(condition, root, time)
      .filter(({ step }) => overlaps(step.project, root))
      .map(({ step, path, before, after }) => ({ path: pathFrom(root, join(step.project, path)), before, after }));
  }

  /** Every path that the edit tools have written. */
  editedPaths(root: string): Set<string> {
    const sql = `SELECT DISTINCT file.value ->> 'path' AS path FROM steps s JOIN changes c ON c.step = s.seq,
      json_each(c.files) file WHERE s.project = ? AND s.kind IN ('edit', 'saved')`;
    return new Set(this.store.all<{ path: string }>(sql, root).map(({ path }) => path));
  }

  private changes(condition: string, ...values: (string | number)[]): StepChange[] {
    const sql = `SELECT s.*, c.files FROM changes c JOIN steps s ON s.seq = c.step WHERE ${condition} ORDER BY c.seq`;
    return this.store.all<Step & { files: string }>(sql, ...values).flatMap(({ files, ...step }) => {
      const changes: Change[] = JSON.parse(files);
      return changes.map((change) => ({ ...change, step }));
    });
  }
}
