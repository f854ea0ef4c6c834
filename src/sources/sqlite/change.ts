import { pathToFileURL } from "node:url";
import { hint } from "../../base/body.js";
import { TrestleError } from "../../base/errors.js";
import { digest } from "../../base/ids.js";
import type { SqliteSource } from "../../base/source-settings.js";
import { count } from "../../base/wording.js";
import { type Column, columnsOf, type Table } from "./columns.js";
import { addressOf, type Cell, cellSql, Database, quoteName, quoteText, type Value, withDatabase } from "./database.js";
import { assignments, type Clause, conditions, type FieldValues, joined, pathChecks } from "./fields.js";
import { findTable, named } from "./tables.js";

const CELL_BYTES = 2 ** 20;

export interface Change {
  op: "insert" | "update" | "delete";
  table: string;
  values: FieldValues;
  where: FieldValues;
  expected: FieldValues;
  /** It is refused if more rows match. */
  limit: number;
}

export interface Effect {
  columns: string[];
  rows: { before?: Cell[]; after?: Cell[] }[];
  /** The number of further rows that triggers and foreign keys change. */
  others: number;
  /** A digest of the rows as they were, and of what else decides the outcome. */
  contentHash: string;
  /** The file that has the old rows, if a commit replaced any. */
  backup?: string;
}

export interface Attempt {
  source: SqliteSource;
  change: Change;
  /** That of the preview, which must still match. */
  contentHash?: string;
  commit: boolean;
  /** Where to keep the old rows before the commit. */
  backup?: string;
}

/** Makes the change in one transaction. A preview is the same work rolled back, so it meets every constraint. */
export function change({ source, change: wanted, contentHash, commit, backup }: Attempt): Effect {
  return withDatabase(source, "rw", (database) => {
    // Nothing reaches the file before COMMIT, so a change that is stopped leaves no journal to be rolled back.
    database.exec("PRAGMA foreign_keys = ON; PRAGMA cache_spill = OFF; BEGIN IMMEDIATE");
    try {
      const target = new Target(database, source, wanted, contentHash);
      const effect = target.apply();
      const replacesRows = wanted.op !== "insert" || effect.others > 0;
      if (backup && replacesRows) target.backUp(backup, effect.others > 0);
      database.exec(commit ? "COMMIT" : "ROLLBACK");
      return replacesRows ? { ...effect, backup } : effect;
    } catch (error) {
      database.rollBack();
      throw error;
    }
  });
}

/** The table of a change, inside its transaction. A row is known by its key. */
class Target {
  private readonly table: Table;
  private readonly name: string;
  private readonly columns: Column[];
  private readonly key: string[];

  constructor(
    private readonly database: Database,
    private readonly source: SqliteSource,
    private readonly change: Change,
    private readonly previewed?: string,
  ) {
    this.table = findTable(database, change.table);
    this.name = quoteName(this.table.name);
    if (this.table.type !== "table") {
      throw new TrestleError("refused", `${this.name} is a view or a virtual table.`, "Change the table behind it.");
    }
    this.columns = columnsOf(database, this.table, source.redact);
    const rowid = ["rowid", "_rowid_", "oid"].find((name) => !named(this.columns, name));
    const primary = this.columns.filter(({ isKey }) => isKey).map(({ name }) => quoteName(name));
    this.key = this.table.hasRowid && rowid ? [rowid] : primary;
  }

  apply(): Effect {
    const { op } = this.change;
    const keys = op === "insert" ? [] : this.matches();
    const state = digest(JSON.stringify([this.source.path, this.table.sql, keys.map((key) => this.digestOf(key))]));
    if (this.previewed && !this.previewed.startsWith(state)) throw stale();
    this.checkExpected(keys);
    const before = keys.map((key) => this.read(key));

    const written = op === "insert" ? [this.insert()] : op === "update" ? keys.map((key) => this.update(key)) : [];
    if (op === "delete") this.delete(keys);
    const after = written.map((key) => this.read(key));
    const rows = (op === "insert" ? after : before).map((_row, i) => ({ before: before[i], after: after[i] }));
    const others = Number(this.database.rows("SELECT total_changes()")[0]?.[0]) - rows.length;
    const contentHash = `${state}+${others}`;
    if (this.previewed && this.previewed !== contentHash) throw stale();
    return { columns: this.columns.map(({ name }) => name), rows, others, contentHash };
  }

  /**
   * Until the commit, a second connection still sees the old rows, and nobody else can write. SQLite does not say which
   * rows triggers and foreign keys changed, so with `isWhole` the whole database is copied.
   */
  backUp(path: string, isWhole: boolean): void {
    const old = new Database(`${pathToFileURL(path)}?mode=${isWhole ? "memory" : "rwc"}`, this.source);
    old.exec(`ATTACH ${quoteText(addressOf(this.source.path, "ro"))} AS source`);
    if (isWhole) old.exec(`VACUUM source INTO ${quoteText(`${pathToFileURL(path)}?mode=rwc`)}`);
    else {
      // The plus sign drops a column's type, so that no value is converted.
      const columns = this.columns.map(({ name }) => `+${quoteName(name)} AS ${quoteName(name)}`);
      const { sql, values } = this.where;
      old.run(
        `CREATE TABLE main.${this.name} AS SELECT ${columns.join()} FROM source.${this.name} WHERE ${sql}`,
        values,
      );
    }
    old.exec("DETACH source");
  }

  private get where(): Clause {
    return joined(conditions(this.columns, this.change.where), " AND ");
  }

  private matches(): Value[][] {
    const { sql, values } = this.where;
    const limit = Math.min(this.change.limit, this.source.max_rows);
    const from = `FROM ${this.name} WHERE ${sql}`;
    const found = Number(this.database.rows(`SELECT count(*) ${from}`, values)[0]?.[0]);
    if (found > 0 && found <= limit)
      return this.database.rows(`SELECT ${this.key.join()} ${from} ORDER BY ${this.key.join()}`, values);
    if (this.previewed) throw stale();
    if (found === 0) throw new TrestleError("not_found", "No row matches where.", hint`Look for it with data_query.`);
    const isOwners = limit === this.source.max_rows;
    const cause = `${count(found, "row")} match, and ${isOwners ? "the source's max_rows" : "limit"} is ${limit}.`;
    throw new TrestleError("over_limit", cause, isOwners ? "Narrow where." : "Narrow where, or raise limit.");
  }

  private checkExpected(keys: Value[][]): void {
    for (const { field, sql, values } of conditions(this.columns, this.change.expected)) {
      const differing = keys.filter((key) => !this.satisfies(key, sql, values)).length;
      if (differing === 0) continue;
      const cause = `${field} is not as expected in ${count(differing, "row")} of ${keys.length}. Nothing changed.`;
      throw new TrestleError("stale_edit", cause, hint`Read the rows again with data_query.`);
    }
  }

  private insert(): Value[] {
    const assigned = assignments(this.columns, this.change.values, true);
    const { sql, values } = joined([...assigned.values()], ", ");
    return this.write(
      `INSERT ${this.orAbort} INTO ${this.name} (${[...assigned.keys()].join()}) VALUES (${sql})`,
      values,
    );
  }

  private update(key: Value[]): Value[] {
    const unfit = pathChecks(this.columns, this.change.values).find(({ isJson }) => !this.satisfies(key, isJson));
    if (unfit) throw cannotSet(unfit.field, "its column does not contain JSON text");
    const assigned = [...assignments(this.columns, this.change.values, false)];
    const { sql, values } = joined(
      assigned.map(([name, clause]) => ({ ...clause, sql: `${name} = ${clause.sql}` })),
      ", ",
    );
    return this.write(`UPDATE ${this.orAbort} ${this.name} SET ${sql} WHERE ${this.isRow}`, [...values, ...key]);
  }

  private delete(keys: Value[][]): void {
    const { sql, values } = this.where;
    this.database.run(`DELETE FROM ${this.name} WHERE ${sql}`, values);
    if (keys.some((key) => this.satisfies(key, "1"))) throw skipped();
  }

  /** Returns the key that the row has afterwards. */
  private write(sql: string, values: Value[]): Value[] {
    const [key] = this.database.rows(`${sql} RETURNING ${this.key.join()}`, values);
    if (!key) throw skipped();
    // json_set passes over a path that it cannot follow.
    const unset = pathChecks(this.columns, this.change.values).find(({ isSet }) => !this.satisfies(key, isSet));
    if (unset) throw cannotSet(unset.field, "the JSON has no such place");
    return key;
  }

  /** A table's ON CONFLICT REPLACE deletes rows uncounted. Elsewhere this would only overrule the table's triggers. */
  private get orAbort(): string {
    return /\bconflict\b/i.test(this.table.sql) ? "OR ABORT" : "";
  }

  private get isRow(): string {
    return this.key.map((name) => `${name} IS ?`).join(" AND ");
  }

  private satisfies(key: Value[], condition: string, values: Value[] = []): boolean {
    const sql = `SELECT 1 FROM ${this.name} WHERE ${this.isRow} AND (${condition})`;
    return this.database.rows(sql, [...key, ...values]).length > 0;
  }

  private read(key: Value[]): Cell[] | undefined {
    const shown = this.columns.map((column, index) => `${column.shown} AS c${index}`);
    const cells = this.columns.map((_column, index) => cellSql(`c${index}`, CELL_BYTES));
    const row = `SELECT ${shown.join()} FROM ${this.name} WHERE ${this.isRow} LIMIT 1 OFFSET 0`;
    return [...this.database.cells(`SELECT ${cells.join()} FROM (${row})`, key)][0];
  }

  /** Of every value in full, the redacted ones too. quote() would stop at a NUL in text. */
  private digestOf(key: Value[]): string {
    const hashes = [...this.key, ...this.columns.map(({ name }) => quoteName(name))].map(
      (name) => `hex(sha3(iif(typeof(${name}) = 'text', '"' || ${name}, quote(${name}))))`,
    );
    return digest(this.database.rows(`SELECT ${hashes.join()} FROM ${this.name} WHERE ${this.isRow}`, key).join());
  }
}

function stale(): TrestleError {
  return new TrestleError(
    "stale_edit",
    "The rows have changed since the preview. Nothing was written.",
    "Preview again.",
  );
}

function skipped(): TrestleError {
  return new TrestleError(
    "source_failed",
    "A trigger keeps a row from being changed, so none was.",
    hint`Tell the user.`,
  );
}

function cannotSet(field: string, reason: string): TrestleError {
  return new TrestleError(
    "invalid_arguments",
    `${field} cannot be set: ${reason}.`,
    hint`Read the row with data_query.`,
  );
}
