import { TrestleError } from "../../base/errors.js";
import type { SqliteSource } from "../../base/source-settings.js";
import { count } from "../../base/wording.js";
import { KEY_SPAN } from "../../policy/secret-shapes.js";
import { type Bindings, type Cell, cellSql, type Database, toValue, type Value, withDatabase } from "./database.js";
import { redacted } from "./redacted.js";
import { parseStatement, type Statement } from "./statement.js";
import { vet, withoutBlobLiterals } from "./vetting.js";

export interface Query {
  source: SqliteSource;
  query: string;
  params: unknown[] | Record<string, unknown>;
  offset: number;
  /** Rows stop once they take more than this. */
  bytes: number;
}

export interface Rows {
  columns: string[];
  rows: Cell[][];
  more: boolean;
}

export function query(request: Query): Rows {
  const { source, offset } = request;
  const statement = parseStatement(request.query);
  return withDatabase(source, "ro", (real) => {
    const database = source.redact.length > 0 && statement.kind !== "pragma" ? redacted(real, source) : real;
    database.exec("PRAGMA query_only = ON");
    if (statement.kind === "select") return select(database, statement, request);
    const sql = statement.kind === "plan" ? `EXPLAIN QUERY PLAN ${statement.sql}` : statement.sql;
    const rows = database.rows<Exclude<Value, Uint8Array>[]>(sql);
    return { columns: database.columnsOf(sql), ...firstRows(rows.slice(offset), source.max_rows, request.bytes) };
  });
}

function select(database: Database, statement: Statement, request: Query): Rows {
  const { source, offset, bytes } = request;
  const inner = withoutBlobLiterals(statement.sql);
  const values = bindings(request.params, statement.names, vet(database, inner));
  const columns = database.columnsOf(statement.sql);
  const names = columns.map((_name, index) => `c${index}`);
  // A text is cut beyond what can be shown, so that a secret on the border is still whole when it is masked.
  const cells = names.map((name) => cellSql(name, 2 * (bytes + KEY_SPAN)));
  // libsql fetches a hundred rows at once, however wide, so none is asked for that could not be shown.
  const most = Math.min(source.max_rows, Math.ceil(bytes / 2 / columns.length));
  // OFFSET keeps SQLite from merging the layers, which would compute each value once for every mention of it.
  const sql = `WITH "«query»"(${names.join()}) AS (${inner})
    SELECT ${cells.join()} FROM (SELECT * FROM "«query»" LIMIT ${most + 1} OFFSET ${offset})`;
  vet(database, sql);
  return { columns, ...firstRows(database.cells(sql, values), most, bytes) };
}

/** libsql binds NULL for a value that is missing, and drops one that is spare. */
function bindings(params: Query["params"], names: string[], expected: number): Bindings {
  const wrong = (cause: string) =>
    new TrestleError("invalid_arguments", cause, "Give params: a list with one value for each ? or :name, in order.");
  if (Array.isArray(params)) {
    if (params.length === expected) return params.map(toValue);
    throw wrong(`The query uses ${count(expected, "parameter")}, and params has ${params.length}.`);
  }
  const given = new Map(Object.entries(params).map(([name, value]) => [name.replace(/^[:@$]/, ""), value]));
  const missing = names.find((name) => !given.has(name));
  if (missing || new Set(names).size < expected) throw wrong(`params has no value for ${missing ?? "a ?"}.`);
  return Object.fromEntries(names.map((name) => [name, toValue(given.get(name))]));
}

function firstRows(all: Iterable<Cell[]>, most: number, bytes: number): Omit<Rows, "columns"> {
  const rows: Cell[][] = [];
  let size = 0;
  for (const row of all) {
    if (rows.length === most || size > bytes) return { rows, more: true };
    rows.push(row);
    size += row.join().length + 1;
  }
  return { rows, more: false };
}
