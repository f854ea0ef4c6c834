import { TrestleError } from "../../base/errors.js";
import type { Store } from "../../base/store.js";
import { clip } from "../../base/wording.js";

const OUTPUT_KEPT_MS = 90 * 86_400_000;

/** One run of an iteration's tests, and the state of the project that it ran on. */
export interface Execution {
  id: string;
  runId: string;
  iteration: number;
  /** `trestle`: it ran the command. `told`: it has only the caller's word for the outcome and the output. */
  source: "trestle" | "told";
  sandboxed?: boolean;
  command?: string;
  /** The commands that Trestle ran, each by its name. The first release has only `command`. */
  checks?: string[];
  /** The caller's summary, whoever ran the command. */
  tests?: string;
  /** Such as "exit 0" or "timed out". */
  outcome: string;
  /** Left out if nothing was run. */
  passed?: boolean;
  /** What differs from the iteration's checkpoint. Only the first are named. */
  changedFiles: string[];
  changedCount: number;
  /** Files that the caller named, and that do not differ. */
  unchangedFiles: string[];
  /** The project when it ended, and the files that changed while it ran. */
  tree: string;
  disturbedBy?: string[];
  /** The project when Trestle started it. */
  treeBefore?: string;
  /** Equal for the same self-report sent again. */
  request?: string;
  output: { sha256: string; bytes: number };
  warnings: string[];
  at: number;
}

/** The one store of records: `cycle_record` writes it, and `executions` reads it. */
export class Executions {
  constructor(private readonly store: Store) {}

  add(record: Execution, output: string): void {
    this.store.insert("executions", { id: record.id, runId: record.runId, record: JSON.stringify(record), output });
  }

  /** Oldest first. */
  of(runId: string, iteration?: number): Execution[] {
    const rows = this.store.all<{ record: string }>(
      "SELECT record FROM executions WHERE runId = ? ORDER BY rowid",
      runId,
    );
    const records = rows.map(({ record }): Execution => JSON.parse(record));
    return records.filter((record) => record.iteration === (iteration ?? record.iteration));
  }

  /** The records stay. Only their output goes, once the cycle has been idle for long. */
  prune(): void {
    const idle = "SELECT id FROM cycles WHERE updatedAt < ?";
    this.store.run(
      `UPDATE executions SET output = '' WHERE output <> '' AND runId IN (${idle})`,
      Date.now() - OUTPUT_KEPT_MS,
    );
  }

  get(id: string): { record: Execution; output: string } {
    const sql = "SELECT record, output FROM executions WHERE id = ?";
    const row = this.store.get<{ record: string; output: string }>(sql, id.trim());
    if (!row) throw new TrestleError("not_found", `There is no record ${clip(id, 60)}.`, "Check the id.");
    return { record: JSON.parse(row.record), output: row.output };
  }
}
