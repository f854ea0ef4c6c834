import { rmSync, type Stats } from "node:fs";
import { basename, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { isReadable, realEntries, writeWhole } from "../base/files.js";
import { entryAt } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import { asRecords, records } from "../git/git.js";
import type { Project } from "../policy/project.js";
import type { Lister, Part } from "./listing.js";
import type { Shadow } from "./shadow.js";
import { SortedPaths } from "./sorted-paths.js";

export const MAX_SAVED_BYTES = 100 * 2 ** 20;
const MAX_FILES = 500_000;
/** Git compares timestamps by the second, so it can miss a change that comes this soon after a file was saved. */
const UNSETTLED_MS = 2000;
const DAMAGED_INDEX = /index file (?:corrupt|smaller than expected)/;

/** A project's files at one moment. */
export interface Snapshot {
  tree: string;
  /** The permissions that git's "executable or not" would get wrong. */
  modes: Map<string, number>;
  /** `unsaved` are the files that are too large, unreadable, or not named in UTF-8. */
  summary: { fileCount: number; unsaved: string[] };
  /** What git lists and the tree lacks although it exists: the unsaved files, and the private ones. */
  passedOver: string[];
  parts: Part[];
}

/** How a project differs from its last snapshot. */
export interface Scan {
  parts: Part[];
  /** The saved files that git finds unchanged. */
  unchanged: SortedPaths;
  /** The other saved files. */
  changed: string[];
  /** The files that git lists, but for the unchanged ones. */
  listed: string[];
}

/** What one snapshot passes on to the next. */
interface Memory {
  tree?: string;
  modes: [string, number][];
  /** Files that had only just changed, each with the exact time of that. */
  unsettled: [string, number][];
}

/** The last snapshot's index and memory only save time. If a power cut has damaged either, both are made anew. */
export async function scanProject(project: Project, shadow: Shadow, lister: Lister): Promise<Scan> {
  const index = snapshotIndex(shadow, project);
  try {
    recall(index);
    return await scanSinceLast(project, shadow, lister);
  } catch (error) {
    if (!(error instanceof SyntaxError || DAMAGED_INDEX.test(String(error)))) throw error;
    for (const file of [index, `${index}.json`]) rmSync(file, { force: true });
    return scanSinceLast(project, shadow, lister);
  }
}

async function scanSinceLast(project: Project, shadow: Shadow, lister: Lister): Promise<Scan> {
  const env = { GIT_INDEX_FILE: snapshotIndex(shadow, project) };
  const list = async (...args: string[]) => records(await shadow.run(project.root, args, { env }));
  const changed = list("diff-files", "-z", "--name-only");
  const unchanged = Promise.all([list("ls-files", "-z").then((paths) => new SortedPaths(paths)), changed]).then(
    ([saved, paths]) => {
      for (const path of paths) saved.delete(path);
      return saved;
    },
  );
  const { parts, paths } = await lister.files(unchanged);
  const scan = { parts, unchanged: await unchanged, changed: await changed, listed: paths };
  const total = scan.unchanged.size + paths.length;
  if (total <= MAX_FILES) return { ...scan, listed: withoutRespellings(project.root, scan) };
  throw new TrestleError(
    "over_limit",
    `The project has ${total} files that git does not ignore; a checkpoint holds ${MAX_FILES}.`,
    "Work in a smaller folder, or ask the user to ignore generated files.",
  );
}

/** Where case is ignored, a file saved under two spellings would be removed under one of them by a rollback. */
function withoutRespellings(root: string, { unchanged, changed, listed }: Scan): string[] {
  const other = root === root.toUpperCase() ? root.toLowerCase() : root.toUpperCase();
  if (listed.length === 0 || other === root || entryAt(other)?.ino !== entryAt(root)?.ino) return listed;
  const saved = new Set([...unchanged, ...changed].map((path) => path.toLowerCase()));
  return listed.filter((path) => !saved.has(path.toLowerCase()));
}

/**
 * Saves the files that git lists, those saved before, and `extra`, into the shadow's objects. `forced` are saved
 * whatever their size. The caller has held the shadow's lock since before the scan.
 */
export async function takeSnapshot(
  project: Project,
  shadow: Shadow,
  { parts, unchanged, changed, listed }: Scan,
  { extra, forced }: { extra: readonly string[]; forced: ReadonlySet<string> },
): Promise<Snapshot> {
  const index = snapshotIndex(shadow, project);
  const memory = recall(index);
  const look = realEntries(project.root);
  const modes = new Map(memory.modes);
  const usual = [shadow.usualMode(false), shadow.usualMode(true)];
  const unsettled: Memory["unsettled"] = [];
  const note = (path: string, stats: Stats | undefined) => {
    const mode = stats?.isFile() ? stats.mode & 0o7777 : undefined;
    if (mode === undefined || mode === usual[Number((mode & 0o100) !== 0)]) modes.delete(path);
    else modes.set(path, mode);
    if (stats && stats.ctimeMs > Date.now() - UNSETTLED_MS) unsettled.push([path, stats.ctimeMs]);
  };

  // What git has missed is taken out of the index first, or git would not read it again.
  const remove: string[] = [];
  for (const [path, changedAt] of memory.unsettled) {
    if (!unchanged.has(path)) continue;
    const stats = look(path);
    if (stats?.ctimeMs === changedAt) note(path, stats);
    else if (unchanged.delete(path)) remove.push(path);
  }

  const wasSaved = new Set(changed);
  const [add, unsaved, passedOver]: [string[], string[], string[]] = [[], [], []];
  for (const path of new Set([...remove, ...changed, ...listed, ...extra, ...forced])) {
    if (unchanged.has(path)) continue;
    const stats = look(path);
    const isPrivate = project.files.isPrivate(stats?.isDirectory() ? `${path}/` : path);
    const fits = stats?.isFile() && (stats.size <= MAX_SAVED_BYTES || forced.has(path));
    const savable = !isPrivate && (stats?.isSymbolicLink() || (fits && isReadable(join(project.root, path))));
    note(path, savable ? stats : undefined);
    if (savable) add.push(path);
    else if (wasSaved.has(path)) remove.push(path);
    if (isPrivate && stats) passedOver.push(path);
    else if (!savable && !isPrivate && (stats?.isFile() || path.includes("\uFFFD"))) unsaved.push(path);
  }

  const remember = (next: Omit<Memory, "modes">) =>
    writeWhole(`${index}.json`, JSON.stringify({ ...next, modes: [...modes] }));
  let { tree } = memory;
  if (!tree || add.length + remove.length > 0) {
    // Written first, so that a crash cannot leave the index ahead of what is remembered of it.
    remember({ unsettled: [...memory.unsettled, ...unsettled] });
    tree = await updateIndex(project, shadow, add, remove);
  }
  remember({ tree, unsettled });
  const summary = { fileCount: unchanged.size + add.length, unsaved };
  return { tree, modes, summary, passedOver: [...passedOver, ...unsaved], parts };
}

/** Returns the tree that the index then holds. */
async function updateIndex(project: Project, shadow: Shadow, add: string[], remove: string[]): Promise<string> {
  const env = { GIT_INDEX_FILE: snapshotIndex(shadow, project) };
  const update = (flags: string[], paths: string[]) =>
    shadow.run(project.root, ["update-index", "-z", ...flags, "--stdin"], { env, input: asRecords(paths) });
  rmSync(`${env.GIT_INDEX_FILE}.lock`, { force: true });
  if (remove.length > 0) await update(["--force-remove"], remove);
  if (add.length > 0) await update(["--add", "--remove", "--replace"], add);
  return (await shadow.run(project.root, ["write-tree"], { env })).trim();
}

/** The shadow's own index for the project, and another for each of its worktrees. */
export function snapshotIndex(shadow: Shadow, project: Project): string {
  return join(shadow.folder, project.origin ? `index-${basename(project.root)}` : "index");
}

/** What the last snapshot that used this index left for the next. */
export function recall(index: string): Memory {
  return JSON.parse(readSmallText(`${index}.json`, 2 ** 28) ?? '{"modes":[],"unsettled":[]}');
}
