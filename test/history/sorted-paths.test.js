import fc from "fast-check";
import { expect, it } from "vitest";
import { SortedPaths } from "../../src/history/sorted-paths.js";

// Git puts the last two in the other order than JavaScript does.
const path = fc.string({ unit: fc.constantFrom("a", "/", ".", "😀", "ﬁ"), minLength: 1, maxLength: 3 });
const inGitOrder = (paths) => paths.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));

it("answers as a Set does, whatever the order of the questions", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("has", "delete"), path), { size: "medium" });
  const property = fc.property(fc.uniqueArray(path, { size: "medium" }).map(inGitOrder), steps, (paths, asked) => {
    const [ours, set] = [new SortedPaths(paths), new Set(paths)];
    for (const [method, each] of [...asked, ...paths.map((held) => ["has", held])])
      expect(ours[method](each)).toBe(set[method](each));
    expect([ours.size, new Set(ours)]).toEqual([set.size, set]);
  });
  fc.assert(property, { seed: 11, numRuns: 200 });
});
