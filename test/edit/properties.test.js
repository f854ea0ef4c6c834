import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createMultibyteEncoder } from "@exodus/bytes/multi-byte.js";
import { applyPatch, structuredPatch } from "diff";
import fc from "fast-check";
import { afterAll, expect, it } from "vitest";
import { diffLines } from "../../src/base/line-diff.js";
import { operate } from "../../src/edit/operations.js";
import { parsePatch } from "../../src/edit/patch/parse.js";
import { TextFile } from "../../src/edit/text-file.js";
import { Masker } from "../../src/policy/masker.js";

const folder = mkdtempSync(join(tmpdir(), "trestle-"));
afterAll(() => rmSync(folder, { recursive: true }));

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 3, numRuns });
const project = { root: folder, masker: new Masker(), sensitive: { secrets: {} } };
const applied = (bytes, edit, encoding = "utf-8") =>
  operate(new TextFile(project, "f", bytes, encoding), edit).file.bytes;
const textOf = (parts, options) => fc.array(fc.constantFrom(...parts), options).map((each) => each.join(""));
const ending = fc.constantFrom("\n", "\r\n");

// "?" stands for what is not valid in the encoding: a lone byte, or half a surrogate pair.
const utf8 = (text) => Buffer.from(Buffer.from(text).map((byte) => (byte === 0x3f ? 0xe9 : byte)));
const utf16 = (text) => Buffer.from(text.replaceAll("?", "\uD800"), "utf16le");
const encoding = fc.constantFrom(
  utf8,
  (text) => utf8(`\uFEFF${text}`),
  (text) => utf16(`\uFEFF${text}`),
  (text) => utf16(`\uFEFF${text}`).swap16(),
  (text) => Buffer.concat([utf16(`\uFEFF${text}`), Buffer.of(7)]),
);
const surroundings = textOf(["a", " ", "à", "\u0A0D", "😀", "?", "\n", "\r\n", "\r\t", "\uFFFD"]);
const newText = textOf(["b", "$&", "é", "😀", "\n"]);

it("changes no byte outside the text that it replaces", () => {
  const places = fc.array(fc.tuple(ending, surroundings), { minLength: 1, maxLength: 4 });
  check(1500, encoding, surroundings, places, newText, (encode, start, rest, replace) => {
    const file = (middle) => encode(start + rest.map(([end, text]) => middle.replaceAll("\n", end) + text).join(""));
    const edit = { op: "replace_text", search: "<\n>", replace: `[${replace}]`, replace_all: rest.length > 1 };
    expect(applied(file("<\n>"), edit)).toEqual(file(edit.replace));
  });
});

it.each(["shift_jis", "gbk", "gb18030", "big5", "euc-jp", "euc-kr"])("replaces whole characters in %s", (name) => {
  const encode = (text) => Buffer.from(createMultibyteEncoder(name)(text));
  const letters = ["表", "功", "能", "\\", "@", "0", "a", ...(name === "gb18030" ? ["😀", "😁"] : [])];
  const word = textOf(letters, { minLength: 1, maxLength: 2 });
  check(300, textOf([...letters, "\r\n"]), word, word, (rest, search, replace) => {
    const text = `本、${search}${rest}`;
    const edit = { op: "replace_text", search, replace, replace_all: true };
    expect(applied(encode(text), edit, name)).toEqual(encode(text.replaceAll(search, replace)));
  });
});

it("changes no byte outside the lines that it replaces or adds", () => {
  const wholeLines = fc.oneof(
    fc.constant(""),
    fc.tuple(surroundings, ending).map((parts) => parts.join("")),
  );
  check(1000, encoding, wholeLines, ending, surroundings, newText, (encode, above, end, below, text) => {
    const content = `${text}.\n`;
    const [line, added] = [`?X${end}`, content.replaceAll("\n", end)];
    const number = above.split("\n").length;
    const lines = content
      .split("\n")
      .slice(0, -1)
      .map((each) => ({ kind: "+", text: each }));
    const file = encode(above + line + below);
    const expectMiddle = (edit, middle) => expect(applied(file, edit)).toEqual(encode(above + middle + below));
    expectMiddle({ op: "replace_range", start_line: number, end_line: number, content }, added);
    expectMiddle({ op: "insert_before", search: "X", content }, added + line);
    expectMiddle({ op: "insert_after", search: "X", content }, line + added);
    expectMiddle({ op: "patch", hunks: [{ anchors: ["X"], lines }] }, line + added);
    expect(applied(encode(above + line), { op: "append", content })).toEqual(encode(above + line + added));
  });
});

/** Few lines, so that they repeat, and all like a patch's own. */
const awkwardLine = fc.constantFrom(
  "",
  " ",
  "a",
  "à",
  "- ",
  "-- a",
  "++ b",
  "@@ -1 +1 @@",
  "\\ a",
  "```",
  "*** End Patch",
);

/** The lines of a file before and after some were added and removed. */
const revision = (line) =>
  fc
    .array(fc.tuple(fc.constantFrom(..."    -+"), line), { maxLength: 40, size: "max" })
    .map((rows) => ["+", "-"].map((other) => rows.filter(([kind]) => kind !== other).map(([, text]) => text)));

const patched = (text, patch) =>
  String(parsePatch(patch).reduce((bytes, edit) => applied(bytes, edit), Buffer.from(text)));

it("gives the intended file for whatever git and diff write", () => {
  const program = fc.constantFrom(["diff"], ["git", "diff", "--no-index", "--no-color", "--no-ext-diff"]);
  const form = fc.record({ mark: fc.constantFrom("", "", "\uFEFF"), end: ending, finalBreak: fc.boolean() });
  check(
    300,
    revision(awkwardLine),
    form,
    fc.boolean(),
    program,
    fc.nat(3),
    (sides, { mark, end, finalBreak }, flips, [name, ...args], context) => {
      const [old, next] = sides.map((lines, side) => {
        // A line of its own keeps the form of a file that has no other.
        const text = mark + ["top", ...lines].join(end) + (finalBreak !== (flips && side === 1) ? end : "");
        writeFileSync(join(folder, side ? "f" : "f.old"), text);
        return text;
      });
      fc.pre(old !== next);
      const patch = String(spawnSync(name, [...args, `-U${context}`, "f.old", "f"], { cwd: folder }).stdout);
      const [edit] = parsePatch(patch);
      expect(String(applied(Buffer.from(old), edit))).toBe(next);
    },
  );
});

it("gives the intended file for a Codex patch, or says that a hunk fits twice", () => {
  const outcomes = { applied: 0, ambiguous: 0 };
  check(1500, revision(fc.oneof(awkwardLine, fc.nat(30).map(String))), ending, (sides, end) => {
    const [old, next] = sides.map((lines) => ["top", ...lines, ""].join("\n"));
    fc.pre(old !== next);
    const { hunks } = structuredPatch("", "", old, next, "", "", { context: 2 });
    const body = hunks.flatMap(({ lines }) => ["@@", ...lines]).join("\n");
    let result;
    try {
      result = patched(old.replaceAll("\n", end), `*** Begin Patch\n*** Update File: f\n${body}\n*** End Patch`);
    } catch (error) {
      expect(error.code).toBe("ambiguous_edit");
      outcomes.ambiguous++;
      return;
    }
    expect(result).toBe(next.replaceAll("\n", end));
    outcomes.applied++;
  });
  expect(outcomes.applied).toBeGreaterThan(20 * outcomes.ambiguous);
});

it("shows a diff that leads from the old file to the new, however much has changed", () => {
  check(150, revision(awkwardLine), fc.constantFrom(1, 1, 300), fc.nat(3), (sides, copies, context) => {
    const [old, next] = sides.map((lines) => `${lines.join("\n")}\n`.repeat(copies) + lines.length);
    const patch = ["--- f", "+++ f", ...diffLines(old, next, context)].join("\n");
    expect(applyPatch(old, `${patch}\n`)).toBe(next);
  });
});
