export const PHONE = `
  ALTER TABLE tokens ADD COLUMN uses INTEGER NOT NULL DEFAULT 0;

  -- What is known of a request besides its question. Columns after an approval's arguments would be slow to read.
  CREATE TABLE requests (
    id TEXT PRIMARY KEY, client TEXT NOT NULL, grantId TEXT, risks TEXT NOT NULL, lease TEXT NOT NULL,
    answeredAt INTEGER, outcome TEXT
  );
  ALTER TABLE remembered ADD COLUMN exact TEXT;

  CREATE TABLE phones (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, origin TEXT NOT NULL, credentialId TEXT NOT NULL UNIQUE,
    publicKey TEXT NOT NULL, counter INTEGER NOT NULL, pairedAt INTEGER NOT NULL, usedAt INTEGER NOT NULL
  );
`;
