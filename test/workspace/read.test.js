import { execFileSync } from "node:child_process";
import { symlinkSync, truncateSync } from "node:fs";
import { PNG as Png } from "pngjs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { ON_WINDOWS } from "../support/systems.js";
import { allPages, continuation, repeated, rowsOf, SMALL_RESULTS, utf16 } from "./pages.js";

const { armed } = await sharedServer(SMALL_RESULTS);
const open = (files) => armed(files, { git: false });
const png = (width, height) => Png.sync.write(new Png({ width, height }));
const PNG = png(3, 2);
const long = (count, word = "line") => repeated(count, (n) => `${word} ${n} é漢😀`);

test("a file comes as numbered lines with a hash that follows its bytes", async () => {
  const { project, chat } = await open({ "token.ts": "interface A {\n  token: string;\n}\n" });
  const first = await chat.ok("read_file", { path: "token.ts" });
  expect(first.body).toBe("== token.ts 1-3 of 3\n1\tinterface A {\n2\t  token: string;\n3\t}");
  const range = await chat.ok("read_file", { path: project.path("token.ts"), offset: 2, limit: 1 });
  expect(range.body).toBe("== token.ts 2-2 of 3\n2\t  token: string;");
  expect(range.fields.hash).toBe(first.fields.hash);
  project.write({ "token.ts": "interface A {\r\n  token: string;\r\n}\r\n" });
  expect((await chat.ok("read_file", { path: "token.ts" })).fields.hash).not.toBe(first.fields.hash);
});

test.each([
  ["CRLF", "één\r\n\r\ntwo\r\n"],
  ["mixed endings and none at the end", "één\r\n\ntwo"],
  ["a byte-order mark", "\uFEFFéén\n\ntwo\n"],
  ["UTF-16", utf16("één\r\n\r\ntwo\r\n")],
  ["big-endian UTF-16", utf16("één\n\ntwo\n").swap16()],
])("a file with %s reads like a clean one", async (_, content) => {
  const { chat } = await open({ "a.txt": content });
  expect((await chat.ok("read_file", { path: "a.txt" })).body).toBe("== a.txt 1-3 of 3\n1\téén\n2\t\n3\ttwo");
});

test("bytes that are not valid in the encoding are pointed out", async () => {
  const { chat } = await open({ "a.txt": Buffer.from("caf\xe9\nplain\n", "latin1") });
  expect((await chat.ok("read_file", { path: "a.txt" })).body).toMatch(
    /is not UTF-8.*pass encoding.*\n1\tcaf\uFFFD\n2\t/,
  );
});

test("carriage returns that end no line are pointed out", async () => {
  const { chat } = await open({ "a.txt": "one\rtwo\r" });
  expect((await chat.ok("read_file", { path: "a.txt" })).body).toMatch(
    /1-1 of 1\n.*carriage returns.*\n1\tone\rtwo\r$/,
  );
});

test("a cut read states the range that it holds, and its pages add up to what was asked for", async () => {
  const lines = long(1500);
  const { chat } = await open({ "a.txt": lines.join("\n") });
  const pages = await allPages(chat, "read_file", { path: "a.txt", offset: 100, limit: 1200 });
  expect(pages.length).toBeGreaterThan(3);
  for (const page of pages) {
    const numbers = rowsOf(page).map((row) => row.split("\t")[0]);
    expect(page.split("\n")[0]).toBe(`== a.txt ${numbers[0]}-${numbers.at(-1)} of 1500`);
  }
  expect(pages.flatMap(rowsOf)).toEqual(lines.map((line, index) => `${index + 1}\t${line}`).slice(99, 1299));
});

test("a very long line is read in pieces that lose and repeat nothing", async () => {
  const line = repeated(6000, (n) => (n % 7 ? "😀" : n)).join("");
  const { chat } = await open({ "a.txt": `first\n${line}\nlast\n` });
  const pages = await allPages(chat, "read_file", { path: "a.txt" });
  expect(pages[0]).toMatch(/\n3\tlast$/);
  expect(pages.map((page) => /^2\t…?([^…\n]*)/m.exec(page)[1]).join("")).toBe(line);
});

test("a file too large to edit is read by range, and gets no hash", async () => {
  const { chat } = await open({ "a.log": `${"x".repeat(63).concat("\n").repeat(270_000)}the end\n` });
  const start = await chat.ok("read_file", { path: "a.log" });
  expect(start.body).toMatch(/^== a.log 1-\d+ of a 16.5 MB file\n/);
  expect(start.fields).toEqual({});
  expect(continuation(start.body)[1].offset).toBe(rowsOf(start.body).length);
  expect(rowsOf((await chat.ok("read_file", { path: "a.log", offset: 270_001 })).body)).toEqual(["270001\tthe end"]);
});

test("of several files the small come whole, the large share the rest evenly, and a failure costs only its own", async () => {
  const { chat } = await open({
    a: long(900).join("\n"),
    b: "small\n",
    c: long(5000).join("\n"),
    d: "",
    ".env": "A=1",
  });
  const { body } = await chat.ok("read_file", { files: ["a", "b", "gone", { path: "c" }, ".env", "d"] });
  const [a, b, gone, c, env, d] = body.split("\n\n");
  expect(b).toMatch(/^== b 1-1 of 1, hash \w+\n1\tsmall$/);
  expect(d).toMatch(/^== d is empty, hash \w+$/);
  expect([gone, env]).toEqual([expect.stringContaining("not_found"), expect.stringContaining("private_file")]);
  expect(Math.abs(rowsOf(a).length - rowsOf(c).length)).toBeLessThan(2);
  expect(Buffer.byteLength(a + c)).toBeGreaterThan(6500);
  expect(continuation(c)).toEqual(["read_file", { path: "c", offset: rowsOf(c).length + 1 }]);
});

test("parts for which not even a heading fits are counted, and the others stay whole", async () => {
  const names = repeated(30, (n) => `${"folder-".repeat(20)}/${n}.txt`);
  const { chat } = await open(Object.fromEntries(names.map((name) => [name, long(100).join("\n")])));
  const parts = (await chat.ok("read_file", { files: names })).body.split("\n\n");
  expect(parts.pop()).toBe(`[No room for the last ${30 - parts.length} parts. Ask for fewer at a time.]`);
  expect(parts.map((part) => continuation(part)[1].path)).toEqual(names.slice(0, parts.length));
});

test("a symbol is read with its comment, and a heading with its section", async () => {
  const { chat } = await open({
    "a.py":
      "import os\n\nclass A:\n    # Why.\n    def run(self):\n        pass\n\n    def stop(self):\n        pass\n",
    "a.md": "# Guide\n\n## Install\n```sh\n# no heading\n```\n### More\n## Use\n",
  });
  const read = async (path, symbol) => (await chat.call("read_file", { path, symbol })).body;
  expect(await read("a.py", "A.run")).toBe("== a.py 4-6 of 9\n4\t    # Why.\n5\t    def run(self):\n6\t        pass");
  expect(await read("a.md", "install")).toMatch(/^== a.md 3-7 of 8\n/);
  expect(await read("a.py", "walk")).toMatch(/does not define walk. It has: A, A.run, A.stop\./);
});

test("of a name with many definitions the first ten are read and the others are placed", async () => {
  const { chat } = await open({ "a.js": repeated(12, (n) => `class C${n} {\n  run() {}\n}\n`).join("\n") });
  const parts = (await chat.ok("read_file", { path: "a.js", symbol: "run" })).body.split("\n\n");
  expect(parts).toHaveLength(11);
  expect(parts.slice(-2)).toEqual(["== a.js 38-38 of 47\n38\t  run() {}", "[Also defined at lines 42, 46.]"]);
});

test("an empty string for an optional argument means that it is left out", async () => {
  const { chat } = await open({ "a.js": "let a;\n" });
  const same = async (tool, empty, args) =>
    expect((await chat.ok(tool, { ...empty, ...args })).body).toBe((await chat.ok(tool, args)).body);
  await same("read_file", { symbol: "" }, { path: "a.js" });
  await same("read_file", { path: "" }, { files: ["a.js"] });
  await same("outline", { path: "", symbol: " " }, {});
  await same("list_tree", { path: "", glob: "" }, {});
});

test("a picture comes as an image of the type that it really is", async () => {
  const { chat } = await open({ "a.JPG": PNG, "b.txt": "text" });
  const { images, body } = await chat.ok("read_file", { files: ["a.JPG", "b.txt"] });
  expect(images).toEqual([{ type: "image", mimeType: "image/png", data: PNG.toString("base64") }]);
  expect(body).toMatch(/^== a.JPG: a picture, 3 by 2 pixels, \d+ B\n\n== b.txt/);
});

test.each([
  ["png", PNG.toString("base64")],
  ["gif", "R0lGODdhAwACAIEAAAAAAAAAAAAAAAAAACwAAAAAAwACAAAIBgABCBwYEAA7"],
  [
    "jpg",
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAP//////////////////////////////////////////////////////////////////////////////////////wAALCAACAAMBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAA//EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AN//Z",
  ],
  ["webp", "UklGRiQAAABXRUJQVlA4IBgAAAAwAQCdASoDAAIAAUAmJaQAA3AA/v02aAA="],
])("a %s picture is measured, and refused if it is cut off", async (type, base64) => {
  const bytes = Buffer.from(base64, "base64");
  const cuts = [14, 33, bytes.length - 1].map((length) => [`${length}.${type}`, bytes.subarray(0, length)]);
  const { chat } = await open({ [`a.${type}`]: bytes, ...Object.fromEntries(cuts) });
  expect((await chat.ok("read_file", { path: `a.${type}` })).body).toContain("3 by 2 pixels");
  for (const [path] of cuts) expect((await chat.call("read_file", { path })).body).toContain("is a damaged picture");
});

test("a picture that a model's provider would reject is refused with its size", async () => {
  const { chat } = await open({ "a.png": png(2, 20_000) });
  expect((await chat.call("read_file", { path: "a.png" })).text).toMatch(/over_limit.*2 by 20000 pixels/s);
});

test.skipIf(ON_WINDOWS)("what cannot be read is refused with the cause, by every reading tool", async () => {
  const { project, chat } = await open({ "a.c": "ab\0c", "fake.png": "text", "huge.png": PNG, "d/one.txt": "1\n" });
  execFileSync("mkfifo", [project.path("pipe.c")]);
  symlinkSync("/dev/null", project.path("device.c"));
  truncateSync(project.path("huge.png"), 6 * 2 ** 20);
  const refusal = async (tool, args) => (await chat.call(tool, args)).text.replace("\n\n", " ");
  for (const [tool, more] of [["read_file"], ["outline"], ["grep", { pattern: "a" }]]) {
    expect(await refusal(tool, { path: "a.c", ...more })).toMatch(/^error: unsupported_file a.c is binary/);
    expect(await refusal(tool, { path: "pipe.c", ...more })).toMatch(/^error: unsupported_file pipe.c is a pipe/);
    expect(await refusal(tool, { path: "device.c", ...more })).toMatch(/^error: outside_project/);
    expect(await refusal(tool, { path: "gone.c", ...more })).toMatch(/^error: not_found/);
  }
  expect(await refusal("read_file", { path: "fake.png" })).toMatch(/unsupported_file .* contains no PNG/);
  expect(await refusal("read_file", { path: "huge.png" })).toMatch(/over_limit huge.png is 6 MB/);
  expect(await refusal("read_file", { path: "d" })).toMatch(/d is a folder/);
  expect(await refusal("read_file", { path: "d/one.txt", offset: 2 })).toMatch(/has 1 line, so there is no line 2/);
  expect(await refusal("read_file", { path: "d/one.txt", column: 2 })).toMatch(/has 1 character\./);
  expect(await refusal("read_file", {})).toMatch(/No file is named/);
  expect((await chat.ok("grep", { pattern: "^1$", path: "d" })).body).toBe(
    "1 matching line in 1 file.\nd/one.txt\n1:1",
  );
});

test.each(["with space.ts", "café.ts", "漢字/名前.ts", "-dash.ts", "app/(shop)/[id].ts"])(
  "the name %s works in every reading tool and prints as it is",
  async (path) => {
    const { chat } = await open({ [path]: "function needle() {}\n", "other.ts": "needle();\n" });
    const body = async (tool, args) => (await chat.ok(tool, args)).body;
    const found = `1 matching line in 1 file.\n${path}\n1:function needle() {}`;
    expect(await body("read_file", { path })).toContain(`== ${path} 1-1`);
    expect(await body("grep", { pattern: "needle", path })).toBe(found);
    expect(await body("grep", { pattern: "function", include: path })).toBe(found);
    expect(await body("outline", {})).toContain(`\n${path}: needle 1`);
    expect(await body("outline", { symbol: "needle" })).toContain(`\n${path}:1 function needle()`);
    expect(await body("list_tree", { glob: path })).toMatch(/^1 matching file/);
    expect(await body("list_tree", { depth: 3 })).toContain(path.split("/").at(-1));
  },
);
