import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { Output } from "../../src/jobs/output.ts";

const top = mkdtempSync(join(tmpdir(), "trestle-output-"));
afterAll(() => rmSync(top, { recursive: true }));

function written(pieces) {
  const folder = mkdtempSync(join(top, "job-"));
  const writer = new Output(folder);
  for (const piece of pieces) writer.append(piece);
  return { folder, output: new Output(folder) };
}

function pages(output, bytes) {
  const all = [output.page(0, bytes)];
  while (all.at(-1).end < all.at(-1).total) all.push(output.page(all.at(-1).end, bytes));
  return all;
}

test("pages join up to the whole, the tail is its end, and neither passes its size or cuts a character", () => {
  const pieces = fc.array(fc.string({ unit: fc.constantFrom("a", "é", "漢", "😀", "\n"), maxLength: 40 }));
  const property = fc.property(pieces, fc.integer({ min: 4, max: 60 }), (texts, bytes) => {
    const { output } = written(texts);
    const [all, tail] = [pages(output, bytes), output.tail(bytes)];
    expect(all.map(({ text }) => text).join("")).toBe(texts.join(""));
    expect(Buffer.from(texts.join("")).toString("utf8", tail.start)).toBe(tail.text);
    for (const { text } of [...all, tail]) expect(Buffer.byteLength(text)).toBeLessThanOrEqual(bytes);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a page and the tail hold whole lines", () => {
  const { output } = written(["one\ntwo\nthree\n"]);
  expect([output.page(0, 10).text, output.tail(9).text, output.tail(10).text]).toEqual([
    "one\ntwo\n",
    "three\n",
    "two\nthree\n",
  ]);
  expect(output.page(99, 10)).toEqual({ text: "", start: 14, end: 14, total: 14 });
});

test("a long log keeps its start and its end, and offsets stay true across the gap", () => {
  const line = (index) => `${String(index).padEnd(99_999, ".")}\n`;
  const { folder, output } = written(Array.from({ length: 200 }, (_, index) => line(index)));
  const onDisk = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  expect(onDisk).toBeLessThan(9 * 2 ** 20);
  const all = pages(output, 450_000);
  for (const { text, start } of all) expect(Number.parseInt(text, 10)).toBe(start / 100_000);
  expect(all.filter(({ start }, index) => start !== (all[index - 1]?.end ?? 0))).toHaveLength(1);
  expect(all.at(-1).text.endsWith(line(199))).toBe(true);
});
