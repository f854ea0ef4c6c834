import { setTimeout as sleep } from "node:timers/promises";
import { TrestleError } from "../base/errors.js";
import { overlaps } from "../base/paths.js";
import { listPaths } from "../git/git.js";
import type { RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import { baseOf } from "./job-base.js";
import { Recorder, type RecorderServices } from "./recorder.js";
import { saveFiles } from "./state.js";
import type { NewStep, Step } from "./steps.js";

/** A job that is about to end is waited for. */
const PATIENCE_MS = 3000;

interface JobStep extends Pick<NewStep, "kind" | "label"> {
  /** Work that may change much gets a checkpoint of its own, even if the session has a fresh one. */
  isDangerous: boolean;
  sandboxed: boolean;
}

/** The steps of work whose writes cannot be known beforehand: commands, Codex's turns, and git's hooks. */
export class JobSteps {
  constructor(private readonly services: RecorderServices) {}

  async beginCommand(project: Project, job: RunningJob, command: Omit<JobStep, "kind">): Promise<Recorder> {
    const recorder = await this.begin(project, { ...command, kind: "command" }, job);
    recorder.poll();
    return recorder;
  }

  /** Saves the project. The job is told of the checkpoint, if one is taken. */
  async begin(
    project: Project,
    { kind, label, isDangerous, sandboxed }: JobStep,
    job?: Pick<RunningJob, "id" | "update" | "activity">,
  ) {
    const { shadows, snapshots, checkpoints, steps } = this.services;
    await this.recover(project);
    return shadows.withLock(project, async (shadow) => {
      const startedAt = Date.now();
      const snapshot = await snapshots.take(project, shadow);
      const isWanted = job && (isDangerous || !sandboxed || !checkpoints.hasFresh(project));
      const checkpoint = isWanted ? await checkpoints.add(project, shadow, snapshot, `Before ${label}`) : undefined;
      job?.update({ checkpointId: checkpoint?.id });
      // One that only serves again keeps its own place in the list.
      const checkpointId = checkpoint && checkpoint.createdAt >= startedAt ? checkpoint.id : undefined;
      const base = await baseOf(project, shadow, snapshot, steps.position(project.root), !sandboxed);
      const step = steps.begin(project, { kind, label, jobId: job?.id, checkpointId });
      return Recorder.start(this.services, project, step, base, job?.activity);
    });
  }

  /** What an approval to leave the sandbox is bound to, and what the owner should know before giving it. */
  async beforeLeavingSandbox(project: Project): Promise<{ content: string; detail?: string }> {
    const { snapshots } = this.services;
    const { unsaved } = await snapshots.take(project);
    const detail = unsaved[0] && `Too large to save, so a change to these cannot be undone: ${listPaths(unsaved, 20)}`;
    return { content: (await snapshots.source(project)).tree, detail };
  }

  /** Completes the project's steps whose process was killed. The journal has been recovered. */
  async recover(project: Project): Promise<void> {
    const { shadows, steps } = this.services;
    shadows.follow(project.root);
    for (const step of steps.open()) {
      if (!step.abandoned || step.project !== project.root) continue;
      const { base } = step;
      if (base) await Recorder.recover(this.services, { ...project, session: step.session }, { ...step, base });
      else await this.settleBatch(project, step);
    }
  }

  /** Waits a moment for the jobs that write to the project, and then refuses. */
  async waitForWriters(project: Project): Promise<void> {
    for (const deadline = Date.now() + PATIENCE_MS; this.writer(project) && Date.now() < deadline; ) await sleep(50);
    this.refuseWriters(project);
  }

  refuseWriters(project: Project): void {
    const step = this.writer(project);
    if (!step) return;
    const cause = `${step.jobId ?? "A commit"} (${step.label}) is still running and may write to the project. Nothing was changed.`;
    throw new TrestleError("busy", cause, "Wait for that job or cancel it, then roll back.");
  }

  private writer({ root }: Project): Step | undefined {
    return this.services.steps.open().find((step) => step.base && !step.abandoned && overlaps(step.project, root));
  }

  /** A batch is recorded before it is written. If the files show that it was undone, the record goes too. */
  private settleBatch(project: Project, step: Step): Promise<void> {
    const { shadows, steps } = this.services;
    return shadows.withLock(project, async (shadow) => {
      const changes = steps.changesOf(step);
      const present = await saveFiles(
        shadow,
        project.root,
        changes.map(({ path }) => path),
      );
      if (changes.every(({ path, before }) => present.get(path) === before)) steps.remove(step);
      else steps.end(step, step.startedAt);
    });
  }
}
