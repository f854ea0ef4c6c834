import { setTimeout as sleep } from "node:timers/promises";
import { count, lines } from "../../base/wording.js";
import type { Repositories } from "../../git/repositories.js";
import type { ProjectPath } from "../../policy/files.js";
import type { Project } from "../../policy/project.js";
import type { Syntax } from "../../syntax/syntax.js";
import { type Omissions, omissionsOf } from "../omissions.js";
import type { Ripgrep } from "../ripgrep.js";
import { Corpus, MAX_INDEX_BYTES, Scan } from "./corpus.js";
import { Excerpts } from "./excerpts.js";
import { History } from "./history.js";
import { parseQuery } from "./query.js";
import { type Match, rank } from "./ranking.js";

const PROGRESS_MS = 1000;
/** However short the caller's wait, a small project is read whole. */
const LEAST_WAIT_MS = 5000;
/** After this long, tests and documents are not worth waiting for. */
const SOURCE_ONLY_MS = 12_000;
const TASK = { files: 8, bytes: 4000, waitMs: 20_000 };
const IDLE_MS = 30 * 60_000;
/** For the indexes of all projects but the one in use. */
const OTHERS_BYTES = MAX_INDEX_BYTES / 4;

interface FindRequest {
  query: string;
  folder?: ProjectPath;
  limit: number;
  /** At this time the files that have been read so far are ranked. Reading goes on for the next call. */
  until: number;
  signal?: AbortSignal;
  progress?(message: string): void;
}

interface Found {
  paths: string[];
  matches: Match[];
  omissions: Omissions;
  /** How many files the ranking has looked at. */
  ranked: number;
  /** Says which files it could not wait for, if any. */
  incomplete?: string;
  /** The same, and what a caller of `find_code` can do about it. */
  gap?: string;
}

/** Ranks a project's files for a bug report, a stack trace or a question. */
export class CodeFinder {
  /** The latest comes last. */
  private readonly indexes = new Map<string, { corpus: Corpus; history: History }>();
  readonly excerpts: Excerpts;
  private idle?: NodeJS.Timeout;

  constructor(
    private readonly ripgrep: Ripgrep,
    private readonly repositories: Repositories,
    syntax: Syntax,
  ) {
    this.excerpts = new Excerpts(syntax);
  }

  async rank(project: Project, request: FindRequest): Promise<Found> {
    const { corpus, history } = this.indexOf(project);
    const own = new Scan();
    const folder = request.folder ?? project.files.resolve(".");
    await waitFor(Promise.all([corpus.refresh(project, folder, own), history.refresh(project)]), own, request);
    const scan = own.furthest;
    // The scan goes on during the ranking, so both are taken at one moment.
    const [entries, gap] = [[...scan.entries], gapOf(scan)];
    const { walk, skipped } = scan;
    const omissions = { ...structuredClone(skipped), ...(walk && omissionsOf(project, folder, walk)) };
    omissions.unreadable = [...new Set([...omissions.unreadable, ...skipped.unreadable])];
    const all = await rank(entries, history.commits, parseQuery(request.query), (entry) =>
      corpus.read(project, entry, walk),
    );
    const matches = all.slice(0, request.limit);
    return { paths: matches.map(({ file }) => file.name), matches, omissions, ranked: entries.length, ...gap };
  }

  /** A function that gives the ranking as text for another agent's prompt. A task can do without, so it never fails. */
  forTask(project: Project, query: string, folder?: ProjectPath): (signal: AbortSignal) => Promise<string> {
    return (signal) =>
      this.rank(project, { query, folder, signal, limit: TASK.files, until: Date.now() + TASK.waitMs })
        .then(async ({ matches, incomplete }) => {
          const excerpts = await this.excerpts.of(matches, TASK.bytes);
          return lines(...excerpts.map(({ text }) => text), excerpts.length > 0 && incomplete);
        })
        .catch(() => "");
  }

  private indexOf({ root }: Project) {
    const { indexes } = this;
    const index = indexes.get(root) ?? { corpus: new Corpus(this.ripgrep), history: new History(this.repositories) };
    indexes.delete(root);
    let kept = 0;
    for (const [other, { corpus, history }] of [...indexes].reverse()) {
      kept += corpus.bytes + history.bytes;
      if (kept > OTHERS_BYTES) indexes.delete(other);
    }
    indexes.set(root, index);
    clearTimeout(this.idle);
    this.idle = setTimeout(() => indexes.clear(), IDLE_MS).unref();
    return index;
  }
}

function gapOf({ walk, unread, hasAllSource, isFull }: Scan): Pick<Found, "incomplete" | "gap"> {
  if (walk && unread === 0) return {};
  const missing = `${unread || "all"} ${hasAllSource ? "tests, documents and data files" : "files"}`;
  const remedy = isFull ? "The index is full: give find_code a folder as path" : "Send this again shortly";
  const incomplete = `Incomplete: ${missing} are not indexed yet.`;
  return { incomplete, gap: `${incomplete} ${remedy}.` };
}

async function waitFor(work: Promise<unknown>, own: Scan, { until, signal, progress }: FindRequest) {
  const start = Date.now();
  const done = work.then(() => true);
  while (!(await Promise.race([done, sleep(PROGRESS_MS, false, { ref: false })]))) {
    const scan = own.furthest;
    const waited = Date.now() - start;
    const isLate = Date.now() >= until && waited >= LEAST_WAIT_MS;
    if (signal?.aborted || isLate || (scan.hasAllSource && waited >= SOURCE_ONLY_MS)) return;
    progress?.(scan.walk ? `Indexing: ${count(scan.unread, "file")} to go` : "Listing the files");
  }
}
