import fc from "fast-check";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { allPages, continuation, repeated, rowsOf, SMALL_RESULTS, utf16 } from "./pages.js";

const { armed } = await sharedServer(SMALL_RESULTS);

async function searcher(files, options = { git: false }) {
  const { project, chat } = await armed(files, options);
  const grep = async (pattern, more) => (await chat.call("grep", { pattern, ...more })).body;
  const filesWith = async (...call) => rowsOf(await grep(...call)).filter((row) => !/^\d+[:-]/.test(row));
  return { project, chat, grep, filesWith };
}

/** Rows as `file:line:text`, whichever page they are on. */
function flattened(pages) {
  return pages.flatMap((page) => {
    let file;
    return rowsOf(page).flatMap((row) => {
      if (/^\d+[:-]/.test(row)) return `${file}:${row}`;
      file = row;
      return [];
    });
  });
}

test("matches come by file and line with their context, hidden files included", async () => {
  const { grep } = await searcher({ "b.txt": "one\nHit\nthree\nfour\n", ".github/ci.yml": "hit\n", "a.txt": "a.hit" });
  expect(await grep("hit", { ignore_case: true, context: 1 })).toBe(
    "3 matching lines in 3 files.\n.github/ci.yml\n1:hit\na.txt\n1:a.hit\nb.txt\n1-one\n2:Hit\n3-three",
  );
  expect(await grep(".hit", { literal: true })).toBe("1 matching line in 1 file.\na.txt\n1:a.hit");
  expect(await grep("--files")).toMatch(/^No match\./);
});

test.each([true, false])("ignored files are searched only when named (in git: %s)", async (git) => {
  const { project, filesWith } = await searcher({ ".gitignore": "dist/\n*.log\n/src/made.js\n" }, { git });
  const names = ["dist/a.js", "src/a.js", "src/a.log", "src/made.js", "src/b.tmp"];
  project.write({ ...Object.fromEntries(names.map((name) => [name, "hit"])), "src/.gitignore": "*.tmp" });
  expect(await filesWith("hit")).toEqual(["src/a.js"]);
  expect(await filesWith("hit", { path: "src" })).toEqual(["src/a.js"]);
  expect(await filesWith("hit", { include: "*.log" })).toEqual([]);
  expect(await filesWith("hit", { path: "dist" })).toEqual(["dist/a.js"]);
  expect(await filesWith("hit", { path: "src/a.log" })).toEqual(["src/a.log"]);
});

test("in a folder of repositories, each one's ignore file holds for its subfolders", async () => {
  const { project, filesWith } = await searcher({
    "one/.gitignore": "*.log",
    "one/src/a.log": "hit",
    "one/src/a": "hit",
  });
  project.git("init", "--quiet", "one");
  project.write({ "node_modules/a.js": "hit" });
  expect(await filesWith("hit")).toEqual(["one/src/a"]);
  expect(await filesWith("hit", { path: "one/src" })).toEqual(["one/src/a"]);
  expect(await filesWith("hit", { path: "node_modules" })).toEqual(["node_modules/a.js"]);
});

test("a line of an ignore file that is no valid glob does not stop the search", async () => {
  const { filesWith } = await searcher({ ".gitignore": "{broken\n[z-a]\n*.log\n", "a.log": "hit", "a.txt": "hit" });
  expect(await filesWith("hit")).toEqual(["a.txt"]);
});

test("globs pick files, and the matching files that they leave out are counted", async () => {
  const { project, grep, filesWith } = await searcher({ "src/a.ts": "hit", "src/x/a.test.ts": "hit", "b.js": "hit" });
  expect(await filesWith("hit", { include: ["*.{ts,js}"], exclude: ["x"] })).toEqual(["b.js", "src/a.ts"]);
  expect(await filesWith("hit", { include: ["./src/", "!*.test.ts"] })).toEqual(["src/a.ts"]);
  expect(await filesWith("hit", { path: "src", include: "x/*.ts" })).toEqual(["src/x/a.test.ts"]);
  expect(await filesWith("hit", { include: ".", exclude: project.path("src/**") })).toEqual(["b.js"]);
  expect(await grep("hit", { include: "*.py" })).toMatch(/^No match; left out: 3 matching files \(by include/);
});

test("whether a private file matches does not show", async () => {
  const { grep } = await searcher({ ".env": "NAME=hit\n" });
  expect(await grep("hit")).toMatch(/^No match; left out: 1 private path\./);
  expect(await grep("hit", { include: "*.ts" })).toBe(await grep("miss"));
});

test("pages lose and repeat no line, be it a match or context", async () => {
  const { project, chat } = await searcher({});
  const file = fc.array(fc.constantFrom("hit", "no", "no"), { maxLength: 14 });
  const holds = async (contents, context, max_results) => {
    project.write(Object.fromEntries(contents.map((lines, index) => [`f${index}`, lines.join("\n")])));
    const expected = contents.flatMap((lines, index) =>
      lines.flatMap((text, at) =>
        lines.slice(Math.max(0, at - context), at + context + 1).includes("hit")
          ? `f${index}:${at + 1}${text === "hit" ? ":" : "-"}${text}`
          : [],
      ),
    );
    expect(flattened(await allPages(chat, "grep", { pattern: "hit", context, max_results }))).toEqual(expected);
  };
  const cases = fc.asyncProperty(fc.tuple(file, file), fc.nat(3), fc.integer({ min: 1, max: 5 }), holds);
  await fc.assert(cases, { seed: 1, numRuns: 25 });
});

test("a search too large for one pass has true totals, and pages that join", async () => {
  const text = repeated(30_000, (n) => (n % 3 ? `hit ${n}` : "no")).join("\n");
  const { chat, grep } = await searcher({ a: text, b: text });
  const first = await grep("hit", { offset: 19_997, max_results: 2, context: 1 });
  const second = (await chat.ok(...continuation(first))).body;
  expect(first).toMatch(/^40000 matching lines in 2 files\.\n.*\[20001 more\./s);
  expect(flattened([first, second])).toEqual([
    ...["a:29996:hit 29996", "a:29997-no", "a:29998:hit 29998"],
    ...["a:29999:hit 29999", "a:30000-no", "b:1:hit 1"],
  ]);
  expect(await grep("hit", { offset: 40_000 })).toMatch(/past the end/);
});

test("a page ends where the budget does, and a match keeps only the context that fits", async () => {
  const { chat, grep } = await searcher({ a: repeated(120, (n) => `${n} ${"漢".repeat(250)}`).join("\n") });
  const pages = await allPages(chat, "grep", { pattern: "^1", max_results: 1000 });
  expect(flattened(pages)).toHaveLength(32);
  expect(pages.length).toBeGreaterThan(3);
  const numbers = rowsOf(await grep("^60 ", { context: 50 })).map((row) => row.split(" ")[0]);
  expect(numbers).toEqual(["a", "58-58", "59-59", "60:60", "61-61", "62-62"]);
});

test.each([
  ["UTF-8", (text) => text],
  ["UTF-8 with a byte-order mark", (text) => `\uFEFF${text}`],
  ["UTF-16", utf16],
])("in %s, a long line gives the text around its match", async (_, encode) => {
  const lines = ["start", `early${"é".repeat(5000)}`, `${"漢".repeat(900_000)}<needle>${"y".repeat(2_500_000)}`, "end"];
  const { grep } = await searcher({ a: encode(lines.join("\r\n")) });
  expect(rowsOf(await grep("needle"))).toEqual(["a", expect.stringMatching(/^3:…漢{99}<needle>y{100,200}…$/)]);
  expect(rowsOf(await grep("early"))).toEqual(["a", expect.stringMatching(/^2:earlyé{294}…$/)]);
  expect(rowsOf(await grep("^(start|end)$"))).toEqual(["a", "1:start", "4:end"]);
});

test("a file that read_file takes for text is searched when named, even with a NUL far in", async () => {
  const { grep } = await searcher({ "a.js": `${"text\n".repeat(2000)}\0\nhit\n` });
  expect(rowsOf(await grep("hit", { path: "a.js" }))).toEqual(["a.js", "2002:hit"]);
});

test("a pattern that makes other engines backtrack is answered", async () => {
  const { grep } = await searcher({ a: `${"a".repeat(100_000)}!\n` });
  expect(await grep("(a+)+$")).toMatch(/^No match/);
});

test.each([
  ["call(", /unclosed group.*literal: true/s],
  ["a(?=b)", /look-around/],
  ["a\nb", /only with multiline/],
  ["a\0", /NUL/],
])("the pattern %j is refused with the cause", async (pattern, cause) => {
  const { chat } = await searcher({ a: "a" });
  expect(await chat.call("grep", { pattern })).toMatchObject({
    error: "invalid_arguments",
    body: expect.stringMatching(cause),
  });
});

test("counting stops some way after the page, and says so", async () => {
  const { grep } = await searcher(Object.fromEntries(repeated(2010, (n) => [`f${n}`, "hit"])));
  expect(await grep("hit", { max_results: 1 })).toMatch(/^At least 2001 matching lines in 2001 files\.\n/);
  expect(await grep("hit", { offset: 2009 })).toBe("2010 matching lines in 2010 files.\nf999\n1:hit");
});

test("several patterns are searched in one call, each by its own rules", async () => {
  const { grep } = await searcher({ "a.txt": "One\ntwo\nTWO\na.b\naxb\n" });
  const rows = async (more) => rowsOf(await grep(undefined, more)).slice(1);
  expect(await rows({ patterns: ["(?i)one", "^two$"] })).toEqual(["1:One", "2:two"]);
  expect(await rows({ pattern: "One", patterns: ["a.b", "|"], literal: true })).toEqual(["1:One", "4:a.b"]);
  expect(await grep(undefined)).toContain("Give pattern or patterns.");
});

test("a multiline match shows each of its lines, in any line ending or encoding, and stays in one file", async () => {
  const text = "x\nopen(\n  a,\n)\ny\n";
  const files = { "crlf.txt": text.replaceAll("\n", "\r\n"), "lf.txt": text, "wide.txt": utf16(text) };
  const { grep, filesWith } = await searcher({ ...files, "y1.txt": "first\nlast open(\n", "y2.txt": ")\n" });
  const multiline = true;
  const expected = Object.keys(files).flatMap((name) => [name, "2:open(", "3:  a,", "4:)"]);
  expect(rowsOf(await grep(String.raw`open\([^)]*\)`, { multiline }))).toEqual(expected);
  expect(await filesWith(String.raw`open\($\s  a`, { multiline })).toEqual(Object.keys(files));
  expect(await filesWith("a,\n)", { multiline, literal: true })).toEqual(Object.keys(files));
  expect(await grep("a,\\n")).toContain("multiline: true");
});

test("a multiline match is found across the blocks of a file that is too large to edit", async () => {
  const filler = (lines) => `${"word ".repeat(199)}word\r\n`.repeat(lines);
  const { grep } = await searcher({
    "a.log": "begin\nend\n",
    // The first block ends with "begin".
    "big.log": `${filler(65)}begin\r\nend${" ".repeat(900)}\r\n${filler(17_000)}begin\r\nend`,
    "c.log": "begin\nend\n",
  });
  expect(
    flattened([await grep(String.raw`begin\s+end`, { multiline: true })]).map((row) =>
      row.slice(0, row.search(/\s|…|$/)),
    ),
  ).toEqual([
    ...["a.log:1:begin", "a.log:2:end", "big.log:66:begin", "big.log:67:end"],
    ...["big.log:17068:begin", "big.log:17069:end", "c.log:1:begin", "c.log:2:end"],
  ]);
});

test("a multiline pattern, or one of several, answers the same for a right and a wrong guess at a secret", async () => {
  const { grep } = await searcher({ "compose.yml": "db:\r\n  password: q7Zk3aQw9xLm\r\n  port: 1\r\n" });
  const tries = (guess) => [
    { pattern: `db:\\n  password: ${guess}` },
    { pattern: `password: (${guess}|.\\n  port)` },
    { patterns: [guess, "(?-R)db:$"] },
    { patterns: [guess, "db:\\s  pass"] },
  ];
  const answers = (guess) => Promise.all(tries(guess).map((each) => grep(undefined, { ...each, multiline: true })));
  const right = await answers("q7Z");
  expect(right).toEqual(await answers("q8Z"));
  expect(right.map((body) => body.startsWith("No match"))).toEqual([true, false, false, false]);
});
