import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "Add split(cents, weights) to the library. It returns whole cents in proportion to the weights, adding up to the total exactly. Leftover cents go to the largest remainders, and on a tie to the earlier share. Refuse weights that are negative or add up to zero.",
  files: {
    "AGENTS.md": source`
- Each public function has its own file in src/, and is exported from src/index.js.
- Bad input throws a MoneyError. Its code is "amount" for an amount, and else the name of the parameter.
- An amount is a whole number of cents, zero or more. Check it with requireAmount.
`,
    "src/index.js": 'export { MoneyError } from "./errors.js";\nexport { percent } from "./percent.js";\n',
    "src/errors.js": source`
export class MoneyError extends Error {
  constructor(code) {
    super("Invalid " + code);
    this.code = code;
  }
}

export function requireAmount(cents) {
  if (!Number.isSafeInteger(cents) || cents < 0) throw new MoneyError("amount");
}
`,
    "src/percent.js": source`
import { requireAmount } from "./errors.js";

export function percent(cents, rate) {
  requireAmount(cents);
  return Math.round((cents * rate) / 100);
}
`,
    "test/percent.test.js": testFile(
      'import { percent } from "../src/index.js";',
      "a percentage is rounded to a cent",
      "assert.equal(percent(199, 25), 50);",
    ),
  },
  check: async ({ assert, load }) => {
    const { split } = await load("./src/index.js");
    assert.deepEqual(split(100, [1, 1, 1]), [34, 33, 33]);
    assert.deepEqual(split(10, [1, 2, 4]), [1, 3, 6]);
    assert.deepEqual(split(5, [0, 1, 1]), [0, 3, 2]);
    for (const weights of [[], [0, 0], [3, -1]]) assert.throws(() => split(5, weights), { code: "weights" });
    assert.throws(() => split(1.5, [1]), { code: "amount" });
  },
  solution: {
    "src/index.js": (text) => `${text}export { split } from "./split.js";\n`,
    "src/split.js": source`
import { MoneyError, requireAmount } from "./errors.js";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export function split(cents, weights) {
  requireAmount(cents);
  const total = sum(weights);
  if (total === 0 || weights.some((weight) => weight < 0)) throw new MoneyError("weights");
  const shares = weights.map((weight) => Math.floor((cents * weight) / total));
  const remainder = (index) => (cents * weights[index]) % total;
  const order = [...weights.keys()].sort((a, b) => remainder(b) - remainder(a));
  for (const index of order.slice(0, cents - sum(shares))) shares[index]++;
  return shares;
}
`,
  },
  mistake: { "src/split.js": replacing('new MoneyError("weights")', 'new RangeError("Invalid weights")') },
};
