/**
 * The store's format. Entry N takes a store from version N to N + 1, and the version is SQLite's `user_version`.
 * A released entry never changes: add another. Times are milliseconds since 1970, and `project` is a real path.
 */
export const MIGRATIONS: readonly string[] = [
  `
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
  `,
  `
  CREATE TABLE histories (
    key TEXT PRIMARY KEY, project TEXT NOT NULL UNIQUE, inode TEXT NOT NULL, signature TEXT NOT NULL
  );
  CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, session TEXT NOT NULL,
    kind TEXT NOT NULL, label TEXT NOT NULL, jobId TEXT, checkpointId TEXT, lease TEXT, startedAt INTEGER NOT NULL,
    endedAt INTEGER, base TEXT
  );
  CREATE INDEX stepsByProject ON steps (project, seq);
  CREATE INDEX stepsByJob ON steps (jobId) WHERE jobId IS NOT NULL;
  CREATE INDEX openSteps ON steps (lease) WHERE lease IS NOT NULL;
  CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER NOT NULL, files TEXT NOT NULL);
  CREATE INDEX changesByStep ON changes (step);
  CREATE TABLE session_checkpoints (
    project TEXT NOT NULL, session TEXT NOT NULL, first TEXT NOT NULL, latest TEXT NOT NULL, takenAt INTEGER NOT NULL,
    PRIMARY KEY (project, session)
  );
  ALTER TABLE worktrees ADD COLUMN shownTree TEXT;
  ALTER TABLE checkpoints RENAME COLUMN modes TO details;
  ALTER TABLE checkpoints ADD COLUMN position INTEGER NOT NULL DEFAULT 0;

  INSERT INTO session_checkpoints
    SELECT project, coalesce(session, ''),
      (SELECT id FROM checkpoints WHERE seq = firstSeq), (SELECT id FROM checkpoints WHERE seq = latestSeq), takenAt
    FROM (
      SELECT project, session, min(seq) AS firstSeq, max(seq) AS latestSeq, max(createdAt) AS takenAt
      FROM checkpoints WHERE aside = 0 GROUP BY project, session
    );

  -- Each ignored file that was saved before its first edit becomes a step, placed after the last checkpoint without it.
  CREATE TEMP TABLE adopted AS
    SELECT row_number() OVER (ORDER BY seq, path) AS number, project, path, seq,
      iif(mode IS NULL, entry, printf('%o', 32768 + mode) || substr(entry, 7)) AS version
    FROM adoptions;
  INSERT INTO steps (seq, id, project, session, kind, label, startedAt, endedAt)
    SELECT number, 'saved_' || number, project, '', 'saved', path, time, time FROM (
      SELECT *, coalesce((SELECT max(createdAt) FROM checkpoints c WHERE c.project = adopted.project), 0) AS time FROM adopted
    );
  INSERT INTO changes
    SELECT number, number, json_array(json_patch('{}', json_object('path', path, 'before', version, 'after', version)))
    FROM adopted;
  UPDATE checkpoints SET position = (SELECT count(*) FROM adopted WHERE adopted.seq < checkpoints.seq);
  DROP TABLE adopted;
  DROP TABLE adoptions;

  ALTER TABLE approvals RENAME COLUMN door TO channel;
  ALTER TABLE approvals RENAME COLUMN lapsesAt TO expiresAt;
  ALTER TABLE audit RENAME COLUMN door TO channel;
  ALTER TABLE attendants RENAME TO watchers;

  -- A switch of mode names the setting that it overrules, and the default of that setting is now auto.
  UPDATE state SET value = json_set(value, '$.configured', 'auto')
    WHERE key = 'approval-mode' AND value ->> 'to' = 'normal' AND value ->> 'configured' = 'normal';

  CREATE TABLE reads (
    session TEXT NOT NULL, path TEXT NOT NULL, hash TEXT NOT NULL, fresh TEXT, readAt INTEGER NOT NULL,
    PRIMARY KEY (session, path)
  );

  DROP TABLE stays;
  CREATE TABLE sandboxPorts (
    project TEXT NOT NULL, port INTEGER NOT NULL, outerPort INTEGER NOT NULL, lease TEXT NOT NULL,
    PRIMARY KEY (project, port, lease)
  );
  CREATE TABLE sandboxWrites (path TEXT PRIMARY KEY, isTrestles INTEGER NOT NULL, time INTEGER NOT NULL);
  CREATE TABLE setAside (approvalId TEXT NOT NULL, path TEXT NOT NULL, stored TEXT PRIMARY KEY, digest TEXT NOT NULL);

  ALTER TABLE approvals ADD COLUMN command TEXT;
  ALTER TABLE approvals ADD COLUMN denialReason TEXT;
  ALTER TABLE approvals ADD COLUMN replacedBy TEXT;
  ALTER TABLE remembered ADD COLUMN prefix TEXT;
  -- The jobs and approvals that a card follows, until the chat has heard of their end.
  CREATE TABLE followed (id TEXT PRIMARY KEY);

  ALTER TABLE usage RENAME TO usageByJob;
  CREATE TABLE usage (
    jobId TEXT NOT NULL, time INTEGER NOT NULL, tool TEXT NOT NULL, label TEXT, model TEXT NOT NULL,
    outcome TEXT NOT NULL, requests INTEGER NOT NULL, input INTEGER NOT NULL, cached INTEGER NOT NULL,
    output INTEGER NOT NULL, reasoning INTEGER NOT NULL, PRIMARY KEY (jobId, model)
  );
  INSERT INTO usage SELECT * FROM usageByJob;
  DROP TABLE usageByJob;
  ALTER TABLE jobs ADD COLUMN resumesAt INTEGER;
  `,
];
