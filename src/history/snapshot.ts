import { existsSync, readFileSync, rmSync, type Stats } from "node:fs";
import { basename, join } from "node:path";
import { isReadable, readBytes, realEntries, writeWhole } from "../base/files.js";
import { forEachPaced } from "../base/pacing.js";
import { entryAt } from "../base/paths.js";
import { asRecords, records } from "../git/git.js";
import type { Project } from "../policy/project.js";
import type { IgnoreRules } from "./ignore-rules.js";
import { LIMITS } from "./limits.js";
import { Lister } from "./listing.js";
import { flushRecent } from "./mapped-files.js";
import type { Shadow } from "./shadow.js";
import { passedOverIn, type State } from "./state.js";

/** Git compares timestamps by the second, so it can miss a change that comes this soon after a file was saved. */
const UNSETTLED_MS = 2000;
/** How long a folder that was found too large is taken to be so. */
const REMEASURE_MS = 10 * 60_000;
const DAMAGED_INDEX = /index file (?:corrupt|smaller than expected)/;

/** A project's files at one moment, ignored ones included. */
export interface Snapshot extends State {
  fileCount: number;
  /** The size of the files that were new or had changed. */
  addedBytes: number;
  /** What cannot be saved although it is work: too large, unreadable, or not named in UTF-8. */
  unsaved: string[];
  /** The private files and folders among those passed over. */
  private: string[];
}

/** What one snapshot passes on to the next. */
interface Memory {
  tree?: string;
  modes: [string, number][];
  /** Files that had only just changed, each with the exact time of that. */
  unsettled: [string, number][];
  tooLarge?: { paths: string[]; measuredAt: number };
}

/** Saves what has changed since the last snapshot. The caller holds the shadow's lock. */
export async function takeSnapshot(project: Project, shadow: Shadow, rules: IgnoreRules): Promise<Snapshot> {
  try {
    return await update(project, shadow, rules);
  } catch (error) {
    // The index and the memory only save time. If a power cut has damaged either, both are made anew.
    if (!(error instanceof SyntaxError || DAMAGED_INDEX.test(String(error)))) throw error;
    const index = snapshotIndex(shadow, project);
    for (const file of [index, `${index}.json`]) rmSync(file, { force: true });
    return update(project, shadow, rules);
  }
}

async function update(project: Project, shadow: Shadow, rules: IgnoreRules, isRepeat = false): Promise<Snapshot> {
  const { root, files: policy } = project;
  const index = snapshotIndex(shadow, project);
  const memory = recall(index);
  const look = realEntries(root);
  const options = { env: { GIT_INDEX_FILE: index }, config: [`core.ignoreCase=${ignoresCase(root)}`] };
  const git = async (...args: string[]) => records(await shadow.run(root, args, options));

  const lister = new Lister(project, shadow, rules);
  const known = memory.tooLarge && memory.tooLarge.measuredAt > Date.now() - REMEASURE_MS ? memory.tooLarge : undefined;
  const list = (entries: string[]) => lister.list(entries, known?.paths ?? []);
  const [changed, added] = await Promise.all([
    git("diff-files", "-z", "--name-only"),
    git("ls-files", "-z", "--others", "--directory").then((all) => list(all.map((path) => path.replace(/\/$/, "")))),
  ]);
  // Git does not list a folder that has taken the place of a saved file.
  const replaced = await list(changed.filter((path) => look(path)?.isDirectory()));
  const tooLarge = [...new Set([...added.tooLarge, ...replaced.tooLarge])];
  const passedOver = [...added.passedOver, ...replaced.passedOver];
  const isClosed = (path: string) => !isReadable(join(root, path));
  const unsaved = [...tooLarge, ...passedOver.filter((path) => look(path)?.isDirectory() && isClosed(path))];
  const secret = passedOver.filter((path) => policy.isPrivate(`${path}/`));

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
  const wasSaved = new Set(changed);
  let addedBytes = 0;
  const [add, remove]: [string[], string[]] = [[], []];
  const toSave = new Map<string, Stats>();
  await forEachPaced(memory.unsettled, ([path, changedAt]) => {
    if (wasSaved.has(path)) return;
    const stats = look(path);
    if (stats?.ctimeMs === changedAt) note(path, stats);
    else remove.push(path);
  });
  await forEachPaced(new Set([...remove, ...changed, ...added.files, ...replaced.files]), (path) => {
    const stats = look(path);
    const isPrivate = stats && !stats.isDirectory() && policy.isPrivate(path);
    const fits = stats?.isFile() && stats.size <= LIMITS.fileBytes;
    const savable = !isPrivate && (stats?.isSymbolicLink() || (fits && !isClosed(path)));
    note(path, savable ? stats : undefined);
    addedBytes += savable ? (stats?.size ?? 0) : 0;
    if (savable && stats?.isFile()) toSave.set(path, stats);
    if (savable) return void add.push(path);
    if (wasSaved.has(path)) remove.push(path);
    if (isPrivate) secret.push(path);
    else if (stats?.isFile() || (!stats && path.includes("\uFFFD") && !wasSaved.has(path))) unsaved.push(path);
  });

  unsettled.push(...(await flushRecent(root, toSave)));

  const measuredAt = known?.measuredAt ?? Date.now();
  const remember = (next: Pick<Memory, "tree" | "unsettled">) => {
    const text = JSON.stringify({
      ...next,
      modes: [...modes],
      tooLarge: tooLarge[0] && { paths: tooLarge, measuredAt },
    });
    if (text !== JSON.stringify(memory)) writeWhole(`${index}.json`, text);
  };
  let { tree } = memory;
  if (!tree || add.length + remove.length > 0) {
    // Written first, so that a crash cannot leave the index ahead of what is remembered of it.
    remember({ unsettled: [...memory.unsettled, ...unsettled] });
    rmSync(`${index}.lock`, { force: true });
    const input = asRecords(remove);
    if (input) await shadow.run(root, ["update-index", "-z", "--force-remove", "--stdin"], { ...options, input });
    if (add.length > 0) await shadow.addToIndex(root, index, add);
    tree = await shadow.writeTree(index);
    memory.tree = undefined;
  }
  remember({ tree, unsettled });
  // Files were saved from a folder that was passed over whole. Git can now list the rest of it one by one.
  if (!isRepeat && add.some(passedOverIn({ passedOver }))) return update(project, shadow, rules, true);
  const fileCount = existsSync(index) ? readBytes(index, 8, 4).readUInt32BE() : 0;
  const all = [...new Set([...passedOver, ...unsaved, ...secret])].sort();
  return { tree, modes, passedOver: all, fileCount, addedBytes, unsaved: unsaved.sort(), private: secret };
}

/** There, a file saved under two spellings would be removed under one of them by a rollback. */
function ignoresCase(root: string): boolean {
  const other = root === root.toUpperCase() ? root.toLowerCase() : root.toUpperCase();
  return other !== root && entryAt(other)?.ino === entryAt(root)?.ino;
}

/** The shadow's own index for the project, and another for each of its worktrees. */
export function snapshotIndex(shadow: Shadow, project: Project): string {
  return join(shadow.folder, project.origin ? `index-${basename(project.root)}` : "index");
}

/** What the last snapshot that used this index left for the next. */
export function recall(index: string): Memory {
  const path = `${index}.json`;
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : { modes: [], unsettled: [] };
}
