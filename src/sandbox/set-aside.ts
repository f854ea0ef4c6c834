import { chmodSync, cpSync, mkdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { systemCode, TrestleError } from "../base/errors.js";
import { moveFile } from "../base/files.js";
import type { Home } from "../base/home.js";
import { digest, newId } from "../base/ids.js";
import { entryAt, overlaps, pathFrom, realPath } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { clip, listSome, paragraphs } from "../base/wording.js";
import type { Approvals } from "../policy/approvals.js";
import type { Project } from "../policy/project.js";
import { entriesOf } from "./toolchains.js";

/** Stands for a tool in the approval that puts a file back. */
export const KEEP_FILE = "keep_file";

const POLL_MS = 200;
const SHOWN_BYTES = 100_000;
const EXACT_COPY = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };

interface Row {
  approvalId: string;
  path: string;
  stored: string;
  digest: string;
}

/** Moves protected files that commands have made into Trestle's home, and back once the owner approves. */
export class SetAside {
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly home: Home,
    private readonly approvals: Approvals,
  ) {}

  /**
   * Moves the absolute `paths` away, and asks once for them all. If `earlier`, the request for the same commands' other
   * files, still waits, the new request takes those over. Returns its id, and a note on each path for the result.
   */
  take(project: Project, paths: readonly string[], earlier?: string): { id: string; notes: string[] } {
    const taken: Omit<Row, "approvalId">[] = [];
    let failure: unknown;
    for (const path of paths.toSorted((a, b) => a.length - b.length)) {
      // It may have gone with a folder above it, which is why the short ones come first.
      if (!entryAt(path)) continue;
      const stored = this.home.path("sandbox", "set-aside", newId("file"), basename(path));
      try {
        mkdirSync(dirname(stored), { recursive: true });
        move(path, stored);
        taken.push({ path, stored, digest: digestOf(stored) });
      } catch (error) {
        // The others must still be moved and offered.
        failure ??= error;
      }
    }
    if (taken.length === 0 && failure) throw failure;
    const id = this.offer(project, taken, earlier);
    this.pollSoon();
    if (failure) throw failure;
    const note = (path: string) =>
      `${pathFrom(project.root, path)} is protected, so it was set aside. It goes back once the owner approves ${id}.`;
    return { id, notes: taken.map(({ path }) => note(path)) };
  }

  /** Puts back the files of an approved request, or none if one cannot go back. Doing so twice does no harm. */
  restore(approvalId: string): string {
    const { paths }: { paths: string[] } = JSON.parse(this.approvals.get(approvalId).arguments);
    const done = `${listSome(paths, 20)} ${paths.length > 1 ? "are" : "is"} back in place.`;
    const rows = this.rowsOf(approvalId);
    if (rows.length === 0) return done;
    const refuse = (cause: string) =>
      new TrestleError(
        "stale_edit",
        cause,
        `Nothing was put back. See ${rows.map(({ stored }) => stored).join(", ")}.`,
      );
    for (const { path, stored, digest } of rows) {
      // A command that still had the file open may have written to it since the owner saw it.
      if (digestOf(stored) !== digest) throw refuse(`${path} has changed since it was shown.`);
      if (entryAt(path) || realPath(dirname(path)) !== dirname(path)) throw refuse(`Something else is at ${path} now.`);
    }
    if (!this.approvals.consume(approvalId)) throw refuse(`${approvalId} is not approved.`);
    this.expectWrites(paths);
    for (const { path, stored } of rows) {
      cpSync(stored, path, { ...EXACT_COPY, force: false });
      this.store.run("DELETE FROM setAside WHERE stored = ?", stored);
      rmSync(dirname(stored), { recursive: true, force: true });
    }
    return done;
  }

  private offer(project: Project, taken: Omit<Row, "approvalId">[], earlier?: string): string {
    const shown = (path: string) => pathFrom(project.root, path);
    const waiting = earlier && this.approvals.pending().some(({ id }) => id === earlier) ? this.rowsOf(earlier) : [];
    // Two versions of one file cannot both go back.
    const joined = waiting.some((row) => taken.some(({ path }) => overlaps(path, row.path))) ? [] : waiting;
    const rows = [...joined, ...taken];
    const [names, places] = [rows.map(({ path }) => shown(path)), rows.map(({ stored }) => stored)];
    const requester = { project: (project.origin ?? project).root, channel: "cli" as const, tool: KEEP_FILE };
    const { id } = this.approvals.ask(
      {
        ...requester,
        client: { name: "A command in the sandbox" },
        arguments: { paths: rows.map(({ path }) => path), places },
      },
      {
        action: `Keep ${listSome(names, 10)}, which appeared while a command ran`,
        reason: `such a file can make another program run code. Until then, see ${places.join(", ")}`,
        risks: ["protected"],
        detail: project.masker.mask(paragraphs(...rows.flatMap(({ path, stored }) => describe(shown(path), stored)))),
      },
    );
    for (const row of rows) this.store.insert("setAside", { ...row, approvalId: id });
    if (earlier && joined.length > 0) this.approvals.replace(earlier, id);
    return id;
  }

  private rowsOf(approvalId: string): Row[] {
    return this.store.all("SELECT * FROM setAside WHERE approvalId = ? ORDER BY rowid", approvalId);
  }

  /** Acts on answers that no call waits for. A file that is refused or not answered for stays in Trestle's home. */
  restoreApproved(): void {
    // Every start comes here, and opening the store would be a tenth of it.
    if (!entryAt(this.home.path("sandbox", "set-aside"))) return;
    const sql = "SELECT DISTINCT approvalId, state FROM setAside JOIN approvals ON id = approvalId WHERE expiresAt > ?";
    const open = this.store.all<{ approvalId: string; state: string }>(sql, Date.now());
    if (open.length > 0) this.pollSoon();
    for (const { approvalId, state } of open) if (state === "approved") attempt(() => this.restore(approvalId));
  }

  private pollSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => attempt(() => this.restoreApproved()), POLL_MS).unref();
  }

  /** Tells every process's sandboxes that Trestle itself writes these paths, with approval where that is needed. */
  expectWrites(paths: readonly string[]): void {
    const sql = "INSERT OR REPLACE INTO sandboxWrites (path, isTrestles, time) SELECT value, 1, ? FROM json_each(?)";
    this.store.run(sql, Date.now(), JSON.stringify(paths));
  }

  /** Notes that a command has ended, whose files another command could now rename. */
  noteCommand(root: string): void {
    this.store.insert("sandboxWrites", { path: root, isTrestles: 0, time: Date.now() });
  }

  /** What Trestle and ended commands have written since `time`, in any process. */
  writesSince(time: number) {
    type Write = { path: string; isTrestles: number; time: number };
    return this.store.all<Write>("SELECT * FROM sandboxWrites WHERE time >= ?", time);
  }

  prune(): void {
    this.store.run("DELETE FROM sandboxWrites WHERE time < ?", Date.now() - 2 * 86_400_000);
    this.store.run("DELETE FROM setAside WHERE approvalId NOT IN (SELECT id FROM approvals)");
  }
}

/** Everything at or under `path` that is not a folder. */
export function filesIn(path: string): string[] {
  const stats = entryAt(path);
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return entriesOf(path).flatMap(({ name }) => filesIn(join(path, name)));
}

/** Of a repository, only the files that can make git run code are shown. */
function describe(shown: string, stored: string): string[] {
  return filesIn(stored)
    .filter((file) => basename(stored) !== ".git" || /\/(?:\.git|config|hooks\/[^.]*|alternates)$/.test(file))
    .map((file) => `${shown}${file.slice(stored.length)}:\n${clip(contentOf(file), SHOWN_BYTES)}`);
}

function contentOf(file: string): string {
  const stats = entryAt(file);
  if (stats?.isSymbolicLink()) return `a link to ${readlinkSync(file)}`;
  return stats?.isFile() && stats.size < 2 ** 26 ? readFileSync(file, "utf8") : `${stats?.size} bytes`;
}

function digestOf(path: string): string {
  return digest(JSON.stringify(filesIn(path).map((file) => [file, entryAt(file)?.ctimeMs, digest(contentOf(file))])));
}

/** A command may have taken away the permissions that moving and reading need. */
export function unlock(path: string, isDeep: boolean): void {
  const stats = entryAt(path);
  if (!stats || stats.isSymbolicLink()) return;
  const needed = stats.isDirectory() ? 0o700 : 0o400;
  if ((stats.mode & needed) !== needed) chmodSync(path, stats.mode | needed);
  if (isDeep) for (const { name } of entriesOf(path)) unlock(join(path, name), true);
}

function move(from: string, to: string): void {
  unlock(dirname(from), false);
  unlock(from, true);
  try {
    moveFile(from, to);
  } catch (error) {
    if (systemCode(error) !== "EXDEV") throw error;
    // It loses its name first, so that it is harmless even if the copy fails.
    const renamed = join(dirname(from), newId("set-aside"));
    moveFile(from, renamed);
    cpSync(renamed, to, EXACT_COPY);
    rmSync(renamed, { recursive: true });
  }
}

function attempt(work: () => unknown): void {
  try {
    work();
  } catch {
    // resume_call says what is in the way.
  }
}
