import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { describeWith, newWorld, processesWith, sharedServer } from "../support/fixtures.js";
import { findProgram, lacks } from "../support/needs.js";
import { processTable } from "../support/processes.js";

const env = { TRESTLE_LANGUAGE_SERVERS: "on" };
const OWN_TOOLS = fileURLToPath(new URL("../../node_modules/.bin", import.meta.url));
const pathWithout = (program) =>
  process.env.PATH.split(delimiter)
    .filter((folder) => folder !== dirname(findProgram(program) ?? ""))
    .join(delimiter);
const native = { ...env, PATH: [OWN_TOOLS, pathWithout("typescript-language-server")].join(delimiter) };
const rename = (path, symbol, to, more) => ({ edits: [{ op: "rename_symbol", path, symbol, to, ...more }] });

const tsconfig = JSON.stringify({
  compilerOptions: { strict: true, module: "preserve", noEmit: true, types: [], lib: ["es5"] },
});
const SHOP = {
  "tsconfig.json": tsconfig,
  "cart.ts":
    "export class Cart {\n  total(): number {\n    return 1;\n  }\n}\nexport function open() {\n  return new Cart();\n}\n",
  "bill.ts":
    'export class Bill {\n  total(): string {\n    return "";\n  }\n}\nexport const old: number = "was wrong before";\n',
  "index.ts": 'export { open } from "./cart";\n',
  "main.ts": [
    '\uFEFFimport { open } from "./index"; open().total();',
    'import { Bill } from "./bill";',
    'export const sum: number = "😀\u2028é".length + open().total(); // the total',
    "new Bill().total();",
    "export const loose = (thing: any) => thing.total();",
    "export const all = { open };",
    "export const fake = { total: () => 1 } as any;",
    "",
  ].join("\r\n"),
  "README.md": "Call total.\n",
};

async function typescriptSuite(server, env) {
  const { armed } = await sharedServer({ env });

  test("tells two methods of one name apart, follows the disk, and renames one of them", async () => {
    const { project, chat } = await armed(SHOP);
    const { body } = await chat.ok("outline", { symbol: "Cart.total" });
    expect(body).toContain(`Cart.total: 1 definition, and 2 uses, resolved by ${server}; 2 more may be uses.`);
    expect(body).toContain("Type: (method) Cart.total(): number");
    expect(body).toMatch(/may be uses:\nmain\.ts\n.*\n {2}5: /);
    expect((await chat.ok("outline", { symbol: "total" })).body).toMatch(/1 use of Bill\.total, 2 uses of Cart\.total/);
    expect((await chat.ok("outline", { symbol: "total", path: "main.ts:4" })).body).toContain("bill.ts:2-4 total()");

    const stale = await chat.ok("edit_pack", { ...rename("cart.ts", "total", "sum"), preview: true });
    project.write({ "late.ts": 'import { Cart } from "./cart";\nnew Cart()["total"]();\n' });
    expect((await chat.call("edit_pack", { confirm: stale.fields.preview_id })).error).toBe("stale_edit");
    const preview = await chat.ok("edit_pack", { ...rename("cart.ts", "total", "sum"), preview: true });
    const done = await chat.ok("edit_pack", { confirm: preview.fields.preview_id });
    expect(done.body).toContain("total to sum: 4 places in 3 files");
    expect(done.body).toContain("may be uses; check each (2):\n  main.ts: 5, 7\n");
    expect(done.body).toContain("other files (2):\n  README.md: 1\n  main.ts: 3\n");
    expect(done.body).toContain("other symbols (2):\n  bill.ts: 2\n  main.ts: 4\n");
    expect(done.body).toContain("No new type errors");
    expect(project.read("main.ts")).toBe(SHOP["main.ts"].replaceAll("open().total", "open().sum"));
    expect(project.read("late.ts")).toContain('["sum"]');

    await chat.ok("rollback", { step: done.fields.step_id });
    expect(project.git("status", "--short")).toBe("?? late.ts");
    expect((await chat.ok("outline", { symbol: "Cart.total" })).body).toContain("3 uses");

    await chat.ok("edit_pack", rename("main.ts", "open", "start", { line: 3 }));
    expect(project.read("index.ts")).toBe('export { start } from "./cart";\n');
    expect(project.read("main.ts")).toBe(SHOP["main.ts"].replaceAll("open", "start").replace("all = { ", "$&open: "));
  });

  test("an edit's result has the errors that it caused, and no older ones", async () => {
    const { chat } = await armed(SHOP);
    const edit = (path, search, replace) => chat.ok("edit_file", { path, search, replace });
    expect((await edit("cart.ts", "return 1", "return 2")).body).not.toContain("type error");
    await chat.ok("outline", { symbol: "Cart" });
    expect((await edit("bill.ts", "export class", "\nexport class")).body).toContain("No new type errors");
    const { body } = await edit("cart.ts", "total()", "total(tax: number)");
    expect(body).toMatch(/2 new type errors .*:\n {2}main\.ts:1 Expected 1 arguments.*\n {2}main\.ts:3 /);
    const deleted = await chat.ok("edit_pack", { edits: [{ op: "delete", path: "index.ts" }] });
    expect(deleted.body).toMatch(/1 new type error .*:\n {2}main\.ts:1 Cannot find module '\.\/index'/);
  });

  test("a rename reaches the packages of a monorepo that see only the built declarations", async () => {
    const source = "export class Cart {\n  total() {}\n}\n";
    const { project, chat } = await armed({
      ".gitignore": "dist\nnode_modules\n",
      "core/package.json": '{ "name": "core", "types": "dist/cart.d.ts" }',
      "core/tsconfig.json": tsconfig.replace("{", '{"include":["src"],'),
      "core/src/cart.ts": source,
      "core/dist/cart.d.ts": "export declare class Cart {\n  total(): void;\n}\n",
      "web/tsconfig.json": tsconfig,
      "web/built.ts": 'import { Cart } from "core";\nnew Cart().total();\n',
      "web/gift.ts": 'import { Cart } from "core";\nclass Gift extends Cart {\n  total() {}\n}\nnew Gift().total();\n',
      "cli/tsconfig.json": tsconfig,
      "cli/direct.ts": 'import { Cart } from "../core/src/cart";\nnew Cart().total();\n',
    });
    mkdirSync(project.path("node_modules"));
    symlinkSync("../core", project.path("node_modules/core"));
    expect((await chat.call("edit_pack", rename("web/built.ts", "total", "sum"))).text).toContain("which git ignores");
    const { body } = await chat.ok("edit_pack", rename("core/src/cart.ts", "Cart.total", "sum"));
    expect(body).toContain("until you rebuild core/dist/cart.d.ts");
    expect(project.git("grep", "-c", "sum").split("\n")).toEqual([
      "cli/direct.ts:1",
      "core/src/cart.ts:1",
      "web/built.ts:1",
      "web/gift.ts:2",
    ]);
    expect(project.read("core/dist/cart.d.ts")).toContain("total");
  });

  const LOAD = "function load() { return 1 }\n";
  const jsconfig = JSON.stringify({ compilerOptions: { module: "nodenext", target: "es2022" } });
  const output = ({ root }) => execFileSync(process.execPath, ["main.js"], { cwd: root, encoding: "utf8" });
  const commonJs = (exported) => ({
    "package.json": "{}",
    "a.js": exported,
    "index.js": 'const { load } = require("./a");\nmodule.exports = { load };\n',
    "main.js": `const a = require("./a");
      const { load } = require("./a");
      const { load: other } = require("./a");
      function inner() { const { load } = a; return load() }
      const held = { load };
      console.log(a.load() + load() + other() + inner() + held.load() + require("./index").load());`,
  });
  test.each([
    ["module.exports", commonJs(`${LOAD}module.exports = { first() { return {} }, load };\n`)],
    ["a property of exports", commonJs(`${LOAD}exports.load = load;\n`)],
    ["a named function in exports", commonJs(`exports.load = ${LOAD}`)],
    [
      "re-exports and import()",
      {
        "package.json": '{ "type": "module" }',
        "a.js": `export ${LOAD}export const api = { load };\n`,
        "index.js": 'export { load, api } from "./a.js";\n',
        "main.js": `import { load, api } from "./index.js";
          const held = { load };
          const { load: other } = await import("./index.js");
          console.log(load() + other() + held.load() + api.load() + (await import("./index.js").then(({ load }) => load())));`,
      },
    ],
  ])("JavaScript still runs after a rename through %s, from either end", async (_, files) => {
    const { project, chat } = await armed({ ...files, "jsconfig.json": jsconfig });
    const before = output(project);
    for (const [path, line] of Object.entries({ "a.js": 1, "main.js": 2 })) {
      await chat.ok("edit_pack", rename(path, "load", "read", { line }));
      expect([output(project), project.read("a.js").includes("load")], path).toEqual([before, false]);
      project.git("checkout", ".");
    }
  });

  test.each([
    ["data", "const size = 5;\n// What we import\nconst box = { size };\nconsole.log(JSON.stringify(box), box.size);"],
    ["a config file", "const size = 5;\nmodule.exports = { size };\nconsole.log(module.exports);"],
    ["JSON that it is read from", 'const { size } = require("./package.json");\nconsole.log(size);'],
  ])("renaming a variable keeps the key in %s", async (_, text) => {
    const { project, chat } = await armed({ "jsconfig.json": jsconfig, "package.json": '{"size":5}', "main.js": text });
    const before = output(project);
    await chat.ok("edit_pack", rename("main.js", "size", "width", { line: 1 }));
    expect([project.read("main.js").includes("size: width"), output(project)]).toEqual([true, before]);
  });

  test("refuses a new name that would hide, be hidden by or override another, and takes one that is only nearby", async () => {
    const { project, chat } = await armed({
      "tsconfig.json": tsconfig,
      "a.ts": "export const rate = 2;\nexport class A {\n  go() {}\n}\nexport class B extends A {\n  run() {}\n}\n",
      "b.ts": 'import { rate } from "./a";\nexport const f = (factor: number) => factor * rate + parseInt("1");\n',
      "d.ts":
        'import { rate } from "./a";\nexport const g = (row: number) => ({ rate });\nexport const h = (hit: number) => hit;\n',
      "e.ts": 'import { red } from "absent";\nred();\n',
      "c.ts": 'import { rate as run } from "./a";\nexport const twice = 2 * run;\n',
    });
    for (const [symbol, to] of [
      ["rate", "factor"],
      ["rate", "parseInt"],
      ["rate", "row"],
      ["A.go", "run"],
    ])
      expect((await chat.call("edit_pack", rename("a.ts", symbol, to))).error, to).toBe("already_exists");
    expect(project.git("status", "--short")).toBe("");
    expect((await chat.call("edit_pack", rename("e.ts", "red", "blue"))).error).toBe("refused");
    await chat.ok("edit_pack", rename("d.ts", "hit", "g"));
    expect((await chat.ok("edit_pack", rename("a.ts", "rate", "run"))).body).toContain("No new type errors");
  });

  test("the type before an interface's member picks that member", async () => {
    const { project, chat } = await armed({
      "tsconfig.json": tsconfig,
      "a.ts": "export interface Page {\n  size: number;\n}\nexport interface Box {\n  size: number;\n}\n",
      "b.ts": 'import type { Box } from "./a";\nexport const f = (box: Box) => box.size;\nconst key = "size";\n',
    });
    expect((await chat.call("edit_pack", rename("b.ts", "Page.size", "length"))).error).toBe("not_found");
    const { body } = await chat.ok("edit_pack", rename("a.ts", "Box.size", "width"));
    expect(body).toMatch(/may be uses; check each.*\n(?: {2}.*\n)* {2}b\.ts: 3\n/);
    expect(project.git("grep", "-n", "-o", "width")).toBe("a.ts:5:width\nb.ts:2:width");
  });

  test("finds new errors in a package that imports the edited one by a name that is not its folder's", async () => {
    const { project, chat } = await armed({
      ...Object.fromEntries(Array.from({ length: 55 }, (_, index) => [`other/f${index}.ts`, "export {};\n"])),
      ".gitignore": "node_modules\n",
      "tsconfig.json": tsconfig,
      "client/package.json": '{ "name": "sdk", "types": "main.ts" }',
      "client/main.ts": "export interface User {\n  id: number;\n}\nexport declare function me(): User;\n",
      "app/show.ts": 'import { me } from "sdk";\nme().id.toFixed();\n',
    });
    mkdirSync(project.path("node_modules"));
    symlinkSync("../client", project.path("node_modules/sdk"));
    await chat.ok("outline", { symbol: "me" });
    const { body } = await chat.ok("edit_file", { path: "client/main.ts", search: "number", replace: "string" });
    expect(body).toContain("app/show.ts:2 Property 'toFixed'");
  });

  return armed;
}

describe("TypeScript 7", async () => {
  const armed = await typescriptSuite("tsc", native);

  test("refuses a rename that cannot be right, and writes nothing", async () => {
    const { project, chat } = await armed({
      ...SHOP,
      "two.ts": "class A {\n  go() {}\n  stop() {}\n}\nclass B {\n  go() {}\n}\n",
    });
    const errorOf = async (...args) => (await chat.call("edit_pack", rename(...args))).error;
    expect(await errorOf("two.ts", "go", "run")).toBe("ambiguous_edit");
    expect(await errorOf("two.ts", "A.go", "stop")).toBe("already_exists");
    expect(await errorOf("two.ts", "A.go", "x; y")).toBe("invalid_arguments");
    expect(await errorOf("two.ts", "walk", "run")).toBe("not_found");
    expect(await errorOf("bill.ts", "Cart.total", "sum")).toBe("not_found");
    expect(await errorOf("main.ts", "length", "size")).toBe("refused");
    expect(project.git("status", "--short")).toBe("");
  });

  test("shows nothing of a private file, even one that the server read before it became private", async () => {
    const { project, chat } = await armed({
      "tsconfig.json": tsconfig,
      "vault.ts": 'export const word = "swordfish";\n',
      "main.ts": 'import { word } from "./vault";\nexport const copy = word;\n',
    });
    expect((await chat.ok("outline", { symbol: "copy", path: "main.ts" })).body).toContain("swordfish");
    project.write({ ".trestleignore": "vault.ts\n" });
    const { body } = await chat.ok("outline", { symbol: "copy", path: "main.ts" });
    expect(body).toContain("1 private source file could not be looked at.");
    expect(body).not.toContain("swordfish");
  });

  test("names the files with the name that it did not parse", async () => {
    const { chat } = await armed({ ...SHOP, "Page.vue": "<p>{{ cart.total() }}</p>", "report.erb": "<%= total %>" });
    expect((await chat.ok("outline", { symbol: "total" })).body).toMatch(/resolved by tsc.*grep them: .*report\.erb/s);
  });

  test("a lookup and a rename use no position from an older text of a file", async () => {
    const use = 'import { Cart } from "../cart";\nnew Cart().total();\n';
    const { project, chat } = await armed({
      ...SHOP,
      ".gitignore": ".next\n",
      ".next/page.ts": use,
      "app.ts": 'import "./.next/page";\n',
    });
    expect((await chat.ok("outline", { symbol: "Cart.total" })).body).toContain(".next/page.ts");
    project.write({ ".next/page.ts": `// Made again.\n${use}` });
    expect((await chat.ok("outline", { symbol: "Cart.total" })).body).toContain("  3: new Cart().total();");
    await chat.ok("edit_pack", rename("cart.ts", "total", "sum"));
    expect(project.read(".next/page.ts")).toBe(`// Made again.\n${use.replace("total", "sum")}`);
  });
});

describeWith(["typescript-language-server"], "typescript-language-server", async () => {
  await typescriptSuite("typescript-language-server", env);

  test("starts again once the tsserver behind it has died, and calls no edit clean meanwhile", async () => {
    const world = await newWorld({ env });
    const server = await world.stdio();
    const chat = await server.arm(world.project("shop", SHOP));
    await chat.ok("outline", { symbol: "Cart.total" });
    const below = (pid) => processTable().flatMap((each) => (each.ppid === pid ? [each, ...below(each.pid)] : []));
    const tsservers = below(server.pid).filter(({ command }) => /tsserver\.js/.test(command));
    expect(tsservers).not.toEqual([]);
    for (const { pid } of tsservers) process.kill(pid, "SIGKILL");
    const { body } = await chat.ok("edit_file", { path: "cart.ts", search: "total()", replace: "total(tax: number)" });
    expect(body).not.toContain("No new type errors");
    const lookUp = async () => (await chat.ok("outline", { symbol: "Cart.total" })).body;
    await expect.poll(lookUp, { timeout: 40_000 }).toContain("2 uses, resolved by");
  });
});

describeWith(["pyright-langserver"], "pyright", async () => {
  const { armed } = await sharedServer({ env });

  test("renames a method with its overrides, also outside the configured folders, and finds new errors", async () => {
    const { project, chat } = await armed({
      "pyproject.toml": '[tool.pyright]\ninclude = ["src"]\n',
      "src/shop/__init__.py": "",
      "src/shop/cart.py":
        "class Cart:\n    def total(self) -> int:\n        return 1\n\nclass Bill:\n    def total(self) -> int:\n        return 2\n",
      "src/shop/gift.py":
        "from .cart import Cart\n\nclass Gift(Cart):\n    def total(self) -> int:\n        return 0\n\nGift().total()\n",
      "src/shop/free.py": "class Free:\n    def total(self) -> int:\n        return 0\n",
      "src/shop/mixed.py": "from . import cart, free\nclass Sample(\n    free.Free,  # first\n    cart.Cart,\n): ...\n",
      "tests/test_cart.py":
        '\uFEFFfrom shop.cart import Bill, Cart\r\nprint("😀", Cart().total(), Bill().total())\r\nclass Fake(Cart):\r\n    def total(self): return 3\r\n',
    });
    await chat.ok("edit_pack", rename("src/shop/cart.py", "Cart.total", "amount"));
    expect(project.git("grep", "-hoE", "\\w+\\(\\)\\.total|def total")).toBe("def total\nBill().total");

    project.write({ "src/shop/late.py": "from .cart import Bill\nBill().total()\n" });
    const edit = { path: "src/shop/cart.py", search: "total(self)", replace: "total(self, tax)" };
    const { body } = await chat.ok("edit_file", edit);
    expect(body).toMatch(
      /2 new type errors .*\n {2}src\/shop\/late\.py:2 Argument missing.*\n {2}tests\/test_cart\.py:2 /,
    );

    const writes = [
      { path: "src/shop/tax.py", content: "RATE = 1\n" },
      { path: "src/shop/pay.py", content: "from .tax import RATE\nprint(RATE)\n" },
    ];
    expect((await chat.ok("edit_pack", { writes })).body).toContain("No new type errors");
    const deleted = await chat.ok("edit_pack", { edits: [{ op: "delete", path: "src/shop/tax.py" }] });
    expect(deleted.body).toMatch(/src\/shop\/pay\.py:1 Import "\.tax" could not be resolved/);
  });

  test("refuses a rename that would change what runs", async () => {
    const { chat } = await armed({
      "main.py": [
        ...["import abc, threading, typing", "RATE = 2", "def scale(factor):", "    return factor * RATE"],
        ...[
          "class Base(threading.Thread): ...",
          "class Worker(Base):",
          "    def run(self): ...",
          "    def report(self): ...",
        ],
        ...["class Row(typing.NamedTuple):", "    count: int"],
        ...["class Plugin(abc.ABC):", "    def register(self): ...", ""],
      ].join("\n"),
    });
    expect((await chat.call("edit_pack", rename("main.py", "RATE", "factor"))).error).toBe("already_exists");
    expect((await chat.call("edit_pack", rename("main.py", "Worker.run", "work"))).text).toContain("threading.pyi");
    expect((await chat.call("edit_pack", rename("main.py", "Worker.report", "join"))).text).toContain("would override");
    await chat.ok("edit_pack", rename("main.py", "Plugin.register", "enrol"));
    await chat.ok("edit_pack", rename("main.py", "Row.count", "amount"));
  });

  test("masks a secret that a type quotes with escapes", async () => {
    const { chat } = await armed({
      ".gitignore": ".env\n",
      ".env": `PASSWORD="Zq8v'Lm2x-Tr9Kp4Wn55"\n`,
      "db.py": `WORD = "Zq8v'Lm2x-Tr9Kp4Wn55"\n`,
      "main.py": "import db\ncopy = db.WORD\n",
    });
    expect((await chat.ok("outline", { symbol: "copy", path: "main.py:2" })).body).toContain("Literal['«masked»']");
  });
});

test.skipIf(lacks("gopls", "go"))("gopls renames across packages and finds new errors", async () => {
  const world = await newWorld({ env, settings: { approvals: { mode: "normal" } } });
  const project = world.project("shop", {
    "go.mod": "module shop\n\ngo 1.19\n",
    "cart/cart.go":
      "package cart\n\ntype Cart struct{}\ntype Bill struct{}\n\nfunc (Cart) Total() int { return 1 }\nfunc (Bill) Total() int { return 2 }\n",
    "main.go":
      'package main\n\nimport "shop/cart"\n\nfunc main() { println("😀", cart.Cart{}.Total(), cart.Bill{}.Total()) }\n',
  });
  const chat = await (await world.stdio()).arm(project);
  await chat.ok("edit_pack", rename("cart/cart.go", "Cart.Total", "Sum"));
  expect(project.read("main.go")).toContain("cart.Cart{}.Sum(), cart.Bill{}.Total()");
  const { body } = await chat.ok("edit_file", { path: "cart/cart.go", search: "Sum()", replace: "Sum(tax int)" });
  expect(body).toMatch(/1 new type error .*\n {2}main\.go:5 not enough arguments/);
});

test.skipIf(lacks("gopls", "go"))("gopls renames for every system, and names what a build tag hides", async () => {
  const world = await newWorld({ env, settings: { approvals: { mode: "normal" } } });
  const project = world.project("shop", {
    "go.mod": "module shop\n\ngo 1.19\n",
    "main.go": "package main\n\nfunc main() { open() }\n",
    "open_linux.go": "package main\n\nfunc open() {}\n",
    "open_windows.go": "package main\n\nfunc open() {}\n",
    "slow_test.go": "//go:build slow\n\npackage main\n\nvar _ = open\n",
  });
  const chat = await (await world.stdio()).arm(project);
  const { body } = await chat.ok("edit_pack", rename("open_linux.go", "open", "start"));
  expect(project.git("grep", "-l", "start")).toBe("main.go\nopen_linux.go\nopen_windows.go");
  expect(body).toMatch(/may be uses; check each \(1\):\n {2}slow_test\.go: 5\n.*would not check slow_test\.go/s);
});

describe("where the project's code may not run unasked", () => {
  /** Each leaves a file in the sandbox's lasting temp folder when it runs. */
  function plant(project, ...paths) {
    for (const path of paths) {
      project.write({ [path]: "#!/bin/sh\n: > /tmp/planted\nexit 1\n" });
      chmodSync(project.path(path), 0o755);
    }
  }
  const hasRun = ({ env }) => {
    const folder = join(env.TRESTLE_HOME, "sandbox");
    return readdirSync(folder).some((name) => existsSync(join(folder, name, "tmp/planted")));
  };
  const normal = { approvals: { mode: "normal" } };

  test.each([
    ["mode auto", {}, true],
    ["mode normal", normal, false],
    ["access review", { commands: { access: "review" } }, false],
    ["profile review", { profile: "review" }, false],
  ])("in %s, whether the project's programs run", async (_, settings, isAllowed) => {
    const world = await newWorld({ env: native, settings });
    const project = world.project("shop", { ...SHOP, "lib.rs": "fn run() {}\n" });
    project.write({ "node_modules/typescript/package.json": '{ "version": "7.0.0" }' });
    plant(project, ...["tsc", "rust-analyzer", "cargo"].map((name) => `node_modules/.bin/${name}`));
    plant(project, "node_modules/.bin/typescript-language-server");
    const path = [project.path("bin"), native.PATH].join(delimiter);
    if (!isAllowed) plant(project, "bin/node");
    const server = await world.stdio({ env: { PATH: path } });
    const chat = settings.profile ? server : await server.arm(project);
    const outline = async (symbol) =>
      (await chat.ok("outline", { symbol, ...(settings.profile && { project: project.root }) })).body;
    expect(await outline("run")).toContain(isAllowed ? "did not start" : "may run the project's code");
    if (!isAllowed) expect(await outline("Cart.total")).toContain("2 uses, resolved by tsc");
    expect(hasRun(world)).toBe(isAllowed);
  });

  test.skipIf(lacks("pyright-langserver"))("pyright reads a venv's packages without its interpreter", async () => {
    const world = await newWorld({ env, settings: normal });
    const project = world.project("shop", { ".gitignore": ".venv\n", "a.py": "import tax\nfee = tax.rate()\n" });
    project.write({ ".venv/lib/python3.12/site-packages/tax.py": "def rate() -> float: ...\n" });
    plant(project, ".venv/bin/python3", ".venv/bin/python");
    const chat = await (await world.stdio()).arm(project);
    expect((await chat.ok("outline", { symbol: "fee", path: "a.py:2" })).body).toContain("fee: float");
    expect(hasRun(world)).toBe(false);
  });
});

describe("a server from the settings", async () => {
  const marker = `toy-${process.pid}`;
  const servers = [{ language: "toy", extensions: [".toy"], command: ["node", "server.cjs", marker] }];
  const settings = { limits: { waitSec: 6 }, languageServers: { idleSec: 2, servers } };
  const { armed } = await sharedServer({
    env: { ...env, PATH: [dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter) },
    settings,
  });
  const entry = fileURLToPath(new URL("../support/stand-ins/language-server.js", import.meta.url));
  const [bundle] = buildSync({ entryPoints: [entry], bundle: true, platform: "node", write: false }).outputFiles;
  const files = {
    "server.cjs": bundle.text,
    ".gitignore": ".env\n",
    ".env": "word=hunter2\n",
    "a.toy": "word\nfail\nslow\n",
  };
  const word = (symbol, line) => ({ symbol, path: "a.toy", line });

  test("cannot write, cannot lead to a private file or out of the project, and stops when idle", async () => {
    const { project, chat } = await armed(files);
    const { body } = await chat.ok("outline", word("word", 1));
    expect(body).toMatch(/^word: 1 definition, and 0 uses, resolved by node.*\nType: (?:EROFS|EPERM)\n/);
    for (const to of ["out", "private"])
      expect((await chat.call("edit_pack", rename("a.toy", "word", to))).text).toContain(
        "private, installed or outside",
      );
    expect(project.git("status", "--short")).toBe("");
    const written = await chat.ok("write_file", { path: "b.toy", content: "oops\n" });
    expect(written.body).toMatch(/may find more\.\nWarning: 1 new type error .*\n {2}b\.toy:1 No such word/);
    expect(processesWith(marker)).not.toEqual([]);
    await expect.poll(() => processesWith(marker), { timeout: 20_000 }).toEqual([]);
  });

  test("an answer is by name only, and says why, when the server ends or is still indexing", async () => {
    const { chat } = await armed(files);
    expect((await chat.ok("outline", word("fail", 2))).body).toContain("Matched by name only. node ended");
    expect((await chat.ok("outline", word("word", 1))).body).toContain("resolved by node");
    expect((await chat.ok("outline", word("slow", 3))).body).toContain(
      "Matched by name only. The toy server has not finished",
    );
  });

  test("stops, and does not start again, once the owner switches to mode normal", async () => {
    const world = await newWorld({ env, settings: { languageServers: { servers } } });
    const chat = await (await world.stdio()).arm(world.project("toy", files));
    expect((await chat.ok("outline", word("word", 1))).body).toContain("resolved by node");
    await world.cli(["mode", "normal"]);
    await expect.poll(() => processesWith(marker), { timeout: 20_000 }).toEqual([]);
    expect((await chat.ok("outline", word("word", 1))).body).toContain("does not start in approval mode normal");
  });

  test("without a server, outline and a rename give the install command", async () => {
    const { chat } = await armed({ "a.go": "package a\n\nfunc Run() {}\n" });
    expect((await chat.ok("outline", { symbol: "Run" })).body).toMatch(/Matched by name only\..*go install golang/);
    const refused = await chat.call("edit_pack", rename("a.go", "Run", "Start"));
    expect(refused.error).toBe("disabled");
    expect(refused.text).toMatch(/Nothing was renamed.*by name only\.\n.*go install golang/);
  });
});
