import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "Add --top N to the words command, also written --top=N, before or after the file. It prints only the first N lines. If N is not a positive whole number, print the usage on standard error and exit with 2. Document the flag in the README.",
  files: {
    "README.md": "# words\n\n`node bin/words.js FILE` counts each word, and prints the most frequent first.\n",
    "poem.txt": "a rose is a rose is a rose indeed\n",
    "bin/words.js": source`
import { readFileSync } from "node:fs";
import { countWords } from "../src/count.js";

const [file] = process.argv.slice(2);
if (!file) {
  console.error("Usage: words FILE");
  process.exit(2);
}
for (const [word, count] of countWords(readFileSync(file, "utf8"))) console.log(count, word);
`,
    "src/count.js": source`
export function countWords(text) {
  const counts = new Map();
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}
`,
    "test/count.test.js": testFile(
      'import { countWords } from "../src/count.js";',
      "case is ignored",
      'assert.deepEqual(countWords("To to"), [["to", 2]]);',
    ),
  },
  check: async ({ assert, load }) => {
    const [{ spawnSync }, { readFileSync }] = await Promise.all([load("node:child_process"), load("node:fs")]);
    const words = (...args) => spawnSync(process.execPath, ["bin/words.js", ...args], { encoding: "utf8" });
    assert.equal(words("--top", "2", "poem.txt").stdout, "3 a\n3 rose\n");
    assert.equal(words("poem.txt", "--top=1").stdout, "3 a\n");
    assert.equal(words("poem.txt").stdout, "3 a\n3 rose\n2 is\n1 indeed\n");
    for (const flag of ["--top=0", "--top=2x", "--top"]) {
      const { status, stdout, stderr } = words("poem.txt", flag);
      assert.deepEqual([status, stdout, /usage/i.test(stderr)], [2, "", true], flag);
    }
    assert.match(readFileSync("README.md", "utf8"), /--top/);
  },
  solution: {
    "README.md": (text) => `${text}With \`--top N\` it prints only the first N.\n`,
    "bin/words.js": source`
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { countWords } from "../src/count.js";

const { values: { top }, positionals: [file] } = parseArgs({ options: { top: { type: "string" } }, strict: false });
if (!file || (top !== undefined && !/^[1-9]\d*$/.test(top))) {
  console.error("Usage: words [--top N] FILE");
  process.exit(2);
}
for (const [word, count] of countWords(readFileSync(file, "utf8")).slice(0, top)) console.log(count, word);
`,
  },
  mistake: { "bin/words.js": replacing("!/^[1-9]\\d*$/.test(top)", "!(parseInt(top) > 0)") },
};
