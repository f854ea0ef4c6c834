import { opendirSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { askUser, TrestleError } from "../base/errors.js";
import { isReadable, realEntries } from "../base/files.js";
import { forEachPaced } from "../base/pacing.js";
import { foldersOver } from "../base/paths.js";
import { STAGING_PREFIX } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import type { IgnoreRules } from "./ignore-rules.js";
import { LIMITS } from "./limits.js";
import { isRebuildable } from "./rebuildable.js";
import type { Shadow } from "./shadow.js";

/** So little that is new is saved without asking git how much of it is ignored. */
const SMALL = { files: 1000, bytes: 32 * 2 ** 20 };
/** A repository in a rebuildable folder is the user's work if it lies this near the top. Deeper, it is a dependency. */
const OWN_DEPTH = 2;

interface Walk {
  files: string[];
  bytes: number;
  /** Each entry that lies in a rebuildable folder, or is one, with that folder. */
  rebuildable: Map<string, string>;
  /** Folders that cannot be looked into, and private ones. */
  closed: string[];
  isComplete: boolean;
}

export interface Listing {
  files: string[];
  /** Rebuildable, private and unreadable folders, and ignored files in the first. */
  passedOver: string[];
  /** Ignored files and folders for which the history has no room. */
  tooLarge: string[];
}

/** Finds the files to save among the entries of a project that its last snapshot lacks. */
export class Lister {
  private readonly look;
  private readonly rebuildableFolders = new Map<string, string | undefined>();

  constructor(
    private readonly project: Project,
    private readonly shadow: Shadow,
    private readonly rules: IgnoreRules,
  ) {
    this.look = realEntries(project.root);
  }

  /** `entries` are files and whole folders. Those in `knownTooLarge` are not measured again. */
  async list(entries: readonly string[], knownTooLarge: readonly string[]): Promise<Listing> {
    const tooLarge = new Set(knownTooLarge.filter((path) => this.look(path)));
    const listing: Listing = { files: [], passedOver: [], tooLarge: [] };
    for (let next = entries; next.length > 0; ) {
      let walk = await this.walk(next, tooLarge, SMALL);
      if (!walk.isComplete) {
        for (const path of await this.overBudget(next, tooLarge)) tooLarge.add(path);
        walk = await this.walk(next, tooLarge, { files: LIMITS.files, bytes: Number.POSITIVE_INFINITY });
      }
      if (!walk.isComplete) {
        const cause = `The project has more than ${LIMITS.files} files, which is more than a checkpoint holds.`;
        throw new TrestleError("over_limit", cause, askUser("ignore generated files.", "Work in a smaller folder"));
      }
      const wanted = await this.wantedAmong(walk.rebuildable);
      next = wanted.filter((path) => this.rules.isPlace(path));
      listing.files = [...listing.files, ...walk.files, ...wanted.filter((path) => !this.look(path)?.isDirectory())];
      listing.passedOver = [...listing.passedOver, ...walk.closed, ...walk.rebuildable.keys()];
    }
    return { ...listing, tooLarge: [...tooLarge] };
  }

  private async walk(entries: readonly string[], skipped: ReadonlySet<string>, most: typeof SMALL): Promise<Walk> {
    const { root, files: policy } = this.project;
    const walk: Walk = { files: [], bytes: 0, rebuildable: new Map(), closed: [], isComplete: true };
    const queue = [...entries];
    await forEachPaced(queue, (path) => {
      const name = posix.basename(path);
      if (!walk.isComplete || skipped.has(path) || name === ".git" || name.startsWith(STAGING_PREFIX)) return;
      const stats = this.look(path);
      const folder = this.rebuildableFolder(stats?.isDirectory() ? path : posix.dirname(path));
      if (folder) {
        if (!stats?.isDirectory() || hasEntries(join(root, path))) walk.rebuildable.set(path, folder);
      } else if (!stats?.isDirectory()) {
        walk.bytes += stats && stats.size <= LIMITS.fileBytes ? stats.size : 0;
        walk.isComplete = walk.files.push(path) <= most.files && walk.bytes <= most.bytes;
      } else if (policy.isPrivate(`${path}/`) || !isReadable(join(root, path))) walk.closed.push(path);
      else for (const child of namesIn(join(root, path))) queue.push(`${path}/${child}`);
    });
    return walk;
  }

  /** The outermost rebuildable folder, within one repository, that is or holds `folder`. */
  private rebuildableFolder(folder: string): string | undefined {
    if (folder === ".") return undefined;
    if (!this.rebuildableFolders.has(folder)) {
      const outer = this.rebuildableFolder(posix.dirname(folder));
      const own = () => (isRebuildable(join(this.project.root, folder)) ? folder : undefined);
      this.rebuildableFolders.set(folder, this.rules.isPlace(folder) ? undefined : (outer ?? own()));
    }
    return this.rebuildableFolders.get(folder);
  }

  /** A folder called `build` may hold source code, so what git does not ignore in it is saved all the same. */
  private async wantedAmong(rebuildable: Walk["rebuildable"]): Promise<string[]> {
    if (rebuildable.size === 0) return [];
    const own = this.project.sensitive.repositories
      .map((gitFolder) => posix.dirname(gitFolder))
      .filter((place) => place.split("/").length <= OWN_DEPTH);
    const listed = await this.rules.listedIn([...new Set(rebuildable.values())]);
    return [...new Set([...listed, ...own])].filter((path) =>
      [path, ...foldersOver(path)].some((each) => rebuildable.has(each)),
    );
  }

  /** The ignored entries that do not fit. The smallest are saved first. */
  private async overBudget(entries: readonly string[], skipped: ReadonlySet<string>): Promise<string[]> {
    const [isNew, ignored] = [new Set(entries), new Set(await this.rules.ignoredEntries())];
    const isUnder = (path: string, folders: Set<string>) =>
      [path, ...foldersOver(path)].some((each) => folders.has(each));
    const candidates = new Set([
      ...[...ignored].filter((path) => isUnder(path, isNew)),
      ...entries.filter((path) => isUnder(path, ignored)),
    ]);
    const room = {
      files: LIMITS.ignoredFiles,
      bytes: Math.min(LIMITS.ignoredBytes, LIMITS.historyBytes - (await this.shadow.bytesUsed())),
    };
    const measured: [string, Walk][] = [];
    for (const path of candidates) measured.push([path, await this.walk([path], skipped, room)]);
    measured.sort(([, a], [, b]) => a.bytes - b.bytes);
    return measured.flatMap(([path, { files, bytes, isComplete }]) => {
      if (!isComplete || files.length > room.files || bytes > room.bytes) return path;
      room.files -= files.length;
      room.bytes -= bytes;
      return [];
    });
  }
}

function hasEntries(folder: string): boolean {
  if (!isReadable(folder)) return true;
  const listing = opendirSync(folder);
  const first = listing.readSync();
  listing.closeSync();
  return first !== null;
}

/** A running command may remove a folder at any moment. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (isReadable(folder)) throw error;
    return [];
  }
}
