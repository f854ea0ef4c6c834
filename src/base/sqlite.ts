import { createRequire } from "node:module";
import type Libsql from "libsql";

export type Connection = Libsql.Database;

/** The native module takes 40 ms to load, which a server need not spend before its first call. */
export function connect(path: string, busyTimeoutMs: number): Connection {
  const Database: typeof Libsql = createRequire(import.meta.url)("libsql");
  const connection = new Database(path);
  connection.exec(`PRAGMA busy_timeout = ${busyTimeoutMs}`);
  return connection;
}
