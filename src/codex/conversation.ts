import { setTimeout as sleep } from "node:timers/promises";
import { clip, firstLine } from "../base/wording.js";
import type { RunningJob } from "../jobs/job.js";
import type { Changes } from "./changes.js";
import type { Folders } from "./checks.js";
import { Environment } from "./environment.js";
import { Escalations, type JobContext } from "./escalation.js";
import type { JobSpec, RunnerServices } from "./job-spec.js";
import { loadThread, unloadThread } from "./loading.js";
import { logItem } from "./logging.js";
import { Patches } from "./patches.js";
import type { Route } from "./relay.js";
import type { ThreadSettings } from "./threads.js";
import { Turn, type TurnRequest } from "./turn.js";

/** What one turn is given. Without `threadId` it starts a thread. */
export type Message = Pick<TurnRequest, "prompt" | "images" | "spentBefore"> & { threadId?: string };

/** One of Codex's turns in a job, with its sandbox and its thread. */
export class Conversation {
  /** Set once Codex has been given the prompt. */
  turn?: Turn;
  threadId?: string;
  readonly notes: string[] = [];

  constructor(
    private readonly services: RunnerServices,
    private readonly spec: JobSpec,
    private readonly settings: ThreadSettings,
    private readonly job: RunningJob,
    private readonly changes: Changes,
  ) {}

  /** Has Codex take its turn, unless the job is stopped first. Afterwards none of its commands is running. */
  async run(folders: Folders, message: Message): Promise<void> {
    const { services, settings, job, spec, changes } = this;
    const { codex, threads } = services;
    const { server } = await codex.connect();
    const release = server.retain();
    const ending = new AbortController();
    const onCommand = (id: string, command: string, outcome: string) =>
      this.turn?.steps.commands.set(id, { command, outcome });
    const context: JobContext = {
      job,
      channel: spec.channel,
      client: spec.client,
      folders,
      settings,
      changes,
      hosts: spec.hosts,
      ended: ending.signal,
      onCommand,
    };
    const escalations = new Escalations(services, context);
    const patches = new Patches(services.sandbox, escalations, context);
    const environment = new Environment(services, context, escalations, patches);
    let route: Route | undefined;
    let threadId: string | undefined;
    try {
      if (settings.sandbox !== "read-only") await changes.save(folders);
      await environment.start();
      const placement = {
        folder: folders[0].root,
        alsoUntrusted: [changes.historyFolder(folders[0])],
        mcpServers: services.settings.codex.mcpServers,
        projects: folders.map((folder) => (folder.origin ?? folder).root),
      };
      route = await codex.relay.open((socket) => environment.connect(socket));
      await server.request("environment/add", { environmentId: route.id, execServerUrl: route.url });
      threadId = await loadThread(server, settings, placement, message.threadId);
      const turn = new Turn(server, {
        ...this.turnRequest(folders, threadId, message),
        environments: [{ environmentId: route.id, cwd: placement.folder }],
        onItem: (item, completed, at) => {
          const judged = patches.onItem(item, completed);
          changes.onItem(item, completed, at);
          if (completed) logItem(job.log, folders[0], judged);
        },
        onRequest: async (request) => {
          if (request.method !== "item/fileChange/requestApproval") return escalations.answer(request);
          const { itemId, reason } = request.params;
          return {
            decision: (await patches.answer(itemId, await environment.scan(), reason)) ? "accept" : "decline",
          };
        },
      });
      if (job.signal.aborted) return;

      threads.save(threadId, spec.project.root, settings);
      job.update({ threadId });
      this.turn = turn;
      this.threadId = threadId;
      await Promise.all([turn.run(), this.relaySteering(turn)]);
      // Codex reads an API key only when it starts, so a new login needs a new process.
      if (turn.failure?.code === "codex_logged_out") server.retire();
    } finally {
      ending.abort();
      if (threadId) await unloadThread(server, threadId);
      // Resuming any thread consults every environment, and waits long on one that is trying to reconnect. One that has
      // never connected fails at once.
      const unconnected = route && { environmentId: route.id, execServerUrl: `${route.url}/ended` };
      if (unconnected) await server.request("environment/add", unconnected).catch(() => {});
      release();
      await escalations.settled();
      this.notes.push(...(await environment.close().finally(() => route?.close())));
    }
  }

  private turnRequest(folders: Folders, threadId: string, message: Message): Omit<TurnRequest, "onItem" | "onRequest"> {
    const { job, spec, settings } = this;
    const { format, maxRequests, otherModels } = spec;
    const { threads, usage } = this.services;
    const [folder] = folders;
    return {
      ...message,
      threadId,
      earlierTokens: threads.tokens(threadId),
      prompt: folders.reduce((text, { masker }) => masker.mask(text), message.prompt),
      outputSchema: format?.schema,
      maxRequests,
      maxTokens: this.services.settings.codex.maxTokensPerJob,
      otherModels,
      signal: job.signal,
      onActivity: (line) => job.output.append(`${clip(folder.masker.mask(line), 4000)}\n`),
      onCost: (cost, reroutedTo) =>
        usage.add({ jobId: job.id, tool: spec.tool, label: settings.label, model: reroutedTo ?? settings.model }, cost),
      onSpent: (_spent, threadTokens) => threads.noteTokens(threadId, threadTokens),
    };
  }

  private async relaySteering(turn: Turn): Promise<void> {
    const { threads } = this.services;
    while (!turn.ended.aborted) {
      for (const { seq, text } of threads.posted(this.job.id)) {
        const masked = this.spec.project.masker.mask(text);
        if (!(await turn.steer(masked))) break;
        threads.withdraw(seq);
        this.job.output.append(`steered: ${firstLine(masked)}\n`);
        this.job.log.add("steering", masked);
      }
      await sleep(100, undefined, { signal: turn.ended }).catch(() => {});
    }
  }
}
