const MB = 2 ** 20;

/** What the history of one project holds. docs/limits.md and docs/undo.md state these. */
export const LIMITS = {
  files: 500_000,
  fileBytes: 512 * MB,
  /** How much that git ignores one snapshot may add. */
  ignoredFiles: 50_000,
  ignoredBytes: 2048 * MB,
  /** Past this, the oldest steps and checkpoints are removed whatever their age. */
  historyBytes: 5120 * MB,
  /** An entry is kept while it is among this many newest ones, or younger than `days`. */
  entries: 1000,
  days: 30,
};
