import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import type { Store } from "../base/store.js";
import type { Project } from "../policy/project.js";
import { batchOf } from "./batch.js";
import type { Batch } from "./editor.js";
import type { Edit } from "./edits.js";
import { type FileChange, planDigest } from "./file-change.js";
import type { Reads } from "./reads.js";

const PREVIEW_MS = 60 * 60_000;

export class Previews {
  constructor(private readonly store: Store) {}

  /** Keeps a batch so that `previewed` can give it back, tied to the files as they are now. */
  keepPreview(project: Project, edits: Edit[], changes: FileChange[]): string {
    const id = newId("pv");
    const basis = planDigest(changes);
    this.prune();
    this.store.insert("previews", {
      id,
      project: project.root,
      batch: JSON.stringify(edits),
      basis,
      createdAt: Date.now(),
    });
    return id;
  }

  previewed(project: Project, id: string, reads: Reads): Batch {
    const sql = "SELECT batch, basis FROM previews WHERE id = ? AND project = ? AND createdAt >= ?";
    const row = this.store.get<{ batch: string; basis: string }>(sql, id, project.root, Date.now() - PREVIEW_MS);
    if (row) return { ...batchOf(project, JSON.parse(row.batch), reads), basis: row.basis };
    throw new TrestleError("not_found", `There is no preview ${id}; one lasts an hour.`, "Preview the batch again.");
  }

  prune(): void {
    this.store.run("DELETE FROM previews WHERE createdAt < ?", Date.now() - PREVIEW_MS);
  }
}
