import fc from "fast-check";
import { expect, test } from "vitest";
import { callTo, hint, list, sections, text } from "../../src/base/body.js";
import { askUser, TrestleError } from "../../src/base/errors.js";
import { Masker } from "../../src/policy/masker.js";
import { renderBody } from "../../src/render/body.js";
import { renderForModel, renderForOwner } from "../../src/render/result.js";

const SECRET = "made-up-secret-4f9a71c2";
const masker = new Masker([SECRET]);
const origin = { tool: "read", args: { path: "a" }, carriedTo: (tool) => (tool === "diff" ? { project: "app" } : {}) };
const render = (body, bytes = 28_000) => renderForModel({ body }, origin, masker, bytes);

/** Follows each page's own call to the end. */
async function pages(bodyAt, bytes) {
  const all = [];
  for (let offset = 0; offset !== undefined; ) {
    const page = await render(bodyAt(offset), bytes);
    expect(Buffer.byteLength(page)).toBeLessThanOrEqual(bytes);
    const [, shown, call] = /^(.*?)(?:\n\[\d+ more[^\n]* Continue: read (\{.*\})\])?$/s.exec(page);
    all.push(shown);
    offset = call && JSON.parse(call).offset;
  }
  return all;
}

test("the pages of a list hold every item once, and those of a text every character", async () => {
  const word = fc.string({ unit: fc.constantFrom("a", "é", "😀"), minLength: 1, maxLength: 20 });
  const words = fc.array(word, { minLength: 1, maxLength: 80, size: "max" });
  const property = fc.asyncProperty(words, fc.integer({ min: 160, max: 400 }), async (items, bytes) => {
    expect((await pages((offset) => list({ items, offset }), bytes)).join("\n")).toBe(items.join("\n"));
    expect((await pages((offset) => text({ text: items.join(" "), offset }), bytes)).join("")).toBe(items.join(" "));
  });
  await fc.assert(property, { seed: 16, numRuns: 60 });
});

test("a page with no room still moves on", async () => {
  const body = text({ text: "😀".repeat(50), next: (offset) => `Go on at ${offset}.` });
  expect(await renderBody(body, { masker, showCall: String }, 1)).toBe("😀\n[98 more characters. Go on at 2.]");
});

test("the owner is told that a list is cut, without a model's way to the rest", async () => {
  for (const next of [undefined, () => "git_diff shows all."])
    expect(await renderForOwner({ body: list({ items: ["a", "b"], limit: 1, next }) }, masker)).toBe("a\n[1 more.]");
});

test("a secret is masked before it can be cut in two", async () => {
  const line = `${"x ".repeat(60)}${SECRET} ${"y ".repeat(100)}`;
  for (let bytes = 180; bytes < 220; bytes++)
    expect(await render(text({ text: line }), bytes)).not.toContain("made-up");
  expect(await render(list({ items: [line], longestLine: 130 }))).not.toContain("made-up");
});

test("a small part is shown whole beside a large one, and only what is sent counts as shown", async () => {
  const shown = [];
  const numbers = Array.from({ length: 500 }, (_, index) => index);
  const page = await render(
    sections(list({ items: numbers, onShown: (items) => shown.push(...items) }), text({ text: "small" })),
    300,
  );
  expect(page).toMatch(new RegExp(`\n${shown.at(-1)}\n\\[${500 - shown.length} more.*\n\nsmall$`));
});

test("an error's advice reaches a model as a call, and the owner only if it is worded for them", async () => {
  const forModel = new TrestleError("stale_edit", "It changed.", hint`Look: ${callTo("diff")}`);
  expect(await render([forModel.reason, forModel.advice])).toBe('It changed.\nLook: diff {"project":"app"}');
  expect(forModel.ownerMessage).toBe("It changed.");
  const forBoth = new TrestleError("busy", "It is open.", askUser("close it.")).withReason("a.txt is open.");
  expect([forBoth.next, forBoth.ownerMessage]).toEqual(["Ask the user to close it.", "a.txt is open.\nClose it."]);
});

test("a suggested call keeps the project, content that looks like one is left alone, and the owner sees no hint", async () => {
  const content = '[1 more. Continue: diff {"offset":1}]';
  const body = [content, hint`See ${callTo("diff", { stat: true })}`];
  expect(await render(body)).toBe(`${content}\nSee diff {"project":"app","stat":true}`);
  expect(await renderForOwner({ body }, masker)).toBe(content);
});
