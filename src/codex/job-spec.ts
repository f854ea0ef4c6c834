import type { Settings } from "../base/settings-schema.js";
import type { Commands } from "../commands/commands.js";
import type { Approvals } from "../policy/approvals.js";
import type { Channel } from "../policy/audit.js";
import type { Client } from "../policy/client.js";
import type { Project, Projects } from "../policy/project.js";
import type { Host } from "../sandbox/proxy.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { AnswerFormat } from "./answer-schema.js";
import type { Codex } from "./codex.js";
import type { Assignment } from "./prompt.js";
import type { ThreadSettings, Threads } from "./threads.js";
import type { Usage } from "./usage.js";

export interface RunnerServices {
  settings: Settings;
  codex: Codex;
  sandbox: Sandbox;
  projects: Projects;
  commands: Commands;
  approvals: Approvals;
  threads: Threads;
  usage: Usage;
}

/** One Codex job, with every setting already checked. */
export interface JobSpec {
  tool: string;
  channel: Channel;
  client: Client;
  project: Project;
  settings: ThreadSettings;
  /** A new thread's assignment, or a follow-up. */
  work: Assignment | { threadId: string; prompt: string };
  newWorktree?: boolean;
  format?: AnswerFormat & { asksForChanges?(answer: string): boolean };
  /** Data URLs. */
  images?: string[];
  /** What the owner has let it reach. They are fixed before it starts, as Codex could name more in a project file. */
  hosts?: Host[];
  maxRequests: number;
  otherModels: string[];
  notes: string[];
}
