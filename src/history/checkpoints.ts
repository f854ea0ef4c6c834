import { existsSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { realEntries } from "../base/files.js";
import type { Home } from "../base/home.js";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { byName, foldersOver, isInside } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { firstLine } from "../base/wording.js";
import { type Diff, PATCH_CONFIG, parseDiff, patchFlags, unshown } from "../git/diff.js";
import { type Git, literal } from "../git/git.js";
import type { Repositories } from "../git/repositories.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { saveIndex } from "./indexes.js";
import { Lister } from "./listing.js";
import { type Entry, Shadow } from "./shadow.js";
import { type Scan, type Snapshot, scanProject, takeSnapshot } from "./snapshot.js";

/** After a pause this long, a session's next change counts as its first: the user may have worked in between. */
const FRESH_MS = 30 * 60_000;

export interface Checkpoint {
  seq: number;
  id: string;
  tree: string;
  /** The name under which the shadow keeps the checkpoint's `Details`. */
  modes: string;
  /** JSON: a `SavedIndex` for each repository. */
  indexes: string;
  note: string;
  /** 1 for a discarded worktree, which is never what "the latest checkpoint" means. */
  aside: number;
  createdAt: number;
}

/** What a tree cannot say. */
interface Details {
  modes: [string, number][];
  /** The files and folders that existed and were not saved: ignored, private, too large. */
  passedOver: string[];
  /** The nested repositories that were saved, which may lie in a folder that was passed over. */
  places: string[];
}

/** A checkpoint's files, with the ignored ones that were adopted after it. */
export interface Contents extends Pick<Snapshot, "tree" | "modes"> {
  /** Whether a file that the tree lacks may have existed all the same. */
  mayHaveExisted(path: string): boolean;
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
    return this.withShadow(project.key, async (shadow) =>
      this.save(project, shadow, await scanProject(project, shadow, this.lister(project)), []),
    );
  }

  /** `cover` names files to save even if they are ignored or large. */
  take(project: Project, note: string, cover: readonly string[] = []): Promise<Checkpoint & Snapshot["summary"]> {
    return this.withShadow(project.key, async (shadow) => {
      const lister = this.lister(project);
      const scan = await scanProject(project, shadow, lister);
      const repositories = project.origin ? [] : scan.parts.flatMap(({ repository }) => repository ?? []);
      const saving = this.save(project, shadow, scan, cover);
      const listing = lister.ignored(scan.parts);
      // Whatever else fails, the lock is kept until the shadow's index is at rest.
      const [snapshot, ignored, indexes] = await Promise.all([
        saving,
        listing,
        // Saving is the longest of the three, and on two cores a third runner would slow it.
        listing.then(() => Promise.all(repositories.map((repository) => saveIndex(repository, shadow)))),
      ]).finally(() => saving);
      const details: Details = {
        modes: [...snapshot.modes],
        passedOver: [...ignored, ...snapshot.passedOver],
        places: scan.parts.map(({ place }) => place),
      };
      const row = {
        id: newId("cp"),
        tree: snapshot.tree,
        modes: shadow.keep(JSON.stringify(details)),
        indexes: JSON.stringify(indexes),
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
    const sql = "SELECT modes FROM checkpoints WHERE project = ? AND session = ? AND aside = 0 AND createdAt > ?";
    const fresh = this.store.all<Pick<Checkpoint, "modes">>(
      sql,
      project.root,
      project.session ?? null,
      Date.now() - FRESH_MS,
    );
    return fresh.some((each) => this.isKept(project, each)) ? undefined : this.take(project, note);
  }

  /** The session's first checkpoint. */
  start(project: Project): Checkpoint | undefined {
    const sql = "SELECT * FROM checkpoints WHERE project = ? AND session = ? AND aside = 0 ORDER BY seq LIMIT 1";
    return this.store.get(sql, project.root, project.session ?? null);
  }

  /** Newest first. */
  list(project: Pick<Project, "root">): Checkpoint[] {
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
    await this.withShadow(project.key, async (shadow) => {
      const known = new Set(this.adoptions(project).map(({ path }) => path));
      const ignored = await this.lister(project).unlisted(paths.filter((path) => !known.has(path)));
      if (ignored.length === 0) return;
      const look = realEntries(project.root);
      const present = ignored.filter((path) => look(path)?.isFile() || look(path)?.isSymbolicLink());
      const entries = present.length > 0 ? await shadow.store(project.root, present) : new Map<string, Entry>();
      const seq = this.list(project)[0]?.seq ?? 0;
      this.store.transaction(() => {
        for (const path of ignored) {
          const stats = look(path);
          const mode = stats?.isFile() ? stats.mode & 0o7777 : null;
          this.store.insert("adoptions", { project: project.root, path, seq, entry: entries.get(path) ?? null, mode });
        }
      });
    });
  }

  async contents(project: Project, checkpoint: Checkpoint): Promise<Contents> {
    const shadow = this.shadow(project.key);
    if (!this.isKept(project, checkpoint)) {
      const cause = `The files of ${checkpoint.id} have been deleted from ${shadow.folder}.`;
      throw new TrestleError("not_found", cause, "Use a later checkpoint, or ask the user to put that folder back.");
    }
    const details: Details = JSON.parse(shadow.readKept(checkpoint.modes));
    const [modes, passedOver, places] = [new Map(details.modes), new Set(details.passedOver), new Set(details.places)];
    const wasPassedOver = (path: string) => {
      const nearest = [path, ...foldersOver(path)].find((each) => places.has(each) || passedOver.has(each));
      return nearest !== undefined && !places.has(nearest);
    };
    const adoptions = this.adoptions(project);
    const adopted = new Set(adoptions.map(({ path }) => path));
    const mayHaveExisted = (path: string) => wasPassedOver(path) && !adopted.has(path);
    const later = adoptions.flatMap(({ path, seq, entry, mode }) =>
      entry && (checkpoint.aside || (seq >= checkpoint.seq && wasPassedOver(path))) ? { path, entry, mode } : [],
    );
    if (later.length === 0) return { tree: checkpoint.tree, modes, mayHaveExisted };

    const own = await shadow.entries(checkpoint.tree);
    const missing = later.filter(({ path }) => !own.has(path));
    for (const { path, entry, mode } of missing) {
      if (mode !== null && mode !== shadow.usualMode(entry.startsWith("100755"))) modes.set(path, mode);
    }
    const tree = await shadow.treeOf([...missing.map(({ path, entry }): [string, Entry] => [path, entry]), ...own]);
    return { tree, modes, mayHaveExisted };
  }

  async diff(project: Project, from: string, to: string, context = 3, path?: ProjectPath): Promise<Diff> {
    const only = path && path.relative !== "." ? [literal(path.relative)] : [];
    const args = ["diff-tree", "-r", ...patchFlags(context), from, to, "--", ...only];
    return parseDiff(project, await this.shadow(project.key).query(args, { config: PATCH_CONFIG }));
  }

  async diffSince(project: Project, checkpoint: Checkpoint, context: number, path?: ProjectPath): Promise<Diff> {
    const [then, now] = await Promise.all([this.contents(project, checkpoint), this.snapshot(project)]);
    const { files, withheld } = await this.diff(project, then.tree, now.tree, context, path);
    // A file that cannot be saved is in no tree: a new one would not show, and one that grew would look deleted.
    const paths = new Set(files.map((file) => file.path));
    const unsaved = now.summary.unsaved
      .filter((file) => !then.mayHaveExisted(file) && (!path || isInside(join(project.root, file), path.absolute)))
      .map((file) => unshown(file, paths.has(file) ? "modified" : "added", "too large or unreadable"));
    const shown = files.filter((file) => !now.summary.unsaved.includes(file.path));
    return { files: [...shown, ...unsaved].sort((a, b) => byName(a.path, b.path)), withheld };
  }

  /** The owner may have emptied the folder to free the disk. */
  private isKept({ key }: Project, { modes }: Pick<Checkpoint, "modes">): boolean {
    return existsSync(this.shadow(key).keptPath(modes));
  }

  private adoptions(project: Project): Adoption[] {
    return this.store.all("SELECT * FROM adoptions WHERE project = ?", project.root);
  }

  private lister(project: Project): Lister {
    return new Lister(project, this.shadow(project.key), this.repositories);
  }

  private save(project: Project, shadow: Shadow, scan: Scan, cover: readonly string[]): Promise<Snapshot> {
    const extra = this.adoptions(project).map(({ path }) => path);
    return takeSnapshot(project, shadow, scan, { extra, forced: new Set(cover) });
  }
}
