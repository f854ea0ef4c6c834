// macOS is not at hand. This runs its profile in Codex's Linux sandbox, which reads the same rules.

import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Git } from "../../src/git/git.ts";
import { Projects } from "../../src/policy/project.ts";
import { Roots } from "../../src/policy/roots.ts";
import { findCodex } from "../../src/sandbox/codex-program.ts";
import { buildProfile } from "../../src/sandbox/profile.ts";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const toml = (value) =>
  typeof value === "object"
    ? `{${Object.entries(value).map((pair) => pair.map(toml).join("="))}}`
    : JSON.stringify(value);

test("the profile shows the project and the folders above it, and nothing that lies beside them", async () => {
  const world = await newWorld();
  // Not in the temp folder, where other tests' folders come and go.
  const top = mkdtempSync("/var/tmp/profile-");
  onTestFinished(() => rmSync(top, { recursive: true }));
  const root = join(top, "code", "app");
  writeFiles(top, {
    ".config/unheard-of/token": "MARKER",
    "code/other/a.txt": "MARKER",
    "code/app/[id]/.env": "KEY=MARKER",
    "code/app/.git/config": "MARKER",
    "code/app/.env.example": "example",
    "code/app/.vscode/tasks.json": "{}",
    "code/app/main.js": 'require("fs").writeFileSync("made", ""); console.log("ran");',
  });
  const roots = new Roots([top], []);
  const rules = { deny: [], allow: [], privatePlaces: [], protectedPlaces: [] };
  const projects = new Projects(roots, rules, new Git(roots, world.env));
  const project = await projects.rescan(await projects.open(root));
  const codex = findCodex(CODEX, []);
  const readable = [dirname(dirname(codex)), dirname(process.execPath)];
  const layout = { projects: [project], mayWrite: true, hidden: [top], readable: [], writable: [], readOnly: [] };
  const { filesystem } = buildProfile(layout);
  expect([":root", "/var", top, dirname(root), join(top, "code", "other")].map((path) => filesystem[path])).toEqual([
    "deny",
    "read",
    undefined,
    undefined,
    "deny",
  ]);

  writeFiles(root, { ".env.local": "KEY=MARKER" });
  const profile = {
    filesystem: { ...filesystem, ...Object.fromEntries(readable.map((path) => [path, "read"])) },
    network: { enabled: true },
  };
  const script = `"$0" main.js; cat .env.example */.env .env.local .git/config ../other/a.txt ../../.config/*/token; echo x > .vscode/tasks.json || echo kept`;
  const args = ["sandbox", "-C", root, "-P", "test", "-c", `permissions.test=${toml(profile)}`];
  const { stdout, stderr } = spawnSync(codex, [...args, "--", "sh", "-c", script, process.execPath], {
    env: world.env,
    encoding: "utf8",
  });
  expect([stdout, existsSync(join(root, "made"))], stderr).toEqual(["ran\nexamplekept\n", true]);
});
