import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { armed } = await sharedServer();
const path = "config/database.yml";
const config = (secret) => `host: db\npassword: ${secret}\nport: 5432\n`;
const open = (secret = "Zebra7Quartz") => armed({ [path]: config(secret) }, { git: false });

it("answers every search and edit alike, whatever the secret is", async () => {
  const patterns = [
    ...["Zebra", "password: Z", "password: [A-Z]", "password: (Z|.$)", "password: \\B|Zeb", "mask|Zeb", "d: .{12}$"],
    ...[
      "d: [^a-z]+$",
      "password: «masked»",
      "(?x) d: \\  ( Z | [[^a]&&[^b]] $ )",
      "d: (Z|\\x{FFFC})",
      "d: \\b",
      "é|Zeb",
    ],
  ];
  const edits = [
    { search: "password: Z", replace: "x" },
    { search: "Zebra7", replace: "x" },
    { search: "r", replace: "x" },
    { search: "z", replace: "x", replace_all: true },
    { op: "insert_after", search: "Quartz", content: "x" },
    { op: "overwrite", content: config("Zebra7Quartz") },
    { op: "replace_range", start_line: 2, end_line: 2, content: "password: Zebra7Quartz" },
    {
      op: "append",
      content: "x",
      hash: createHash("sha256").update(config("Zebra7Quartz")).digest("hex").slice(0, 12),
    },
  ];
  const calls = [
    ["read_file", { path }],
    ...patterns.flatMap((pattern) =>
      [{ pattern }, { pattern, include: "*.js" }, { pattern, path }].map((args) => ["grep", args]),
    ),
    ["outline", { symbol: "battery9Staple" }],
    ...edits.map((edit) => ["edit_pack", { edits: [{ path, ...edit }], preview: true }]),
    ["edit_pack", { patch: `--- a/${path}\n+++ b/${path}\n@@ Zebra\n+x\n`, preview: true }],
    ["edit_file", { path, search: "5432", replace: "1" }],
  ];
  const chats = [(await open()).chat, (await open("-horse+battery9Staple")).chat];
  for (const call of calls) {
    const [one, other] = await Promise.all(
      chats.map(async (chat) => (await chat.call(...call)).text.replace(/\b(?:pv|cp|step)_\w+/g, "")),
    );
    expect(one, JSON.stringify(call)).toBe(other);
  }
  expect((await chats[0].ok("grep", { pattern: "^password: .+$" })).body).toContain("2:password: «masked»");
});

it("edits around a secret, with its mask as context", async () => {
  const { project, chat } = await open();
  const { hash } = (await chat.ok("read_file", { path })).fields;
  await chat.ok("edit_file", { path, hash, search: "«masked»\nport: 5432", replace: "«masked»\nport: 1" });
  await chat.ok("edit_pack", {
    patch: `--- a/${path}\n+++ b/${path}\n@@\n-host: db\n+host: pg\n password: «masked»\n`,
  });
  expect(project.read(path)).toBe("host: pg\npassword: Zebra7Quartz\nport: 1\n");
  await chat.ok("edit_file", { path, search: "«masked»", replace: "$PASSWORD" });
  expect(project.read(path)).toContain("password: $PASSWORD\n");
});

it("shows no secret through a wrong declaration, and masks one in a declared encoding", async () => {
  const token = `ghp_${"a1B2c3D4e".repeat(4)}`;
  const { project, chat } = await armed(
    {
      ".editorconfig": "[*.wide]\ncharset = utf-16le\n[*.yml]\ncharset = latin1\n",
      "a.txt": `${token}\n`,
      [path]: Buffer.from(config("Zébra7Quartz"), "latin1"),
    },
    { git: false },
  );
  expect((await chat.call("edit_pack", { edits: [{ op: "rename", path: "a.txt", to: "a.wide" }] })).error).toBe(
    "masked_text",
  );
  expect(project.read("a.txt")).toBe(`${token}\n`);
  expect((await chat.ok("read_file", { path })).body).toContain("2\tpassword: «masked»\n");
});

it("moves no secret out of its masking", async () => {
  const { project, chat } = await open();
  for (const edits of [
    [{ search: "password", replace: "note" }],
    [{ search: "password: ", replace: "password: x\nnote: " }],
    [{ search: "«mas", replace: "x" }],
    [{ op: "rename", to: "notes.txt" }],
    [
      { search: "host", replace: "\0" },
      { op: "rename", to: "notes.txt" },
    ],
  ]) {
    const { error, text } = await chat.call("edit_pack", {
      edits: edits.map((edit) => ({ path, ...edit })),
      preview: true,
    });
    expect(error, text).toBe("masked_text");
    expect(text).not.toContain("Zebra");
  }
  expect((await chat.call("read_file", { path, encoding: "utf-16le" })).error).toBe("masked_text");
  await chat.ok("edit_pack", { edits: [{ op: "rename", path, to: "config/db.yaml" }] });
  expect(project.read("config/db.yaml")).toBe(config("Zebra7Quartz"));
});

it("refuses to grow a file with a secret until commands would get it unmasked", async () => {
  const { project, chat } = await open();
  const grown = await chat.call("edit_file", { path, search: "port: 5432", replace: "# note\n".repeat(150_000) });
  expect(grown.body).toContain("would no longer be masked");
  expect(project.read(path)).toBe(config("Zebra7Quartz"));
});
