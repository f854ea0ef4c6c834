import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { armed } = await sharedServer();
const { project, chat } = await armed();
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const latin1 = (text) => Buffer.from(text, "latin1");
let files = 0;

/** Sends `edits` for a new file that holds `content`. */
async function edit(content, edits, extension = "txt") {
  const path = `${++files}.${extension}`;
  project.write({ [path]: content });
  const result = await chat.call("edit_pack", { edits: [edits].flat().map((each) => ({ path, ...each })) });
  return { ...result, body: result.body.replaceAll(path, "FILE"), bytes: project.read(path, null) };
}

const swap = (search, replace, more) => ({ search, replace, ...more });
const range = (start_line, end_line, content) => ({ op: "replace_range", start_line, end_line, content });
const before = (search, content) => ({ op: "insert_before", search, content });
const after = (search, content) => ({ op: "insert_after", search, content });

it.each([
  ["puts in replacement patterns as typed", "a X b", swap("X", "$$5 $& $1"), "a $$5 $& $1 b"],
  ["matches LF text in a CRLF file", "a\r\nb\r\nc\r\n", swap("a\nb", "a\nx\ny"), "a\r\nx\r\ny\r\nc\r\n"],
  ["matches CRLF text in an LF file", "a\nb\n", swap("a\r\nb", "x\r\ny"), "x\ny\n"],
  ["keeps each ending of a mixed file", "a\nb\r\nc\nd\r\n", swap("a\nb\nc", "a\nb\nC\nC"), "a\nb\r\nC\nC\nd\r\n"],
  ["keeps a byte that is not UTF-8", latin1("caf\xE9\nb\n"), swap("b", "c"), latin1("caf\xE9\nc\n")],
  ["keeps UTF-16", utf16("é\r\nb\r\n"), swap("é\nb", "😀\nc"), utf16("😀\r\nc\r\n")],
  ["keeps big-endian UTF-16", utf16("a\n").swap16(), after("a", "日本"), utf16("a\n日本\n").swap16()],
  ["keeps a byte-order mark first", "\uFEFFa\n", before("a", "x"), "\uFEFFx\na\n"],
  ["replaces all, each in its line's ending", "x\r\nx\n", swap("x", "x\ny", { replace_all: true }), "x\r\ny\r\nx\ny\n"],
  ["replaces a range", "a\nb\nc\nd\n", range(2, 3, "x"), "a\nx\nd\n"],
  ["removes a range", "a\nb\nc\n", range(2, 2, ""), "a\nc\n"],
  ["adds no final line break to a last line", "a\r\nb", range(2, 2, "x\ny\n"), "a\r\nx\r\ny"],
  ["inserts before the whole line", "a\n  b c\n", before("c", "x"), "a\nx\n  b c\n"],
  ["inserts before text that a line break opens", "a b\nb\n", before("\nb", "x"), "a b\nx\nb\n"],
  ["inserts after the last line matched", "a\r\nb c\r\nd\r\n", after("a\nb", "x\n"), "a\r\nb c\r\nx\r\nd\r\n"],
  ["inserts after a match that ends its line", "a\r\nb\r\n", after("a\n", "x"), "a\r\nx\r\nb\r\n"],
  ["inserts after a last line with no break", "a", after("a", "x"), "a\nx"],
  ["appends on a new line", "a\r\nb", { op: "append", content: "c\n" }, "a\r\nb\r\nc\r\n"],
  ["appends to an empty file", "", { op: "append", content: "c\n" }, "c\n"],
  ["overwrites in the file's form", utf16("a\r\n"), { op: "overwrite", content: "x\ny\n" }, utf16("x\r\ny\r\n")],
  ["never doubles a byte-order mark", "\uFEFFa\n", { op: "overwrite", content: "\uFEFFx\n" }, "\uFEFFx\n"],
  ["chains edits in order", "a\nb\n", [swap("a", "x\ny"), range(2, 2, "z"), after("z", "w")], "x\nz\nw\nb\n"],
  ["starts afresh after a deletion", "a\r\n", [{ op: "delete" }, { op: "create", content: "b\n" }], "b\n"],
  [
    "lets empty values fill unused fields",
    "a",
    { op: "append", content: "b", replace: "", replace_all: false },
    "a\nb",
  ],
])("%s", async (_name, content, edits, expected) => {
  const { bytes, text } = await edit(content, edits);
  expect(bytes, text).toEqual(Buffer.from(expected));
});

it.each([
  ["twice", "a\nx\nb\nx\n", swap("x", "y"), "ambiguous_edit", "occurs 2 times in FILE, on lines 2, 4."],
  ["overlapping itself", "aaa", swap("aa", "b"), "ambiguous_edit", "occurs 2 times in FILE, on line 1."],
  ["very often", "a\n".repeat(500), after("a", "b"), "ambiguous_edit", /over 100 times[^_]*$/],
  [
    "with other indentation",
    "def f():\n\treturn 1\n",
    swap("def f():\n    return 1", ""),
    "stale_edit",
    "1\tdef f():\n2\t\treturn 1\nLine 2 is indented by 1 tab, and yours by 4 spaces.",
  ],
  [
    "with other spacing",
    "x\nlet a = 1; \nb\n",
    swap("let a = 1;\nb", ""),
    "stale_edit",
    "Line 2 differs only in the white space at its end",
  ],
  ["with spaces inside", "f(a, b)\n", swap("f(a,b)", ""), "stale_edit", "Line 1 differs only in white space"],
  ["with one wrong line", "one\ntwo\nthree\n", swap("one\n2\nthree", ""), "stale_edit", "For line 2 you sent: 2"],
  ["for an empty file", "", swap("a", "b"), "stale_edit", "FILE is empty"],
  ["with line numbers", "one\ntwo\n", swap("1\tone\n2\ttwo", ""), "stale_edit", "Leave out the line numbers"],
  ["escaped twice", 'a("x")\nb\n', swap('a(\\"x\\")\\nb', ""), "stale_edit", "It is escaped twice"],
  ["with a plain apostrophe", "So it’s here\n", swap("it's here", ""), "stale_edit", "Line 1 has U+2019"],
  ["with a decomposed accent", "café noir\n", swap("cafe\u0301 noir", ""), "stale_edit", "Yours has U+0301"],
  ["across a lone CR", "one\rtwo\r", swap("one\ntwo", ""), "stale_edit", "Line 1 contains a carriage return"],
  ["from memory", "a\nopen(path, mode)\n", swap("open(file, mode)", ""), "stale_edit", "2\topen(path, mode)"],
  [
    "that was replaced before",
    "a\nlimit = 20_000;\n",
    swap("limit = 10;", "limit = 20_000;"),
    "stale_edit",
    "already at line 2",
  ],
  ["through an invalid byte", latin1("caf\xE9\n"), swap("caf\uFFFD", "x"), "unsupported_file", "is not UTF-8"],
])("explains text that is sent %s", async (_name, content, edits, error, message) => {
  const result = await edit(content, edits);
  expect(result).toMatchObject({ error, bytes: Buffer.from(content) });
  expect(result.body).toMatch(message);
});

it.each([
  [{ op: "delete", start_line: 1, end_line: 1 }, 'op "delete" takes no start_line, end_line'],
  [{ op: "overwrite", search: "a", content: "x" }, 'op "overwrite" takes no search'],
  [{ content: "x" }, 'op "replace_text" needs search and replace, and takes no content'],
  [swap("a", "b", { replaceAll: true }), "replaceAll"],
  [range(2, 1, "x"), "use insert_before or insert_after"],
  [range(2, 3, "x"), "FILE has 2 lines, so there is no line 3"],
  [{ op: "create", content: "x" }, "FILE already exists"],
  [[{ op: "delete" }, swap("a", "b")], "FILE was deleted or renamed earlier in the batch"],
])("refuses %j", async (edits, message) => {
  const { isError, body, bytes } = await edit("a\nb\n", edits);
  expect([isError, String(bytes)]).toEqual([true, "a\nb\n"]);
  expect(body).toContain(message);
});

it("replies with the new lines under their new numbers", async () => {
  const { body } = await edit("a\r\nb\r\nc\r\nd\r\n", [range(3, 3, ""), range(1, 1, "x\ny")]);
  expect(body).toBe("M FILE +2 -2\n1\tx\n2\ty\n[1 line removed after line 3]");
});

it("counts truly, and replies briefly, when thousands of lines change", async () => {
  const text = Array.from({ length: 6000 }, (_, index) => `${index % 2 ? "old" : "same"} ${index}\n`).join("");
  const { body } = await edit(text, swap("old", "new", { replace_all: true }));
  expect(body).toMatch(/^replace_all made 3000 replacements in FILE.\nM FILE \+3000 -3000\n2\tnew 1\n4\tnew 3\n/);
  expect(body.split("\n")).toHaveLength(23);
});

it("warns when an earlier edit has moved the lines of a range", async () => {
  const { body } = await edit("a\nb\nc\n", [range(1, 1, "x\ny"), range(3, 3, "z")]);
  expect(body).toContain("Warning: edits[1] replaced lines 3-3 of FILE as earlier edits had left them");
});

it("warns only when a file that parsed no longer does", async () => {
  const broken = await edit("let a = 1;\nlet b = 2;\n", swap("2", "(2"), "ts");
  expect(broken.body).toContain("Warning: FILE no longer parses; the first error is at line 2.");
  expect(String(broken.bytes)).toContain("(2");
  expect((await edit('{"a": 1, "b": 2}', swap(",", ""), "json")).body).toContain("no longer parses");
  expect((await edit("let a = (;\nlet b = 2;\n", swap("2", "(2"), "ts")).body).not.toContain("Warning");
  expect((await edit("f(1);\n", [swap("f(", "f(g("), swap("1", "1)")], "ts")).body).not.toContain("Warning");
});

it.each([
  ["ts", "let a = 1;\n", 'import defer * as b from "(";\nclass A { accessor static #b = 1; }\n'],
  ["c", "int a;\n", "int f(a, new) int a; char *new; { return _Generic(a, int: 1); }\n"],
  ["c", "int a;\n", "#ifdef A\nif (a) {\n#else\nif (b) {\n#endif\n}\n"],
  ["sh", "a=1\n", 'case $a in 1) echo "$a" $((16#$a)) ;;& esac\n'],
])("does not call valid %s that the grammar rejects broken", async (extension, start, content) => {
  expect((await edit(start, { op: "append", content }, extension)).body).not.toMatch(/Warning|no longer/);
});

it("creates, renames, edits and deletes in one batch, under any names", async () => {
  project.write({ "old/-a b.txt": "a\n", "gone.txt": "x\n" });
  const { body } = await chat.ok("edit_pack", {
    writes: [{ path: "café/日本.txt", content: "1\r\n" }],
    edits: [
      { op: "rename", path: "old/-a b.txt", to: "new/-a b.txt" },
      { op: "append", path: "new/-a b.txt", content: "b\n" },
      { op: "append", path: "café/日本.txt", content: "2\n" },
      { op: "delete", path: "gone.txt" },
    ],
  });
  expect(body.replaceAll(/, hash \w+/g, "")).toBe(
    "A café/日本.txt +2 -0\nR old/-a b.txt -> new/-a b.txt +1 -0\n2\tb\nD gone.txt +0 -1",
  );
  expect([project.read("café/日本.txt"), project.read("new/-a b.txt")]).toEqual(["1\r\n2\r\n", "a\nb\n"]);
  expect(["old", "gone.txt"].filter((path) => existsSync(project.path(path)))).toEqual([]);
});

it("names each step that fails, but none that only follows from another, and writes nothing", async () => {
  project.write({ "x.txt": "x\n", "y.txt": "y\n" });
  const { body } = await chat.call("edit_pack", {
    writes: [{ path: "never.txt", content: "" }],
    edits: [
      { path: "x.txt", ...swap("typo", "z") },
      { path: "x.txt", ...swap("z", "w") },
      { op: "rename", path: "y.txt", to: "never.txt" },
    ],
  });
  expect(body.match(/^edits\[\d\]: .*/gm)).toEqual([
    "edits[0]: That text is not in x.txt.",
    "edits[2]: never.txt already exists.",
  ]);
  expect([existsSync(project.path("never.txt")), project.read("y.txt")]).toEqual([false, "y\n"]);
});
