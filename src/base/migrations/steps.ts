export const STEPS = `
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
`;
