import { join } from "node:path";
import type { Store } from "../base/store.js";
import { Output } from "./output.js";

export interface LogEntry {
  seq: number;
  /** A `round` opens one of Codex's turns. `input` is what Codex typed into a running command. */
  kind: "round" | "command" | "input" | "patch" | "tool" | "message" | "steering" | "check";
  /** Masked, and never cut. */
  text: string;
  /** Such as "exit 0". Null while a command runs, and for what has no outcome. */
  outcome: string | null;
  /** For a check: the tree of the source when the round's checks had ended. */
  tree: string | null;
  startedAt: number;
  endedAt: number | null;
}

/** A command or a check that is running. */
export interface OpenEntry {
  output: Output;
  /** Only the first outcome counts. */
  end(outcome: string): void;
}

/** All that happens in a Codex job, for the owner. It is written as it happens, so it is whole after a crash too. */
export class JobLog {
  constructor(
    private readonly store: Store,
    private readonly jobId: string,
    /** Holds each entry's output. */
    readonly folder: string,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** The `request` is what the job was asked to do, if its label does not hold all of that. */
  add(kind: LogEntry["kind"] | "request", text: string, outcome: string | null = null): OpenEntry {
    const insert = "INSERT INTO jobLog (jobId, kind, text, outcome, startedAt) VALUES (?, ?, ?, ?, ?) RETURNING seq";
    const seq = this.write(insert, this.jobId, kind, text, outcome, Date.now());
    const update = "UPDATE jobLog SET outcome = ?, endedAt = ? WHERE seq = ? AND outcome IS NULL RETURNING seq";
    return { output: this.output(seq), end: (ending) => this.write(update, ending, Date.now(), seq) };
  }

  /** Says which files the checks that have just ended ran on. It is empty if that is not known. */
  markChecked(tree = ""): void {
    const sql = "UPDATE jobLog SET tree = ? WHERE jobId = ? AND kind = 'check' AND tree IS NULL RETURNING seq";
    this.write(sql, tree, this.jobId);
  }

  entries(): LogEntry[] {
    return this.store.all("SELECT * FROM jobLog WHERE jobId = ? AND kind != 'request' ORDER BY seq", this.jobId);
  }

  get request(): string | undefined {
    const sql = "SELECT text FROM jobLog WHERE jobId = ? AND kind = 'request'";
    return this.store.get<{ text: string }>(sql, this.jobId)?.text;
  }

  output(seq: number): Output {
    return new Output(join(this.folder, String(seq)));
  }

  /** The job's work must not fail for want of its log. */
  private write(sql: string, ...values: (string | number | null)[]): number {
    try {
      return this.store.get<{ seq: number }>(sql, ...values)?.seq ?? 0;
    } catch (error) {
      this.onFailure(error);
      return 0;
    }
  }
}
