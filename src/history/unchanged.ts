import { readdirSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../base/paths.js";
import { stampOf } from "../base/stamp.js";
import { isKeyName } from "../policy/names.js";
import type { Snapshot } from "./snapshot.js";

/** In a project with more entries than this, git is quicker at finding what has changed. */
const MOST_ENTRIES = 1500;

/**
 * A test of whether a small project is still as `snapshot` found it, which spares starting git twice. There is none if
 * something has changed since `startedAt`, when the snapshot began.
 */
export function unchangedTest(root: string, snapshot: Snapshot, startedAt: number): (() => boolean) | undefined {
  if (snapshot.fileCount > MOST_ENTRIES || snapshot.unsaved.length > 0) return undefined;
  const [passedOver, secret] = [new Set(snapshot.passedOver), new Set(snapshot.private)];
  const stamps = new Map<string, number>();
  const paths = ["."];
  for (const path of paths) {
    const stats = entryAt(join(root, path));
    const stamp = stampOf(stats);
    if (
      !stats ||
      stamp < 0 ||
      stats.ctimeMs > startedAt - (stats.ctimeMs % 1000 === 0 ? 2000 : 25) ||
      paths.length > MOST_ENTRIES
    )
      return undefined;
    stamps.set(join(root, path), stamp);
    if (!stats.isDirectory() || passedOver.has(path)) continue;
    for (const name of readdirSync(join(root, path))) {
      const child = path === "." ? name : `${path}/${name}`;
      // A key file may turn into a public certificate, which is saved. No other private file's content matters.
      if (name !== ".git" && (!secret.has(child) || isKeyName(child))) paths.push(child);
    }
  }
  return () => [...stamps].every(([path, stamp]) => stampOf(entryAt(path)) === stamp);
}
