import fc from "fast-check";
import { expect, test } from "vitest";
import { fairShares, keepStart } from "../../src/base/budget.ts";

test("small needs are met in full and large ones split the rest", () => {
  expect(fairShares([10, 500, 30, 900], 240)).toEqual([10, 100, 30, 100]);
  expect(fairShares([10, 20], 240)).toEqual([10, 20]);
});

test("shares never pass the budget or a need", () => {
  const holds = (needs, bytes) => {
    const shares = fairShares(needs, bytes);
    expect(shares.reduce((sum, share) => sum + share, 0)).toBeLessThanOrEqual(bytes);
    expect(shares.every((share, index) => share >= 0 && share <= needs[index])).toBe(true);
  };
  fc.assert(fc.property(fc.array(fc.nat(5000)), fc.nat(20_000), holds), { seed: 1 });
});

test("a cut text fits, keeps its start whole, and says exactly how much is missing", () => {
  const holds = (piece, bytes) => {
    const text = `${piece}é😀\n`.repeat(200);
    const [, kept, missing] = /^(.*)\n\[(\d+) more characters\. Go on\.\]$/s.exec(keepStart(text, bytes, "Go on."));
    expect(Buffer.byteLength(keepStart(text, bytes, "Go on."))).toBeLessThanOrEqual(bytes);
    expect(kept.isWellFormed() && text.startsWith(kept)).toBe(true);
    expect(kept.length + Number(missing)).toBe(text.length);
  };
  fc.assert(fc.property(fc.string({ unit: "grapheme" }), fc.integer({ min: 100, max: 1000 }), holds), { seed: 1 });
});
