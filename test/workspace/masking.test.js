import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { excerpt } from "../../src/policy/excerpt.ts";
import { Masker } from "../../src/policy/masker.ts";
import { sharedServer } from "../support/fixtures.js";
import { allPages, repeated, SMALL_RESULTS, utf16 } from "./pages.js";

const { armed } = await sharedServer(SMALL_RESULTS);

// Z is in no other text of these tests, so any piece of a secret shows.
const VALUE = "Z9".repeat(20);
const TOKEN = `ghp_${"Z8".repeat(18)}`;
const KEY_LINES = repeated(25, (n) => `Z${createHash("sha384").update(String(n)).digest("base64").slice(1)}`);
const KEY = ["-----BEGIN PRIVATE KEY-----", ...KEY_LINES, "Zk3aQw9x==", "-----END PRIVATE KEY-----"].join("\n");
const open = async (files) => (await armed({ ".env": `API_SECRET=${VALUE}\n`, ...files }, { git: false })).chat;

test("an excerpt of a line, cut anywhere, shows no piece of a secret", () => {
  const line = fc.array(fc.constantFrom(VALUE, TOKEN, "Zs3cr7", "word", "é"), { maxLength: 12 });
  const holds = (words, width) => {
    const [text, masker] = [words.join(" "), new Masker([VALUE, "Zs3cr7"])];
    const starts = repeated(Math.ceil(text.length / width), (n) => (n - 1) * width);
    for (const start of starts) expect(excerpt(text, masker, width, start)).not.toContain("Z");
  };
  fc.assert(fc.property(line, fc.integer({ min: 1, max: 60 }), holds), { seed: 1 });
});

test("no piece of a secret shows where a long line is cut", async () => {
  const line = repeated(300, (n) => `${n} ${n % 2 ? VALUE : TOKEN}`).join(" ");
  const chat = await open({ "a.txt": line });
  const pages = await allPages(chat, "read_file", { path: "a.txt" });
  const joined = pages.map((page) => /^1\t…?([^…\n]*)/m.exec(page)[1]).join("");
  expect(joined).toBe(repeated(300, (n) => `${n} «masked»`).join(" "));
  for (const pattern of ["^1 ", " 40 ", " 250 "]) {
    expect((await chat.ok("grep", { pattern })).body).toMatch(/^[^Z]*«masked»[^Z]*$/);
  }
});

test.each([
  ["a small file", "", (text) => text],
  ["a file of several megabytes", "filler\n".repeat(450_000), (text) => text],
  ["a file that is read in blocks", "filler\n".repeat(2_396_680), (text) => text],
  ["UTF-16", "", utf16],
])("a line of a private key in %s is masked when shown without its borders", async (_, filler, encode) => {
  const chat = await open({ "a.txt": encode(`${filler}${KEY}\n`) });
  const first = filler.length / "filler\n".length + 1;
  for (const offset of [first + 1, first + 12, first + 26]) {
    expect((await chat.ok("read_file", { path: "a.txt", offset, limit: 1 })).body).toContain(`${offset}\t«masked»`);
  }
  for (const offset of [0, 12, 25]) {
    const { body } = await chat.ok("grep", { pattern: "^«masked»$", offset, max_results: 1 });
    expect(body).toContain(`${first + 1 + offset}:«masked»`);
  }
});

test("no piece of a secret shows where a signature, a use, a script or a task is cut", async () => {
  const padded = (length) => `${"x".repeat(length)} ${VALUE}`;
  const { chat } = await armed({
    ".env": `API_SECRET=${VALUE}\n`,
    "a.js": `const key = "${padded(90)}";\nsend(key, "${padded(130)}");\n`,
    "package.json": JSON.stringify({ scripts: { deploy: padded(70) } }),
    ".codex-bridge/TASKS.md": `- [ ] rotate ${padded(170)}\n`,
  });
  const replies = [
    chat.brief,
    await chat.ok("outline", { path: "a.js" }),
    await chat.ok("outline", { symbol: "key" }),
    await chat.call("task_update", { task: "none", status: "done" }),
    await chat.ok("task_update", { task: "rotate", status: "done" }),
  ];
  for (const { body } of replies) {
    expect(body).toContain("x «masked»");
    // The name of a temporary folder is random.
    expect(body.replace(/^Project \S+/, "")).not.toContain("Z9");
  }
});
