import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { allPages, repeated, rowsOf, SMALL_RESULTS, utf16 } from "./pages.js";

const { armed } = await sharedServer(SMALL_RESULTS);
const open = async (files) => (await armed(files, { git: false })).chat;
const CART = "export class Cart {\n  total(): number {\n    return 1;\n  }\n}\n";

test("a file's outline has each definition with its lines and signature", async () => {
  const chat = await open({ "a.ts": CART, "wide.ts": utf16(CART.replaceAll("\n", "\r\n")) });
  for (const path of ["a.ts", "wide.ts"]) {
    expect((await chat.ok("outline", { path })).body).toBe(
      `2 definitions in ${path}.\n1-5 export class Cart\n 2-4 total(): number`,
    );
  }
});

test("a folder's outline has a line for each source file, and looks into namespaces and titles", async () => {
  const chat = await open({
    "a.ts": CART,
    "b.cs": "namespace Shop {\n  class Till {\n    void Open() {}\n  }\n}\n",
    "c.md": "# Guide\n## Use\n### Detail\n",
    "d.json": "{}",
    "video.ts": "G@\0\x10",
    "e.js": " ".repeat(2 ** 21 + 1),
  });
  expect((await chat.ok("outline")).body.split("\n")).toEqual([
    "5 source files under ./.",
    "a.ts: Cart 1-5",
    "b.cs: Shop 1-5, Till 2-4",
    "c.md: Guide 1-3, Use 2-3",
    "e.js: not parsed (too large, binary or unreadable)",
    "video.ts: not parsed (too large, binary or unreadable)",
  ]);
  expect((await chat.call("outline", { path: "e.js" })).error).toBe("over_limit");
  expect((await chat.call("outline", { path: "d.json" })).error).toBe("unsupported_file");
});

test("the pages of a folder reach every file, and those of a file every definition", async () => {
  const functions = (count) => repeated(count, (n) => `function someLongFunctionName${n}() {}`).join("\n");
  const names = repeated(60, (n) => `src/f${n}.js`).sort();
  const chat = await open({
    ...Object.fromEntries(names.map((name) => [name, functions(20)])),
    "b.js": functions(600),
  });
  const folder = await allPages(chat, "outline", { path: "src" });
  expect(folder.length).toBeGreaterThan(3);
  expect(folder.flatMap(rowsOf).map((row) => row.split(":")[0])).toEqual(names);
  expect((await allPages(chat, "outline", { path: "b.js" })).flatMap(rowsOf)).toEqual(
    repeated(600, (n) => `${n} function someLongFunctionName${n}()`),
  );
});

test("a symbol's definitions come apart from its uses, and files that were not parsed are named", async () => {
  const chat = await open({
    "cart.ts": CART,
    "pay.ts": '// total\nfunction pay(cart) {\n  log("total", subtotal);\n  return cart.total();\n}\ncart.total();\n',
    "View.vue": "{{ cart.total() }}",
  });
  expect((await chat.ok("outline", { symbol: "Cart.total" })).body.split("\n")).toEqual([
    "Cart.total: 1 definition, and 2 uses of the name total in code.",
    "Matched by name only. Language servers are off. Ask the user to set languageServers.enabled.",
    "The name is also in files that were not parsed; grep them: View.vue",
    "Defined:",
    "cart.ts:2-4 total(): number",
    "Used:",
    "pay.ts",
    " in pay 1-5",
    "  4: return cart.total();",
    " at the top level",
    "  6: cart.total();",
  ]);
});

test("each page of uses says which file and function it is in", async () => {
  const calls = repeated(500, (n) => `  work("argument number ${n}");`);
  const chat = await open({ "a.js": `function main() {\n${calls.join("\n")}\n}\n` });
  const pages = (await allPages(chat, "outline", { symbol: "work" })).map((page) => rowsOf(page).slice(1));
  expect(pages.length).toBeGreaterThan(1);
  for (const rows of pages) expect(rows.slice(0, 3)).toEqual(["Used:", "a.js", " in main 1-502"]);
  expect(pages.flatMap((rows) => rows.slice(3))).toEqual(calls.map((call, at) => `  ${at + 2}: ${call.trim()}`));
});
