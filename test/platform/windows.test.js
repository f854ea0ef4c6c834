// The rules for Windows, as far as they can be judged on any system.

import fs, { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { windows } from "../../src/base/platform/windows.ts";
import { findProgram, programAt } from "../../src/base/programs.ts";
import { place, stage, stampOf } from "../../src/edit/journal-files.ts";
import { cleanEnvironment, mergeEnvironments } from "../../src/policy/environment.ts";
import { FilePolicy } from "../../src/policy/files.ts";
import { Roots } from "../../src/policy/roots.ts";
import { findCodex } from "../../src/sandbox/codex-program.ts";
import { writeFiles } from "../support/world.js";

vi.mock("../../src/base/platform/index.ts", async () => ({
  platform: (await import("../../src/base/platform/windows.ts")).windows,
}));

const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "trestle-windows-")));
const files = new FilePolicy(folder, { deny: [], allow: [], privatePlaces: [], protectedPlaces: [] });
afterEach(() => vi.restoreAllMocks().unstubAllEnvs());
afterAll(() => rmSync(folder, { recursive: true }));

function install(...names) {
  for (const name of names) {
    writeFiles(folder, { [name]: "" });
    chmodSync(join(folder, name), 0o755);
  }
}

test.each([
  ...["server.pem.", "server.pem ", ".git./config", ".mcp.json::$DATA", ".claude:$I30:$INDEX_ALLOCATION/a", "a.txt:b"],
  ...["NUL", "con.txt", "src\\COM1", "lpt² .log", "CONOUT$", "C:a.txt", "\\\\?\\C:\\a", "server.pe?", "*"],
])("%s is refused, since Windows would read it as another name", (path) => {
  expect(() => files.resolve(path)).toThrow("is not the plain name of a file");
});

test.each(["console.ts", "src/../null.js", "./com10", ".github/a b.yml"])("%s is an ordinary name", (path) => {
  expect(files.resolve(path).absolute).toBe(join(folder, path));
});

test("a batch file gets in quotes whatever is not a plain word, and an executable needs no cmd.exe", () => {
  expect(windows.invocation("C:\\Program Files\\npm.CMD", ["test", "a&b|c>d^", "", "dir\\", "a=b,c"]).args).toEqual([
    ...["/d", "/s", "/c"],
    '""C:\\Program Files\\npm.CMD" test "a&b|c>d^" "" "dir\\\\" "a=b,c""',
  ]);
  expect(windows.invocation("C:\\node.exe", ['"%PATH%"'])).toEqual({ file: "C:\\node.exe", args: ['"%PATH%"'] });
});

test.each(['" & calc', "%PATH%", "!PATH!", "a\nb"])("a batch file is refused the argument %j", (word) => {
  expect(() => windows.invocation("npm.cmd", [word])).toThrow("as shell text");
});

test("a program is found by PATHEXT, and never as the Unix script or the source file of its name", () => {
  install("gradlew", "gradlew.bat", "tool.js", "tool.cmd", "tool.exe", "python3.12.exe", "script");
  vi.stubEnv("PATHEXT", ".JS;.CMD;.EXE");
  expect(programAt(join(folder, "gradlew"))).toBe(join(folder, "gradlew.bat"));
  expect(["tool", "tool.exe", "python3.12", "script"].map((name) => findProgram(name, [folder]))).toEqual([
    ...["tool.cmd", "tool.exe", "python3.12.exe"].map((name) => join(folder, name)),
    undefined,
  ]);
});

test("with only npm's codex.cmd on PATH, the real executable is found", () => {
  const target = `codex-${process.platform}-${process.arch}`;
  const real = `node_modules/@openai/codex/node_modules/@openai/${target}/vendor/msvc/bin/codex.exe`;
  install("codex.cmd", real);
  expect(findCodex("codex", [folder])).toBe(join(folder, real));
  install("node_modules/@openai/codex/bin/codex.js");
  expect(findCodex(join(folder, "node_modules/@openai/codex/bin/codex.js"), [])).toBe(join(folder, real));
});

test("variables are matched and merged in any case", () => {
  const owner = { Path: "C:\\bin", "ProgramFiles(x86)": "C:\\x86", UserName: "Zoë", My_Flag: "1", API_KEY: "x" };
  expect(mergeEnvironments(cleanEnvironment(owner, ["my_flag"]), { path: "D:\\bin" })).toEqual({
    PATH: "D:\\bin",
    "PROGRAMFILES(X86)": "C:\\x86",
    USERNAME: "Zoë",
    MY_FLAG: "1",
  });
});

test("AppData holds no project, but for the temp folder", () => {
  vi.stubEnv("HOME", folder).stubEnv("USERPROFILE", folder);
  const isProject = (path) => !new Roots([folder], []).objection(join(folder, path));
  const paths = ["AppData", "appdata/Roaming/npm", "AppData/Local/Temp", "AppData/Local/Temp/app", "code/AppData"];
  expect(paths.filter(isProject)).toEqual(["AppData/Local/Temp/app", "code/AppData"]);
});

/** Edits a file that a scanner holds for two renames. `meanwhile` runs while it does. */
function editHeldFile(meanwhile) {
  const staging = mkdtempSync(join(folder, "staging-"));
  const path = join(staging, "project", "a.txt");
  mkdirSync(join(staging, "project"));
  writeFileSync(path, "old");
  const held = () => {
    meanwhile(path);
    throw Object.assign(new Error("held"), { code: "EPERM" });
  };
  vi.spyOn(fs, "renameSync").mockImplementationOnce(held).mockImplementationOnce(held);
  const write = { path, expected: stampOf(path), content: Buffer.from("new") };
  return { path, edit: () => place(write, stage(write, staging, 0, new Map()), staging, 0) };
}

test("an edit waits for a file that a scanner holds", () => {
  const { path, edit } = editHeldFile(() => {});
  edit();
  expect(readFileSync(path, "utf8")).toBe("new");
});

test("what an editor saves during that wait is kept", () => {
  const { path, edit } = editHeldFile((file) => writeFileSync(file, "the owner's"));
  expect(edit).toThrow("something else has just changed it");
  expect(readFileSync(path, "utf8")).toBe("the owner's");
});
