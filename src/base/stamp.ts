import type { Stats } from "node:fs";

let unsettled = 0;

/**
 * A number that changes when a file or folder does. One that has only just changed may change again within the same tick
 * of the file system's clock, so its stamp never repeats. Some file systems count in steps of two seconds.
 */
export function stampOf(stats: Stats | undefined): number {
  if (!stats) return 0;
  const tick = stats.ctimeMs % 1000 === 0 ? 2000 : 25;
  // The inode tells apart two files of the same age, one of which a folder's rename has put in the other's place.
  return Math.abs(Date.now() - stats.ctimeMs) > tick ? stats.ctimeMs + (stats.ino % 2 ** 32) * 1.5 : --unsettled;
}
