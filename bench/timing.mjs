import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** With QUICK=1 each thing is timed once, which only shows that a part works. */
const IS_QUICK = Boolean(process.env.QUICK);
const WARM_UP = IS_QUICK ? 0 : 3;

export const run = promisify(execFile);

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const inMs = (ms) => `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
export const inKb = (bytes) => `${(bytes / 1000).toFixed(1)} KB`;

/** The median of each of `runs`, which resolve to milliseconds. They take turns, so that other load falls on all alike. */
export async function medians(runs, rounds = 21) {
  const times = runs.map(() => []);
  for (let round = 0; round < WARM_UP + (IS_QUICK ? 1 : rounds); round++)
    for (const [index, each] of runs.entries()) times[index].push(await each());
  return times.map((all) => median(all.slice(WARM_UP)));
}

/** A row that compares medians. Without `factor` it has no target. */
export async function compare(measure, { ours, theirs, factor, plusMs = 0, rounds }) {
  const [own, other] = await medians([ours, theirs], rounds);
  return {
    measure,
    ours: `${inMs(own)}, ${(own / other).toFixed(2)}×`,
    beside: inMs(other),
    ...(factor && { target: `${factor}×${plusMs ? ` + ${plusMs} ms` : ""}`, met: own <= other * factor + plusMs }),
  };
}
