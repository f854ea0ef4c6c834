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

/** Removes a folder that holds thousands of entries side by side. `fs.promises.rm` would start on all of them at once. */
export async function removeFolder(folder: string): Promise<void> {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const paths = [...names.map((name) => join(folder, name)), folder];
  await forEachPaced(paths, (path) => fs.rmSync(path, { recursive: true, force: true }));
}
