import fc from "fast-check";
import { expect, test } from "vitest";
import { query } from "../../src/sources/sqlite/query.ts";
import { tables } from "../../src/sources/sqlite/tables.ts";
import { database, scratchFolder } from "./fixtures.js";

const at = scratchFolder();
const { path } = database(
  at("people.db"),
  `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, "Password" TEXT, email TEXT, hint AS (substr(password, 1, 6)));
  CREATE INDEX byPassword ON users (password);
  INSERT INTO users VALUES (1, 'Ann', 'SECRET-1', 'SECRET-2');
  CREATE TABLE shops (email TEXT); INSERT INTO shops VALUES ('shop@example.com');
  CREATE TABLE jobs (job_json TEXT, config TEXT);
  INSERT INTO jobs VALUES ('{"n":12345678901234567890,"a":[{"password":{"password":"SECRET-3"}}]}', '{"key":"SECRET-4"}'),
    ('{"password":"SECRET-5","password":"SECRET-6"}', '{ "other": 1 }'), ('{"password":"SECRET-7', NULL);
  CREATE VIEW "the logins"(who, word) AS SELECT name, password FROM users;
  CREATE VIEW nested AS SELECT upper(word) FROM "the logins";
  CREATE VIEW qualified AS SELECT password AS p FROM main.users;
  CREATE VIEW broken AS SELECT * FROM gone;
  CREATE VIRTUAL TABLE found USING fts5(name, email); INSERT INTO found SELECT name, email FROM users;
  CREATE VIRTUAL TABLE terms USING fts5vocab(found, row);
  ANALYZE`,
);
const redact = ["password", "users.email", "config.key"];
const source = { id: "people", kind: "sqlite", path, max_rows: 100, timeout_ms: 5000, redact };
const HIDDEN = "«redacted»";
const rows = (sql, from = source) => query({ source: from, query: sql, params: [], offset: 0, bytes: 20_000 }).rows;

function outcome(sql, from) {
  try {
    return rows(sql, from).join();
  } catch (error) {
    return error.message;
  }
}

test("a redacted column is marked, and the rest of its row and of the database is shown", () => {
  expect(rows("SELECT * FROM users")).toEqual([[1n, "Ann", HIDDEN, HIDDEN, HIDDEN]]);
  expect(rows('SELECT * FROM "the logins"')).toEqual([["Ann", HIDDEN]]);
  expect(rows("SELECT rowid, email FROM shops")).toEqual([[1n, "shop@example.com"]]);
  expect(rows("SELECT type FROM sqlite_master WHERE name = 'users'")).toEqual([["table"]]);
  expect(tables({ source, table: "users" })[0].definition).toContain("-- Redacted: Password, email, hint");
});

test("keys are redacted at any depth of a JSON column, and a value that cannot be parted is hidden whole", () => {
  expect(rows("SELECT * FROM jobs")).toEqual([
    [`{"n":12345678901234567890,"a":[{"password":"${HIDDEN}"}]}`, `{"key":"${HIDDEN}"}`],
    [HIDDEN, '{ "other": 1 }'],
    [HIDDEN, null],
  ]);
});

test("a redacted value cannot be guessed through a condition", () => {
  expect(rows("SELECT count(*) FROM users WHERE password = 'SECRET-1' OR email LIKE 'S%'")).toEqual([[0n]]);
});

test.each([
  "SELECT password AS p FROM users",
  "SELECT lower(u.email) || '' FROM users AS u",
  "SELECT hint FROM users",
  "WITH users2(a) AS (SELECT password FROM USERS) SELECT json_group_array(a) FROM users2",
  "SELECT name FROM users UNION SELECT (SELECT max(password) FROM users)",
  "SELECT password FROM main.users",
  "SELECT password FROM users INDEXED BY byPassword",
  "SELECT json_extract('{}', password) FROM users",
  "SELECT * FROM nested",
  "SELECT * FROM qualified",
  "SELECT * FROM found",
  "SELECT * FROM found_content",
  "SELECT * FROM terms",
  "SELECT CAST(block AS TEXT) FROM found_data",
  "SELECT value FROM jobs, json_tree(job_json) WHERE json_valid(job_json)",
  "SELECT config ->> 'key' FROM jobs",
])("%s shows a secret only without redact", (sql) => {
  expect(outcome(sql, { ...source, redact: [] })).toMatch(/secret/i);
  expect(outcome(sql)).not.toMatch(/secret/i);
});

test("the name behind the views is of no use to a later query", () => {
  const [[schema]] = rows("SELECT name FROM pragma_database_list WHERE file <> ''");
  expect(outcome(`SELECT password FROM ${schema}.users`)).toContain("no such table");
});

test("a key is redacted wherever it lies, whatever the keys around it", () => {
  const step = fc.oneof(fc.constant(0), fc.string({ unit: fc.constantFrom(..."a.\"'[]$\\ é"), maxLength: 3 }));
  const documents = fc.sample(fc.array(step, { maxLength: 4 }), { seed: 1, numRuns: 100 }).map((steps) => {
    const wrap = (inner, key) => (key === 0 ? [1, inner] : { [key]: inner });
    return JSON.stringify(steps.reduce(wrap, { PASSWORD: "SECRET" }));
  });
  const values = documents.map((text) => `('${text.replaceAll("'", "''")}')`);
  const made = database(at("documents.db"), `CREATE TABLE t (a JSON); INSERT INTO t VALUES ${values}`);
  const shown = rows("SELECT a FROM t", { ...source, path: made.path }).flat();
  expect(shown.filter((text) => text.includes(HIDDEN) && !text.includes("SECRET"))).toHaveLength(100);
});
