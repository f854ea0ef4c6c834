import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { splitLines } from "../base/text.js";
import type { Checkpoint, Checkpoints } from "./checkpoints.js";
import type { SavedIndex } from "./indexes.js";
import type { Base } from "./job-base.js";
import { LIMITS } from "./limits.js";
import type { Shadow } from "./shadow.js";
import type { Shadows } from "./shadows.js";
import { recall } from "./snapshot.js";
import type { Steps } from "./steps.js";
import { idOf, UNSAVED, type Version, versionOf } from "./version.js";

const DAY_MS = 86_400_000;
const COLLECT_MS = 7 * DAY_MS;
/** Each snapshot with a large new file adds a pack, and git slows down with many. */
const MOST_PACKS = 50;

interface PruningServices {
  store: Store;
  shadows: Shadows;
  checkpoints: Checkpoints;
  steps: Steps;
}

/** Keeps each project's history within `limits`, by removing its oldest entries first. */
export async function pruneHistory(services: PruningServices, limits = LIMITS): Promise<void> {
  const { store, shadows } = services;
  const sql = "SELECT project FROM checkpoints UNION SELECT project FROM steps";
  const failures: unknown[] = [];
  for (const { project: root } of store.all<{ project: string }>(sql)) {
    const prune = async (shadow: Shadow) => {
      await removeExpired(services, root, shadow, limits);
      await keepWithinSize(services, root, shadow, limits);
    };
    await shadows.withLock({ root }, prune).catch((error) => failures.push(error));
  }
  if (failures.length > 0) throw failures[0];
}

async function removeExpired(services: PruningServices, root: string, shadow: Shadow, limits: typeof LIMITS) {
  const { store } = services;
  const times = timesOf(store, root);
  const lastCollected = `collected:${basename(shadow.folder)}`;
  const isDue =
    (store.recall<number>(lastCollected) ?? times.at(-1) ?? 0) < Date.now() - COLLECT_MS ||
    readdirSync(join(shadow.folder, "objects", "pack")).length > 2 * MOST_PACKS;
  const expiry = Math.min(times[limits.entries - 1] ?? 0, Date.now() - limits.days * DAY_MS);
  if (removeBefore(services, root, expiry) === 0 && !isDue) return;
  store.remember(lastCollected, Date.now());
  // The grace spares the snapshots that waiting approvals compare with.
  await collect(services, root, shadow, "1.day.ago");
}

/** The caller holds the shadow's lock. */
export async function keepWithinSize(services: PruningServices, root: string, shadow: Shadow, limits = LIMITS) {
  const isOver = async () => (await shadow.bytesUsed()) + keptBytes(shadow) > limits.historyBytes;
  if (!(await isOver())) return;
  // What no entry needs goes first.
  await collect(services, root, shadow, "now");
  while (await isOver()) {
    // A quarter goes at a time, since each collection may rewrite gigabytes. The newest entry always stays.
    const all = timesOf(services.store, root);
    const oldestKept = all[Math.min(Math.floor((all.length * 3) / 4), all.length - 2)] ?? 0;
    if (removeBefore(services, root, oldestKept) === 0) return;
    await collect(services, root, shadow, "now");
  }
}

/** When each of the project's entries was made, newest first. */
function timesOf(store: Store, root: string): number[] {
  const sql = `SELECT createdAt AS time FROM checkpoints WHERE project = ?1
    UNION ALL SELECT endedAt FROM steps WHERE project = ?1 AND endedAt IS NOT NULL ORDER BY time DESC`;
  return store.all<{ time: number }>(sql, root).map(({ time }) => time);
}

/** A checkpoint may rest on any later step, so it goes when the first of those does. */
function removeBefore({ store, steps }: PruningServices, root: string, time: number): number {
  return store.transaction(() => {
    const old = store.all<{ seq: number; position: number }>(
      `SELECT seq, (SELECT max(seq) FROM changes WHERE step = steps.seq) AS position FROM steps
       WHERE project = ? AND endedAt < ?`,
      root,
      time,
    );
    for (const step of old) steps.remove(step);
    const position = old.reduce((latest, step) => Math.max(latest, step.position), 0);
    const sql = "DELETE FROM checkpoints WHERE project = ? AND (createdAt < ? OR (tree = '' AND position < ?))";
    const removed = old.length + store.run(sql, root, time, position);
    store.run("DELETE FROM session_checkpoints WHERE project = ? AND latest NOT IN (SELECT id FROM checkpoints)", root);
    return removed;
  });
}

function keptBytes(shadow: Shadow): number {
  return readdirSync(shadow.keptPath("")).reduce((sum, name) => sum + (entryAt(shadow.keptPath(name))?.size ?? 0), 0);
}

/** The store says what is alive. Refs exist only to tell git, just before it collects. */
async function collect({ store, checkpoints, steps }: PruningServices, root: string, shadow: Shadow, grace: string) {
  const kept = checkpoints.list(root).filter(({ tree }) => tree);
  const bases: Base[] = steps.list(root).flatMap(({ base }) => (base ? JSON.parse(base) : []));
  removeUnusedFiles(shadow, kept, bases);
  // The next snapshot of the project, and of each worktree, builds on its last.
  const latest = readdirSync(shadow.folder).flatMap((name) =>
    name.endsWith(".json") ? (recall(join(shadow.folder, name.slice(0, -".json".length))).tree ?? []) : [],
  );
  const worktrees = store.all<{ tree: string }>(
    `SELECT baseTree AS tree FROM worktrees WHERE project = ?1
     UNION SELECT shownTree FROM worktrees WHERE project = ?1 AND shownTree IS NOT NULL`,
    root,
  );
  const versions = new Set<Version | undefined>([
    ...steps.changesAfter(root, 0).flatMap(({ before, after }) => [before, after]),
    ...bases.flatMap((base) => base.private?.map(([, version]) => version) ?? []),
  ]);
  const blobs = [...new Set([...versions].flatMap((version) => (version && version !== UNSAVED ? idOf(version) : [])))];
  const trees = [...kept, ...bases, ...worktrees].map(({ tree }) => tree);
  // The owner may have emptied the folder to free the disk, and git refuses a ref to what is missing.
  const check = ["cat-file", "--batch-check=%(objecttype) %(objectname)"];
  const found = await shadow.query(check, { input: [...blobs, ...trees, ...latest].map((id) => `${id}\n`).join("") });
  const ofType = (type: string) => splitLines(found).flatMap((line) => (line.startsWith(type) ? idOf(line) : []));
  const alive = new Set([
    ...ofType("tree"),
    await shadow.treeOf(ofType("blob").map((id) => [id, versionOf(id, 0o644)])),
  ]);

  const referenced = splitLines(await shadow.query(["for-each-ref", "--format=%(objectname)", "refs/alive"]));
  const updates = [
    ...referenced.filter((id) => !alive.has(id)).map((id) => `delete refs/alive/${id}\n`),
    ...[...alive].map((id) => `update refs/alive/${id} ${id}\n`),
  ];
  await shadow.query(["update-ref", "--stdin"], { input: updates.join("") });
  const config = ["gc.worktreePruneExpire=never", "core.bigFileThreshold=32m", "pack.compression=1"];
  await shadow.query(["gc", "--quiet", `--prune=${grace}`], { config });
}

function removeUnusedFiles(shadow: Shadow, kept: Checkpoint[], bases: Base[]): void {
  const copies = (row: Checkpoint) => JSON.parse(row.indexes).map(({ copy }: SavedIndex) => copy);
  const names = new Set([
    ...kept.flatMap((row) => [row.details, ...copies(row)]),
    ...bases.map(({ details }) => details),
  ]);
  for (const name of readdirSync(shadow.keptPath(""))) if (!names.has(name)) rmSync(shadow.keptPath(name));

  for (const name of readdirSync(shadow.folder).filter((each) => /^(?:scratch|alive)-/.test(each))) {
    const left = join(shadow.folder, name);
    const age = name.startsWith("alive") ? LIMITS.days * DAY_MS : DAY_MS;
    if ((entryAt(left)?.mtimeMs ?? 0) < Date.now() - age) rmSync(left, { recursive: true, force: true });
  }
}
