import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { allPages, repeated, rowsOf, SMALL_RESULTS } from "./pages.js";

const { armed, server } = await sharedServer(SMALL_RESULTS);
const empty = (names) => Object.fromEntries(names.map((name) => [name, ""]));

test("a listing has one line to a folder, and counts or marks what it leaves out", async () => {
  const { project, chat } = await armed({ ".gitignore": "dist\n", ...empty(["b.md", "src/a.ts", "src/x/y/z.ts"]) });
  project.write(empty([".env", ".ssh/id", "dist/out.js", "a, b.txt"]));
  symlinkSync("src", project.path("shortcut"));
  expect((await chat.ok("list_tree")).body.split("\n")).toEqual([
    "4 files under ./; left out: 1 hidden file (see include_hidden), 1 ignored path (give one as path: dist), 2 private paths.",
    './: src/ (2), dist/ (ignored or empty), shortcut (link), "a, b.txt", b.md',
    "src/: x/ (1), a.ts",
  ]);
  expect(rowsOf((await chat.ok("list_tree", { depth: 1, include_hidden: true })).body)).toEqual([
    './: src/ (2), dist/ (ignored or empty), shortcut (link), .gitignore, "a, b.txt", b.md',
  ]);
  expect((await chat.ok("list_tree", { path: "dist" })).body).toBe("1 file under dist/.\ndist/: out.js");
  expect((await chat.call("list_tree", { path: "b.md" })).body).toMatch(/is a file/);
});

test("a glob finds files at any depth, hidden ones too", async () => {
  const { chat } = await armed(empty([".github/ci.yml", "a/b/c/d.yml", "a/e.yml", "a/f.txt"]), { git: false });
  expect((await chat.ok("list_tree", { glob: "*.yml" })).body).toBe(
    "3 matching files under ./.\n.github/: ci.yml\na/: e.yml\na/b/c/: d.yml",
  );
});

test("the first page names every folder at the top, and the pages hold each file once", async () => {
  const names = [...repeated(500, (n) => `a/${"long-name-".repeat(4)}${n}`), "z/last"];
  const { chat } = await armed(empty(names), { git: false });
  const pages = await allPages(chat, "list_tree", {});
  expect(rowsOf(pages[0])[0]).toBe("./: a/ (500), z/ (1)");
  const listed = pages.flatMap(rowsOf).flatMap((row) => {
    const [folder, entries] = row.split(": ");
    return folder === "./" ? [] : entries.split(", ").map((name) => folder + name);
  });
  expect(listed).toEqual(names.toSorted());
});

test.runIf(process.platform === "linux")("a name that is not UTF-8 stops no tool", async () => {
  const { project, chat } = await armed({ "a.txt": "" }, { git: false });
  const folder = Buffer.from(project.path("caf\xe9"), "latin1");
  mkdirSync(folder);
  writeFileSync(Buffer.concat([folder, Buffer.from("/b.js")]), "needle;\n");
  expect((await chat.ok("list_tree")).body).toContain("caf\uFFFD/: b.js");
  expect((await chat.ok("grep", { pattern: "needle" })).body).toContain("1:needle;");
  expect((await server.arm(project)).brief.body).toContain("a.txt");
});
