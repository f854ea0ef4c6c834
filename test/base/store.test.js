import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Store } from "../../src/base/store.ts";

const folder = mkdtempSync(join(tmpdir(), "trestle-store-"));
afterAll(() => rmSync(folder, { recursive: true }));

const FIRST = "CREATE TABLE notes (text TEXT)";
const SECOND = "ALTER TABLE notes ADD COLUMN stars INTEGER NOT NULL DEFAULT 3";

function storeWithNote(name) {
  new Store(join(folder, name), [FIRST]).insert("notes", { text: "kept" });
  return join(folder, name);
}

test("an older store is brought up to date with its rows", () => {
  const store = new Store(storeWithNote("older"), [FIRST, SECOND]);
  expect(store.all("SELECT * FROM notes")).toEqual([{ text: "kept", stars: 3 }]);
});

test("a migration that fails leaves the store as it was", () => {
  const path = storeWithNote("failing");
  expect(() => new Store(path, [FIRST, SECOND, "NOT SQL"]).all("SELECT 1")).toThrow("syntax error");
  expect(new Store(path, [FIRST]).all("SELECT * FROM notes")).toEqual([{ text: "kept" }]);
});

test("a store from a newer Trestle is refused", () => {
  expect(() => new Store(storeWithNote("newer"), []).all("SELECT 1")).toThrow("written by a newer Trestle");
});

test.each([
  ["DROP TABLE notes", (store) => store.all("SELECT text FROM notes")],
  ["ALTER TABLE notes RENAME text TO body", (store) => store.transaction(() => store.insert("notes", { text: "new" }))],
])("a process that is running when a newer Trestle does %s says so", (migration, work) => {
  const path = storeWithNote(migration);
  const older = new Store(path, [FIRST]);
  work(older);
  new Store(path, [FIRST, migration]).all("SELECT 1");
  expect(() => work(older)).toThrow(/written by a newer Trestle.*restart/s);
});

test("a damaged store is named", () => {
  writeFileSync(join(folder, "damaged"), "this is no database, though it is long enough to look like one".repeat(9));
  expect(() => new Store(join(folder, "damaged")).all("SELECT 1")).toThrow("damaged is damaged");
});

test("a transaction that throws changes nothing", () => {
  const store = new Store(storeWithNote("undone"), [FIRST]);
  const work = () => {
    store.run("DELETE FROM notes");
    throw new Error("halfway");
  };
  expect(() => store.transaction(work)).toThrow("halfway");
  expect(store.all("SELECT * FROM notes")).toEqual([{ text: "kept" }]);
});

test("damage that only a later query meets is named too", () => {
  const path = storeWithNote("spoilt");
  new Store(path, [FIRST]).all("PRAGMA wal_checkpoint(TRUNCATE)");
  writeFileSync(`${path}-copy`, readFileSync(path).fill("not a page", 4096));
  const store = new Store(`${path}-copy`, [FIRST]);
  expect(store.all("SELECT 1 AS opened")).toEqual([{ opened: 1 }]);
  expect(() => store.all("SELECT * FROM notes")).toThrow("spoilt-copy is damaged");
});

test("a transaction that runs out of room says so, and works once there is some", () => {
  const store = new Store(storeWithNote("full"), [FIRST]);
  const work = () => store.transaction(() => store.insert("notes", { text: "long".repeat(9000) }));
  store.all("PRAGMA max_page_count = 3");
  expect(work).toThrow("disk is full");
  store.all("PRAGMA max_page_count = 100");
  work();
  expect(store.all("SELECT * FROM notes")).toHaveLength(2);
});
