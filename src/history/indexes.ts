// Saving a repository's index, and bringing it back.

import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { digest } from "../base/ids.js";
import { asRecords, literal, records } from "../git/git.js";
import type { Repository } from "../git/repositories.js";
import type { Shadow } from "./shadow.js";

/** What one of a project's repositories had staged at a checkpoint. */
export interface SavedIndex {
  place: string;
  head?: string;
  /** The merge or the like that was under way. */
  operation?: string;
  /** The name under which the shadow keeps a copy of the index file, if there was one. */
  copy?: string;
}

export type IndexRestoration =
  | { outcome: "same" | "head-moved" | "operation-changed" | "objects-gone" }
  | { outcome: "differs"; paths: string[]; restore: () => Promise<void> };

/**
 * An entry of an index as `ls-files --stage -v` prints it: "TAG MODE ID STAGE\tPATH". The tag is S for skip-worktree and
 * in lower case for assume-unchanged. N, for intent-to-add, is Trestle's own.
 */
type IndexEntry = string;

/** A file or a link whose id is that of no bytes, in SHA-1 or SHA-256. */
const EMPTY_FILE = /^H 1[02]\d+ (?:e69de29bb2d1d643|473a0f4c3be8a936)/;

const pathOf = (entry: IndexEntry) => entry.slice(entry.indexOf("\t") + 1);

function indexBytes(repository: Repository): Buffer | undefined {
  const file = join(repository.gitFolder, "index");
  return existsSync(file) ? readFileSync(file) : undefined;
}

export async function saveIndex(repository: Repository, shadow: Shadow): Promise<SavedIndex> {
  const bytes = indexBytes(repository);
  const copy = bytes && shadow.keep(bytes);
  return { place: repository.place, head: await repository.head(), operation: repository.operation, copy };
}

/** How to bring back the project's part of a saved index. Entries outside the project stay as they are. */
export async function compareIndex(
  repository: Repository,
  shadow: Shadow,
  saved: SavedIndex,
): Promise<IndexRestoration> {
  if ((await repository.head()) !== saved.head) return { outcome: "head-moved" };
  // With the index of before a merge, the user's next commit would record the merge and drop its changes.
  if (repository.operation !== saved.operation) return { outcome: "operation-changed" };
  const bytes = indexBytes(repository);
  if ((bytes && digest(bytes)) === saved.copy) return { outcome: "same" };
  const [now, then] = await readBoth(repository, shadow, saved);
  if (!then) return { outcome: "objects-gone" };
  if (!isSparse(repository)) return restoration(repository, now, then);
  // What is checked out is the owner's setting, and no work to take back.
  const tags = new Map(now.map((entry) => [pathOf(entry), entry[0]]));
  const retagged = (entry: IndexEntry, tag = "") =>
    /[SH]/.test(tag) && /^[SH]/.test(entry) ? tag + entry.slice(1) : entry;
  return restoration(
    repository,
    now,
    then.map((entry) => retagged(entry, tags.get(pathOf(entry)))),
  );
}

/** The project's paths that a sparse checkout has taken in, or left out, since the index was saved. */
export async function sparseChanges(repository: Repository, shadow: Shadow, saved: SavedIndex): Promise<string[]> {
  if (!isSparse(repository)) return [];
  const [now, then = []] = await readBoth(repository, shadow, saved);
  const [a, b] = [skipped(now), skipped(then)];
  return [...a, ...b].filter((path) => a.has(path) !== b.has(path)).map((path) => repository.toProject(path));
}

function skipped(entries: IndexEntry[]): Set<string> {
  return new Set(entries.filter((entry) => /^[Ss]/.test(entry)).map(pathOf));
}

/** Git leaves this file in place when a sparse checkout is turned off. */
function isSparse({ gitFolder }: Repository): boolean {
  return existsSync(join(gitFolder, "info", "sparse-checkout"));
}

function readBoth(repository: Repository, shadow: Shadow, { copy }: SavedIndex) {
  const within = repository.confinedTo();
  return Promise.all([
    readIndex(repository, within),
    // The copy of a split index needs a second file, which git removes in time.
    copy ? readIndex(repository, within, shadow.keptPath(copy)).catch(() => undefined) : [],
  ]);
}

async function readIndex(repository: Repository, within: string[], file?: string): Promise<IndexEntry[]> {
  // Without this setting, git would show a file that is checked out now as checked out in the copy too.
  const copy = file ? { env: { GIT_INDEX_FILE: file }, config: ["sparse.expectFilesOutsideOfPatterns=true"] } : {};
  const list = async (...args: string[]) => records(await repository.run([...args, ...within], copy));
  const entries = await list("ls-files", "-z", "--stage", "-v");
  if (!entries.some((entry) => EMPTY_FILE.test(entry))) return entries;
  // To ls-files, an intent to add is an empty file like any other.
  const flags = ["-z", "--name-only", "--cached", "--ita-invisible-in-index", "--ignore-submodules=none"];
  const real = new Set(await list("diff-index", ...flags, await repository.emptyTree()));
  return entries.map((entry) => (EMPTY_FILE.test(entry) && !real.has(pathOf(entry)) ? `N${entry.slice(1)}` : entry));
}

async function restoration(repository: Repository, now: IndexEntry[], then: IndexEntry[]): Promise<IndexRestoration> {
  const without = (entries: IndexEntry[], others: Set<IndexEntry>) => entries.filter((entry) => !others.has(entry));
  const paths = new Set([...without(now, new Set(then)), ...without(then, new Set(now))].map(pathOf));
  if (paths.size === 0) return { outcome: "same" };
  const [gone = [], wanted = []] = [now, then].map((entries) => entries.filter((entry) => paths.has(pathOf(entry))));
  const staged = wanted.filter((entry) => entry[0] !== "N");
  const blobs = staged.filter((entry) => !entry.startsWith("160000", 2)).map((entry) => `${entry.split(" ")[2]}\n`);
  const found = await repository.run(["cat-file", "--batch-check"], { input: blobs.join("") });
  if (found.includes(" missing")) return { outcome: "objects-gone" };

  const feed = async (args: string[], items: string[]) => {
    if (items.length > 0) await repository.run(args, { input: asRecords(items) });
  };
  const tagged = (tag: RegExp) => wanted.filter((entry) => tag.test(entry)).map(pathOf);
  const restore = async () => {
    // Mode 0 removes every stage of a path.
    const entries = [...gone.map((entry) => entry.replace(/^. \d+/, "0")), ...staged.map((entry) => entry.slice(2))];
    await feed(["update-index", "-z", "--index-info"], entries);
    await feed(["update-index", "-z", "--skip-worktree", "--stdin"], tagged(/^[Ss]/));
    await feed(["update-index", "-z", "--assume-unchanged", "--stdin"], tagged(/^[hs]/));
    await intendToAdd(
      repository,
      wanted.filter((entry) => entry[0] === "N"),
    );
  };
  return { outcome: "differs", paths: [...paths], restore };
}

/** Only `git add` records an intent, and only of a file that exists. So it is shown stand-ins. */
async function intendToAdd(repository: Repository, entries: IndexEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const standIns = mkdtempSync(join(tmpdir(), "trestle-intents-"));
  try {
    for (const entry of entries) {
      const path = join(standIns, pathOf(entry));
      mkdirSync(dirname(path), { recursive: true });
      if (entry.startsWith("N 120000")) symlinkSync("nowhere", path);
      else writeFileSync(path, "", { mode: entry.startsWith("N 100755") ? 0o700 : 0o600 });
    }
    await repository.run(["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"], {
      env: { GIT_DIR: repository.gitFolder, GIT_WORK_TREE: standIns },
      input: asRecords(entries.map(pathOf).map(literal)),
    });
  } finally {
    rmSync(standIns, { recursive: true, force: true });
  }
}
