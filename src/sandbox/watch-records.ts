import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../base/files.js";
import type { Home } from "../base/home.js";
import type { Locks } from "../base/locks.js";
import { isInside } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import { projectKey } from "../policy/project.js";
import { entriesOf } from "./toolchains.js";

/** A record is renewed this often while nothing changes. */
const RENEW_MS = 1000;
/** Commands end with their Trestle, and so at most this long after its last record. */
const OUTLIVE_MS = 10_000;

/** What a watch for new protected files knows of its project. */
export interface WatchState {
  root: string;
  startedAt: number;
  known: [path: string, linkTarget: string][];
  awaited: string[];
  /** The folders that could not be listed at the start. */
  locked: string[];
  /** Every path that commands have seen as a stand-in or a masked copy. */
  covered: string[];
}

/** Keeps each running watch on disk, so that another process can finish it if this one is killed. */
export class WatchRecords {
  private readonly saved = new Map<string, { text: string; at: number }>();

  constructor(
    private readonly home: Home,
    private readonly locks: Locks,
  ) {}

  save(watch: WatchState): void {
    const [text, last] = [JSON.stringify(watch), this.saved.get(watch.root)];
    if (last?.text === text && Date.now() - last.at < RENEW_MS) return;
    mkdirSync(this.home.path("sandbox", "watches"), { recursive: true });
    writeWhole(this.fileOf(watch.root), text);
    this.saved.set(watch.root, { text, at: Date.now() });
  }

  remove(root: string): void {
    this.saved.delete(root);
    rmSync(this.fileOf(root), { force: true });
  }

  /** Whether a command of any process can write this `.git`, or could and has not been checked since. */
  isExposed(dotGit: string): boolean {
    return this.read(() => true).some(
      ({ watch }) => isInside(dotGit, watch.root) && !watch.known.some(([path]) => path === dotGit),
    );
  }

  abandoned() {
    return this.read((lease) => !this.locks.isAlive(lease));
  }

  private read(isWanted: (lease: string) => boolean): { watch: WatchState; endedBy: number; remove(): void }[] {
    const folder = this.home.path("sandbox", "watches");
    return entriesOf(folder).flatMap(({ name }) => {
      const file = join(folder, name);
      if (!name.endsWith(".json") || !isWanted(name.split(".")[0] ?? "")) return [];
      const [text, stats] = [readTextIfPossible(file), statSync(file, { throwIfNoEntry: false })];
      const remove = () => rmSync(file, { force: true });
      return text && stats ? { watch: JSON.parse(text), endedBy: stats.mtimeMs + OUTLIVE_MS, remove } : [];
    });
  }

  private fileOf(root: string): string {
    return this.home.path("sandbox", "watches", `${this.locks.lease}.${projectKey(root)}.json`);
  }
}
