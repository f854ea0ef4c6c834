/** `record` is the run as JSON. `version` counts its changes, so that of two processes that race only one writes. */
export const CONSULT_TABLES = `
  CREATE TABLE consultations (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, ended INTEGER NOT NULL, record TEXT NOT NULL, version INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL
  );
`;
