import { describe, expect, it } from "vitest";
import { definitionsNamed, hasOutline, Syntax } from "../../src/syntax/syntax.js";
import { samples } from "./samples.js";

const syntax = new Syntax();
const names = (definitions) => definitions.map((one) => one.qualifiedName);

async function rows(path, text) {
  return (await syntax.definitions(path, text)).map(
    ({ depth, startLine, nameLine, endLine, kind, qualifiedName, signature }) =>
      `${"  ".repeat(depth)}${startLine},${nameLine},${endLine} ${kind} ${qualifiedName} | ${signature}`,
  );
}

describe("an outline", () => {
  for (const { what, path, text, outline } of samples) {
    it(`lists ${what}`, async () => {
      expect(await rows(path, text)).toEqual(outline);
    });

    it(`of ${path} is the same with a byte order mark and CRLF`, async () => {
      expect(await rows(path, `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`)).toEqual(outline);
    });
  }

  it("is offered for known file names only", async () => {
    expect(["a.mts", "a.JSX", "x/Rakefile", "a.md", "a.json", "a.txt", "ts"].filter(hasOutline)).toEqual([
      "a.mts",
      "a.JSX",
      "x/Rakefile",
      "a.md",
    ]);
    expect(await syntax.definitions("a.txt", "function f() {}")).toEqual([]);
  });

  it("keeps names whole after non-ASCII text", async () => {
    expect(await rows("a.js", '/* 😀 é */ function größe(名 = "😀") {}')).toEqual([
      '1,1,1 function größe | function größe(名 = "😀")',
    ]);
  });

  it("leaves out a comment that a blank line sets apart", async () => {
    expect(await rows("a.js", "// licence\n\nfunction f() {}")).toEqual(["3,3,3 function f | function f()"]);
  });

  it("cuts a long signature between characters", async () => {
    const [{ signature }] = await syntax.definitions("a.js", `const ab = "${"😀".repeat(99)}";`);
    expect(signature).toBe(`const ab = "${"😀".repeat(53)}…`);
  });

  it("keeps the definitions around broken code", async () => {
    const text = "function a() {}\nfunction b() { let = = ; }\nclass C { m() {} }";
    expect(names(await syntax.definitions("a.ts", text))).toEqual(["a", "b", "C", "C.m"]);
  });

  it("survives deep nesting", async () => {
    const conditions = `${"#if A\n".repeat(20_000)}int f();\n${"#endif\n".repeat(20_000)}`;
    expect(names(await syntax.definitions("a.c", conditions))).toEqual(["f"]);
    expect(await syntax.definitions("a.js", "function f() {".repeat(20_000) + "}".repeat(20_000))).toHaveLength(33);
  });

  it("is right when several parsers start at once", async () => {
    const parsers = [new Syntax(), new Syntax()];
    const found = await Promise.all(samples.map(({ path, text }, index) => parsers[index % 2].definitions(path, text)));
    expect(found.map(({ length }) => length)).toEqual(samples.map(({ outline }) => outline.length));
  });
});

describe("a symbol", () => {
  const code = "namespace N { class A { b() {} #c() {} } class BA { b() {} } }";

  it.each([
    ["b", ["N.A.b", "N.BA.b"]],
    ["A.b", ["N.A.b"]],
    ["N::A::b", ["N.A.b"]],
    ["A#b", ["N.A.b"]],
    ["A.prototype.b", ["N.A.b"]],
    ["#c", ["N.A.#c"]],
    ["A.#c", ["N.A.#c"]],
    ["a.b", []],
    ["", []],
  ])("written %j finds %j", async (symbol, expected) => {
    expect(names(definitionsNamed(await syntax.definitions("a.ts", code), symbol))).toEqual(expected);
  });

  it.each([
    ["## node.JS", ["Guide.Node.js"]],
    ["guide.c#", ["Guide.C#"]],
    ["js", []],
  ])("written %j finds the headings %j", async (symbol, expected) => {
    const headings = await syntax.definitions("a.md", "# Guide\n## Node.js\n## C#");
    expect(names(definitionsNamed(headings, symbol))).toEqual(expected);
  });
});
