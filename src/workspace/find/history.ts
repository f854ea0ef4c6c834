// What recent commits say about files: code that changed lately tends to change again, and for like reasons.

import { forEachPaced } from "../../base/pacing.js";
import { LOG_FLAGS } from "../../git/log.js";
import type { Repositories, Repository } from "../../git/repositories.js";
import type { Project } from "../../policy/project.js";
import { type Bag, bagOf } from "./entry.js";

const MOST_COMMITS = 2000;
/** A commit that touches more says little about any one file. */
const MOST_FILES = 12;
const LONGEST_MESSAGE = 1000;
const BYTES_PER_COMMIT = 1000;
const TIMEOUT_MS = 8000;

/** A commit's message, and the files that it changed. */
export interface Commit extends Bag {
  paths: string[];
}

export class History {
  /** Newest first. Empty without git, or if it fails or is slow: the ranking does without. */
  commits: readonly Commit[] = [];
  private latest?: { head?: string; reading: Promise<Commit[]> };

  constructor(private readonly repositories: Repositories) {}

  get bytes(): number {
    return this.commits.length * BYTES_PER_COMMIT;
  }

  async refresh(project: Project): Promise<void> {
    const repository = await this.repositories.pick(project).catch(() => undefined);
    const head = await repository?.head().catch(() => undefined);
    if (!this.latest || this.latest.head !== head) {
      this.latest = { head, reading: repository && head ? read(project, repository, head) : Promise.resolve([]) };
    }
    this.commits = await this.latest.reading;
  }
}

async function read({ masker }: Project, repository: Repository, head: string): Promise<Commit[]> {
  const flags = ["--no-merges", "--no-renames", "--no-relative", "--name-only", "-z", "--format=%x01%B"];
  const args = ["log", `--max-count=${MOST_COMMITS}`, ...LOG_FLAGS, ...flags, head, "--"];
  const log = await repository.run(args, { timeout: TIMEOUT_MS }).catch(() => "");
  const commits: Commit[] = [];
  await forEachPaced(log.split("\x01"), (record) => {
    const [message = "", ...changed] = record.split(/\0\n?/).slice(0, -1);
    const paths = changed.filter((path) => repository.isInProject(path)).map((path) => repository.toProject(path));
    if (paths.length === 0 || changed.length > MOST_FILES) return;
    // A slice would keep the whole log in memory.
    commits.push({ ...bagOf(masker.mask(message).slice(0, LONGEST_MESSAGE)), paths: structuredClone(paths) });
  });
  return commits;
}
