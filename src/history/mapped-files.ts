import { constants, type Stats } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";

/** By then Linux has written a changed page to the disk of its own accord. */
const WRITEBACK_MS = 60_000;
const MOST_FLUSHED = 16;
const PAGE_BYTES = 512;

/**
 * A write through a memory map changes a file's times only if it is the first to its page since that went to the disk.
 * Later ones would never be saved. Flushing a file before it is read makes the next write show. Returns the flushed
 * files with their times from before that, for the next snapshot to compare.
 */
export async function flushRecent(root: string, files: ReadonlyMap<string, Stats>): Promise<[string, number][]> {
  // Of many files, those of whole pages are the likeliest to be mapped, as databases are.
  const rank = ({ size }: Stats) => Number(size % PAGE_BYTES !== 0);
  const recent = [...files]
    .filter(([, { size, ctimeMs }]) => size > 0 && ctimeMs > Date.now() - WRITEBACK_MS)
    .sort(([, a], [, b]) => rank(a) - rank(b))
    .slice(0, MOST_FLUSHED);
  // The file may have gone, and Windows flushes none that is open only for reading.
  await Promise.allSettled(recent.map(([path]) => flush(join(root, path))));
  return recent.map(([path, { ctimeMs }]) => [path, ctimeMs]);
}

async function flush(path: string): Promise<void> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  await file.datasync().finally(() => file.close());
}
