// The rules for macOS, as far as they can be judged on any Unix.

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { hints } from "../../src/commands/hints.ts";
import { Git } from "../../src/git/git.ts";
import { FilePolicy } from "../../src/policy/files.ts";
import { Projects } from "../../src/policy/project.ts";
import { Roots } from "../../src/policy/roots.ts";
import { buildProfile } from "../../src/sandbox/profile.ts";
import { writeFiles } from "../support/world.js";

vi.mock("../../src/base/platform/index.ts", async () => ({
  platform: (await import("../../src/base/platform/macos.ts")).macos,
}));

const home = realpathSync(mkdtempSync(join(tmpdir(), "trestle-macos-")));
afterAll(() => rmSync(home, { recursive: true }));
vi.stubEnv("HOME", home);
writeFiles(home, {
  "Library/Application Support/tool/settings": "",
  "app/.env": "API_KEY=1",
  "app/api/.env": "API_KEY=2",
  "app/dist/main.js": "",
  "app/.trestleignore": "Straße/\noffice.txt\n",
});
const root = join(home, "app");
const roots = new Roots([home], []);
const rules = { deny: ["kasse"], allow: [], privatePlaces: [], protectedPlaces: [] };
const projects = new Projects(roots, rules, new Git(roots, { PATH: process.env.PATH }));
const project = await projects.rescan(await projects.open(root));

test("~/Library holds no project, but in the folders of cloud drives", () => {
  const open = ["Library/CloudStorage/Dropbox/app", "Library/Mobile Documents/com~apple~CloudDocs/app", "code/Library"];
  const closed = ["Library", "library/Mail", "Library/Application Support/tool", "Library/CloudStorage"];
  expect([...open, ...closed].filter((path) => !roots.objection(join(home, path)))).toEqual(open);
});

test("a program in ~/Library is trusted although the home is a root", () => {
  const folder = join(home, "Library", "pnpm");
  mkdirSync(folder);
  expect(roots.trustedFolders(`${folder}:${root}`)).toEqual([folder]);
});

test("every guard knows the other spellings of a name", () => {
  const files = new FilePolicy(root, rules);
  const secret = [".ßh/config", ".ẞH/config", ".e\u200cnv", ".GI\u200dT/config", "STRASSE/a", "oﬃce.txt", "\u212aaße"];
  expect(secret.filter((path) => !files.isPrivate(path))).toEqual([]);
  expect([".mcp.jſon", ".huſky/a", ".github/workﬂows/a.yml"].filter((path) => !files.isProtected(path))).toEqual([]);
  expect(["straßen/a", "office.md", "größe.txt"].filter((path) => files.isPrivate(path))).toEqual([]);
});

test("a full-width sign in .trestleignore is part of a name, and not pattern syntax", () => {
  writeFiles(home, { "signs/.trestleignore": "*.xlsx\n！契約.xlsx\n［社外秘］*\n＊印\n" });
  const files = new FilePolicy(join(home, "signs"), rules);
  const secret = ["契約.xlsx", "！契約.xlsx", "［社外秘］計画.md", "＊印"];
  expect([...secret, "社員.md", "矢印"].filter((path) => files.isPrivate(path))).toEqual(secret);
});

const profileFor = (writable = []) =>
  buildProfile({ projects: [project], mayWrite: true, hidden: [home], readable: [], writable, readOnly: [] })
    .filesystem;

test("the profile closes the temp folders that Codex would open", () => {
  expect(profileFor()).toMatchObject({ ":root": "deny", "/private/tmp": "deny", "/private/var/tmp": "deny" });
  expect(profileFor(["/private/tmp"])["/private/tmp"]).toBe("write");
});

test("no glob of the profile keeps a folder without private files from being removed", () => {
  const globs = Object.keys(profileFor()[root]);
  expect(globs).toEqual(expect.arrayContaining(["[.]env.local", "api/[.]env.local"]));
  expect([...new Set(globs.map((glob) => join(glob, "..")))].sort()).toEqual(["..", ".", "api"].sort());
});

test.each([
  [`Error: EPERM: operation not permitted, mkdir '${home}/.tool'`, "write only $TMPDIR"],
  [`/bin/sh: ${home}/out.txt: Operation not permitted`, "write only $TMPDIR"],
  [`rm: ${home}/Library/Application Support/tool/settings: Operation not permitted`, "write only $TMPDIR"],
  [`cat: ${home}/Library/Application Support/tool/settings: Operation not permitted`, 'Support/tool/settings"]'],
  ["Error: EPERM: operation not permitted, open '.env'", '"readable":[".env"'],
  ["rm: .env: Operation not permitted", "no command can change, move or delete it"],
  ["Error: listen EPERM: operation not permitted 127.0.0.1:3000", "cannot use localhost"],
  ["Error: listen EPERM: operation not permitted /tmp/tsx-501/1.pipe", "Unix sockets"],
  ["Error: connect EPERM 192.0.2.1:443 - Local (0.0.0.0:0)", "only through the proxy"],
  ["curl: (56) CONNECT tunnel failed, response 403", '"network":true'],
])("the hint for %s names its cause", (output, hint) => {
  const request = { argv: ["x"], cwd: root };
  const failure = { request, project, output, safe: false, sandboxed: true, refused: [], readOnly: [], readable: [] };
  expect(hints(failure)).toEqual([expect.stringContaining(hint)]);
});
