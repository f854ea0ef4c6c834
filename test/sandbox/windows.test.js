// The rules for Windows, as far as they can be judged elsewhere. No test here runs cmd.exe.

import { chmodSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { cleanEnvironment } from "../../src/policy/environment.ts";
import { FilePolicy } from "../../src/policy/files.ts";
import { findCodex } from "../../src/sandbox/codex-program.ts";
import { shimCommand } from "../../src/sandbox/windows.ts";
import { writeFiles } from "../support/world.js";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "trestle-windows-")));
const files = new FilePolicy(folder, { deny: [], allow: [], privatePlaces: [], protectedPlaces: [] });
beforeEach(() => void vi.spyOn(process, "platform", "get").mockReturnValue("win32"));
afterEach(() => vi.restoreAllMocks());
afterAll(() => rmSync(folder, { recursive: true }));

test.each([
  ...["server.pem.", "server.pem ", ".git./config", ".mcp.json::$DATA", ".claude:$I30:$INDEX_ALLOCATION/a", "a.txt:b"],
  ...["NUL", "con.txt", "src\\COM1", "lpt² .log", "CONOUT$", "C:a.txt", "\\\\?\\C:\\a", "server.pe?", "*"],
])("%s is refused, since Windows would read it as another name", (path) => {
  expect(() => files.resolve(path)).toThrow("is not the plain name of a file");
});

test.each(["console.ts", "src/../null.js", "./com10", ".github/a b.yml"])("%s is an ordinary name", (path) => {
  expect(files.resolve(path).absolute).toBe(join(folder, path));
});

test("a batch file gets each argument in quotes, and an executable needs no cmd.exe", () => {
  expect(shimCommand(["C:\\Program Files\\npm.CMD", "a&b|c>d^", "", "dir\\"])).toEqual([
    ...["/d", "/s", "/c"],
    '""C:\\Program Files\\npm.CMD" "a&b|c>d^" "" "dir\\\\""',
  ]);
  expect(shimCommand(["C:\\node.exe", '"%PATH%"'])).toBeUndefined();
});

test.each(['" & calc', "%PATH%", "!PATH!", "a\nb"])("a batch file is refused the argument %j", (word) => {
  expect(() => shimCommand(["npm.cmd", word])).toThrow("as shell text");
});

test("Path reaches a command as PATH", () => {
  expect(cleanEnvironment({ Path: "C:\\bin", API_KEY: "x" })).toEqual({ PATH: "C:\\bin" });
});

test("with only npm's codex.cmd on PATH, the real executable is found", () => {
  const real = `node_modules/@openai/codex/node_modules/@openai/codex-win32-${process.arch}/vendor/msvc/bin/codex.exe`;
  writeFiles(folder, { "codex.cmd": "", [real]: "" });
  for (const name of ["codex.cmd", real]) chmodSync(join(folder, name), 0o755);
  expect(findCodex("codex", [folder])).toBe(join(folder, real));
});
