import type Libsql from "libsql";
import { askUser, systemCode, TrestleError } from "./errors.js";
import { MIGRATIONS } from "./migrations/index.js";
import { type Connection, connect } from "./sqlite.js";

type Value = string | number | null;

/** One SQLite file in WAL mode, shared by every Trestle process of a home. It opens on first use. */
export class Store {
  private opened?: Connection;
  private readonly statements = new Map<string, Libsql.Statement<Value[][]>>();

  constructor(
    private readonly path: string,
    private readonly migrations = MIGRATIONS,
  ) {}

  /** `Row` is the caller's word for what the query selects. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.explained(() => this.statement(sql).all(values) as Row[]);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return this.explained(() => this.statement(sql).run(values).changes);
  }

  insert(table: string, row: Record<string, Value>): void {
    const columns = Object.keys(row);
    const sql = `INSERT OR REPLACE INTO ${table} (${columns.join()}) VALUES (${columns.map(() => "?").join()})`;
    this.run(sql, ...Object.values(row));
  }

  /** Takes the write lock first, so that what `work` reads still holds when it writes. */
  transaction<T>(work: () => T): T {
    return this.explained(() => inTransaction(this.connection, work));
  }

  recall<T>(key: string): T | undefined {
    const row = this.get<{ value: string }>("SELECT value FROM state WHERE key = ?", key);
    return row && JSON.parse(row.value);
  }

  remember(key: string, value: unknown): void {
    this.insert("state", { key, value: JSON.stringify(value) });
  }

  /** Differs from an earlier one once any process has written. */
  get revision(): string {
    const sql = "SELECT data_version || '.' || total_changes() AS revision FROM pragma_data_version";
    return this.get<{ revision: string }>(sql)?.revision ?? "";
  }

  /** Windows cannot remove a file that is open. */
  close(): void {
    this.statements.clear();
    this.opened?.close();
    this.opened = undefined;
  }

  private statement(sql: string): Libsql.Statement<Value[][]> {
    const statement = this.statements.get(sql) ?? this.connection.prepare<Value[][]>(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  /** Damage shows only when a damaged page is read, so any statement may be the first to meet it. */
  private explained<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      // libsql does not reset a statement that has failed.
      this.statements.clear();
      const code = systemCode(error) ?? "";
      // A newer Trestle may have changed the tables since this one opened them.
      if (this.opened && /^SQLITE_(ERROR|CONSTRAINT)/.test(code)) this.versionOf(this.opened);
      if (!/^SQLITE_(NOTADB|CORRUPT)/.test(code)) throw error;
      throw new TrestleError(
        "system_error",
        `Trestle's store ${this.path} is damaged.`,
        "Stop Trestle. Then restore the store from a backup, or move it away to start without its sessions, jobs and checkpoints.",
      );
    }
  }

  private get connection(): Connection {
    if (this.opened) return this.opened;
    const connection = connect(this.path, 15_000);
    try {
      useWriteAheadLog(connection);
      this.migrate(connection);
    } catch (error) {
      connection.close();
      throw error;
    }
    this.opened = connection;
    return connection;
  }

  private migrate(connection: Connection): void {
    if (this.versionOf(connection) === this.migrations.length) return;
    inTransaction(connection, () => {
      for (const migration of this.migrations.slice(this.versionOf(connection))) connection.exec(migration);
      connection.exec(`PRAGMA user_version = ${this.migrations.length}`);
    });
  }

  /** Throws for a format that this release does not know. */
  private versionOf(connection: Connection): number {
    const version = Number(connection.prepare("PRAGMA user_version").raw().all().flat()[0]);
    if (version <= this.migrations.length) return version;
    const next = askUser("upgrade Trestle, and restart whatever still runs the older one.");
    throw new TrestleError("system_error", `${this.path} was written by a newer Trestle.`, next);
  }
}

/** On a full disk SQLite rolls back by itself. libsql's own wrapper then reports its failed rollback, not the cause. */
function inTransaction<T>(connection: Connection, work: () => T): T {
  connection.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    connection.exec("COMMIT");
    return result;
  } finally {
    if (connection.inTransaction) connection.exec("ROLLBACK");
  }
}

/** SQLite ignores its busy timeout for this switch, so processes that create the store together must retry. */
function useWriteAheadLog(connection: Connection): void {
  for (const deadline = Date.now() + 15_000; ; ) {
    try {
      connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      return;
    } catch (error) {
      if (systemCode(error) !== "SQLITE_BUSY" || Date.now() > deadline) throw error;
    }
  }
}
