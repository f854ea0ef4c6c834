import { newSecret } from "../../base/ids.js";
import type { SqliteSource } from "../../base/source-settings.js";
import { columnsOf, listTables } from "./columns.js";
import { addressOf, Database, quoteName, quoteText } from "./database.js";
import { tokensOf } from "./statement.js";
import { withoutBlobLiterals } from "./vetting.js";

/**
 * The source as a query may see it: views without the redacted values stand in for its tables. The file is attached
 * under a random name, chosen after the query was written, so no query can name a table behind its view.
 */
export function redacted(real: Database, source: SqliteSource): Database {
  const schema = `s${newSecret(8)}`;
  const database = new Database(":memory:", source);
  // Without writable_schema no view may be called sqlite_*, and a file with a view that says "main." cannot be attached.
  database.exec(`PRAGMA encoding = ${quoteText(real.encoding)}; PRAGMA writable_schema = ON`);
  database.exec(`ATTACH ${quoteText(addressOf(source.path, "ro"))} AS ${schema}`);
  const standIn = (name: string, select: string) =>
    database.run(`CREATE TEMP VIEW ${quoteName(name)} AS ${select}`, []);

  for (const [index, table] of listTables(real).entries()) {
    const columns = columnsOf(real, table, source.redact);
    const selected = columns.map(({ name, shown }) => `${shown} AS ${quoteName(name)}`).join() || "*";
    const name = quoteName(table.name);
    if (table.type === "view") {
      // A view in the file reads the file's own tables. Its copy reads their stand-ins.
      const afterName = tokensOf(table.sql.replace(/^CREATE VIEW\s+/i, "")).slice(1);
      database.run(`CREATE TEMP VIEW ${schema}_${index} ${withoutBlobLiterals(afterName.join(""))}`, []);
      standIn(table.name, `SELECT ${selected} FROM ${schema}_${index} AS ${name}`);
    } else if (columns.some(({ hidden }) => hidden)) standIn(table.name, `SELECT ${selected} FROM ${schema}.${name}`);
  }
  // Only as rows to be read: SQLite does not load a schema again while its version stands.
  database.exec(`INSERT INTO main.sqlite_schema SELECT * FROM ${schema}.sqlite_schema`);
  return database;
}
