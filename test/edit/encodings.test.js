import { createMultibyteEncoder } from "@exodus/bytes/multi-byte.js";
import { createSinglebyteEncoder } from "@exodus/bytes/single-byte.js";
import { expect, it } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { armed } = await sharedServer();
const open = (files) => armed(files, { git: false });
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const encoded = (encoding, text) =>
  Buffer.from((encoding.startsWith("windows") ? createSinglebyteEncoder : createMultibyteEncoder)(encoding)(text));
const sjis = (text) => encoded("shift_jis", text);
const SJIS = { ".editorconfig": "[*]\ncharset = shift_jis\n" };

it.each([
  ["shift_jis", "表示", "能力", { ".editorconfig": "root = true\r\n[*.{c,py}]\r\ncharset = Shift_JIS\r\n" }],
  ["gbk", "中文", "测试", { "src/.gitattributes": "*.py text working-tree-encoding=CP936\n" }],
  ["windows-1252", "café", "œuvre", { ".editorconfig": "[src/**.py]\ncharset = windows-1252\n" }],
  ["euc-kr", "한글", "시험", {}],
  ["big5", "功能", "許可", {}],
])("reads, searches, outlines, edits, patches and creates %s", async (name, word, other, declaration) => {
  const source = (a, b) => encoded(name, `def ${a}():\r\n    return "${b}"\r\n`);
  const { project, chat } = await open({ ...declaration, "src/a.py": source(word, word) });
  const encoding = Object.keys(declaration).length === 0 ? name : undefined;
  const body = async (tool, args) => (await chat.ok(tool, { encoding, ...args })).body;
  const path = "src/a.py";
  expect(await body("read_file", { path })).toBe(`== src/a.py 1-2 of 2\n1\tdef ${word}():\n2\t    return "${word}"`);
  expect(await body("grep", { pattern: `def ${word}` })).toBe(`1 matching line in 1 file.\n${path}\n1:def ${word}():`);
  expect(await body("grep", { pattern: "def \\w+\\(" })).toContain(`1:def ${word}():`);
  expect(await body("outline", { symbol: word })).toContain(`${path}:1-2 def ${word}()`);
  expect(await body("edit_file", { path, search: `"${word}"`, replace: `"${other}"` })).toContain(
    `2\t    return "${other}"`,
  );
  const patch = `--- a/${path}\n+++ b/${path}\n@@\n-def ${word}():\n+def ${other}():\n     return "${other}"\n`;
  expect(await body("edit_pack", { patch, preview: true })).toContain(`-def ${word}():\n+def ${other}():`);
  await body("edit_pack", { patch });
  expect(project.read(path, null)).toEqual(source(other, other));
  await body("write_file", { path: "src/b.py", content: word });
  expect(project.read("src/b.py", null)).toEqual(encoded(name, word));
});

it("never matches the second byte of a character", async () => {
  const { project, chat } = await open({ ...SJIS, "a.c": sjis('puts("表n");\nputs("\\n");\n') });
  expect((await chat.ok("grep", { pattern: "\\n", literal: true })).body).toBe(
    '1 matching line in 1 file.\na.c\n2:puts("\\n");',
  );
  await chat.ok("edit_file", { path: "a.c", search: "\\", replace: "/", replace_all: true });
  expect(project.read("a.c", null)).toEqual(sjis('puts("表n");\nputs("/n");\n'));
});

it("keeps the bytes of a character that has two encodings, on the very line that it edits", async () => {
  const { project, chat } = await open({ ...SJIS, a: hex("ed40 61 8790 0a") });
  await chat.ok("edit_file", { path: "a", search: "a", replace: "表" });
  expect(project.read("a", null)).toEqual(hex("ed40 955c 8790 0a"));
});

it("with no declaration, refuses what could damage the file and does the rest", async () => {
  const bytes = sjis('puts("表n");\nint n = 1;\n');
  const { project, chat } = await open({ "a.c": bytes });
  for (const edit of [
    { search: "\\n", replace: "\\t" },
    { search: "表", replace: "x" },
    { search: "= 1", replace: "= '日'" },
    { op: "append", content: "// é\n" },
    { op: "overwrite", content: "// 日本\n" },
  ]) {
    const { error, body } = await chat.call("edit_pack", { edits: [{ path: "a.c", ...edit }] });
    expect([error, body]).toEqual([
      "unsupported_file",
      expect.stringMatching(/is not UTF-8.*declares no.*Pass its encoding/s),
    ]);
  }
  expect(project.read("a.c", null)).toEqual(bytes);
  for (const pattern of ["\\\\n", "表"]) {
    expect((await chat.ok("grep", { pattern })).body).toMatch(
      /^No match; left out: 1 file \(encoding in doubt.*a\.c\)/,
    );
  }
  await chat.ok("edit_file", { path: "a.c", search: "= 1", replace: "= 2" });
  expect(project.read("a.c", null)).toEqual(sjis('puts("表n");\nint n = 2;\n'));
});

it.each([
  ["shift_jis", sjis("表 a"), "😀", 'cannot encode "😀" (U+1F600)'],
  ["shift_jis", sjis("表 a"), "¥", 'cannot encode "¥"'],
  ["latin1", hex("e9 20 61"), "€", 'iso-8859-1, which cannot encode "€"'],
  ["shift_jis", "日本語 a", "表", "is valid UTF-8, though shift_jis is declared"],
  ["gbk", hex("ff 20 61"), "中", "not valid in gbk"],
  ["cp437", "a", "é", "declared as cp437, which is not supported"],
])("in a file declared as %s, refuses what would not read back", async (charset, content, replace, message) => {
  const { project, chat } = await open({ ".editorconfig": `[*]\ncharset = ${charset}`, f: content });
  expect((await chat.call("edit_file", { path: "f", search: "a", replace })).body).toContain(message);
  expect(project.read("f", null)).toEqual(Buffer.from(content));
});

it("lets a byte-order mark beat the argument, and the argument beat the declaration", async () => {
  const { chat } = await open({ ...SJIS, a: "\uFEFFé", b: encoded("gbk", "中") });
  expect((await chat.ok("read_file", { files: ["a", "b"], encoding: "gbk" })).body).toMatch(/1\té\n.*1\t中$/s);
  expect((await chat.call("read_file", { path: "a", encoding: "klingon" })).error).toBe("invalid_arguments");
});

it("takes UTF-16 with no byte-order mark for text where git declares it", async () => {
  const wide = (text) => Buffer.from(text, "utf16le");
  const { project, chat } = await open({
    ".gitattributes": "*.rc working-tree-encoding=UTF-16LE",
    "a.rc": wide("één\n"),
  });
  expect((await chat.ok("grep", { pattern: "één" })).body).toBe("1 matching line in 1 file.\na.rc\n1:één");
  await chat.ok("edit_pack", {
    writes: [{ path: "b.rc", content: "x" }],
    edits: [{ path: "a.rc", search: "n", replace: "m" }],
  });
  expect([project.read("a.rc", null), project.read("b.rc", null)]).toEqual([wide("éém\n"), wide("x")]);
});

it("writes a new file as the project declares it, and else as typed", async () => {
  const { project, chat } = await open({
    ".editorconfig": "[*.cmd]\nend_of_line = crlf\n[*.cs]\ncharset = utf-8-bom\n[keep.cmd]\nend_of_line = unset\n",
    ".gitattributes": "*.bat text eol=crlf\n",
    "own/.editorconfig": "root = true\n",
  });
  const expected = {
    "x/build.cmd": "a\r\nb\r\n",
    "a.bat": "a\r\nb\r\n",
    "a.cs": "\uFEFFa\nb\n",
    "keep.cmd": "a\nb\n",
    "own/a.cmd": "a\nb\n",
  };
  const writes = Object.keys(expected).map((path) => ({ path, content: "a\nb\n" }));
  await chat.ok("edit_pack", { writes, patch: "*** Begin Patch\n*** Add File: p.cmd\n+a\n*** End Patch" });
  for (const [path, content] of Object.entries({ ...expected, "p.cmd": "a\r\n" }))
    expect(project.read(path), path).toBe(content);
});
