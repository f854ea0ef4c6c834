import type { Store } from "../base/store.js";

/** How a call or an answer reached Trestle. */
export type Channel =
  "stdio" | "http" | "gateway" | "cli" | "terminal" | "console" | "card" | "elicitation" | "chat" | "phone";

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

/** What the owner's timeline adds to an entry. The texts are masked, and one line long. */
export interface AuditDetails {
  session: string | null;
  /** The name of the program that called. */
  client: string | null;
  /** What it acted on: a file, a command, a query. */
  subject: string | null;
  /** Why it failed, was refused or had to ask. */
  cause: string | null;
  jobId: string | null;
  checkpointId: string | null;
  approvalId: string | null;
}

const KEPT_ENTRIES = 200_000;
const SERVED = "kind = 'call' AND outcome = 'ok'";

/**
 * The record of every call and decision, with what each acted on and no file contents. The store itself adds a row of
 * the kind `event` for each job, step and checkpoint.
 */
export class Audit {
  constructor(private readonly store: Store) {}

  /** If the entry has made the step `stepId`, or its job or checkpoint, it takes the place of that one's row. */
  record({ stepId = null, ...entry }: AuditEntry & Partial<AuditDetails> & { stepId?: string | null }): void {
    const { time, kind, channel, tool, project, outcome, durationMs } = entry;
    const { session = null, client = null, subject = null, cause = null } = entry;
    const { jobId = null, checkpointId = null, approvalId = null } = entry;
    const row = { time, kind, channel, tool, project, outcome, durationMs, session, client, subject, cause };
    // A job or a checkpoint that is older than the call was only named by it, and keeps its own row.
    const takeOver = `UPDATE audit SET ${Object.keys(row).map((column) => `${column} = coalesce(?, ${column})`)}
      WHERE seq = (SELECT min(seq) FROM audit WHERE kind = 'event' AND made IN (?, ?, ?) AND (made = ? OR time >= ?))`;
    const made = [stepId, jobId, checkpointId];
    if (made.some(Boolean) && this.store.run(takeOver, ...Object.values(row), ...made, stepId, time) > 0) return;
    this.store.insert("audit", { ...row, jobId, checkpointId, approvalId });
  }

  /** Records an owner action. See src/owner. */
  decided(
    channel: Channel,
    tool: string,
    outcome: string,
    project: string | null = null,
    details: Partial<AuditDetails> & { stepId?: string } = {},
  ): void {
    this.record({ time: Date.now(), kind: "decision", channel, tool, project, outcome, durationMs: 0, ...details });
  }

  /** A yes would else read as something that was done. */
  markUnused(approvalId: string): void {
    const sql = "UPDATE audit SET cause = ? WHERE approvalId = ? AND kind = 'decision'";
    this.store.run(sql, "Nothing ran: it could no longer be done as it was shown.", approvalId);
  }

  latest(limit: number): AuditEntry[] {
    const sql = `SELECT time, kind, channel, tool, project, outcome, durationMs FROM audit WHERE kind != 'event'
      ORDER BY seq DESC LIMIT ?`;
    return this.store.all<AuditEntry>(sql, limit).reverse();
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

  /** `servedWithoutCodex` for each quarter of an hour, which no time zone's midnight splits. */
  servedByQuarter(since: number): { time: number; calls: number }[] {
    const sql = `SELECT time / 900000 * 900000 AS time, count(*) AS calls FROM audit WHERE ${SERVED} AND time >= ? GROUP BY 1`;
    return this.store.all(sql, since);
  }

  servedWithoutCodex(since: number): number {
    const sql = `SELECT count(*) AS calls FROM audit WHERE ${SERVED} AND time >= ?`;
    return this.store.get<{ calls: number }>(sql, since)?.calls ?? 0;
  }

  prune(): void {
    this.store.run("DELETE FROM audit WHERE seq <= (SELECT max(seq) FROM audit) - ?", KEPT_ENTRIES);
  }
}
