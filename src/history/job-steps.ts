import type { RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import type { Checkpoints } from "./checkpoints.js";

export interface CommandStep {
  label: string;
  isDangerous: boolean;
  sandboxed: boolean;
}

/** The record of a job that is writing to one folder. */
export interface OpenStep {
  /** Absolute paths of what is too large to save. The sandbox must keep them read-only. */
  unsaved: string[];
  end(): Promise<void>;
}

/** Records what commands write. */
export class JobSteps {
  constructor(private readonly checkpoints: Checkpoints) {}

  async beginCommand(project: Project, job: RunningJob, command: CommandStep): Promise<OpenStep> {
    const take = command.isDangerous || !command.sandboxed ? "take" : "takeFirst";
    job.update({ checkpointId: (await this.checkpoints[take](project, `Before ${command.label}`))?.id });
    return { unsaved: [], end: async () => {} };
  }

  /** What an approval to leave the sandbox is bound to, and what the owner should know before giving it. */
  async beforeLeavingSandbox(project: Project): Promise<{ content: string; detail?: string }> {
    return { content: (await this.checkpoints.snapshot(project)).tree };
  }
}
