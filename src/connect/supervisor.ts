import { setTimeout } from "node:timers/promises";
import type { TunnelKind } from "../base/connect-settings.js";
import type { Log } from "../base/log.js";
import { splitLines } from "../base/text.js";
import { clip } from "../base/wording.js";
import { Masker } from "../policy/masker.js";
import { runTree } from "../sandbox/process-tree.js";
import { asProblem, type Ports, type Problem, type Tunnel } from "./tunnels/tunnel.js";

export interface TunnelState {
  kind: TunnelKind;
  /** `reused`: it works, and another program than Trestle runs it. `failing`: its program runs, but it does not work. */
  state: "starting" | "up" | "reused" | "failing" | "down";
  url?: string;
  problem?: Problem;
  restarts: number;
}

const PACE = {
  checkMs: 20_000,
  /** The first wait after a failed check, or before a restart. Each further one is twice as long. */
  retryMs: 500,
  longestWaitMs: 60_000,
  patienceMs: 90_000,
};

export interface Watch {
  ports: Ports;
  cwd: string;
  env: Record<string, string>;
  log: Pick<Log, "write">;
  signal: AbortSignal;
  onChange(): void;
}

/** Keeps one tunnel working: reuses it if it works already, and restarts it when it dies or stops working. */
export class Supervisor {
  current: TunnelState;
  private output = "";

  constructor(
    private readonly tunnel: Tunnel,
    private readonly watch: Watch,
    private readonly pace = PACE,
  ) {
    this.current = { kind: tunnel.kind, state: "starting", restarts: 0 };
  }

  /** Ends, with the tunnel's program, when the watch's signal aborts. */
  async run(): Promise<void> {
    const { signal } = this.watch;
    for (let waitMs = this.pace.retryMs; ; waitMs = Math.min(2 * waitMs, this.pace.longestWaitMs)) {
      const startedAt = Date.now();
      const problem = await this.live().catch(asProblem);
      if (signal.aborted) return;
      if (this.current.state === "up" && Date.now() - startedAt > this.pace.longestWaitMs) waitMs = this.pace.retryMs;
      this.set({ state: "down", problem });
      await sleep(waitMs, signal);
      if (signal.aborted) return;
      this.set({ restarts: this.current.restarts + 1 });
    }
  }

  /** One life of the tunnel. Returns what ended it. */
  private async live(): Promise<Problem | undefined> {
    const { tunnel } = this;
    const { ports, cwd, env, log } = this.watch;
    const { argv, url } = await tunnel.prepare(ports);
    this.output = "";
    this.set({ url });
    if (!(await tunnel.check(url))) return this.monitor("reused", 0, this.watch.signal);

    const life = new AbortController();
    const signal = AbortSignal.any([this.watch.signal, life.signal]);
    const onOutput = (text: string) => {
      log.write(`${tunnel.kind} says`, text.trim());
      const recent = this.output + text;
      this.output = recent.slice(-2000);
      if (!this.current.url) this.set({ url: tunnel.addressIn?.(recent) });
    };
    const ended = runTree(argv, { cwd, env, signal, onOutput }).then((exitCode): Problem => {
      const lastWords = clip(new Masker().mask(splitLines(this.output.trim()).at(-1) ?? ""), 300);
      const cause = `Its program ${exitCode === null ? "was killed" : `exited with ${exitCode}`}${lastWords ? `: ${lastWords}` : "."}`;
      return { cause, fix: this.remedy() ?? "Trestle starts it again. If it stays down, see trestle logs." };
    });
    try {
      return await Promise.race([ended, this.monitor("up", tunnel.patienceMs ?? this.pace.patienceMs, signal)]);
    } finally {
      life.abort();
      await ended;
    }
  }

  /** Checks until the tunnel has failed for `patienceMs` on end, counted in waits so that a sleeping laptop adds none. */
  private async monitor(
    healthy: "up" | "reused",
    patienceMs: number,
    signal: AbortSignal,
  ): Promise<Problem | undefined> {
    let failingMs = 0;
    while (!signal.aborted) {
      const found = await this.tunnel.check(this.current.url);
      if (signal.aborted) break;
      const problem = found && { ...found, fix: this.remedy() ?? found.fix };
      if (problem && failingMs >= patienceMs) return problem;
      if (!problem) this.output = "";
      const state = !problem ? healthy : this.current.state === "starting" ? "starting" : "failing";
      this.set({ state, problem });
      const waitMs = problem ? Math.min(failingMs + this.pace.retryMs, this.pace.checkMs / 4) : this.pace.checkMs;
      failingMs = problem ? failingMs + waitMs : 0;
      await sleep(waitMs, signal);
    }
    return undefined;
  }

  private remedy(): string | undefined {
    return this.tunnel.remedies.find(([message]) => message.test(this.output))?.[1];
  }

  private set(change: Partial<TunnelState>): void {
    const before = this.current;
    this.current = { ...before, ...change };
    if (JSON.stringify(before) === JSON.stringify(this.current)) return;
    const { kind, state, problem, url } = this.current;
    if (state !== before.state) this.watch.log.write(`${kind} is ${state}`, problem?.cause ?? url);
    this.watch.onChange();
  }
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}
