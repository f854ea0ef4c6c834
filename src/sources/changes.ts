import { TrestleError } from "../base/errors.js";
import { newId } from "../base/ids.js";
import type { SqliteSource } from "../base/source-settings.js";
import type { Store } from "../base/store.js";
import type { Project } from "../policy/project.js";
import type { ChildRunner } from "./child-runner.js";
import type { DataSources } from "./data.js";
import type { Attempt, Change, Effect } from "./sqlite/change.js";

const PREVIEW_MS = 60 * 60_000;

export interface Preview {
  id: string;
  source: SqliteSource;
  change: Change;
  basis: string;
}

/** Changes to SQLite sources: previewed, kept for an hour, and committed at most once. */
export class DataChanges {
  constructor(
    private readonly sources: DataSources,
    private readonly childRunner: ChildRunner,
    private readonly store: Store,
  ) {}

  async preview(project: Project, sourceId: string, change: Change): Promise<{ id: string; effect: Effect }> {
    const effect = await this.attempt({ source: this.writable(sourceId), change, commit: false });
    const id = newId("dv");
    const batch = JSON.stringify({ sourceId, change });
    this.store.run("DELETE FROM previews WHERE createdAt < ?", Date.now() - PREVIEW_MS);
    this.store.insert("previews", { id, project: ownerOf(project), batch, basis: effect.basis, createdAt: Date.now() });
    return { id, effect };
  }

  previewed(project: Project, id: string): Preview {
    const sql = "SELECT batch, basis FROM previews WHERE id = ? AND project = ? AND createdAt >= ?";
    const row = this.store.get<{ batch: string; basis: string }>(sql, id, ownerOf(project), Date.now() - PREVIEW_MS);
    if (!row) throw gone(id);
    const { sourceId, change }: { sourceId: string; change: Change } = JSON.parse(row.batch);
    return { id, source: this.writable(sourceId), change, basis: row.basis };
  }

  /** What the change would do now. It throws if its rows are no longer those of the preview. */
  recheck(preview: Preview): Promise<Effect> {
    return this.attempt({ ...preview, commit: false });
  }

  commit(preview: Preview): Promise<Effect> {
    if (this.store.run("DELETE FROM previews WHERE id = ?", preview.id) === 0) throw gone(preview.id);
    return this.attempt({ ...preview, commit: true });
  }

  private attempt(attempt: Attempt): Promise<Effect> {
    const next = attempt.commit
      ? "It was made whole or not at all: look with data_query."
      : "Nothing changed. Use a where that an index serves.";
    const failure = { code: "source_failed", what: "The change", next } as const;
    return this.childRunner.run("change", attempt, { timeoutMs: attempt.source.timeout_ms, failure });
  }

  private writable(id: string): SqliteSource {
    const source = this.sources.find(id);
    if (source.kind === "sqlite" && !source.read_only) return source;
    const next = "Only a sqlite source can be changed, once the user has set its read_only to false.";
    throw new TrestleError("refused", `${id} is read-only.`, next);
  }
}

/** The table also holds the previews of edits, under the bare path. */
function ownerOf({ root }: Project): string {
  return `data:${root}`;
}

function gone(id: string): TrestleError {
  return new TrestleError(
    "not_found",
    `There is no preview ${id}; one lasts an hour, and works once.`,
    "Preview again.",
  );
}
