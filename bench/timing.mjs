import { execFile } from "node:child_process";
import { promisify } from "node:util";

const WARM_UP = 3;

export const run = promisify(execFile);

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * A row that compares medians. `ours` and `theirs` each resolve to milliseconds, and take turns, so that whatever else
 * the machine does falls on both alike. Without `factor` the row has no target.
 */
export async function compare(measure, { ours, theirs, factor, plusMs = 0, rounds = 41 }) {
  const times = { ours: [], theirs: [] };
  for (let round = 0; round < WARM_UP + rounds; round++) {
    times.ours.push(await ours());
    times.theirs.push(await theirs());
  }
  const [own, other] = [times.ours, times.theirs].map((all) => median(all.slice(WARM_UP)));
  return {
    measure,
    ours: `${own.toFixed(1)} ms, ${(own / other).toFixed(2)}×`,
    beside: `${other.toFixed(1)} ms`,
    ...(factor && { target: `${factor}×${plusMs ? ` + ${plusMs} ms` : ""}`, met: own <= other * factor + plusMs }),
  };
}
