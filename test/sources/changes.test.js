import { expect, test } from "vitest";
import { ChildRunner } from "../../src/sources/child-runner.ts";
import { change } from "../../src/sources/sqlite/change.ts";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { database, scratchFolder } from "./fixtures.js";

const at = scratchFolder();
const app = database(
  at("app.db"),
  `PRAGMA journal_mode = WAL;
  CREATE TABLE jobs (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE ON CONFLICT REPLACE, job_json TEXT, pin TEXT);
  INSERT INTO jobs SELECT value, 'job ' || value, '{"enabled":true,"n":12345678901234567890}', '4711' FROM generate_series(1, 9);
  UPDATE jobs SET job_json = 'not JSON' WHERE id = 9;
  CREATE TABLE runs (job REFERENCES jobs ON DELETE CASCADE, luck DEFAULT (random()));
  CREATE TABLE "a ""b"" c" ("x.y" TEXT, rowid, PRIMARY KEY ("x.y")) WITHOUT ROWID; INSERT INTO "a ""b"" c" VALUES ('k', NULL);
  CREATE VIEW names AS SELECT name FROM jobs;
  CREATE TRIGGER keep BEFORE DELETE ON jobs WHEN old.id = 8 BEGIN SELECT RAISE(IGNORE); END`,
);
const source = {
  id: "app",
  kind: "sqlite",
  path: app.path,
  read_only: false,
  max_rows: 5,
  timeout_ms: 20_000,
  redact: ["pin"],
};
const sources = [source, { id: "fixed", kind: "sqlite", path: app.path }];
const { world, armed } = await sharedServer({ settings: { sources, approvals: { mode: "auto" } } });
const { chat } = await armed({}, { git: false });

const preview = (wanted) => chat.call("data_change", { source: "app", change: { table: "jobs", ...wanted } });
const confirmation = async (wanted) => ({ confirm: (await preview(wanted)).fields.preview_id });
const everything = () => [app.rows("SELECT * FROM jobs"), app.rows("SELECT * FROM runs")];
const commit = (wanted) =>
  change({
    source,
    commit: true,
    change: { op: "update", table: "jobs", values: {}, expected: {}, limit: 5, ...wanted },
  });

test("an update is previewed, asks even in auto mode, and changes only its JSON path", async () => {
  const before = everything();
  const set = { "job_json.enabled": false };
  const { body, fields } = await preview({
    op: "update",
    set,
    where: { id: 1 },
    expected: { "job_json.enabled": true },
    values: null,
  });
  expect(body.split("\n").slice(0, 4)).toEqual([
    'Update 1 row in "jobs" of app.',
    'columns ["id","name","job_json","pin"]',
    'before  [1,"job 1","{\\"enabled\\":true,\\"n\\":12345678901234567890}","«redacted»"]',
    'after   [1,"job 1","{\\"enabled\\":false,\\"n\\":12345678901234567890}","«redacted»"]',
  ]);
  const confirm = { confirm: fields.preview_id };
  expect((await chat.call("data_change", confirm)).fields.status).toBe("approval_required");
  expect((await world.owner(["approvals"])).stdout).toMatch(/before {2}\[1,"job 1".*\n.*set job_json.enabled = false/);
  expect(everything()).toEqual(before);

  expect((await chat.approved("data_change", confirm)).body).toMatch(/^Committed: Update 1 row/);
  before[0][0][2] = '{"enabled":false,"n":12345678901234567890}';
  expect(everything()).toEqual(before);
});

test("an insert with a random default is approved, and works once and only in its project", async () => {
  const confirm = await confirmation({ op: "insert", table: "runs", values: { job: 2 } });
  expect((await (await armed({}, { git: false })).chat.call("data_change", confirm)).error).toBe("not_found");
  expect((await chat.call("edit_pack", confirm)).error).toBe("not_found");
  expect((await chat.approved("data_change", confirm)).body).toMatch(/after {3}\[2,-?\d+]/);
  expect((await chat.call("data_change", confirm)).error).toBe("not_found");
  expect(app.rows("SELECT count(*) FROM runs WHERE job = 2")).toEqual([[1]]);
});

test("a delete counts what it takes with it, and is refused if that has grown", async () => {
  app.exec("INSERT INTO runs (job) VALUES (3), (4)");
  const wanted = { op: "delete", where: { id: [3, 4] }, limit: 2 };
  const { body, fields } = await preview(wanted);
  expect(body).toContain('Delete 2 rows from "jobs" of app; triggers and foreign keys change 2 more rows.');
  app.exec("INSERT INTO runs (job) VALUES (3)");
  expect((await chat.call("data_change", { confirm: fields.preview_id })).error).toBe("stale_edit");
  await chat.approved("data_change", await confirmation(wanted));
  expect(app.rows("SELECT id FROM jobs WHERE id IN (3, 4) UNION SELECT job FROM runs WHERE job > 2")).toEqual([]);
});

test("a row that changes after the owner has approved is left alone, even if only a hidden value differs", async () => {
  const confirm = await confirmation({ op: "update", set: { name: "renamed" }, where: { id: 5 } });
  const { approval_id } = (await chat.call("data_change", confirm)).fields;
  await world.approve(approval_id);
  app.exec("UPDATE jobs SET pin = '4711' || char(0) WHERE id = 5");
  expect((await chat.call("resume_call", { approval_id })).error).toBe("stale_edit");
  expect(app.rows("SELECT name FROM jobs WHERE id = 5")).toEqual([["job 5"]]);
});

test.each([
  [{ op: "delete" }, "needs where"],
  [{ op: "delete", where: { id: 1 }, expect: { name: "x" } }, "has no argument change.expect"],
  [{ op: "delete", where: { id: [1, 2] } }, "2 rows match, and limit is 1"],
  [{ op: "insert", values: { name: "a" }, where: { id: 1 } }, "takes no where"],
])("the change %j is refused", async (wanted, cause) => {
  expect((await preview(wanted)).body).toContain(cause);
});

test("a read-only source cannot be changed", async () => {
  const wanted = { op: "delete", table: "jobs", where: { id: 1 } };
  expect((await chat.call("data_change", { source: "fixed", change: wanted })).body).toContain("fixed is read-only");
});

test.each([
  [{ values: { name: "same" }, where: { id: [6, 7] } }, "UNIQUE constraint failed: jobs.name"],
  [{ values: { name: "x" }, where: { id: 6 }, expected: { name: "job 7" } }, "name is not as expected in 1 row of 1"],
  [{ values: { name: "x" }, where: { id: "6 OR 1 = 1" } }, "No row matches"],
  [{ values: { name: "x" }, where: { "1 = 1 --": 1 } }, "has no column"],
  [{ values: { name: "x" }, where: { pin: "4711" } }, "pin is redacted"],
  [{ values: { name: "«redacted»" }, where: { id: 6 } }, "would take the place"],
  [{ values: { "job_json.a": 1 }, where: { id: [6, 9] } }, "does not contain JSON text"],
  [{ values: { "job_json.enabled.deeper": 1 }, where: { id: 6 } }, "no such place"],
  [{ op: "delete", where: { id: [1, 2, 5, 6, 7, 8] }, limit: 100 }, "6 rows match, and the source's max_rows is 5"],
  [{ op: "delete", where: { id: [7, 8] } }, "A trigger keeps a row"],
  [{ op: "delete", table: "names", where: { name: "job 6" } }, "is a view"],
  [{ op: "delete", table: "jobs; DROP TABLE runs", where: { id: 6 } }, "There is no table"],
  [{ op: "insert", table: "runs", values: { job: 99 } }, "FOREIGN KEY constraint failed"],
])("%j fails whole", (wanted, cause) => {
  const before = everything();
  expect(() => commit(wanted)).toThrow(cause);
  expect(everything()).toEqual(before);
});

test("a failure in the child process keeps a model's advice out of the owner's message", async () => {
  const wanted = { op: "delete", table: "jobs", where: { id: 8 }, values: {}, expected: {}, limit: 1 };
  const bounds = { timeoutMs: 20_000, failure: { code: "source_failed", what: "The change", next: "Try again." } };
  await expect(new ChildRunner(process.env).run("change", { source, change: wanted }, bounds)).rejects.toMatchObject({
    next: "Tell the user.",
    ownerMessage: "A trigger keeps a row from being changed, so none was.",
  });
});

test("names with quotes and dots work, as do a null in where and a change of the key", () => {
  const { rows } = commit({ table: 'a "b" c', values: { "x.y": "it's", rowid: { a: [1] } }, where: { rowid: null } });
  expect(rows).toEqual([{ before: ["k", null], after: ["it's", '{"a":[1]}'] }]);
});

test("several paths into one column all take effect, with their JSON types", () => {
  const values = { name: "new", "job_json.a.b": "true", "job_json.list": [1], "job_json.list[0]": null };
  expect(commit({ op: "insert", values }).rows[0].after[2]).toBe('{"a":{"b":"true"},"list":[null]}');
  expect(commit({ op: "delete", where: { "job_json.a.b": "true" } }).rows[0].before[1]).toBe("new");
});

test("the old rows of a commit are kept exactly, and all tables if a foreign key changes others", async () => {
  const shop = database(
    at("shop's.db"),
    `CREATE TABLE orders (id INTEGER PRIMARY KEY, code ANY, photo BLOB, pin TEXT) STRICT;
    INSERT INTO orders VALUES (1, '007', x'00ff', '4711'), (2, NULL, NULL, NULL);
    CREATE TABLE items (parent REFERENCES orders ON DELETE CASCADE, name); INSERT INTO items VALUES (2, 'lamp')`,
  );
  const world = await newWorld({ settings: { sources: [{ ...source, path: shop.path }] } });
  const chat = await (await world.stdio()).arm(world.project("shop", {}, { git: false }));
  const backupOf = async (change) => {
    const { fields } = await chat.ok("data_change", { source: "app", change: { table: "orders", ...change } });
    const { approval_id } = (await chat.call("data_change", { confirm: fields.preview_id })).fields;
    await world.approve(approval_id);
    const { body } = await chat.ok("resume_call", { approval_id });
    return database(/old rows are kept in (.+) for 30 days/.exec(body)[1], "");
  };
  const all = "SELECT id, quote(code), hex(photo), pin FROM orders";
  const before = shop.rows(all);
  const rows = await backupOf({ op: "update", set: { code: "x", photo: null }, where: { code: "007" } });
  expect(rows.rows(all)).toEqual([before[0]]);
  const items = shop.rows("SELECT * FROM items");
  const whole = await backupOf({ op: "delete", where: { id: 2 } });
  expect([shop.rows("SELECT * FROM items"), whole.rows("SELECT * FROM items")]).toEqual([[], items]);
});

test("a named parameter may be null", async () => {
  const query = "SELECT :a IS NULL AS missing, :b AS b";
  for (const params of [{ a: null, b: 2 }, [{ a: null, b: 2 }], '{"a":null,"b":2}']) {
    expect((await chat.ok("data_query", { source: "app", query, params })).body).toBe('1 row\n["missing","b"]\n[1,2]');
  }
});
