import { accessSync, constants, rmSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt, realPath } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import type { Project } from "../policy/project.js";
import { asRecords, records } from "./git.js";
import { isRepositoryTop, type Repositories, type Repository } from "./repositories.js";
import { type Shadow, writeWhole } from "./shadow.js";

export const MAX_SAVED_BYTES = 100 * 2 ** 20;
const MAX_FILES = 500_000;
/** Git compares timestamps by the second, so a `chmod` this soon after a file was saved may not show. */
const UNSETTLED_MS = 2000;

/** A project's files at one moment. */
export interface Snapshot {
  tree: string;
  /** The permissions that git's "executable or not" would get wrong. */
  modes: Map<string, number>;
  /** `unsaved` are the files that are too large, unreadable, or not named in UTF-8. */
  summary: { fileCount: number; unsaved: string[] };
  repositories: Repository[];
}

/** What one snapshot passes on to the next. */
interface Memory {
  tree?: string;
  modes: [string, number][];
  unsettled: string[];
}

/**
 * Saves the files that git would list, those saved before, and `extra`, into the shadow's objects.
 * The caller holds the shadow's lock. Only files that have changed are looked at one by one.
 */
export async function takeSnapshot(
  project: Project,
  shadow: Shadow,
  repositories: Repositories,
  extra: readonly string[],
): Promise<Snapshot> {
  const index = snapshotIndex(shadow, project);
  const git = (args: string[], input?: string) =>
    shadow.run(project.root, args, { input, env: { GIT_INDEX_FILE: index } });
  rmSync(`${index}.lock`, { force: true });
  const memory: Memory = JSON.parse(readSmallText(`${index}.json`, 2 ** 28) ?? '{"modes":[],"unsettled":[]}');

  const [saved, changed, listing] = await Promise.all([
    git(["ls-files", "-z"]).then((output) => new Set(records(output))),
    git(["diff-files", "-z", "--name-only"]).then(records),
    listFiles(project, shadow, repositories),
  ]);
  if (listing.paths.length > MAX_FILES) {
    throw new TrestleError(
      "over_limit",
      `The project has ${listing.paths.length} files that git does not ignore; a checkpoint holds ${MAX_FILES}.`,
      "Work in a smaller folder, or ask the user to ignore generated files.",
    );
  }

  const modes = new Map(memory.modes);
  const usual = [shadow.usualMode(false), shadow.usualMode(true)];
  const unsettled: string[] = [];
  const noteMode = (path: string, stats: Stats | undefined) => {
    const mode = stats?.isFile() ? stats.mode & 0o7777 : undefined;
    if (mode === undefined || mode === usual[Number((mode & 0o100) !== 0)]) modes.delete(path);
    else modes.set(path, mode);
    if (stats && stats.ctimeMs > Date.now() - UNSETTLED_MS) unsettled.push(path);
  };

  const look = realEntries(project.root);
  const forced = new Set(extra);
  const candidates = new Set([...changed, ...[...listing.paths, ...extra].filter((path) => !saved.has(path))]);
  const [add, remove, unsaved]: [string[], string[], string[]] = [[], [], []];
  for (const path of candidates) {
    const isPrivate = project.files.isPrivate(path);
    const stats = isPrivate ? undefined : look(path);
    const fits = stats?.isFile() && (stats.size <= MAX_SAVED_BYTES || forced.has(path));
    const savable = stats?.isSymbolicLink() || (fits && isReadable(join(project.root, path)));
    noteMode(path, savable ? stats : undefined);
    if (savable) add.push(path);
    else if (saved.delete(path)) remove.push(path);
    if (!savable && !isPrivate && (stats?.isFile() || path.includes("\uFFFD"))) unsaved.push(path);
  }
  for (const path of memory.unsettled) if (!candidates.has(path)) noteMode(path, look(path));

  const remember = (tree?: string) =>
    writeWhole(`${index}.json`, JSON.stringify({ tree, modes: [...modes], unsettled }));
  let { tree } = memory;
  if (!tree || add.length + remove.length > 0) {
    // Written first, so that a crash cannot leave the index ahead of what is remembered of it.
    remember();
    if (remove.length > 0) await git(["update-index", "-z", "--force-remove", "--stdin"], asRecords(remove));
    if (add.length > 0) await git(["update-index", "-z", "--add", "--remove", "--replace", "--stdin"], asRecords(add));
    tree = (await git(["write-tree"])).trim();
  }
  remember(tree);
  const fileCount = saved.size + add.filter((path) => !saved.has(path)).length;
  return { tree, modes, summary: { fileCount, unsaved }, repositories: listing.repositories };
}

/** The shadow's own index for the project, and another for each of its worktrees. */
export function snapshotIndex(shadow: Shadow, project: Project): string {
  return join(shadow.folder, project.origin ? `index-${basename(project.root)}` : "index");
}

/** Asks each repository for its own files, so that its own ignore rules hold and what it tracks in spite of them counts. */
async function listFiles(project: Project, shadow: Shadow, repositories: Repositories) {
  const LIST = ["ls-files", "-z", "--others", "--exclude-standard"];
  const listed = async (repository: Repository) =>
    records(await repository.run([...LIST, "--cached", ...repository.confinedTo()])).map((path) =>
      repository.toProject(path),
    );
  const own = await repositories.around(project);
  const noIndex = { env: { GIT_INDEX_FILE: join(shadow.folder, "no-index") } };
  const lists = [own ? await listed(own) : records(await shadow.run(project.root, LIST, noIndex))];
  const found = own ? [own] : [];

  // Git lists a nested repository as one entry. One that it ignores is the user's work only if it lies near the top.
  const known = repositories.nested(project);
  const places = new Set(known.filter((place) => place.split("/").length <= 2));
  const noteNested = (paths: string[]) => {
    for (const place of known) if (paths.includes(place)) places.add(place);
    for (const path of paths) if (path.endsWith("/")) places.add(path.slice(0, -1));
  };
  noteNested(lists[0] ?? []);
  for (const place of places) {
    const top = join(project.root, place);
    const nested = isRepositoryTop(top) && (await repositories.around(project, top));
    if (!nested) continue;
    found.push(nested);
    lists.push(await listed(nested));
    noteNested(lists.at(-1) ?? []);
  }
  return { paths: lists.flat(), repositories: found };
}

/** Looks at paths of a project, taking one that lies behind a link to be absent, as git does. */
export function realEntries(root: string): (path: string) => Stats | undefined {
  const isReal = new Map<string, boolean>();
  return (path) => {
    const absolute = join(root, path);
    const folder = dirname(absolute);
    if (!isReal.has(folder)) isReal.set(folder, isReadable(folder) && realPath(folder) === folder);
    return isReal.get(folder) ? entryAt(absolute) : undefined;
  };
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
