import { join } from "node:path";
import { realEntries } from "../base/files.js";
import { forEachPaced } from "../base/pacing.js";
import { foldersOver } from "../base/paths.js";
import type { Shadow } from "./shadow.js";
import { type Change, idOf, permissionsOf, UNSAVED, type Version, versionOf } from "./version.js";

/** A project's files at one moment. */
export interface State {
  tree: string;
  /** The permissions that git's "executable or not" would get wrong. */
  modes: Map<string, number>;
  /** The files and folders that existed and are not in the tree, or not all. */
  passedOver: string[];
  /** Nested repositories that were saved although a folder above them was passed over. */
  places?: string[];
}

/** Stores what the tree cannot say, and returns its name. */
export function keepDetails(shadow: Shadow, { modes, passedOver, places }: State): string {
  return shadow.keep(JSON.stringify({ modes: [...modes], passedOver, places }));
}

export function loadState(shadow: Shadow, tree: string, details: string): State {
  const { modes, ...rest }: Omit<State, "tree" | "modes"> & { modes: [string, number][] } = JSON.parse(
    shadow.readKept(details),
  );
  return { ...rest, tree, modes: new Map(modes) };
}

/** Tells whether a file that the tree lacks may have existed all the same. */
export function passedOverIn({ passedOver, places = [] }: Pick<State, "passedOver" | "places">) {
  const [skipped, saved] = [new Set(passedOver), new Set(places)];
  return (path: string): boolean => {
    if (skipped.size === 0) return false;
    const nearest = [path, ...foldersOver(path)].find((each) => saved.has(each) || skipped.has(each));
    return nearest !== undefined && !saved.has(nearest);
  };
}

/** Gives a tree's entry the permissions that the file had, and tells a missing file from one that was passed over. */
function completing(shadow: Shadow, state: State) {
  const usual = [shadow.usualMode(false), shadow.usualMode(true)];
  const wasPassedOver = passedOverIn(state);
  return (path: string, entry?: Version): Version | undefined => {
    if (!entry) return wasPassedOver(path) ? UNSAVED : undefined;
    const mode = permissionsOf(entry);
    return mode === undefined ? entry : versionOf(idOf(entry), state.modes.get(path) ?? usual[Number(mode === 0o755)]);
  };
}

export async function versionsIn(shadow: Shadow, state: State, paths: readonly string[]) {
  const entries = paths.length > 0 ? await shadow.entries(state.tree) : new Map<string, Version>();
  const complete = completing(shadow, state);
  return new Map(paths.map((path) => [path, complete(path, entries.get(path))]));
}

/** The files whose bytes or permissions differ. */
export async function changesBetween(shadow: Shadow, from: State, to: State): Promise<Change[]> {
  const inTrees = await shadow.changes(from.tree, to.tree);
  const paths = new Set(inTrees.map(({ path }) => path));
  const otherMode = [...new Set([...from.modes.keys(), ...to.modes.keys()])].filter(
    (path) => !paths.has(path) && from.modes.get(path) !== to.modes.get(path),
  );
  const entries = otherMode.length > 0 ? await shadow.entries(to.tree) : undefined;
  const inModes = otherMode.map((path) => ({ path, before: entries?.get(path), after: entries?.get(path) }));
  const [then, now] = [completing(shadow, from), completing(shadow, to)];
  const changes: Change[] = [];
  await forEachPaced([...inTrees, ...inModes], ({ path, before, after }) => {
    if (before || after) changes.push({ path, before: then(path, before), after: now(path, after) });
  });
  return changes;
}

/** Stores files and links of the folder `root` outside any snapshot, whatever their size. Other paths are left out. */
export async function saveFiles(shadow: Shadow, root: string, paths: Iterable<string>): Promise<Map<string, Version>> {
  const look = realEntries(root);
  const modes = new Map<string, number | undefined>();
  await forEachPaced(paths, (path) => {
    const stats = look(path);
    if (stats?.isFile() || stats?.isSymbolicLink()) modes.set(path, stats.isFile() ? stats.mode : undefined);
  });
  if (modes.size === 0) return new Map();
  const entries = await shadow.withScratch(async (scratch) => {
    await shadow.addToIndex(root, join(scratch, "index"), [...modes.keys()].sort());
    return shadow.entries(await shadow.writeTree(join(scratch, "index")));
  });
  return new Map([...entries].map(([path, entry]) => [path, versionOf(idOf(entry), modes.get(path))]));
}
