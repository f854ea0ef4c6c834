import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, it } from "vitest";
import { CODEX } from "../support/codex-home.js";
import { sharedServer } from "../support/fixtures.js";
import { treeOf } from "./tree.js";

const { world, armed } = await sharedServer();
const numbered = (name) => Array.from({ length: 30 }, (_, index) => `${name} ${index}\n`).join("");

const OLD = {
  "src/two hunks.txt": numbered("line"),
  'quo"té\t日本.txt': "a\n",
  "crlf.txt": "a\r\nb\r\n",
  "mixed.txt": "a\nb\r\nc\n",
  "to-lf.txt": "a\r\nb\r\n",
  "marked.cs": "\uFEFFa\nb\n",
  "gains-break": "a\nb",
  "loses-break": "a\nb\n",
  "query.sql": "-- a\n",
  "gone.txt": "x\ny",
  "b/kept.txt": "a\n",
};
const NEW = {
  "src/two hunks.txt": numbered("line").replace("line 2\n", "").replace("line 25\n", "line 25\n\nmore\n"),
  'quo"té\t日本.txt': "b\n",
  "crlf.txt": "a\r\nx\r\nb\r\n",
  "mixed.txt": "a\nx\nb\r\ny\r\nc\n",
  "to-lf.txt": "a\nb\n",
  "marked.cs": "\uFEFFx\nb\n",
  "gains-break": "a\nb\n",
  "loses-break": "a\nb",
  "query.sql": "++ b\n",
  "new/crlf.bat": "p\r\nq",
  "b/kept.txt": "b\n",
};

it.each([
  "diff --cached",
  "diff --cached --unified=0 --no-prefix",
  "-c diff.mnemonicPrefix=true -c core.quotePath=false diff --cached",
  "format-patch --stdout -1 next",
])("applies what git %s writes", async (command) => {
  const args = command.split(" ");
  const old = {
    ...OLD,
    "run.sh": "a\n",
    "tool.bin": "\0",
    "a moved.txt": numbered("moved"),
    "é.bin": "\0\0",
    empty: "",
  };
  const source = world.project(`source-${args.join("")}`, old);
  source.git("rm", "--quiet", "gone.txt", "a moved.txt", "é.bin", "empty");
  source.write({ ...NEW, "sub/b moved.txt": `${numbered("moved")}end\n`, "è.bin": "\0\0", "new.sh": "n\n" });
  for (const path of ["run.sh", "tool.bin", "new.sh"]) fs.chmodSync(source.path(path), 0o755);
  source.git("add", "--all");
  source.git(
    "branch",
    "next",
    source.git("commit-tree", "-p", "HEAD", "-m", "Change\n\n- all", source.git("write-tree")),
  );

  const { project, chat } = await armed(old, { git: false });
  await chat.ok("edit_pack", { patch: String(spawnSync("git", args, { cwd: source.root, env: world.env }).stdout) });
  expect(treeOf(project.root)).toEqual(treeOf(source.root));
});

it("applies what diff -ruN writes, and refuses what leaves files out", async () => {
  const [, next] = Object.entries({ old: OLD, next: NEW }).map(([name, files]) =>
    world.project(name, files, { git: false }),
  );
  const diff = (flags) => String(spawnSync("diff", [flags, "old", "next"], { cwd: world.root }).stdout);
  const { project, chat } = await armed(OLD, { git: false });
  expect((await chat.call("edit_pack", { patch: diff("-ru") })).body).toContain("Only in old");
  await chat.ok("edit_pack", { patch: diff("-ruN") });
  expect(treeOf(project.root)).toEqual(treeOf(next.root));
});

const codex = (body) => `*** Begin Patch\n${body}\n*** End Patch\n`;

it("gives the files that Codex gives for its own format", async () => {
  const method = "    def run(self):\n        return 1\n";
  const files = {
    "a.py": `class A:\n${method}\nclass B:\n${method}`,
    "b.txt": "x\ny\nx\n",
    "c.txt": "c\n",
    "d.txt": "d\n",
  };
  const patch = codex(`*** Update File: a.py
@@ class B:
     def run(self):
-        return 1
+        return 2
*** Update File: b.txt
*** Move to: sub/b.txt
@@
-x
+z
*** End of File
*** Delete File: c.txt
*** Update File: d.txt
@@
+end
*** Add File: new/e f.txt
+é
+
+*** End Patch`);
  const theirs = world.project("by-codex", files, { git: false });
  const run = spawnSync(process.execPath, [CODEX, "--codex-run-as-apply-patch", patch], {
    cwd: theirs.root,
    env: world.env,
  });
  expect(String(run.stdout), String(run.stderr)).toContain("Success");
  const { project, chat } = await armed(files, { git: false });
  await chat.ok("edit_pack", { patch });
  expect(treeOf(project.root)).toEqual(treeOf(theirs.root));
});

const { project, chat } = await armed();
const FILE = "one\ntwo\n\nthree\nsame\nfour\nsame\n";
const unified = (body) => `--- a/f\n+++ b/f\n${body}\n`;
const update = (body) => codex(`*** Update File: f\n${body}`);

async function apply(patch) {
  project.write({ f: FILE });
  await chat.ok("read_file", { path: "f" });
  return { ...(await chat.call("edit_pack", { patch })), file: project.read("f") };
}

it.each([
  ["wrong numbers and counts", unified("@@ -40,9 +40,1 @@\n-two\n+2\n \n-three\n+3")],
  ["no numbers", unified("@@ ... @@\n-two\n+2\n@@\n-three\n+3")],
  ["no @@ line", unified("-two\n+2\n \n-three\n+3")],
  ["an empty context line stripped", unified("@@ -2,3 +2,3 @@\n-two\n+2\n\n-three\n+3\n\n")],
  ["spaces at the ends of old lines", unified("@@\n one \n-two\t\n+2\n@@\n-three\n+3")],
  ["a last line of spaces", unified("@@\n-two\n+2\n\n-three\n+3\n   ")],
  ["hunks out of order", unified("@@ -4 +4 @@\n-three\n+3\n@@ -2 +2 @@\n-two\n+2")],
  ["hunks that share context", update("@@\n-two\n+2\n \n three\n@@\n two\n \n-three\n+3")],
  ["one anchor named twice", update("@@ one\n-two\n+2\n@@ one\n-three\n+3")],
  ["an anchor repeated as context", update("@@ two\n one\n-two\n+2\n@@\n-three\n+3")],
  ["a file named twice, with a count too high", unified("@@ -2,2 +2,1 @@\n-two\n+2") + unified("@@\n-three\n+3")],
  ["two Codex blocks", update("-two\n+2") + update("-three\n+3")],
  ["prose and a fence", `Here:\n\`\`\`diff\n${unified("@@\n-two\n+2\n\n-three\n+3")}\`\`\`\n`],
  ["a shell wrapper", `apply_patch <<'EOF'\n${update("-two\n+2\n\n-three\n+3")}EOF`],
  ["CRLF throughout", `\uFEFF${unified("@@\n-two\n+2\n\n-three\n+3").replaceAll("\n", "\r\n")}`],
  ["the names of two copies", "--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n@@\n-two\n+2\n\n-three\n+3"],
])("understands a patch with %s", async (_name, patch) => {
  const { file, text } = await apply(patch);
  expect(file, text).toBe("one\n2\n\n3\nsame\nfour\nsame\n");
});

it("tells equal lines apart by a line number, an anchor or the hunk before", async () => {
  const change = "-same\n+last";
  for (const patch of [
    unified(`@@ -7 +7 @@\n${change}`),
    update(`@@ four\n${change}`),
    update(`@@\n four\n@@\n${change}`),
  ]) {
    expect((await apply(patch)).file).toBe("one\ntwo\n\nthree\nsame\nfour\nlast\n");
  }
});

it("tells equal lines apart by the hunks that follow", async () => {
  const { file } = await apply(update("@@\n-same\n+first\n@@\n-same\n+last"));
  expect(file).toBe("one\ntwo\n\nthree\nfirst\nfour\nlast\n");
  expect((await apply(update("@@\n-same\n+first\n@@\n-one\n+1"))).error).toBe("ambiguous_edit");
});

it("creates a file from a diff that does not say /dev/null, and an empty one from git's header alone", async () => {
  const patch =
    "diff --git a/e b/e\nnew file mode 100644\ndiff --git a/g b/g\n--- a/g\n+++ b/g\n@@ -0,0 +1,2 @@\n+a\n+b\n";
  await chat.ok("edit_pack", { patch });
  expect([project.read("e"), project.read("g")]).toEqual(["", "a\nb\n"]);
});

it.each([
  [unified("@@ -1 +1 @@\n-same\n+x"), "ambiguous_edit", "on lines 5, 7"],
  [unified("@@\n-one\n+1\n@@\n-  three\n+3"), "stale_edit", "hunk 2 is not in f. The nearest lines are:\n4\tthree"],
  [update("@@ four\n-two\n+2"), "stale_edit", "After its @@ line"],
  [update("@@ five\n-two\n+2"), "stale_edit", "The text after @@ is not in f"],
  ["--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n", "stale_edit", "has more than the patch removes"],
  [unified("@@\n-two\n+2\n@@\n-two\n+II"), "invalid_patch", "Two hunks change line 2"],
  [unified("@@\none\n-two\n+2"), "invalid_patch", "Line 4 of the patch has no valid mark: one"],
  [unified("@@\n one\n two"), "invalid_patch", "changes no line"],
  [codex("*** Add File: list.md\n+# List\n- item"), "invalid_patch", 'each line of a new file with "+"'],
  ["*** Begin Patch\n*** Update File: f\n-two\n+", "invalid_patch", "may have been cut off"],
  [`Binary files a/x and b/x differ\n${unified("-two\n+2")}`, "invalid_patch", "a binary file"],
  [`diff --git a/f b/f\nindex 1..2 120000\n${unified("-two\n+2")}`, "invalid_patch", "a link"],
  ["diff --git a/f b/h\nnew mode 100755\n", "invalid_patch", "which file"],
  ["@@ -2 +2 @@\n-two\n+2\n", "invalid_patch", "names no file"],
])("refuses %j", async (patch, error, message) => {
  expect(await apply(patch)).toMatchObject({ error, file: FILE, body: expect.stringContaining(message) });
});

const CODEX_PATCH = [
  "*** Begin Patch",
  "*** Update File: f",
  "@@",
  " a",
  "-  b",
  "+  c",
  "  *** End of File",
  "*** End Patch",
];
const UNIFIED_PATCH = ["--- a/f", "+++ b/f", "@@ -1,2 +1,2 @@", " a", "-  b", "+  c"];
const isMarker = (line) => /^(?:\*{3}|---|\+{3}|@@)/.test(line);

it.each([
  ["as a whole", CODEX_PATCH.map((line) => `    ${line}`)],
  ["as a whole, but for its first line", CODEX_PATCH.map((line, index) => (index ? `\t${line}` : line))],
  ["at its markers", CODEX_PATCH.toSpliced(6, 1).map((line) => (isMarker(line) ? `  ${line}` : line))],
  ["at its end", CODEX_PATCH.with(-1, "  *** End Patch")],
  ["in a fence", ["```diff", ...UNIFIED_PATCH, "```"].map((line) => `  ${line}`)],
  ["at the headers of a diff", UNIFIED_PATCH.map((line) => (isMarker(line) ? ` ${line}` : line))],
])("applies a patch that is indented %s", async (_, lines) => {
  const { project, chat } = await armed({ f: "a\n  b\n *** End of File\n" }, { git: false });
  await chat.ok("edit_pack", { patch: lines.join("\n") });
  expect(project.read("f")).toBe("a\n  c\n *** End of File\n");
});
