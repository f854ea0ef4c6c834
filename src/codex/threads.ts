import { TrestleError } from "../base/errors.js";
import type { Effort, SandboxMode } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";

const KEPT_THREADS = 2000;
const STEERED = "steered-";

/** How a thread runs. A follow-up starts from these, and they are checked against the ceilings again. */
export interface ThreadSettings {
  model: string;
  effort: Effort;
  sandbox: SandboxMode;
  /** Further folders that it may use. */
  addDirs: string[];
  webSearch: boolean;
  /** Commands that Trestle runs after each turn. */
  verify: string[][];
  /** How often a job sends failed checks back to Codex. */
  maxRepairs?: number;
  /** Set if its commands may reach the package registries: the further hosts that the caller has named. */
  network?: string[];
  /** The job whose worktree it works in. */
  worktree?: string;
  /** It only answers questions, and may not even ask to leave its sandbox. */
  onlyReads?: boolean;
  /** What its jobs are listed and counted under. */
  label?: string;
  /** It runs under Trestle's own base instructions, which a thread keeps for life. */
  isLean?: boolean;
}

/** The Codex threads that Trestle made, and messages on their way to a running turn in whichever process has it. */
export class Threads {
  constructor(private readonly store: Store) {}

  save(id: string, project: string, settings: ThreadSettings): void {
    const row = { id, project, settings: JSON.stringify(settings), tokens: this.tokens(id), usedAt: Date.now() };
    this.store.insert("threads", row);
  }

  /** Of all its turns, as Codex last reported them. */
  tokens(id: string): number {
    return this.store.get<{ tokens: number }>("SELECT tokens FROM threads WHERE id = ?", id)?.tokens ?? 0;
  }

  noteTokens(id: string, tokens: number): void {
    this.store.run("UPDATE threads SET tokens = ? WHERE id = ?", tokens, id);
  }

  get(id: string): { project: string; settings: ThreadSettings } {
    const row = this.store.get<{ project: string; settings: string }>("SELECT * FROM threads WHERE id = ?", id);
    if (row) return { project: row.project, settings: JSON.parse(row.settings) };
    throw new TrestleError(
      "not_found",
      `Trestle made no thread ${id}.`,
      "Use the thread_id of an earlier Codex result.",
    );
  }

  /** The newest job on a thread. */
  latestJob(id: string): string | undefined {
    return this.store.get<{ id: string }>("SELECT id FROM jobs WHERE threadId = ? ORDER BY seq DESC LIMIT 1", id)?.id;
  }

  /** Notes the call that last steered a job, so that it is known if it is sent again. */
  noteSteering(jobId: string, request: string): void {
    this.store.remember(`${STEERED}${jobId}`, request);
  }

  lastSteering(jobId: string): string | undefined {
    return this.store.recall(`${STEERED}${jobId}`);
  }

  /** Returns the message's number. */
  post(jobId: string, text: string): number {
    const sql = "INSERT INTO steering (jobId, text) VALUES (?, ?) RETURNING seq";
    return this.store.get<{ seq: number }>(sql, jobId, text)?.seq ?? 0;
  }

  posted(jobId: string): { seq: number; text: string }[] {
    return this.store.all("SELECT seq, text FROM steering WHERE jobId = ? ORDER BY seq", jobId);
  }

  /** Whether the message was still waiting. */
  withdraw(seq: number): boolean {
    return this.store.run("DELETE FROM steering WHERE seq = ?", seq) === 1;
  }

  prune(): void {
    this.store.run(
      "DELETE FROM threads WHERE id NOT IN (SELECT id FROM threads ORDER BY usedAt DESC LIMIT ?)",
      KEPT_THREADS,
    );
    this.store.run("DELETE FROM steering WHERE jobId NOT IN (SELECT id FROM jobs WHERE endedAt IS NULL)");
    this.store.run("DELETE FROM state WHERE key GLOB ?1 || '*' AND key NOT IN (SELECT ?1 || id FROM jobs)", STEERED);
  }
}
