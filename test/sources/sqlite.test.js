import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { query } from "../../src/sources/sqlite/query.ts";
import { sharedServer } from "../support/fixtures.js";
import { processTable } from "../support/processes.js";
import { database, scratchFolder } from "./fixtures.js";

const at = scratchFolder();
const shop = database(
  at("shop #1 100%é?.db"),
  `CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, data BLOB);
  CREATE INDEX byName ON items (name);
  INSERT INTO items SELECT value, 'item ' || value, NULL FROM generate_series(1, 12);
  CREATE TABLE "it's ""odd""" (a); INSERT INTO "it's ""odd""" VALUES (1);
  CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello world')`,
);
const locked = database(at("locked.db"), "CREATE TABLE t (a)");
const live = database(at("live.db"), "PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES ('kept')");
database(at("wide.db"), "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (a, pin); INSERT INTO t VALUES ('é漢', 1)");
writeFileSync(at("text.db"), "These are notes, and no database at all.\n".repeat(20));
writeFileSync(at("corrupt.db"), readFileSync(shop.path).fill(0xff, 4096));

const source = (id, more) => ({ id, kind: "sqlite", path: at(`${id}.db`), ...more });
const sources = [
  source("shop", { path: shop.path, max_rows: 5, description: "The shop's stock" }),
  source("small", { path: shop.path, max_bytes: 100 }),
  source("quick", { path: shop.path, timeout_ms: 300 }),
  source("patient", { path: shop.path, timeout_ms: 600_000 }),
  ...["locked", "live", "text", "corrupt", "missing"].map((id) => source(id)),
];
const { server, armed } = await sharedServer({ settings: { sources } });
const { chat } = await armed({ ".env": 'DB_PASSWORD=pa"ss\\word-77\n' }, { git: false });
const ask = (id, sql, more) => chat.call("data_query", { source: id, query: sql, ...more });
const ENDLESS = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c)";

/** The query without its process, which is quicker. */
function rows(sql, params = [], more = {}) {
  const full = { ...sources[0], max_rows: 100, timeout_ms: 5000, redact: [], ...more };
  return query({ source: full, query: sql, params, offset: 0, bytes: 20_000 }).rows;
}

test("the schema lists the sources, and defines the tables of one", async () => {
  expect((await chat.ok("data_schema")).body).toContain(
    "shop: sqlite, read-only, 5 rows at a time. The shop's stock\n",
  );
  expect((await chat.ok("data_schema", { source: "shop" })).body.split("\n").slice(2)).toEqual([
    `CREATE TABLE "it's ""odd""" (a);`,
    "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, data BLOB);",
    "CREATE INDEX byName ON items (name);",
    "CREATE VIRTUAL TABLE notes USING fts5(body);",
  ]);
  expect((await chat.ok("data_schema", { source: "shop", table: `it's "odd"` })).body).not.toContain("items");
  expect((await chat.call("data_schema", { table: "items" })).error).toBe("invalid_arguments");
  expect((await chat.call("data_schema", { source: "nope" })).body).toContain("Use one of: shop, small");
});

test("rows stop at max_rows, keep their order, and say how to go on", async () => {
  const sql = "SELECT id FROM items WHERE id > ? ORDER BY id DESC";
  expect((await ask("shop", sql, { params: [5] })).text).toBe(
    `5 rows, from offset 0\n["id"]\n[12]\n[11]\n[10]\n[9]\n[8]\n[More rows. Continue: data_query {"source":"shop","query":"${sql}","params":[5],"offset":5}]`,
  );
  expect((await ask("shop", sql, { params: [5], offset: 5 })).text).toBe('2 rows, from offset 5\n["id"]\n[7]\n[6]');
  expect(rows(`${ENDLESS} SELECT x FROM c`)).toHaveLength(100);
});

test("rows stop at max_bytes, and one that is too large alone keeps its short values", async () => {
  expect((await ask("small", "SELECT name, name FROM items ORDER BY id")).text).toMatch(/^4 rows.*"offset":4}]$/s);
  const [, , row, remark] = (await ask("small", "SELECT hex(zeroblob(5000000)) a, 7 b")).text.split("\n");
  expect(row).toMatch(/^\["0{60,80}…<cut>,7]$/);
  expect(remark).toContain("substr()");
});

test("integers stay exact, blobs are summarised, and broken text does no harm", async () => {
  const values =
    "9223372036854775807, 0.1, NULL, '', x'', x'ff00', zeroblob(99999), CAST(x'63e9' AS TEXT), char(97, 0, 10)";
  expect((await ask("shop", `SELECT ${values}`)).text.split("\n")[2]).toBe(
    `[9223372036854775807,0.1,null,"",<blob, 0 bytes>,<blob, 2 bytes: ff00>,<blob, 99999 bytes: ${"0".repeat(32)}…>,"c\uFFFD","a\\u0000\\n"]`,
  );
  for (const redact of [[], ["pin"]])
    expect(rows("SELECT a FROM t", [], { path: at("wide.db"), redact })).toEqual([["é漢"]]);
});

test("a secret of the project is masked before it is quoted", async () => {
  const { text } = await ask("shop", "SELECT :secret AS a", { params: { secret: 'pa"ss\\word-77' } });
  expect(text).toBe('1 row\n["a"]\n["«masked»"]');
});

test("parameters stay values, keep their types, and must all be given", () => {
  const given = ["'; DROP TABLE items; --", 1, 1.5, true, null];
  expect(rows("SELECT ?, typeof(?), ?, ?, ?", given)).toEqual([[given[0], "integer", 1.5, 1n, null]]);
  expect(() => rows("SELECT ?, ?", [1])).toThrow("The query uses 2 parameters, and params has 1.");
  expect(rows("SELECT :a, $b", { ":a": "x", b: "y" })).toEqual([["x", "y"]]);
  expect(() => rows("SELECT :a, :b", { a: 1 })).toThrow("params has no value for b.");
  expect(() => rows("SELECT ?", [2 ** 53 + 2])).toThrow("Send its digits as a string.");
});

test.each([
  ["\uFEFF /* ; */ select ';' -- ;\n ; -- done", ";"],
  [`SELECT a FROM "it's ""odd""";`, 1n],
  [`PRAGMA table_info("it's ""odd""")`, 0n],
  ["pragma main.user_version;", 0n],
  ["VALUES (3)", 3n],
  ["SELECT name FROM pragma_table_info('items')", "id"],
  ["SELECT value FROM json_each('[4]')", 4n],
  ["SELECT highlight(notes, 0, '<', '>') FROM notes WHERE notes MATCH 'hello'", "<hello> world"],
  ["SELECT sum(id) OVER () + sqrt(4) FROM items WHERE name LIKE 'item%'", 80],
])("%j reads", (sql, first) => {
  expect(rows(sql)[0][0]).toBe(first);
});

test("the plan of a query can be read", () => {
  expect(rows("EXPLAIN QUERY PLAN SELECT id FROM items WHERE name = 'a'")[0][3]).toContain("byName");
});

test.each([
  ["DELETE FROM items", "read-only"],
  ["WITH x AS (SELECT 1) DELETE FROM items RETURNING id", "read-only"],
  ["SELECT 1; DELETE FROM items", "several statements"],
  ["PRAGMA user_version = 7", "not a reading PRAGMA"],
  ["PRAGMA journal_mode(WAL)", "not a reading PRAGMA"],
  ["ATTACH 'FILE' AS other", "read-only"],
  ["VACUUM INTO 'FILE'", "read-only"],
  ["SELECT load_extension('FILE')", "load_extension() is not available"],
  ["SELECT [WriteFile]('FILE', 'a')", "writefile() is not available"],
  ["SELECT readfile('FILE')", "readfile() is not available"],
  ["SELECT sha3_query('SELECT 1')", "sha3_query() is not available"],
  ["SELECT * FROM json_each('[1]'), main.fsdir('FILE')", "virtual table"],
  ["SELECT * FROM sqlite_dbpage", "virtual table"],
  ["-- nothing", "one SELECT"],
])("%s is refused, and nothing changes", (sql, cause) => {
  const before = readFileSync(shop.path);
  expect(() => rows(sql.replace("FILE", at("new-file")))).toThrow(cause);
  expect(readFileSync(shop.path).equals(before)).toBe(true);
  expect(existsSync(at("new-file"))).toBe(false);
});

test("a query is stopped at its limits of time and memory", async () => {
  expect((await ask("quick", `${ENDLESS} SELECT count(*) FROM c`)).text).toContain(
    "stopped at its time limit of 0.3 s",
  );
  expect((await ask("shop", "SELECT length(randomblob(900000000))")).error).toBe("over_limit");
});

test("a runaway query holds up no other, and ends when its call is cancelled", async () => {
  const children = () =>
    processTable().filter(({ ppid, command }) => ppid === server.pid && command.includes("child.js"));
  const cancel = new AbortController();
  const args = { source: "patient", query: `${ENDLESS} SELECT count(*) FROM c` };
  const runaway = chat.call("data_query", args, { signal: cancel.signal }).catch(() => "cancelled");
  expect((await ask("patient", "SELECT 1")).text).toContain("[1]");
  await expect.poll(children, { timeout: 20_000 }).toHaveLength(1);
  cancel.abort();
  expect(await runaway).toBe("cancelled");
  await expect.poll(children, { timeout: 20_000 }).toEqual([]);
});

test.each([
  ["missing", "missing.db does not exist"],
  ["text", "is not a SQLite database"],
  ["corrupt", "is corrupt"],
  ["shop", "no such column: nope"],
])("the %s database fails with its cause", async (id, cause) => {
  const result = await ask(id, id === "shop" ? "SELECT nope FROM items" : "SELECT * FROM items");
  expect([result.error, result.body]).toEqual(["source_failed", expect.stringContaining(cause)]);
  expect(existsSync(at("missing.db"))).toBe(false);
});

test("a locked database says so, and one in WAL mode is read while it is written", async () => {
  locked.exec("BEGIN EXCLUSIVE");
  live.exec("BEGIN IMMEDIATE; INSERT INTO t VALUES ('pending')");
  expect((await ask("locked", "SELECT * FROM t")).body).toContain("is locked by another program");
  expect((await ask("live", "SELECT * FROM t")).text).toBe('1 row\n["a"]\n["kept"]');
});
