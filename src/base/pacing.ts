import fs from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Calls `visit` for each item, and lets the process answer other calls in between. Items may be added meanwhile. */
export async function forEachPaced<T>(items: Iterable<T>, visit: (item: T, index: number) => void): Promise<void> {
  let index = 0;
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    visit(item, index++);
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}

export async function filterPaced<T>(items: Iterable<T>, isKept: (item: T) => boolean): Promise<T[]> {
  const kept: T[] = [];
  await forEachPaced(items, (item) => isKept(item) && kept.push(item));
  return kept;
}

/**
 * Removes a folder that holds thousands of entries side by side. One removal can wait long for the disk, so none is done
 * on the main thread. `rm` by itself would start them all at once, and other calls' file work would queue behind them.
 */
export async function removeFolder(folder: string): Promise<void> {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const remove = (path: string) => fs.promises.rm(path, { recursive: true, force: true });
  const removeEach = async () => {
    for (let name = names.pop(); name !== undefined; name = names.pop()) await remove(join(folder, name));
  };
  await Promise.all([removeEach(), removeEach(), removeEach()]);
  await remove(folder);
}
