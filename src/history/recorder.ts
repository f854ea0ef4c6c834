import { closeSync, openSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { isReadable } from "../base/files.js";
import { forEachPaced } from "../base/pacing.js";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import type { Project } from "../policy/project.js";
import { isRebuildable } from "./rebuildable.js";
import type { Shadow } from "./shadow.js";
import type { Shadows } from "./shadows.js";
import type { Snapshot } from "./snapshot.js";
import type { Snapshots } from "./snapshots.js";
import { changesBetween, keepDetails, loadState, passedOverIn, type State, saveFiles, versionsIn } from "./state.js";
import type { Step, StepChange, Steps } from "./steps.js";
import { byPath, type Change, UNSAVED, type Version } from "./version.js";

const HEARTBEAT_MS = 250;
/** A job's processes end with Trestle's, so nothing that changed this long after the last heartbeat is the job's. */
const AFTER_HEARTBEAT_MS = 1500;

export interface RecorderServices {
  store: Store;
  shadows: Shadows;
  snapshots: Snapshots;
  steps: Steps;
}

/** The state up to which a job's changes are recorded. */
export interface Base {
  tree: string;
  details: string;
  position: number;
  takenAt: number;
  unsaved: string[];
  /** The private files, saved only for a job that runs outside the sandbox and so could overwrite them. */
  private?: [string, Version][];
}

/** What is known of who wrote. */
export interface Evidence {
  /** Whether a command of the job's may have written at that time. It is unknown for a file that has gone or was moved. */
  wasRunning(changedAt: number | undefined): boolean;
  /** Files as the job is known to have left them. */
  written?: ReadonlyMap<string, Version | undefined>;
}

const ALWAYS_RUNNING: Evidence = { wasRunning: () => true };

/** Records a job's step by comparing snapshots, and leaves out what other steps did meanwhile. */
export class Recorder {
  private heartbeat?: NodeJS.Timeout;

  private constructor(
    private readonly services: RecorderServices,
    private readonly project: Project,
    readonly step: Step,
    private base: Base,
  ) {}

  /** The caller holds the shadow's lock. `base` is from `baseOf`. */
  static start(services: RecorderServices, project: Project, step: Step, base: Base): Recorder {
    const recorder = new Recorder(services, project, step, base);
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
    return this.services.shadows.withLock(this.project, (shadow) => this.compare(shadow, evidence));
  }

  async end(evidence = ALWAYS_RUNNING, endedAt?: number): Promise<void> {
    const { shadows, steps, store } = this.services;
    clearInterval(this.heartbeat);
    try {
      await shadows.withLock(this.project, async (shadow) => {
        // Two processes may both come to recover it.
        if (!steps.open().some(({ id, base }) => id === this.step.id && base === JSON.stringify(this.base))) return;
        await this.compare(shadow, evidence);
        steps.end(this.step, endedAt && Math.round(endedAt));
        rmSync(this.heartbeatFile, { force: true });
      });
    } catch (error) {
      // As on a full disk. A lease that no process has lets the next call finish this.
      store.run("UPDATE steps SET lease = 'none' WHERE seq = ?", this.step.seq);
      throw error;
    }
  }

  private async compare(shadow: Shadow, evidence: Evidence): Promise<void> {
    const { store, snapshots, steps } = this.services;
    const { project, base, step } = this;
    const then = loadState(shadow, base.tree, base.details);
    const takenAt = Date.now();
    const now = await snapshots.take(project, shadow);
    const next = { ...(await baseOf(project, shadow, now, 0, Boolean(base.private))), takenAt };
    const found = [...(await changesBetween(shadow, then, now)), ...this.beyondTrees(then, now, next)];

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

    const [own, outside]: [Change[], Change[]] = [[], []];
    await forEachPaced(found, (change) =>
      this.attribute(change, others.get(change.path) ?? [], evidence, own, outside),
    );
    store.transaction(() => {
      if (own.length > 0) steps.add(step, own);
      if (outside.length > 0) {
        const label = `Changed by someone else while ${step.jobId ?? step.label} ran`;
        steps.record(project, { kind: "outside", label, jobId: step.jobId }, outside);
      }
      this.saveBase({ ...next, position: steps.position(project.root) });
    });
  }

  /** Follows one file from version to version, and gives each change to the job, or to someone else. */
  private attribute(change: Change, others: StepChange[], evidence: Evidence, own: Change[], outside: Change[]): void {
    const { path } = change;
    let version = change.before;
    const advance = (after: Version | undefined, list?: Change[], uncertain?: boolean) => {
      if (after !== version) list?.push({ path, before: version, after, uncertain });
      version = after;
    };
    const unexplained = (after: Version | undefined, changedAt?: number) =>
      evidence.wasRunning(changedAt) ? advance(after, own, true) : advance(after, outside);
    for (const other of others) {
      // A step that began before the base may start from an older version.
      if (other.step.startedAt >= this.base.takenAt) unexplained(other.before);
      advance(other.after);
    }
    if (evidence.written?.has(path) && others.length === 0) advance(evidence.written.get(path), own);
    // A file in a folder that was moved keeps its old time.
    const changedAt = change.after ? entryAt(join(this.project.root, path))?.ctimeMs : undefined;
    unexplained(change.after, changedAt && changedAt > this.base.takenAt - 20 ? changedAt : undefined);
  }

  /** Changes to what no tree holds: private files, new files that are too large, and rebuildable folders that have gone. */
  private beyondTrees(then: State, now: Snapshot, next: Base): Change[] {
    const { root, files } = this.project;
    const [before, after] = [new Map(this.base.private), new Map(next.private)];
    const secret = [...new Set([...before.keys(), ...after.keys()])];
    const wasPassedOver = passedOverIn(then);
    return [
      ...secret.map((path) => ({ path, before: before.get(path), after: after.get(path) })),
      ...now.unsaved
        .filter(
          (path) => !wasPassedOver(path) && (entryAt(join(root, path))?.birthtimeMs ?? 0) > this.base.takenAt - 20,
        )
        .map((path) => ({ path, after: UNSAVED })),
      ...then.passedOver
        .filter(
          (path) =>
            !path.includes("\uFFFD") &&
            !entryAt(join(root, path)) &&
            !files.isPrivate(`${path}/`) &&
            !files.isPrivate(path),
        )
        .map((path) => ({ path, before: UNSAVED })),
    ];
  }

  private saveBase(base: Base): void {
    this.services.store.run("UPDATE steps SET base = ? WHERE seq = ?", JSON.stringify(base), this.step.seq);
    this.base = base;
  }

  private get heartbeatFile(): string {
    return join(this.services.shadows.of(this.project).folder, `alive-${this.step.id}`);
  }
}

export async function baseOf(
  project: Project,
  shadow: Shadow,
  snapshot: Snapshot,
  position: number,
  withPrivate: boolean,
) {
  const { tree, unsaved } = snapshot;
  const secret = withPrivate
    ? [...(await saveFiles(shadow, project.root, filesUnder(project.root, snapshot.private)))]
    : undefined;
  return {
    tree,
    details: keepDetails(shadow, snapshot),
    position,
    takenAt: Date.now(),
    unsaved,
    private: secret,
  } satisfies Base;
}

function filesUnder(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const isFolder = entryAt(join(root, path))?.isDirectory();
    // A Python environment is often called .env.
    if (isFolder && (isRebuildable(join(root, path)) || !isReadable(join(root, path)))) return [];
    const names = isFolder ? readdirSync(join(root, path)).filter((name) => name !== ".git") : undefined;
    return names
      ? filesUnder(
          root,
          names.map((name) => `${path}/${name}`),
        )
      : [path].filter(() => isReadable(join(root, path)));
  });
}
