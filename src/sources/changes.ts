import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { TrestleError, tellUser } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import type { Previews } from "../base/previews.js";
import type { SqliteSource } from "../base/source-settings.js";
import type { Project } from "../policy/project.js";
import type { ChildRunner } from "./child-runner.js";
import type { DataSources } from "./data.js";
import type { Attempt, Change, Effect } from "./sqlite/change.js";

const BACKUP_MS = 30 * 24 * 60 * 60_000;

export interface Preview {
  id: string;
  source: SqliteSource;
  change: Change;
  contentHash: string;
}

/** Changes to SQLite sources: previewed, kept for an hour, and committed at most once. */
export class DataChanges {
  constructor(
    private readonly sources: DataSources,
    private readonly childRunner: ChildRunner,
    private readonly previews: Previews,
    private readonly backups: string,
  ) {}

  async preview(project: Project, sourceId: string, change: Change): Promise<{ id: string; effect: Effect }> {
    const effect = await this.attempt({ source: this.writable(sourceId), change, commit: false });
    return { id: this.previews.keep("dv", project.root, { sourceId, change }, effect.contentHash), effect };
  }

  previewed(project: Project, id: string): Preview {
    const { request, contentHash } = this.previews.get<{ sourceId: string; change: Change }>("dv", project.root, id);
    return { id, source: this.writable(request.sourceId), change: request.change, contentHash };
  }

  /** What the change would do now. It throws if its rows are no longer those of the preview. */
  recheck(preview: Preview): Promise<Effect> {
    return this.attempt({ ...preview, commit: false });
  }

  commit(preview: Preview): Promise<Effect> {
    this.previews.consume(preview.id);
    mkdirSync(this.backups, { recursive: true, mode: 0o700 });
    for (const path of readdirSync(this.backups).map((name) => join(this.backups, name))) {
      if (Number(entryAt(path)?.mtimeMs) < Date.now() - BACKUP_MS) rmSync(path, { force: true });
    }
    return this.attempt({ ...preview, commit: true, backup: join(this.backups, `${preview.id}.db`) });
  }

  private attempt(attempt: Attempt): Promise<Effect> {
    const next = attempt.commit
      ? { model: "It was made whole or not at all: look with data_query.", owner: "It was made whole or not at all." }
      : "Nothing changed. Use a where that an index serves.";
    const failure = { code: "source_failed", what: "The change", next } as const;
    return this.childRunner.run("change", attempt, { timeoutMs: attempt.source.timeout_ms, failure });
  }

  private writable(id: string): SqliteSource {
    const source = this.sources.find(id);
    if (source.kind === "sqlite" && !source.read_only) return source;
    const next = tellUser("Only a sqlite source whose read_only is false can be changed.");
    throw new TrestleError("refused", `${id} is read-only.`, next);
  }
}
