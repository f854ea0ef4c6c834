import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isReadable } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import type { Project } from "../policy/project.js";
import { isRebuildable } from "./rebuildable.js";
import type { Shadow } from "./shadow.js";
import type { Snapshot } from "./snapshot.js";
import { keepDetails, passedOverIn, type State, saveFiles } from "./state.js";
import { type Change, UNSAVED, type Version } from "./version.js";

/** The state up to which a job's changes are recorded. */
export interface Base {
  tree: string;
  details: string;
  position: number;
  takenAt: number;
  unsaved: string[];
  /** The private files, saved only for a job that runs outside the sandbox and so could overwrite them. */
  private?: [string, Version][];
}

export async function baseOf(
  project: Project,
  shadow: Shadow,
  snapshot: Snapshot,
  position: number,
  withPrivate: boolean,
) {
  const { tree, unsaved } = snapshot;
  const secret = withPrivate
    ? [...(await saveFiles(shadow, project.root, filesUnder(project.root, snapshot.private)))]
    : undefined;
  return {
    tree,
    details: keepDetails(shadow, snapshot),
    position,
    takenAt: Date.now(),
    unsaved,
    private: secret,
  } satisfies Base;
}

function filesUnder(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const isFolder = entryAt(join(root, path))?.isDirectory();
    // A Python environment is often called .env.
    if (isFolder && (isRebuildable(join(root, path)) || !isReadable(join(root, path)))) return [];
    const names = isFolder ? readdirSync(join(root, path)).filter((name) => name !== ".git") : undefined;
    return names
      ? filesUnder(
          root,
          names.map((name) => `${path}/${name}`),
        )
      : [path].filter(() => isReadable(join(root, path)));
  });
}

/** Changes to what no tree holds: private files, new files that are too large, and rebuildable folders that have gone. */
export function changesBeyondTrees(
  { root, files }: Project,
  base: Base,
  then: State,
  now: Snapshot,
  next: Base,
): Change[] {
  const [before, after] = [new Map(base.private), new Map(next.private)];
  const secret = [...new Set([...before.keys(), ...after.keys()])];
  const stillThere = new Set(now.passedOver);
  const wasPassedOver = passedOverIn(then);
  return [
    ...secret.map((path) => ({ path, before: before.get(path), after: after.get(path) })),
    ...now.unsaved
      .filter((path) => !wasPassedOver(path) && (entryAt(join(root, path))?.birthtimeMs ?? 0) > base.takenAt - 20)
      .map((path) => ({ path, after: UNSAVED })),
    ...then.passedOver
      .filter((path) => !stillThere.has(path))
      .filter(
        (path) =>
          !path.includes("\uFFFD") &&
          !entryAt(join(root, path)) &&
          !files.isPrivate(`${path}/`) &&
          !files.isPrivate(path),
      )
      .map((path) => ({ path, before: UNSAVED })),
  ];
}
