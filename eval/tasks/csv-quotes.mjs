import { replacing, source, testFile } from "../task.mjs";

export default {
  request: `Importing contacts breaks when a field has a comma in it, such as "Acme, Inc.". Make the import read quoted CSV fields as RFC 4180 defines them. Lines may end in LF or CRLF.`,
  files: {
    "src/csv.js": source`
export function parseCsv(text) {
  return text.split("\n").filter(Boolean).map((line) => line.split(","));
}
`,
    "src/contacts.js": source`
import { parseCsv } from "./csv.js";

export function importContacts(text) {
  const [header, ...rows] = parseCsv(text);
  return rows.map((row) => Object.fromEntries(header.map((name, column) => [name, row[column]])));
}
`,
    "test/contacts.test.js": testFile(
      'import { importContacts } from "../src/contacts.js";',
      "the header names the fields",
      'assert.deepEqual(importContacts("name,city\\nAcme,Oslo\\n"), [{ name: "Acme", city: "Oslo" }]);',
    ),
  },
  check: async ({ assert, load }) => {
    const { importContacts } = await load("./src/contacts.js");
    const rowsOf = (text) => importContacts(text).map(({ a, b }) => [a, b]);
    assert.deepEqual(rowsOf('a,b\n"Acme, Inc.",x\n'), [["Acme, Inc.", "x"]]);
    assert.deepEqual(rowsOf('a,b\n"say ""hi""",""\n'), [['say "hi"', ""]]);
    assert.deepEqual(rowsOf('a,b\r\n"two\r\nlines",x\r\n'), [["two\r\nlines", "x"]]);
    assert.deepEqual(rowsOf("a,b\n x ,"), [[" x ", ""]]);
  },
  solution: {
    "src/csv.js": source`
export function parseCsv(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.replace(/\r?\n$/, "").matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n|$)/g)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === "") break;
    if (end !== ",") rows.push([]);
  }
  return rows;
}
`,
  },
  mistake: { "src/csv.js": replacing(`quoted?.replaceAll('""', '"')`, "quoted") },
};
