import { truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { approvingServer, shell } from "./projects.js";

const { world, server, armed } = await approvingServer();
const diff = async (chat, args) => (await chat.ok("git_diff", args)).body;
const listed = async (chat, args) => (await diff(chat, { ...args, stat: true })).split("\n").slice(1);

test("one call shows staged, unstaged and new files, whatever the owner's diff settings", async () => {
  const { project, chat } = await armed({ "a.txt": "one\n", "gone.txt": "bye\n", "old name": "kept\n", run: "" });
  shell(
    world,
    project,
    `git config diff.noprefix true; git config diff.mnemonicPrefix true; git config color.diff always
     echo two >a.txt; rm gone.txt; git mv "old name" "né 名"; chmod +x run; mkdir new; printf 'x\\ny' >new/-b.txt`,
  );
  expect(await diff(chat)).toBe(
    [
      "5 files changed, +3 -2.",
      ...["--- a/a.txt", "+++ b/a.txt", "@@ -1 +1 @@", "-one", "+two"],
      ...["--- a/gone.txt", "+++ /dev/null", "@@ -1 +0,0 @@", "-bye"],
      ...["--- /dev/null", "+++ b/new/-b.txt", "@@ -0,0 +1,2 @@", "+x", "+y", "\\ No newline at end of file"],
      "R old name -> né 名",
      "M run (mode 644 to 755)",
    ].join("\n"),
  );
  expect(await listed(chat, { cached: true })).toEqual(["R old name -> né 名"]);
  expect(await listed(chat, { path: "new" })).toEqual(["A new/-b.txt +2 -0"]);
});

test("tracked names with quotes, spaces and wildcards print as they are, and work as path", async () => {
  const names = ["-x", ":(top)y", "[id] b/c.ts", 'a "b" \\c', "é"];
  const { project, chat } = await armed(Object.fromEntries(names.map((name) => [name, "1\n"])));
  await chat.ok("checkpoint");
  project.write(Object.fromEntries(names.map((name) => [name, "2\n"])));
  for (const since of [undefined, "start"]) {
    expect(await listed(chat, { since })).toEqual(names.map((name) => `M ${name} +1 -1`));
    for (const path of names) expect(await listed(chat, { since, path })).toEqual([`M ${path} +1 -1`]);
  }
});

test("what hunks cannot show is named", async () => {
  const { project, chat } = await armed({ "ends.txt": "a\nb\n", "grown.csv": "a\n", "image.png": "\0a" });
  project.write({ "ends.txt": "a\r\nb\r\n", "image.png": "\0b", empty: "", "new.bin": "\0", "new.csv": "" });
  for (const file of ["grown.csv", "new.csv"]) truncateSync(project.path(file), 9 * 2 ** 20);
  shell(world, project, "ln -s /etc/hostname link");
  expect(await listed(chat)).toEqual([
    "A empty (empty)",
    "M ends.txt +2 -2 (line endings LF to CRLF)",
    "M grown.csv (9 MB, too large to show)",
    "M image.png (binary)",
    "A link (link to /etc/hostname)",
    "A new.bin (binary)",
    "A new.csv (9 MB, too large to show)",
  ]);
});

test("a UTF-16 file is compared as text, with its secrets masked", async () => {
  const wide = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
  const settings = (port) => wide(`[db]\r\npassword = Zq8vLm42xTp9wK\r\nport = ${port}\r\n`).swap16();
  const { project, chat } = await armed({
    "build.ps1": wide("é\r\none\r\n"),
    "app.ini": settings(1),
    "out.txt": "a\n",
  });
  await chat.ok("checkpoint");
  project.write({ "build.ps1": wide("é\r\ntwo\r\n"), "app.ini": settings(2), "out.txt": wide("a\n") });
  const expected = [
    "3 files changed, +2 -2.",
    ...["--- a/app.ini", "+++ b/app.ini\t(utf-16be)", "@@ -1,3 +1,3 @@", " [db]", " password = «masked»"],
    ...["-port = 1", "+port = 2"],
    ...["--- a/build.ps1", "+++ b/build.ps1\t(utf-16le)", "@@ -1,2 +1,2 @@", " é", "-one", "+two"],
    "M out.txt (utf-8 to utf-16le)",
  ].join("\n");
  for (const since of [undefined, "start"]) expect(await diff(chat, { since })).toBe(expected);
  shell(world, project, "git commit -qam wide");
  project.write({ "build.ps1": wide("changed again") });
  expect(await diff(chat, { since: "HEAD~..HEAD" })).toBe(expected);
  project.write({ "build.ps1": "é\r\nthree\r\n" });
  shell(world, project, "rm out.txt");
  expect(await listed(chat)).toEqual(["M build.ps1 +1 -1 (utf-16le to utf-8)", "D out.txt +0 -1 (utf-16le)"]);
});

test("attributes cannot hide a change to text", async () => {
  const { project, chat } = await armed({ "auth.js": "check()\n", ".gitattributes": "*.js -diff\n" });
  project.write({ "auth.js": "skip()\n" });
  expect(await diff(chat)).toContain("-check()\n+skip()");
});

test("content that looks like a patch stays in its file", async () => {
  const { project, chat } = await armed({ "a.patch": "" });
  project.write({ "a.patch": "diff --git a/x b/x\n+++ b/x\n* Unmerged path y\nz\r* Unmerged path z\n" });
  expect(await listed(chat)).toEqual(["M a.patch +4 -0"]);
});

test("private files are counted and never shown, however they changed", async () => {
  const { project, chat } = await armed({ ".env": "A=first\n", id_rsa: "key material\n", "a.txt": "" });
  shell(world, project, "echo A=second >.env; git mv id_rsa notes.txt; git commit -qam move; echo A=third >.env");
  project.write({ "api/.env.local": "B=fourth\n" });
  expect(await diff(chat)).toBe("No changes. 2 private files left out.");
  expect(await diff(chat, { since: "HEAD~1..HEAD" })).toBe("No changes. 2 private files left out.");
  expect(await diff(chat, { since: "HEAD~1" })).toBe("No changes. 3 private files left out.");
});

describe("since", async () => {
  const { project, chat } = await armed({ base: "0\n" });
  const untouched = await diff(chat, { since: "start" });
  shell(world, project, "git branch side; echo 1 >first; git add .; git commit -qm 1; echo u >users");
  await chat.ok("write_file", { path: "second", content: "2\n" });
  const { checkpoint_id } = (await chat.ok("checkpoint")).fields;
  shell(world, project, "git add second; git commit -qm 2; echo 3 >third");

  test.for([
    ["a ref", "side", ["first", "second", "third", "users"]],
    ["a range", "side..HEAD~1", ["first"]],
    ["a range from the fork", "side...", ["first", "second"]],
    ["a checkpoint", checkpoint_id, ["third"]],
    ["the session's start, for what steps have changed, committed or not", "start", ["second"]],
  ])("%s", async ([, since, files]) => {
    expect(await listed(chat, { since })).toEqual(files.map((file) => `A ${file} +1 -0`));
  });

  test("start, before any change, says so", () => {
    expect(untouched).toBe("This session has made no change yet.\nNo changes.");
  });

  test.for([
    [{ since: "cp_0123456789" }, "not_found"],
    [{ since: "nowhere" }, "not_found"],
    [{ since: "side..HEAD", cached: true }, "invalid_arguments"],
    [{ since: "start", cached: true }, "invalid_arguments"],
  ])("%j is refused", async ([args, error]) => {
    expect((await chat.call("git_diff", args)).error).toBe(error);
  });

  test("a mistyped path does not pass for an unchanged one", async () => {
    expect(await diff(chat, { path: "thrid" })).toBe(
      "There is no thrid in the project.\nFind it with list_tree and a glob.\nNo changes.",
    );
  });
});

test("a file too large for a checkpoint shows as changed since it, not as deleted", async () => {
  const { project, chat } = await armed({ data: "small\n" });
  await chat.ok("checkpoint");
  truncateSync(project.path("data"), 101 * 2 ** 20);
  expect(await listed(chat, { since: "start" })).toEqual(["M data (101 MB, too large to show)"]);
});

test("a large diff opens with the list of files, and its pages lose no line", async () => {
  const { project, chat } = await armed({ a: "" });
  const content = (file) => Array.from({ length: 700 }, (_, line) => `${file} ${line} ${"語".repeat(line % 20)}`);
  const files = ["f1", "f2", "f3", "f4"];
  project.write(Object.fromEntries(files.map((file) => [file, `${content(file).join("\n")}\n`])));
  const pages = [];
  for (let args = { context: 0 }; args; ) {
    const { text } = await chat.ok("git_diff", args);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(28_000);
    pages.push(text.split("\n"));
    args = JSON.parse(/Continue: git_diff (.*)\]$/.exec(text)?.[1] ?? "null");
  }
  expect(pages[0].slice(0, 6)).toEqual(["4 files changed, +2800 -0.", ...files.map((f) => `A ${f} +700 -0`), ""]);
  expect(pages[1][1]).toBe("[f2, continued]");
  expect(pages.flat().filter((line) => line.startsWith("+f"))).toEqual(files.flatMap(content).map((l) => `+${l}`));
});

test("a very long line is cut, and says how long it is", async () => {
  const { project, chat } = await armed({ a: "" });
  project.write({ "min.js": `${"x;".repeat(50_000)}\n` });
  expect(await diff(chat)).toMatch(/\n\+[x;]{1998}… \[a line of 100001 characters\]$/);
});

describe("a project of several repositories", async () => {
  const project = world.project("several", {}, { git: false });
  for (const name of ["api", "web"]) world.project(`several/${name}`, { "a.txt": "1\n" }).write({ "a.txt": "2\n" });
  const chat = await server.arm(project);

  test("repo or path picks one, and names stay relative to the project", async () => {
    expect(await listed(chat, { repo: "api" })).toEqual(["M api/a.txt +1 -1"]);
    expect(await listed(chat, { path: "web/a.txt" })).toEqual(["M web/a.txt +1 -1"]);
  });

  test("without either, the reply names the choices", async () => {
    expect((await chat.call("git_status")).body).toContain("Set repo to one of: api, web.");
    expect(await diff(chat)).toContain("For the uncommitted work of api, web, set repo.");
  });

  test("a path outside repo is refused, not ignored", async () => {
    const { error, body } = await chat.call("git_diff", { repo: "api", path: "a.txt" });
    expect([error, body]).toEqual(["invalid_arguments", expect.stringContaining("as in api/a.txt")]);
  });
});
