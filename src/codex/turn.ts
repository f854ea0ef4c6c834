import { once } from "node:events";
import { asTrestleError, type TrestleError } from "../base/errors.js";
import { count, firstLine } from "../base/wording.js";
import type { AppServer, ThreadListener } from "./app-server.js";
import { ceilingReached, noAnswer, turnFailure, withNextStep } from "./failures.js";
import type { ServerNotification, ServerRequest, v2 } from "./protocol.js";
import { Steps } from "./steps.js";
import { COUNTS, type Spent } from "./usage.js";

/** How long an interrupted turn gets to say that it has ended. */
const STOPPING_MS = 4000;

export interface TurnRequest extends Pick<v2.TurnStartParams, "threadId" | "outputSchema" | "environments"> {
  prompt: string;
  /** Data URLs. */
  images?: string[];
  /** What the job's earlier turns have spent. The ceilings count it too. */
  spentBefore?: Spent;
  /** What the thread's earlier turns have used. */
  earlierTokens: number;
  maxRequests: number;
  maxTokens?: number;
  /** What to suggest if the account turns out to lack the thread's model. */
  otherModels: readonly string[];
  signal: AbortSignal;
  onRequest: ThreadListener["onRequest"];
  onActivity(line: string): void;
  onItem(item: v2.ThreadItem, completed: boolean, at: number): void;
  onSpent(spent: Spent, threadTokens: number): void;
  /** One model request's cost. `reroutedTo` is the model that answered, if it was not the thread's. */
  onCost?(cost: Spent, reroutedTo?: string): void;
}

/** One turn of a loaded thread. However it ends, it keeps what it had come to. */
export class Turn implements ThreadListener {
  readonly spent: Spent = { requests: 0, input: 0, cached: 0, output: 0, reasoning: 0 };
  readonly steps: Steps;
  readonly notes = new Set<string>();
  /** Of all the thread's turns. */
  threadTokens: number;
  failure?: TrestleError;
  private readonly ending = new AbortController();
  /** Set by `turn/started`. Before that, Codex refuses to interrupt or steer. */
  private id?: string;
  /** Codex reports a rerouting once, so it stands for the rest of the turn. */
  private reroutedTo?: string;
  private wasOverCeiling = false;
  private stopping?: NodeJS.Timeout;

  constructor(
    private readonly server: AppServer,
    private readonly request: TurnRequest,
  ) {
    this.steps = new Steps(request.onActivity);
    this.threadTokens = request.earlierTokens;
    Object.assign(this.spent, request.spentBefore);
  }

  get ended(): AbortSignal {
    return this.ending.signal;
  }

  async run(): Promise<void> {
    const { threadId, prompt, images = [], outputSchema, environments, signal } = this.request;
    const input = [...textInput(prompt), ...images.map((url) => ({ type: "image" as const, url }))];
    const stopListening = this.server.listen(threadId, this);
    const over = once(this.ended, "abort");
    signal.addEventListener("abort", () => this.stop(), { signal: this.ended });
    this.server
      .request("turn/start", { threadId, input, outputSchema, environments })
      .catch((error) => this.end(asTrestleError(error)));
    await over;
    stopListening();
    clearTimeout(this.stopping);
  }

  /** Whether the running turn took the text. */
  async steer(text: string): Promise<boolean> {
    if (this.id === undefined || this.stopping) return false;
    const params = { threadId: this.request.threadId, expectedTurnId: this.id, input: textInput(text) };
    return this.server.request("turn/steer", params).then(
      () => true,
      () => false,
    );
  }

  onNotification({ method, params }: ServerNotification): void {
    switch (method) {
      case "turn/started":
        this.id = params.turn.id;
        if (this.stopping) this.interrupt();
        break;
      case "item/started":
      case "item/completed":
        this.steps.add(params.item, method === "item/completed");
        this.request.onItem(
          params.item,
          method === "item/completed",
          (method === "item/completed" ? params.completedAtMs : params.startedAtMs) ?? Date.now(),
        );
        break;
      case "thread/tokenUsage/updated":
        if (params.turnId === this.id) this.onUsage(params.tokenUsage);
        break;
      case "model/rerouted":
        this.reroutedTo = params.toModel;
        this.notes.add(`The service answered with ${params.toModel} in place of ${params.fromModel}.`);
        break;
      case "error":
        if (params.willRetry) this.request.onActivity(`retrying: ${firstLine(params.error.message)}`);
        break;
      case "turn/completed": {
        const { status, error } = params.turn;
        const isAsAsked = this.stopping || (status === "completed" && this.steps.answer);
        if (status === "failed") this.end(turnFailure(error, this.request.otherModels));
        else this.end(isAsAsked ? undefined : noAnswer());
      }
    }
  }

  onRequest(request: ServerRequest): Promise<object | undefined> {
    return this.request.onRequest(request);
  }

  onExit(error: TrestleError): void {
    this.end(withNextStep(error));
  }

  /** Codex reports after each model request, and after one that failed repeats its last report, even of an earlier turn. */
  private onUsage({ total, last }: v2.ThreadTokenUsage): void {
    if (total.totalTokens === this.threadTokens) return;
    this.threadTokens = total.totalTokens;
    const { spent, request } = this;
    const cost = {
      requests: 1,
      input: last.inputTokens,
      cached: last.cachedInputTokens,
      output: last.outputTokens,
      reasoning: last.reasoningOutputTokens,
    };
    for (const key of COUNTS) spent[key] += cost[key];
    request.onCost?.(cost, this.reroutedTo);
    request.onSpent(spent, this.threadTokens);

    // An answer is let through, as the turn ends with it. One that proves not to be the last buys no second grace.
    const isLast = this.steps.endRequest() && !this.wasOverCeiling;
    const hasTokens = spent.input + spent.output <= (request.maxTokens ?? Number.POSITIVE_INFINITY);
    this.wasOverCeiling = !hasTokens || spent.requests >= request.maxRequests;
    if (!this.wasOverCeiling || isLast || this.stopping) return;
    const ceiling = hasTokens ? count(request.maxRequests, "model request") : `${request.maxTokens} tokens`;
    this.failure = ceilingReached(ceiling);
    this.stop();
  }

  private stop(): void {
    this.stopping ??= setTimeout(() => this.end(), STOPPING_MS);
    this.interrupt();
  }

  private interrupt(): void {
    const { threadId } = this.request;
    // It is refused if the turn has just ended by itself.
    if (this.id) this.server.request("turn/interrupt", { threadId, turnId: this.id }).catch(() => {});
  }

  private end(failure?: TrestleError): void {
    this.failure ??= failure;
    this.ending.abort();
  }
}

function textInput(text: string): v2.UserInput[] {
  return [{ type: "text", text, text_elements: [] }];
}
