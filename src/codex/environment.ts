import type { WebSocket } from "ws";
import { hint } from "../base/body.js";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { refuseMask } from "../commands/assess.js";
import type { Project } from "../policy/project.js";
import type { Host } from "../sandbox/proxy.js";
import type { Escalations, JobContext } from "./escalation.js";
import { type Answer, Executor, type Message, type Params, refusal } from "./executor.js";
import type { RunnerServices } from "./job-spec.js";
import { logProcess, type ProcessLog } from "./logging.js";
import type { Patches } from "./patches.js";
import { ProcessOutput } from "./process-output.js";

/** How far Codex may fall behind on a command's output before the command has to wait. */
const BACKLOG_BYTES = 2 ** 20;
const LAST_OUTPUT_MS = 500;
const FORGET_MS = 30_000;

const ONLY_LOOKS = /^fs\/(?:getMetadata|canonicalize|watch\w*|unwatch)$/;
const WRITES = /^fs\/(?:write\w*|remove|createDirectory|copy)$/;

/**
 * A job's execution environment. The app-server sends every command and file operation here, and Trestle passes it to
 * an exec-server in its own sandbox. So Trestle, and no setting of Codex's, decides what a command sees and may do,
 * and output is masked before it can reach the model's provider.
 */
export class Environment {
  private socket?: WebSocket;
  private main?: Promise<Executor>;
  private greeting: Answer = {};
  private isClosed = false;
  private readonly executors = new Map<Executor, Promise<void>>();
  private readonly handling = new Set<Promise<void>>();
  private readonly processes = new Map<string, { executor: Executor; output: ProcessOutput; isApproved: boolean }>();
  private readonly notes = new Set<string>();

  constructor(
    private readonly services: RunnerServices,
    private readonly context: JobContext,
    private readonly escalations: Escalations,
    private readonly patches: Patches,
  ) {}

  /** The job's folders as they are now. */
  scan(): Promise<Project[]> {
    return Promise.all(this.context.folders.map((folder) => this.services.projects.rescan(folder)));
  }

  /** Throws if the sandbox does not start, before any usage is spent. */
  async start(): Promise<void> {
    await this.mainExecutor();
  }

  connect(socket: WebSocket): void {
    this.socket = socket;
    socket.on("message", (data) => {
      const handled = this.receive(String(data)).finally(() => this.handling.delete(handled));
      this.handling.add(handled);
    });
  }

  /** Afterwards none of the job's commands is running. Returns what the sandbox has to say. */
  async close(): Promise<string[]> {
    this.isClosed = true;
    this.socket?.terminate();
    const stopAll = () =>
      Promise.all([...this.executors].map(([executor, released]) => executor.stop().then(() => released)));
    await stopAll();
    await Promise.allSettled([...this.handling, this.main]);
    await stopAll();
    return [...this.notes];
  }

  private async receive(text: string): Promise<void> {
    let id: Message["id"];
    try {
      const message: Message = JSON.parse(text);
      id = message.id;
      if (id !== undefined && message.method)
        this.send({ id, ...(await this.answer(message.method, message.params ?? {})) });
    } catch (error) {
      if (id !== undefined) this.send({ id, ...refusal(asTrestleError(error).message) });
    }
  }

  private async answer(method: string, given: Params): Promise<Answer> {
    if (method === "initialize") return this.greeting;
    // A command could write such settings, and they can name MCP servers.
    if (method === "environmentConfig/read") return { error: { code: -32601, message: "There are no settings here." } };
    // Codex's own sandbox would go inside Trestle's, and put placeholders in the project.
    const params = "sandbox" in given ? { ...given, sandbox: null } : given;
    if (method === "process/start") return this.startProcess(given);
    if (method.startsWith("process/")) return this.toProcess(method, params);
    if (ONLY_LOOKS.test(method)) return (await this.mainExecutor()).request(method, params);
    const executor = await this.refreshed();
    if (!WRITES.test(method)) return executor.request(method, params);
    const guarded = await this.patches.guard(method, params, await this.scan());
    if (guarded) return guarded;
    await this.context.changes.beforeAction();
    return executor.request(method, params);
  }

  private async startProcess(given: Params): Promise<Answer> {
    const log = logProcess(this.context.job.log, this.context.folders[0], given.argv ?? []);
    const answer = await this.launch(given, log).catch((error) => refusal(asTrestleError(error).message));
    if (answer.error) log.refuse(answer.error.message);
    return answer;
  }

  private async launch(given: Params, log: ProcessLog): Promise<Answer> {
    const { processId = "", env = {} } = given;
    refuseMask(given.argv?.join(" ") ?? "");
    const hosts = this.escalations.takeApproval(given);
    await this.context.changes.beforeAction();
    const executor = await (hosts ? this.startExecutor(hosts) : this.refreshed());
    const maskers = (await this.scan()).map(({ masker }) => masker);
    const output = new ProcessOutput(processId, maskers, (message) => this.send(message), log);
    this.processes.set(processId, { executor, output, isApproved: Boolean(hosts) });
    const params = {
      ...given,
      sandbox: null,
      enforceManagedNetwork: false,
      managedNetwork: null,
      networkProxy: undefined,
      envPolicy: null,
      env: { LANG: "C.UTF-8", GIT_PAGER: "cat", CODEX_THREAD_ID: env.CODEX_THREAD_ID ?? "", ...executor.variables },
    };
    const answer = await executor.request("process/start", params);
    if (answer.error && hosts) void executor.stop();
    return answer;
  }

  private async toProcess(method: string, params: Params): Promise<Answer> {
    const known = this.processes.get(params.processId ?? "");
    if (!known) return refusal("There is no such process.");
    if (method === "process/read") return { result: known.output.read(params.afterSeq ?? 0) };
    if (method === "process/write") {
      // What is typed into a shell is a new command.
      const typed = Buffer.from(params.chunk ?? "", "base64").toString();
      refuseMask(typed);
      if (typed.trim()) this.context.job.log.add("input", this.context.folders[0].masker.mask(typed.trimEnd()));
      await this.context.changes.beforeAction();
      await known.executor.confinement?.refresh();
    }
    // Codex ends every process, also one that has exited, and then has no more use for its output.
    if (method === "process/terminate")
      setTimeout(() => this.processes.delete(params.processId ?? ""), FORGET_MS).unref();
    const isGone = known.executor.ending && method === "process/terminate";
    return isGone ? { result: { running: false } } : known.executor.request(method, params);
  }

  /** The job's executor, with every private file covered. Where that takes a new sandbox, it is a new executor. */
  private async refreshed(): Promise<Executor> {
    const executor = await this.mainExecutor();
    const { confinement } = executor;
    await confinement?.refresh().catch((error) => {
      if (!confinement.signal.aborted) throw error;
    });
    return confinement?.signal.aborted ? this.mainExecutor() : executor;
  }

  private mainExecutor(): Promise<Executor> {
    const restart = () => this.startExecutor();
    const isAlive = (executor: Executor) => !executor.ending && !executor.confinement?.signal.aborted;
    this.main = this.main?.then((executor) => (isAlive(executor) ? executor : restart()), restart) ?? restart();
    return this.main;
  }

  private async startExecutor(hosts?: Host[]): Promise<Executor> {
    if (this.isClosed) throw new TrestleError("codex_failed", "The job has ended.", "Start another.");
    const { sandbox } = this.services;
    const { folders, settings, changes } = this.context;
    const options = {
      mayWrite: Boolean(hosts) || settings.sandbox !== "read-only",
      readOnly: changes.unsaved,
      network: hosts ? [...hosts, ...(this.context.hosts ?? [])] : this.context.hosts,
    };
    const codex = sandbox.codex;
    const confinement = settings.sandbox === "danger-full-access" ? undefined : await sandbox.enter(folders, options);
    const launch = {
      codex,
      cwd: folders[0].root,
      home: this.services.codex.emptyHome,
      env: confinement?.env ?? sandbox.plainEnvironment(),
    };
    const executor: Executor = new Executor(launch, confinement, (message) => this.onNotification(executor, message));
    const released = executor.ended.then(async () => {
      for (const each of this.processes.values()) if (each.executor === executor) each.output.close();
      const note = await confinement?.leave().catch((error) => asTrestleError(error).reason);
      if (note) this.notes.add(note);
      this.executors.delete(executor);
    });
    this.executors.set(executor, released);
    const greeting = await executor.request("initialize", { clientName: "trestle" });
    if (greeting.error || this.isClosed) {
      await executor.stop();
      throw new TrestleError("codex_failed", greeting.error?.message ?? "The job has ended.", hint`Tell the user.`);
    }
    this.greeting = greeting;
    this.context.job.activity.watch(executor.child, { isConfined: Boolean(confinement), isServer: true });
    executor.send({ method: "initialized", params: {} });
    return executor;
  }

  private async onNotification(executor: Executor, message: Message): Promise<void> {
    const { method = "", params = {} } = message;
    const known = this.processes.get(params.processId ?? "");
    if (!method.startsWith("process/")) this.send(message);
    else if (known?.executor !== executor) return;
    else if (method === "process/output") known.output.write(params.stream ?? "stdout", params.chunk ?? "");
    else if (method === "process/exited") known.output.exit(params.exitCode ?? -1);
    else if (method === "process/closed") known.output.close();
    if (method === "process/exited" && known?.isApproved) {
      // An approval is for one command: not for the next, which shares its loopback, nor for what it leaves running.
      executor.confinement?.grant.end();
      setTimeout(() => executor.stop(), LAST_OUTPUT_MS).unref();
    }
    const { socket } = this;
    if (socket && socket.bufferedAmount > BACKLOG_BYTES) await new Promise((sent) => socket.ping("", false, sent));
  }

  private send(message: Message): void {
    this.socket?.send(JSON.stringify(message), () => {});
  }
}
