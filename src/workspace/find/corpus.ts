import { filterPaced, forEachPaced } from "../../base/pacing.js";
import { entryAt } from "../../base/paths.js";
import { stampOf } from "../../base/stamp.js";
import type { TextFile } from "../../edit/text-file.js";
import type { ProjectPath } from "../../policy/files.js";
import { PLAN_FOLDER } from "../../policy/names.js";
import type { Project } from "../../policy/project.js";
import { readable } from "../matches.js";
import { MAX_PARSED_BYTES } from "../outline.js";
import { searchable } from "../patterns.js";
import { type Ripgrep, SEARCH_MS, type Walk } from "../ripgrep.js";
import { type Entry, entryOf } from "./entry.js";
import { isCode, roleOf } from "./roles.js";

/** What is larger and not code is data, a log or a lock file. */
const MAX_OTHER_BYTES = 2 ** 18;
/** The memory that one project's index may take, and what a file takes besides its terms. */
export const MAX_INDEX_BYTES = 160 * 2 ** 20;
const BYTES_PER_FILE = 600;
const MANY_FILES = 5000;
const READ_AHEAD = ["--files-with-matches", "--regexp=^"];

type Skipped = "private" | "binary" | "large" | "unreadable";

interface Known {
  stamp: number;
  state: Entry | Skipped;
}

/** The files under one folder, as far as they have been read. */
export class Scan {
  walk?: Walk;
  readonly entries: Entry[] = [];
  readonly skipped: Record<Skipped, string[]> = { private: [], binary: [], large: [], unreadable: [] };
  /** The files that are listed, and not yet in `entries` or `skipped`. */
  unread = 0;
  /** The unread files are only tests, documents and the like. */
  hasAllSource = false;
  /** The index has no room for the unread files. */
  isFull = false;
  /** The scan of the same folder that this one waits behind. */
  earlier?: Scan;

  /** What there is to rank at this moment. */
  get furthest(): Scan {
    const earlier = this.earlier?.furthest;
    return earlier?.unread ? earlier : this;
  }
}

/**
 * The index of one project, in memory. Masking all of a large project would take too long, so a file's words go in as
 * they are, and `read` puts the masked words in their place before a ranking relies on the file.
 */
export class Corpus {
  bytes = 0;
  private readonly files = new Map<string, Known>();
  /** The latest scan of each folder, until it ends. */
  private readonly pending = new Map<string, Scan>();
  private policyVersion?: string;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly ripgrep: Ripgrep) {}

  /** Fills `scan`, and reads only the files that have changed. Calls take turns, so no file is read twice. */
  refresh(project: Project, folder: ProjectPath, scan: Scan): Promise<void> {
    const { pending } = this;
    scan.earlier = pending.get(folder.relative);
    pending.set(folder.relative, scan);
    const done = this.queue.then(() => this.update(project, folder, scan));
    this.queue = done
      .catch(() => {})
      .then(() => pending.get(folder.relative) === scan && pending.delete(folder.relative));
    return done;
  }

  /** A file as it is now, with the entry of its masked text; undefined if it may not or cannot be read. */
  read(project: Project, entry: Entry, walk?: Walk): { file: TextFile; entry: Entry } | undefined {
    const { path } = entry;
    const file = isAllowed(project, path) ? open(project, path, walk) : "private";
    if (typeof file === "string") return undefined;
    const secrets = file.secrets.length;
    if (secrets === entry.secrets) return { file, entry };
    const masked = maskedEntry(file);
    const known = this.files.get(path);
    if (known?.state === entry) this.set(path, { ...known, state: masked });
    return { file, entry: masked };
  }

  private async update(project: Project, folder: ProjectPath, scan: Scan): Promise<void> {
    const isWithin = (path: string) => folder.relative === "." || `${path}/`.startsWith(`${folder.relative}/`);
    const [walk] = await Promise.all([this.ripgrep.files(project, folder), this.dropChanged(project, isWithin)]);
    const paths = walk.paths.filter((path) => !path.startsWith(`${PLAN_FOLDER}/`));
    const listed = new Set(paths);
    const needsRoom = this.bytes > MAX_INDEX_BYTES;
    for (const path of this.files.keys()) if (isWithin(path) ? !listed.has(path) : needsRoom) this.set(path);

    scan.earlier = undefined;
    scan.walk = walk;
    scan.unread = paths.length;
    const note = (path: string, { state }: Known) => {
      if (typeof state === "string") scan.skipped[state].push(path);
      else scan.entries.push(state);
      scan.unread--;
    };
    const added: string[] = [];
    for (const path of paths) {
      const known = this.files.get(path);
      if (known) note(path, known);
      else added.push(path);
    }
    // On a cold disk, one read at a time is several times slower than ripgrep's threads, which fill the system's cache.
    if (added.length > MANY_FILES) this.ripgrep.walk(project, folder, READ_AHEAD, SEARCH_MS).catch(() => {});
    const masked = new Set(project.sensitive.masked);
    // Source goes first, in case time or room runs out.
    const sources = new Set(await filterPaced(added, (path) => roleOf(path) === "source"));
    await forEachPaced([...sources, ...added.filter((path) => !sources.has(path))], (path, index) => {
      scan.isFull = this.bytes > MAX_INDEX_BYTES;
      if (scan.isFull) return;
      scan.hasAllSource = index >= sources.size && sources.size > 0;
      const stamp = stampAt(project, path);
      const file = project.files.isPrivate(path) ? "private" : open(project, path, walk);
      // Not even a command can read the secrets of these files, so they must not sway the counts of words.
      const state = typeof file === "string" ? file : masked.has(path) ? maskedEntry(file) : entryOf(path, file.text);
      this.set(path, { stamp, state });
      note(path, { stamp, state });
    });
  }

  /** It runs while ripgrep lists the files. */
  private async dropChanged(project: Project, isWithin: (path: string) => boolean): Promise<void> {
    const { version, masked } = project.sensitive;
    const isNewPolicy = version !== this.policyVersion;
    this.policyVersion = version;
    if (isNewPolicy) for (const path of masked) this.set(path);
    await forEachPaced(this.files, ([path, { stamp, state }]) => {
      const isStale =
        state === "private" ||
        state === "unreadable" ||
        (isNewPolicy && project.files.isPrivate(path)) ||
        (isWithin(path) && stampAt(project, path) !== stamp);
      if (isStale) this.set(path);
    });
  }

  private set(path: string, known?: Known): void {
    this.bytes += bytesOf(known) - bytesOf(this.files.get(path));
    if (known) this.files.set(path, known);
    else this.files.delete(path);
  }
}

function bytesOf(known?: Known): number {
  return known ? BYTES_PER_FILE + (typeof known.state === "string" ? 0 : known.state.terms.byteLength) : 0;
}

/** Since the file was listed, it may have become private, or a link may have taken the place of its folder. */
function isAllowed({ files }: Project, path: string): boolean {
  try {
    return files.resolve(`./${path}`).relative === path;
  } catch {
    return false;
  }
}

function statsAt({ root }: Project, path: string) {
  try {
    return entryAt(`${root}/${path}`);
  } catch {
    // A folder that can be listed but not entered.
    return undefined;
  }
}

function stampAt(project: Project, path: string): number {
  return stampOf(statsAt(project, path));
}

function open(project: Project, path: string, walk?: Walk): TextFile | Skipped {
  if ((statsAt(project, path)?.size ?? 0) > (isCode(path) ? MAX_PARSED_BYTES : MAX_OTHER_BYTES)) return "large";
  const [block] = readable(project, path, walk);
  if (!block) return "unreadable";
  return block.file.isBinary ? "binary" : block.file;
}

function maskedEntry(file: TextFile): Entry {
  return { ...entryOf(file.name, searchable(file)), secrets: file.secrets.length };
}
