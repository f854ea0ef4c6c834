import { TrestleError } from "./errors.js";
import { newId } from "./ids.js";
import type { Store } from "./store.js";

const PREVIEW_MS = 60 * 60_000;

/** The prefix of a preview's id: `pv` for edits, and `dv` for a change to rows. */
type Kind = "pv" | "dv";

/** Requests that were previewed, kept for an hour. `contentHash` ties each to the files or rows as they were. */
export class Previews {
  constructor(private readonly store: Store) {}

  keep(kind: Kind, project: string, request: unknown, contentHash: string): string {
    const id = newId(kind);
    this.prune();
    const batch = JSON.stringify(request);
    this.store.insert("previews", { id, project, batch, basis: contentHash, createdAt: Date.now() });
    return id;
  }

  get<Request>(kind: Kind, project: string, id: string): { request: Request; contentHash: string } {
    const sql = "SELECT batch, basis FROM previews WHERE id = ? AND project = ? AND createdAt >= ?";
    const row = this.store.get<{ batch: string; basis: string }>(sql, id, project, Date.now() - PREVIEW_MS);
    if (!row || !id.startsWith(kind)) throw gone(id);
    return { request: JSON.parse(row.batch), contentHash: row.basis };
  }

  /** Of several callers, only one succeeds. */
  consume(id: string): void {
    if (this.store.run("DELETE FROM previews WHERE id = ?", id) === 0) throw gone(id);
  }

  prune(): void {
    this.store.run("DELETE FROM previews WHERE createdAt < ?", Date.now() - PREVIEW_MS);
  }
}

function gone(id: string): TrestleError {
  return new TrestleError(
    "not_found",
    `There is no preview ${id}; one lasts an hour, and works once.`,
    "Preview again.",
  );
}
