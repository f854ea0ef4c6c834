import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "After one failed request for an exchange rate, that currency keeps failing until we restart. Rates also never refresh, whatever ttlMs says. Fix both. Callers that ask at the same time must still share one request.",
  files: {
    "src/memoize.js": source`
/** Keeps each key's result for ttlMs, counted from when it was requested. */
export function memoize(compute, { ttlMs, now = Date.now }) {
  const entries = new Map();
  return (key) => {
    const entry = entries.get(key);
    if (entry && entry.expiresAt > now()) return entry.result;
    const result = compute(key);
    entries.set(key, { result, expiresAt: now() + ttlMs });
    return result;
  };
}
`,
    "src/rates.js": source`
import { memoize } from "./memoize.js";

export function createRates(fetchRate, { ttlMs = 60_000, now } = {}) {
  const rateOf = memoize(fetchRate, { ttlMs: ttlMs * 1000, now });
  return { convert: async (amount, currency) => amount * (await rateOf(currency)) };
}
`,
    "test/rates.test.js": testFile(
      'import { createRates } from "../src/rates.js";',
      "an amount is converted",
      'assert.equal(await createRates(async () => 2).convert(5, "EUR"), 10);',
    ),
  },
  check: async ({ assert, load }) => {
    const { createRates } = await load("./src/rates.js");
    let [time, requests] = [0, 0];
    const fetchRate = async () => (++requests === 1 ? Promise.reject(new Error("offline")) : requests);
    const { convert } = createRates(fetchRate, { ttlMs: 100, now: () => time });
    await assert.rejects(convert(1, "EUR"), /offline/);
    assert.deepEqual(await Promise.all([convert(1, "EUR"), convert(10, "EUR")]), [2, 20]);
    time = 99;
    assert.equal(await convert(1, "EUR"), 2);
    time = 101;
    assert.equal(await convert(1, "EUR"), 3);
  },
  solution: {
    "src/memoize.js": replacing(
      "    return result;",
      "    result.catch(() => entries.get(key)?.result === result && entries.delete(key));\n    return result;",
    ),
    "src/rates.js": replacing("ttlMs: ttlMs * 1000", "ttlMs"),
  },
  mistake: { "src/memoize.js": replacing("result.catch(", "result.then(") },
};
