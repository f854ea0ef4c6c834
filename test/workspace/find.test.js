import { chmodSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { utf16 } from "./pages.js";

const { world, armed } = await sharedServer();

const pathsIn = (body) => [...body.matchAll(/^\d+\. (.*)$/gm)].map(([, path]) => path);

async function finder(files, options = { git: false }) {
  const { project, chat } = await armed(files, options);
  const find = async (query, more) => (await chat.ok("find_code", { query, ...more })).body;
  return { project, chat, find, ranked: async (...call) => pathsIn(await find(...call)) };
}

const SHOP = {
  "src/cart.py":
    "class Cart:\n    def add(self, item):\n        self.items.append(item)\n\n    def apply_discount(self, coupon):\n        if coupon.expired:\n            raise ValueError('this coupon has run out')\n",
  "src/shipping.py": "def shipping_cost(weight):\n    return weight * 2\n",
  "tests/test_cart.py": "def test_discount():\n    Cart().apply_discount(coupon)  # discount, coupon, expired\n",
  "docs/coupons.md": "# Coupons\n\nAn expired coupon gives no discount.\n",
};

test("files come ranked, each with its best symbols and lines, and source goes before tests and documents", async () => {
  const { find, ranked, chat } = await finder(SHOP);
  expect(await find("Discounts are applied with expired coupons", { limit: 1 })).toBe(
    "The best of 4 files.\n1. src/cart.py\n Cart.apply_discount 5-7\n  5: def apply_discount(self, coupon):\n  6: if coupon.expired:",
  );
  expect((await ranked("Discounts are applied with expired coupons")).slice(1).sort()).toEqual([
    "docs/coupons.md",
    "tests/test_cart.py",
  ]);
  expect((await ranked("Where is the discount tested?"))[0]).toBe("tests/test_cart.py");
  expect((await ranked("Where are coupons documented?"))[0]).toBe("docs/coupons.md");
  expect(await ranked("coupon", { path: "docs" })).toEqual(["docs/coupons.md"]);
  expect(await ranked("coupon", { path: "src/cart.py" })).toEqual(["src/cart.py"]);
  for (const query of ["zebra", "?!"]) expect(await find(query)).toMatch(/^No match in any of 4 files\./);
  expect((await chat.call("find_code", { query: "coupon", path: "srk" })).error).toBe("not_found");
});

test.each([
  [
    "a.ts",
    "export class Pool {\n  async drainQueue(limit: number): Promise<void> {\n    go();\n  }\n}\n",
    "Pool.drainQueue 2-4",
  ],
  ["a.tsx", "export const DrainQueue = () => {\n  return <p />;\n};\n", "DrainQueue 1-3"],
  ["a.js", "function drainQueue() {\n  go();\n}\n", "drainQueue 1-3"],
  ["a.py", "async def drain_queue():\n    go()\n", "drain_queue 1-2"],
  ["a.go", "package a\n\nfunc (p *Pool) DrainQueue() error {\n\treturn nil\n}\n", "Pool.DrainQueue 3-5"],
  ["a.rs", "impl Pool {\n    pub(crate) fn drain_queue(&self) {\n        go();\n    }\n}\n", "Pool.drain_queue 2-4"],
  ["A.java", "class Pool {\n  public List<Job> drainQueue() throws Full {\n    go();\n  }\n}\n", "Pool.drainQueue 2-4"],
  ["A.cs", "class Pool\r\n{\r\n    public void DrainQueue()\r\n    {\r\n    }\r\n}\r\n", "Pool.DrainQueue 3-5"],
  ["a.c", "static int *drain_queue(struct pool *p)\n{\n\treturn 0;\n}\n", "drain_queue 1-4"],
  ["a.cpp", "void Pool::drainQueue() const {\n  go();\n}\n", "Pool.drainQueue 1-3"],
  ["a.rb", "class Pool\n  def self.drain_queue\n    go\n  end\nend\n", "Pool.drain_queue 2-4"],
  ["a.php", "<?php\nclass Pool {\n  public function drainQueue() {\n  }\n}\n", "Pool.drainQueue 3-4"],
  ["a.sh", "drain_queue() {\n  go\n}\n", "drain_queue 1-3"],
])("in %s, a definition beats its uses", async (name, text, symbol) => {
  const call = `${/\w+(?= )/.exec(symbol)[0]}();\n`;
  const body = await (await finder({ [`z/${name}`]: text, [name]: call.repeat(3) })).find("the queue is not drained");
  expect(body.split("\n").slice(1, 3)).toEqual([`1. z/${name}`, ` ${symbol}`]);
});

test("a frame of a trace from another machine finds its file and line, and a library's frame finds none", async () => {
  const text = "def one():\n    return 1\n\ndef two():\n    return 2\n";
  const { find } = await finder({ "app/a/util.py": text, "app/b/util.py": text, "app/b/Ünï.py": text });
  for (const trace of [
    '  File "/srv/x/app/b/util.py", line 5, in <lambda>\n  File "/usr/lib/json/util.py", line 1',
    "    at Object.<anonymous> (C:\\Users\\me\\app\\b\\util.py:5:11)\r\n",
    "\x1b[31mpanicked at \x1b[1m./app/b/util.py\x1b[0m:5:9",
    "See https://example.com/o/r/blob/main/app/b/util.py#L5",
  ]) {
    expect(await find(trace)).toContain("\n1. app/b/util.py\n two 4-5\n  5: return 2");
  }
  expect(await find("in app/b/Ünï.py on line 2")).toContain("\n1. app/b/Ünï.py\n one 1-2\n  2: return 1");
});

test.each(["app/users/[id]/page.tsx", "app/(shop)/page.tsx", "app/[[...all]]/page.tsx", "routes/$id.tsx"])(
  "a frame finds the route %s",
  async (path) => {
    const text = "export default function Page() {\n  return a.b;\n}\n";
    const { find } = await finder({ "app/page.tsx": text, "routes/id.tsx": text, [path]: text });
    expect(await find(`TypeError\n    at Page (/srv/${path}:2:10)`)).toContain(
      `\n1. ${path}\n Page 1-3\n  1: export default function Page() {\n  2: return`,
    );
  },
);

test("a message is found as a phrase, and words in any script, spelling or declared encoding", async () => {
  const { ranked } = await finder({
    "a.js": "// open is not the door, the lock could\n",
    "b.js": 'fail("could not open the door lock", more, words, that, make, it, longer);\n',
    "c.js": "// 注文を取り消す\n",
    "d.js": utf16("// Größe des Cafés\n".normalize("NFD")),
    "e.txt": Buffer.from("smörgåsbord\n", "latin1"),
    ".editorconfig": "[e.txt]\ncharset = latin1\n",
  });
  expect((await ranked("Error: could not open the door lock"))[0]).toBe("b.js");
  expect(await ranked("注文はどこ")).toEqual(["c.js"]);
  expect(await ranked("CAFÉ")).toEqual(["d.js"]);
  expect(await ranked("smörgåsbord")).toEqual(["e.txt"]);
});

test("the messages of past commits decide between files that are alike", async () => {
  const { project, ranked } = await finder({ "a.js": "render();\n", "b.js": "render();\n" }, { git: true });
  for (const [file, message] of [
    ["b.js", "Stop the flicker"],
    ["a.js", "Allow a margin"],
  ]) {
    project.write({ [file]: "render(1);\n" });
    project.git("commit", "--all", "--message", message);
  }
  expect(await ranked("render flickers")).toEqual(["b.js", "a.js"]);
  expect(await ranked("render margins")).toEqual(["a.js", "b.js"]);
});

test("each change on disk shows in the next call, and the lines shown can be edited by number", async () => {
  const { project, chat, ranked } = await finder({ "a.js": "walrus();\n", "lib/b.js": "beluga();\n" });
  expect(await ranked("walrus")).toEqual(["a.js"]);
  const { atime, mtime } = statSync(project.path("a.js"));
  project.write({ "a.js": "turtle();\n", "new.js": "narwhal();\n" });
  utimesSync(project.path("a.js"), atime, mtime);
  renameSync(project.path("lib"), project.path("moved"));
  expect(await ranked("walrus")).toEqual([]);
  expect((await ranked("turtle narwhal beluga")).sort()).toEqual(["a.js", "moved/b.js", "new.js"]);
  await chat.ok("edit_pack", {
    edits: [{ op: "replace_range", path: "a.js", start_line: 1, end_line: 1, content: "otter();\n" }],
  });
  rmSync(project.path("new.js"));
  chmodSync(project.path("a.js"), 0o755);
  expect(await ranked("otter narwhal")).toEqual(["a.js"]);
});

test("ignored, private, linked, binary and large files are left out and counted, also when they become so", async () => {
  const outside = world.project("outside", { "far.js": "walrus();\n" }, { git: false });
  const { project, find, ranked } = await finder({
    ".gitignore": "build/\n",
    "build/out.js": "walrus();\n",
    ".env": "NAME=walrus\n",
    "a.bin": "\0walrus",
    "huge.json": `"${"walrus ".repeat(50_000)}"`,
    "one.js": "walrus();\n",
    "deep/two.js": "walrus();\n",
    "deep/three.js": "walrus();\n",
  });
  symlinkSync(outside.root, project.path("link"));
  const body = await find("walrus");
  expect(pathsIn(body).sort()).toEqual(["deep/three.js", "deep/two.js", "one.js"]);
  for (const part of ["1 ignored path", "1 binary file", "1 large file", "1 private path"])
    expect(body).toContain(part);
  expect(await ranked("walrus", { path: "build" })).toEqual(["build/out.js"]);
  project.write({ ".gitignore": "build/\none.js\n", "deep/.trestleignore": "two.js\n" });
  expect(await ranked("walrus")).toEqual(["deep/three.js"]);
  rmSync(project.path("deep/.trestleignore"));
  expect((await ranked("walrus")).sort()).toEqual(["deep/three.js", "deep/two.js"]);
});

test("a right guess at a secret gives the same result as a wrong one", async () => {
  const { project, find } = await finder({
    ".env": "API_KEY=quokka7wombat9numbat\n",
    "compose.yml": "services:\n  db:\n    password: platypus4echidna2\n",
    "client.js": 'connect("quokka7wombat9numbat");\n',
    "client.test.js": 'connect("quokka7wombat9numbat");\n',
    "later.js": 'connect("dingo3galah5kookaburra");\n',
  });
  for (const rest of ["", " connect password"]) {
    for (const guess of ["quokka", "platypus4echidna2"])
      expect(await find(guess + rest)).toBe(await find(`emu${rest}`));
  }
  expect(await find("connect password")).not.toMatch(/quokka|platypus/);
  expect(await find("galah")).toContain("later.js");
  project.write({ ".env": "API_KEY=dingo3galah5kookaburra\n" });
  expect(await find("galah")).toBe(await find("emu"));
});

test("a result stays within 6,000 bytes, whatever the query, the names and the lines", async () => {
  const long = "長い名前".repeat(15);
  const text = Array.from(
    { length: 9 },
    (_, index) => `function walrus${index}() {\n  walrus("${long.repeat(9)}");\n}\n`,
  );
  const files = Array.from({ length: 30 }, (_, index) => [`${long}/${index}.js`, text.join("")]);
  const { chat } = await finder(Object.fromEntries(files));
  for (const query of ["walrus", `walrus\n${"a.".repeat(100_000)}`, `walrus\n${"<!-- `a/".repeat(50_000)}`]) {
    const { text: result } = await chat.ok("find_code", { query, limit: 100 });
    expect(pathsIn(result)).toHaveLength(20);
    expect(Buffer.byteLength(result)).toBeLessThanOrEqual(6000);
  }
});
