import { truncateSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonPage, jsonShape } from "../../src/sources/json.ts";
import { sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";
import { scratchFolder } from "./fixtures.js";

const at = scratchFolder();
const TEXT = `{
  // Exported by hand
  "users": [{"id": 12345678901234567890, "Token": {"a": "SECRET"}, "email": "SECRET"}, {"id": 1.10}, {"id": null},],
  "shop": {"email": "shop@example.com"}, "a/b~": "é"
}`;
const source = { id: "file", kind: "json_file", path: "data/a.json", max_rows: 2, redact: ["token", "users.email"] };
const { world, armed } = await sharedServer({ settings: { sources: [source] } });
writeFiles(world.env.TRESTLE_HOME, { "data/a.json": TEXT });
const { chat } = await armed({}, { git: false });

function saved(content) {
  writeFileSync(at("b.json"), content);
  return { ...source, path: at("b.json") };
}
const rows = (pointer, from = saved(TEXT)) =>
  jsonPage({ source: from, pointer, prefix: "", offset: 0, bytes: 1000 }).rows;

test("a list is paged, with exact numbers and without its redacted fields", async () => {
  expect((await chat.ok("data_query", { source: "file", query: "/users" })).text.split("\n")).toEqual([
    "2 items of 3, from offset 0",
    '{"id":12345678901234567890,"Token":"«redacted»","email":"«redacted»"}',
    '{"id":1.10}',
    '[1 more item. Continue: data_query {"source":"file","query":"/users","offset":2}]',
  ]);
  expect((await chat.ok("data_query", { source: "file", query: "/users", offset: 2 })).text).toMatch(/\n{"id":null}$/);
});

test("max_rows holds for a nested list too, and a large value is named in place of being shown", () => {
  expect(rows("")[0]).toMatch(/,{"id":1.10},<1 more item>]$/);
  const large = saved(JSON.stringify({ big: { text: "a".repeat(3000) }, small: 1 }));
  expect(rows("", large)).toEqual(['"big": <object, 3 KB: query "/big">', '"small": 1']);
});

test("no pointer reaches into a redacted field", () => {
  expect(["/users/0/Token/a", "/users/0/Token/b", "/users/0/email"].flatMap((pointer) => rows(pointer))).toEqual(
    Array(3).fill('"«redacted»"'),
  );
  expect(rows("/shop/email")).toEqual(['"shop@example.com"']);
});

test("the shape merges the items of a list", () => {
  expect(jsonShape({ source: saved(TEXT) })).toEqual(
    expect.arrayContaining([
      "/users: array of 3",
      "/users/*/id: number or null",
      "/users/*/Token: redacted",
      "/a~1b~0: string",
    ]),
  );
});

test("a wrong pointer says what is there", () => {
  expect(() => rows("/users/3")).toThrow("There is no /users/3.\n/users has 3 items, numbered from 0.");
  expect(() => rows("/constructor")).toThrow("The document has the keys: users, shop, a/b~.");
  expect(() => rows("$.users")).toThrow("not a JSON Pointer");
});

test.each(["utf8", "utf16le"])("a file in %s with a byte-order mark and CRLF reads the same", (encoding) => {
  expect(rows("/a~1b~0", saved(Buffer.from(`\uFEFF${TEXT.replaceAll("\n", "\r\n")}`, encoding)))).toEqual(['"é"']);
});

test("a broken, empty or huge file fails with its cause, and quotes none of its text", () => {
  expect(() => rows("", saved('{\n"token": SECRET}'))).toThrow(
    /json is not valid JSON: invalid symbol on line 2.\nTell/,
  );
  expect(() => rows("", saved(""))).toThrow("value expected on line 1");
  truncateSync(at("b.json"), 33 * 2 ** 20);
  expect(() => rows("", { ...source, path: at("b.json") })).toThrow("is 33 MB, and a JSON source may be 32 MB");
});

test("any value comes back as it was written", () => {
  const api = { kind: "http_readonly", max_rows: 1000, redact: [] };
  const roundTrip = fc.property(fc.json(), (text) => {
    const request = { source: api, text: `[${text}]`, pointer: "", prefix: "", offset: 0, bytes: 1e6 };
    expect(jsonPage(request).rows).toEqual([text]);
  });
  fc.assert(roundTrip, { seed: 1 });
});
