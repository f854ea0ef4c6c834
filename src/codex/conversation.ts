import { setTimeout as sleep } from "node:timers/promises";
import { clip, firstLine } from "../base/wording.js";
import type { RunningJob } from "../jobs/job.js";
import type { Project } from "../policy/project.js";
import type { Confinement } from "../sandbox/sandbox.js";
import type { AppServer } from "./app-server.js";
import type { Changes } from "./changes.js";
import type { Folders } from "./checks.js";
import { askOwner } from "./escalation.js";
import { loadThread, unloadThread } from "./loading.js";
import type { Order, RunnerServices } from "./order.js";
import { firstPrompt, followUpPrompt } from "./prompt.js";
import type { ThreadSettings } from "./threads.js";
import { Turn, type TurnRequest } from "./turn.js";
import type { Spent } from "./usage.js";

/** Codex's part of a job: its sandbox, its thread and its turn. */
export class Conversation {
  /** Set once Codex has been given the prompt. */
  turn?: Turn;
  readonly notes: string[] = [];
  /** A job shows one approval at a time. */
  private asking: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly services: RunnerServices,
    private readonly order: Order,
    private readonly settings: ThreadSettings,
    private readonly job: RunningJob,
    private readonly changes: Changes,
    private readonly onSpent: (spent: Spent) => void,
  ) {}

  private get mayWrite(): boolean {
    return this.settings.sandbox !== "read-only";
  }

  /** Has Codex take its turn, unless the job is stopped first. Afterwards none of its commands is running. */
  async run(folders: Folders): Promise<void> {
    const { codex, sandbox, threads } = this.services;
    const { settings, job, order, mayWrite } = this;
    const { server } = await codex.connect();
    const release = server.hold();
    let confinement: Confinement | undefined;
    let threadId: string | undefined;
    try {
      if (mayWrite) await this.changes.save(folders);
      if (settings.sandbox !== "danger-full-access")
        confinement = await sandbox.enter(folders, mayWrite, undefined, this.changes.unsaved);
      const loaded = await this.load(server, folders[0], confinement);
      threadId = loaded.threadId;
      const request = { ...loaded, ...this.turnRequest(folders, threadId) };
      if (job.signal.aborted) return;

      threads.save(threadId, order.project.root, settings);
      job.update({ threadId });
      const turn = new Turn(server, request);
      this.turn = turn;
      await Promise.all([turn.run(), this.relaySteering(turn)]);
      // Codex reads an API key only when it starts, so a new login needs a new process.
      if (turn.failure?.code === "codex_logged_out") server.retire();
    } finally {
      if (threadId) await unloadThread(server, threadId);
      release();
      await this.asking;
      const setAside = await confinement?.leave();
      if (setAside) this.notes.push(setAside);
    }
  }

  private load(server: AppServer, folder: Project, confinement?: Confinement) {
    const { sandbox, settings } = this.services;
    const { work } = this.order;
    const placement = {
      folder: folder.root,
      alsoUntrusted: [this.changes.historyFolder(folder)],
      profile: confinement?.profile,
      env: confinement?.env ?? sandbox.plainEnvironment(),
      mcpServers: settings.codex.mcpServers,
    };
    return loadThread(server, this.settings, placement, "threadId" in work ? work.threadId : undefined);
  }

  private turnRequest(folders: Folders, threadId: string): TurnRequest {
    const { job, order, settings } = this;
    const { work, project, format, maxRequests, otherModels } = order;
    const { approvals, stays, threads } = this.services;
    const [folder] = folders;
    return {
      threadId,
      earlierTokens: threads.tokens(threadId),
      prompt:
        "threadId" in work
          ? followUpPrompt(work.prompt, settings, order.newWorktree)
          : firstPrompt(project, work, settings, Boolean(format)),
      outputSchema: format?.schema,
      maxRequests,
      maxTokens: this.services.settings.codex.maxTokensPerJob,
      otherModels,
      signal: job.signal,
      onActivity: (line) => job.output.append(`${clip(folder.masker.mask(line), 4000)}\n`),
      onItem: (item, completed, at) => this.changes.onItem(item, completed, at),
      onSpent: (spent, threadTokens) => {
        this.onSpent(spent);
        threads.noteTokens(threadId, threadTokens);
      },
      mayEscalate: async (escalation, ended) => {
        const answer = this.asking.then(() =>
          askOwner(approvals, { job, folder, door: order.door }, escalation, ended),
        );
        this.asking = answer.catch(() => {});
        if (!(await answer)) return false;
        await this.changes.save(folders);
        stays.expect(escalation.paths ?? []);
        return true;
      },
    };
  }

  private async relaySteering(turn: Turn): Promise<void> {
    const { threads } = this.services;
    while (!turn.ended.aborted) {
      for (const { seq, text } of threads.posted(this.job.id)) {
        if (!(await turn.steer(text))) break;
        threads.withdraw(seq);
        this.job.output.append(`steered: ${firstLine(this.order.project.masker.mask(text))}\n`);
      }
      await sleep(100, undefined, { signal: turn.ended }).catch(() => {});
    }
  }
}
