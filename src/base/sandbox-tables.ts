/** The sandbox's part of the store's second version. */
export const SANDBOX_TABLES = `
  DROP TABLE stays;
  CREATE TABLE sandboxPorts (
    project TEXT NOT NULL, port INTEGER NOT NULL, outerPort INTEGER NOT NULL, lease TEXT NOT NULL,
    PRIMARY KEY (project, port, lease)
  );
  CREATE TABLE sandboxWrites (path TEXT PRIMARY KEY, isTrestles INTEGER NOT NULL, time INTEGER NOT NULL);
  CREATE TABLE setAside (approvalId TEXT PRIMARY KEY, path TEXT NOT NULL, stored TEXT NOT NULL, digest TEXT NOT NULL);
`;
