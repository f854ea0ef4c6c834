import { expect, it } from "vitest";
import { Syntax } from "../../src/syntax/syntax.js";
import { samples } from "./samples.js";

const syntax = new Syntax();

it.each(samples)("finds no error in a valid $path", async ({ path, text }) => {
  expect(await syntax.firstErrorLine(path, text)).toBeUndefined();
});

it.each([
  ["a.ts", "let a = 1;\r\nlet b = (;\r\nlet c = (;", 2],
  ["a.tsx", "let a = 1;\nlet b = <p a=></p>;", 2],
  ["a.js", "let a = 1;\nfunction f() {\n  g(1;\n}", 3],
  ["a.py", "a = 1\ndef f(:\n  pass", 2],
  ["a.go", "package a\nfunc f() { x := }", 2],
  ["a.rs", "fn a() {}\nfn b() { let = ; }", 2],
  ["a.java", "class A {\n  int a\n}", 2],
  ["a.cs", "class A {\n  int a = ;\n}", 2],
  ["a.c", "int a;\nint b = ;", 2],
  ["a.rb", "a = 1\nb = )", 2],
  ["a.php", "<?php\n$a = ;", 2],
  ["a.sh", "a=1\necho )", 2],
  ["a.json", '{\n"a": 1\n"b": 2}', 3],
  ["x/package.json", "{\n// no\n}", 2],
  ["package.json", '{"a": 1,\n}', 2],
])("names the first broken line of %s", async (path, text, line) => {
  expect(await syntax.firstErrorLine(path, text)).toBe(line);
});

it("allows comments and trailing commas in other JSON files", async () => {
  expect(await syntax.firstErrorLine("tsconfig.json", '\uFEFF{ // ok\n"a": [1,], }')).toBeUndefined();
});

it("passes no judgement on an unknown language or on JSON too deep to read", async () => {
  expect(await syntax.firstErrorLine("a.txt", "(((")).toBeUndefined();
  expect(await syntax.firstErrorLine("a.json", "[".repeat(100_000) + "]".repeat(100_000))).toBeUndefined();
});
