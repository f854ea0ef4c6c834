import { asTrestleError, type TrestleError } from "../base/errors.js";
import { count, firstLine } from "../base/wording.js";
import type { AppServer, ThreadListener } from "./app-server.js";
import { ceilingReached, noAnswer, turnFailure } from "./failures.js";
import type { JsonValue, ServerNotification, ServerRequest, v2 } from "./protocol.js";
import type { Spent } from "./usage.js";

/** How long an interrupted turn gets to say that it has ended. */
const STOPPING_MS = 4000;

/** A request by Codex to leave its sandbox. */
export type Escalation = { reason?: string | null } & (
  | { kind: "command"; command: string; cwd?: string | null; host?: string }
  | { kind: "files"; changes: v2.FileUpdateChange[] }
);

export interface TurnRequest {
  prompt: string;
  outputSchema?: JsonValue;
  maxRequests: number;
  maxTokens?: number;
  signal: AbortSignal;
  /** `ended` aborts when the turn is over and the answer no longer matters. */
  mayEscalate(escalation: Escalation, ended: AbortSignal): Promise<boolean>;
  onActivity(line: string): void;
  onSpent(spent: Spent): void;
}

export interface TurnResult {
  answer: string;
  commands: { command: string; outcome: string }[];
  spent: Spent;
  failure?: TrestleError;
}

/** One turn of a loaded thread. However it ends, `run` returns what it had come to. */
export class Turn implements ThreadListener {
  private readonly spent: Spent = { requests: 0, input: 0, cached: 0, output: 0, reasoning: 0 };
  private readonly commands = new Map<string, TurnResult["commands"][number]>();
  private readonly fileChanges = new Map<string, v2.FileUpdateChange[]>();
  private readonly ended = new AbortController();
  /** Set by `turn/started`. Before that, Codex refuses to interrupt or steer. */
  private id?: string;
  private answer = "";
  private hasAnswered = false;
  private threadTokens = -1;
  private stopping?: NodeJS.Timeout;
  private failure?: TrestleError;

  constructor(
    private readonly server: AppServer,
    private readonly threadId: string,
    private readonly request: TurnRequest,
  ) {}

  async run(): Promise<TurnResult> {
    const { prompt, outputSchema, signal } = this.request;
    const stopListening = this.server.listen(this.threadId, this);
    const over = new Promise((resolve) => this.ended.signal.addEventListener("abort", resolve));
    signal.addEventListener("abort", () => this.stop(), { signal: this.ended.signal });
    if (signal.aborted) this.ended.abort();
    else {
      const started = this.server.request("turn/start", {
        threadId: this.threadId,
        input: textInput(prompt),
        outputSchema,
      });
      started.catch((error) => this.onExit(asTrestleError(error)));
    }
    await over;
    stopListening();
    clearTimeout(this.stopping);
    return { answer: this.answer, commands: [...this.commands.values()], spent: this.spent, failure: this.failure };
  }

  get isSteerable(): boolean {
    return this.id !== undefined && !this.stopping && !this.ended.signal.aborted;
  }

  /** Whether the running turn took the text. */
  steer(text: string): Promise<boolean> {
    const params = { threadId: this.threadId, expectedTurnId: this.id ?? "", input: textInput(text) };
    return this.server.request("turn/steer", params).then(
      () => true,
      () => false,
    );
  }

  onNotification({ method, params }: ServerNotification): void {
    if (method === "turn/started") {
      this.id = params.turn.id;
      if (this.stopping) this.interrupt();
    } else if (method === "item/started" || method === "item/completed") {
      this.onItem(params.item, method === "item/completed");
    } else if (method === "thread/tokenUsage/updated" && params.turnId === this.id) this.onUsage(params.tokenUsage);
    else if (method === "error" && params.willRetry)
      this.request.onActivity(`retrying: ${firstLine(params.error.message)}`);
    else if (method === "turn/completed") {
      if (params.turn.status === "failed") this.failure ??= turnFailure(params.turn.error);
      else if (!this.stopping && (params.turn.status !== "completed" || !this.answer)) this.failure ??= noAnswer();
      this.ended.abort();
    }
  }

  async onRequest({ method, params }: ServerRequest): Promise<object | undefined> {
    const decide = async (escalation: Escalation) => ({
      decision: (await this.request.mayEscalate(escalation, this.ended.signal)) ? "accept" : "decline",
    });
    if (method === "item/commandExecution/requestApproval") {
      const { command, cwd, reason, networkApprovalContext } = params;
      return decide({ kind: "command", command: command ?? "", cwd, reason, host: networkApprovalContext?.host });
    }
    if (method === "item/fileChange/requestApproval") {
      return decide({ kind: "files", changes: this.fileChanges.get(params.itemId) ?? [], reason: params.reason });
    }
    if (method === "item/permissions/requestApproval") return { permissions: {}, scope: "turn" };
    return method === "mcpServer/elicitation/request" ? { action: "decline", content: null } : undefined;
  }

  onExit(error: TrestleError): void {
    this.failure ??= error;
    this.ended.abort();
  }

  private onItem(item: v2.ThreadItem, completed: boolean): void {
    const { onActivity } = this.request;
    if (item.type === "commandExecution") {
      const command = withoutShell(item.command);
      const outcome =
        item.status === "declined" ? "refused" : item.exitCode === null ? "unfinished" : `exit ${item.exitCode}`;
      this.commands.set(item.id, { command, outcome });
      onActivity(completed ? `  ${outcome}` : `$ ${command}`);
    } else if (item.type === "fileChange") {
      this.fileChanges.set(item.id, item.changes);
      if (completed) onActivity(`patch ${item.status}: ${item.changes.map(({ path }) => path).join(", ")}`);
    } else if (item.type === "agentMessage" && completed) {
      this.answer = item.text;
      this.hasAnswered = item.phase !== "commentary";
      if (!this.hasAnswered) onActivity(item.text);
    } else if (item.type === "mcpToolCall" && completed) onActivity(`tool ${item.server}.${item.tool}: ${item.status}`);
  }

  /** Codex reports after each model request, and sometimes repeats a report. */
  private onUsage({ total, last }: v2.ThreadTokenUsage): void {
    if (total.totalTokens === this.threadTokens) return;
    this.threadTokens = total.totalTokens;
    const { spent, request, hasAnswered } = this;
    this.hasAnswered = false;
    spent.requests++;
    spent.input += last.inputTokens;
    spent.cached += last.cachedInputTokens;
    spent.output += last.outputTokens;
    spent.reasoning += last.reasoningOutputTokens;
    request.onSpent(spent);

    const isOver = request.maxTokens !== undefined && spent.input + spent.output > request.maxTokens;
    if (hasAnswered || this.stopping || !(isOver || spent.requests >= request.maxRequests)) return;
    this.failure = ceilingReached(
      `its ceiling of ${isOver ? `${request.maxTokens} tokens` : count(request.maxRequests, "model request")}`,
    );
    this.stop();
  }

  private stop(): void {
    this.stopping ??= setTimeout(() => this.ended.abort(), STOPPING_MS);
    this.interrupt();
  }

  private interrupt(): void {
    // It is refused if the turn has just ended by itself.
    if (this.id) this.server.request("turn/interrupt", { threadId: this.threadId, turnId: this.id }).catch(() => {});
  }
}

function textInput(text: string): v2.UserInput[] {
  return [{ type: "text", text, text_elements: [] }];
}

/** Codex reports `npm test` as `/bin/bash -c 'npm test'`. Any quoting beyond that is left as it is. */
function withoutShell(command: string): string {
  const [, quoted, bare] = /^\S*sh -l?c (?:'([^']*)'|([^\s'"]+))$/.exec(command) ?? [];
  return quoted ?? bare ?? command;
}
