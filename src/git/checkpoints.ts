import { readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { firstLine } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { type Diff, parseDiff, patchFlags } from "./diff.js";
import { asRecords, type Git, literal } from "./git.js";
import { saveIndex } from "./indexes.js";
import type { Repositories } from "./repositories.js";
import { Shadow } from "./shadow.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

/** After a pause this long, a session's next change counts as its first: the user may have worked in between. */
const FRESH_MS = 30 * 60_000;

export interface Checkpoint {
  seq: number;
  id: string;
  tree: string;
  /** The name under which the shadow keeps the list of unusual permissions. */
  modes: string | null;
  /** JSON: a `SavedIndex` for each repository. */
  indexes: string;
  note: string;
  /** 1 for a discarded worktree, which is never what "the latest checkpoint" means. */
  aside: number;
  createdAt: number;
}

/** An ignored file as it was when an edit tool first came to change it. `entry` is null if it did not exist. */
export interface Adoption {
  path: string;
  /** The last checkpoint that was taken without it. */
  seq: number;
  entry: string | null;
  mode: number | null;
}

export class Checkpoints {
  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
    private readonly home: Home,
    private readonly git: Git,
    private readonly repositories: Repositories,
  ) {}

  shadow(key: string): Shadow {
    return new Shadow(this.git, this.home.path("checkpoints", key));
  }

  /** Runs `work` as the only one to change this project's shadow. */
  withShadow<T>(key: string, work: (shadow: Shadow) => Promise<T>): Promise<T> {
    return this.locks.hold(`shadow-${key}`, async () => {
      const shadow = this.shadow(key);
      await shadow.create();
      return work(shadow);
    });
  }

  /** The project as it is now, with no checkpoint listed for it. */
  snapshot(project: Project): Promise<Snapshot> {
    return this.withShadow(project.key, (shadow) => this.snapshotIn(shadow, project, []));
  }

  /** `cover` names files to save even if they are ignored or large. */
  take(project: Project, note: string, cover: readonly string[] = []): Promise<Checkpoint & Snapshot["summary"]> {
    return this.withShadow(project.key, async (shadow) => {
      const snapshot = await this.snapshotIn(shadow, project, cover);
      const repositories = project.origin ? [] : snapshot.repositories;
      const row = {
        id: newId("cp"),
        tree: snapshot.tree,
        modes: snapshot.modes.size > 0 ? shadow.keep(JSON.stringify([...snapshot.modes])) : null,
        indexes: JSON.stringify(await Promise.all(repositories.map((repository) => saveIndex(repository, shadow)))),
        note: firstLine(project.masker.mask(note), 120),
        aside: Number(Boolean(project.origin)),
        createdAt: Date.now(),
      };
      const owner = project.origin ?? project;
      this.store.insert("checkpoints", { ...row, project: owner.root, session: project.session ?? null });
      return { ...this.find(owner, row.id), ...snapshot.summary };
    });
  }

  /** Takes a checkpoint unless the session has a fresh one. */
  async takeFirst(project: Project, note: string): Promise<Checkpoint | undefined> {
    const sql = "SELECT 1 FROM checkpoints WHERE project = ? AND session = ? AND createdAt > ?";
    const fresh = this.store.get(sql, project.root, project.session ?? null, Date.now() - FRESH_MS);
    return fresh ? undefined : this.take(project, note);
  }

  /** The session's first checkpoint. */
  start(project: Project): Checkpoint | undefined {
    const sql = "SELECT * FROM checkpoints WHERE project = ? AND session = ? ORDER BY seq LIMIT 1";
    return this.store.get(sql, project.root, project.session ?? null);
  }

  /** Newest first. */
  list(project: Project): Checkpoint[] {
    return this.store.all("SELECT * FROM checkpoints WHERE project = ? ORDER BY seq DESC", project.root);
  }

  /** The latest, without an id. */
  find(project: Project, id?: string): Checkpoint {
    const which = id === undefined ? "aside = ?" : "id = ?";
    const sql = `SELECT * FROM checkpoints WHERE project = ? AND ${which} ORDER BY seq DESC LIMIT 1`;
    const found = this.store.get<Checkpoint>(sql, project.root, id ?? 0);
    if (found) return found;
    throw id === undefined
      ? new TrestleError("not_found", "This project has no checkpoint yet.", "One is taken before the first change.")
      : new TrestleError("not_found", `This project has no checkpoint ${id}.`, "List them with checkpoints.");
  }

  /** Saves those of `paths` that are ignored. From now on checkpoints hold them, and earlier ones count as if they had. */
  async adoptIgnored(project: Project, paths: readonly string[]): Promise<void> {
    const known = new Set(this.adoptions(project).map(({ path }) => path));
    await this.withShadow(project.key, async (shadow) => {
      for (const path of paths) {
        if (known.has(path) || !(await this.isIgnored(project, shadow, path))) continue;
        const absolute = join(project.root, path);
        const stats = entryAt(absolute);
        const source = stats?.isSymbolicLink() ? ["--stdin"] : ["--", absolute];
        const input = stats?.isSymbolicLink() ? readlinkSync(absolute) : undefined;
        const id = stats && (await shadow.query(["hash-object", "-w", "--no-filters", ...source], { input })).trim();
        const kind = stats?.isSymbolicLink() ? "120000" : (stats?.mode ?? 0) & 0o100 ? "100755" : "100644";
        this.store.insert("adoptions", {
          project: project.root,
          path,
          seq: this.list(project)[0]?.seq ?? 0,
          entry: id ? `${kind} ${id}` : null,
          mode: stats?.isFile() ? stats.mode & 0o7777 : null,
        });
      }
    });
  }

  adoptions(project: Project): Adoption[] {
    return this.store.all("SELECT * FROM adoptions WHERE project = ?", project.root);
  }

  /** A checkpoint's files, with the ignored ones that were adopted after it. */
  async contents(project: Project, checkpoint: Checkpoint): Promise<Pick<Snapshot, "tree" | "modes">> {
    const shadow = this.shadow(project.key);
    const modes = new Map<string, number>(checkpoint.modes ? JSON.parse(shadow.readKept(checkpoint.modes)) : []);
    const later = this.adoptions(project).filter(
      ({ seq, entry }) => entry && (checkpoint.aside || seq >= checkpoint.seq),
    );
    if (later.length === 0) return { tree: checkpoint.tree, modes };
    const entries = await shadow.entries(checkpoint.tree);
    for (const { path, entry, mode } of later) {
      if (!entry || entries.has(path)) continue;
      entries.set(path, entry);
      if (mode !== null && mode !== shadow.usualMode(entry.startsWith("100755"))) modes.set(path, mode);
    }
    return { tree: await shadow.treeOf(entries), modes };
  }

  async diff(project: Project, from: string, to: string, context = 3, path?: ProjectPath): Promise<Diff> {
    const only = path && path.relative !== "." ? [literal(path.relative)] : [];
    const args = ["diff-tree", "-r", ...patchFlags(context), from, to, "--", ...only];
    const patch = await this.shadow(project.key).query(args, { config: ["core.bigFileThreshold=8m"] });
    return parseDiff(project, patch);
  }

  async diffSince(project: Project, checkpoint: Checkpoint, context: number, path?: ProjectPath): Promise<Diff> {
    const [then, now] = await Promise.all([this.contents(project, checkpoint), this.snapshot(project)]);
    return this.diff(project, then.tree, now.tree, context, path);
  }

  private snapshotIn(shadow: Shadow, project: Project, cover: readonly string[]): Promise<Snapshot> {
    const adopted = this.adoptions(project).map(({ path }) => path);
    return takeSnapshot(project, shadow, this.repositories, [...adopted, ...cover]);
  }

  private async isIgnored(project: Project, shadow: Shadow, path: string): Promise<boolean> {
    const repository = await this.repositories.around(project, dirname(join(project.root, path)));
    const args = ["check-ignore", "-z", "--stdin"];
    const options = { input: asRecords([`./${repository?.fromProject(path) ?? path}`]), alsoFine: [1, 128] };
    if (!repository) return Boolean(await shadow.run(project.root, args, options));
    // A repository deep in an ignored folder is in no checkpoint, whatever it says of its own files.
    return repository.place.split("/").length > 2 || Boolean(await repository.run(args, options));
  }
}
