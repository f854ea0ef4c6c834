// Loaded before the clock of a task starts.
import "libsql";
import { pathToFileURL } from "node:url";
import { callTo, hint } from "../../base/body.js";
import { type NextStep, systemCode, TrestleError } from "../../base/errors.js";
import type { SqliteSource } from "../../base/source-settings.js";
import { type Connection, connect } from "../../base/sqlite.js";
import { clip, size } from "../../base/wording.js";
import { sourceFileSize } from "../files.js";

const HEAP_BYTES = 512 * 2 ** 20;
const LONGEST_LOCK_WAIT_MS = 2000;

export type Value = null | number | bigint | string | Uint8Array;
export type Bindings = Value[] | Record<string, Value>;
/** A value as it is shown. A blob is only described. */
export type Cell = null | number | bigint | string | { blob: string };

export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** libsql ignores its `readonly` option, and creates a missing file unless the address says otherwise. */
export const addressOf = (path: string, mode: "ro" | "rw") => `${pathToFileURL(path)}?mode=${mode}`;

/** A connection to a user's database. It lasts as long as its process, which runs one task. */
export class Database {
  private readonly connection: Connection;

  constructor(address: string, source: SqliteSource) {
    this.connection = connect(address, Math.min(LONGEST_LOCK_WAIT_MS, source.timeout_ms >> 1));
    this.exec(`PRAGMA hard_heap_limit = ${HEAP_BYTES}`);
  }

  get encoding(): string {
    return String(this.rows("PRAGMA encoding")[0]?.[0]);
  }

  exec(sql: string): void {
    this.connection.exec(sql);
  }

  /** Some errors end the transaction themselves. */
  rollBack(): void {
    if (this.connection.inTransaction) this.exec("ROLLBACK");
  }

  run(sql: string, values: Bindings): void {
    this.connection.prepare(sql).run(values);
  }

  columnsOf(sql: string): string[] {
    const columns = this.connection.prepare(sql).columns();
    return columns.map(({ name }) => name);
  }

  /** `Row` is what the caller expects the statement to select; it is not checked. */
  rows<Row extends Value[] = Value[]>(sql: string, values: Bindings = []): Row[] {
    return [...this.iterate<Row>(sql, values)];
  }

  /** The rows of a statement that selects only what `cellSql` made. */
  *cells(sql: string, values: Bindings = []): Generator<Cell[]> {
    const decoder = new TextDecoder(this.encoding, { ignoreBOM: true });
    const cell = (value: Value) =>
      value instanceof Uint8Array ? decoder.decode(value) : typeof value === "string" ? { blob: value } : value;
    for (const row of this.iterate(sql, values)) yield row.map(cell);
  }

  private iterate<Row extends Value[]>(sql: string, values: Bindings): Iterable<Row> {
    return this.connection.prepare(sql).raw().safeIntegers().iterate(values) as Iterable<Row>;
  }
}

/**
 * Selects `value` for `Database.cells`, in at most `bytes`. Text travels as bytes, because libsql panics at invalid
 * UTF-8 and stops at a NUL. That leaves the text type free for a blob's description.
 */
export function cellSql(value: string, bytes: number): string {
  const start = `lower(hex(substr(${value}, 1, 16))) || iif(length(${value}) > 16, '…', '')`;
  return `CASE typeof(${value})
    WHEN 'text' THEN coalesce(substr(CAST(${value} AS BLOB), 1, ${bytes}), zeroblob(0))
    WHEN 'blob' THEN rtrim('blob, ' || length(${value}) || ' bytes: ' || ${start}, ': ')
    ELSE ${value} END`;
}

/** A JSON value as SQLite is to get it. libsql would bind a whole number as a real. */
export function toValue(given: unknown): Value {
  if (given === null || typeof given === "string") return given;
  if (typeof given === "boolean") return BigInt(given);
  if (typeof given !== "number") return JSON.stringify(given);
  if (Number.isSafeInteger(given)) return BigInt(given);
  if (!Number.isInteger(given) || Math.abs(given) > 2 ** 63) return given;
  const cause = `A number near ${given} is too large to have arrived exactly.`;
  throw new TrestleError("invalid_arguments", cause, "Send its digits as a string.");
}

/** Opens the source for `work`, and turns SQLite's errors into ones that name the cause. */
export function withDatabase<T>(source: SqliteSource, mode: "ro" | "rw", work: (database: Database) => T): T {
  sourceFileSize(source.path);
  try {
    return work(new Database(addressOf(source.path, mode), source));
  } catch (error) {
    if (error instanceof TrestleError || !(error instanceof Error)) throw error;
    throw explained(systemCode(error) ?? "", clip(error.message, 500), source);
  }
}

function explained(code: string, message: string, { id, path, redact }: SqliteSource): TrestleError {
  const failed = (cause: string, next: NextStep) => new TrestleError("source_failed", cause, next);
  if (/BUSY|LOCKED/.test(code)) return failed(`${path} is locked by another program.`, "Try again in a moment.");
  if (/NOTADB/.test(code))
    return failed(`${path} is not a SQLite database, or is encrypted or corrupt.`, hint`Tell the user.`);
  if (/CORRUPT/.test(code)) return failed(`${path} is corrupt: ${message}.`, hint`Tell the user.`);
  if (/NOMEM/.test(code))
    return new TrestleError("over_limit", `That needs over ${size(HEAP_BYTES)} of memory.`, "Ask for less.");
  if (/CONSTRAINT|MISMATCH/.test(code)) return failed(`SQLite refused it: ${message}.`, "Nothing changed. Correct it.");
  if (/READONLY|CANTOPEN|IOERR|FULL|PERM/.test(code)) return failed(`${path}: ${message}.`, hint`Tell the user.`);
  if (redact.length > 0 && /^no such (?:table: main\.|column: .*rowid)/i.test(message))
    return failed(
      `SQLite: ${message}.`,
      'A source that redacts fields is read through views: use no "main." or rowid.',
    );
  return failed(`SQLite: ${message}.`, hint`Correct it; ${callTo("data_schema", { source: id })} shows the tables.`);
}
