import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { digest, shortHash } from "../base/ids.js";
import type { Store } from "../base/store.js";
import { decode } from "../base/text.js";
import { clip } from "../base/wording.js";
import { tampered } from "./errors.js";
import { type Material, NO_MATERIAL } from "./material.js";
import { promptDigest, type Run, scopeDigest } from "./run.js";

const KEPT_MS = 90 * 86_400_000;

/** Where runs are kept: a row in the store, and a private folder. Whatever is read from the folder is checked. */
export class Runs {
  constructor(
    private readonly store: Store,
    private readonly home: Home,
  ) {}

  add(run: Run, prompt: string, material?: Material): Run {
    mkdirSync(this.home.path("consultations", run.id), { mode: 0o700 });
    writePrivately(this.files(run).prompt, prompt);
    if (material) writePrivately(this.files(run).material, JSON.stringify(material));
    const { id, project, createdAt: updatedAt } = run;
    this.store.insert("consultations", { id, project, ended: 0, record: JSON.stringify(run), version: 0, updatedAt });
    return run;
  }

  get(id: string): Run {
    return JSON.parse(this.row(id).record);
  }

  /** Newest first. */
  latest(limit: number): Run[] {
    return this.select("ORDER BY rowid DESC LIMIT ?", limit);
  }

  /** Those that have no whole answer and were not cancelled, oldest first. The first release kept one for each cycle. */
  open(): Run[] {
    return this.select(`WHERE (ended = 0 OR record ->> '$.state' = 'partial')
      AND id NOT IN (SELECT id FROM cycles WHERE record ->> '$.opensRun') ORDER BY rowid`);
  }

  find(id: string): Run | undefined {
    return this.select("WHERE id = ?", id.trim())[0];
  }

  followUpTo({ id }: Run): Run | undefined {
    return this.select("WHERE record ->> '$.follows.id' = ?", id).find((run) => run.authorization && !run.cancelled);
  }

  /**
   * Saves all that `change` does to a run, or nothing. If another process got there first, `change` is called again on
   * what that one left.
   */
  update(id: string, change: (run: Run) => void): Run {
    for (;;) {
      const { record, version } = this.row(id);
      const run: Run = JSON.parse(record);
      change(run);
      const saved = this.store.transaction(() => {
        const sql = "UPDATE consultations SET record = ?, ended = ?, updatedAt = ?, version = version + 1";
        const values = [JSON.stringify(run), Number(Boolean(run.receipt)), Date.now(), run.id, version];
        if (this.store.run(`${sql} WHERE id = ? AND version = ?`, ...values) === 0) return false;
        const { receipt } = this.files(run);
        if (run.receipt) writePrivately(receipt, `${JSON.stringify(run.receipt, null, 2)}\n`);
        else rmSync(receipt, { force: true });
        return true;
      });
      if (saved) return run;
    }
  }

  /** A commit alone survives a crash of Trestle, but not a loss of power. */
  flush(): void {
    this.store.all("PRAGMA wal_checkpoint(FULL)");
  }

  /** An answer is named by its digest, so a second one never overwrites the first. */
  files({ id, answer }: Run) {
    const path = (name: string) => this.home.path("consultations", id, name);
    return {
      prompt: path("prompt.md"),
      answer: path(`answer-${shortHash(answer?.sha256 ?? "")}.md`),
      material: path("material.json"),
      receipt: path("receipt.json"),
    };
  }

  prompt(run: Run): string {
    const prompt = decode(readKept(this.files(run).prompt, `The prompt of ${run.id}`));
    if (promptDigest(prompt) === run.prompt.sha256) return prompt;
    throw tampered(`The prompt of ${run.id} was changed after it was ${run.authorization ? "authorized" : "saved"}.`);
  }

  /** The prompt, if it and the run's scope are still what the owner authorized. */
  authorizedPrompt(run: Run): string {
    const prompt = this.prompt(run);
    const { promptSha256, scopeSha256 } = run.authorization ?? {};
    if (promptSha256 === promptDigest(prompt) && scopeSha256 === scopeDigest(run)) return prompt;
    throw tampered(`${run.id} is no longer what the owner authorized.`);
  }

  material(run: Run): Material {
    const path = this.files(run).material;
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : NO_MATERIAL;
  }

  saveAnswer(run: Run, raw: Uint8Array): void {
    writePrivately(this.files(run).answer, raw);
  }

  answer(run: Run): string {
    const raw = readKept(this.files(run).answer, `The raw answer of ${run.id}`);
    if (digest(raw) === run.answer?.sha256) return decode(raw);
    throw tampered(`The raw answer of ${run.id} was changed after it was captured.`);
  }

  receiptText(run: Run): string {
    return decode(readKept(this.files(run).receipt, `The receipt of ${run.id}`));
  }

  /** Removes old runs that never got an answer or a receipt. */
  prune(): void {
    const sql = `DELETE FROM consultations
      WHERE updatedAt < ? AND ended = 0 AND record ->> '$.answer' IS NULL AND id NOT IN (SELECT id FROM cycles) RETURNING id`;
    for (const { id } of this.store.all<{ id: string }>(sql, Date.now() - KEPT_MS))
      rmSync(this.home.path("consultations", id), { recursive: true, force: true });
  }

  private row(id: string): { record: string; version: number } {
    const sql = "SELECT record, version FROM consultations WHERE id = ?";
    const row = this.store.get<{ record: string; version: number }>(sql, id.trim());
    if (!row) throw new TrestleError("not_found", `There is no consultation ${clip(id, 60)}.`, "Check the id.");
    return row;
  }

  private select(clause: string, ...values: (string | number)[]): Run[] {
    const rows = this.store.all<{ record: string }>(`SELECT record FROM consultations ${clause}`, ...values);
    return rows.map(({ record }) => JSON.parse(record));
  }
}

function writePrivately(path: string, content: string | Uint8Array): void {
  writeFileSync(path, content, { mode: 0o600, flush: true });
}

function readKept(path: string, what: string): Buffer {
  if (!existsSync(path)) throw tampered(`${what} is missing.`);
  return readFileSync(path);
}
