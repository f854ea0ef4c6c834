import { TrestleError } from "../../base/errors.js";
import type { SqliteSource } from "../../base/source-settings.js";
import { lines, listSome } from "../../base/wording.js";
import { columnsOf, listTables, type Table } from "./columns.js";
import { cellSql, type Database, withDatabase } from "./database.js";

const isOwn = ({ name, type }: Table) => type !== "shadow" && !/^sqlite_/i.test(name);

/** The definitions of a source's tables and views, or of the one named, each with its indexes and redacted columns. */
export function tables({ source, table }: { source: SqliteSource; table?: string }) {
  return withDatabase(source, "ro", (database) => {
    const chosen = table === undefined ? listTables(database).filter(isOwn) : [findTable(database, table)];
    const sql = `SELECT ${cellSql("tbl_name", 1e6)}, ${cellSql("sql", 1e6)} FROM sqlite_schema
      WHERE type = 'index' AND sql NOT NULL`;
    const indexes = [...database.cells(sql)];
    return chosen.map((each) => {
      const hidden = columnsOf(database, each, source.redact).flatMap(({ name, hidden }) =>
        hidden ? [hidden === "keys" ? `keys in ${name}` : name] : [],
      );
      const definition = lines(
        `${each.sql.replace(/\r?\n[ \t]*/g, "\n ")};`,
        ...indexes.filter(([owner]) => owner === each.name).map(([, text]) => `${text};`),
        hidden.length > 0 && `-- Redacted: ${hidden.join(", ")}`,
      );
      return { name: each.name, definition };
    });
  });
}

export function findTable(database: Database, name: string): Table {
  const own = listTables(database).filter(isOwn);
  const table = named(own, name);
  if (table) return table;
  const names = own.map((each) => JSON.stringify(each.name));
  const next = names.length > 0 ? `Use one of: ${listSome(names, 50)}.` : "The database has none.";
  throw new TrestleError("not_found", `There is no table ${JSON.stringify(name)}.`, next);
}

/** SQLite's names ignore the case of ASCII letters only, so an exact match comes first. */
export function named<T extends { name: string }>(list: readonly T[], name: string): T | undefined {
  return list.find((each) => each.name === name) ?? list.find((each) => each.name.toLowerCase() === name.toLowerCase());
}
