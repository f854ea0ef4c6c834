// What comes of a yes. The process that asked writes it down, and whichever took the answer reads it.

import { asTrestleError } from "../base/errors.js";
import type { Locks } from "../base/locks.js";
import type { Store } from "../base/store.js";
import type { Audit } from "./audit.js";

const POLL_MS = 50;

export interface Report {
  /** `held`: the answer still fits, and no call has come for it. `stale`: it no longer fits. */
  status: "held" | "stale" | "running" | "started" | "ran" | "failed";
  /** The call's result or its error, masked and worded for the owner. */
  text?: string;
  /** The job that the call has started, whose end is the real outcome. */
  jobId?: string;
}

export class Outcomes {
  /** The requests whose calls have returned without an answer, each with the test of whether it is still the same. */
  private readonly held = new Map<string, () => Promise<boolean>>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly audit: Audit,
  ) {}

  /** Says that a call in this process now waits for the answer, and will report. */
  claim(id: string): void {
    this.held.delete(id);
    this.store.run("UPDATE requests SET lease = ?, outcome = NULL WHERE id = ?", this.locks.lease, id);
  }

  /** Only the process that asked can tell whether a request is stale: another may have other settings. */
  hold(id: string, isCurrent: () => Promise<boolean>): void {
    this.held.set(id, isCurrent);
    this.timer ??= setInterval(() => this.checkHeld(), POLL_MS).unref();
  }

  report(id: string, report: Report): void {
    this.store.run("UPDATE requests SET outcome = ? WHERE id = ?", JSON.stringify(report), id);
  }

  /** The same, unless another call has used the approval meanwhile. */
  reportUnused(id: string, report: Report): void {
    const sql = `UPDATE requests SET outcome = ?1 WHERE id = ?2 AND outcome IS NULL
      AND (SELECT state FROM approvals WHERE id = ?2) = 'approved'`;
    const isReported = this.store.run(sql, JSON.stringify(report), id) > 0;
    if (isReported && report.status === "stale") this.audit.markUnused(id);
  }

  private async checkHeld(): Promise<void> {
    try {
      const sql = `SELECT id, state FROM requests JOIN approvals USING (id)
        WHERE lease = ? AND state IN ('pending', 'approved') AND expiresAt > ?`;
      const open = this.store.all<{ id: string; state: string }>(sql, this.locks.lease, Date.now());
      const states = new Map(open.map(({ id, state }) => [id, state]));
      const settled = [...this.held].filter(([id]) => states.get(id) !== "pending");
      for (const [id] of settled) this.held.delete(id);
      await Promise.all(settled.map(([id, isCurrent]) => states.has(id) && this.check(id, isCurrent)));
    } catch {
      // With the store out of order, the owner is told only that nothing has run yet.
      this.held.clear();
    }
    if (this.held.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private async check(id: string, isCurrent: () => Promise<boolean>): Promise<void> {
    const report = await isCurrent().then(
      (fits): Report => ({ status: fits ? "held" : "stale" }),
      (error): Report => ({ status: "stale", text: asTrestleError(error).reason }),
    );
    this.reportUnused(id, report);
  }
}
