import type { Store } from "../base/store.js";

/** How a call or an answer reached Trestle. */
export type Channel = "stdio" | "http" | "gateway" | "cli" | "terminal" | "console" | "card" | "elicitation" | "chat";

export interface AuditEntry {
  time: number;
  /** `codex` is a call of a tool that spends Codex usage. */
  kind: "call" | "codex" | "decision";
  channel: Channel;
  tool: string;
  project: string | null;
  /** For a call `ok` or an error's code; for a decision what was decided, such as `approved`. */
  outcome: string;
  durationMs: number;
}

const KEPT_ENTRIES = 200_000;
const SERVED = "kind = 'call' AND outcome = 'ok'";

/** The record of every call and decision. It contains no arguments and no file contents. */
export class Audit {
  constructor(private readonly store: Store) {}

  record(entry: AuditEntry): void {
    this.store.insert("audit", { ...entry });
  }

  /** Records an owner action. See src/owner. */
  decided(channel: Channel, tool: string, outcome: string, project: string | null = null): void {
    this.record({ time: Date.now(), kind: "decision", channel, tool, project, outcome, durationMs: 0 });
  }

  latest(limit: number): AuditEntry[] {
    const columns = "time, kind, channel, tool, project, outcome, durationMs";
    return this.store.all<AuditEntry>(`SELECT ${columns} FROM audit ORDER BY seq DESC LIMIT ?`, limit).reverse();
  }

  /** Newest first, from below the entry numbered `before`. */
  page(limit: number, before = Number.MAX_SAFE_INTEGER, project?: string): (AuditEntry & { seq: number })[] {
    const sql = (condition: string) => `SELECT * FROM audit WHERE ${condition} seq < ? ORDER BY seq DESC LIMIT ?`;
    return project
      ? this.store.all(sql("project = ? AND"), project, before, limit)
      : this.store.all(sql(""), before, limit);
  }

  /** Every project in the record, the last used first. It steps from one to the next, where GROUP BY reads every row. */
  projects(): string[] {
    const sql = `WITH RECURSIVE found(project) AS (
        SELECT '' UNION ALL
        SELECT (SELECT min(project) FROM audit WHERE project > found.project) FROM found WHERE project IS NOT NULL
      )
      SELECT project FROM found WHERE project > ''
      ORDER BY (SELECT max(seq) FROM audit WHERE project = found.project) DESC`;
    return this.store.all<{ project: string }>(sql).map(({ project }) => project);
  }

  /** `servedWithoutCodex` for each local day. It groups by quarter hours first, which no time zone splits. */
  servedByDay(since: number): { day: string; calls: number }[] {
    return this.store.all(
      `SELECT date(quarter * 900, 'unixepoch', 'localtime') AS day, sum(calls) AS calls FROM (
         SELECT time / 900000 AS quarter, count(*) AS calls FROM audit WHERE ${SERVED} AND time >= ? GROUP BY 1
       ) GROUP BY 1`,
      since,
    );
  }

  servedWithoutCodex(since: number): number {
    const sql = `SELECT count(*) AS calls FROM audit WHERE ${SERVED} AND time >= ?`;
    return this.store.get<{ calls: number }>(sql, since)?.calls ?? 0;
  }

  prune(): void {
    this.store.run("DELETE FROM audit WHERE seq <= (SELECT max(seq) FROM audit) - ?", KEPT_ENTRIES);
  }
}
