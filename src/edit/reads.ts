import { digest } from "../base/ids.js";
import type { Store } from "../base/store.js";
import type { Project } from "../policy/project.js";

/** Line numbers, both ends included. */
export type LineRange = [first: number, last: number];

/** Lines of one version of a file whose numbers a reply has shown. */
export interface Shown {
  name: string;
  digest: string;
  lines: LineRange[];
}

interface Row {
  hash: string;
  /** The ranges seen since the file changed under the session, as JSON; null if it never did. */
  fresh: string | null;
}

/**
 * The version of each file that a session last saw. After someone else changes a file, one match of a search does not
 * correct the line numbers that the session remembers, so only the lines shown since then count as current.
 */
export class Reads {
  constructor(private readonly store: Store) {}

  record(project: Project, shown: readonly Shown[]): void {
    if (!project.session || shown.length === 0) return;
    this.store.transaction(() => {
      for (const [name, hash] of new Map(shown.map((each) => [each.name, each.digest]))) {
        const current = this.current(project, name, hash);
        const lines = () => shown.flatMap((each) => (each.name === name && each.digest === hash ? each.lines : []));
        this.save(project, name, hash, current && merged([...current, ...lines()]));
      }
    });
  }

  /** The lines of the version `hash` whose numbers the session has right. Undefined if it has seen no other version. */
  current({ session }: Project, path: string, hash: string): LineRange[] | undefined {
    const row = this.store.get<Row>(
      "SELECT hash, fresh FROM reads WHERE session = ? AND path = ?",
      session ?? "",
      path,
    );
    if (!row) return undefined;
    return row.hash === hash ? (JSON.parse(row.fresh ?? "null") ?? undefined) : [];
  }

  /** A session knows what its own edit did. That does not tell it what others had changed before. */
  recordEdits(project: Project, edits: readonly { name: string; bytes?: Buffer; current?: LineRange[] }[]): void {
    const { session } = project;
    if (!session) return;
    this.store.transaction(() => {
      for (const { name, bytes, current } of edits) {
        if (bytes) this.save(project, name, digest(bytes), current);
        else this.store.run("DELETE FROM reads WHERE session = ? AND path = ?", session, name);
      }
    });
  }

  private save({ session = "" }: Project, path: string, hash: string, fresh: LineRange[] | undefined): void {
    const row = { session, path, hash, fresh: fresh ? JSON.stringify(fresh) : null };
    this.store.insert("reads", { ...row, readAt: Date.now() });
  }
}

export function covers(ranges: readonly LineRange[], [from, to]: LineRange): boolean {
  return ranges.some(([first, last]) => first <= from && to <= last);
}

function merged(ranges: LineRange[]): LineRange[] {
  const result: LineRange[] = [];
  for (const [first, last] of ranges.sort(([a], [b]) => a - b)) {
    const previous = result.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else result.push([first, last]);
  }
  return result;
}
