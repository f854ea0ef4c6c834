/** An earlier release has recorded which worktree a job used, and what became of it, only in these places. */
const JOBS = `
  ALTER TABLE jobs ADD COLUMN cause TEXT;
  ALTER TABLE jobs ADD COLUMN worktree TEXT;
  ALTER TABLE jobs ADD COLUMN worktreeEnd TEXT;
  UPDATE jobs SET worktree = (
    SELECT first.id FROM threads JOIN jobs first ON first.id = settings ->> 'worktree'
    WHERE threads.id = jobs.threadId AND first.seq <= jobs.seq
  );
  UPDATE jobs SET worktree = id WHERE id IN (SELECT jobId FROM worktrees);
  UPDATE jobs SET worktreeEnd = (
    SELECT column1 FROM (VALUES ('applied'), ('discarded'))
    JOIN checkpoints ON aside = 1 AND note = 'The worktree of ' || jobs.worktree || ', ' || column1
  ) WHERE worktree IS NOT NULL;

  CREATE TABLE jobLog (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, jobId TEXT NOT NULL, kind TEXT NOT NULL, outcome TEXT, tree TEXT,
    startedAt INTEGER NOT NULL, endedAt INTEGER, text TEXT NOT NULL
  );
  CREATE INDEX jobLogByJob ON jobLog (jobId);
`;

/** One row for each model request, so that each counts on its own day. */
const USAGE = `
  ALTER TABLE usage RENAME TO usageByModel;
  CREATE TABLE usage (
    jobId TEXT NOT NULL, time INTEGER NOT NULL, tool TEXT NOT NULL, label TEXT, model TEXT NOT NULL,
    outcome TEXT NOT NULL, requests INTEGER NOT NULL, input INTEGER NOT NULL, cached INTEGER NOT NULL,
    output INTEGER NOT NULL, reasoning INTEGER NOT NULL
  );
  INSERT INTO usage SELECT * FROM usageByModel;
  DROP TABLE usageByModel;
  CREATE INDEX usageByJob ON usage (jobId);
`;

/** The record takes in the jobs, steps and checkpoints. It is numbered anew, so that the earlier ones get their places. */
const RECORD = `
  ALTER TABLE approvals ADD COLUMN session TEXT;
  ALTER TABLE approvals ADD COLUMN clientLabel TEXT;
  ALTER TABLE approvals ADD COLUMN subject TEXT;

  ALTER TABLE audit RENAME TO calls;
  CREATE TABLE audit (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, channel TEXT NOT NULL DEFAULT '',
    tool TEXT NOT NULL, project TEXT, outcome TEXT NOT NULL DEFAULT 'ok', durationMs INTEGER NOT NULL DEFAULT 0,
    session TEXT, client TEXT, subject TEXT, cause TEXT, made TEXT, jobId TEXT, jobStatus TEXT, checkpointId TEXT,
    approvalId TEXT
  );
  INSERT INTO audit (time, kind, channel, tool, project, outcome, durationMs, session, subject, made, jobId, jobStatus, checkpointId)
    SELECT time, kind, channel, tool, project, outcome, durationMs, session, subject, made, jobId, jobStatus, checkpointId
    FROM (
      SELECT max(time + iif(kind = 'decision', 0, durationMs)) OVER (ORDER BY seq) AS place, *,
        NULL AS session, NULL AS subject, NULL AS made, NULL AS jobId, NULL AS jobStatus, NULL AS checkpointId
      FROM calls
      UNION ALL
      SELECT createdAt, seq, createdAt, 'event', '', kind, project, 'ok', coalesce(endedAt - createdAt, 0),
        NULL, label, id, id, status, checkpointId
      FROM jobs
      UNION ALL
      SELECT createdAt, seq, createdAt, 'event', '', 'checkpoint', project, 'ok', 0,
        nullif(session, ''), note, id, NULL, NULL, id
      FROM checkpoints
      UNION ALL
      SELECT endedAt, seq, startedAt, 'event', '', kind, project, 'ok', 0, nullif(session, ''), label, id, jobId, NULL, NULL
      FROM steps WHERE endedAt IS NOT NULL AND (kind = 'outside' OR jobId IS NULL AND kind != 'saved')
    ) ORDER BY place, seq;
  DROP TABLE calls;
  CREATE INDEX auditByProject ON audit (project);
  CREATE INDEX auditByMade ON audit (made) WHERE made IS NOT NULL;
`;

/**
 * Each job, step and checkpoint gets its row in the write that makes it, so none is missing after a crash. The call that
 * made it takes that row over when it ends: see `Audit.record`.
 */
const EVENTS = `
  CREATE TRIGGER jobStarted AFTER INSERT ON jobs BEGIN
    INSERT INTO audit (time, kind, tool, project, subject, made, jobId, jobStatus)
    VALUES (new.createdAt, 'event', new.kind, new.project, new.label, new.id, new.id, new.status);
  END;
  CREATE TRIGGER jobChanged AFTER UPDATE OF status, checkpointId ON jobs BEGIN
    UPDATE audit SET jobStatus = new.status, checkpointId = new.checkpointId, cause = coalesce(new.cause, cause)
    WHERE made = new.id;
  END;

  CREATE TRIGGER checkpointTaken AFTER INSERT ON checkpoints BEGIN
    INSERT INTO audit (time, kind, tool, project, session, subject, made, checkpointId)
    VALUES (new.createdAt, 'event', 'checkpoint', new.project, nullif(nullif(new.session, ''), 'job'), new.note, new.id, new.id);
  END;

  -- A checkpoint that was taken for a step is shown with that step, and a job's own step with the job.
  CREATE TRIGGER jobStepBegun AFTER INSERT ON steps
  WHEN EXISTS (SELECT 1 FROM audit WHERE made = new.jobId AND project = new.project AND new.kind != 'outside') BEGIN
    DELETE FROM audit WHERE made = new.checkpointId AND kind = 'event';
    UPDATE audit SET session = nullif(new.session, '') WHERE made = new.jobId AND kind = 'event';
  END;
  CREATE TRIGGER stepEnded AFTER UPDATE OF endedAt ON steps
  WHEN old.endedAt IS NULL
    AND NOT EXISTS (SELECT 1 FROM audit WHERE made = new.jobId AND project = new.project AND new.kind != 'outside') BEGIN
    DELETE FROM audit WHERE made = new.checkpointId AND kind = 'event';
    INSERT INTO audit (time, kind, tool, project, session, subject, made, jobId, checkpointId)
    VALUES (new.startedAt, 'event', new.kind, new.project, nullif(new.session, ''), new.label, new.id, new.jobId, new.checkpointId);
  END;
`;

export const TIMELINE = JOBS + USAGE + RECORD + EVENTS;
