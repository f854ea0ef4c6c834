import { chmodSync, cpSync, mkdirSync, readFileSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { systemCode, TrestleError } from "../base/errors.js";
import type { Home } from "../base/home.js";
import { digest, newId } from "../base/ids.js";
import { entryAt, pathFrom, realPath } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { clip, paragraphs } from "../base/wording.js";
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

  /** `path` is absolute. Returns the note for the command's result. */
  take(project: Project, path: string): string {
    const shown = pathFrom(project.root, path);
    const stored = this.home.path("sandbox", "set-aside", newId("file"), basename(path));
    mkdirSync(dirname(stored), { recursive: true });
    move(path, stored);
    const files = filesIn(stored);
    const contents = files
      .filter((file) => basename(path) !== ".git" || /\/(?:\.git|config|hooks\/[^.]*|alternates)$/.test(file))
      .map((file) => `${shown}${file.slice(stored.length)}:\n${clip(contentOf(file), SHOWN_BYTES)}`);
    const { id } = this.approvals.ask(
      { project: (project.origin ?? project).root, channel: "cli", tool: KEEP_FILE, arguments: { path, stored } },
      {
        action: `Keep ${shown}, which appeared while a command ran`,
        reason: `it can make another program run code. Until then it is at ${stored}`,
        detail: project.masker.mask(paragraphs(...contents)),
      },
    );
    this.store.insert("setAside", { approvalId: id, path, stored, digest: digestOf(stored) });
    this.pollSoon();
    return `${shown} is protected, so it was set aside. It goes back once the owner approves ${id}.`;
  }

  /** Puts back the file of an approved request. Doing so twice does no harm. */
  restore(approvalId: string): string {
    const { path } = JSON.parse(this.approvals.get(approvalId).arguments);
    const row = this.store.get<Row>("SELECT * FROM setAside WHERE approvalId = ?", approvalId);
    if (!row) return `${path} is back in place.`;
    const refuse = (cause: string) => new TrestleError("stale_edit", cause, `The file is kept at ${row.stored}.`);
    // A command that still had the file open may have written to it since the owner saw it.
    if (digestOf(row.stored) !== row.digest) throw refuse(`${path} has changed since it was shown.`);
    if (entryAt(path) || realPath(dirname(path)) !== dirname(path)) throw refuse(`Something else is at ${path} now.`);
    if (!this.approvals.consume(approvalId)) throw refuse(`${approvalId} is not approved.`);
    this.expectWrites([path]);
    cpSync(row.stored, path, { ...EXACT_COPY, force: false });
    this.store.run("DELETE FROM setAside WHERE approvalId = ?", approvalId);
    rmSync(dirname(row.stored), { recursive: true, force: true });
    return `${path} is back in place.`;
  }

  /** Acts on answers that no call waits for. A file that is refused or not answered for stays in Trestle's home. */
  restoreApproved(): void {
    const sql = "SELECT approvalId, state FROM setAside JOIN approvals ON id = approvalId WHERE expiresAt > ?";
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
    this.store.transaction(() => {
      for (const path of paths) this.store.insert("sandboxWrites", { path, isTrestles: 1, time: Date.now() });
    });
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
    renameSync(from, to);
  } catch (error) {
    if (systemCode(error) !== "EXDEV") throw error;
    // It loses its name first, so that it is harmless even if the copy fails.
    const renamed = join(dirname(from), newId("set-aside"));
    renameSync(from, renamed);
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
