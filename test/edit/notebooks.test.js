import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { allPages, repeated } from "../workspace/pages.js";

const { armed } = await sharedServer();
const path = "a.ipynb";
const code = (source, outputs = []) => ({ cell_type: "code", execution_count: null, metadata: {}, outputs, source });
const markdown = (source) => ({ cell_type: "markdown", metadata: {}, source });
const notebook = (cells, minor = 4) => ({ cells, metadata: { scale: "NUMBER" }, nbformat: 4, nbformat_minor: minor });
/** With a number and an escape that would not survive being parsed and written again. */
const saved = (value, indent = 1) => `${JSON.stringify(value, null, indent).replace('"NUMBER"', '[1.0, "\\u00e9"]')}\n`;

test("a notebook reads as cells, with pictures named and long output cut", async () => {
  const outputs = [
    { output_type: "display_data", data: { "image/png": "QUJD".repeat(50_000), "text/plain": ["<Figure>"] } },
    { output_type: "error", ename: "KeyError", evalue: "\x1b[31m'x'", traceback: [] },
    { output_type: "stream", text: repeated(500, (n) => `row ${n}\n`) },
  ];
  const { chat } = await armed({ [path]: saved(notebook([markdown("# Title"), code(['a = "é"\n', "a"], outputs)])) });
  const { body } = await chat.ok("read_file", { path });
  expect(body).toMatch(
    /^== a.ipynb cells 1-2 of 2\n-- cell 1, markdown\n# Title\n-- cell 2, code\na = "é"\na\n-- output\nKeyError: 'x'\n\[image\/png, \d+ KB]\n<Figure>\nrow 1\n/,
  );
  expect(body.length).toBeLessThan(1000);
  const rest = await chat.ok("read_file", JSON.parse(/Continue: read_file (.*)]/.exec(body)[1]));
  expect(rest.body).toContain('"row 150\\n"');
  expect((await chat.ok("read_file", { path: `${path}:2`, limit: 1 })).body).toContain('2\t "cells": [');
});

test("the pages of a long notebook hold each cell once", async () => {
  const { chat } = await armed({ [path]: saved(notebook(repeated(90, (n) => code(`${"x ".repeat(400)}#${n}`)))) });
  const pages = await allPages(chat, "read_file", { path });
  expect(pages.length).toBeGreaterThan(2);
  expect(pages.join().match(/#\d+/g)).toEqual(repeated(90, (n) => `#${n}`));
});

test("a secret stays masked in a cell, also behind a backslash that would make an escape of its first letter", async () => {
  const text = saved(notebook([code('key = "n7Zk3aQw9xLmP4"')]));
  const files = { ".env": "API_KEY=n7Zk3aQw9xLmP4", [path]: text, "b.ipynb": text.replace("n7Z", "\\n7Z") };
  const { chat } = await armed(files, { git: false });
  const { body } = await chat.ok("read_file", { files: [path, "b.ipynb"] });
  expect(body).toContain('key = "«masked»"');
  expect(body).not.toContain("7Zk3");
  const edits = [{ op: "replace_cell", path, cell: 1, content: 'k = "«masked»"' }];
  expect((await chat.call("edit_pack", { edits })).error).toBe("masked_text");
});

test.each([
  ["as Jupyter saves it", (value) => saved(value)],
  ["with a byte-order mark, CRLF and tabs", (value) => `\uFEFF${saved(value, "\t").replaceAll("\n", "\r\n")}`],
  ["on one line", (value) => saved(value, 0)],
])("cell edits change no other byte of a notebook %s", async (_, save) => {
  const outputs = [{ output_type: "stream", text: ["1\n"] }];
  const [a, b, c] = [code(["a"], outputs), markdown("b"), code([])];
  const { project, chat } = await armed({ [path]: save(notebook([a, b])) });
  const expectCells = async (cells, ...edits) => {
    await chat.ok("edit_pack", { edits: edits.map(([op, cell, more]) => ({ op: `${op}_cell`, path, cell, ...more })) });
    expect(project.read(path)).toBe(save(notebook(cells)));
  };
  const changed = code(['print("é\\")\n', "$&"], outputs);
  await expectCells([changed, b], ["replace", 1, { content: 'print("é\\")\n$&' }]);
  await expectCells([changed, c, b, c], ["insert", 3, { content: "" }], ["insert", 2, { content: "" }]);
  await expectCells([c, markdown("x\ny")], ["delete", 4], ["delete", 1], ["replace", 2, { content: "x\ny" }]);
  await expectCells([], ["delete", 1], ["delete", 1]);
  await expectCells([markdown(["m"])], ["insert", 1, { content: "m", cell_type: "markdown" }]);
});

test("new cells get ids of their own from format 4.5 on, and a preview of them can be confirmed", async () => {
  const { project, chat } = await armed({ [path]: saved(notebook([], 5)) });
  const insert = { op: "insert_cell", path, cell: 1, content: "x" };
  const { fields } = await chat.ok("edit_pack", { edits: [insert, insert], preview: true });
  await chat.ok("edit_pack", { confirm: fields.preview_id });
  expect(new Set(JSON.parse(project.read(path)).cells.map(({ id }) => id.length && id)).size).toBe(2);
});

test("an edit that would break a notebook is refused, and a broken one can be repaired", async () => {
  const text = saved(notebook([code(["x = 1"])]));
  const { project, chat } = await armed({ [path]: text, "b.ipynb": text.replace("x = 1", 'x = "1') });
  const broken = await chat.call("edit_file", { path, search: "x = 1", replace: 'x = "1"' });
  expect([broken.error, project.read(path)]).toEqual(["invalid_arguments", text]);
  expect((await chat.call("write_file", { path: "c.ipynb", content: "x = 1" })).error).toBe("invalid_arguments");
  await chat.ok("edit_file", { path: "b.ipynb", search: '"1', replace: "1" });
  expect(project.read("b.ipynb")).toBe(text);
});

test("a cell's number is not trusted once the notebook has changed, until that cell is read again", async () => {
  const { project, chat } = await armed({ [path]: saved(notebook([code("a"), code("b")])) });
  await chat.ok("read_file", { path });
  project.write({ [path]: saved(notebook([code("new"), code("a"), code("b")])) });
  const remove = () => chat.call("edit_pack", { edits: [{ op: "delete_cell", path, cell: 2 }] });
  await chat.ok("read_file", { path, limit: 1 });
  expect((await remove()).error).toBe("stale_edit");
  await chat.ok("read_file", { path, offset: 2, limit: 1 });
  await remove();
  expect(project.read(path)).toBe(saved(notebook([code("new"), code("b")])));
});
