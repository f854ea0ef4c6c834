export const RELEASE_1 = `
  CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);

  CREATE TABLE sessions (id TEXT PRIMARY KEY, project TEXT NOT NULL, usedAt INTEGER NOT NULL);

  CREATE TABLE approvals (
    id TEXT PRIMARY KEY, binding TEXT NOT NULL, state TEXT NOT NULL, project TEXT NOT NULL, door TEXT NOT NULL,
    tool TEXT NOT NULL, action TEXT NOT NULL, reason TEXT NOT NULL, rememberAs TEXT, createdAt INTEGER NOT NULL,
    lapsesAt INTEGER NOT NULL,
    -- The long ones come last, since SQLite reads a row up to the last column that is asked for.
    arguments TEXT NOT NULL, detail TEXT NOT NULL, diff TEXT NOT NULL
  );
  CREATE INDEX approvalsByBinding ON approvals (binding);
  CREATE TABLE remembered (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, command TEXT NOT NULL, action TEXT NOT NULL, UNIQUE (project, command)
  );
  CREATE TABLE attendants (lease TEXT PRIMARY KEY);

  CREATE TABLE audit (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, door TEXT NOT NULL, tool TEXT NOT NULL,
    project TEXT, outcome TEXT NOT NULL, durationMs INTEGER NOT NULL
  );
  CREATE INDEX auditByProject ON audit (project);

  CREATE TABLE checkpoints (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, tree TEXT NOT NULL,
    modes TEXT, indexes TEXT NOT NULL, note TEXT NOT NULL, session TEXT, aside INTEGER NOT NULL,
    createdAt INTEGER NOT NULL
  );
  CREATE INDEX checkpointsByProject ON checkpoints (project, seq);
  CREATE TABLE adoptions (
    project TEXT NOT NULL, path TEXT NOT NULL, seq INTEGER NOT NULL, entry TEXT, mode INTEGER, PRIMARY KEY (project, path)
  );

  CREATE TABLE previews (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, batch TEXT NOT NULL, basis TEXT NOT NULL, createdAt INTEGER NOT NULL
  );

  CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, project TEXT NOT NULL,
    label TEXT NOT NULL, status TEXT NOT NULL, lease TEXT NOT NULL, writesTo TEXT, request TEXT, unmasked INTEGER NOT NULL,
    cancelRequested INTEGER NOT NULL DEFAULT 0, threadId TEXT, checkpointId TEXT, approvalId TEXT, exitCode INTEGER,
    error TEXT, report TEXT, endState TEXT, createdAt INTEGER NOT NULL, endedAt INTEGER
  );
  CREATE INDEX jobsByStatus ON jobs (status);
  CREATE TABLE steering (seq INTEGER PRIMARY KEY AUTOINCREMENT, jobId TEXT NOT NULL, text TEXT NOT NULL);

  CREATE TABLE stays (
    id TEXT PRIMARY KEY, folder TEXT NOT NULL, lease TEXT NOT NULL, placeholders TEXT NOT NULL, known TEXT NOT NULL
  );

  CREATE TABLE threads (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, settings TEXT NOT NULL, tokens INTEGER NOT NULL,
    usedAt INTEGER NOT NULL
  );
  CREATE TABLE worktrees (
    jobId TEXT PRIMARY KEY, project TEXT NOT NULL, baseTree TEXT NOT NULL, createdAt INTEGER NOT NULL
  );
  CREATE TABLE usage (
    jobId TEXT PRIMARY KEY, time INTEGER NOT NULL, tool TEXT NOT NULL, label TEXT, model TEXT NOT NULL,
    outcome TEXT NOT NULL, requests INTEGER NOT NULL, input INTEGER NOT NULL, cached INTEGER NOT NULL,
    output INTEGER NOT NULL, reasoning INTEGER NOT NULL
  );

  CREATE TABLE servers (lease TEXT PRIMARY KEY, record TEXT NOT NULL, ordered TEXT);
  CREATE TABLE grants (
    id TEXT PRIMARY KEY, client TEXT NOT NULL, origin TEXT NOT NULL, scope TEXT NOT NULL, roots TEXT NOT NULL,
    createdAt INTEGER NOT NULL, usedAt INTEGER NOT NULL
  );
  CREATE TABLE tokens (
    kind TEXT NOT NULL, digest TEXT NOT NULL, grantId TEXT NOT NULL, payload TEXT NOT NULL, consumed INTEGER,
    expiresAt INTEGER NOT NULL, PRIMARY KEY (kind, digest)
  );
  CREATE INDEX tokensByGrant ON tokens (grantId);

  CREATE TABLE consultations (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, ended INTEGER NOT NULL, record TEXT NOT NULL, version INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL
  );
  CREATE TABLE cycles (
    id TEXT PRIMARY KEY, taskId TEXT NOT NULL, project TEXT NOT NULL, record TEXT NOT NULL, updatedAt INTEGER NOT NULL
  );
  CREATE TABLE executions (id TEXT PRIMARY KEY, runId TEXT NOT NULL, record TEXT NOT NULL, output TEXT NOT NULL);
  CREATE INDEX executionsByRun ON executions (runId);
`;
