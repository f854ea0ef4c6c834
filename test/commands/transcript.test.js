import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Transcript } from "../../src/commands/transcript.ts";
import { Masker } from "../../src/policy/masker.ts";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;
const KEY = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });

function transcribe(text, cuts = []) {
  let result = "";
  const transcript = new Transcript(new Masker(["hunter2-value"]), (part) => (result += part));
  const borders = [0, ...cuts.toSorted((a, b) => a - b), text.length];
  for (const [index, end] of borders.slice(1).entries()) transcript.write(text.slice(borders[index], end));
  transcript.end();
  return result;
}

test.each([
  ["colours", "\x1b[1;31mred\x1b[0m\n", "red\n"],
  ["a link", "\x1b]8;;file:///a\x07name\x1b]8;;\x07\n", "name\n"],
  ["a redrawn line", "10%\r50%\r100%\ndone\n", "100%\ndone\n"],
  ["a line redrawn with cursor codes", "one\x1b[2K\x1b[1Gtwo\n", "two\n"],
  ["Windows line ends", "a\r\nb\r\n", "a\nb\n"],
  ["control characters", "a\0\x07\tb", "a\tb\n"],
  ["a secret broken up by colours", `${TOKEN.slice(0, 9)}\x1b[31m${TOKEN.slice(9)}\n`, "«masked»\n"],
])("output with %s reads as a terminal would leave it", (_what, printed, shown) => {
  expect(transcribe(printed)).toBe(shown);
});

test("where the pieces are cut changes nothing, and no secret gets through", () => {
  const text = `\x1b[32mok\x1b[0m ${TOKEN}\r\n1%\r2%\r${KEY}use hunter2-value`;
  const whole = transcribe(text);
  expect(whole).toMatch(/^ok «masked»\n-----BEGIN PRIVATE KEY-----\n(«masked»\n)+-----END.*\nuse «masked»\n$/);
  const cuts = fc.array(fc.nat(text.length), { maxLength: 40 });
  fc.assert(
    fc.property(cuts, (at) => transcribe(text, at) === whole),
    { seed: 1, numRuns: 300 },
  );
});

test("an endless line is let go in parts that split no secret and no character", () => {
  const unit = `😀 ${TOKEN} `;
  const text = unit.repeat(2000);
  const holds = (step) => {
    const cuts = Array.from({ length: Math.floor(text.length / step) }, (_, index) => index * step);
    return transcribe(text, cuts) === `${"😀 «masked» ".repeat(2000)}\n`;
  };
  fc.assert(fc.property(fc.integer({ min: 3000, max: 70_000 }), holds), { seed: 1, numRuns: 20 });
});

test("a line that is redrawn without end leaves only its last state", () => {
  const states = Array.from({ length: 20_000 }, (_, index) => `step ${index}\r`);
  let at = 0;
  const cuts = states.map(({ length }) => (at += length));
  expect(transcribe(states.join(""), cuts.slice(0, 6700))).toBe("step 19999\n");
});
