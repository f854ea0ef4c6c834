import type { Store } from "../base/store.js";
import { ago, count, duration } from "../base/wording.js";
import type { v2 } from "./protocol.js";

export const GROUPINGS = ["model", "label", "outcome", "kind", "day"] as const;
const KEPT_MS = 366 * 86_400_000;

/** `cached` is a part of `input`, and `reasoning` a part of `output`. */
export const COUNTS = ["requests", "input", "cached", "output", "reasoning"] as const;
export type Spent = Record<(typeof COUNTS)[number], number>;
const SUMS = COUNTS.map((column) => `sum(${column}) AS ${column}`).join();

interface Run {
  jobId: string;
  tool: string;
  label?: string;
  model: string;
}

interface Allowance {
  windows: v2.RateLimitWindow[];
  readAt: number;
}

export function describeSpent({ requests, input, cached, output, reasoning }: Spent): string {
  if (requests === 0) return "tokens unknown (Codex reported none)";
  return `${count(requests, "model request")}, ${input} input tokens (${cached} cached), ${output} output (${reasoning} reasoning)`;
}

/** What Codex has cost: counts and settings, never a prompt or a path. */
export class Usage {
  constructor(private readonly store: Store) {}

  /** Books one model request at once, so that a crash loses none of what a job has spent. */
  add({ jobId, tool, label, model }: Run, cost: Spent): void {
    const sql = `INSERT INTO usage (jobId, time, tool, label, model, outcome, ${COUNTS.join()})
      VALUES (?, ?, ?, ?, ?, 'running', ?, ?, ?, ?, ?)`;
    this.store.run(sql, jobId, Date.now(), tool, label ?? null, model, ...COUNTS.map((key) => cost[key]));
  }

  /** A job that spent nothing still counts as a job. */
  finish(run: Run, outcome: string): void {
    if (!this.ofJob(run.jobId)) this.add(run, { requests: 0, input: 0, cached: 0, output: 0, reasoning: 0 });
    this.store.run("UPDATE usage SET outcome = ? WHERE jobId = ?", outcome, run.jobId);
  }

  since(time: number, groupBy: (typeof GROUPINGS)[number]): (Spent & { name: string; jobs: number })[] {
    const name = {
      model: "model",
      label: "coalesce(usage.label, '(none)')",
      // The job knows better if its process was killed.
      outcome: "coalesce(jobs.status, outcome)",
      kind: "tool",
      day: "date(time / 1000, 'unixepoch', 'localtime')",
    }[groupBy];
    return this.store.all(
      `SELECT ${name} AS name, count(DISTINCT jobId) AS jobs, ${SUMS} FROM usage LEFT JOIN jobs ON jobs.id = jobId
       WHERE time >= ? GROUP BY 1 ORDER BY 1`,
      time,
    );
  }

  /** Input and output together, for each model and each quarter of an hour, which no time zone's midnight splits. */
  tokensByQuarter(since: number): { time: number; model: string; tokens: number }[] {
    const sql = `SELECT time / 900000 * 900000 AS time, model, sum(input + output) AS tokens FROM usage
      WHERE time >= ? AND requests > 0 GROUP BY 1, 2`;
    return this.store.all(sql, since);
  }

  ofJob(jobId: string): (Spent & { model: string }) | undefined {
    const sql = `SELECT replace(group_concat(DISTINCT model), ',', ', ') AS model, ${SUMS} FROM usage WHERE jobId = ? GROUP BY jobId`;
    return this.store.get(sql, jobId);
  }

  noteAllowance({ limitId, primary, secondary }: v2.RateLimitSnapshot): void {
    // Some models have an allowance of their own, which must not pass for the account's.
    if (limitId && limitId !== "codex") return;
    const windows = [primary, secondary].filter((window) => window !== null);
    if (windows.length > 0) this.store.remember("codex-allowance", { windows, readAt: Date.now() } satisfies Allowance);
  }

  /** When the allowance comes back, if Codex has reported since `time` that it is spent. */
  resetTime(time: number): number | undefined {
    const { windows = [], readAt = 0 } = this.store.recall<Allowance>("codex-allowance") ?? {};
    const spent = windows.filter(({ usedPercent }) => usedPercent >= 100 && readAt >= time);
    return Math.max(0, ...spent.map(({ resetsAt }) => (resetsAt ?? 0) * 1000)) || undefined;
  }

  describeAllowance(): string {
    const allowance = this.store.recall<Allowance>("codex-allowance");
    if (!allowance) return "Allowance: Codex has not reported one.";
    const windows = allowance.windows.map(({ usedPercent, windowDurationMins, resetsAt }) => {
      const span = windowDurationMins ? ` of ${duration(windowDurationMins * 60_000)}` : "";
      const at = resetsAt && new Date(resetsAt * 1000);
      const reset = at ? `, ${at.getTime() < Date.now() ? "since reset at" : "resets"} ${at.toISOString()}` : "";
      return `${Math.max(0, Math.round(100 - usedPercent))}% left${span}${reset}`;
    });
    return `Allowance, as of ${ago(allowance.readAt)}: ${windows.join("; ")}.`;
  }

  prune(): void {
    this.store.run("DELETE FROM usage WHERE time < ?", Date.now() - KEPT_MS);
  }
}
