export const APPROVAL_DIFFS = `
  -- A diff may have many megabytes, and SQLite rewrites a whole row to change its state.
  CREATE TABLE approvalDiffs (id TEXT PRIMARY KEY, diff TEXT NOT NULL);
  INSERT INTO approvalDiffs SELECT id, diff FROM approvals WHERE diff != '';
  ALTER TABLE approvals DROP COLUMN diff;
`;
