import { isRedacted, REDACTED } from "../redaction.js";
import { type Database, quoteName, quoteText } from "./database.js";

/** They store other tables' values under names of their own. */
const COPIES = /^sqlite_stat[234]$/i;
const VOCABULARY = /^create virtual\b.*\busing\s+\W?fts(?:5vocab|4aux)\b/is;

export interface Table {
  name: string;
  type: "table" | "view" | "virtual" | "shadow";
  sql: string;
  hasRowid: boolean;
}

export interface Column {
  name: string;
  isKey: boolean;
  /** How much of it the source's `redact` hides. */
  hidden?: "whole" | "keys";
  /** An expression for all of it that may be seen. */
  shown: string;
}

export function listTables(database: Database): Table[] {
  const kinds = database.rows<[string, string, Table["type"], bigint, bigint]>("PRAGMA main.table_list");
  const byName = new Map(kinds.map(([, name, type, , withoutRowid]) => [name, { type, hasRowid: !withoutRowid }]));
  const sql = "SELECT name, CAST(sql AS BLOB) FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY name";
  const decoder = new TextDecoder(database.encoding);
  return database
    .rows<[string, Uint8Array]>(sql)
    .map(([name, text]) => ({ name, sql: decoder.decode(text), type: "table", hasRowid: true, ...byName.get(name) }));
}

export function columnsOf(database: Database, table: Table, rules: readonly string[]): Column[] {
  const isCopy = table.type === "shadow" || COPIES.test(table.name) || VOCABULARY.test(table.sql);
  // A full-text index has the columns of the table that it is made from, but not its name.
  const applying = table.type === "virtual" ? [...rules, ...rules.map(lastName)] : rules;
  const columns = declaredColumns(database, table).map(([name, type, key, kind]) => {
    const isWhole = (isCopy && rules.length > 0) || isRedacted(applying, [table.name, name]);
    const isIn = (rule: string) => `.${rule}`.toLowerCase().includes(`.${name}.`.toLowerCase());
    const keys = rules.filter((rule) => /json/i.test(`${name} ${type}`) || isIn(rule)).map(lastName);
    return { name, isKey: key > 0n, isGenerated: kind > 1n, isWhole, keys };
  });
  const hidesAny = columns.some(({ isWhole, keys }) => isWhole || keys.length > 0);
  return columns.map(({ name, isKey, isGenerated, isWhole, keys }) => {
    if (isWhole || (isGenerated && hidesAny)) return { name, isKey, hidden: "whole", shown: quoteText(REDACTED) };
    if (keys.length === 0) return { name, isKey, shown: quoteName(name) };
    return { name, isKey, hidden: "keys", shown: withoutKeys(`${quoteName(table.name)}.${quoteName(name)}`, keys) };
  });
}

function declaredColumns(database: Database, { name, type }: Table) {
  const sql = "SELECT name, type, pk, hidden FROM pragma_table_xinfo(?) WHERE hidden <> 1";
  try {
    return database.rows<[string, string, bigint, bigint]>(sql, [name]);
  } catch (error) {
    // A view of a table that is gone, or a virtual table of an extension: no query can read either.
    if (type === "view" || type === "virtual") return [];
    throw error;
  }
}

function lastName(rule: string): string {
  return rule.slice(rule.lastIndexOf(".") + 1);
}

/** The JSON in `column` with `keys` replaced at any depth. If one cannot be replaced, all of the value is. */
function withoutKeys(column: string, keys: string[]): string {
  const mark = quoteText(REDACTED);
  const isNamed = `key COLLATE NOCASE IN (${keys.map(quoteText).join()})`;
  const mentions = keys.map((key) => `instr(lower(${column}), lower(${quoteText(key)}))`).join(" OR ");
  return `CASE
    WHEN NOT json_valid(${column}, 10) THEN iif(${mentions}, ${mark}, ${column})
    WHEN NOT EXISTS (SELECT 1 FROM json_tree(${column}) WHERE ${isNamed}) THEN ${column}
    ELSE (
      WITH RECURSIVE
        "«hits»"(n, place) AS (SELECT row_number() OVER (), fullkey FROM json_tree(${column}) WHERE ${isNamed}),
        "«steps»"(n, doc) AS (
          SELECT 0, ${column} UNION ALL
          SELECT hit.n, json_replace(doc, place, ${mark}) FROM "«steps»" step JOIN "«hits»" hit ON hit.n = step.n + 1
        )
      SELECT iif(EXISTS (SELECT 1 FROM json_tree(doc) WHERE ${isNamed} AND value IS NOT ${mark}), ${mark}, doc)
      FROM (SELECT doc FROM "«steps»" ORDER BY n DESC LIMIT 1)
    ) END`;
}
