import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { orTellUser, TrestleError } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { platform } from "../base/platform/index.js";
import { launch } from "../base/programs.js";
import { clip } from "../base/wording.js";
import type { Params, Replies, ServerNotification, ServerRequest } from "./protocol.js";

const REPLY_MS = 60_000;
const STARTS_ANEW = "The next Codex call starts a new app-server.";

export interface ThreadListener {
  onNotification(notification: ServerNotification): void;
  /** Resolves to the result to send, or to undefined for a request that Trestle does not serve. */
  onRequest(request: ServerRequest): Promise<object | undefined>;
  onExit(error: TrestleError): void;
}

type Reply = { id: number; method?: undefined; result?: never; error?: { message: string } };

/** One `codex app-server` process, spoken to in lines of JSON. It exits, ending its commands, when its input closes. */
export class AppServer {
  /** Why it has ended, once it has. */
  private exit?: TrestleError;
  private retired = false;
  private holders = 0;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly waiting = new Map<number, (reply: Reply | TrestleError) => void>();
  private readonly listeners = new Map<string, ThreadListener>();
  private readonly ended: Promise<void>;
  private lastId = 0;

  constructor(
    command: { file: string; args: string[]; cwd: string; env: NodeJS.ProcessEnv },
    private readonly log: Log,
    private readonly onAnyNotification: (notification: ServerNotification) => void,
  ) {
    // In a group of its own, so that Ctrl-C reaches only Trestle, which stops its jobs in order.
    const detached = platform.hasProcessGroups;
    this.child = launch(command.file, command.args, { cwd: command.cwd, env: command.env, detached });
    let stderr = "";
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-2000);
    });
    this.child.stdin.on("error", () => {});
    // Not readline: from Node 24 it also breaks at U+2028, which Codex leaves unescaped in a JSON string.
    let unfinished = "";
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const [first, ...rest] = text.split("\n");
      const messages = [unfinished + first, ...rest];
      unfinished = messages.pop() ?? "";
      for (const message of messages) void this.receive(message);
    });
    this.ended = new Promise((resolve) => {
      const end = (how: string) => {
        const said = clip(stripVTControlCharacters(stderr).trim(), 1000);
        const cause = `Codex's app-server ${how}.${said && ` It said: ${said}`}`;
        this.exit ??= new TrestleError("codex_failed", cause, STARTS_ANEW);
        for (const listener of this.listeners.values()) listener.onExit(this.exit);
        for (const settle of this.waiting.values()) settle(this.exit);
        resolve();
      };
      this.child.on("error", (error) => end(`could not start: ${error.message}`));
      // Its last words may still be in the pipe, which a surviving child can hold open.
      this.child.on("exit", (code, signal) => setTimeout(end, 20, `exited (${signal ?? `code ${code}`})`));
    });
  }

  /** Whether new work may go to it. */
  get isOpen(): boolean {
    return !this.exit && !this.retired;
  }

  /** Keeps it from retiring until the returned function is called. */
  retain(): () => void {
    this.holders++;
    return () => {
      this.holders--;
      if (this.retired) this.retire();
    };
  }

  /** Takes no new work, and ends once the work that it has is done. */
  retire(): void {
    this.retired = true;
    if (this.holders === 0) void this.close();
  }

  request<Method extends keyof Replies>(method: Method, params: Params<Method>): Promise<Replies[Method]> {
    if (this.exit) return Promise.reject(this.exit);
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      const fail = (cause: string) => reject(new TrestleError("codex_failed", cause, orTellUser("Fix that")));
      const release = this.retain();
      const timeout = setTimeout(() => {
        this.retire();
        settle(new TrestleError("codex_failed", `Codex did not answer ${method} in a minute.`, STARTS_ANEW));
      }, REPLY_MS);
      const settle = (reply: Reply | TrestleError) => {
        clearTimeout(timeout);
        this.waiting.delete(id);
        release();
        if (reply instanceof TrestleError) reject(reply);
        else if (reply.result === undefined)
          fail(`Codex refused ${method}: ${reply.error?.message.replace(/\.?\s*$/, ".")}`);
        else resolve(reply.result);
      };
      this.waiting.set(id, settle);
      this.send({ id, method, params });
    });
  }

  send(message: object): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Returns the function that stops listening. */
  listen(threadId: string, listener: ThreadListener): () => void {
    this.listeners.set(threadId, listener);
    return () => this.listeners.delete(threadId);
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    const force = setTimeout(() => this.child.kill("SIGKILL"), 2000);
    await this.ended;
    clearTimeout(force);
  }

  private async receive(line: string): Promise<void> {
    try {
      const message: Reply | ServerNotification | ServerRequest = JSON.parse(line);
      if (message.method === undefined) return this.waiting.get(message.id)?.(message);
      const threadId = message.params && "threadId" in message.params ? message.params.threadId : undefined;
      const listener = this.listeners.get(threadId ?? "");
      if (!("id" in message)) {
        this.onAnyNotification(message);
        return listener?.onNotification(message);
      }
      const result = await listener
        ?.onRequest(message)
        .catch((error) => this.log.write("Codex's request failed", error));
      const error = { code: -32601, message: "Trestle does not answer this request." };
      this.send(result ? { id: message.id, result } : { id: message.id, error });
    } catch (error) {
      this.log.write("a message from Codex could not be handled", error);
    }
  }
}
