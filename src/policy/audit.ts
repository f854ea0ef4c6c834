import type { Store } from "../base/store.js";

/** How a call or an answer reached Trestle. */
export type Door = "stdio" | "http" | "gateway" | "cli" | "terminal" | "console" | "card" | "elicitation" | "chat";

export interface AuditEntry {
  time: number;
  /** `codex` is a call of a tool that spends Codex usage. */
  kind: "call" | "codex" | "decision";
  door: Door;
  tool: string;
  project: string | null;
  /** For a call `ok` or an error's code; for a decision `approved`, `always` or `denied`. */
  outcome: string;
  durationMs: number;
}

const KEPT_ENTRIES = 200_000;

/** The record of every call and decision. It holds no arguments and no file contents. */
export class Audit {
  constructor(private readonly store: Store) {}

  record(entry: AuditEntry): void {
    this.store.insert("audit", { ...entry });
  }

  /** Records a decision of the owner's that concerns no one project. */
  decided(door: Door, tool: string, outcome: string): void {
    this.record({ time: Date.now(), kind: "decision", door, tool, project: null, outcome, durationMs: 0 });
  }

  latest(limit: number): AuditEntry[] {
    const columns = "time, kind, door, tool, project, outcome, durationMs";
    return this.store.all<AuditEntry>(`SELECT ${columns} FROM audit ORDER BY seq DESC LIMIT ?`, limit).reverse();
  }

  servedWithoutCodex(since: number): number {
    const sql = "SELECT count(*) AS calls FROM audit WHERE kind = 'call' AND outcome = 'ok' AND time >= ?";
    return this.store.get<{ calls: number }>(sql, since)?.calls ?? 0;
  }

  prune(): void {
    this.store.run("DELETE FROM audit WHERE seq <= (SELECT max(seq) FROM audit) - ?", KEPT_ENTRIES);
  }
}
