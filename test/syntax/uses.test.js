import { expect, it } from "vitest";
import { Syntax } from "../../src/syntax/syntax.js";

const syntax = new Syntax();

it.each([
  ["a.ts", `// 😀 go\r\nlet a: go = go;\r\n"go"; gone;\r\n\`\${go}\`;\r\nconst { go } = a;`, [2, 4, 5]],
  ["a.tsx", "<p>go\n<a.go /></p>", [2]],
  ["a.js", "/go/;\nx = { go };", [2]],
  ["a.py", '"""go"""\nf"{go}"\n# go\nx.go()', [2, 4]],
  ["a.rs", '/// go\nfn f() { m!(go);\n"go"; }', [2]],
  ["a.java", '// go\nclass A { int go;\nString s = "go"; }', [2]],
  ["a.cs", '// go\nclass A { int go;\nstring s = "go"; }', [2]],
  ["a.c", '#define A "go" \\\n  go(1)\n/* go */\nint go;', [2, 4]],
  ["a.rb", '# go\n"#{go}"\n"go"', [2]],
  ["a.php", "go <?php\n$go = 1;\n'go';\ngo();", [2, 4]],
  ["a.sh", '# go\ngo x\necho "go"\necho "$go"', [2, 4]],
])("finds a name in %s outside comments and strings", async (path, text, lines) => {
  expect(await syntax.linesUsing(path, text, "go")).toEqual(lines);
});

it("finds a name in Go outside comments and strings", async () => {
  expect(await syntax.linesUsing("a.go", 'package a\n// run\nvar x = y.run\nvar z = "run"', "run")).toEqual([3]);
});

it("tells a missing grammar from a name that is not used", async () => {
  expect(await syntax.linesUsing("a.md", "go", "go")).toBeUndefined();
  expect(await syntax.linesUsing("a.js", "a", "go")).toEqual([]);
  expect(await syntax.linesUsing("a.js", "a", "")).toEqual([]);
});

it("finds a name under deep nesting", async () => {
  expect(await syntax.linesUsing("a.js", `${"[".repeat(50_000)}\ngo${"]".repeat(50_000)}`, "go")).toEqual([2]);
});
