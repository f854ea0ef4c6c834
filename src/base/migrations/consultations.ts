/** An answer has questions, and a cycle knows whether it waits, and which tree it has put up for review. */
export const CONSULTATIONS = `
  UPDATE consultations SET record = json_set(record, '$.view.questions', json('[]')) WHERE record ->> '$.view' IS NOT NULL;

  UPDATE cycles SET record = json_set(record, '$.isInNewChat', record -> '$.opensRun', '$.isWaiting', json(CASE
    WHEN record ->> '$.state' IN ('DONE', 'BLOCKED') THEN 'false'
    WHEN record ->> '$.state' = 'ERROR' THEN iif(record ->> '$.history[#-1].from' = 'trestle', 'true', 'false')
    WHEN record ->> '$.state' = 'HANDOFF' OR record ->> '$.reported' = record ->> '$.iteration' THEN 'true'
    ELSE 'false'
  END));

  UPDATE cycles SET record = json_set(record, '$.reviewed', (
    SELECT e.record ->> '$.tree' FROM executions e WHERE e.runId = cycles.id ORDER BY e.rowid DESC LIMIT 1
  ))
  WHERE record ->> '$.state' IN ('EXECUTED', 'REVIEW', 'HANDOFF')
    AND record ->> '$.reported' = record ->> '$.iteration' AND record ->> '$.recorded' = record ->> '$.iteration'
    AND id IN (SELECT runId FROM executions);
`;
