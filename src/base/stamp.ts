import type { Stats } from "node:fs";

let unsettled = 0;

/**
 * A text that changes when a file or folder does. One that has only just changed may change again within the same tick
 * of the file system's clock, so its stamp never repeats. Some file systems count in steps of two seconds.
 */
export function stampOf(stats: Stats | undefined): string {
  if (!stats) return "missing";
  const tick = stats.ctimeMs % 1000 === 0 ? 2000 : 25;
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  return Math.abs(Date.now() - stats.ctimeMs) > tick ? stamp : `${stamp} ${++unsettled}`;
}
