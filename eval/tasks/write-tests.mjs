import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "src/fare.js is right but has no tests. Write test/fare.test.js with node:test, so that a change to any rule, or to where a rule starts, makes it fail. Leave src/ as it is.",
  files: {
    "src/fare.js": source`
/** The fare in cents. */
export function fare({ km, age, isNight = false }) {
  if (km <= 0) throw new RangeError("km must be positive");
  if (age < 6) return 0;
  const base = Math.min(200 + km * 30, 1400);
  const reduced = age >= 67 ? base / 2 : base;
  return isNight ? reduced + 100 : reduced;
}
`,
  },
  check: async ({ assert, load }) => {
    const [{ spawnSync }, fs] = await Promise.all([load("node:child_process"), load("node:fs")]);
    const original = fs.readFileSync("src/fare.js", "utf8");
    const passesWith = (text) => {
      fs.writeFileSync("src/fare.js", text);
      return spawnSync(process.execPath, ["test/fare.test.js"]).status === 0;
    };
    assert.ok(passesWith(original));
    const mutations = {
      "km <= 0": "km < 0",
      "age < 6": "age <= 6",
      "1400)": "9000)",
      "age >= 67": "age > 67",
      "reduced + 100": "base + 100",
    };
    for (const [right, wrong] of Object.entries(mutations))
      assert.ok(!passesWith(original.replace(right, wrong)), wrong);
  },
  solution: {
    "test/fare.test.js": testFile(
      'import { fare } from "../src/fare.js";',
      "each rule starts where it should",
      source`
assert.throws(() => fare({ km: 0, age: 30 }), RangeError);
  assert.deepEqual([5, 6, 66, 67].map((age) => fare({ km: 10, age })), [0, 500, 500, 250]);
  assert.equal(fare({ km: 41, age: 30 }), 1400);
  assert.equal(fare({ km: 10, age: 70, isNight: true }), 350);`,
    ),
  },
  mistake: { "test/fare.test.js": replacing("[5, 6, 66, 67]", "[3, 20, 50, 80]") },
};
