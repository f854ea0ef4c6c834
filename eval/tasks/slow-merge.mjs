import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "Merging mailing lists takes minutes now that they have 100,000 people. Make it fast, with the same results.",
  files: {
    "src/address.js": source`
export function sameAddress(a, b) {
  return a.trim().toLowerCase() === b.trim().toLowerCase();
}
`,
    "src/merge.js": source`
import { sameAddress } from "./address.js";

export function mergeLists(...lists) {
  const merged = [];
  for (const person of lists.flat()) {
    const known = merged.find(({ email }) => sameAddress(email, person.email));
    if (known) known.subscribed = known.subscribed && person.subscribed;
    else merged.push({ ...person });
  }
  return merged;
}
`,
    "test/merge.test.js": testFile(
      'import { mergeLists } from "../src/merge.js";',
      "a person on two lists appears once",
      'assert.equal(mergeLists([{ email: "a@example.com" }], [{ email: "a@example.com" }]).length, 1);',
    ),
  },
  check: async ({ assert, load }) => {
    const [{ mergeLists }, { runInNewContext }] = await Promise.all([load("./src/merge.js"), load("node:vm")]);
    const person = (email, subscribed = true) => Object.freeze({ email, subscribed });
    const merged = mergeLists([person("B@x"), person("a@x", false)], [person(" b@X", false), person("a@x")]);
    assert.deepEqual(merged, [person("B@x", false), person("a@x", false)]);
    // One pass takes a few hundredths of the time limit, and comparing every pair takes minutes.
    const many = Array.from({ length: 100_000 }, (_, index) => person(`p${index}@x`));
    assert.equal(runInNewContext("mergeLists(many).length", { mergeLists, many }, { timeout: 3000 }), many.length);
  },
  solution: {
    "src/merge.js": source`
export function mergeLists(...lists) {
  const merged = new Map();
  for (const person of lists.flat()) {
    const key = person.email.trim().toLowerCase();
    const known = merged.get(key);
    if (known) known.subscribed = known.subscribed && person.subscribed;
    else merged.set(key, { ...person });
  }
  return [...merged.values()];
}
`,
  },
  mistake: { "src/merge.js": replacing(".trim()", "") },
};
