export const SHORTEST_PAUSE_MS = 500;
/** At this rate a log that keeps growing adds about 230 MB to the history in eight hours. */
const BYTES_PER_MS = 8;

/**
 * How long to wait after a look at a running job's project, which took `tookMs` and saved `bytes`. Looking may take a
 * twentieth of a young job's time. A job that goes on, such as a dev server, slows that down to a two-hundredth.
 */
export function pauseAfter(tookMs: number, bytes: number, jobAgeMs: number): number {
  const lasting = 200 * tookMs + bytes / BYTES_PER_MS;
  return Math.max(SHORTEST_PAUSE_MS, 20 * tookMs, Math.min(jobAgeMs / 10, lasting));
}
