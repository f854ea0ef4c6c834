import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { splitLines } from "../base/text.js";
import { projectKey } from "../policy/project.js";
import type { Adoption, Checkpoint, Checkpoints } from "./checkpoints.js";
import type { SavedIndex } from "./indexes.js";
import type { Shadow } from "./shadow.js";
import { recall } from "./snapshot.js";

const DAY_MS = 86_400_000;
const KEPT_COUNT = 100;
const KEPT_MS = 14 * DAY_MS;
const COLLECT_MS = 7 * DAY_MS;

/** Each project keeps its newest 100 checkpoints, all of the last 14 days, and the first of each live session. */
export async function pruneHistory({ store, checkpoints }: { store: Store; checkpoints: Checkpoints }): Promise<void> {
  const all = "SELECT project, count(*) AS amount, min(createdAt) AS oldest FROM checkpoints GROUP BY project";
  for (const { project, amount, oldest } of store.all<{ project: string; amount: number; oldest: number }>(all)) {
    // Diffs and jobs take snapshots that no checkpoint keeps, so there is something to collect all the same.
    const lastCollected = `collected:${projectKey(project)}`;
    const isDue = (store.recall<number>(lastCollected) ?? oldest) < Date.now() - COLLECT_MS;
    if (amount <= KEPT_COUNT && !isDue) continue;
    await checkpoints.withShadow(projectKey(project), async (shadow) => {
      const removed = store.run(
        `DELETE FROM checkpoints WHERE project = ?1 AND createdAt < ?2
           AND seq NOT IN (SELECT seq FROM checkpoints WHERE project = ?1 ORDER BY seq DESC LIMIT ?3)
           AND seq NOT IN (
             SELECT min(seq) FROM checkpoints WHERE aside = 0 AND session IN (SELECT id FROM sessions) GROUP BY session
           )`,
        project,
        Date.now() - KEPT_MS,
        KEPT_COUNT,
      );
      if (removed === 0 && !isDue) return;
      store.remember(lastCollected, Date.now());
      const kept = store.all<Checkpoint>("SELECT * FROM checkpoints WHERE project = ?", project);
      removeUnusedFiles(shadow, kept);
      await collect(shadow, kept, store.all("SELECT * FROM adoptions WHERE project = ?", project));
    });
  }
}

function removeUnusedFiles(shadow: Shadow, kept: Checkpoint[]): void {
  const copies = (row: Checkpoint) => JSON.parse(row.indexes).map(({ copy }: SavedIndex) => copy);
  const names = new Set(kept.flatMap((row) => [row.modes, ...copies(row)]));
  for (const name of readdirSync(join(shadow.folder, "kept"))) if (!names.has(name)) rmSync(shadow.keptPath(name));

  for (const name of readdirSync(shadow.folder).filter((each) => each.startsWith("scratch-"))) {
    const scratch = join(shadow.folder, name);
    if ((entryAt(scratch)?.mtimeMs ?? 0) < Date.now() - DAY_MS) rmSync(scratch, { recursive: true, force: true });
  }
}

/** The store says what is alive. Refs exist only to tell git, just before it collects. */
async function collect(shadow: Shadow, kept: Checkpoint[], adopted: Adoption[]): Promise<void> {
  // The next snapshot of the project, and of each worktree, builds on its last.
  const latest = readdirSync(shadow.folder).flatMap((name) =>
    name.endsWith(".json") ? (recall(join(shadow.folder, name.slice(0, -".json".length))).tree ?? []) : [],
  );
  const blobs = adopted.flatMap(({ entry }) => entry?.split(" ")[1] ?? []);
  const alive = new Set([...kept.map(({ tree }) => tree), ...latest, ...blobs]);
  const referenced = splitLines(await shadow.query(["for-each-ref", "--format=%(objectname)", "refs/alive"]));
  const updates = [
    ...referenced.filter((id) => !alive.has(id)).map((id) => `delete refs/alive/${id}\n`),
    ...[...alive].map((id) => `update refs/alive/${id} ${id}\n`),
  ];
  await shadow.query(["update-ref", "--stdin"], { input: updates.join("") });
  // A day's grace spares the snapshots that running jobs and waiting approvals compare with.
  await shadow.query(["gc", "--quiet", "--prune=1.day.ago"], { config: ["gc.worktreePruneExpire=never"] });
}
