import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { asRecords, records } from "./git.js";
import type { Repository } from "./repositories.js";
import type { Shadow } from "./shadow.js";

/** What one of a project's repositories had staged at a checkpoint. */
export interface SavedIndex {
  place: string;
  head?: string;
  /** The name under which the shadow keeps a copy of the index file, if there was one. */
  copy?: string;
}

export async function saveIndex(repository: Repository, shadow: Shadow): Promise<SavedIndex> {
  const head = repository.head();
  const file = join(repository.gitFolder, "index");
  const copy = existsSync(file) ? shadow.keep(readFileSync(file)) : undefined;
  return { place: repository.place, head: await head, copy };
}

export type IndexRestoration =
  { outcome: "same" | "head-moved" | "objects-gone" } | { outcome: "differs"; restore: () => Promise<unknown> };

/** How to bring back the project's part of a saved index. Entries outside the project stay as they are. */
export async function compareIndex(
  repository: Repository,
  shadow: Shadow,
  saved: SavedIndex,
): Promise<IndexRestoration> {
  if ((await repository.head()) !== saved.head) return { outcome: "head-moved" };
  const list = async (env?: Record<string, string>) =>
    records(await repository.run(["ls-files", "-z", "--stage", ...repository.confinedTo()], { env }));
  const [now, then] = await Promise.all([
    list(),
    saved.copy ? list({ GIT_INDEX_FILE: shadow.keptPath(saved.copy) }) : [],
  ]);
  const without = (entries: string[], others: Set<string>) => entries.filter((entry) => !others.has(entry));
  const gone = without(now, new Set(then));
  const pathOf = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const paths = new Set([...gone, ...without(then, new Set(now))].map(pathOf));
  if (paths.size === 0) return { outcome: "same" };

  const wanted = then.filter((entry) => paths.has(pathOf(entry)));
  const blobs = wanted.filter((entry) => !entry.startsWith("160000")).map((entry) => `${entry.split(" ")[1]}\n`);
  const found = await repository.run(["cat-file", "--batch-check"], { input: blobs.join("") });
  if (found.includes(" missing")) return { outcome: "objects-gone" };
  // Mode 0 removes every stage of a path.
  const input = asRecords([...gone.map((entry) => entry.replace(/^\d+/, "0")), ...wanted]);
  return { outcome: "differs", restore: () => repository.run(["update-index", "-z", "--index-info"], { input }) };
}
