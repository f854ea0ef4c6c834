import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Store } from "../base/store.js";
import { splitLines } from "../base/text.js";
import { projectKey } from "../policy/project.js";
import type { Adoption, Checkpoint, Checkpoints } from "./checkpoints.js";
import type { SavedIndex } from "./indexes.js";

const KEPT_COUNT = 100;
const KEPT_MS = 14 * 86_400_000;

/** Each project keeps its newest 100 checkpoints, all of the last 14 days, and the first of each live session. */
export async function pruneCheckpoints(store: Store, checkpoints: Checkpoints): Promise<void> {
  for (const { project } of store.all<{ project: string }>("SELECT DISTINCT project FROM checkpoints")) {
    await checkpoints.withShadow(projectKey(project), async (shadow) => {
      const removed = store.run(
        `DELETE FROM checkpoints WHERE project = ?1 AND createdAt < ?2
           AND seq NOT IN (SELECT seq FROM checkpoints WHERE project = ?1 ORDER BY seq DESC LIMIT ?3)
           AND seq NOT IN (SELECT min(seq) FROM checkpoints WHERE session IN (SELECT id FROM sessions) GROUP BY session)`,
        project,
        Date.now() - KEPT_MS,
        KEPT_COUNT,
      );
      if (removed === 0) return;

      const kept = store.all<Checkpoint>("SELECT * FROM checkpoints WHERE project = ?", project);
      const copies = (row: Checkpoint) => JSON.parse(row.indexes).map(({ copy }: SavedIndex) => copy);
      const names = new Set(kept.flatMap((row) => [row.modes, ...copies(row)]));
      for (const name of readdirSync(join(shadow.folder, "kept"))) if (!names.has(name)) rmSync(shadow.keptPath(name));

      // The store says what is alive. Refs exist only to tell git, just before it collects.
      const adopted = store.all<Adoption>("SELECT * FROM adoptions WHERE project = ?", project);
      const alive = new Set([
        ...kept.map(({ tree }) => tree),
        ...adopted.flatMap(({ entry }) => entry?.slice(7) ?? []),
      ]);
      const referenced = splitLines(await shadow.query(["for-each-ref", "--format=%(objectname)", "refs/alive"]));
      const updates = [
        ...referenced.filter((id) => !alive.has(id)).map((id) => `delete refs/alive/${id}\n`),
        ...[...alive].map((id) => `update refs/alive/${id} ${id}\n`),
      ];
      await shadow.query(["update-ref", "--stdin"], { input: updates.join("") });
      await shadow.query(["gc", "--quiet", "--prune=1.day.ago"], { config: ["gc.worktreePruneExpire=never"] });
    });
  }
}
