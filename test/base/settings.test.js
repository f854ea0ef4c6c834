import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { configure } from "../../src/base/settings.ts";

const home = mkdtempSync(join(tmpdir(), "trestle-settings-"));
afterAll(() => rmSync(home, { recursive: true }));

function load(content, { flags = {}, env = {} } = {}) {
  writeFileSync(join(home, "config.json"), content);
  return configure(flags, { TRESTLE_HOME: home, ...env }).settings;
}

const TYPED = '// mine\n{\n  "port": 4000, /* not 3333 */\n  "files": { "deny": ["café/"], },\n}\n';

test.each([
  ["comments and trailing commas", TYPED],
  ["a UTF-8 byte-order mark", `\uFEFF${TYPED}`],
  ["CRLF", TYPED.replaceAll("\n", "\r\n")],
  ["UTF-16, as PowerShell writes it", Buffer.from(`\uFEFF${TYPED}`, "utf16le")],
])("a file with %s reads like a clean one", (_name, content) => {
  expect(load(content)).toEqual(load('{"port":4000,"files":{"deny":["café/"]}}'));
  expect(load(content)).toMatchObject({ port: 4000, files: { deny: ["café/"] } });
});

test("a host's variable can lower the ceiling on Codex's sandbox, and cannot raise it", () => {
  const ceiling = (wanted) => load("{}", { env: { TRESTLE_CODEX_MAX_SANDBOX: wanted } }).codex.maxSandbox;
  expect(["read-only", "danger-full-access"].map(ceiling)).toEqual(["read-only", "workspace-write"]);
});

test.each(["", "\n", "// nothing yet\n", "{}"])("the file %j gives the defaults", (content) => {
  expect(load(content)).toMatchObject({
    roots: [],
    port: 3333,
    profile: "chat",
    approvals: { mode: "auto", edits: false, fromChat: false },
    limits: { waitSec: 40, resultBytes: 28_000 },
    codex: { bin: "codex", effort: "medium", defaultSandbox: "read-only", maxSandbox: "workspace-write", maxJobs: 8 },
  });
});

test.each([
  ['{\n "prot": 1\n}', "line 2: prot: there is no such setting"],
  ['{\n "codex": {\n  "modle": "x"\n }\n}', "line 3: codex.modle: there is no such setting"],
  ['{\n\n "port": "3333"\n}', "line 3: port: Invalid input: expected number"],
  ['{ "roots": "~/code" }', "line 1: roots: Invalid input: expected array"],
  ['{\n "approvals": { "mode": "yolo" }\n}', 'line 2: approvals.mode: Invalid option: expected one of "normal"|"auto"'],
  ['{\n "port": 1\n "profile": "chat"\n}', "line 3: not valid JSON (comma expected"],
  ["{\n “port”: 1\n}", 'line 2: not valid JSON (invalid symbol, at "“port”")'],
  ['{ "roots": ["C:\\code"] }', "Write each backslash twice"],
  ['{ "roots": ["C:\\users\\me"] }', "Write each backslash twice"],
  ['{\n "files": { "deny": ["a"] },\n "files": {}\n}', "line 3: files: it is set twice"],
  [Buffer.from('{\n "files": { "deny": ["café/"] } }', "latin1"), "line 2: not valid UTF-8"],
  ["[]", "line 1: the file: Invalid input: expected object"],
  [
    '{ "codex": { "defaultSandbox": "danger-full-access" } }',
    "codex.defaultSandbox: it is wider than codex.maxSandbox",
  ],
  ['{ "codex": { "model": "a", "allowedModels": ["b"] } }', "codex.model: it is not one of codex.allowedModels"],
])("the broken file %j is refused with its line and key", (content, message) => {
  expect(() => load(content)).toThrow(message);
});

test("flags beat variables, which beat the file", () => {
  const file = '{ "port": 1, "roots": ["/from-file"] }';
  const env = { TRESTLE_PORT: "2", TRESTLE_ROOTS: ["/a", "/b"].join(delimiter) };
  expect(load(file)).toMatchObject({ port: 1, roots: [resolve("/from-file")] });
  expect(load(file, { env })).toMatchObject({ port: 2, roots: [resolve("/a"), resolve("/b")] });
  expect(load(file, { env, flags: { port: "3", folders: ["/c"] } })).toMatchObject({ port: 3, roots: [resolve("/c")] });
});

test("a bad flag or variable is named", () => {
  expect(() => load("{}", { flags: { port: "http" } })).toThrow('--port cannot be "http"');
  expect(() => load("{}", { env: { TRESTLE_PROFILE: "boss" } })).toThrow('TRESTLE_PROFILE cannot be "boss"');
});

test("paths in the file count from the file, and ~ is the home", () => {
  expect(load('{ "roots": ["~/code", "projects"] }').roots).toEqual([join(homedir(), "code"), join(home, "projects")]);
});

test("a settings file that was named must exist", () => {
  expect(() => load("{}", { flags: { config: join(home, "other.json") } })).toThrow("other.json does not exist");
});
