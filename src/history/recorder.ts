import { closeSync, existsSync, openSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { listSome } from "../base/wording.js";
import type { Activity } from "../jobs/activity.js";
import type { Project } from "../policy/project.js";
import { attribute, type Evidence } from "./attribution.js";
import type { Checkpoints } from "./checkpoints.js";
import { type Base, baseOf, changesBeyondTrees } from "./job-base.js";
import { pauseAfter, SHORTEST_PAUSE_MS } from "./polling.js";
import { keepWithinSize } from "./pruning.js";
import type { Shadow } from "./shadow.js";
import type { Shadows } from "./shadows.js";
import type { Snapshots } from "./snapshots.js";
import { changesBetween, loadState, versionsIn } from "./state.js";
import type { Step, Steps } from "./steps.js";
import { byPath, type Change, UNSAVED } from "./version.js";

/** Polling stops once it has saved this much, or marked this many overwritten versions. */
const MOST_POLLED_BYTES = 256 * 2 ** 20;
const MOST_OVERWRITES = 10;
/** After a job that has saved more than this, the size of the history is checked at once. */
const CHECKED_BYTES = 2 ** 20;
const HEARTBEAT_MS = 250;
/** A job's processes end with Trestle's, so nothing that changed this long after the last heartbeat is the job's. */
const AFTER_HEARTBEAT_MS = 1500;

export interface RecorderServices {
  checkpoints: Checkpoints;
  store: Store;
  shadows: Shadows;
  snapshots: Snapshots;
  steps: Steps;
}

const ALWAYS_RUNNING: Evidence = { wasRunning: () => true };

/** Records a job's step by comparing snapshots, and leaves out what other steps did meanwhile. */
export class Recorder {
  /** The tree of the snapshot with which the step ended, if one could be taken. */
  endTree?: string;
  private heartbeat?: NodeJS.Timeout;
  private polling?: NodeJS.Timeout;
  private savedBytes = 0;
  private overwrites = 0;
  /** The files whose present version may be the owner's. */
  private readonly uncertain = new Set<string>();

  private constructor(
    private readonly services: RecorderServices,
    private readonly project: Project,
    readonly step: Step,
    private base: Base,
    private readonly activity?: Activity,
  ) {}

  /** The caller holds the shadow's lock. `base` is from `baseOf`. */
  static start(services: RecorderServices, project: Project, step: Step, base: Base, activity?: Activity): Recorder {
    const recorder = new Recorder(services, project, step, base, activity);
    recorder.saveBase(base);
    const file = recorder.heartbeatFile;
    closeSync(openSync(file, "w"));
    recorder.heartbeat = setInterval(
      () => entryAt(file) && utimesSync(file, new Date(), new Date()),
      HEARTBEAT_MS,
    ).unref();
    return recorder;
  }

  /** Ends the step of a job whose process was killed. */
  static async recover(services: RecorderServices, project: Project, step: Step & { base: string }): Promise<void> {
    const recorder = new Recorder(services, project, step, JSON.parse(step.base));
    const aliveAt = entryAt(recorder.heartbeatFile)?.mtimeMs ?? Date.now();
    await recorder.end({ wasRunning: (changedAt = 0) => changedAt < aliveAt + AFTER_HEARTBEAT_MS }, aliveAt);
  }

  /** Absolute paths of what is too large to save. The sandbox must keep them read-only. */
  get unsaved(): string[] {
    return this.base.unsaved.map((path) => join(this.project.root, path)).filter(entryAt);
  }

  /** Records what has changed since the last call. */
  record(evidence = ALWAYS_RUNNING): Promise<void> {
    return this.services.shadows.withLock(this.project, async (shadow) => {
      if (this.heartbeat) await this.compare(shadow, evidence);
    });
  }

  /** Has `record` called now and then, so that a file that the owner saves is not lost if the job overwrites it later. */
  poll(record = () => this.record(), pauseMs = SHORTEST_PAUSE_MS): void {
    const { steps } = this.services;
    const look = async () => {
      const [startedAt, savedBefore] = [Date.now(), this.savedBytes];
      // With another job at work, this one would claim its changes.
      if (!steps.open().some(({ id, project }) => id !== this.step.id && project === this.step.project)) await record();
      const pause = pauseAfter(Date.now() - startedAt, this.savedBytes - savedBefore, Date.now() - this.step.startedAt);
      if (this.heartbeat && this.savedBytes < MOST_POLLED_BYTES) this.poll(record, pause);
    };
    this.polling = setTimeout(() => look().catch(() => {}), pauseMs).unref();
  }

  async end(evidence = ALWAYS_RUNNING, endedAt?: number): Promise<void> {
    const { shadows, steps } = this.services;
    clearInterval(this.heartbeat);
    clearTimeout(this.polling);
    this.heartbeat = undefined;
    const finish = async (shadow: Shadow) => {
      // Two processes may both come to recover it.
      if (!steps.open().some(({ id }) => id === this.step.id)) return;
      // Trying again would help neither if the owner has emptied the history nor if the project has grown too large.
      if (existsSync(shadow.keptPath(this.base.details))) {
        try {
          await this.compare(shadow, evidence);
          this.endTree = this.base.tree;
        } catch (error) {
          if (asTrestleError(error).code !== "over_limit") throw error;
        }
      }
      steps.end(this.step, endedAt && Math.round(endedAt));
      rmSync(this.heartbeatFile, { force: true });
      // The job's result must not depend on this. The hourly pruning tries again, and logs a failure.
      if (this.savedBytes > CHECKED_BYTES)
        await keepWithinSize(this.services, this.project.root, shadow).catch(() => {});
    };
    await shadows.withLock(this.project, finish).catch((error) => {
      // A later call completes the step. A job's result would lack its files, but a commit must not be called failed.
      steps.abandon(this.step);
      if (this.step.jobId) throw error;
    });
  }

  private async compare(shadow: Shadow, evidence: Evidence): Promise<void> {
    const { store, snapshots, steps } = this.services;
    const { project, base, step } = this;
    const then = loadState(shadow, base.tree, base.details);
    const takenAt = Date.now();
    const now = await snapshots.take(project, shadow);
    const next = { ...(await baseOf(project, shadow, now, 0, Boolean(base.private))), takenAt };
    const found = [...(await changesBetween(shadow, then, now)), ...changesBeyondTrees(project, base, then, now, next)];

    const others = byPath(
      steps.changesAfter(project.root, base.position).filter((change) => change.step.kind !== "outside"),
    );
    // The job may have put back what another step changed, or the owner what the job changed.
    const paths = new Set(found.map(({ path }) => path));
    const touched = new Set([...others.keys(), ...(evidence.written?.keys() ?? [])]);
    const same = await versionsIn(
      shadow,
      now,
      [...touched].filter((path) => !paths.has(path)),
    );
    for (const [path, version] of same) if (version !== UNSAVED) found.push({ path, before: version, after: version });

    this.activity?.sample();
    const elsewhere = steps.editsOfOverlapping(project.root, base.takenAt);
    const isSetAside = (path: string) => this.uncertain.has(path) && project.files.isProtected(path);
    const clues = {
      isSetAside,
      ...evidence,
      root: project.root,
      since: base.takenAt,
      others,
      elsewhere,
      activity: this.activity,
    };
    const { own, outside } = await attribute(found, clues);
    this.markOverwrites(own);
    this.savedBytes += now.addedBytes;
    this.base = store.transaction(() => {
      if (own.length > 0) steps.add(step, own);
      if (outside.length > 0) this.addOutside(outside);
      return this.saveBase({ ...next, position: steps.position(project.root) });
    });
  }

  /** Lists a checkpoint before the job replaces a version that may be the owner's. */
  private markOverwrites(own: readonly Change[]): void {
    // A log only grows, so its earlier versions are of no use.
    const paths = own.map(({ path }) => path).filter((path) => this.uncertain.has(path) && !path.endsWith(".log"));
    if (paths.length > 0 && this.overwrites++ < MOST_OVERWRITES) {
      const note = `While ${this.name} ran, before it changed ${listSome(paths, 3)} again`;
      this.services.checkpoints.markInJob(this.project, note);
    }
    for (const { path, uncertain } of own) if (uncertain) this.uncertain.add(path);
  }

  /** All that others do during one job is one step, however often the owner saves. */
  private addOutside(changes: readonly Change[]): void {
    const { steps } = this.services;
    const { jobId, project } = this.step;
    const known = steps.ofJob(jobId ?? "").find((each) => each.kind === "outside" && each.project === project);
    const label = `Changed by someone else while ${this.name} ran`;
    const step = known ?? steps.begin(this.project, { kind: "outside", label, jobId });
    steps.add(step, changes);
    steps.end(step);
  }

  private get name(): string {
    return this.step.jobId ?? this.step.label;
  }

  private saveBase(base: Base): Base {
    this.services.store.run("UPDATE steps SET base = ? WHERE seq = ?", JSON.stringify(base), this.step.seq);
    return base;
  }

  private get heartbeatFile(): string {
    return join(this.services.shadows.of(this.project).folder, `alive-${this.step.id}`);
  }
}
