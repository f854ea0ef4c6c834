import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { platform } from "../base/platform/index.js";
import { launch } from "../base/programs.js";
import { firstLine } from "../base/wording.js";
import type { Confinement } from "../sandbox/sandbox.js";
import { underVariables } from "../sandbox/variables.js";

/** A message of Codex's exec-server protocol, which Codex publishes no types for. */
export interface Message {
  id?: number | string;
  method?: string;
  params?: Params;
  result?: object;
  error?: { code: number; message: string };
}

export interface Params {
  clientName?: string;
  processId?: string;
  argv?: string[];
  env?: Record<string, string>;
  sandbox?: unknown;
  metadata?: { toolCallId?: string };
  stream?: string;
  chunk?: string;
  exitCode?: number;
  afterSeq?: number | null;
  /** A `file:` URL. */
  path?: string;
  dataBase64?: string;
}

export type Answer = Pick<Message, "result" | "error">;

export function refusal(message: string): Answer {
  return { error: { code: -32600, message } };
}

interface Launch {
  codex: string;
  cwd: string;
  /** A Codex home with nothing of the owner's in it. */
  home: string;
  env: Record<string, string>;
}

const QUIET = ["analytics.enabled=false", "check_for_update_on_startup=false", 'otel.metrics_exporter="none"'];
const STOPPING_MS = 2000;
const LONGEST_MESSAGE = 2 ** 27;

/** One `codex exec-server`, which runs Codex's commands and file operations. Nothing that it says is trusted. */
export class Executor {
  /** Why it has ended, once it has. */
  ending?: string;
  /** The environment of its commands. */
  readonly variables: Record<string, string>;
  readonly ended: Promise<void>;
  readonly child: ChildProcessWithoutNullStreams;
  private readonly waiting = new Map<Message["id"], (answer: Answer) => void>();
  private lastId = 0;

  constructor(
    { codex, cwd, home, env }: Launch,
    /** Undefined only for full access. */
    readonly confinement: Confinement | undefined,
    onNotification: (message: Message) => Promise<void>,
  ) {
    // Codex's model expects the ripgrep that comes with Codex.
    this.variables = { ...env, PATH: [env.PATH, join(codex, "..", "..", "codex-path")].join(delimiter) };
    const argv = [codex, "exec-server", "--listen", "stdio", ...QUIET.flatMap((setting) => ["-c", setting])];
    // In a sandbox its home is a folder that no command can write settings to.
    const run = confinement
      ? confinement.wrap(underVariables({ CODEX_HOME: dirname(codex) }, argv), cwd)
      : { argv, env: { ...env, CODEX_HOME: home } };
    const [file = "", ...args] = run.argv;
    this.child = launch(file, args, { cwd, env: run.env, detached: platform.hasProcessGroups });
    confinement?.signal.addEventListener("abort", () => void this.stop());
    let stderr = "";
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(0, 2000);
    });
    this.child.stdin.on("error", () => {});
    this.read(onNotification).catch(() => this.kill());
    this.ended = new Promise((resolve) => {
      const end = (said: string) => {
        this.ending ??= `Codex's exec-server ended: ${confinement?.signal.reason ?? firstLine(said, 300)}`;
        for (const settle of this.waiting.values()) settle(refusal(this.ending));
        resolve();
      };
      this.child.on("error", (error) => end(error.message));
      // Its last words may still be in the pipe, which a surviving child can hold open.
      this.child.on("exit", (code, signal) => setTimeout(() => end(stderr || (signal ?? `code ${code}`)), 10));
    });
  }

  request(method: string, params?: Params): Promise<Answer> {
    if (this.ending) return Promise.resolve(refusal(this.ending));
    const id = ++this.lastId;
    return new Promise((resolve) => {
      this.waiting.set(id, resolve);
      this.send({ id, method, params });
    });
  }

  send(message: Message): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** It ends its commands when its input closes. */
  async stop(): Promise<void> {
    this.child.stdin.end();
    const force = setTimeout(() => this.kill(), STOPPING_MS);
    await this.ended;
    clearTimeout(force);
  }

  private kill(): void {
    this.child.kill("SIGKILL");
  }

  /** Waiting for each notification to be passed on keeps a command that floods its output from filling the memory. */
  private async read(onNotification: (message: Message) => Promise<void>): Promise<void> {
    let unfinished = "";
    for await (const text of this.child.stdout.setEncoding("utf8")) {
      const [first, ...rest] = String(text).split("\n");
      const lines = [unfinished + first, ...rest];
      unfinished = lines.pop() ?? "";
      if (unfinished.length > LONGEST_MESSAGE) throw new Error("endless message");
      for (const line of lines) {
        const { id, method, params, result, error }: Message = JSON.parse(line);
        if (method === undefined) {
          this.waiting.get(id)?.(error ? { error } : { result });
          this.waiting.delete(id);
        } else if (id === undefined) await onNotification({ method, params });
      }
    }
  }
}
