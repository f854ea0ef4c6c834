import { diffArrays } from "diff";
import { linesOf } from "./text.js";

/** Finding the shortest diff takes up to (lines × differing lines) steps. Past these, a quick one has to do. */
const MOST_EDITS = 600;
const MOST_STEPS = 2e7;

/** `removed` lines from `oldAt` give way to `added` lines from `newAt`. */
interface Run {
  oldAt: number;
  newAt: number;
  removed: number;
  added: number;
}

/** The hunks of a unified diff between two texts, as lines. */
export function diffLines(before: string, after: string, context: number): string[] {
  const [old = [], next = []] = [before, after].map(linesOf);
  const groups: Run[][] = [];
  let oldEnd = Number.NEGATIVE_INFINITY;
  for (const run of differingRuns(old, next)) {
    if (run.oldAt - oldEnd > 2 * context) groups.push([]);
    groups.at(-1)?.push(run);
    oldEnd = run.oldAt + run.removed;
  }

  const rows: string[] = [];
  const show = (mark: string, lines: string[], from: number, to: number) => {
    for (const line of lines.slice(from, to)) {
      if (line.endsWith("\n")) rows.push(mark + line.slice(0, -1));
      else rows.push(mark + line, "\\ No newline at end of file");
    }
  };
  const range = (start: number, length: number) => `${length === 0 ? start : start + 1},${length}`;
  for (const runs of groups) {
    const [first, last] = [runs[0], runs.at(-1)];
    if (!first || !last) continue;
    const start = Math.max(0, first.oldAt - context);
    const end = Math.min(old.length, last.oldAt + last.removed + context);
    const growth = runs.reduce((sum, { added, removed }) => sum + added - removed, 0);
    rows.push(`@@ -${range(start, end - start)} +${range(start + first.newAt - first.oldAt, end - start + growth)} @@`);
    let at = start;
    for (const { oldAt, newAt, removed, added } of runs) {
      show(" ", old, at, oldAt);
      at = oldAt + removed;
      show("-", old, oldAt, at);
      show("+", next, newAt, newAt + added);
    }
    show(" ", old, at, end);
  }
  return rows;
}

function differingRuns(old: string[], next: string[]): Run[] {
  const shortest = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === next[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const [a = [], b = []] = [old, next].map((lines) => lines.slice(head, lines.length - tail));
  return (shortestRuns(a, b) ?? quickRuns(a, b)).map((run) => ({
    ...run,
    oldAt: run.oldAt + head,
    newAt: run.newAt + head,
  }));
}

function shortestRuns(old: string[], next: string[]): Run[] | undefined {
  const maxEditLength = Math.min(MOST_EDITS, Math.floor(MOST_STEPS / (old.length + next.length)));
  const parts = diffArrays(old, next, { maxEditLength });
  if (!parts) return undefined;
  const runs: Run[] = [];
  let [oldAt, newAt] = [0, 0];
  let run: Run | undefined;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) run = undefined;
    else {
      if (!run) {
        run = { oldAt, newAt, removed: 0, added: 0 };
        runs.push(run);
      }
      run[added ? "added" : "removed"] += count;
    }
    if (!added) oldAt += count;
    if (!removed) newAt += count;
  }
  return runs;
}

/** After each difference, reads on in both texts until one has a line that the other has had. */
function quickRuns(old: string[], next: string[]): Run[] {
  const runs: Run[] = [];
  let [oldAt, newAt] = [0, 0];
  while (oldAt < old.length || newAt < next.length) {
    const [removed, added] = old[oldAt] === next[newAt] ? [0, 0] : distanceToShared(old, oldAt, next, newAt);
    if (removed + added > 0) runs.push({ oldAt, newAt, removed, added });
    oldAt += removed + 1;
    newAt += added + 1;
  }
  return runs;
}

function distanceToShared(old: string[], oldAt: number, next: string[], newAt: number): [number, number] {
  const [inOld, inNext] = [new Map<string | undefined, number>(), new Map<string | undefined, number>()];
  // Past its end each text reads as undefined, so the two ends meet like any shared line.
  for (let step = 0; ; step++) {
    const [a, b] = [old[oldAt + step], next[newAt + step]];
    if (!inOld.has(a)) inOld.set(a, step);
    if (!inNext.has(b)) inNext.set(b, step);
    const shared = inNext.has(a) ? a : b;
    const [removed, added] = [inOld.get(shared), inNext.get(shared)];
    if (removed !== undefined && added !== undefined) return [removed, added];
  }
}
